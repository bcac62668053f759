// The bits of one message: which move, and which signal owns them.

import { lastSettings, link } from "../address.js";
import { h, render } from "../dom.js";
import { count, counted, duration, hexBytes, reading } from "../format.js";
import { empty, table } from "../widgets.js";

/** @import { Bits, Frame } from "../types.js" */

const COLUMNS = [7, 6, 5, 4, 3, 2, 1, 0];
const COLOURS = 7;
/** A bit counts as moving for this long after it has changed. */
const MOVING_MILLISECONDS = 1000;
/** Faster than this, nobody could read the values. */
const REDRAW_MILLISECONDS = 100;

export class BitGrid {
  element = h("aside", { class: "bits", "aria-label": "Bits" });
  #key = "";
  #drawnAt = 0;
  /** @type {number[]} */
  #flips = [];
  /** @type {number[]} */
  #movedAt = [];

  /** @param {Bits | null} bits @param {boolean} areMoreComing */
  show(bits, areMoreComing) {
    if (!bits) {
      this.#key = "";
      const advice = "Click a row, or press ↓, to see which bits move and which signal owns them.";
      return render(this.element, empty("No message selected", advice));
    }
    const { row, flips, owners } = bits;
    const [frame, now] = [row.frame, performance.now()];
    if (frame.key !== this.#key) [this.#key, this.#flips, this.#movedAt] = [frame.key, flips, []];
    else if (areMoreComing && now - this.#drawnAt < REDRAW_MILLISECONDS) return;
    flips.forEach((times, bit) => {
      if (times !== (this.#flips[bit] ?? 0)) this.#movedAt[bit] = now;
    });
    [this.#flips, this.#drawnAt] = [flips, now];

    const ownerOf = new Map(owners.flatMap(([name, owned]) => owned.map((bit) => [bit, name])));
    /** @param {string | undefined} name */
    const colourOf = (name) => {
      const index = frame.signals.findIndex((signal) => signal.name === name);
      return index < 0 ? "" : `colour${index % COLOURS}`;
    };
    const rows = hexBytes(frame.data).map((byte, index) => {
      const cells = COLUMNS.map((column) => {
        const bit = 8 * index + column;
        const [owner, times] = [ownerOf.get(bit), flips[bit] ?? 0];
        const isMoving = now - (this.#movedAt[bit] ?? -Infinity) < MOVING_MILLISECONDS;
        const motion = isMoving ? "moving" : times ? "moved" : "still";
        const title = `Bit ${bit}, of ${owner ?? "no signal"}: ${counted(times, "change")}`;
        return h(
          "td",
          { class: `${colourOf(owner)} ${motion}`, title },
          (Number.parseInt(byte, 16) >> column) & 1,
        );
      });
      return h("tr", "", h("th", "", index), cells, h("th", "", byte));
    });
    const period = row.period === null ? "" : ` · every ${duration(row.period)}`;
    const values = table(["*Signal", ">Value"], frame.signals, (signal) => [
      h(
        "a",
        {
          class: `key ${colourOf(signal.name)}`,
          href: plotLink(frame, signal.name),
          title: "Add to the timeline",
        },
        signal.name,
      ),
      reading(signal),
    ]);
    render(
      this.element,
      h("h2", "", frame.message ?? `Id ${frame.id}`),
      h("p", "muted", `${frame.bus} · 0x${frame.id}${period} · ${count(row.count)}×`),
      h(
        "table",
        "grid",
        h(
          "tr",
          "",
          h("th"),
          COLUMNS.map((column) => h("th", "", column)),
        ),
        rows,
      ),
      h(
        "p",
        "muted legend",
        h("span", "moving", "moving"),
        h("span", "moved", "has moved"),
        h("span", "still", "never moved"),
      ),
      frame.message ? values : h("p", "muted", "No DBC describes this id."),
    );
  }
}

/** Gives the timeline as it was left, with one more signal. @param {Frame} frame @param {string} name */
function plotLink({ bus, message, source }, name) {
  const sender = source === null ? "" : `@0x${source.toString(16).padStart(2, "0")}`;
  const before = lastSettings("timeline").signals;
  return link("timeline", {
    signals: `${before ? `${before},` : ""}${bus}/${message}.${name}${sender}`,
  });
}
