//! The running rig: its hardware, what controls that, and its runs.

use std::sync::{Arc, Weak};

use rigd_api::rig::RigFile;
use rigd_api::runs::RunRef;

use crate::control::Control;
use crate::history::{self, History};
use crate::hw::{Hardware, StateFolder};
use crate::ops::EcuTurns;
use crate::runs::{self, Runs};

pub struct Rig {
    pub hw: Arc<Hardware>,
    pub control: Arc<Control>,
    pub history: History,
    pub trial_history: History,
    pub runs: Runs,
    pub ecu_turns: EcuTurns,
    this: Weak<Self>,
}

impl Rig {
    /// When this returns, capture is running, and the safe state has been applied.
    pub async fn start(file: RigFile, state: StateFolder) -> anyhow::Result<Arc<Self>> {
        let history = History::at(state.history());
        history.blocking().set_max_bytes(file.history.max_database.0);
        let trial_history = History::of_trials(state.trials());
        let runs = Runs::new(state.captures());
        let control = Arc::new(Control::start(file, state).await?);
        Ok(Arc::new_cyclic(|this| Self {
            hw: Arc::clone(&control.hw),
            control,
            history,
            trial_history,
            runs,
            ecu_turns: EcuTurns::default(),
            this: this.clone(),
        }))
    }

    /// For a job, which outlives the call that borrowed the rig.
    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("it is borrowed, so it is alive")
    }

    /// The history that has `run`.
    pub fn history_of(&self, run: impl Into<RunRef>) -> &History {
        match run.into() {
            RunRef::Id(id) if history::is_trial(id) => &self.trial_history,
            _ => &self.history,
        }
    }

    /// Puts another rig file in force.
    pub async fn change_to(&self, file: RigFile) {
        self.history.blocking().set_max_bytes(file.history.max_database.0);
        self.runs.note_reload();
        // Another suite may begin while the devices are reopened.
        self.control.change_to(file, || self.runs.note_reload()).await;
    }

    /// Ends the runs, and then all else.
    pub async fn stop(&self) {
        runs::stop(self).await;
        self.control.stop().await;
    }
}
