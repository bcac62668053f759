//! Memory as a probe sees it, with the debug registers of ARMv6-M, which QEMU lacks.

use std::collections::BTreeSet;
use std::ops::Range;

use super::cpu::{self, Cpu};
use super::gdb::{EmulatorError, Result};
use super::watch_unit::WatchUnit;
use crate::cortex_m::registers::*;

pub const PERIPHERALS: u32 = 0x4000_0000;
/// QEMU has a wrong value here, by which a flasher takes the first 8 KiB for protected.
const FICR_CLENR0: u64 = 0x1000_0028;
const UICR: Range<u32> = 0x1000_1000..0x1000_1100;
const SYSTEM: u32 = 0xe000_0000;
const HARD_FAULT: u32 = 3;
const RESET_VECTOR: u32 = 0x04;
const HARD_FAULT_VECTOR: u32 = 0x0c;

const BP_COMPARATORS: Range<u64> = BP_COMP..BP_COMP + 16;
const BKPT_OPCODE: u8 = 0xbe;
/// Two BKPT instructions, to which probe-rs has each routine of a flash algorithm return.
const ALGORITHM_HEADER: [u8; 4] = [0, BKPT_OPCODE, 0, BKPT_OPCODE];

#[derive(Debug)]
pub struct DebugUnit {
    cpu: Cpu,
    halted: bool,
    locked_up: bool,
    held_in_reset: bool,
    was_reset: bool,
    /// The first instruction. QEMU does not tell of a reset by the firmware, but stops here.
    entry: u32,
    /// QEMU stops here too, so that the process stack is known even if the handler goes to sleep.
    fault_handler: u32,
    /// The last value that could be read.
    process_stack: u32,
    /// Whether the core has not run since a reset that is known already.
    is_starting: bool,
    control: u32,
    halt_causes: u32,
    vector_catch: u32,
    register_data: u32,
    comparators_enabled: bool,
    comparators: [u32; 4],
    watch_unit: WatchUnit,
    /// QEMU takes BKPT for a fault, so a breakpoint of its own stops the core just before.
    algorithm_header: Option<u32>,
}

impl DebugUnit {
    pub fn start(cpu: Cpu, locked_up: bool) -> Result<Self> {
        let mut unit = Self {
            cpu,
            halted: false,
            locked_up,
            held_in_reset: false,
            was_reset: false,
            entry: 0,
            fault_handler: 0,
            process_stack: 0,
            is_starting: true,
            control: 0,
            halt_causes: 0,
            vector_catch: 0,
            register_data: 0,
            comparators_enabled: false,
            comparators: [0; 4],
            watch_unit: WatchUnit::default(),
            algorithm_header: None,
        };
        unit.read_vectors()?;
        unit.resume()?;
        Ok(unit)
    }

    pub fn read_block(&mut self, address: u32, count: usize) -> Result<Vec<u8>> {
        self.paused(|unit| unit.cpu.read(address, count))
    }

    pub fn write_block(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        if address >= PERIPHERALS || UICR.contains(&address) {
            let ((words, []), 0) = (bytes.as_chunks(), address % 4) else {
                return Err(EmulatorError::Refused);
            };
            return self.paused(|unit| {
                (address..).step_by(4).zip(words).try_for_each(|(address, &word)| {
                    unit.cpu.store_word(address, u32::from_le_bytes(word))
                })
            });
        }
        let written = address..address + bytes.len() as u32;
        self.paused(|unit| {
            unit.algorithm_header.take_if(|header| written.contains(header));
            if bytes.starts_with(&ALGORITHM_HEADER) {
                unit.algorithm_header = Some(address);
            }
            // QEMU takes a write to where there is no memory, and a chip does not.
            unit.cpu.read(address, 1)?;
            unit.cpu.write(address, bytes)
        })
    }

    /// Reads `size` bytes, into their lanes of the 32-bit bus.
    pub fn load(&mut self, address: u32, size: usize) -> Result<u32> {
        Ok(match u64::from(address) {
            DHCSR => self.status()?,
            ICSR => self.paused(|unit| unit.cpu.register(cpu::XPSR))? & EXCEPTION_NUMBER,
            FICR_CLENR0 => u32::MAX,
            DCRDR => self.register_data,
            DEMCR => self.vector_catch,
            DFSR => self.halt_causes,
            BP_CTRL => (self.comparators.len() as u32) << 4 | u32::from(self.comparators_enabled),
            at if BP_COMPARATORS.contains(&at) => *self.comparator(at),
            at if WatchUnit::REGISTERS.contains(&at) => self.watch_unit.load(at),
            _ => {
                let mut word = [0; 4];
                word[..size].copy_from_slice(&self.read_block(address, size)?);
                u32::from_le_bytes(word) << (address % 4 * 8)
            }
        })
    }

    pub fn store(&mut self, address: u32, size: usize, value: u32) -> Result<()> {
        if address < SYSTEM {
            return self.write_block(address, &(value >> (address % 4 * 8)).to_le_bytes()[..size]);
        }
        self.paused(|unit| {
            match u64::from(address) {
                DHCSR if value & !0xffff == DHCSR_KEY => unit.set_control(value)?,
                DCRSR => unit.transfer_register(value)?,
                DCRDR => unit.register_data = value,
                DEMCR => unit.vector_catch = value,
                DFSR => unit.halt_causes &= !value,
                AIRCR if value == SYSTEM_RESET_REQUEST => unit.reset()?,
                BP_CTRL => unit.comparators_enabled = value & 1 != 0,
                at if BP_COMPARATORS.contains(&at) => *unit.comparator(at) = value,
                at if WatchUnit::REGISTERS.contains(&at) => unit.watch_unit.store(at, value),
                _ => {}
            }
            Ok(())
        })
    }

    pub const fn is_held_in_reset(&self) -> bool {
        self.held_in_reset
    }

    /// Drives the reset pin.
    pub fn hold_in_reset(&mut self, hold: bool) -> Result<()> {
        self.paused(|unit| {
            let released = std::mem::replace(&mut unit.held_in_reset, hold) && !hold;
            if released { unit.reset() } else { Ok(()) }
        })
    }

    pub fn notice_stop(&mut self) -> Result<()> {
        if self.cpu.has_trapped()? {
            self.note_trap()?;
            self.resume()?;
        }
        Ok(())
    }

    fn comparator(&mut self, address: u64) -> &mut u32 {
        &mut self.comparators[(address - BP_COMPARATORS.start) as usize / 4]
    }

    fn status(&mut self) -> Result<u32> {
        self.notice_stop()?;
        let state = match (self.halted, self.locked_up) {
            (true, _) => C_HALT | S_HALT,
            (false, true) => S_LOCKUP,
            (false, false) => 0,
        };
        let reset = if std::mem::take(&mut self.was_reset) { S_RESET_ST } else { 0 };
        Ok(self.control | S_REGRDY | state | reset)
    }

    fn set_control(&mut self, value: u32) -> Result<()> {
        self.control = value & (C_DEBUGEN | C_STEP | C_MASKINTS);
        let asks = |bit| value & C_DEBUGEN != 0 && value & bit != 0;
        if asks(C_HALT) {
            if !self.halted {
                self.halt(DFSR_HALTED);
            }
        } else if asks(C_STEP) && self.halted {
            let pc = self.cpu.register(cpu::PC)?;
            if self.cpu.read(pc, 2).is_ok_and(|instruction| instruction[1] == BKPT_OPCODE) {
                self.halt(DFSR_BKPT);
                return Ok(());
            }
            if !self.locked_up && self.cpu.can_run()? {
                self.step()?;
            }
            self.halt(DFSR_HALTED);
        } else {
            self.halted = false;
        }
        Ok(())
    }

    fn transfer_register(&mut self, request: u32) -> Result<()> {
        const MRS_MSP: u8 = 8;
        const MRS_PRIMASK: u8 = 16;
        const MRS_CONTROL: u8 = 20;
        let selector = request as u16 & 0x7f;
        let plain = match selector {
            0..=PC => Some(selector.into()),
            XPSR => Some(cpu::XPSR),
            _ => None,
        };
        if request & DCRSR_WRITE != 0 {
            return plain
                .map_or(Ok(()), |number| self.cpu.set_register(number, self.register_data));
        }
        let core = &mut self.cpu;
        self.register_data = match (plain, selector) {
            (Some(number), _) => core.register(number)?,
            (_, MSP) => {
                core.special_register(MRS_MSP)?.map_or_else(|| core.register(cpu::SP), Ok)?
            }
            (_, PSP) => self.read_process_stack()?,
            (_, SPECIAL) => {
                core.special_register(MRS_CONTROL)?.unwrap_or(0) << 24
                    | core.special_register(MRS_PRIMASK)?.unwrap_or(0)
            }
            _ => 0,
        };
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        // QEMU erases the UICR at a reset, and a chip does not.
        let uicr = self.cpu.read(UICR.start, UICR.len())?;
        self.cpu.reset()?;
        for (address, &word) in UICR.step_by(4).zip(uicr.as_chunks().0) {
            if word != [0xff; 4] {
                // A core that cannot run cannot store it, and must be reset all the same.
                let _ = self.cpu.store_word(address, u32::from_le_bytes(word));
            }
        }
        (self.was_reset, self.halted, self.locked_up) = (true, false, false);
        self.algorithm_header = None;
        self.is_starting = true;
        self.read_vectors()?;
        // Attaching under reset sets the catch before it enables debugging.
        if self.vector_catch & VC_CORERESET != 0 {
            self.control |= C_DEBUGEN;
            self.halt(DFSR_VCATCH);
        }
        Ok(())
    }

    const fn halt(&mut self, cause: u32) {
        self.halted = true;
        self.halt_causes |= cause;
    }

    fn vector(&mut self, address: u32) -> Result<u32> {
        let vector = self.cpu.read(address, 4)?;
        Ok(vector.first_chunk().map_or(0, |&vector| u32::from_le_bytes(vector) & !1))
    }

    fn read_vectors(&mut self) -> Result<()> {
        self.entry = self.vector(RESET_VECTOR)?;
        self.fault_handler = self.vector(HARD_FAULT_VECTOR)?;
        Ok(())
    }

    fn read_process_stack(&mut self) -> Result<u32> {
        const MRS_PSP: u8 = 9;
        self.process_stack = self.cpu.special_register(MRS_PSP)?.unwrap_or(self.process_stack);
        Ok(self.process_stack)
    }

    /// The debugger knows nothing of the stops that the emulator makes for itself.
    const fn own_stops(&self) -> [u32; 2] {
        [self.entry, self.fault_handler]
    }

    fn caught_fault_handler(&mut self) -> Result<Option<u32>> {
        let is_caught = self.vector_catch & VC_HARDERR != 0;
        is_caught.then(|| self.vector(HARD_FAULT_VECTOR)).transpose()
    }

    fn watches(&self) -> Vec<cpu::Watch> {
        let is_on = self.control & C_DEBUGEN != 0 && self.vector_catch & TRCENA != 0;
        if is_on { self.watch_unit.watches() } else { Vec::new() }
    }

    /// Halts the core if it has tripped a watchpoint, and returns whether it has.
    fn note_watchpoint(&mut self) -> bool {
        let Some(address) = self.cpu.tripped.take() else { return false };
        self.watch_unit.note_match(address);
        self.halt(DFSR_DWTTRAP);
        true
    }

    /// Returns whether the instruction has tripped a watchpoint.
    fn step(&mut self) -> Result<bool> {
        // That would end QEMU, and with it the registers that show a stack overflow.
        self.locked_up = self.cpu.register(cpu::XPSR)? & EXCEPTION_NUMBER == HARD_FAULT
            && self.cpu.pushes_to_nowhere()?;
        if !self.locked_up {
            self.cpu.step(self.watches())?;
        }
        Ok(self.note_watchpoint())
    }

    fn note_trap(&mut self) -> Result<()> {
        if self.note_watchpoint() {
            return Ok(());
        }
        let pc = self.cpu.register(cpu::PC)?;
        if !self.own_stops().contains(&pc) || self.breakpoints()?.contains(&pc) {
            let caught = self.caught_fault_handler()? == Some(pc);
            self.halt(if caught { DFSR_VCATCH } else { DFSR_BKPT });
        }
        Ok(())
    }

    fn breakpoints(&mut self) -> Result<BTreeSet<u32>> {
        let mut all = BTreeSet::from_iter(self.algorithm_header);
        if self.control & C_DEBUGEN == 0 {
            return Ok(all);
        }
        all.extend(self.caught_fault_handler()?);
        for comparator in self.comparators {
            let enabled = self.comparators_enabled && comparator & 1 != 0;
            let word = comparator & 0x1fff_fffc;
            all.extend((enabled && comparator & 1 << 30 != 0).then_some(word));
            all.extend((enabled && comparator & 1 << 31 != 0).then_some(word + 2));
        }
        Ok(all)
    }

    fn resume(&mut self) -> Result<()> {
        if self.halted || self.locked_up || self.held_in_reset || self.cpu.is_running() {
            return Ok(());
        }
        self.locked_up = !self.cpu.can_run()?;
        if self.locked_up {
            return Ok(());
        }
        let mut breakpoints = self.breakpoints()?;
        let is_starting = std::mem::take(&mut self.is_starting);
        let pc = self.cpu.register(cpu::PC)?;
        let exception = self.cpu.register(cpu::XPSR)? & EXCEPTION_NUMBER;
        if self.own_stops().contains(&pc) && !breakpoints.contains(&pc) {
            if exception == HARD_FAULT {
                self.read_process_stack()?;
            } else {
                self.was_reset |= pc == self.entry && exception == 0 && !is_starting;
            }
            if self.step()? || self.locked_up {
                return Ok(());
            }
        }
        breakpoints.insert(self.entry);
        // A handler often loops back to its first instruction.
        breakpoints.extend((exception != HARD_FAULT).then_some(self.fault_handler));
        self.cpu.run(breakpoints, self.watches())
    }

    /// The gdbstub listens only while the machine is stopped. Its clocks stop with it, so the
    /// firmware cannot tell.
    fn paused<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.cpu.stop()? {
            self.note_trap()?;
        }
        let outcome = work(self);
        self.resume()?;
        outcome
    }
}
