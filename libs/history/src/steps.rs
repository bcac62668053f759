//! The tests of a run by their outcomes, as a list or rolled up into a tree.

use std::collections::HashMap;

use rigd_api::ops::{CallMade, QuerySteps, StepList, StepsAction, SuiteNode, TestNode, TestStep};
use rigd_api::runs::StepResult;
use rigd_base::Failure;
use rigd_base::text::counted;
use rusqlite::{Connection, Row, Rows};

use crate::columns::{DbResult, Word, rounded, signed};
use crate::database::History;
use crate::filter::Filter;
use crate::page::Page;
use crate::queries;
use crate::tables::results::{self, Numbered, suites_with_test};
use crate::tables::runs;

const DEFAULT_STEPS: usize = 100;

impl History {
    pub fn query_steps(&self, request: &QuerySteps) -> Result<StepList, Failure> {
        self.read(|db| {
            let run = runs::load(db, request.run_id)?;
            let is_tree = request.action == StepsAction::Tree;
            let filter = Filter::of_run(run.run_id)
                .and("number > ?", request.cursor.filter(|_| !is_tree).map(signed))
                .and("body ->> 'outcome' = ?", request.outcome.map(Word))
                .and("instr((body ->> 'test_id') || '[', ? || '[') = 1", request.test_id.as_ref());
            let mut query = db.prepare_cached(&results::select(&filter, "number"))?;
            let rows = query.query(filter.values())?;
            let limit = request.limit.unwrap_or(DEFAULT_STEPS);
            let (mut steps, mut tree) = (None, None);
            let (count, cursor) = if is_tree {
                let skipped = usize::try_from(request.cursor.unwrap_or(0)).unwrap_or(usize::MAX);
                let (suites, cursor) = tree_of(rows, skipped, limit)?;
                (tree.insert(suites).iter().map(|suite| suite.children.len()).sum(), cursor)
            } else {
                let (page, cursor) = Page::of(limit).read(rows, |row| step(db, row))?;
                (steps.insert(page.items).len(), cursor)
            };
            let is_unexplained =
                count == 0 && request.outcome.is_none() && request.cursor.is_none();
            if let Some(test) = request.test_id.as_ref().filter(|_| is_unexplained) {
                suites_with_test(db, run.run_id, test)?;
            }
            let ended =
                run.outcome.map_or("has no outcome".into(), |outcome| format!("is {outcome}"));
            let more = cursor.map_or("", |_| "; there are more: call again with `cursor`");
            Ok(StepList {
                summary: format!("run {} {ended}: {}{more}", run.run_id, counted(count, "test")),
                run_id: run.run_id,
                run_outcome: run.outcome,
                steps,
                tree,
                truncated: cursor.is_some(),
                cursor,
            })
        })
    }
}

/// The test in a row of results, with its number.
fn step(db: &Connection, row: &Row<'_>) -> DbResult<(u64, TestStep)> {
    let Numbered { number, result } = results::in_full(db, row)?;
    let count = "SELECT count(*) FROM measurements WHERE result = ?";
    let measured: i64 = queries::one(db, count, [row.get::<_, i64>(0)?])?;
    let call = |step: &StepResult| CallMade {
        phase: step.phase,
        tool: step.tool.clone(),
        t: rounded(step.t),
        ok: step.ok,
        summary: step.summary.clone(),
    };
    let step = TestStep {
        step_path: format!("{}/{}", result.suite_name, result.test_id),
        step_name: result.step_name().to_owned(),
        outcome: result.rolled_up(),
        attempts: result.attempts.len(),
        measurement_count: measured.unsigned_abs(),
        calls: result.attempts.last().iter().flat_map(|attempt| &attempt.steps).map(call).collect(),
        suite_name: result.suite_name,
        test_id: result.test_id,
        iteration: result.iteration,
        status: result.status,
        reason: result.reason,
        started_at: result.started_at,
        duration_s: result.duration,
    };
    Ok((number, step))
}

/// A page of the run's tests. A suite's outcome is that of all its tests, on the page or not.
fn tree_of(
    mut rows: Rows<'_>,
    skipped: usize,
    limit: usize,
) -> DbResult<(Vec<SuiteNode>, Option<u64>)> {
    let mut suites = Vec::<SuiteNode>::new();
    let mut places = HashMap::new();
    while let Some(row) = rows.next()? {
        let result = results::in_outline(row)?.result;
        let (outcome, name) = (result.rolled_up(), result.step_name().to_owned());
        let index =
            suites.iter().rposition(|suite| suite.name == result.suite_name).unwrap_or_else(|| {
                suites.push(SuiteNode { name: result.suite_name, outcome, children: Vec::new() });
                suites.len() - 1
            });
        let suite = &mut suites[index];
        let place = *places.entry((index, name.clone())).or_insert_with(|| {
            suite.children.push(TestNode { name, outcome, results: 0, duration_s: 0.0 });
            suite.children.len() - 1
        });
        let test = &mut suite.children[place];
        suite.outcome = suite.outcome.max(outcome);
        test.outcome = test.outcome.max(outcome);
        test.results += 1;
        test.duration_s = rounded(test.duration_s + result.duration);
    }
    let shown = skipped..skipped.saturating_add(limit);
    let mut numbers = 0..;
    for suite in &mut suites {
        suite.children.retain(|_| numbers.next().is_some_and(|number| shown.contains(&number)));
    }
    suites.retain(|suite| !suite.children.is_empty());
    Ok((suites, (places.len() > shown.end).then_some(shown.end as u64)))
}
