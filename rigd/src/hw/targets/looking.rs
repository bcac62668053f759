//! How the board connects for a look at its core, and lets go of the probe afterwards.

use std::time::Instant;

use rigd_base::{ErrorType, Failure};
use rigd_probe::{Chip, Link, not_answering};

use super::board::Board;
use super::watch::Watched;
use crate::hw::artifacts::Artifact;
use crate::hw::debug::CoreDump;

impl Board {
    /// Outside a test, rigd leaves a chip alone that it has had nothing to do with. Another tool
    /// may be using the probe, and to connect to a read-protected STM32 stops its firmware.
    fn is_watched(&self) -> bool {
        let is_ours = self.was_attached
            || self.rtt.is_wanted()
            || self.facts.carried.firmware().is_some()
            || self.facts.crashes.is_in_test();
        is_ours && !self.parked && self.facts.check_watched().is_ok()
    }

    pub(super) fn look_if_due(&mut self) {
        if Instant::now() < self.watch.due || !self.is_watched() {
            return;
        }
        let facts = self.facts.clone();
        if let Ok(_no_measurement) = facts.quiet.try_write() {
            // A chip that is off or asleep does not answer, and that is no problem.
            let _ = self.look();
        }
    }

    /// Notices a crash or a reset that has happened by now.
    pub(super) fn look(&mut self) -> Result<(), Failure> {
        if !self.is_watched() {
            return Ok(());
        }
        // A loss of power, or the end of QEMU, breaks a connection that is kept.
        let may_be_stale = self.link.is_some() || self.idle_probe.is_some();
        let mut outcome = self.look_once();
        if outcome.is_err() && (may_be_stale || self.emulator.is_some()) {
            outcome = self.look_once();
        }
        let crashes = &self.facts.crashes;
        if outcome.as_ref().is_err_and(|failure| failure.error_type != ErrorType::ProbeLost) {
            // A core in a fault's handler answers, so this one has lost its power.
            crashes.set_recovered();
        }
        self.watch.schedule(*outcome.as_ref().unwrap_or(&true), crashes.is_in_test());
        self.let_go();
        outcome.map(drop)
    }

    /// Returns whether the core sleeps deeply.
    fn look_once(&mut self) -> Result<bool, Failure> {
        let facts = self.facts.clone();
        let chip = facts.chip()?;
        let target = Watched {
            chip,
            crashes: &facts.crashes,
            firmware: self.firmware(),
            is_debugged: self.is_debugged(),
        };
        self.connect_unobtrusively(chip)?;
        let Self { link: Some(link), watch, .. } = self else { unreachable!("it has connected") };
        let looked = link.with_memory(|memory| watch.look(memory, target));
        looked.map_err(|error| {
            if self.reads_memory() || self.is_debugged() {
                return self.diagnose(not_answering(error));
            }
            self.disconnect();
            not_answering(error)
        })
    }

    fn firmware(&self) -> Option<Artifact> {
        let debugged = self.debug.as_ref().map(|session| session.elf.clone());
        debugged.or_else(|| self.facts.carried.artifact())
    }

    /// Gives nothing for a chip that is not watched or does not answer.
    pub(super) fn dump(&mut self) -> Option<CoreDump> {
        // The halt would hide a reset from the next look.
        self.look().ok().filter(|()| self.is_watched())?;
        let (facts, firmware) = (self.facts.clone(), self.firmware());
        let chip = facts.chip().ok()?;
        let link = self.connect_unobtrusively(chip).ok()?;
        link.with_memory(|memory| CoreDump::take_in_passing(memory, chip, firmware)).ok()
    }

    /// Keeps the link that there is. A failure is not made the target's problem.
    pub(super) fn connect_unobtrusively(&mut self, chip: &Chip) -> Result<&mut Link, Failure> {
        self.notice_emulator();
        let link = match (self.link.take(), self.idle_probe.take()) {
            (Some(link), _) => link,
            (None, Some(probe)) => Link::watch(probe, chip)?,
            (None, None) if self.reads_memory() => {
                return self.connect(Link::watch_memory);
            }
            (None, None) => Link::watch(self.open_probe()?, chip)?,
        };
        Ok(self.link.insert(link))
    }

    /// Ends a link that nothing needs, which lets the chip sleep and other tools have the probe.
    pub(super) fn let_go(&mut self) {
        if self.reads_memory() || self.is_debugged() || self.parked {
            return;
        }
        let probe = self.link.take().and_then(Link::into_probe).or(self.idle_probe.take());
        // To open a probe takes longer than a test leaves between two looks.
        self.idle_probe = probe.filter(|_| self.facts.crashes.is_in_test());
    }
}
