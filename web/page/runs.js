// The view of runs: starting one, the history, and what one of them found.

import { link, remember } from "./address.js";
import { h, render } from "./dom.js";
import { moment } from "./format.js";
import { showComparison, showFlakes } from "./runs/compare.js";
import { showRun, verdict } from "./runs/run.js";
import { call, repeat } from "./server.js";
import { button, card, empty, failure, prose, select, table } from "./widgets.js";

/** @import { Arguments, Run } from "./types.js" */

const PAGE = 50;
const MOST_RUNS = 500;

/** @param {import("./main.js").Place} place */
export function show({ root, settings, signal }) {
  const [history, detail] = [h("div", "history"), h("div", "column detail")];
  let [chosen, limit, leaving] = [settings, PAGE, new AbortController()];
  /** @type {Run[] | undefined} */
  let runs;

  /** @param {Record<string, string>} wanted */
  const open = (wanted) => {
    chosen = wanted;
    leaving.abort();
    leaving = new AbortController();
    const until = AbortSignal.any([signal, leaving.signal]);
    const fail = (/** @type {unknown} */ error) => until.aborted || render(detail, failure(error));
    remember("runs", wanted);
    detail.replaceChildren();
    if (wanted.show === "flakes") showFlakes(detail, until).catch(fail);
    else if (wanted.show === "comparison") showComparison(detail, wanted, until).catch(fail);
    else if (wanted.run) showRun(detail, wanted, until);
    showHistory();
  };
  const showHistory = () => {
    if (!runs) return;
    /** @param {Run} run */
    const cells = (run) => [
      h("button", { class: "link", "aria-label": `Run ${run.run_id}` }, run.run_id),
      verdict(run),
      h("span", "clipped", run.suite_name),
      `${run.passed}/${run.total}`,
      h(
        "span",
        { title: moment(run.queued_at) },
        moment(run.queued_at).replace(/^\d+-(\S+) .*/, "$1"),
      ),
    ];
    const rows = table(
      [">Run", "Verdict", "*Suite", ">Passed", "When"],
      runs,
      cells,
      ({ run_id }) => ({
        "aria-selected": String(String(run_id) === chosen.run),
        onclick: () => open({ run: String(run_id) }),
      }),
    );
    const older = () => {
      limit += 3 * PAGE;
    };
    const flakes = h("a", { href: link("runs", { show: "flakes" }) }, "Flaky tests");
    render(
      history,
      card(
        [settings.history ? "History of the lab" : "History", flakes],
        rows,
        runs.length === limit && limit < MOST_RUNS && button("Older runs", older),
      ),
    );
  };
  const read = async () => {
    ({ runs } = await call("list_runs", { limit }, signal));
    const [latest] = runs;
    if (!chosen.run && !chosen.show) {
      if (latest) open({ run: String(latest.run_id) });
      else
        render(
          detail,
          empty(
            "No run yet",
            prose("Start a suite here, or with `hilctl run`. You can watch either as it goes."),
          ),
        );
    }
    showHistory();
  };
  root.append(
    h(
      "div",
      "column",
      starter((run) => open({ run }), signal),
      history,
    ),
    detail,
  );
  open(settings);
  repeat(1000, signal, read, (error) => render(history, failure(error)));
}

/** @param {(run: string) => void} onStarted @param {AbortSignal} signal */
function starter(onStarted, signal) {
  const suite = select("Suite", []);
  const clock = select("Clock", [
    ["", "Any clock"],
    ["real", "Real"],
    ["simulated", "Simulated"],
  ]);
  const outcome = h("output");
  const start = async () => {
    const given = /** @type {Arguments<"run_test_suite">} */ ({
      suite_path: suite.value,
      clock: clock.value || null,
    });
    controls.disabled = true;
    render(outcome);
    try {
      const started = await call("run_test_suite", given);
      if ("run_id" in started) onStarted(String(started.run_id));
    } catch (error) {
      render(outcome, failure(error));
    }
    controls.disabled = false;
  };
  const controls = h(
    "fieldset",
    { disabled: true },
    suite,
    clock,
    button("Run", start, { class: "primary" }),
  );
  call("list_tests", { limit: 1 }, signal).then(
    ({ suites }) => {
      render(
        suite,
        suites
          .toSorted((a, b) => Number(a.has_mistakes) - Number(b.has_mistakes))
          .map(({ suite_path: value, has_mistakes }) =>
            h("option", { value }, value, has_mistakes && " (has mistakes)"),
          ),
      );
      controls.disabled = false;
    },
    (error) => render(outcome, failure(error, "")),
  );
  return card("Start a run", controls, outcome);
}
