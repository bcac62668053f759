// The timeline's toolbar and keys.

import { h, onKeys, render } from "../dom.js";
import { clock, day, duration, isDate } from "../format.js";
import { signalPicker } from "../picker.js";
import { download } from "../server.js";
import { announce, button, select } from "../widgets.js";
import { followPointer } from "./pointer.js";

/** @import { Status } from "../types.js" */
/** @import { TimelineView } from "./view.js" */

const LENGTHS = [0.01, 0.1, 1, 10, 30, 60, 600, 3600, 21_600, 86_400];
const EXTENSIONS = {
  mcap: "mcap",
  candump: "log",
  asc: "asc",
  blf: "blf",
  pcapng: "pcapng",
  jsonl: "jsonl",
};

/** @param {TimelineView} view @param {import("../main.js").Place} place @param {Status} status */
export function showControls(view, { root, settings, signal }, status) {
  const { viewport, finder, source } = view;
  const channels = status.channels.map(({ name }) => ({
    name,
    detail: "channel",
    pick: () => view.add(name),
  }));
  const picker = signalPicker(
    "Add a signal",
    (found) => view.add(`${found.bus}/${found.message_name}.${found.signal_name}`),
    channels,
  );
  const [lengths, controls] = [select("Span", []), h("span", "controls")];

  /** @param {number} factor */
  const zoom = (factor) => () => view.change(() => viewport.zoom(factor, view.pinned));
  /** @param {number} share */
  const pan = (share) => () => view.change(() => viewport.pan(share));
  const showAll = () => view.change(() => viewport.showAll());
  const togglePause = () =>
    view.change(() => {
      viewport.togglePause();
      if (viewport.isFollowing) view.pinned = null;
    });
  lengths.onchange = () => zoom(Number(lengths.value) / viewport.length)();
  view.onMoved = () => {
    const { isFollowing, length } = viewport;
    const others = LENGTHS.filter((other) => duration(other) !== duration(length));
    const all = [...others, length].sort((a, b) => a - b);
    render(
      lengths,
      all.map((value) => h("option", { value }, duration(value))),
    );
    lengths.value = String(length);
    const pause = { class: !isFollowing && "primary", title: "Space" };
    render(
      controls,
      button("−", zoom(2), { "aria-label": "Zoom out", title: "Zoom out (−)" }),
      button("+", zoom(0.5), { "aria-label": "Zoom in", title: "Zoom in (+)" }),
      button("All", showAll, { title: "All that there is (A)" }),
      source.isLive && button(isFollowing ? "Pause" : "Go live", togglePause, pause),
    );
  };

  const search = source.capture === undefined && finder.element;
  const toolbar = h(
    "div",
    "toolbar",
    picker.element,
    search,
    h("span", "spring"),
    lengths,
    controls,
    exporter(view, status),
  );
  root.append(toolbar, finder.notice);
  followPointer(view);
  const keys = {
    "/": () => picker.field.focus(),
    f: () => finder.field.focus(),
    n: () => finder.step(1),
    p: () => finder.step(-1),
    " ": togglePause,
    "+": zoom(0.5),
    "=": zoom(0.5),
    "-": zoom(2),
    a: showAll,
    ArrowLeft: pan(-0.2),
    ArrowRight: pan(0.2),
    ",": () => view.step(-1),
    ".": () => view.step(1),
  };
  onKeys(keys, signal);
  if (settings.find) finder.search(settings.find, false);
}

/** @param {TimelineView} view @param {Status} status */
function exporter({ viewport, source }, { name }) {
  const { capture } = source;
  const choice = select("Format of the export", Object.keys(EXTENSIONS));
  const save = () => {
    const format = /** @type {keyof typeof EXTENSIONS} */ (choice.value);
    const [from, to] = [Math.max(viewport.span.start, source.extent().start), viewport.span.end];
    const time = clock(from, 0).replace(/[: ]/g, "");
    const stem = capture ?? [name, isDate(from) ? day(from) : [], time].flat().join("-");
    const what = capture === undefined ? { from, to } : { capture };
    announce(download("capture_export", { ...what, format }, `${stem}.${EXTENSIONS[format]}`));
  };
  const title = capture === undefined ? "Save the span in view" : "Save the test's capture";
  return h("span", "controls", choice, button("Export", save, { title }));
}
