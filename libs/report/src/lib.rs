//! Reports of a run: JUnit, CTRF, JSON and HTML.

pub mod chart;
mod ctrf;
mod html;
mod junit;
mod merge;
mod series;
pub mod words;

use rigd_api::ops::ReportFormat;
use rigd_api::runs::{Evidence, Run, RunStatus, Status, TestResult};
use rigd_base::text::counted;
use serde::Serialize;

/// So many results keep their steps and evidence: of those that need a look, and of the others.
const DETAILED: usize = 1000;
/// The name under which a run that failed as a whole appears among its tests.
const WHOLE_RUN: &str = "the run as a whole";

/// The results of a run, in the order in which they came.
#[derive(Clone, Default)]
pub struct Results {
    all: Vec<TestResult>,
    notable: usize,
    without_details: u64,
    series: series::Series,
}

/// Whether somebody will want to know more than its status.
pub fn is_notable(result: &TestResult) -> bool {
    result.status.is_bad() || result.is_flaky()
}

impl Results {
    pub fn push(&mut self, result: TestResult) {
        self.series.add(&result);
        self.keep(result);
    }

    fn keep(&mut self, mut result: TestResult) {
        self.notable += usize::from(is_notable(&result));
        let earlier = match is_notable(&result) {
            true => self.notable - 1,
            false => self.all.len() - self.notable,
        };
        if earlier >= DETAILED {
            self.without_details += u64::from(drop_details(&mut result));
        }
        self.all.push(result);
    }

    pub fn as_slice(&self) -> &[TestResult] {
        &self.all
    }

    /// Gives up the least that matters: details of passes, then passes, then half of what is left.
    /// Returns false if nothing was left to give up.
    fn shrink(&mut self) -> bool {
        let plain = self.all.iter_mut().filter(|result| !is_notable(result));
        let dropped = plain.map(|result| u64::from(drop_details(result))).sum::<u64>();
        self.without_details += dropped;
        let count = self.all.len();
        if dropped == 0 {
            self.all.retain(is_notable);
            self.without_details = 0;
            if self.all.len() == count {
                self.all.truncate(count / 2);
            }
        }
        count > 0 || !std::mem::take(&mut self.series).0.is_empty()
    }
}

impl FromIterator<TestResult> for Results {
    fn from_iter<I: IntoIterator<Item = TestResult>>(iter: I) -> Self {
        let mut results = Self::default();
        iter.into_iter().for_each(|result| results.push(result));
        results
    }
}

/// Returns whether there were any. A step that counted the rig's own frames stays, for its mark.
fn drop_details(result: &mut TestResult) -> bool {
    let mut dropped = false;
    for attempt in &mut result.attempts {
        let steps = attempt.steps.len();
        attempt.steps.retain(words::counted_own_frames);
        attempt.steps.shrink_to_fit();
        let bare = Evidence { capture: attempt.evidence.capture.clone(), ..Evidence::default() };
        dropped |= attempt.steps.len() < steps || !attempt.logs.is_empty();
        dropped |= attempt.evidence != bare;
        (attempt.logs, attempt.evidence) = (Vec::new(), bare);
    }
    dropped
}

pub struct Report {
    pub run: Run,
    pub results: Results,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    run: &'a Run,
    /// What this report lacks.
    left_out: Option<String>,
    results: &'a [TestResult],
}

impl Report {
    pub fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Junit => junit::render(self),
            ReportFormat::Ctrf => pretty(&ctrf::document(self)),
            ReportFormat::Html => html::render(self),
            ReportFormat::Json => {
                pretty(&Json { run: &self.run, left_out: self.left_out(), results: self.results() })
            }
        }
    }

    /// A whole document that leaves out what it must to stay within `bytes`, and says so.
    pub fn render_within(&mut self, format: ReportFormat, bytes: usize) -> String {
        loop {
            let text = self.render(format);
            if text.len() <= bytes || !self.results.shrink() {
                return text;
            }
        }
    }

    /// What the report lacks, in words.
    pub fn left_out(&self) -> Option<String> {
        let total = self.run.totals.total;
        match (total.saturating_sub(self.results().len() as u64), self.results.without_details) {
            (0, 0) => None,
            (0, bare) => Some(format!("the steps and traces of {}", counted(bare, "result"))),
            (missing, _) => Some(format!("{missing} of {}", counted(total, "result"))),
        }
    }

    fn results(&self) -> &[TestResult] {
        self.results.as_slice()
    }

    fn passed(&self) -> bool {
        self.run.gate.as_ref().is_some_and(|gate| gate.passed)
    }

    /// Why the run did not pass, where its tests do not show that. A reader that only counts
    /// failures would take it for green.
    fn failure_of_the_whole(&self) -> Option<String> {
        let shows = |result: &TestResult| result.status.is_bad() && result.excuse.is_none();
        let is_shown = self.run.status == RunStatus::Completed && self.results().iter().any(shows);
        (!self.passed() && !is_shown).then(|| words::verdict(&self.run))
    }

    /// The results of each suite, in the order of their first.
    fn by_suite(&self) -> Vec<(&str, Vec<&TestResult>)> {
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

fn pretty(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("reports have only string keys") + "\n"
}

/// What readers that know only three outcomes make of a status: blocked is never a skip.
const fn is_error(status: Status) -> bool {
    matches!(status, Status::Blocked | Status::Error)
}
