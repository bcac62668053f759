// The panel that flashes and resets a target, and shows where its core is.

import { h } from "../dom.js";
import { bytes } from "../format.js";
import { backtrace } from "../runs/backtrace.js";
import { call } from "../server.js";
import { button, input, problem, select } from "../widgets.js";
import { Panel, submit } from "./panel.js";

/** @import { Status } from "../types.js" */

/** This many bytes, as base64, fit in one request. */
const PIECE_BYTES = 384 << 10;

/** @param {Status} status */
export function firmwarePanel({ targets }) {
  const target = select(
    "Target",
    targets.map(({ name }) => name),
  );
  const file = h("input", { type: "file", "aria-label": "Firmware file" });
  const address = input("Address of a raw binary", {
    class: "mono short",
    placeholder: "0x08000000",
    hidden: true,
  });
  const panel = new Panel("Firmware", () => [
    "flash_firmware",
    { target: target.value, artifact: "0".repeat(64) },
  ]);
  file.onchange = () => {
    address.hidden = !/\.bin$/i.test(file.value);
  };
  const flash = async () => {
    const chosen = file.files?.[0];
    if (!chosen) throw new Error("Choose a file to flash first");
    const artifact = await upload(chosen, (sent) =>
      panel.tell(`Sending ${bytes(sent)} of ${bytes(chosen.size)}…`),
    );
    panel.tell(`Flashing ${chosen.name}…`);
    return call("flash_firmware", {
      target: target.value,
      artifact,
      address: (!address.hidden && address.value) || null,
    });
  };
  const halt = async () => {
    const named = { target: target.value };
    const { state } = await call("debug_status", named);
    if (state === "no_session") await call("debug_start", { ...named, mode: "attach" });
    return call("debug_halt", named);
  };
  const showHalt = () =>
    panel.run(halt, ({ summary, stop }) => [problem(summary, [], ""), stop && backtrace(stop)]);
  panel.choices.append(
    button("Reset", () => panel.run(() => call("reset_target", { target: target.value }))),
    button("Halt", showHalt, { title: "Halt the core, and show its backtrace" }),
    button("Go on", () => panel.run(() => call("debug_stop", { target: target.value })), {
      title: "Let a halted core run",
    }),
    target,
  );
  panel.controls.append(
    file,
    address,
    submit("Flash", () => panel.run(flash)),
  );
  return panel.form;
}

/** Sends what the rig does not have yet. @param {File} file @param {(sent: number) => void} onProgress */
async function upload(file, onProgress) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  const sha256 = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const whole = { name: file.name, size: file.size, sha256 };
  let answer = await call("artifact_upload", whole);
  while (!answer.complete) {
    const offset = answer.received;
    onProgress(offset);
    const piece = new Uint8Array(await file.slice(offset, offset + PIECE_BYTES).arrayBuffer());
    const data = btoa(Array.from(piece, (byte) => String.fromCharCode(byte)).join(""));
    answer = await call("artifact_upload", { ...whole, offset, data });
  }
  return answer.artifact;
}
