// A table of any length, of which only the rows in view exist.

import { h, render } from "./dom.js";

/** This is `--row` in the style. */
const ROW_PIXELS = 22;

export class List {
  /** @param {string} label @param {string} kind The class that gives the columns. @param {string[]} headings */
  constructor(label, kind, headings) {
    const head = headings.map((text) => h("span", { role: "columnheader" }, text));
    this.rows = h("div", { role: "rowgroup" });
    this.space = h("div", "space", this.rows);
    this.element = h(
      "div",
      { class: `list ${kind}`, role: "table", "aria-label": label, tabindex: 0 },
      h("div", { class: "head", role: "row" }, head),
      this.space,
    );
  }

  inView() {
    const { scrollTop, clientHeight } = this.element;
    return {
      first: Math.floor(scrollTop / ROW_PIXELS),
      count: Math.ceil(clientHeight / ROW_PIXELS),
    };
  }

  /** @param {number} total @param {number} first @param {HTMLElement[]} rows */
  show(total, first, rows) {
    this.space.style.height = `${total * ROW_PIXELS}px`;
    this.rows.style.transform = `translateY(${first * ROW_PIXELS}px)`;
    render(this.rows, rows);
  }

  /** Scrolls as little as brings a row into view. @param {number} index */
  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    const least = (index + 2) * ROW_PIXELS - clientHeight;
    this.element.scrollTop = Math.min(index * ROW_PIXELS, Math.max(scrollTop, least));
  }
}

/** @param {import("./dom.js").Attributes} attributes @param {import("./dom.js").Child[]} cells */
export function row(attributes, cells) {
  return h(
    "div",
    { role: "row", ...attributes },
    cells.map((cell) => h("span", { role: "cell" }, cell)),
  );
}
