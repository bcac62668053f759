// The parts that several views are made of.

import { h } from "./dom.js";
import { words } from "./format.js";
import { Failure } from "./server.js";
import { refresh, state } from "./status.js";

/** @import { Attributes, Child } from "./dom.js" */

const TOAST_MILLISECONDS = 6000;
const TONES = Object.entries({
  good: "up error_active open running recording pass passed fixed free connected healthy",
  bad: "absent down bus_off error_passive unavailable failed fail error stalled regressed offline",
  doubtful: "error_warning booting blocked aborted interrupted still_failing removed leased flaky",
});

/** Shows a state as a word with a coloured dot. @param {string} name */
export function badge(
  name,
  tone = TONES.find(([, names]) => names.split(" ").includes(name))?.[0],
) {
  return h("span", `badge ${tone ?? ""}`, words(name));
}

/** @param {string} label @param {() => unknown} onclick @param {Attributes} attributes */
export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** @param {string} label @param {(string | [string, string])[]} choices */
export function select(label, choices) {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  const options = pairs.map(([value, text]) => h("option", { value }, text));
  return h("select", { "aria-label": label }, options);
}

/** @param {string} label @param {Attributes} attributes */
export function input(label, attributes = {}) {
  const plain = { autocomplete: "off", spellcheck: "false" };
  return h("input", { "aria-label": label, placeholder: label, ...plain, ...attributes });
}

/** @param {Child} title @param {...Child} content */
export function card(title, ...content) {
  return h("section", "card", h("h2", "", title), ...content);
}

/**
 * A heading that begins with `>` is of numbers, and one with `*` takes the room that is left.
 * @template T
 * @param {string[]} headings
 * @param {T[]} items
 * @param {(item: T) => Child[]} cells
 * @param {(item: T) => Attributes} attributes
 */
export function table(headings, items, cells, attributes = () => ({})) {
  const classes = headings.map((text) => ({ ">": "number", "*": "wide" })[text.charAt(0)] ?? "");
  const head = headings.map((text, column) => h("th", classes[column], text.replace(/^[>*]/, "")));
  const rows = items.map((item) => {
    const row = cells(item).map((cell, column) => h("td", classes[column], cell));
    return h("tr", attributes(item), row);
  });
  return h("table", "", h("thead", "", h("tr", "", head)), h("tbody", "", rows));
}

/** Lists facts, less those that have no value. @param {Record<string, Child>} all */
export function facts(all) {
  const known = Object.entries(all).filter(([, value]) => value);
  return h(
    "dl",
    "",
    known.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]),
  );
}

/** @param {number} share */
export const meter = (share) =>
  h("span", { class: "meter", style: `--share:${Math.min(share, 1)}` });

/** Says why there is nothing, and what to do. @param {string} title @param {...Child} advice */
export function empty(title, ...advice) {
  return h("div", "empty", h("h2", "", title), h("p", "", ...advice));
}

/** Begins a message with a capital, unless it begins with a name. @param {string} text */
export function sentence(text) {
  const [word = ""] = text.match(/^[a-z]+(?= )/) ?? [];
  const resources = Object.values(state.status ?? {}).flat();
  const names = ["rigd", "hilctl", "riglab", "ssh", ...resources.map((any) => Object(any).name)];
  return !word || names.includes(word) ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

/** Shows a message of the programs, which put names and commands in backticks. @param {string} text */
export function prose(text) {
  return text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? h("code", "", part) : part));
}

/** @param {string} what @param {string[]} remedies */
export function problem(what, remedies, tone = "bad") {
  const advice = remedies.map((remedy) => h("p", "muted", prose(sentence(remedy))));
  return h("div", `problem ${tone}`, h("p", "", prose(sentence(what))), advice);
}

/** @param {unknown} error */
export function failure(error, tone = "bad") {
  const { message, remedies } = Failure.of(error);
  // Whoever fills in a form has named no tool, and has no use for an example in JSON.
  const useful = remedies.filter((remedy) => !remedy.startsWith("a call that works"));
  const isOfArguments = useful.length < remedies.length;
  return problem(isOfArguments ? message.replace(/^\w+: /, "") : message, useful, tone);
}

/** @param {Node} content */
export function toast(content) {
  const element = h("div", "toast", content);
  element.onclick = () => element.remove();
  document.getElementById("toasts")?.append(element);
  setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

/** Tells how something that the user has asked for ends. @param {Promise<{summary: string}>} work */
export async function announce(work) {
  toast(await work.then(({ summary }) => problem(summary, [], "good"), failure));
  refresh();
}
