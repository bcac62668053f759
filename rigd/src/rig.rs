//! The running rig: its timeline and recorder, and the devices that the rig file names.

mod opening;
mod reload;
mod setup;

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Context;
use parking_lot::{Mutex, RwLock};
use rigd_api::ops::LatestError;
use rigd_api::rig::RigFile;
use rigd_base::Failure;
use rigd_frames::{MonoTime, Name, Seq, WallTime};

pub use self::opening::scheduling_of;
pub use self::setup::{Bus, Port, Resource, Setup};
use crate::control::anchors::Anchors;
use crate::control::jobs::Jobs;
use crate::control::lease::Leases;
use crate::control::processes::Processes;
use crate::control::restbus::Restbus;
use crate::control::safe_state;
use crate::control::trial::Trials;
use crate::control::trigger::Triggers;
use crate::history::History;
use crate::hw::artifacts::Artifacts;
use crate::hw::channels::{Device, Rest};
use crate::hw::ecus::Ecus;
use crate::hw::roster::Roster;
use crate::ops::EcuTurns;
use crate::recorder::{Archive, Recorder};
use crate::runs::{self, Runs};
use crate::state::StateFolder;
use crate::timeline::Timeline;

/// How long a target at rest may take to let go of its probe, when rigd stops.
const CLOSING: Duration = Duration::from_secs(2);

/// The latest failure, for `last_error`.
#[derive(Clone, Default)]
pub struct ErrorSlot(Arc<Mutex<Option<LatestError>>>);

impl ErrorSlot {
    pub fn get(&self) -> Option<LatestError> {
        self.0.lock().clone()
    }

    pub fn set(&self, failure: &Failure, call: Option<(String, String)>, cursor: Seq) {
        let (tool, caller) = call.unzip();
        *self.0.lock() = Some(LatestError {
            summary: failure.summary.clone(),
            error_type: Some(failure.error_type),
            likely_causes: failure.likely_causes.clone(),
            tool,
            caller,
            timestamp: Some(WallTime::now().as_secs_f64()),
            cursor: Some(cursor),
        });
    }
}

pub struct Rig {
    pub timeline: Timeline,
    pub recorder: Recorder,
    pub artifacts: Arc<Artifacts>,
    pub triggers: Triggers,
    pub history: History,
    pub runs: Runs,
    pub trials: Trials,
    pub last_error: ErrorSlot,
    pub started: MonoTime,
    pub leases: Leases,
    pub anchors: Anchors,
    pub jobs: Jobs,
    pub ecu_turns: EcuTurns,
    pub restbus: Restbus,
    pub ecus: Ecus,
    pub processes: Processes,
    this: Weak<Self>,
    /// Where targets keep what must outlast the daemon.
    targets_folder: PathBuf,
    setup: RwLock<Arc<Setup>>,
    /// Held during a change of the rig file.
    roster: tokio::sync::Mutex<Roster>,
}

impl Rig {
    /// When this returns, capture is running, and the safe state has been applied.
    pub async fn start(file: RigFile, state: StateFolder) -> anyhow::Result<Arc<Self>> {
        let archive = Arc::new(Archive::open(state.recordings()));
        let artifacts = Artifacts::in_folder(state.artifacts());
        let triggers = Triggers::open(state.triggers());
        let history = History::at(state.history());
        let trials = Trials::new(&state.trials());
        let runs = Runs::new(state.captures());
        let (roster, targets_folder) = (state.roster(), state.targets());
        let ledger = state.resume(archive.last_event().as_ref());
        let (started, down_since) = (ledger.clock.now(), ledger.down_since);
        let about = [("rig", file.name.clone()), ("boot_id", ledger.boot_id.clone())];
        let about = about.map(|(key, value)| (key.to_owned(), value)).into();
        let timeline = Timeline::start(ledger, file.timeline.memory.0, Arc::clone(&archive))
            .context("cannot start the timeline's thread")?;
        let last_error = ErrorSlot::default();
        let (memory, slot) = (Arc::clone(timeline.memory()), last_error.clone());
        let recorder = Recorder::start(
            file.recorder.clone(),
            archive,
            Arc::clone(&memory),
            about,
            move |failure| {
                slot.set(&failure, None, memory.lock().end());
            },
        )
        .context("cannot start the recorder's thread")?;
        let roster = Roster::load(roster, down_since.unwrap_or(started)).into();
        let (setup, leases) = Default::default();
        let jobs = Jobs::new(timeline.notes.clone(), last_error.clone());
        let rig = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            jobs,
            anchors: Anchors::default(),
            ecu_turns: EcuTurns::default(),
            restbus: Restbus::default(),
            ecus: Ecus::new(timeline.clock.clone()),
            processes: Processes::default(),
            timeline,
            recorder,
            artifacts,
            triggers,
            history,
            runs,
            trials,
            last_error,
            started,
            leases,
            targets_folder,
            setup,
            roster,
        });

        // The gap must be the first event, and yet last until every device is open.
        let (setup, sources) = rig.open(file, &Setup::default()).await;
        if let Some(since) = down_since {
            rig.timeline.note_downtime(Name::rig(), since).await;
        }
        let covered = down_since.unwrap_or(started);
        rig.put_in_force(setup, sources, &mut *rig.roster.lock().await, covered).await;
        rig.bring_to_rest(rig.setup().devices(), Rest::Safe, "rigd started").await;
        Ok(rig)
    }

    /// For a job, which outlives the call that borrowed the rig.
    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("it is borrowed, so it is alive")
    }

    pub fn setup(&self) -> Arc<Setup> {
        Arc::clone(&self.setup.read())
    }

    /// A failure is recorded, and stands in the status of its device.
    async fn bring_to_rest(&self, devices: impl Iterator<Item = &Device>, rest: Rest, why: &str) {
        let devices = Vec::from_iter(devices);
        if !devices.is_empty() {
            let resting = async { safe_state::rest_devices(devices.into_iter(), rest).await };
            let _ = safe_state::recorded(self, why, resting).await;
        }
    }

    /// Ends the runs, and applies the safe state. Then it ends capture, and last the recording,
    /// which so holds all.
    pub async fn stop(&self) {
        runs::stop(self).await;
        safe_state::shut_down(self).await;
        self.bring_to_rest(self.setup().devices(), Rest::Closed, "rigd is stopping").await;
        for target in self.setup().targets.values() {
            let _ = tokio::time::timeout(CLOSING, target.close()).await;
        }
        self.ecus.stop().await;
        self.timeline.stop();
        self.recorder.stop();
    }
}
