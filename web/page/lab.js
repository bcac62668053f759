// The view of a lab's benches and queue, or without a lab of the benches that the user has registered.

import { link } from "./address.js";
import { h, render } from "./dom.js";
import { count, duration, moment } from "./format.js";
import { call, repeat, session } from "./server.js";
import { badge, card, empty, failure, table } from "./widgets.js";

/** @param {import("./main.js").Place} place */
export function show({ root, signal }) {
  render(root, empty("Asking the benches…"));
  const read = async () => render(root, await (session.in_lab ? lab : registered)(signal));
  // Each look at the registered benches logs in to all of them.
  repeat(session.in_lab ? 1000 : 15_000, signal, read, (error) => render(root, failure(error)));
}

/** @param {string} bench */
const benchLink = (bench) => h("a", { href: link("bench", { bench }) }, bench);

/** @param {string | null} run */
const runLink = (run) =>
  run !== null && h("a", { href: link("runs", { run, history: "lab" }) }, `run ${run}`);

/** @param {AbortSignal} signal */
async function lab(signal) {
  const { benches, queue, queued } = await call("lab_status", { limit: 100 }, signal);
  if (benches.length === 0) {
    return empty(
      "No bench has joined this lab",
      "On a bench, run ",
      h("code", "", "riglab join"),
      ".",
    );
  }
  const headings = [
    "Bench",
    "State",
    "Holder",
    "Health",
    "Firmware",
    "*Labels",
    ">Waiting",
    ">Gaps",
  ];
  const all = table(headings, benches, (bench) => {
    const { connected, unavailable, holder, health } = bench;
    const state = !connected ? "offline" : unavailable ? "unavailable" : holder ? "leased" : "free";
    const labels = Object.entries(bench.labels)
      .filter(([name]) => name !== "bench")
      .map(([name, values]) => `${name}=${[values].flat().join(",")}`);
    return [
      benchLink(bench.name),
      [badge(state), connected && unavailable && h("p", "muted", unavailable)],
      runLink(bench.run_id) || holder,
      health
        ? h("span", { title: health.reason }, badge(health.passed ? "healthy" : "failed"))
        : h("span", "muted", "untested"),
      bench.firmware,
      h(
        "div",
        "tags",
        labels.map((label) => h("span", "", label)),
      ),
      count(bench.queued),
      count(bench.gaps),
    ];
  });
  const waiting = table(
    ["Run", "User", "Suite", "Needs", "Priority", ">Waited", "*Why"],
    queue,
    (run) => [
      runLink(run.run_id) || "a lease",
      run.user,
      run.suite_name,
      String(run.on),
      run.priority,
      duration(Math.ceil(run.waited)),
      run.why,
    ],
  );
  const none = h("p", "muted", "Nobody is waiting for a bench.");
  return [
    card("Benches", all),
    card(queued ? `Queue of ${count(queued)}` : "Queue", queued ? waiting : none),
  ];
}

/** @param {AbortSignal} signal */
async function registered(signal) {
  const { rigs } = await call("list_rigs", {}, signal);
  if (rigs.length === 0) {
    const [lab, add] = ["hilctl --lab FILE ui", "hilctl rigs add"].map((text) =>
      h("code", "", text),
    );
    return empty(
      "This is a single bench",
      "To see a whole lab, start ",
      lab,
      ". Benches that you name with ",
      add,
      " appear here too.",
    );
  }
  const rows = table(["Bench", "State", "rigd", "Last seen", "*About"], rigs, (rig) => [
    benchLink(rig.name),
    badge(rig.connected ? "connected" : "offline"),
    rig.version,
    rig.last_seen_at !== null && moment(rig.last_seen_at),
    rig.problem?.what ??
      [rig.extra_meta?.can_interfaces, rig.extra_meta?.uart_ports].flat().join(", "),
  ]);
  return card("Registered benches", rows);
}
