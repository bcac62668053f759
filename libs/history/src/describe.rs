//! Finding the result that `describe_failure` is asked about.

mod digest;

use rigd_api::ops::{DescribeFailure, FailureDescription};
use rigd_api::runs::{Run, TestResult};
use rigd_base::Failure;
use rigd_base::text::counted;
use rusqlite::Connection;

use crate::columns::{Outcome, brief, not_found, word};
use crate::listing::{Filter, suites_with_test};
use crate::{History, results, runs};

/// Which results are described if there is a choice, the most telling first.
const PREFERRED: [&str; 5] = [
    "status IN ('fail', 'error') AND body ->> 'excuse' IS NULL",
    "status = 'blocked'",
    "status IN ('fail', 'error')",
    "status = 'pass' AND attempts > 1",
    "TRUE",
];

impl History {
    pub fn describe_failure(
        &self,
        request: &DescribeFailure,
    ) -> Result<FailureDescription, Failure> {
        let (run, result) = self.read(|db| {
            let run = runs::load(db, request.run_id)?;
            let result = choose(db, &run, request)?;
            Ok((run, result))
        })?;
        let attempts = &result.attempts;
        let index = match request.attempt {
            Some(number) if (1..=attempts.len()).contains(&number) => number - 1,
            Some(number) => {
                let has = counted(attempts.len(), "attempt");
                let summary = format!("`attempt` is {number}, and the test had {has}");
                return Err(Failure::invalid_argument(summary, "count from 1, or leave it out"));
            }
            None => attempts.iter().rposition(|it| it.status.is_bad()).unwrap_or(0),
        };
        Ok(digest::fitting(&run, &result, index))
    }
}

pub fn choose(db: &Connection, run: &Run, request: &DescribeFailure) -> Outcome<TestResult> {
    let mut test = None;
    if let Some(id) = &request.test_id {
        let mut suites = suites_with_test(db, run.run_id, id)?;
        let names = brief(&Vec::from_iter(suites.iter().map(|it| it.0.as_str())).join(", "), 500);
        suites.retain(|(name, _)| request.suite_name.as_ref().is_none_or(|wanted| wanted == name));
        let [(_, only)] = suites[..] else {
            let summary = format!("`suite_name` must say which suite's `{}`", brief(id, 100));
            return Err(Failure::invalid_argument(summary, format!("it is in: {names}")).into());
        };
        test = Some(only);
    }
    let filter = Filter::default()
        .and("run = ?", Some(run.run_id.0))
        .and("test = ?", test)
        .and("body ->> 'suite_name' = ?", request.suite_name.as_ref())
        .and("body ->> 'iteration' = ?", request.iteration);
    for preferred in &PREFERRED[..PREFERRED.len() - usize::from(test.is_none())] {
        // Left alone, SQLite walks all of a long run in order to save a sort.
        let index = if test.is_some() { "results_of_test" } else { "results_with_status" };
        let mut query = db.prepare_cached(&format!(
            "SELECT id, number, body FROM results INDEXED BY {index}
             WHERE {} AND {preferred} ORDER BY number LIMIT 1",
            filter.clause()
        ))?;
        if let Some(row) = query.query(filter.values())?.next()? {
            return Ok(results::in_full(db, row)?.result);
        }
    }
    let (id, status) = (run.run_id, word(&run.status));
    Err(match (test, request.iteration, &run.gate) {
        (Some(_), Some(iteration), _) => not_found(
            format!("the test has no iteration {iteration} in run {id}"),
            "get_results with `test_id` lists its results",
        ),
        (.., gate) => not_found(
            match gate {
                Some(gate) => {
                    format!("run {id} has no such failed test: {}", brief(&gate.reason, 500))
                }
                None => format!("run {id} is {status}, and no test has failed so far"),
            },
            "give `test_id` to see a test that passed; get_results lists them",
        ),
    })
}
