// The view of the buses: a table of ids, the frames as they come, and the bits of one message.

import { remember } from "./address.js";
import { h, onKeys, render } from "./dom.js";
import { clock, count, counted, gapText } from "./format.js";
import { List } from "./list.js";
import { ask, repeat, session } from "./server.js";
import { BitGrid } from "./trace/bits.js";
import { eventRow, idRow } from "./trace/rows.js";
import { button, empty, failure, input, problem } from "./widgets.js";

/** @import { Sight, Status } from "./types.js" */

const PAUSE_MILLISECONDS = 25;
/** The server keeps so many for the scrolling trace. */
const KEPT_FRAMES = 20_000;

/** @param {import("./main.js").Place} place @param {Status} status */
export function show({ root, settings, signal }, status) {
  if (status.buses.length === 0) {
    return render(root, empty("This rig has no CAN bus", "Its ports are on the timeline."));
  }
  const isLive = session.subject !== "log";
  const hint = "Filter by id, bus, message or signal: brake, 0x200";
  const filter = input("Filter", { placeholder: hint, value: settings.filter, maxlength: 200 });
  const ids = new List("Ids", "ids", [
    "Bus",
    "Id",
    "Message",
    "Count",
    "Period",
    "Data",
    "Signals",
  ]);
  const frames = new List("Frames", "frames", [
    "Time",
    "Bus",
    "Id",
    "Message",
    "From",
    "Data",
    "Signals",
  ]);
  const [totals, notices, nothing] = [
    h("span", "totals"),
    h("div", "notices"),
    h("div", "overlay"),
  ];
  const grid = new BitGrid();
  let selected = settings.id ?? null;
  let [paused, restart] = [false, false];
  /** @type {Sight | undefined} */
  let sight;
  let answered = "";

  const pause = button("Pause", () => setPaused(!paused), { title: "Space", hidden: !isLive });
  /** @param {boolean} value */
  const setPaused = (value) => {
    paused = value && isLive;
    pause.textContent = paused ? "Go on" : "Pause";
    pause.classList.toggle("primary", paused);
  };
  const clear = () => {
    restart = true;
    setPaused(false);
  };
  const save = () => remember("trace", { filter: filter.value, id: selected });
  /** @param {string} key */
  const select = (key) => {
    selected = key;
    save();
  };
  /** @param {number} step */
  const move = (step) => {
    const { rows = [], first = 0 } = sight?.ids ?? {};
    const index = Math.max(0, rows.findIndex(({ frame }) => frame.key === selected) + step);
    const next = rows[index];
    if (next) select(next.frame.key);
    // One more row stays in view, so that there is always one to move to.
    ids.reveal(first + index + step);
  };

  const look = async () => {
    const follows = isLive && !paused;
    const last = { ...frames.inView(), ...(follows && { first: null }) };
    const window = {
      filter: filter.value,
      paused,
      restart,
      selected,
      ids: ids.inView(),
      frames: last,
    };
    // What is paused, and a log, change only when the page asks for other rows.
    if (!follows && JSON.stringify(window) === answered) return;
    restart = false;
    sight = /** @type {Sight} */ (await ask({ trace: window }, signal));
    answered = JSON.stringify(window);
    ids.show(
      sight.ids.total,
      sight.ids.first,
      sight.ids.rows.map((id) => idRow(id, selected, select)),
    );
    frames.show(
      sight.frames.total,
      sight.frames.first,
      sight.frames.rows.map((event) => eventRow(event, select)),
    );
    if (follows && !paused) frames.reveal(sight.frames.total);
    grid.show(sight.selected, follows);
    render(totals, totalsOf(sight));
    render(notices, noticesOf(sight));
    render(nothing, sight.ids.total === 0 && whyEmpty(sight));
  };

  const longestBus = Math.max(4, ...status.buses.map(({ name }) => name.length));
  for (const { element } of [ids, frames])
    element.style.setProperty("--bus", `${longestBus + 0.5}ch`);
  filter.oninput = save;
  // Rows cannot be read while they move, so reaching for them pauses.
  for (const type of ["wheel", "pointerdown"]) {
    frames.element.addEventListener(type, () => setPaused(true), { passive: true });
  }
  frames.element.onkeydown = (event) => {
    if (!/^(Arrow|Page|Home)/.test(event.key)) return;
    event.stopPropagation();
    setPaused(true);
  };
  const keys = { "/": () => filter.focus(), " ": () => setPaused(!paused), c: clear };
  onKeys({ ...keys, ArrowDown: () => move(1), ArrowUp: () => move(-1) }, signal);
  root.append(
    h("div", "toolbar", filter, pause, isLive && button("Clear", clear, { title: "C" }), totals),
    notices,
    h(
      "div",
      "panes",
      h("div", "pane", ids.element, nothing),
      h("div", "pane", frames.element),
      grid.element,
    ),
  );
  render(nothing, empty("Listening…"));
  save();
  repeat(PAUSE_MILLISECONDS, signal, look, (error) => render(notices, failure(error)));
}

/** @param {Sight} sight */
function totalsOf({ ids, frames, frame_count, error_frames, gap_count }) {
  return [
    h("span", "", counted(ids.total, "id")),
    h(
      "span",
      "",
      counted(frame_count, "frame"),
      frames.total === KEPT_FRAMES && `, the last ${count(KEPT_FRAMES)} listed`,
    ),
    h("span", error_frames ? "bad" : "", counted(error_frames, "error frame")),
    h("span", gap_count ? "doubtful" : "", counted(gap_count, "gap")),
  ];
}

/** @param {Sight} sight */
function noticesOf({ gaps, unlisted }) {
  const texts = gaps.map((gap) => `${gapText(gap)}, from ${clock(gap.from)}`);
  if (unlisted)
    texts.push(`The table is full: ${count(unlisted)} frames of further ids are only counted`);
  return texts.map((text) => problem(text, [], "doubtful"));
}

/** @param {Sight} sight */
function whyEmpty({ frame_count }) {
  if (frame_count)
    return empty("No id matches", "Every word must match. A comma begins another choice.");
  return empty(
    "No frames yet",
    "Is the device powered, and the bitrate right? The Bench view shows each bus's state.",
  );
}
