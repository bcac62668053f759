//! What a target's thread owns, and what it does between jobs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use rigd_api::ops::{GdbTarget, ProbeDetails, Problem, SessionView, StopReason};
use rigd_base::target::{CoreState, Protocol};
use rigd_base::work::panics::contain;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::Image;
use rigd_probe::cortex_m::{catch_faults, dwt};
use rigd_probe::probe_rs::probe::{Probe, WireProtocol};
use rigd_probe::probe_rs::{Core, Session, VectorCatchCondition};
use rigd_probe::{Attach, Chip, Link, not_answering, usb};
use rigd_rigfile::TargetDriver;

use super::emulator::Emulator;
use super::rtt::RttReader;
use super::sampler::Sampler;
use super::watch::Watch;
use super::{Facts, Job};
use crate::hw::artifacts::Artifact;
use crate::hw::debug::{self, Debugger, RawSession};
use crate::hw::problem::log_change;

/// This is the pace while RTT is read, a test runs, or QEMU may wait to be let on after a reset.
const BUSY_TURN: Duration = Duration::from_millis(10);
const IDLE_TURN: Duration = Duration::from_millis(200);
/// How often a chip that does not answer is tried for its RTT, and a probe is looked for.
const RECONNECT: Duration = Duration::from_millis(500);
const LOOK_FOR_PROBE: Duration = Duration::from_secs(2);
/// Each panic ends the lease, so after one only a call tries the probe again at once.
const AFTER_PANIC: Duration = Duration::from_secs(600);

pub struct Board {
    pub facts: Arc<Facts>,
    /// What a debug session keeps between calls. It goes when [`Self::session`] does, and at rest.
    pub debug: Option<debug::Session>,
    /// The same for a session of gdb's. There is never one of each.
    raw: Option<RawSession>,
    pub(super) link: Option<Link>,
    /// A probe that is open between two looks, and not connected to the chip.
    pub(super) idle_probe: Option<Probe>,
    pub(super) watch: Watch,
    /// Whether rigd has ever reset, flashed or debugged the chip.
    pub(super) was_attached: bool,
    pub(super) rtt: RttReader,
    pub(super) sampler: Sampler,
    pub(super) emulator: Option<Emulator>,
    /// The probe, as it was when it was last opened.
    probe: Option<ProbeDetails>,
    /// Whether a flash or a reset has left the core to be started by [`Self::release`].
    pub(super) held: bool,
    /// Whether rigd keeps the core halted after a reset, as it also does after a flash has failed.
    pub(super) parked: bool,
    next_attempt: Instant,
}

impl Board {
    pub(super) fn new(facts: Arc<Facts>) -> Self {
        let is_virtual = facts.config.driver == TargetDriver::Virtual;
        Self {
            debug: None,
            raw: None,
            link: None,
            idle_probe: None,
            watch: Watch::new(),
            was_attached: false,
            rtt: RttReader::new(&facts),
            sampler: Sampler::new(&facts),
            emulator: is_virtual.then(|| Emulator::new(Arc::clone(&facts))),
            probe: None,
            held: false,
            parked: false,
            next_attempt: Instant::now(),
            facts,
        }
    }

    pub(super) fn serve(mut self, queue: &Receiver<Option<Job>>) {
        let mut looked = Instant::now();
        loop {
            let is_busy = (self.rtt.is_wanted() && self.link.is_some())
                || self.facts.crashes.is_in_test()
                || self.emulator.is_some();
            let turn = if is_busy { BUSY_TURN } else { IDLE_TURN };
            if looked.elapsed() >= turn {
                let _ = self.contained(Self::maintain);
                looked = Instant::now();
            }
            let _ = self.contained(Self::sample_if_due);
            let next = self.sampler.next_due().map_or(looked + turn, |due| due.min(looked + turn));
            match queue.recv_deadline(next) {
                Ok(Some(job)) => {
                    let _ = self.contained(|board| {
                        job(board);
                        board.let_go();
                    });
                }
                Err(RecvTimeoutError::Timeout) => {}
                Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// probe-rs panics at some answers of a chip or a probe. That costs the link, and nothing else.
    pub(super) fn contained<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T, Failure> {
        contain(|| work(self)).inspect_err(|bug| {
            // Closing the session can meet the same bug.
            let _ = contain(|| self.disconnect());
            self.set_problem(Some(bug));
            self.next_attempt = Instant::now() + AFTER_PANIC;
        })
    }

    /// Keeps the emulator running, RTT read, the core watched, and the target's problem current.
    pub(super) fn maintain(&mut self) {
        self.notice_emulator();
        if self.link.is_none() && Instant::now() >= self.next_attempt {
            let failure = self.reach().err();
            let is_settled = failure.as_ref().map_or(self.link.is_none(), |failure| {
                failure.error_type != ErrorType::TargetNotDetected
            });
            self.next_attempt =
                Instant::now() + if is_settled { LOOK_FOR_PROBE } else { RECONNECT };
            self.set_problem(failure.as_ref());
        }
        self.read_rtt();
        self.look_if_due();
    }

    fn reach(&mut self) -> Result<(), Failure> {
        self.facts.layout.as_ref().map_err(Clone::clone)?;
        match (&mut self.emulator, self.facts.config.driver) {
            (_, TargetDriver::Command | TargetDriver::Uds) => return Ok(()),
            (Some(emulator), _) => emulator.keep_running().map(drop)?,
            (None, _) => usb::find(self.facts.config.probe.as_deref()).map(drop)?,
        }
        if self.reads_memory() && self.chip()?.can_be_watched() {
            self.connect(Link::watch_memory)?;
        } else {
            self.rtt.fail(&Problem {
                what: "rigd cannot reach this chip's RTT without halting it".to_owned(),
                remedy: "reset or flash it through rigd, which then stays attached".to_owned(),
            });
        }
        Ok(())
    }

    pub(super) fn read_rtt(&mut self) {
        let Some(link) = self.link.as_mut().filter(|_| self.rtt.is_wanted()) else { return };
        self.rtt.begin_poll();
        if let Err(error) = link.with_memory(|memory| self.rtt.poll(memory)) {
            let failure = self.diagnose(not_answering(error));
            if self.link.is_some() {
                self.rtt.fail(&Problem::from(&failure));
            }
        }
    }

    fn set_problem(&mut self, failure: Option<&Failure>) {
        let problem = failure.map(Problem::from);
        if let Some(problem) = &problem {
            self.rtt.fail(problem);
        }
        if let Some(failure) = failure {
            self.sampler.lose(failure);
        }
        let mut known = self.facts.problem.lock();
        log_change(&self.facts.name, known.as_ref(), problem.as_ref());
        *known = problem;
    }

    /// Returns why QEMU has ended, if that is news.
    pub(super) fn notice_emulator(&mut self) -> Option<Failure> {
        let death = self.emulator.as_mut()?.notice_death()?;
        self.disconnect();
        self.set_problem(Some(&death));
        Some(death)
    }

    /// Finds out whether `failure` has cost the link, and whether the probe itself is gone.
    pub(super) fn diagnose(&mut self, failure: Failure) -> Failure {
        let was_linked = self.link.is_some();
        let mut cause = self.notice_emulator();
        if let Some(Err(silence)) = self.link.as_mut().map(Link::core_state) {
            self.disconnect();
            let serial = self.facts.config.probe.as_deref();
            cause = self.emulator.is_none().then(|| usb::find(serial).err()).flatten();
            self.set_problem(Some(cause.as_ref().unwrap_or(&silence)));
        }
        let Some(cause) = cause.filter(|_| was_linked) else { return failure };
        let summary = format!("the probe of {} was lost: {}", self.facts.name, cause.summary);
        Failure { error_type: ErrorType::ProbeLost, summary, ..cause }
    }

    pub(super) fn disconnect(&mut self) {
        (self.debug, self.raw, self.link, self.idle_probe) = (None, None, None, None);
        (self.held, self.parked) = (false, false);
    }

    pub fn chip(&self) -> Result<&Chip, Failure> {
        self.facts.chip()
    }

    pub(super) fn open_probe(&mut self) -> Result<Probe, Failure> {
        self.notice_emulator();
        self.disconnect();
        let (mut probe, serial) = match &mut self.emulator {
            Some(emulator) => (emulator.keep_running()?.probe(), None),
            None => {
                let found = usb::find(self.facts.config.probe.as_deref())?;
                (usb::open(&found)?, found.serial_number)
            }
        };
        usb::configure(&mut probe, self.facts.config.protocol, self.facts.config.speed_khz)?;
        let volts = probe.get_target_voltage().ok().flatten();
        self.probe = Some(ProbeDetails {
            name: probe.get_name(),
            serial,
            protocol: probe.protocol().map(|protocol| match protocol {
                WireProtocol::Swd => Protocol::Swd,
                WireProtocol::Jtag => Protocol::Jtag,
            }),
            speed_khz: probe.speed_khz(),
            voltage: volts.map(|volts| (f64::from(volts) * 100.0).round() / 100.0),
        });
        Ok(probe)
    }

    pub(super) fn connect(
        &mut self,
        how: impl FnOnce(Probe, &Chip) -> Result<Link, Failure>,
    ) -> Result<&mut Link, Failure> {
        let chip = self.chip()?.clone();
        let outcome = self.open_probe().and_then(|probe| how(probe, &chip));
        self.set_problem(outcome.as_ref().err());
        Ok(self.link.insert(outcome?))
    }

    /// Starts a new session, which ends a debug session.
    pub fn attach(&mut self, how: Attach) -> Result<&mut Session, Failure> {
        // The start of a session hides an earlier reset, and what follows it may end a crash.
        let _ = self.look();
        self.was_attached = true;
        let link = self.connect(|probe, chip| Link::attach(probe, chip, how))?;
        let session = link.session().expect("attaching gives one");
        clear_watchpoints(session);
        Ok(session)
    }

    /// The present session, or else a new one. Its start halts the core for a moment, but does
    /// not reset it.
    pub fn session(&mut self) -> Result<&mut Session, Failure> {
        if self.link.as_mut().and_then(Link::session).is_none() {
            return self.attach(Attach::default());
        }
        Ok(self.link.as_mut().and_then(Link::session).expect("it was there a moment ago"))
    }

    /// Halts the core. `image` is what the chip should carry, and `reason` is given for the stop.
    pub fn start_debugging(
        &mut self,
        view: SessionView,
        elf: Artifact,
        image: &Image,
        reason: StopReason,
    ) -> Result<debug::Session, Failure> {
        let mut core = self.session()?.core(0).map_err(not_answering)?;
        let session = debug::Session::new(&mut core, view, elf, image).map_err(not_answering)?;
        drop(core);
        // From here on, resting the board undoes what has been done.
        (self.debug, self.raw, self.parked) = (Some(session), None, false);
        let mut debugger = self.debugger()?;
        debugger.arm()?;
        debugger.note_halt(reason, None)?;
        Ok(debugger.session.clone())
    }

    pub fn debugger(&mut self) -> Result<Debugger<'_>, Failure> {
        let both = self.debug.as_mut().zip(self.link.as_mut().and_then(Link::session));
        let (session, probe) = both.ok_or_else(|| debug::no_session(&self.facts.name))?;
        Ok(Debugger { session, core: probe.core(0).map_err(not_answering)? })
    }

    /// Starts a session of gdb's, which has yet to halt the core and to set its traps.
    pub fn start_raw_session(&mut self) -> Result<GdbTarget, Failure> {
        let flash = self.facts.layout.as_ref().map_err(Clone::clone)?.flash.clone();
        let mut core = self.session()?.core(0).map_err(not_answering)?;
        let (session, target) = RawSession::new(&mut core, flash)?;
        drop(core);
        (self.debug, self.raw, self.parked) = (None, Some(session), false);
        Ok(target)
    }

    pub fn raw_session(&mut self) -> Result<(&mut RawSession, Core<'_>), Failure> {
        let both = self.raw.as_mut().zip(self.link.as_mut().and_then(Link::session));
        let (session, probe) = both.ok_or_else(|| {
            Failure::new(
                ErrorType::NoDebugSession,
                format!("gdb's session on {} has ended", self.facts.name),
                "a flash, a reset, a lost probe, rig_stop and a lease's end do that; connect again",
            )
        })?;
        Ok((session, probe.core(0).map_err(not_answering)?))
    }

    pub(super) const fn is_debugged(&self) -> bool {
        self.debug.is_some() || self.raw.is_some()
    }

    /// Reads the probe's details and the core's state, without disturbing the core.
    pub fn inspect(&mut self) -> Result<(Option<ProbeDetails>, CoreState), Failure> {
        if self.facts.config.driver == TargetDriver::Command {
            self.command("probe", &[])?;
            return Ok((None, CoreState::Unknown));
        } else if let Some(ecu) = &self.facts.config.ecu {
            let summary = format!("{} is reached with UDS, and has no probe", self.facts.name);
            let remedy = format!("uds_request with `3e 00` shows whether {ecu} answers");
            return Err(Failure::new(rigd_base::ErrorType::NotSupported, summary, remedy));
        }
        // To read the state would hide a reset from the next look.
        let _ = self.look();
        let state = if let Some(Ok(state)) = self.link.as_mut().map(Link::core_state) {
            state
        } else if self.chip()?.can_be_watched() {
            self.connect(Link::watch_memory)?.core_state()?
        } else {
            self.open_probe()?.attach_to_unspecified().map_err(not_answering)?;
            CoreState::Unknown
        };
        Ok((self.probe.clone(), state))
    }

    /// Returns whether there was a debug session.
    pub fn end_debugging(&mut self) -> Result<bool, Failure> {
        if self.is_debugged() { self.rest().map(|()| true) } else { Ok(false) }
    }

    /// Ends a debug session, and lets a halted core run. A chip that does not answer, perhaps
    /// because its power is off, is at rest.
    pub fn rest(&mut self) -> Result<(), Failure> {
        if self.link.is_some() {
            // A fault that has halted the core must be noticed before its handler runs.
            let _ = self.look();
        }
        let was_debugged = self.is_debugged();
        (self.debug, self.raw) = (None, None);
        if !self.facts.config.driver.has_probe() {
            return self.release();
        }
        (self.held, self.parked) = (false, false);
        let Some(Ok(state)) = self.link.as_mut().map(Link::core_state) else { return Ok(()) };
        if !was_debugged && state != CoreState::Halted {
            return Ok(());
        }
        let session = self.session()?;
        session.clear_all_hw_breakpoints().map_err(not_answering)?;
        clear_watchpoints(session);
        // Not every core has vector catches.
        let _ =
            session.core(0).map(|mut core| core.disable_vector_catch(VectorCatchCondition::All));
        let uncaught = session.core(0).and_then(|mut core| {
            let core_type = core.core_type();
            catch_faults(&mut core, core_type, false)
        });
        uncaught.map_err(not_answering)?;
        self.start_core()
    }
}

/// Watchpoints outlast a reset, and would halt a flash algorithm. A chip that is locked or asleep
/// refuses this, and what follows tells of that better.
fn clear_watchpoints(session: &mut Session) {
    let _ = session.core(0).and_then(|mut core| {
        let core_type = core.core_type();
        dwt::set(&mut core, core_type, &[])
    });
}
