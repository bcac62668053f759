//! What a front end is told while the work goes on.

use rigd_api::ops::RunState;
use rigd_api::runs::TestResult;

pub trait Observer: Send + Sync {
    /// Something has failed, and the work goes on so that it can end in order.
    fn error(&self, summary: &str, remedies: &[String]);

    fn warn(&self, text: &str);

    /// A script may need to hear this as well as a person.
    fn note(&self, text: &str);

    /// Only a person who is watching needs to hear this.
    fn remark(&self, text: &str);

    /// A run is being followed, for as long as the result is kept.
    fn follow_run(&self) -> Box<dyn RunObserver>;
}

pub trait RunObserver: Send + Sync {
    /// These tests have ended since the last call.
    fn results(&self, results: &[TestResult]);

    /// Says whether [`Self::progress`] is worth the call to the daemon that it costs.
    fn wants_progress(&self) -> bool;

    fn progress(&self, state: &RunState);

    /// This stands in for [`Observer::note`] during the time in which the progress is shown.
    fn note(&self, text: &str);
}
