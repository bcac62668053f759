//! Microcontrollers. A probe blocks and takes one request at a time, so each has a thread.

mod board;
mod carried;
mod crashes;
pub mod defmt;
mod emulator;
mod flasher;
mod flashing;
mod in_test;
mod layout;
mod looking;
mod rtt;
mod sampled;
mod sampler;
mod sampling;
mod watch;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::Problem;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::variables::Scope;
use rigd_frames::Name;
use rigd_probe::Chip;
use rigd_rigfile::{RigFile, TargetConfig, UartConfig};
use rigd_timeline::Notes;
use tokio::sync::{RwLock, RwLockReadGuard, oneshot};

pub use self::board::Board;
pub use self::carried::Carried;
use self::crashes::Crashes;
pub use self::flashing::half_flashed;
pub use self::in_test::{TargetsInTest, shows_all_memory, unexpected_crashes};
pub use self::layout::Layout;
pub use self::sampled::SampledChannel;
use crate::hw::artifacts::Artifacts;
use crate::hw::debug::inspector::Looking;
use crate::hw::drivers::TargetLine;

/// How long a probe that hangs may hold up the start of the rig.
const FIRST_REST_TIMEOUT: Duration = Duration::from_secs(5);

/// How long a look that is under way may hold up a measurement.
const LOOK_TIMEOUT: Duration = Duration::from_millis(250);

/// Where a Cortex-M can have memory, outside the chip too. Peripherals lie between and above.
const CORTEX_M_MEMORY: [Range<u64>; 2] = [0..0x4000_0000, 0x6000_0000..0xa000_0000];

type Job = Box<dyn FnOnce(&mut Board) + Send>;

/// What calls and the target's thread both know.
pub struct Facts {
    pub name: Name,
    pub config: TargetConfig,
    /// A failure if the rig file names a chip that is not known.
    pub layout: Result<Layout, Failure>,
    pub carried: Carried,
    pub ports: BTreeMap<Name, (UartConfig, TargetLine)>,
    /// The variables that are sampled, by the full names of their channels.
    pub sampled: BTreeMap<Name, SampledChannel>,
    /// What keeps the probe from the chip.
    problem: Mutex<Option<Problem>>,
    pub crashes: Crashes,
    /// A measurement shares this, and a look that nobody has asked for needs it alone.
    quiet: RwLock<()>,
}

impl Facts {
    pub fn problem(&self) -> Option<Problem> {
        self.problem.lock().clone().or_else(|| self.crashes.problem())
    }

    /// The chip, if rigd's own probe leads to it.
    fn chip(&self) -> Result<&Chip, Failure> {
        let layout = self.layout.as_ref().map_err(Clone::clone)?;
        layout.chip.as_ref().filter(|_| self.config.driver.has_probe()).ok_or_else(|| {
            Failure::new(
                ErrorType::NotSupported,
                format!(
                    "{} is flashed by a command or by UDS, and has no probe of rigd's own",
                    self.name
                ),
                "this needs `driver = \"probe-rs\"` in the rig file",
            )
        })
    }

    /// What its variables are looked up in while the core runs.
    pub fn looking(&self) -> Box<Looking> {
        let memory = match self.chip() {
            Ok(chip) if chip.core_type().is_cortex_m() => CORTEX_M_MEMORY.into(),
            Ok(chip) => [chip.ram(), chip.flash()].concat(),
            Err(_) => Vec::new(),
        };
        let (allowed, svd) = (self.config.allowed_symbols.clone(), self.config.svd.clone());
        let max_size = self.config.max_symbol_size().0;
        Box::new(Looking { scope: Scope { allowed, max_size, memory, ..Scope::default() }, svd })
    }

    /// Fails if a crash of this target would go unnoticed.
    pub fn check_watched(&self) -> Result<(), Failure> {
        if self.chip()?.can_be_watched() && self.config.watch != Some(false) {
            return Ok(());
        }
        Err(Failure::new(
            ErrorType::NotSupported,
            format!("rigd does not notice the crashes of {}", self.name),
            "that needs a Cortex-M, and no `watch = false` in the rig file",
        ))
    }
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
        notes: &Notes,
    ) -> Self {
        let config = file.target[name].clone();
        let (folder, artifacts) = (folder.to_owned(), Arc::clone(artifacts));
        let line = |(name, port): (&Name, &UartConfig)| {
            (name.clone(), (port.clone(), TargetLine::new(notes.clock.clone())))
        };
        let sampled = config.channels.iter().filter_map(|(part, config)| {
            let channel = SampledChannel::new(config.clone(), notes.clock.clone());
            Some((format!("{name}.{part}").parse().ok()?, channel))
        });
        let sampled = sampled.collect();
        let (name, ports) = (name.clone(), file.ports_of(name).map(line).collect());
        let (crashes, quiet) = (Crashes::start(name.clone(), notes.clone()), RwLock::default());
        let (jobs, queue) = crossbeam_channel::unbounded();
        let (sender, receiver) = oneshot::channel();
        let runtime = tokio::runtime::Handle::current();
        let work = move || {
            let carried = Carried::load(&folder, &name, &config, &artifacts);
            let (layout, problem) = (Layout::of(&config), Mutex::default());
            let facts = Arc::new(Facts {
                name,
                config,
                layout,
                carried,
                ports,
                sampled,
                problem,
                crashes,
                quiet,
            });
            let _ = sender.send(Arc::clone(&facts));
            // The programs that this thread starts are watched by the daemon's runtime.
            let _entered = runtime.enter();
            let mut board = Board::new(facts);
            let _ = board.contained(Board::maintain);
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
                let work =
                    |board: &mut Board| job(board).map_err(|failure| board.diagnose(failure));
                let _ = sender.send(board.contained(work).flatten());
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

    /// Returns once a crash or a reset that has happened by now is on the timeline.
    pub async fn look(&self) -> Result<(), Failure> {
        let looked = self.run(|board| Ok(board.look())).await;
        self.facts.crashes.flush().await;
        looked?
    }

    /// The probe leaves the chip alone until the guard is dropped, unless a call needs it.
    pub async fn hold_looks(&self) -> Option<RwLockReadGuard<'_, ()>> {
        tokio::time::timeout(LOOK_TIMEOUT, self.facts.quiet.read()).await.ok()
    }

    /// Has the next look come soon, however long the chip has been asleep or off.
    pub fn expect_waking(&self) {
        self.post(|board| board.watch.expect_waking());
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
