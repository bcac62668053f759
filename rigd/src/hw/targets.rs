//! Microcontrollers. A probe blocks and takes one request at a time, so each has a thread.

mod board;
mod carried;
pub mod defmt;
mod emulator;
mod flasher;
mod flashing;
mod layout;
mod rtt;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::Problem;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::{RigFile, TargetConfig, UartConfig};
use rt_core::Clock;
use tokio::sync::oneshot;

pub use self::board::Board;
pub use self::carried::Carried;
pub use self::layout::Layout;
use crate::hw::artifacts::Artifacts;
use crate::hw::drivers::TargetLine;

/// How long a probe that hangs may hold up the start of the rig.
const FIRST_REST_TIMEOUT: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce(&mut Board) + Send>;

/// What calls and the target's thread both know.
pub struct Facts {
    pub name: Name,
    pub config: TargetConfig,
    /// A failure if the rig file names a chip that is not known.
    pub layout: Result<Layout, Failure>,
    pub carried: Carried,
    pub ports: BTreeMap<Name, (UartConfig, TargetLine)>,
    pub problem: Mutex<Option<Problem>>,
}

pub struct Target {
    pub facts: Arc<Facts>,
    /// A call that needs several jobs in a row holds this.
    pub turn: tokio::sync::Mutex<()>,
    /// The thread ends when it is sent `None`.
    jobs: crossbeam_channel::Sender<Option<Job>>,
}

impl Target {
    /// A probe that is absent or broken is no error here: it is a problem, until it works.
    pub async fn start(
        name: &Name,
        file: &RigFile,
        folder: &Path,
        artifacts: &Arc<Artifacts>,
        clock: &Clock,
    ) -> Self {
        let config = file.target[name].clone();
        let (folder, artifacts) = (folder.to_owned(), Arc::clone(artifacts));
        let line = |(name, port): (&Name, &UartConfig)| {
            (name.clone(), (port.clone(), TargetLine::new(clock.clone())))
        };
        let (name, ports) = (name.clone(), file.ports_of(name).map(line).collect());
        let (jobs, queue) = crossbeam_channel::unbounded();
        let (sender, receiver) = oneshot::channel();
        let runtime = tokio::runtime::Handle::current();
        let work = move || {
            let carried = Carried::load(&folder, &name, &config, &artifacts);
            let (layout, problem) = (Layout::of(&config), Mutex::default());
            let facts = Arc::new(Facts { name, config, layout, carried, ports, problem });
            let _ = sender.send(Arc::clone(&facts));
            // The programs that this thread starts are watched by the daemon's runtime.
            let _entered = runtime.enter();
            let mut board = Board::new(facts);
            board.maintain();
            board.serve(&queue);
        };
        thread::Builder::new().name("target".into()).spawn(work).expect("no thread can be started");
        let facts = receiver.await.expect("a panic ends the process");
        let target = Self { facts, turn: tokio::sync::Mutex::default(), jobs };
        // A daemon that crashed may have left the core halted.
        let _ = tokio::time::timeout(FIRST_REST_TIMEOUT, target.rest()).await;
        target
    }

    /// Whether it can stay as it is when `file` comes into force.
    pub fn fits(&self, file: &RigFile) -> bool {
        let Facts { name, config, ports, .. } = &*self.facts;
        file.target.get(name) == Some(config)
            && file.ports_of(name).eq(ports.iter().map(|(name, (port, _))| (name, port)))
    }

    /// Has the target's thread run `job`, after those that were given earlier. RTT is not read
    /// meanwhile, so a job must not wait for the firmware.
    ///
    /// Dropping the future withdraws a job that has not begun. One that has begun goes on.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Board) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, receiver) = oneshot::channel();
        self.post(move |board| {
            if !sender.is_closed() {
                let _ = sender.send(job(board).map_err(|failure| board.diagnose(failure)));
            }
        });
        let (name, timeout) = (&self.facts.name, self.facts.config.timeout());
        // A command has the same time, and its own failure says more.
        match tokio::time::timeout(timeout.0 + flasher::GRACE, receiver).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => Err(Failure::new(
                ErrorType::ProbeUnavailable,
                format!("{name} was closed while the call waited"),
                "the rig file was reloaded, or rigd is stopping; call again",
            )),
            Err(_) => Err(Failure::new(
                ErrorType::Timeout,
                format!("the probe of {name} has not finished within {timeout}, and may yet do so"),
                "a large image needs a higher `speed_khz` or `timeout` in the rig file",
            )
            .or_cause("the probe hangs: unplug it and plug it in again")),
        }
    }

    /// As [`Self::run`], for a job whose end nobody waits for.
    pub fn post(&self, job: impl FnOnce(&mut Board) + Send + 'static) {
        let _ = self.jobs.send(Some(Box::new(job)));
    }

    /// Waits for a flash in progress, ends a debug session, and lets a halted core run.
    pub async fn rest(&self) {
        let _turn = self.turn.lock().await;
        if let Err(failure) = self.run(Board::rest).await {
            log::error!("{} may still be halted: {failure}", self.facts.name);
        }
    }

    /// Rests, and returns once the probe has been let go.
    pub async fn close(&self) {
        self.rest().await;
        let _ = self.jobs.send(None);
        let _ = self.run(|_| Ok(())).await;
    }
}
