//! Entering the results of a simulated run several at a time: a commit takes longer than a test.

use std::time::{Duration, Instant};

use rigd_api::runs::{Excuse, TestResult};
use rigd_suite::executor::Stop;
use rigd_suite::plan::{Suite, Test};
use rigd_suite::runner::Observer;

use super::writer::RunWriter;

const MOST_RESULTS: usize = 256;
/// A result that comes this long after the last commit is entered at once.
const PAUSE: Duration = Duration::from_millis(50);

pub struct Batches {
    writer: RunWriter,
    waiting: Vec<TestResult>,
    committed: Instant,
}

impl Batches {
    pub fn new(writer: RunWriter) -> Self {
        Self { writer, waiting: Vec::new(), committed: Instant::now() }
    }

    /// Returns the excuse of the last result.
    pub async fn commit(&mut self) -> Result<Option<Excuse>, Stop> {
        let added = self.writer.add_simulated(std::mem::take(&mut self.waiting)).await;
        self.committed = Instant::now();
        added.map_err(|failure| Stop::Lost(failure.summary))
    }
}

impl Observer for Batches {
    fn started(&mut self, suite: &Suite, test: &Test) {
        self.writer.started(suite, test);
    }

    async fn finished(&mut self, result: TestResult) -> Result<Option<Excuse>, Stop> {
        // Only the points of a sweep wait, since the next test may be a long one. A result that
        // went wrong cannot wait, because the runner must know whether it is excused.
        let is_point = result.test_id.contains('[') && !result.status.is_bad();
        self.waiting.push(result);
        let can_wait = self.waiting.len() < MOST_RESULTS && self.committed.elapsed() < PAUSE;
        if is_point && can_wait { Ok(None) } else { self.commit().await }
    }
}
