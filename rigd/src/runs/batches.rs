//! Entering the results of a simulated run several at a time: a commit takes longer than a test.

use std::time::{Duration, Instant};

use rigd_api::runs::TestResult;
use rigd_suite::bench::Stop;
use rigd_suite::plan::{Suite, Test};
use rigd_suite::runner::Observer;

use super::recording::Recording;

const MOST_RESULTS: usize = 256;
/// A result that comes this long after the last commit is entered at once.
const PAUSE: Duration = Duration::from_millis(50);

pub struct Batches {
    recording: Recording,
    waiting: Vec<TestResult>,
    committed: Instant,
}

impl Batches {
    pub fn new(recording: Recording) -> Self {
        Self { recording, waiting: Vec::new(), committed: Instant::now() }
    }

    pub async fn commit(&mut self) -> Result<(), Stop> {
        let added = self.recording.add_all(std::mem::take(&mut self.waiting)).await;
        self.committed = Instant::now();
        added.map(drop).map_err(|failure| Stop::Lost(failure.summary))
    }
}

impl Observer for Batches {
    fn started(&mut self, suite: &Suite, test: &Test) {
        self.recording.started(suite, test);
    }

    async fn finished(&mut self, result: TestResult) -> Result<(), Stop> {
        // Only the points of a sweep wait, since the next test may be a long one.
        let is_point = result.test_id.contains('[');
        self.waiting.push(result);
        let can_wait = self.waiting.len() < MOST_RESULTS && self.committed.elapsed() < PAUSE;
        if is_point && can_wait { Ok(()) } else { self.commit().await }
    }
}
