//! Flashing and resetting, on the target's thread.
//!
//! Both leave the core held, so that the caller can let the old firmware's last words arrive and
//! mark the timeline before [`Board::release`] starts the new run.

use std::time::Duration;

use rigd_api::ops::Firmware;
use rigd_base::progress::Reporter;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::Image;
use rigd_probe::{Attach, Flashing, IdfSource, cortex_m, describe, probe_rs};
use rigd_rigfile::TargetDriver;

use super::Board;
use super::sampled::SampledChannel;
use crate::hw::artifacts::Artifact;

const HALT_TIMEOUT: Duration = Duration::from_secs(1);

fn reset_failed(error: probe_rs::Error) -> Failure {
    Failure::new(
        ErrorType::ResetFailed,
        format!("the chip could not be reset: {}", describe(&error)),
        "its firmware sleeps or uses the debug pins: set `connect_under_reset = true`",
    )
    .or_cause("a watchdog or a supervisor holds its reset line")
}

pub fn half_flashed(mut failure: Failure) -> Failure {
    failure.summary += "; the chip's firmware is now unknown, so flash it again";
    failure
}

impl Board {
    /// `image` must have passed the layout's check.
    pub fn flash(
        &mut self,
        artifact: Artifact,
        image: &Image,
        how: Flashing,
        progress: &Reporter,
    ) -> Result<Firmware, Failure> {
        let facts = self.facts.clone();
        self.held = false;
        if facts.config.driver == TargetDriver::Command {
            self.flash_by_command(&artifact, image, how, progress)?;
        } else {
            let chip = facts.chip()?;
            let elf = chip.needs_idf_image(image).then(|| artifact.read()).transpose()?;
            let protected = &facts.layout.as_ref().map_err(Clone::clone)?.protected;
            let idf = elf.as_deref().map(|elf| IdfSource { elf, protected });
            if how.mass_erase {
                // Attaching may already erase the chip.
                facts.carried.forget()?;
            }
            self.take_over(how.mass_erase)?;
            facts.carried.forget()?;
            self.rtt.expect(None);
            let flashed = rigd_probe::flash(self.session()?, chip, image, idf, how, |step| {
                progress.report(step)
            });
            if let Some(emulator) = &self.emulator {
                emulator.keep_flash();
            }
            if let Err(failure) = flashed {
                let failure = self.diagnose(failure);
                if self.link.is_some() {
                    // It must not be left in the flash algorithm.
                    let _ = self.reset_and_halt();
                }
                return Err(half_flashed(failure));
            }
        }
        self.rtt.expect(Some(&artifact));
        let firmware = facts.carried.remember(artifact);
        if facts.config.driver != TargetDriver::Command {
            self.reset_and_halt()?;
        }
        self.held = true;
        Ok(firmware)
    }

    /// With a flasher, the reset is all in [`Self::release`] unless the core is to `stay` halted.
    pub fn hold_in_reset(&mut self, stay: bool) -> Result<(), Failure> {
        match self.facts.config.driver {
            TargetDriver::Command if stay => self.command("reset_halt", &[])?,
            TargetDriver::Command => self.facts.program("reset").map(drop)?,
            _ => self.take_over(false)?,
        }
        self.held = true;
        Ok(())
    }

    /// Starts the core, if it is held.
    pub fn release(&mut self) -> Result<(), Failure> {
        match (std::mem::take(&mut self.held), self.facts.config.driver) {
            (false, _) => Ok(()),
            (true, TargetDriver::Command) if self.facts.config.commands.reset.is_none() => Ok(()),
            (true, TargetDriver::Command) => self.command("reset", &[]),
            (true, _) => self.start_core(),
        }
    }

    /// Lets the core run, and ends the session unless RTT or sampling needs it.
    pub(super) fn start_core(&mut self) -> Result<(), Failure> {
        let facts = self.facts.clone();
        let chip = facts.chip()?;
        self.parked = false;
        self.watch.take_back();
        if self.sampler.is_wanted() {
            // The first sample tells of a failure.
            let _ = self.prepare_sampling();
        }
        if self.reads_memory() || !chip.can_be_watched() {
            self.session()?.resume_all_cores().map_err(reset_failed)?;
        } else {
            // The session ends while the core is halted. Once that runs, the end would halt it
            // again, or find it asleep and leave its debug clocks on.
            let session = self.session()?;
            for (other, _) in session.list_cores().into_iter().skip(1) {
                let _ = session.core(other).and_then(|mut core| core.run());
            }
            self.disconnect();
            // On other chips, the end of the session has started the core.
            if chip.is_stm32() {
                let link = self.connect_unobtrusively(chip)?;
                link.with_memory(cortex_m::run_free).map_err(reset_failed)?;
            }
        }
        self.sampler.restart();
        if facts.crashes.is_in_test() {
            // This sets the catch before the test can go on.
            let _ = self.look();
        }
        Ok(())
    }

    /// Connects anew, since the board may have been switched off and on since the last time.
    fn take_over(&mut self, unlock: bool) -> Result<(), Failure> {
        self.attach(Attach { under_reset: self.facts.config.connect_under_reset, unlock })?;
        self.reset_and_halt()
    }

    /// Leaves the core at its first instruction. What the old run left in RTT is put on the
    /// timeline now, and cannot pass for the next run's.
    pub fn reset_and_halt(&mut self) -> Result<(), Failure> {
        self.session()?;
        self.parked = true;
        self.facts.sampled.values().for_each(SampledChannel::hold);
        // Some chips clear their RAM at a reset, and some cannot be halted until then.
        let _ = self.session()?.core(0).map(|mut core| core.halt(HALT_TIMEOUT));
        self.read_rtt();
        let mut core = self.session()?.core(0).map_err(reset_failed)?;
        core.reset_and_halt(HALT_TIMEOUT).map_err(reset_failed)?;
        drop(core);
        self.facts.crashes.set_recovered();
        if let Some(emulator) = &self.emulator {
            emulator.drop_input();
        }
        let Some(link) = &mut self.link else { return Ok(()) };
        link.with_memory(|memory| self.rtt.restart(memory)).map_err(reset_failed)
    }
}
