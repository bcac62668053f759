// One run, as it goes on and when it is over.

import { link, remember } from "../address.js";
import { h, render } from "../dom.js";
import { count, duration, moment } from "../format.js";
import { call, download, repeat } from "../server.js";
import { announce, badge, button, card, facts, failure, meter, prose, table } from "../widgets.js";
import { lastAttempt, testDetails, testSettings } from "./failure.js";

/** @import { Result, ResultRow, Run } from "../types.js" */

/** A browser is slow with more rows. Those that did not pass come first. */
const MOST_ROWS = 500;

/** @param {Run} run */
export function verdict({ status, gate }) {
  if (status !== "completed" || !gate)
    return badge(status, status === "running" ? "busy" : undefined);
  return gate.no_verdict
    ? badge("no verdict", "doubtful")
    : badge(gate.passed ? "passed" : "failed");
}

/** @param {ResultRow} result */
const isBad = ({ status }) => !["pass", "skip"].includes(status);

/** @param {HTMLElement} root @param {Record<string, string>} settings @param {AbortSignal} signal */
export function showRun(root, { run: run_id = "", test, suite, iteration = "1" }, signal) {
  const [top, list, details] = [h("div"), h("div", "results"), h("div")];
  const over = new AbortController();
  /** @type {ResultRow[]} */
  const results = [];
  /** @type {ResultRow | undefined} */
  let selected;
  let cursor = 0;

  /** @param {ResultRow} result */
  const select = async (result) => {
    selected = result;
    remember("runs", testSettings(result));
    showResults();
    const shown = await lastAttempt(result, signal).then(
      ({ attempt }) => testDetails(result, attempt),
      failure,
    );
    if (selected === result) details.replaceChildren(shown);
  };
  const showResults = () => {
    const shown =
      results.length > MOST_ROWS
        ? [...results.filter(isBad), ...results.filter((row) => !isBad(row))]
        : results;
    /** @param {ResultRow} result */
    const cells = (result) => [
      badge(result.flaky ? "flaky" : result.status),
      h(
        "button",
        { class: "link", title: result.suite_name },
        result.test_id,
        result.iteration > 1 && ` #${result.iteration}`,
      ),
      duration(result.duration),
      h(
        "span",
        "clipped",
        result.excuse && `[${result.excuse}] `,
        result.bench && `[${result.bench}] `,
        result.reason,
      ),
    ];
    const rows = table(
      ["Result", "Test", ">Took", "*Why"],
      shown.slice(0, MOST_ROWS),
      cells,
      (result) => ({
        "aria-selected": String(result === selected),
        onclick: () => select(result),
      }),
    );
    const rest = results.length - MOST_ROWS;
    render(
      list,
      results.length > 0 &&
        card(null, rows, rest > 0 && h("p", "muted", `The report has ${count(rest)} more.`)),
    );
  };
  const read = async () => {
    const run = await call("get_run_summary", { run_id }, signal);
    const page = await call("get_results", { run_id, cursor, limit: 1000 }, signal);
    cursor = page.cursor;
    results.push(...page.results);
    render(top, overview(run));
    showResults();
    /** @param {ResultRow} row */
    const isNamed = (row) =>
      row.test_id === test &&
      (suite ?? row.suite_name) === row.suite_name &&
      row.iteration === Number(iteration);
    const wanted = results.find(test ? isNamed : isBad);
    if (wanted && !selected) select(wanted);
    if (run.gate && !page.truncated) over.abort();
  };
  root.append(top, list, details);
  repeat(300, AbortSignal.any([signal, over.signal]), read, (error) => render(top, failure(error)));
}

/** @param {Result<"get_run_summary">} run */
function overview(run) {
  const { run_id, gate, planned, total } = run;
  const report = () =>
    announce(download("get_run_report", { run_id, format: "html" }, `run-${run_id}.html`));
  const actions = gate
    ? [
        h(
          "a",
          { class: "button", href: link("runs", { run: run_id, show: "comparison" }) },
          "Compare",
        ),
        button("Save report", report),
      ]
    : button("Cancel", () => announce(call("cancel_run", { run_id })));
  const { passed, failed, errored, blocked, skipped, flaky, excused } = run;
  const counts = Object.entries({ passed, failed, errored, blocked, skipped, flaky, excused });
  return card(
    [`Run ${run_id}: ${run.suite_name}`, verdict(run), h("span", "choices", actions)],
    h(
      "p",
      "",
      gate
        ? prose(gate.reason)
        : [meter(total / (planned || 1)), `${total} of ${planned ?? "?"}: ${run.current ?? ""}`],
    ),
    h(
      "div",
      "facts",
      facts({
        Results: counts
          .flatMap(([name, number]) => (number ? `${count(number)} ${name}` : []))
          .join(", "),
        Started: run.started_at !== null && moment(run.started_at),
        Took: run.duration_s !== null && duration(run.duration_s),
        Clock: `${run.clock}${run.virtual ? ", virtual rig" : ""}`,
        By: run.triggered_by,
        Project: run.project,
        Firmware: run.firmware?.slice(0, 12),
        Revision: run.git_revision?.slice(0, 12),
      }),
    ),
  );
}
