// One test's result: why it failed, its steps, and what the device said meanwhile.

import { link } from "../address.js";
import { h } from "../dom.js";
import { clock, gapText, plainText } from "../format.js";
import { call } from "../server.js";
import { card, problem, prose, table } from "../widgets.js";
import { backtrace } from "./backtrace.js";

/** @import { Attempt, ResultRow } from "../types.js" */

/**
 * Gives a result with its last attempt that did not pass, or else its last.
 * @param {{run_id: string | number, test_id: string, suite_name?: string, iteration: number}} wanted
 * @param {AbortSignal} signal
 */
export async function lastAttempt({ run_id, test_id, suite_name, iteration }, signal) {
  for (let cursor = 0, isMore = true; isMore; ) {
    const page = await call("get_results", { run_id, test_id, details: true, cursor }, signal);
    const result = page.results.find(
      (row) => row.iteration === iteration && (suite_name ?? row.suite_name) === row.suite_name,
    );
    if (result) {
      const attempts = /** @type {Attempt[]} */ (result.details?.attempts ?? []);
      return {
        result,
        attempt: attempts.findLast(({ status }) => status !== "pass") ?? attempts.at(-1),
      };
    }
    [cursor, isMore] = [page.cursor, page.truncated];
  }
  throw new Error(`Run ${run_id} has no result of ${test_id}`);
}

/** Gives the seconds from the start of an attempt to what decided it. @param {Attempt} attempt */
export function momentOf({ steps, began, duration }) {
  const failed = steps.find(({ ok }) => !ok);
  if (!failed?.judgement) return failed?.t ?? duration;
  const { from, until, elapsed } = failed.judgement;
  return (elapsed === null ? until : from + elapsed) - began;
}

/** @param {ResultRow} result */
export function testSettings({ run_id, test_id, suite_name, iteration }) {
  return {
    run: run_id,
    test: test_id,
    suite: suite_name,
    iteration: iteration > 1 ? iteration : null,
  };
}

/** @param {ResultRow} result @param {Attempt | undefined} attempt */
export function testDetails(result, attempt) {
  if (!attempt) return card(result.test_id, h("p", "muted", result.reason));
  const { errors, steps, logs, evidence } = attempt;
  const href = link("timeline", {
    ...testSettings(result),
    ...(result.bench && { bench: result.bench, history: "lab" }),
  });
  const lines = evidence.console.map(
    ({ t, port, own, text }) =>
      `${clock(t).padStart(9)}  ${port} ${own ? "<" : " "} ${plainText(text)}`,
  );
  const rows = table(
    [">Time", "Step", "*Outcome", "Place"],
    steps,
    ({ t, tool, ok, summary, place }) => [
      clock(t),
      tool,
      h("span", ok ? "" : "bad", prose(summary)),
      h("span", { class: "muted", title: place }, place?.split("/").at(-1)),
    ],
  );
  return card(
    [result.test_id, h("a", { class: "button primary", href }, "Open in the timeline")],
    // A traceback has lines whose indentation matters.
    errors.map((error) =>
      error.includes("\n") ? h("pre", "problem bad", error) : problem(error, []),
    ),
    evidence.gaps.map((gap) => problem(gapText(gap), [], "doubtful")),
    steps.flatMap(({ result }) => (result?.stop?.backtrace ? backtrace(result.stop) : [])),
    steps.length > 0 && rows,
    lines.length > 0 && [h("h3", "", "Console"), h("pre", "", lines.join("\n"))],
    logs.length > 0 && [h("h3", "", "Log"), h("pre", "", logs.join("\n"))],
  );
}
