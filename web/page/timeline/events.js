// The timeline's events in words, and the list of those in view.

import { channelValue, clock, gapText, hexBytes, quantity } from "../format.js";
import { List, row } from "../list.js";

/** @import { Lane, Mark, TimelineEvent } from "../types.js" */

/** An argument with one of these values was most likely left out of the call. */
const UNSET = ["false", "null", "{}", "[]", '""'];

/** @param {Extract<TimelineEvent, {kind: "action"}>} action */
export function actionText({ tool, arguments: given, outcome, summary }) {
  const text = (/** @type {unknown} */ value) =>
    typeof value === "string" && !/\s/.test(value) ? value : JSON.stringify(value);
  const all = Object.entries(given ?? {}).filter(
    ([name, value]) => name === "value" || !UNSET.includes(JSON.stringify(value)),
  );
  const call = [tool, ...all.map(([name, value]) => `${name}=${text(value)}`)].join(" ");
  return outcome === "allowed" ? call : `${call}: ${outcome}, ${summary}`;
}

/** @param {TimelineEvent} event @returns {Mark[]} */
export function marksOf(event) {
  if (event.kind === "gap" || event.kind === "uart") return [];
  /** @param {string} kind @param {string} text */
  const mark = (kind, text) => [{ t: event.timestamp, until: event.timestamp, class: kind, text }];
  switch (event.kind) {
    case "can": {
      const id = event.id
        .toString(16)
        .toUpperCase()
        .padStart(event.extended ? 8 : 3, "0");
      const text = `${id} ${event.remote ? "remote" : hexBytes(event.data).join(" ")}`;
      if (event.error) return mark("bad", `error frame ${text}`);
      return mark(event.direction === "tx" ? "own" : "frame", text);
    }
    case "action":
      return mark(
        event.outcome !== "allowed" ? "bad" : event.tool.startsWith("fault_") ? "fault" : "own",
        actionText(event),
      );
    case "channel":
      return mark("line", `${event.resource} is ${channelValue(event.value, event.unit)}`);
    case "doip":
      return mark(event.origin === "rig" ? "own" : "line", `${event.resource}: ${event.summary}`);
    case "target":
      return mark("bad", event.summary);
    case "clock":
      return mark("bad", `The bench's clock was stepped by ${quantity(event.step, "s")}`);
  }
}

export class EventList extends List {
  /** @type {(Mark & {lane: string})[]} */
  entries = [];
  #marked = -1;

  /** @param {(time: number) => void} onPick */
  constructor(onPick) {
    super("Events", "events", ["Time", "Where", "What"]);
    this.onPick = onPick;
    this.element.onscroll = () => this.#draw();
  }

  /** @param {Lane[]} lanes @param {number} began */
  take(lanes, began) {
    const marks = lanes.flatMap(({ title, marks }) =>
      marks.map((mark) => ({ ...mark, lane: title })),
    );
    const gaps = new Map(
      lanes.flatMap((lane) => lane.gaps).map((gap) => [`${gap.resource} ${gap.from}`, gap]),
    );
    for (const gap of gaps.values()) {
      const t = gap.from - began;
      marks.push({ t, until: t, class: "gap", text: gapText(gap), lane: gap.resource });
    }
    this.entries = marks.sort((a, b) => a.t - b.t);
  }

  /** Marks the last event up to `time`, and scrolls to it. @param {number} time */
  mark(time) {
    this.#marked = this.entries.findLastIndex(({ t }) => t <= time);
    this.#draw();
    // What led up to it and what followed both stay in view.
    this.reveal(Math.min(this.#marked + 2, this.entries.length - 1));
    this.reveal(Math.max(this.#marked - 2, 0));
  }

  #draw() {
    const { first, count } = this.inView();
    const rows = this.entries
      .slice(first, first + count)
      .map(({ t, lane, text, class: kind }, index) => {
        const state = { class: kind, "aria-selected": String(first + index === this.#marked) };
        return row({ ...state, onclick: () => this.onPick(t) }, [clock(t, 6), lane, text]);
      });
    this.show(this.entries.length, first, rows);
  }
}
