// A port's text as it comes, with a line to type in.

import { remember } from "../address.js";
import { h } from "../dom.js";
import { gapText, plainText } from "../format.js";
import { call, repeat } from "../server.js";
import { input, select } from "../widgets.js";
import { Panel, submit } from "./panel.js";

/** @import { Status } from "../types.js" */

const KEPT_CHARACTERS = 100_000;
/** This many characters of an unfinished line are kept back, in case an escape sequence goes on. */
const LONGEST_LINE = 4096;

/** @param {Status} status @param {string | undefined} wanted @param {AbortSignal} signal */
export function consolePanel({ ports }, wanted, signal) {
  const port = select(
    "Port",
    ports.map(({ name }) => name),
  );
  if (ports.some(({ name }) => name === wanted)) port.value = wanted ?? "";
  const ending = select("Line end", [
    ["\r", "CR"],
    ["\n", "LF"],
    ["\r\n", "CR LF"],
    ["", "none"],
  ]);
  const line = input("Type a line", { class: "mono" });
  const screen = h("pre", {
    class: "screen",
    role: "log",
    "aria-label": "Console text",
    tabindex: 0,
  });
  const panel = new Panel("Console", () => ["uart_write", { port: port.value, text: "\r" }]);
  /** @type {string[]} */
  const typed = [];
  let recalled = 0;

  const send = () => {
    const given = { port: port.value, text: line.value + ending.value };
    recalled = typed.push(line.value);
    line.value = "";
    panel.run(
      () => call("uart_write", given),
      () => null,
    );
  };
  line.onkeydown = ({ key }) => {
    if (key !== "ArrowUp" && key !== "ArrowDown") return true;
    recalled = Math.max(0, Math.min(typed.length, recalled + (key === "ArrowUp" ? -1 : 1)));
    line.value = typed[recalled] ?? "";
    return false;
  };
  let following = new AbortController();
  const followPort = () => {
    following.abort();
    following = new AbortController();
    follow(port.value, screen, AbortSignal.any([signal, following.signal]));
    remember("drive", { port: port.value });
  };
  port.onchange = followPort;
  followPort();
  panel.form.className = "console";
  panel.choices.append(port);
  panel.controls.append(line, ending, submit("Send", send));
  panel.controls.before(screen);
  return panel.form;
}

/** @param {string} port @param {HTMLElement} screen @param {AbortSignal} signal */
function follow(port, screen, signal) {
  /** @type {number | undefined} */
  let cursor;
  let [finished, unfinished] = ["", ""];
  screen.textContent = "";
  const read = async () => {
    const start = cursor === undefined ? { since: "5m" } : { cursor, wait: "10s" };
    const {
      text,
      gaps,
      cursor: next,
    } = await call("uart_read", { port, limit: 65_536, ...start }, signal);
    // The time before the first text is no gap in it.
    const holes = gaps.filter((gap) => cursor !== undefined || gap.cause !== "daemon_down");
    cursor = next;
    const notes = holes
      .map((gap) => `\n[${gapText(gap)}]\n`)
      .filter((note) => !finished.endsWith(note));
    const all = unfinished + text + notes.join("");
    const end = Math.max(all.lastIndexOf("\n") + 1, all.length - LONGEST_LINE);
    finished = (finished + plainText(all.slice(0, end))).slice(-KEPT_CHARACTERS);
    unfinished = all.slice(end);
    // Text that is being selected holds still.
    if (getSelection()?.type === "Range" && screen.contains(getSelection()?.anchorNode ?? null))
      return;
    const isAtEnd = screen.scrollTop + screen.clientHeight >= screen.scrollHeight - 8;
    screen.textContent = finished + plainText(unfinished);
    if (isAtEnd) screen.scrollTop = screen.scrollHeight;
  };
  repeat(30, signal, read, ({ type }) => {
    // A daemon with another history knows nothing of our cursor.
    if (type === "invalid_argument") cursor = undefined;
  });
}
