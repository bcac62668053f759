// The view that drives the rig. Its first call takes the lease, which ends with the page.

import { jobs } from "./bench.js";
import { h, render } from "./dom.js";
import { ecuPanel, framePanel, restbusPanel } from "./drive/bus.js";
import { channelPanel } from "./drive/channels.js";
import { consolePanel } from "./drive/console.js";
import { faultPanel } from "./drive/faults.js";
import { firmwarePanel } from "./drive/firmware.js";
import { session } from "./server.js";
import { onStatus } from "./status.js";
import { problem } from "./widgets.js";

/** @param {import("./main.js").Place} place @param {import("./types.js").Status} status */
export function show({ root, settings, signal }, status) {
  const { buses, ports, channels, targets } = status;
  const [notices, running] = [h("div", "notices"), h("div")];
  const panels = [
    channels.length > 0 && channelPanel(status, signal),
    buses.length > 0 && [framePanel(status), restbusPanel(status), ecuPanel()],
    faultPanel(status),
    targets.length > 0 && firmwarePanel(status),
  ];
  const watching = h(
    "div",
    "column",
    ports.length > 0 && consolePanel(status, settings.port, signal),
    running,
  );
  root.append(notices, h("div", "columns", h("div", "column", panels), watching));
  onStatus((latest) => {
    const holder = latest.lease?.holder ?? session.holder;
    const advice =
      "You can watch. Driving is refused until they give it back; the Bench view can break it.";
    render(
      notices,
      holder !== session.holder && problem(`The lease is held by ${holder}`, [advice], "doubtful"),
    );
    render(running, jobs(latest));
  }, signal);
}
