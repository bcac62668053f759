// The panel that injects faults.

import { h } from "../dom.js";
import { words } from "../format.js";
import { call } from "../server.js";
import { button, input, select } from "../widgets.js";
import { numberOrText, Panel, submit } from "./panel.js";

/** These are the arguments that each of rigd's own faults takes, with the one that it acts on first. */
const FAULTS = {
  dropout: ["message"],
  delay: ["message", "delay"],
  stuck_signal: ["signal", "value"],
  bit_noise: ["message"],
  wrong_checksum: ["message"],
  frozen_counter: ["message"],
  power_cycle: ["channel"],
  voltage_drop: ["channel", "value"],
  stuck_gpio: ["channel", "value"],
};

/** @type {Record<string, string>} */
const HINTS = { duration: "for 1s", delay: "by 20ms" };
/** @type {Record<string, boolean>} */
const LEVELS = { on: true, true: true, off: false, false: false };

/** @param {import("../types.js").Status} status */
export function faultPanel({ adapters, buses, channels }) {
  const own = Object.entries(FAULTS).filter(
    ([, [on]]) => (on === "channel" ? channels : buses).length > 0,
  );
  const faults = [
    ...own.map(([fault, takes]) => ({ fault, takes, adapter: null })),
    ...adapters.flatMap(({ name, faults }) =>
      faults.map((fault) => ({ fault, takes: ["channel"], adapter: name })),
    ),
  ];
  if (faults.length === 0) return null;
  const names = faults.map(
    ({ fault, adapter }) => words(fault) + (adapter ? ` on ${adapter}` : ""),
  );
  const [kind, fields] = [select("Fault", names), h("span", "fields")];
  const chosen = () => faults[kind.selectedIndex] ?? { fault: "", takes: [], adapter: null };

  const request = () => {
    const { fault, adapter } = chosen();
    const typed = [...fields.querySelectorAll("input")].filter(({ value }) => value.trim());
    /** @param {string} text */
    const parsed = (text) => (fault === "stuck_gpio" ? LEVELS[text] : null) ?? numberOrText(text);
    const given = typed.map(({ name, value }) => [
      name,
      name === "value" ? parsed(value) : value.trim(),
    ]);
    return { fault, adapter, ...Object.fromEntries(given) };
  };
  /** Every fault on a message needs the same permissions, so any message will do to ask with. */
  let onMessage = {};
  const isOnBus = () => chosen().takes[0] !== "channel";
  const panel = new Panel("Inject a fault", () => [
    "fault_inject",
    isOnBus() ? onMessage : request(),
  ]);
  const bus = buses.find(({ writable }) => writable)?.name;
  const findMessage = async () => {
    const [any] = (await call("list_signals", { bus, limit: 1 })).signals;
    onMessage = { fault: "dropout", message: any?.message_name, bus: any?.bus };
    panel.checkPermission();
  };
  // Without a DBC there is no message, which the call will say.
  findMessage().catch(() => {});

  kind.onchange = () => {
    const all = [...chosen().takes, "duration"];
    const make = (/** @type {string} */ name) =>
      input(name, { name, class: name !== all[0] && "short", placeholder: HINTS[name] ?? name });
    fields.replaceChildren(...all.map(make));
  };
  kind.dispatchEvent(new Event("change"));
  const inject = () => panel.run(() => call("fault_inject", request()));
  const clear = () => panel.run(() => call("fault_clear", {}));
  panel.choices.append(kind);
  panel.controls.append(fields, submit("Inject", inject), button("Clear all", clear));
  return panel.form;
}
