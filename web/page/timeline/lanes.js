// The lanes on the screen, with their ruler and cursor. The server draws them, as it draws reports.

import { h, render } from "../dom.js";
import { clock, day, isDate, quantity, utcOffset } from "../format.js";
import { ask } from "../server.js";
import { button } from "../widgets.js";

/** @import { Lane, Sheet, Span, Step } from "../types.js" */

/** These are the widths of a lane's name, which is `--legend` in the style, and of its axis. */
const LEGEND = 168;
const AXIS = 84;
const EVENTS_HEIGHT = 28;
const [LOWEST, HIGHEST] = [88, 220];
const COLOURS = 7;

/** The server's drawings are the only markup that the page takes, and it has escaped their text. */
const asItIs = { createHTML: (/** @type {string} */ text) => text };
const drawings =
  typeof trustedTypes === "undefined" ? asItIs : trustedTypes.createPolicy("drawing", asItIs);

/** @param {string} svg */
const parsed = (svg) =>
  new DOMParser().parseFromString(drawings.createHTML(svg), "image/svg+xml").documentElement;

export class Lanes {
  #date = h("div", "legend");
  #ruler = h("div", "picture");
  #legends = h("div", "legends");
  #pictures = h("div", "pictures");
  #cursor = h("div", "cursor", h("span"));
  #scroller = h("div", "scroller", this.#legends, this.#pictures);
  element = h(
    "div",
    "lanes",
    h("div", "ruler", this.#date, this.#ruler),
    this.#scroller,
    this.#cursor,
  );
  /** @type {(Lane & {height: number})[]} */
  lanes = [];
  /** @type {Span} */
  drawn = { start: 0, end: 1 };

  /** @param {number} began @param {Step[]} steps @param {(key: string) => void} onRemove */
  constructor(began, steps, onRemove) {
    this.began = began;
    this.steps = steps;
    this.onRemove = onRemove;
  }

  /** This is the number of pixels that the span takes. */
  get width() {
    return Math.max(100, this.#scroller.clientWidth - LEGEND - AXIS);
  }

  /** Gives how far across the span a pointer is, from 0 to 1. @param {MouseEvent} event */
  shareAt({ clientX }) {
    return (clientX - this.element.getBoundingClientRect().left - LEGEND - AXIS) / this.width;
  }

  /** @param {Sheet} sheet @param {Span} span @param {AbortSignal} signal */
  async draw({ lanes, faults }, span, signal) {
    const plots = lanes.filter(({ key }) => key).length;
    const room =
      this.#scroller.clientHeight - lanes.length - (lanes.length - plots) * EVENTS_HEIGHT;
    const plotHeight = Math.max(LOWEST, Math.min(HIGHEST, Math.floor(room / plots)));
    const sized = lanes.map((lane) => ({ ...lane, height: lane.key ? plotHeight : EVENTS_HEIGHT }));
    const local_began = isDate(span.end) ? utcOffset(span.end) : null;
    const columns = { start: AXIS, end: AXIS + this.width };
    const sheet = {
      began: this.began,
      span,
      local_began,
      columns,
      faults,
      steps: this.steps,
      lanes: sized,
    };
    const drawing = /** @type {{ruler: string, lanes: string[]}} */ (
      await ask({ draw: sheet }, signal)
    );
    [this.lanes, this.drawn] = [sized, span];
    this.#date.textContent = isDate(span.end) ? day(span.end) : "";
    this.#ruler.replaceChildren(parsed(drawing.ruler));
    const pictures = drawing.lanes.map((svg, index) => {
      const note = lanes[index]?.note;
      return h(
        "div",
        `picture colour${index % COLOURS}`,
        parsed(svg),
        note && h("p", "muted", note),
      );
    });
    this.#pictures.replaceChildren(...pictures);
  }

  /** Stretches what has been drawn over another span, until that has been read. @param {Span} span */
  preview({ start, end }) {
    const scale = (this.drawn.end - this.drawn.start) / (end - start);
    const shift = ((this.drawn.start - start) / (end - start)) * this.width + AXIS * (1 - scale);
    const isStale = start !== this.drawn.start || end !== this.drawn.end;
    this.element.classList.toggle("stale", isStale);
    for (const marks of this.#pictures.querySelectorAll(".marks")) {
      marks.setAttribute("transform", `translate(${shift} 0) scale(${scale} 1)`);
    }
  }

  /** Shows each lane's value at `time`, or with none its last. @param {number | null} time @param {Span} span */
  showCursor(time, { start, end }) {
    const share = time === null ? -1 : (time - start) / (end - start);
    this.#cursor.hidden = share < 0 || share > 1;
    this.#cursor.style.left = `${LEGEND + AXIS + share * this.width}px`;
    this.#cursor.classList.toggle("late", share > 0.8);
    render(this.#cursor, h("span", "", clock(time ?? 0, end - start < 1 ? 6 : 3)));
    const legends = this.lanes.map((lane, index) => {
      const { key, title, subtitle, height } = lane;
      const remove =
        key &&
        button("×", () => this.onRemove(key), { class: "quiet", "aria-label": `Remove ${title}` });
      return h(
        "div",
        {
          class: key ? `legend plot colour${index % COLOURS}` : "legend",
          style: `height:${height}px`,
        },
        h("strong", { title }, title),
        remove,
        h("span", "muted", subtitle),
        key &&
          h("output", "", valueAt(lane, this.#cursor.hidden ? end : (time ?? end), this.began)),
      );
    });
    render(this.#legends, legends);
  }
}

/** @param {Lane} lane @param {number} time @param {number} began */
function valueAt({ trace, gaps, factor }, time, began) {
  const sample = trace?.samples.findLast(({ t }) => t <= time);
  if (!trace || !sample) return "–";
  if (gaps.some(({ from, to }) => from - began <= time && (to ?? Infinity) - began > sample.t))
    return "gap";
  if (trace.holes?.some(({ t, until }) => t < time && time < (until ?? Infinity)))
    return "nothing came";
  if (sample.value === null) return "no number";
  const label = trace.labels?.find(({ value }) => value === sample.value)?.label;
  // Of a thinned trace, the nearest value that was kept may not be the nearest that came.
  const isExact = trace.total_samples <= trace.samples.length || sample === trace.samples.at(-1);
  // Past this, a script's numbers have lost their last digits.
  if (!label && Math.abs(sample.value) > Number.MAX_SAFE_INTEGER)
    return `≈ ${sample.value.toExponential(5)} ${trace.unit}`;
  return `${isExact ? "" : "≈ "}${label ?? quantity(sample.value, trace.unit, factor)}`;
}
