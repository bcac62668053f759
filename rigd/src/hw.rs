//! The hardware: buses, ports, channels, targets and virtual ECUs, and the timeline that records them.

pub(crate) mod actions;
pub(crate) mod artifacts;
mod blocking;
mod bridge;
pub(crate) mod channels;
pub(crate) mod child;
pub(crate) mod debug;
pub(crate) mod discovery;
pub mod doip;
mod downtime;
pub(crate) mod drivers;
pub(crate) mod ecus;
pub(crate) mod inventory;
mod job_id;
mod opening;
mod problem;
mod retry;
mod scheduling;
mod setup;
mod state;
pub(crate) mod targets;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::{Mutex, RwLock};
use rigd_api::ops::{Problem, RecorderState, RecorderStatus};
use rigd_api::view::GapView;
use rigd_base::Failure;
use rigd_frames::{Event, Gap, MonoTime, Seq};
use rigd_rigfile::RigFile;
use rigd_suite::executor::Crashed;
use rigd_timeline::{Recorder, RecorderProgress, RecorderSettings, Timeline};
use rt_core::uart::Switching;

use self::artifacts::Artifacts;
pub use self::blocking::off_thread;
use self::doip::Doip;
use self::downtime::Downtimes;
use self::ecus::Ecus;
pub use self::job_id::new_job_id;
pub use self::retry::Retry;
pub use self::scheduling::scheduling_of;
pub use self::setup::{Bus, Port, Setup};
pub use self::state::StateFolder;

/// How long a target at rest may take to let go of its probe, when rigd stops.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Hardware {
    pub timeline: Timeline,
    pub artifacts: Arc<Artifacts>,
    pub ecus: Ecus,
    pub doip: Doip,
    recorder: Recorder,
    /// The outputs tell the serial ports through this when a line may fall or rise.
    switching: Switching,
    /// Where targets keep what must outlast the daemon.
    targets_folder: PathBuf,
    setup: RwLock<Arc<Setup>>,
    downtimes: Mutex<Downtimes>,
}

impl Hardware {
    /// The crashes of targets and of ECUs' programs that the test which `began` then answers for.
    pub async fn unexpected_crashes(&self, began: MonoTime) -> Vec<Crashed> {
        let mut crashes = targets::unexpected_crashes(&self.setup().targets).await;
        crashes.extend(self.ecus.crashes_since(began).await);
        crashes
    }

    /// Starts the timeline and the recorder as `file` configures them, and opens no device yet.
    /// At each trouble with the disk, `on_failure` is given the cause and the timeline's end.
    pub fn start(
        file: &RigFile,
        state: StateFolder,
        on_failure: impl Fn(&Failure, Seq) + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let artifacts = Artifacts::in_folder(state.join("artifacts"), state.disk());
        let targets_folder = state.join("targets");
        let (downtimes_file, disk) = (state.join("roster.json"), state.disk());
        let recordings = state.join("recordings");
        let timeline = Timeline::start(state.ledger, recordings, file.timeline.memory.0, log_gap)
            .context("cannot start the timeline's thread")?;
        let memory = Arc::clone(timeline.memory());
        let on_failure =
            Box::new(move |failure: &Failure| on_failure(failure, memory.lock().end()));
        let recorder = Recorder::start(&timeline, recorder_settings(file), &file.name, on_failure)
            .context("cannot start the recorder's thread")?;
        let down_since = timeline.down_since.unwrap_or(timeline.started);
        Ok(Self {
            ecus: Ecus::new(timeline.clock.clone(), timeline.notes.clone()),
            doip: Doip::default(),
            timeline,
            artifacts,
            recorder,
            switching: Switching::default(),
            targets_folder,
            setup: RwLock::default(),
            downtimes: Mutex::new(Downtimes::load(downtimes_file, disk, down_since)),
        })
    }

    /// The rig file that is in force, with its open devices.
    pub fn setup(&self) -> Arc<Setup> {
        Arc::clone(&self.setup.read())
    }

    pub fn recorder_status(&self) -> RecorderStatus {
        let config = &self.setup().file.recorder;
        let RecorderProgress { synced, failure, stall } = self.recorder.progress();
        let state = match (config.enabled, &stall, &failure) {
            (false, ..) => RecorderState::Off,
            (true, Some(_), _) => RecorderState::Stalled,
            (true, None, Some(_)) => RecorderState::Failed,
            (true, None, None) => RecorderState::Recording,
        };
        let problem = stall.or(failure.filter(|_| config.enabled)).as_ref().map(Problem::from);
        let (losses, _) = self.timeline.memory().lock().losses();
        let usage = self.recorder.usage();
        RecorderStatus {
            state,
            bytes: usage.bytes,
            max_bytes: config.max_size.0,
            segments: usage.items,
            synced,
            losses,
            problem,
        }
    }

    /// Lets go of the probes, ends capture, and last ends the recording, which therefore has it all.
    pub async fn stop(&self) {
        for target in self.setup().targets.values() {
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, target.close()).await;
        }
        self.doip.stop().await;
        self.ecus.stop().await;
        self.timeline.stop();
        self.recorder.stop();
        self.downtimes.lock().flush();
    }
}

fn recorder_settings(file: &RigFile) -> RecorderSettings {
    let budget = file.recorder.enabled.then_some(file.recorder.max_size.0);
    RecorderSettings { budget, max_loss: file.recorder.max_loss.0 }
}

fn log_gap(event: &Event, gap: &Gap) {
    log::warn!(resource = &*event.resource, cause = gap.cause.name(); "{}", GapView::new(event, gap));
}
