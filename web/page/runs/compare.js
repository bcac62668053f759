// What changes from run to run: a comparison of two, and the tests that flip.

import { link } from "../address.js";
import { h, render } from "../dom.js";
import { count, duration } from "../format.js";
import { call } from "../server.js";
import { badge, card, empty, meter, prose, select, sentence, table } from "../widgets.js";

/** @param {HTMLElement} root @param {Record<string, string>} settings @param {AbortSignal} signal */
export async function showComparison(root, { run: head = "", base: named }, signal) {
  const { suite_name, run_id } = await call("get_run_summary", { run_id: head }, signal);
  const { runs } = await call("list_runs", { suite_name, limit: 100 }, signal);
  const others = runs.map((run) => run.run_id).filter((id) => id !== run_id);
  const base = named ?? String(others.find((id) => Number(id) < Number(run_id)) ?? others[0] ?? "");
  if (!base)
    return render(root, empty("There is nothing to compare with", `Run ${suite_name} once more.`));
  const choice = select(
    "Compare with",
    [...new Set([base, ...others.map(String)])].map((id) => [id, `with run ${id}`]),
  );
  choice.onchange = () =>
    location.assign(link("runs", { run: head, show: "comparison", base: choice.value }));
  const { summary, tests, cursor } = await call("compare_runs", { base, head, limit: 500 }, signal);
  /** @param {number | null} delta */
  const change = (delta) => (delta ? `${delta < 0 ? "−" : "+"}${duration(Math.abs(delta))}` : "");
  const rows = table(
    ["Change", "Test", `Run ${base}`, `Run ${head}`, ">Took", "*Why, or what has moved"],
    tests,
    (test) => [
      badge(test.change),
      h(
        "a",
        {
          href: link("runs", {
            run: test.head ? head : base,
            test: test.test_id,
            suite: test.suite_name,
          }),
        },
        test.test_id,
      ),
      test.base && badge(test.base.status),
      test.head && badge(test.head.status),
      change(test.duration_delta),
      test.head?.reason ??
        test.timings.flatMap(({ expected, delta }) =>
          delta ? h("p", "", `${expected}: ${change(delta)}`) : [],
        ),
    ],
  );
  const rest = cursor !== null && h("p", "muted", prose("`hilctl compare` shows the rest."));
  root.replaceChildren(
    card(
      [`Run ${head} compared`, h("span", "choices", choice)],
      h("p", "", sentence(summary)),
      rows,
      rest,
    ),
  );
}

/** @param {HTMLElement} root @param {AbortSignal} signal */
export async function showFlakes(root, signal) {
  const { tests, summary } = await call("get_flake_stats", { limit: 200 }, signal);
  if (tests.length === 0) {
    return render(
      root,
      empty(
        "No test has flipped",
        "A test shows here once it has both passed and failed on the same firmware.",
      ),
    );
  }
  const rows = table(
    ["Test", "*Suite", ">Flips", ">Score", ">Passed", ">Failed", "Latest flip"],
    tests,
    (test) => [
      [test.test_id, test.quarantined && badge("quarantined", "doubtful")],
      test.suite_name,
      `${test.flips} of ${test.chances}`,
      [meter(test.score), test.score.toFixed(2)],
      count(test.passed),
      count(test.failed),
      test.run_id !== null &&
        h(
          "a",
          { href: link("runs", { run: test.run_id, test: test.test_id, suite: test.suite_name }) },
          `run ${test.run_id}`,
        ),
    ],
  );
  render(root, card("Flaky tests", h("p", "", sentence(summary)), rows));
}
