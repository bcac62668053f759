// The view of the timeline: signals, console lines, actions, faults and gaps on one axis of time.

import { link } from "./address.js";
import { h, render } from "./dom.js";
import { lastAttempt, momentOf } from "./runs/failure.js";
import { call, repeat } from "./server.js";
import { showControls } from "./timeline/controls.js";
import { evidence, recording } from "./timeline/sources.js";
import { TimelineView } from "./timeline/view.js";
import { badge, empty, failure } from "./widgets.js";

/** @import { Place } from "./main.js" */
/** @import { Source, Status } from "./types.js" */

/** @param {Place} place @param {Status} status */
export function show(place, status) {
  const { root, settings, signal } = place;
  const opened = new AbortController();
  const open = async () => {
    const source = await recording(status, signal);
    root.replaceChildren();
    const view = settings.test ? await atTest(place, source) : new TimelineView(place, source, []);
    opened.abort();
    if (!view) return;
    showControls(view, place, status);
    root.append(view.notices, view.hint, view.lanes.element, view.events.element);
    view.keepDrawing();
  };
  render(root, empty("Reading the recording…"));
  repeat(0, AbortSignal.any([signal, opened.signal]), open, (error) =>
    render(root, failure(error)),
  );
}

/** Opens the timeline at a test, with what the test expected. @param {Place} place @param {Source} recorded */
async function atTest(place, recorded) {
  const { run = "", test = "", suite, iteration } = place.settings;
  const wanted = {
    run_id: run,
    test_id: test,
    suite_name: suite,
    iteration: Number(iteration ?? 1),
  };
  const { clock } = await call("get_run_summary", { run_id: run }, place.signal);
  const { result, attempt } = await lastAttempt(wanted, place.signal);
  if (!attempt) return render(place.root, empty("This test did nothing", result.reason));
  const isRecorded = clock === "real" && recorded.extent().start <= attempt.began;
  const [zero, margin] = [isRecorded ? attempt.began : 0, Math.max(attempt.duration / 20, 0.001)];
  const start = {
    signals: attempt.evidence.traces
      .map(({ bus, signal }) => (bus === signal ? signal : `${bus}/${signal}`))
      .join(","),
    from: String(zero - margin),
    to: String(zero + attempt.duration + margin),
    at: String(zero + momentOf(attempt)),
  };
  place.root.append(
    h(
      "div",
      "context",
      badge(result.status),
      h("a", { href: link("runs", { run, test, suite, iteration }) }, `${test}, run ${run}`),
      h("span", { title: result.reason }, result.reason),
      !isRecorded && h("span", "muted", clock === "real" ? "from the history" : "simulated clock"),
      h("a", { href: link("timeline", {}) }, "Back to the present"),
    ),
  );
  const settings = { ...start, ...place.settings };
  return new TimelineView(
    { ...place, settings },
    isRecorded ? recorded : evidence(result, attempt),
    attempt.steps,
  );
}
