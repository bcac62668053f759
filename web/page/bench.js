// The view of the bench: its resources, what is wrong with them, and who is doing what.

import { link } from "./address.js";
import { h, render } from "./dom.js";
import { bytes, channelValue, count, counted, duration, gapText, moment, words } from "./format.js";
import { call, repeat, session } from "./server.js";
import { onStatus } from "./status.js";
import { actionText } from "./timeline/events.js";
import { announce, badge, button, card, facts, failure, meter, problem, table } from "./widgets.js";

/** @import { Status, TimelineEvent } from "./types.js" */

const ACTIONS_SHOWN = 8;

/** @param {import("./main.js").Place} place */
export function show({ root, signal }) {
  const [wide, narrow, trail] = [h("div", "column"), h("div", "column"), h("div")];
  root.append(h("div", "column", wide, card("Latest actions", trail)), narrow);
  onStatus((status) => {
    render(
      wide,
      [problems, buses, ports, channels, devices].map((part) => part(status)),
    );
    render(
      narrow,
      [lease, jobs, gaps, recorder].map((part) => part(status)),
    );
  }, signal);
  followActions(trail, signal);
}

/** @param {number} number @param {string} tone */
const tally = (number, tone) => h("span", number ? tone : "muted", count(number));

/** @param {Status} status */
function problems(status) {
  const { buses, ports, channels, adapters, targets, ecus, triggers, recorder, restbus } = status;
  const named = [buses, ports, channels, adapters, targets, ecus, triggers].flat();
  const broken = [
    ...named,
    ...restbus.map(({ bus, problem }) => ({ name: `Restbus on ${bus}`, problem })),
    { name: "Recorder", problem: recorder.problem },
  ];
  const warnings = [
    ...buses.flatMap(({ name, warnings }) => warnings.map((all) => ({ resource: name, ...all }))),
    ...status.shortfalls,
  ];
  const all = [
    ...broken.flatMap(({ name, problem: found }) =>
      found ? problem(`${name}: ${found.what}`, [found.remedy]) : [],
    ),
    ...warnings.map(({ resource, what, remedy }) =>
      problem(`${resource}: ${what}`, [remedy], "doubtful"),
    ),
  ];
  return all.length > 0 && card("Problems", all);
}

/** @param {Status} status */
function buses({ buses }) {
  const headings = [
    "Bus",
    "State",
    "*Driver",
    ">kbit/s",
    ">Load",
    ">Frames/s",
    ">Frames",
    ">Errors",
    ">Gaps",
    ">Lost",
  ];
  const rows = table(headings, buses, (bus) => [
    h("a", { href: link("trace", { filter: bus.name }) }, bus.name),
    badge(bus.state),
    [bus.kernel_driver ?? bus.driver, bus.interface, bus.listen_only && "listen-only"]
      .filter(Boolean)
      .join(" · "),
    [bus.bitrate, bus.data_bitrate].flatMap((rate) => (rate ? rate / 1000 : [])).join(" / "),
    bus.bus_load_percent !== null && [
      meter(bus.bus_load_percent / 100),
      `${bus.bus_load_percent.toFixed(1)} %`,
    ],
    count(bus.frame_rate),
    count(bus.frames),
    tally(bus.error_frames, "bad"),
    tally(bus.gaps, "doubtful"),
    tally(bus.lost, "bad"),
  ]);
  return buses.length > 0 && card("Buses", rows);
}

/** @param {Status} status */
function ports({ ports }) {
  const headings = ["Port", "State", "*Driver", ">Baud", ">Bytes/s", ">Bytes", ">Gaps", ">Lost"];
  const rows = table(headings, ports, (port) => [
    h("a", { href: link("drive", { port: port.name }) }, port.name),
    badge(port.state),
    [port.kernel_driver ?? port.driver, port.device].filter(Boolean).join(" · "),
    port.baud,
    count(port.byte_rate),
    count(port.bytes),
    tally(port.gaps, "doubtful"),
    tally(port.lost, "bad"),
  ]);
  return ports.length > 0 && card("Ports", rows);
}

/** @param {Status} status */
function channels({ channels }) {
  const rows = table(["Channel", "Value", "*Kind", ">Range", ">Safe"], channels, (channel) => {
    const { name, value, unit, min, max, safe } = channel;
    const text = channelValue(value, unit);
    return [
      h("a", { href: link("timeline", { signals: name }) }, name),
      typeof value === "boolean" ? badge(text, value ? "good" : "") : text,
      channel.rail ? "rail" : channel.read_only ? "input" : "output",
      min !== null && max !== null && `${min} to ${channelValue(max, unit)}`,
      safe !== null && channelValue(safe, unit),
    ];
  });
  return channels.length > 0 && card("Rails and channels", rows);
}

/** @param {Status} status */
function devices({ targets, ecus, adapters }) {
  const rows = [
    ...targets.map(({ name, chip, driver, firmware, problem }) => {
      const image = firmware && `${firmware.name}, flashed ${moment(firmware.flashed_at)}`;
      const about = `${chip ?? driver} · ${image ?? "nothing flashed by rigd"}`;
      return [name, problem ? badge("problem", "bad") : badge("ready", "good"), "target", about];
    }),
    ...ecus.map((ecu) => [ecu.name, badge(ecu.state), "virtual ECU", ecu.sends.join(", ")]),
    ...adapters.map(({ name, faults, problem }) => [
      name,
      problem ? badge("problem", "bad") : badge("ready", "good"),
      "adapter",
      faults.join(", "),
    ]),
  ];
  return (
    rows.length > 0 &&
    card(
      "Devices",
      table(["Device", "State", "Kind", "*About"], rows, (row) => row),
    )
  );
}

/** @param {Status} status */
function lease({ lease }) {
  if (!lease)
    return card(
      "Lease",
      h("p", "muted", "The bench is free. This page takes the lease when you first drive."),
    );
  const isOurs = lease.holder === session.holder;
  const question = `Break the lease of ${lease.holder}? Their work stops, and the rig goes to its safe state.`;
  const breakIt = () => confirm(question) && announce(call("lease_break", {}));
  return card(
    ["Lease", !isOurs && button("Break…", breakIt)],
    facts({
      Holder: isOurs ? "This page" : lease.holder,
      Caller: lease.caller,
      "Held for": duration(Math.ceil(lease.held_for)),
      "Idle for": duration(Math.floor(lease.idle)),
      Waiting: lease.queue.join("; "),
    }),
  );
}

/** @param {Status} status */
export function jobs({ jobs, runs }) {
  const rows = [
    ...runs.map((run) => [
      h("a", { href: link("runs", { run: run.run_id }) }, `run ${run.run_id}`),
      `${run.suite_name}: ${run.current}`,
      "",
    ]),
    ...jobs.map(({ id, kind, name, resource, ends_in }) => [
      words(kind),
      `${name} on ${resource}${ends_in === null ? "" : `, ${duration(Math.ceil(ends_in))} left`}`,
      button("End", () => announce(call("job_stop", { job: id })), { "aria-label": `End ${name}` }),
    ]),
  ];
  const none = h("p", "muted", "No restbus, replay, fault or run is going on.");
  return card("Jobs", rows.length > 0 ? table(["Kind", "*What", ""], rows, (row) => row) : none);
}

/** @param {Status} status */
function gaps({ gaps }) {
  const rows = table(["From", "*What"], gaps.slice(-6).reverse(), (gap) => {
    const [from, to] = [gap.from - 2, (gap.to ?? gap.from + 30) + 2];
    return [h("a", { href: link("timeline", { from, to }) }, moment(gap.from)), gapText(gap)];
  });
  return card(
    "Gaps",
    gaps.length > 0 ? rows : h("p", "muted", "Nothing has been lost since rigd started."),
  );
}

/** @param {Status} status */
function recorder({ recorder, triggers, version, uptime }) {
  const { state, max_bytes } = recorder;
  const fired = triggers.map(({ name, fired }) =>
    h("p", "", `${name}: ${counted(fired, "firing")}`),
  );
  return card(
    "Recorder",
    facts({
      State: badge(state),
      "On disk": state !== "off" && [
        meter(recorder.bytes / max_bytes),
        `${bytes(recorder.bytes)} of ${bytes(max_bytes)}`,
      ],
      Triggers: fired.length > 0 && fired,
      rigd: `${version}, up for ${duration(Math.ceil(uptime))}`,
    }),
  );
}

/** @param {HTMLElement} element @param {AbortSignal} signal */
function followActions(element, signal) {
  /** @type {Extract<TimelineEvent, {kind: "action"}>[]} */
  let latest = [];
  /** @type {number | undefined} */
  let cursor;
  const read = async () => {
    const start = cursor === undefined ? { since: "15m" } : { cursor, wait: "10s" };
    const page = await call("timeline", { ...start, kinds: ["action"], limit: 2000 }, signal);
    cursor = page.cursor;
    latest = [...latest, ...page.events.filter((event) => event.kind === "action")].slice(
      -ACTIONS_SHOWN,
    );
    const rows = table(["Time", "Caller", "*Action"], latest.toReversed(), (action) => {
      const [at, text] = [action.timestamp, actionText(action)];
      const time = h("a", { href: link("timeline", { from: at - 2, to: at + 3, at }) }, moment(at));
      return [
        time,
        action.caller,
        h("span", { class: action.outcome === "allowed" ? "clipped" : "bad", title: text }, text),
      ];
    });
    render(
      element,
      latest.length > 0
        ? rows
        : h("p", "muted", "Nobody has driven the rig in the last 15 minutes."),
    );
  };
  repeat(250, signal, read, (error) => {
    cursor = undefined;
    latest = [];
    render(element, failure(error));
  });
}
