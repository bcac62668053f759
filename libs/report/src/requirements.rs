//! From each requirement to the tests that verify it, and to its verdict.

use std::collections::BTreeMap;

use rigd_api::runs::{RunStatus, Status, TestResult};
use serde::Serialize;

use crate::report::Report;

#[derive(Serialize)]
pub struct Requirement<'a> {
    pub id: &'a str,
    pub verdict: Verdict,
    pub tests: Vec<Verification<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    /// No test of it has failed, but one has not been judged, or may be missing from the report.
    Incomplete,
    Fail,
}

#[derive(Serialize)]
pub struct Verification<'a> {
    test_id: &'a str,
    suite_name: &'a str,
    iteration: u32,
    status: Status,
    /// That of the last attempt.
    pub capture: Option<&'a str>,
    #[serde(skip)]
    pub result: &'a TestResult,
    /// The result's place in the page, from 1.
    #[serde(skip)]
    pub number: usize,
}

/// An excuse changes no verdict here: it keeps a run green, and does not meet a requirement.
pub fn requirements(report: &Report) -> Vec<Requirement<'_>> {
    let is_whole = report.run.status == RunStatus::Completed
        && report.results().len() as u64 >= report.run.totals.total;
    let at_best = if is_whole { Verdict::Pass } else { Verdict::Incomplete };
    let mut all = BTreeMap::new();
    let results = report.by_suite().into_iter().flat_map(|(_, results)| results);
    for (result, number) in results.zip(1..) {
        let TestResult { test_id, suite_name, iteration, status, .. } = result;
        let capture = result.attempts.last().and_then(|attempt| attempt.evidence.capture.as_ref());
        for id in &result.about.requirements {
            // The length leads, so that REQ-9 comes before REQ-10.
            let entry =
                all.entry((id.trim_end_matches(|c: char| c.is_ascii_digit()), id.len(), id));
            let requirement = entry.or_insert(Requirement { id, verdict: at_best, tests: vec![] });
            requirement.verdict = requirement.verdict.max(match status {
                Status::Pass => Verdict::Pass,
                Status::Fail => Verdict::Fail,
                _ => Verdict::Incomplete,
            });
            requirement.tests.push(Verification {
                test_id,
                suite_name,
                iteration: *iteration,
                status: *status,
                capture: capture.map(|capture| &*capture.id),
                result,
                number,
            });
        }
    }
    all.into_values().collect()
}
