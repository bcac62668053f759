//! What a front end is told while the work goes on.

use rigd_api::ops::RunState;
use rigd_api::runs::TestResult;

pub enum Notice<'a> {
    /// Something has failed, and the work goes on so that it can end in order. The second text is
    /// the remedy.
    Error(&'a str, &'a str),
    Warning(&'a str),
    /// A script may need to hear this as well as a person.
    Note(&'a str),
    /// Only a person who is watching needs to hear this.
    Remark(&'a str),
}

pub trait Observer: Send + Sync {
    fn tell(&self, notice: Notice<'_>);

    /// A run is being followed, for as long as the result is kept.
    fn follow_run(&self) -> Box<dyn RunObserver>;
}

pub trait RunObserver: Send + Sync {
    /// These tests have ended since the last call.
    fn results(&self, results: &[TestResult]);

    /// The firmware whose tests are running has printed this line.
    fn console(&self, line: &str);

    /// Says whether [`Self::progress`] is worth the call to the daemon that it costs.
    fn wants_progress(&self) -> bool;

    fn progress(&self, state: &RunState);

    /// This stands in for [`Notice::Note`] during the time in which the progress is shown.
    fn note(&self, text: &str);
}
