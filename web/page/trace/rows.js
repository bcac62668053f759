// The rows of the table of ids and of the scrolling trace.

import { h } from "../dom.js";
import { clock, count, duration, gapText, hexBytes, reading } from "../format.js";
import { row } from "../list.js";

/** @import { EventRow, Frame, IdRow } from "../types.js" */

/** @param {Frame} frame */
function messageName({ format, message, expected_length }) {
  if (format === "error") return h("span", "bad", "error frame");
  if (format === "remote") return h("span", "muted", "remote frame");
  const misfit = { class: "doubtful", title: `The DBC says ${expected_length} bytes` };
  return h(
    "span",
    expected_length === null ? "" : misfit,
    message,
    expected_length !== null && " ≠",
  );
}

/** @param {Frame} frame */
function signals({ signals }) {
  return signals.map((signal) => h("span", "reading", h("i", "", signal.name), reading(signal)));
}

/** Its column has room for one unit. @param {number} seconds */
const ago = (seconds) => `${duration(Math.ceil(seconds)).split(" ", 2).join(" ")} ago`;

/** @param {IdRow} id @param {string | null} selected @param {(key: string) => void} select */
export function idRow({ frame, count: frames, period, age, stale, changing }, selected, select) {
  const state = { "aria-selected": String(frame.key === selected), class: stale && "stale" };
  return row({ ...state, onclick: () => select(frame.key) }, [
    frame.bus,
    frame.id,
    messageName(frame),
    count(frames),
    stale ? h("span", "bad", ago(age)) : period !== null && duration(period),
    hexBytes(frame.data).map((byte, index) =>
      h("b", changing[index] ? "changing" : "", `${byte} `),
    ),
    signals(frame),
  ]);
}

/** @param {EventRow} event @param {(key: string) => void} select */
export function eventRow(event, select) {
  if ("gap" in event) return row({ class: "gap" }, [clock(event.gap.from, 6), gapText(event.gap)]);
  const { timestamp, origin, frame } = event;
  const values = frame.signals.map((signal) => `${signal.name} ${reading(signal)}`);
  return row({ class: origin, onclick: () => select(frame.key) }, [
    clock(timestamp, 6),
    frame.bus,
    frame.id,
    messageName(frame),
    origin,
    hexBytes(frame.data).join(" "),
    values.join("  ·  "),
  ]);
}
