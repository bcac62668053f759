//! A session of gdb's, as the target's thread keeps it. It knows addresses, and no symbols.

use std::ops::Range;

use rigd_api::ops::{Base64, GdbAction, GdbStop, GdbTarget, Traps};
use rigd_base::values::AddressRange;
use rigd_base::{ErrorType, Failure};
use rigd_probe::probe_rs::{Core, CoreStatus, Error, RegisterId};
use rigd_probe::{Memory, describe, not_answering};

use super::cortex_m::is_in_fault;
use super::{HALT_TIMEOUT, description, in_hex, run_control};

pub struct RawSession {
    traps: Traps,
    /// The registers that gdb sees, in its order. Each is one word.
    registers: Vec<u16>,
    /// This is `None` while the core runs, as far as has been seen.
    stop: Option<GdbStop>,
    /// Whether the core was in a fault's handler at its last stop, so that this is no news.
    was_in_fault: bool,
    flash: Vec<Range<u64>>,
}

impl RawSession {
    /// This leaves the core as it is.
    pub fn new(core: &mut Core<'_>, flash: Vec<Range<u64>>) -> Result<(Self, GdbTarget), Failure> {
        let (description, registers) = description::of(core)?;
        let ranges = flash.iter().cloned().map(AddressRange).collect();
        let target = GdbTarget { description, flash: ranges };
        let traps = Traps::default();
        Ok((Self { traps, registers, stop: None, was_in_fault: false, flash }, target))
    }

    /// Gives the stop, if the core has stopped by now.
    pub fn observe(&mut self, core: &mut Core<'_>) -> Result<Option<GdbStop>, Failure> {
        if self.stop.is_none()
            && let CoreStatus::Halted(_) | CoreStatus::LockedUp =
                core.status().map_err(not_answering)?
        {
            self.halt(core).map_err(not_answering)?;
        }
        Ok(self.stop.clone())
    }

    /// Returns the bytes that the action has read.
    pub fn act(&mut self, core: &mut Core<'_>, action: GdbAction) -> Result<Vec<u8>, Failure> {
        match action {
            GdbAction::Read { address, length } => {
                let mut bytes = vec![0; length];
                let read = core.read_bytes(address.0, &mut bytes);
                return read.map(|()| bytes).map_err(|error| no_access("read", address.0, &error));
            }
            GdbAction::Write { address, data: Base64(bytes) } => {
                self.check_not_flash(address.0..address.0 + bytes.len() as u64)?;
                let written = core.write_bytes(address.0, &bytes);
                written.map_err(|error| no_access("written", address.0, &error))?;
            }
            GdbAction::SetRegisters { words } => {
                self.set_registers(core, &words).map_err(not_answering)?;
            }
            GdbAction::Arm { traps } => {
                run_control::arm(core, &traps)
                    .inspect_err(|_| drop(run_control::arm(core, &self.traps)))?;
                self.traps = traps;
            }
            // gdb lifts a breakpoint that it wants to get past.
            GdbAction::Run if self.is_at_breakpoint(core).map_err(not_answering)? => {
                self.note_stop(core, None).map_err(not_answering)?;
            }
            GdbAction::Run => {
                self.stop = None;
                if let Some(stepped) = run_control::resume(core, &self.traps)? {
                    self.note_stop(core, stepped.tripped).map_err(not_answering)?;
                }
            }
            GdbAction::Step { within } => {
                let code = Vec::from_iter(within.map(|range| range.0));
                run_control::step_within(core, &self.traps, &code)
                    .and_then(|stepped| self.note_stop(core, stepped.tripped))
                    .map_err(not_answering)?;
            }
            GdbAction::Attach | GdbAction::Halt if self.stop.is_none() => {
                self.halt(core).map_err(not_answering)?;
            }
            GdbAction::Attach | GdbAction::Halt | GdbAction::Detach => {}
        }
        Ok(Vec::new())
    }

    fn halt(&mut self, core: &mut Core<'_>) -> Result<(), Error> {
        core.halt(HALT_TIMEOUT)?;
        let tripped = run_control::tripped(core, &self.traps)?;
        self.note_stop(core, tripped)
    }

    fn is_at_breakpoint(&self, core: &mut Core<'_>) -> Result<bool, Error> {
        Ok(self.traps.breakpoints.contains(&run_control::pc(core)?))
    }

    fn note_stop(&mut self, core: &mut Core<'_>, tripped: Option<usize>) -> Result<(), Error> {
        let is_in_fault = is_in_fault(core)?;
        self.stop = Some(GdbStop {
            registers: self.read_registers(core)?,
            has_faulted: is_in_fault && !self.was_in_fault,
            at_breakpoint: self.is_at_breakpoint(core)?,
            watchpoint: tripped.map(|index| self.traps.watchpoints[index].clone()),
        });
        self.was_in_fault = is_in_fault;
        Ok(())
    }

    fn read_registers(&self, core: &mut Core<'_>) -> Result<Vec<u32>, Error> {
        self.registers.iter().map(|&number| core.read_core_reg(RegisterId(number))).collect()
    }

    /// Only those that differ are written, since `sp` is also one of `msp` and `psp`.
    fn set_registers(&mut self, core: &mut Core<'_>, words: &[u32]) -> Result<(), Error> {
        let before = self.read_registers(core)?;
        for ((&number, &word), old) in self.registers.iter().zip(words).zip(before) {
            if word != old {
                core.write_core_reg(RegisterId(number), word)?;
            }
        }
        self.note_stop(core, None)
    }

    fn check_not_flash(&self, range: Range<u64>) -> Result<(), Failure> {
        if self.flash.iter().all(|flash| range.end <= flash.start || flash.end <= range.start) {
            return Ok(());
        }
        let summary = format!("{} is in the flash", in_hex(range.start));
        Err(Failure::invalid_argument(summary, "gdb's `load` writes that"))
    }
}

fn no_access(verb: &str, address: u64, error: &Error) -> Failure {
    Failure::new(
        ErrorType::MemoryReadFailed,
        format!("{} cannot be {verb}: {}", in_hex(address), describe(error)),
        "the chip has no memory there, or its clock or power is off",
    )
}
