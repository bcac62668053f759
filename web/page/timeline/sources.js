// Where the lanes come from: the recording or a log, or what the history keeps of one test.

import { count } from "../format.js";
import { call, session } from "../server.js";
import { marksOf } from "./events.js";

/** @import { Attempt, Gap, Lane, Mark, Overview, ResultRow, Source, Status, Trace } from "../types.js" */

/** In a longer span than this, in seconds, single frames could not be told apart. */
const FRAMES_UP_TO = 2;

/**
 * Makes the lane of a key in the address, which is `bus/Message.Signal` or a channel's name.
 * @param {string} key
 * @param {Trace | undefined} trace
 * @param {Gap[]} gaps
 * @returns {Lane}
 */
function plot(key, trace, gaps) {
  const [message, name] = (trace?.signal ?? key).split(".");
  const isSignal = trace && trace.bus !== trace.signal && name;
  const names = isSignal
    ? { title: name, subtitle: `${message} · ${trace.bus}` }
    : { title: key, subtitle: "" };
  const note = trace?.samples.length === 0 ? "No value in this span" : undefined;
  return { key, ...names, trace, gaps: gapsOf(trace?.bus, gaps), marks: [], note };
}

/** @param {string | undefined} name @param {Gap[]} gaps */
const gapsOf = (name, gaps) =>
  gaps.filter(({ resource }) => resource === name || resource === "rig");

/** @param {Overview["lines"][number]} line @returns {Mark} */
const lineMark = ({ t, own, text }) => ({ t, until: t, class: own ? "own" : "line", text });

/** @param {Status} status @param {AbortSignal} leaving @returns {Promise<Source>} */
export async function recording({ buses, ports }, leaving) {
  const isLive = session.subject !== "log";
  let { from: first, to: last } = await call("locate_span", {}, leaving);
  let askedAt = performance.now();
  return {
    began: 0,
    isLive,
    // The bench's clock may differ from the viewer's, which only carries it on.
    extent: () => ({
      start: first,
      end: last + (isLive ? (performance.now() - askedAt) / 1000 : 0),
    }),
    async read({ start, end }, signals, limit, abort) {
      const [frames, now] = [end - start <= FRAMES_UP_TO, performance.now()];
      const all = await call(
        "get_overview",
        { from: start, to: end, signals, limit, frames },
        abort,
      );
      [first, last, askedAt] = [all.first, all.last, now];

      const plots = all.signals.flatMap(({ traces, factor, problem }, index) => {
        const key = signals[index] ?? "";
        const found = traces.map((trace) => ({ ...plot(key, trace, all.gaps), factor }));
        return problem ? [{ ...plot(key, undefined, []), factor, note: problem }] : found;
      });
      /** @param {string} name @param {Mark[]} marks @returns {Lane} */
      const lane = (name, marks) => {
        const leftOut = all.left_out[name];
        const note = leftOut ? `${count(leftOut)} more: zoom in to see all` : undefined;
        const title = name === "rig" ? "actions" : name;
        return {
          title,
          subtitle: "",
          gaps: gapsOf(name, all.gaps),
          marks: marks.sort((a, b) => a.t - b.t),
          note,
        };
      };
      const events = Map.groupBy(all.events, (event) =>
        event.kind === "can" ? event.channel : "rig",
      );
      /** @param {string} name */
      const eventLane = (name) => lane(name, events.get(name)?.flatMap(marksOf) ?? []);
      const lanes = [
        ...plots,
        ...ports.map(({ name }) =>
          lane(name, all.lines.filter(({ port }) => port === name).map(lineMark)),
        ),
        ...(isLive || events.has("rig") ? [eventLane("rig")] : []),
        ...buses.map(({ name }) => ({
          ...eventLane(name),
          ...(!frames && { note: `Zoom in to ${FRAMES_UP_TO} s for single frames` }),
        })),
      ];
      return { lanes, faults: all.faults };
    },
  };
}

/**
 * Gives a test as the history has it. A simulated test was never in the recording.
 * @param {ResultRow} result
 * @param {Attempt} attempt
 * @returns {Source}
 */
export function evidence({ run_id, test_id }, { began, duration, steps, evidence }) {
  const { traces, faults, gaps, console_left_out } = evidence;
  const ports = [...Map.groupBy(evidence.console, ({ port }) => port)].map(([title, lines]) => ({
    title,
    marks: lines.map(lineMark),
    note: console_left_out
      ? `${count(console_left_out)} earlier lines are only in its capture`
      : undefined,
  }));
  const marks = steps.map(({ t, ok, tool, summary }) => ({
    t,
    until: t,
    class: ok ? "own" : "bad",
    text: `${tool}: ${summary}`,
  }));
  const others = [...ports, { title: "steps", marks }].map((lane) => ({
    ...lane,
    subtitle: "",
    gaps,
  }));

  /** @param {string} key @param {AbortSignal} abort */
  const traceOf = async (key, abort) => {
    const [signal = "", bus = signal] = key.split("/").reverse();
    const kept = traces.find((trace) => trace.signal === signal && trace.bus === bus);
    if (kept) return kept;
    const { tests } = await call(
      "get_signal_trace",
      { run_id, test_id, signal_name: signal, limit: 200 },
      abort,
    );
    return {
      samples: [],
      unit: "",
      total_samples: 0,
      ...tests[0],
      signal,
      bus,
    };
  };
  return {
    began,
    isLive: false,
    capture: evidence.capture?.id ?? "",
    extent: () => ({ start: 0, end: Math.max(duration, 0.001) }),
    async read(_span, keys, _limit, abort) {
      const plots = keys.map((key) =>
        traceOf(key, abort).then(
          (trace) => plot(key, trace, gaps),
          (error) => ({ ...plot(key, undefined, []), note: String(error.message) }),
        ),
      );
      return { lanes: [...(await Promise.all(plots)), ...others], faults };
    },
  };
}
