//! What a core shows at the moment that it is found halted.

use std::collections::BTreeMap;
use std::ops::Range;

use rigd_api::ops::{Fault, Stop, StopReason};
use rigd_firmware::program::Snapshot;
use rigd_probe::cortex_m::registers::SP;
use rigd_probe::probe_rs::config::MemoryRegion;
use rigd_probe::probe_rs::semihosting::SemihostingCommand;
use rigd_probe::probe_rs::{Architecture, BreakpointCause, Core, CoreStatus, Error, HaltReason};
use rigd_probe::{Chip, Memory};
use tokio::sync::OnceCell;

use super::{cortex_m, in_hex};

/// So much of each stack is copied for a backtrace.
const STACK_BYTES: u64 = 8 << 10;
/// A stack pointer that is further below the RAM than this has gone wild, and not overflowed.
const DEEPEST_OVERFLOW: u64 = 64 << 10;
const LINK_REGISTER: u16 = 14;
/// The link register has these bits in a handler that has interrupted the process stack.
const FROM_PROCESS_STACK: u64 = 0xffff_ff04;
/// RISC-V numbers its 32 general registers from here.
pub(super) const RISCV_FIRST_REGISTER: u16 = 0x1000;

pub struct Halt {
    pub reason: StopReason,
    pub breakpoint: Option<u32>,
    pub fault: Option<Fault>,
    pub exit_code: Option<i64>,
    pub registers: BTreeMap<String, u64>,
    pub snapshot: Snapshot,
    /// The stop with its names and lines, once some call has had them looked up.
    pub described: OnceCell<Stop>,
}

impl Halt {
    pub(super) fn capture(
        core: &mut Core<'_>,
        usual: StopReason,
        watchpoint: Option<u32>,
        breakpoint_at: impl FnOnce(u64) -> Option<u32>,
    ) -> Result<Self, Error> {
        let status = core.status()?;
        let (registers, mut snapshot) = read_registers(core)?;
        let stack_pointer = core.read_core_reg(core.stack_pointer())?;
        let ram = core.memory_regions().filter_map(MemoryRegion::as_ram_region);
        let ram = Vec::from_iter(ram.map(|ram| ram.range.clone()));
        copy_stacks(core, &ram, stack_pointer, &mut snapshot);
        let core_type = core.core_type();
        let fault = cortex_m::fault(core, core_type, &snapshot)?;
        let fault = fault.map(|fault| with_overflow(fault, &ram, &snapshot));
        let breakpoint = watchpoint.or_else(|| breakpoint_at(snapshot.pc));
        let cause = match status {
            CoreStatus::Halted(HaltReason::Breakpoint(cause)) => Some(cause),
            _ => None,
        };
        let exit_code = match cause {
            Some(BreakpointCause::Semihosting(SemihostingCommand::ExitSuccess)) => Some(0),
            Some(BreakpointCause::Semihosting(SemihostingCommand::ExitError(details))) => {
                Some(details.exit_status.map_or(1, i64::from))
            }
            _ => None,
        };
        let reason = if fault.is_some() {
            StopReason::Fault
        } else if exit_code.is_some() {
            StopReason::Exit
        } else if watchpoint.is_some() {
            StopReason::Watchpoint
        } else if breakpoint.is_some() {
            StopReason::Breakpoint
        } else if cause.is_some() && usual == StopReason::Halted {
            StopReason::BreakpointInstruction
        } else {
            usual
        };
        let described = OnceCell::new();
        Ok(Self { reason, breakpoint, fault, exit_code, registers, snapshot, described })
    }

    /// Whether the firmware has stopped the core itself.
    pub const fn is_firmwares_own(&self) -> bool {
        matches!(self.reason, StopReason::BreakpointInstruction | StopReason::Exit)
    }

    /// A halted Cortex-M, reached with no debug session. Outside a fault's handler, it is taken to
    /// be at a breakpoint instruction.
    pub fn of_crash(memory: &mut dyn Memory, chip: &Chip) -> Result<Self, Error> {
        let (registers, mut snapshot) = cortex_m::read_registers(memory)?;
        let ram = chip.ram();
        copy_stacks(memory, &ram, snapshot.registers[&SP], &mut snapshot);
        let fault = cortex_m::fault(memory, chip.core_type(), &snapshot)?;
        let fault = fault.map(|fault| with_overflow(fault, &ram, &snapshot));
        let reason =
            if fault.is_some() { StopReason::Fault } else { StopReason::BreakpointInstruction };
        let described = OnceCell::new();
        Ok(Self {
            reason,
            breakpoint: None,
            fault,
            exit_code: None,
            registers,
            snapshot,
            described,
        })
    }
}

fn read_registers(core: &mut Core<'_>) -> Result<(BTreeMap<String, u64>, Snapshot), Error> {
    if core.core_type().is_cortex_m() {
        return cortex_m::read_registers(core);
    }
    let pc = core.read_core_reg(core.program_counter())?;
    let (mut named, mut snapshot) = (BTreeMap::new(), Snapshot { pc, ..Snapshot::default() });
    let is_riscv = core.architecture() == Architecture::Riscv;
    for register in
        core.registers().core_registers().filter(|register| register.size_in_bits() <= 64)
    {
        let Ok(value) = core.read_core_reg(register) else { continue };
        named.insert(register.name().to_lowercase(), value);
        let number = register.id().0.wrapping_sub(RISCV_FIRST_REGISTER);
        if is_riscv && number < 32 {
            snapshot.registers.insert(number, value);
        }
    }
    Ok((named, snapshot))
}

/// The start of the RAM that a stack with this pointer has grown out of.
fn outgrown(ram: &[Range<u64>], pointer: u64) -> Option<u64> {
    let above = ram.iter().map(|ram| ram.start).filter(|&start| start > pointer).min()?;
    let is_in_ram = ram.iter().any(|ram| (ram.start..=ram.end).contains(&pointer));
    (!is_in_ram && above - pointer <= DEEPEST_OVERFLOW).then_some(above)
}

fn with_overflow(mut fault: Fault, ram: &[Range<u64>], core: &Snapshot) -> Fault {
    let is_from_process = core.registers[&LINK_REGISTER] & FROM_PROCESS_STACK == FROM_PROCESS_STACK;
    let pointer = core.process_stack.filter(|_| is_from_process).unwrap_or(core.registers[&SP]);
    if let Some(start) = outgrown(ram, pointer) {
        let (below, start) = (start - pointer, in_hex(start));
        fault.stack_overflow = true;
        fault.causes.insert(0, format!("the stack reaches {below} bytes below the RAM at {start}"));
    }
    fault
}

/// Only RAM is read: a stack pointer that has gone wild may point at a peripheral.
fn copy_stacks(memory: &mut dyn Memory, ram: &[Range<u64>], sp: u64, snapshot: &mut Snapshot) {
    let copy = |pointer: u64| {
        let start = outgrown(ram, pointer).unwrap_or(pointer);
        let end = ram.iter().find(|ram| ram.contains(&start))?.end;
        let end = ram.iter().find(|next| next.start == end).map_or(end, |next| next.end);
        let mut bytes = vec![0; (end - start).min(STACK_BYTES) as usize];
        memory.read_bytes(start, &mut bytes).ok()?;
        Some((start, bytes))
    };
    snapshot.memory.extend([sp].into_iter().chain(snapshot.process_stack).filter_map(copy));
}
