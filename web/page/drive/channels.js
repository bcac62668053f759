// The panel for rails and channels.

import { h, render } from "../dom.js";
import { channelValue } from "../format.js";
import { call, refusalOf } from "../server.js";
import { onStatus } from "../status.js";
import { button, failure, input, table } from "../widgets.js";
import { numberOrText, Panel } from "./panel.js";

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
    const state = { disabled: !writable, title: !writable && refused.get(name)?.message };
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
  /** @param {Status["channels"][number]} channel */
  const isLocked = ({ writable, read_only }) => !writable && !read_only;
  onStatus(({ channels }) => {
    render(rows, table(["Channel", ">Value", "*"], channels, cells));
    refusals.hidden = !channels.some(isLocked);
  }, signal);
  for (const { name, safe } of status.channels.filter(isLocked).slice(0, 16)) {
    refusalOf("channel_set", { channel: name, value: safe ?? 0 }).then((refusal) => {
      const [first] = [...refused.set(name, refusal).values()].filter(Boolean);
      render(refusals, first && failure(first, "doubtful"));
    });
  }
  panel.controls.append(rows);
  panel.controls.after(refusals);
  return panel.form;
}
