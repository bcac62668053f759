//! A lease that is a trial: what it reads may be mutated, and its runs are not the history's.

use parking_lot::Mutex;
use rigd_api::mutation::Mutation;
use rigd_api::ops::LeaseToken;
use rigd_frames::MonoTime;

#[derive(Clone)]
pub struct Trial {
    pub token: LeaseToken,
    pub mutation: Option<Mutation>,
    pub began: MonoTime,
}

/// There is one lease, so there is at most one trial. Once its lease has ended, it matches no call.
#[derive(Default)]
pub struct Trials(Mutex<Option<Trial>>);

impl Trials {
    pub fn begin(&self, trial: Trial) {
        *self.0.lock() = Some(trial);
    }

    /// Ends the trial of `token`, and returns it, if there is one.
    pub fn end(&self, token: Option<&LeaseToken>) -> Option<Trial> {
        self.0.lock().take_if(|trial| Some(&trial.token) == token)
    }

    pub fn of(&self, token: Option<&LeaseToken>) -> Option<Trial> {
        self.0.lock().as_ref().filter(|trial| Some(&trial.token) == token).cloned()
    }
}
