// The panels for rails and channels, and for faults.

import { h, render } from "../dom.js";
import { channelValue, words } from "../format.js";
import { call, refusalOf } from "../server.js";
import { onStatus } from "../status.js";
import { button, failure, input, select, table } from "../widgets.js";
import { numberOrText, Panel, submit } from "./panel.js";

/** @import { Arguments, Status } from "../types.js" */

/** @param {Status} status @param {AbortSignal} signal */
export function channelPanel(status, signal) {
  // Reading needs no permission, so each channel answers for itself.
  const panel = new Panel("Rails and channels", () => ["rig_status", {}]);
  const refusals = h("div");
  /** @type {Map<string, import("../server.js").Failure | null>} */
  const refused = new Map();

  /** @param {Status["channels"][number]} channel */
  const cells = ({ name, value, unit, min, max, safe, rail, read_only, writable }) => {
    const set = (/** @type {boolean | number | string} */ to) => {
      const given = /** @type {Arguments<"channel_set">} */ ({ channel: name, value: to });
      panel.run(() => call("channel_set", given));
    };
    const read = button("Read", () => panel.run(() => call("channel_read", { channel: name })), {
      "aria-label": `Read ${name}`,
    });
    const shown = [name, h("span", "mono", channelValue(value, unit))];
    if (read_only) return [...shown, read];
    const state = { disabled: !writable, title: refused.get(name)?.message };
    if (rail || typeof (value ?? safe) === "boolean") {
      const toggle = { role: "switch", "aria-checked": String(value === true), "aria-label": name };
      return [...shown, button("", () => set(value !== true), { ...toggle, ...state })];
    }
    const placeholder = min === null || max === null ? "" : `${min} to ${max}`;
    const field = input(name, { class: "mono short", name, placeholder, ...state });
    const setTyped = () => set(numberOrText(String(new FormData(panel.form).get(name))));
    return [...shown, [field, button("Set", setTyped, { "aria-label": `Set ${name}`, ...state })]];
  };
  const rows = h("div", "signals");
  rows.onkeydown = ({ key, target }) => {
    if (key !== "Enter" || !(target instanceof HTMLInputElement)) return true;
    target.parentElement?.querySelector("button")?.click();
    return false;
  };
  onStatus(
    ({ channels }) => render(rows, table(["Channel", ">Value", "*"], channels, cells)),
    signal,
  );
  const locked = status.channels.filter(({ writable, read_only }) => !writable && !read_only);
  for (const { name, safe } of locked.slice(0, 16)) {
    refusalOf("channel_set", { channel: name, value: safe ?? 0 }).then((refusal) => {
      const [first] = [...refused.set(name, refusal).values()].filter(Boolean);
      render(refusals, first && failure(first, "doubtful"));
    });
  }
  panel.controls.append(rows);
  panel.controls.after(refusals);
  return panel.form;
}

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

/** @param {Status} status */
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
  const kind = select(
    "Fault",
    faults.map(({ fault, adapter }, index) => [
      String(index),
      `${words(fault)}${adapter ? ` (${adapter})` : ""}`,
    ]),
  );
  const fields = h("span", "fields");
  const request = () => {
    const { fault = "", adapter } = faults[Number(kind.value)] ?? {};
    const typed = [...fields.querySelectorAll("input")].filter(({ value }) => value.trim());
    /** @param {string} text */
    const level = (text) =>
      ({ on: true, true: true, off: false, false: false })[text] ?? numberOrText(text);
    const given = typed.map(({ name, value }) => [
      name,
      name === "value" && fault === "stuck_gpio"
        ? level(value)
        : name === "value"
          ? numberOrText(value)
          : value.trim(),
    ]);
    return { fault, adapter, ...Object.fromEntries(given) };
  };
  const panel = new Panel("Inject a fault", () => ["fault_inject", request()]);
  const showFields = () => {
    const takes = [...(faults[Number(kind.value)]?.takes ?? []), "duration"];
    const hints = /** @type {Record<string, string>} */ ({ duration: "for 1s", delay: "by 20ms" });
    fields.replaceChildren(
      ...takes.map((name, index) =>
        input(name, { name, class: index > 0 && "short", placeholder: hints[name] ?? name }),
      ),
    );
  };
  kind.onchange = showFields;
  showFields();
  panel.choices.append(kind);
  const [inject, clear] = [() => call("fault_inject", request()), () => call("fault_clear", {})];
  panel.controls.append(
    fields,
    submit("Inject", () => panel.run(inject)),
    button("Clear all", () => panel.run(clear)),
  );
  return panel.form;
}
