// A field that searches the signals of the DBCs as the user types.

import { h, render } from "./dom.js";
import { count } from "./format.js";
import { call } from "./server.js";
import { failure, input } from "./widgets.js";

/** @import { SignalInfo } from "./types.js" */
/** @typedef {{name: string, detail: string, pick: () => void}} Choice */

const SHOWN = 30;

/**
 * @param {string} label
 * @param {(signal: SignalInfo) => void} onPick
 * @param {Choice[]} others These are offered besides the signals.
 */
export function signalPicker(label, onPick, others = []) {
  const combobox = { role: "combobox", "aria-controls": "choices", "aria-expanded": "false" };
  const field = input(label, combobox);
  const list = h("div", { id: "choices", role: "listbox", hidden: true, tabindex: -1 });
  /** @type {Choice[]} */
  let choices = [];
  let active = 0;
  let searching = Promise.resolve();
  /** @type {HTMLElement | null} */
  let footer = null;

  const draw = () => {
    const options = choices.map(({ name, detail }, index) => {
      const state = { "aria-selected": String(index === active), onclick: () => pick(index) };
      const attributes = { id: `choice${index}`, role: "option", ...state };
      return h("div", attributes, h("span", "", name), h("span", "muted", detail));
    });
    render(list, options, footer?.cloneNode(true));
    list.hidden = document.activeElement !== field;
    field.ariaExpanded = String(!list.hidden);
    field.setAttribute("aria-activedescendant", `choice${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  };

  const search = async () => {
    const typed = field.value;
    const found = await call("list_signals", { search: typed, limit: SHOWN }).catch(failure);
    if (typed !== field.value) return;
    const signals = found instanceof Node ? [] : found.signals;
    choices = signals.map((signal) => ({
      name: `${signal.message_name}.${signal.signal_name}`,
      detail: [signal.unit, signal.bus, signal.message_id].filter(Boolean).join(" · "),
      pick: () => onPick(signal),
    }));
    choices.push(...others.filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase())));
    if (found instanceof Node) footer = found;
    else if (found.truncated)
      footer = h("p", "muted", `Type more to narrow ${count(found.signal_count)} signals.`);
    else footer = choices.length === 0 ? h("p", "muted", found.summary) : null;
    active = 0;
    draw();
  };

  /** @param {number} index */
  const pick = (index) => {
    const choice = choices[index];
    if (!choice) return;
    field.value = "";
    field.blur();
    choice.pick();
  };

  field.oninput = field.onfocus = () => {
    searching = search();
  };
  field.onblur = draw;
  // The field keeps the focus, so that the list is still there when the click ends.
  list.onpointerdown = (event) => event.preventDefault();
  field.onkeydown = ({ key }) => {
    if (key === "Enter") searching.then(() => pick(active));
    if (key !== "ArrowDown" && key !== "ArrowUp") return true;
    active = Math.max(0, Math.min(choices.length - 1, active + (key === "ArrowUp" ? -1 : 1)));
    draw();
    return false;
  };
  return { field, element: h("div", "picker", field, list) };
}
