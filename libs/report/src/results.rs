//! The results of a run, kept within bounded memory.

use rigd_api::runs::{Evidence, TestResult};

use crate::series::Series;
use crate::words;

/// So many results that need a look keep their steps and evidence, and so many of the others.
const DETAILED: usize = 1000;

/// The results of a run, in the order in which they came.
#[derive(Clone, Default)]
pub struct Results {
    all: Vec<TestResult>,
    notable: usize,
    pub(crate) without_details: u64,
    pub(crate) series: Series,
}

/// Whether somebody will want to know more than the result's status.
pub fn is_notable(result: &TestResult) -> bool {
    result.status.is_bad() || result.is_flaky()
}

impl Results {
    pub fn push(&mut self, result: TestResult) {
        self.series.add(&result);
        self.keep(result);
    }

    /// Adds the results of a run that came later.
    pub(crate) fn absorb(&mut self, later: Self) {
        self.without_details += later.without_details;
        self.series.absorb(later.series);
        later.all.into_iter().for_each(|result| self.keep(result));
    }

    fn keep(&mut self, mut result: TestResult) {
        self.notable += usize::from(is_notable(&result));
        let earlier_of_its_kind =
            if is_notable(&result) { self.notable - 1 } else { self.all.len() - self.notable };
        if earlier_of_its_kind >= DETAILED {
            self.without_details += u64::from(drop_details(&mut result));
        }
        self.all.push(result);
    }

    pub fn as_slice(&self) -> &[TestResult] {
        &self.all
    }

    /// Gives up the least that matters: details of passes, then passes, then half of what is left.
    /// Returns false if nothing was left to give up.
    pub(crate) fn shrink(&mut self) -> bool {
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

/// Returns whether there were any details. A step that counted the rig's own frames stays, for its mark.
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
