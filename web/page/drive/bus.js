// The panels that put something on a bus: a frame, the restbus, and a diagnostic request.

import { h, render } from "../dom.js";
import { hexBytes, quantity } from "../format.js";
import { signalPicker } from "../picker.js";
import { call } from "../server.js";
import { button, facts, input, problem, select, table } from "../widgets.js";
import { numberOrText, Panel, submit } from "./panel.js";

/** @import { Arguments, Result, SignalInfo, Status } from "../types.js" */

/** @param {Status} status */
export function framePanel({ buses }) {
  const bus = select(
    "Bus",
    buses.map(({ name }) => name),
  );
  const [id, data] = [
    input("Id in hex", { class: "mono short", title: "More than three digits make it extended" }),
    input("Data in hex", { class: "mono" }),
  ];
  const kind = select("Kind of frame", [
    ["", "Classic"],
    ["fd", "FD"],
    ["brs", "FD, fast"],
    ["remote", "Remote"],
  ]);
  const panel = new Panel("Send a frame", () => ["can_send", { bus: bus.value, id: 0 }]);
  const send = () => {
    const digits = id.value.trim().replace(/^0x/i, "");
    const format = {
      fd: ["fd", "brs"].includes(kind.value),
      brs: kind.value === "brs",
      remote: kind.value === "remote",
    };
    // As in candump's logs, more than three digits make an extended id.
    const frame = {
      bus: bus.value,
      id: `0x${digits}`,
      extended: digits.length > 3,
      data: data.value,
      ...format,
    };
    if (digits) panel.run(() => call("can_send", frame));
    else id.focus();
  };
  panel.choices.append(bus);
  panel.controls.append(id, data, kind, submit("Send", send));
  return panel.form;
}

/** @param {Status} status */
export function restbusPanel({ buses }) {
  let bus = buses.find(({ writable }) => writable)?.name ?? buses[0]?.name;
  const panel = new Panel("Restbus", () => ["can_send", { bus, id: 0 }]);
  const signals = h("div", "signals");

  /** @param {SignalInfo} signal */
  const control = ({
    bus,
    message_name,
    signal_name,
    choices,
    start_value,
    min_val,
    max_val,
    unit,
    factor,
  }) => {
    const labels = Object.values(choices ?? {}).map(String);
    const placeholder = start_value === null ? "" : quantity(start_value, "", factor);
    const list = h(
      "datalist",
      { id: `labels of ${signal_name}` },
      labels.map((value) => h("option", { value })),
    );
    const field = input(signal_name, {
      class: "mono short",
      placeholder,
      list: labels.length > 0 && list.id,
    });
    const set = () => {
      const given = {
        bus,
        signal: `${message_name}.${signal_name}`,
        value: numberOrText(field.value || placeholder),
      };
      panel.run(() => call("signal_set", given));
    };
    field.onkeydown = ({ key }) => {
      if (key === "Enter") set();
      return key !== "Enter";
    };
    const range = min_val === null ? unit : `${min_val} to ${max_val} ${unit}`;
    const setter = button("Set", set, { "aria-label": `Set ${signal_name}` });
    return [signal_name, [field, list], setter, h("span", "muted", labels.join(", ") || range)];
  };
  /** @param {SignalInfo} picked */
  const open = async (picked) => {
    const message = picked.message_name;
    bus = picked.bus;
    panel.checkPermission();
    panel.run(
      () => call("list_signals", { bus, message, limit: 512 }),
      (found) => {
        signals.replaceChildren(table([message, "", "", "*"], found.signals, control));
        [...signals.querySelectorAll("input")]
          .find((field) => field.ariaLabel === picked.signal_name)
          ?.focus();
        return null;
      },
    );
  };
  render(
    signals,
    h("p", "muted", "Pick a signal. Once you set it, rigd sends its message cyclically."),
  );
  panel.choices.append(signalPicker("Find a signal to set", open).element);
  panel.controls.append(signals);
  return panel.form;
}

/** @type {Record<string, {hint: string, make(typed: string): Arguments<"uds_request">}>} */
const REQUESTS = {
  "Read identifier": { hint: "F190", make: (read_did) => ({ read_did }) },
  "Read trouble codes": { hint: "", make: () => ({ read_dtcs: true }) },
  "Clear trouble codes": { hint: "", make: () => ({ clear_dtcs: true }) },
  "Enter session": { hint: "extended", make: (session) => ({ session }) },
  Reset: { hint: "hard", make: (reset) => ({ reset }) },
  "Any request": { hint: "3E 00", make: (data) => ({ data }) },
};

export function ecuPanel() {
  const ecu = input("ECU", { class: "short", placeholder: "Which ECU" });
  const [kind, value] = [
    select("Request", Object.keys(REQUESTS)),
    input("Argument", { class: "mono" }),
  ];
  const request = () => ({
    ecu: ecu.value.trim() || null,
    ...REQUESTS[kind.value]?.make(value.value.trim() || value.placeholder),
  });
  const panel = new Panel("Ask an ECU", () => ["uds_request", request()]);
  const showHint = () => {
    [value.value, value.placeholder] = ["", REQUESTS[kind.value]?.hint ?? ""];
    value.hidden = !value.placeholder;
  };
  kind.onchange = showHint;
  showHint();
  panel.choices.append(ecu, kind);
  panel.controls.append(
    value,
    submit("Ask", () => panel.run(() => call("uds_request", request()), answer)),
  );
  return panel.form;
}

/** @param {Result<"uds_request">} answer */
function answer({ summary, data, dtcs }) {
  const codes =
    dtcs?.length && table(["Code", "*Status"], dtcs, ({ code, flags }) => [code, flags.join(", ")]);
  return [
    problem(summary, [], "good"),
    codes || facts({ Bytes: h("code", "", hexBytes(data).join(" ")) }),
  ];
}
