// Searching the recording for a condition, and stepping through the times that it held.

import { h, render } from "../dom.js";
import { count, counted, duration, moment } from "../format.js";
import { call } from "../server.js";
import { button, failure, input, problem } from "../widgets.js";

/** @import { Lane, Result, Span } from "../types.js" */

const MOST_MATCHES = 1000;

export class Finder {
  field = input("Find", { placeholder: "Find: Pressure > 90 for 100ms" });
  #steps = h("span", "steps");
  element = h("form", "find", this.field, this.#steps);
  /** This says why a search failed, or what it could not see. */
  notice = h("div", "notices");
  /** @type {Result<"find"> | null} */
  #found = null;
  #index = 0;
  #search = new AbortController();
  condition = "";

  /** @param {(match: Span | null) => void} onMove @param {AbortSignal} signal */
  constructor(onMove, signal) {
    this.onMove = onMove;
    signal.addEventListener("abort", () => this.#search.abort());
    this.element.onsubmit = (event) => {
      event.preventDefault();
      this.field.blur();
      this.search(this.field.value, true);
    };
  }

  /** @param {string} condition @param {boolean} jumps */
  async search(condition, jumps) {
    this.#search.abort();
    this.#search = new AbortController();
    const { signal } = this.#search;
    [this.field.value, this.condition, this.#found] = [condition, condition.trim(), null];
    render(this.notice);
    render(this.#steps, this.condition && "Searching…");
    try {
      if (this.condition)
        this.#found = await call("find", { condition, limit: MOST_MATCHES }, signal);
    } catch (error) {
      if (signal.aborted) return;
      render(this.notice, failure(error));
    }
    const [unseen, ...further] = this.#found?.unknown ?? [];
    if (unseen) {
      const what = `It may also have held in ${counted(further.length + 1, "span")}, first at ${moment(unseen.from)}`;
      render(this.notice, problem(`${what}: ${unseen.why}`, [], "doubtful"));
    }
    this.#index = 0;
    this.step(0, jumps);
  }

  /** @param {number} step */
  step(step, jumps = true) {
    const { matches = [], count: total = 0 } = this.#found ?? {};
    this.#index = (this.#index + step + matches.length) % (matches.length || 1);
    const match = matches[this.#index];
    const all =
      total > matches.length
        ? `the first ${count(matches.length)} of ${count(total)}`
        : count(total);
    const stepper = [
      button("‹", () => this.step(-1), { "aria-label": "Previous match", title: "P" }),
      button("›", () => this.step(1), { "aria-label": "Next match", title: "N" }),
      `${this.#index + 1} of ${all}`,
    ];
    const none = this.#found?.unknown.length ? "It was not seen to hold" : "It never held";
    render(this.#steps, match ? stepper : this.#found && none);
    this.onMove(match && jumps ? { start: match.from, end: match.to } : null);
  }

  /** @param {Span} span @returns {Lane[]} */
  lanes({ start, end }) {
    const inView = this.#found?.matches.filter(({ from, to }) => to >= start && from <= end);
    const marks = inView?.map(({ from, to }) => {
      const text = to > from ? `held for ${duration(to - from)}` : "happened";
      return { t: from, until: to, class: "found", text };
    });
    return marks ? [{ title: "found", subtitle: "", gaps: [], marks }] : [];
  }
}
