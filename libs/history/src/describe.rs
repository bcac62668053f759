//! Finding the result that `describe_failure` is asked about.

mod digest;

use rigd_api::ops::{DescribeFailure, FailureDescription};
use rigd_api::runs::{Run, TestResult};
use rigd_base::Failure;
use rigd_base::json::word;
use rigd_base::text::counted;
use rusqlite::Connection;

use crate::columns::{DbResult, brief, not_found};
use crate::database::History;
use crate::filter::Filter;
use crate::tables::results::{self, suites_with_test};
use crate::tables::runs;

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
            None => attempts.iter().rposition(|attempt| attempt.status.is_bad()).unwrap_or(0),
        };
        Ok(digest::fitting(&run, &result, index))
    }
}

fn choose(db: &Connection, run: &Run, request: &DescribeFailure) -> DbResult<TestResult> {
    let mut test = None;
    if let Some(id) = &request.test_id {
        let mut suites = suites_with_test(db, run.run_id, id)?;
        let names =
            brief(&Vec::from_iter(suites.iter().map(|(name, _)| name.as_str())).join(", "), 500);
        suites.retain(|(name, _)| request.suite_name.as_ref().is_none_or(|wanted| wanted == name));
        let [(_, only)] = suites[..] else {
            let summary = format!("`suite_name` must say which suite's `{}`", brief(id, 100));
            return Err(Failure::invalid_argument(summary, format!("it is in: {names}")).into());
        };
        test = Some(only);
    }
    let filter = Filter::of_run(run.run_id)
        .and("test = ?", test)
        .and("body ->> 'suite_name' = ?", request.suite_name.as_ref())
        .and("body ->> 'iteration' = ?", request.iteration);
    if let Some(result) = results::most_telling(db, &filter, test.is_some())? {
        return Ok(result);
    }
    let (id, status) = (run.run_id, word(&run.status));
    if let (Some(_), Some(iteration)) = (test, request.iteration) {
        return Err(not_found(
            format!("the test has no iteration {iteration} in run {id}"),
            "get_results with `test_id` lists its results",
        ));
    }
    let summary = match &run.gate {
        Some(verdict) => {
            format!("run {id} has no such failed test: {}", brief(&verdict.reason, 500))
        }
        None => format!("run {id} is {status}, and no test has failed so far"),
    };
    Err(not_found(summary, "give `test_id` to see a test that passed; get_results lists them"))
}
