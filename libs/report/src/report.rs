//! A run with its results, and what every format asks of it.

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::runs::{Run, RunStatus, TestResult};
use rigd_base::text::counted;

use crate::results::Results;
use crate::words;

/// The name under which a run that failed as a whole appears among its tests.
pub const WHOLE_RUN: &str = "the run as a whole";

/// The address of each capture that lies near a report, by its id.
pub type CaptureLinks = BTreeMap<String, String>;

pub struct Report {
    pub run: Run,
    pub results: Results,
}

impl Report {
    /// What the report lacks, in words.
    pub fn left_out(&self) -> Option<String> {
        let total = self.run.totals.total;
        match (total.saturating_sub(self.results().len() as u64), self.results.without_details) {
            (0, 0) => None,
            (0, bare) => Some(format!("the steps and traces of {}", counted(bare, "result"))),
            (missing, _) => Some(format!("{missing} of {}", counted(total, "result"))),
        }
    }

    pub(crate) fn results(&self) -> &[TestResult] {
        self.results.as_slice()
    }

    /// What the run rested on, with the version of each suite.
    pub(crate) fn facts(&self) -> Vec<(&'static str, String)> {
        let versions = self
            .results()
            .iter()
            .filter_map(|result| Some((&result.suite_name, result.about.suite_version.as_ref()?)));
        let versions = BTreeSet::from_iter(versions).into_iter();
        let versions =
            versions.map(|(suite, version)| ("suite_version", format!("{suite} {version}")));
        words::facts(&self.run).into_iter().chain(versions).collect()
    }

    pub(crate) fn passed(&self) -> bool {
        self.run.gate.as_ref().is_some_and(|gate| gate.passed)
    }

    /// Why the run did not pass, where its tests do not show that. A reader that only counts
    /// failures would take it for green.
    pub(crate) fn failure_of_the_whole(&self) -> Option<String> {
        let shows = |result: &TestResult| result.status.is_bad() && result.excuse.is_none();
        let is_shown = self.run.status == RunStatus::Completed && self.results().iter().any(shows);
        (!self.passed() && !is_shown).then(|| words::verdict(&self.run))
    }

    /// The results of each suite, in the order of their first.
    pub(crate) fn by_suite(&self) -> Vec<(&str, Vec<&TestResult>)> {
        let mut suites: Vec<(&str, Vec<&TestResult>)> = Vec::new();
        for result in self.results() {
            match suites.iter_mut().rfind(|(name, _)| *name == result.suite_name) {
                Some((_, results)) => results.push(result),
                None => suites.push((&result.suite_name, vec![result])),
            }
        }
        suites
    }
}
