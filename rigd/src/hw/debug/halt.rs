//! What a core shows at the moment that it is found halted.

use std::collections::BTreeMap;

use rigd_api::ops::{Fault, Stop, StopReason};
use rigd_firmware::program::Snapshot;
use rigd_probe::probe_rs::config::MemoryRegion;
use rigd_probe::probe_rs::semihosting::SemihostingCommand;
use rigd_probe::probe_rs::{
    Architecture, BreakpointCause, Core, CoreStatus, Error, HaltReason, MemoryInterface,
};
use tokio::sync::OnceCell;

use super::cortex_m;

/// So much of each stack is copied for a backtrace.
const STACK_BYTES: u64 = 8 << 10;
/// RISC-V numbers its 32 general registers from here.
const RISCV_FIRST_REGISTER: u16 = 0x1000;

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
        breakpoint_at: impl FnOnce(u64) -> Option<u32>,
    ) -> Result<Self, Error> {
        let status = core.status()?;
        let (registers, mut snapshot) = read_registers(core)?;
        let stack_pointer = core.read_core_reg(core.stack_pointer())?;
        for start in [stack_pointer].into_iter().chain(snapshot.process_stack) {
            snapshot.memory.extend(copy_stack(core, start));
        }
        let fault = cortex_m::fault(core, snapshot.xpsr, snapshot.pc)?;
        let breakpoint = breakpoint_at(snapshot.pc);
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

/// Only RAM is read: a stack pointer that has gone wild may point at a peripheral.
fn copy_stack(core: &mut Core<'_>, start: u64) -> Option<(u64, Vec<u8>)> {
    let ram = || core.memory_regions().filter_map(MemoryRegion::as_ram_region);
    let end = ram().find(|ram| ram.range.contains(&start))?.range.end;
    let end = ram().find(|next| next.range.start == end).map_or(end, |next| next.range.end);
    let mut bytes = vec![0; (end - start).min(STACK_BYTES) as usize];
    core.read(start, &mut bytes).ok()?;
    Some((start, bytes))
}
