// A field that searches the signals of the DBCs as the user types.

import { h, render } from "./dom.js";
import { count } from "./format.js";
import { ask, call, session } from "./server.js";
import { failure, input } from "./widgets.js";

/** @import { Sight, SignalInfo } from "./types.js" */
/** @typedef {{name: string, detail: string, isAbsent?: boolean, pick: () => void}} Choice */

const SHOWN = 30;
/** This many are asked for, so that the best of them can come first. */
const RANKED = 200;

/** @type {Promise<Set<string>> | undefined} */
let logged;

/** Gives each `bus/Message` that a log has. Its DBCs describe all of its buses alike. */
async function messagesOfLog() {
  const found = new Set();
  const all = { filter: "", paused: false, restart: false, frames: { count: 0 } };
  for (let first = 0, total = 1; first < total; ) {
    const trace = { ...all, ids: { first, count: RANKED } };
    const { ids } = /** @type {Sight} */ (await ask({ trace }));
    for (const { frame } of ids.rows) found.add(`${frame.bus}/${frame.message}`);
    [first, total] = [ids.first + ids.rows.length, ids.total];
  }
  return found;
}

/**
 * A search also finds units and comments, but Enter should pick what the user has named.
 * @param {Choice[]} choices
 * @param {string} typed
 */
function bestFirst(choices, typed) {
  const wanted = typed.trim().toLowerCase();
  /** @param {Choice} choice */
  const rank = ({ name, isAbsent }) => {
    const whole = name.toLowerCase();
    const own = whole.split(".").at(-1) ?? "";
    const fits = [
      [whole, own].includes(wanted),
      own.includes(wanted),
      whole.includes(wanted),
      true,
    ];
    return fits.indexOf(true) + (isAbsent ? fits.length : 0);
  };
  return choices.toSorted((a, b) => rank(a) - rank(b));
}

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
    const found = await call("list_signals", { search: typed, limit: RANKED }).catch(failure);
    if (session.subject === "log") logged ??= messagesOfLog();
    const present = await logged?.catch(() => undefined);
    if (typed !== field.value) return;
    const signals = found instanceof Node ? [] : found.signals;
    const ofSignals = signals.map((signal) => {
      const { bus, message_name, signal_name, unit, message_id } = signal;
      const isAbsent = present?.has(`${bus}/${message_name}`) === false;
      const detail = [isAbsent && "not in the log", unit, bus, message_id]
        .filter(Boolean)
        .join(" · ");
      return {
        name: `${message_name}.${signal_name}`,
        detail,
        isAbsent,
        pick: () => onPick(signal),
      };
    });
    const ofOthers = others.filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase()));
    choices = bestFirst([...ofSignals, ...ofOthers], typed).slice(0, SHOWN);
    if (found instanceof Node) footer = found;
    else if (found.signal_count + ofOthers.length > SHOWN)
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
