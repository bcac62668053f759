//! Noticing that a core has crashed or been reset, without keeping it from its sleep.
//!
//! A debug port that is powered costs a chip far more than its sleep does. So the probe connects
//! for one look at a time, with none of the vendor's debug clocks, and ever more rarely while the
//! chip sleeps deeply or does not answer.

use std::time::{Duration, Instant};

use rigd_api::ops::{FaultKind, StopReason};
use rigd_base::Backoff;
use rigd_probe::cortex_m::{self, Status};
use rigd_probe::probe_rs::Error;
use rigd_probe::{Chip, Memory};

use super::crashes::{Crashes, Finding};
use crate::hw::artifacts::Artifact;
use crate::hw::debug::cortex_m::fault_of_exception;
use crate::hw::debug::{CoreDump, Halt};

/// In a test, a fault's handler waits for the next look.
const PAUSE_IN_A_TEST: Duration = Duration::from_millis(50);
const PAUSE: Duration = Duration::from_millis(500);
const FIRST_PAUSE_ASLEEP: Duration = Duration::from_secs(1);
const LONGEST_PAUSE_ASLEEP: Duration = Duration::from_secs(60);

pub struct Watch {
    pub due: Instant,
    asleep: Backoff,
    /// Until the first look, a reset may be the one with which the chip was switched on.
    has_looked: bool,
    /// Whether a fault may halt the core. A daemon that was killed may have left it so.
    may_catch: bool,
}

/// What a look depends on.
pub struct Watched<'a> {
    pub chip: &'a Chip,
    pub crashes: &'a Crashes,
    /// The file that the chip runs, if that is known.
    pub firmware: Option<Artifact>,
    /// A debug session halts the core and lets it run by itself.
    pub is_debugged: bool,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            due: Instant::now(),
            asleep: Backoff::new(FIRST_PAUSE_ASLEEP, LONGEST_PAUSE_ASLEEP),
            has_looked: false,
            may_catch: true,
        }
    }

    /// A session has had the core, and may have left debugging on.
    pub fn take_back(&mut self) {
        (self.has_looked, self.may_catch) = (true, true);
        self.expect_waking();
    }

    /// The rig has done something that may have woken the chip, or switched it on.
    pub fn expect_waking(&mut self) {
        self.due = self.due.min(Instant::now() + PAUSE_IN_A_TEST);
        self.asleep.reset();
    }

    pub fn schedule(&mut self, is_asleep: bool, in_test: bool) {
        self.due = Instant::now() + self.pause(is_asleep, in_test);
    }

    fn pause(&mut self, is_asleep: bool, in_test: bool) -> Duration {
        // A chip that fell asleep between two looks still has its catch, and might wake into it.
        if !is_asleep || (self.may_catch && in_test) {
            self.asleep.reset();
        }
        match (is_asleep, in_test) {
            (true, _) => self.asleep.next_delay(),
            (false, true) => PAUSE_IN_A_TEST,
            (false, false) => PAUSE,
        }
    }

    /// Reports what is new. Returns whether the core sleeps deeply.
    pub fn look(&mut self, memory: &mut dyn Memory, target: Watched<'_>) -> Result<bool, Error> {
        let status = cortex_m::status(memory)?;
        if std::mem::replace(&mut self.has_looked, true) && status.was_reset {
            target.crashes.report(Finding::Reset);
        }
        let fault = self.fault_in(status, &target);
        let is_news = fault.is_some() && !target.crashes.is_crashed();
        let wants_dump = fault.is_some() && target.crashes.wants_dump(is_news);
        let needs_halt = (is_news || wants_dump) && !status.is_halted;
        match fault {
            Some(kind) if is_news || wants_dump => {
                let is_halted = status.is_halted || cortex_m::halt(memory).is_ok();
                let halt = is_halted.then(|| Halt::of_crash(memory, target.chip).ok()).flatten();
                // The handler may have returned or reset the chip before the halt took effect.
                let halt = halt.filter(|halt| status.is_halted || halt.reason == StopReason::Fault);
                let firmware = target.firmware;
                let dump = (halt.as_ref().filter(|_| wants_dump))
                    .map(|halt| CoreDump::take(memory, target.chip, halt, firmware.clone()));
                target.crashes.keep_dump(dump);
                if is_news {
                    target.crashes.report(Finding::Crash {
                        kind,
                        halt: halt.map(Box::new),
                        firmware,
                    });
                }
            }
            Some(_) => {}
            None => target.crashes.set_recovered(),
        }
        let catches = target.crashes.is_in_test() && fault.is_none() && !status.sleeps_deeply;
        if target.is_debugged {
            if needs_halt {
                cortex_m::run_haltable(memory)?;
            }
        } else if catches {
            self.may_catch = true;
            cortex_m::catch_faults(memory, target.chip.core_type(), true)?;
            if !status.can_halt || status.is_halted {
                cortex_m::run_haltable(memory)?;
            }
        } else if self.may_catch || needs_halt {
            // The fault's handler goes on as it would with no probe there.
            self.may_catch = true;
            cortex_m::catch_faults(memory, target.chip.core_type(), false)?;
            cortex_m::run_free(memory)?;
            self.may_catch = false;
        }
        Ok(status.sleeps_deeply)
    }

    fn fault_in(&self, status: Status, target: &Watched<'_>) -> Option<FaultKind> {
        if status.is_locked_up {
            // A blank chip locks up too.
            return target.firmware.as_ref().map(|_| FaultKind::Lockup);
        }
        // Had rigd not made the core haltable, a breakpoint instruction would have been a fault.
        let has_trapped = status.is_at_breakpoint && self.may_catch && !target.is_debugged;
        fault_of_exception(status.exception).or(has_trapped.then_some(FaultKind::HardFault))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_that_sleeps_is_looked_at_ever_more_rarely_unless_it_may_wake_into_a_catch() {
        let mut watch = Watch::new();
        assert_eq!([(); 2].map(|()| watch.pause(true, true).as_secs()), [1, 1]);
        watch.may_catch = false;
        let pauses = [(); 7].map(|()| watch.pause(true, true).as_secs());
        assert_eq!(pauses, [2, 4, 8, 16, 32, 60, 60]);
        assert_eq!(watch.pause(false, true), PAUSE_IN_A_TEST);
        assert_eq!(watch.pause(true, false).as_secs(), 1);
    }
}
