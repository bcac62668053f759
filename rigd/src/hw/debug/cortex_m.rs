//! The faults of a Cortex-M. Names and bits are those of Arm's architecture manuals.

use std::collections::BTreeMap;

use rigd_api::ops::{Fault, FaultKind};
use rigd_firmware::program::Snapshot;
use rigd_probe::Memory;
use rigd_probe::cortex_m::registers::{EXCEPTION_NUMBER, MSP, PC, PSP, XPSR};
use rigd_probe::cortex_m::{halt, register, run_haltable};
use rigd_probe::probe_rs::{Core, CoreType, Error};

use super::in_hex;

const CFSR: u64 = 0xe000_ed28;
const HFSR: u64 = 0xe000_ed2c;
const MMFAR: u64 = 0xe000_ed34;
const BFAR: u64 = 0xe000_ed38;
const MMARVALID: u32 = 1 << 7;
const BFARVALID: u32 = 1 << 15;
/// These are MSTKERR, STKERR and STKOF.
const STACK_FAULTS: u32 = 1 << 4 | 1 << 12 | 1 << 20;

/// Where a core that is locked up fetches from, on ARMv6-M and on later ones.
const LOCKUP_ADDRESSES: [u64; 2] = [0xffff_fffe, 0xefff_fffe];

const CFSR_CAUSES: [(u32, &str); 18] = [
    (0, "code was run from memory that does not allow it (IACCVIOL)"),
    (1, "a load or store broke the memory protection (DACCVIOL)"),
    (3, "the return from an exception broke the memory protection (MUNSTKERR)"),
    (4, "the entry into an exception broke the memory protection (MSTKERR)"),
    (5, "saving the floating-point registers broke the memory protection (MLSPERR)"),
    (8, "the bus refused to fetch an instruction (IBUSERR)"),
    (9, "the bus refused a load or store (PRECISERR)"),
    (10, "the bus refused a store, some instructions before the place shown (IMPRECISERR)"),
    (11, "the bus refused the return from an exception (UNSTKERR)"),
    (12, "the bus refused the entry into an exception (STKERR)"),
    (13, "the bus refused to save the floating-point registers (LSPERR)"),
    (16, "an undefined instruction (UNDEFINSTR)"),
    (17, "a jump to an even address, as through a null function pointer (INVSTATE)"),
    (18, "a return from an exception with a wrong EXC_RETURN (INVPC)"),
    (19, "a floating-point or coprocessor instruction while that unit is off (NOCP)"),
    (20, "the stack pointer passed its limit (STKOF)"),
    (24, "an unaligned access (UNALIGNED)"),
    (25, "a division by zero (DIVBYZERO)"),
];
const HFSR_CAUSES: [(u32, &str); 3] = [
    (1, "the vector table could not be read (VECTTBL)"),
    (30, "escalated, because its own handler is disabled or could not run (FORCED)"),
    (31, "a breakpoint instruction with no debugger attached (DEBUGEVT)"),
];

pub fn exception_name(number: u32) -> String {
    match number {
        2 => "NMI",
        3 => "HardFault",
        4 => "MemManage",
        5 => "BusFault",
        6 => "UsageFault",
        7 => "SecureFault",
        11 => "SVCall",
        12 => "DebugMonitor",
        14 => "PendSV",
        15 => "SysTick",
        16.. => return format!("IRQ {}", number - 16),
        _ => return format!("exception {number}"),
    }
    .to_owned()
}

/// probe-rs begins a run with a step, and would run on if that step faults.
pub(super) fn run(core: &mut Core<'_>) -> Result<(), Error> {
    // A step masks interrupts, and that can be undone only while the core is halted.
    halt(core)?;
    run_haltable(core)
}

/// The core's registers by their usual names, from a snapshot.
pub fn named_registers(core: &Snapshot) -> impl Iterator<Item = (String, u64)> {
    let name = |number| match number {
        13 => "sp".to_owned(),
        14 => "lr".to_owned(),
        number => format!("r{number}"),
    };
    let general = core.registers.iter().map(move |(&number, &value)| (name(number), value));
    general
        .chain([("pc".to_owned(), core.pc)])
        .chain(core.xpsr.map(|value| ("xpsr".to_owned(), value)))
}

pub(super) fn read_registers(
    memory: &mut dyn Memory,
) -> Result<(BTreeMap<String, u64>, Snapshot), Error> {
    let mut read = |number| register(memory, number).map(u64::from);
    let general = (0..PC).map(|number| Ok((number, read(number)?)));
    let registers = general.collect::<Result<_, Error>>()?;
    let (main_stack, process_stack) = (read(MSP)?, read(PSP)?);
    let snapshot = Snapshot {
        pc: read(PC)?,
        registers,
        xpsr: Some(read(XPSR)?),
        process_stack: Some(process_stack),
        memory: Vec::new(),
    };
    let stacks = [("msp".to_owned(), main_stack), ("psp".to_owned(), process_stack)];
    Ok((named_registers(&snapshot).chain(stacks).collect(), snapshot))
}

/// Only the exception's number in `xpsr` counts.
pub fn fault_of_exception(xpsr: u32) -> Option<FaultKind> {
    match xpsr & EXCEPTION_NUMBER {
        3 => Some(FaultKind::HardFault),
        4 => Some(FaultKind::MemManage),
        5 => Some(FaultKind::BusFault),
        6 => Some(FaultKind::UsageFault),
        7 => Some(FaultKind::SecureFault),
        _ => None,
    }
}

pub(super) fn is_in_fault(core: &mut Core<'_>) -> Result<bool, Error> {
    Ok(core.core_type().is_cortex_m() && fault_of_exception(register(core, XPSR)?).is_some())
}

/// The fault whose handler a halted core is in. Only a Cortex-M has an `xpsr`.
pub(super) fn fault(
    memory: &mut dyn Memory,
    core: CoreType,
    snapshot: &Snapshot,
) -> Result<Option<Fault>, Error> {
    let Some(xpsr) = snapshot.xpsr else { return Ok(None) };
    let locked_up = LOCKUP_ADDRESSES.contains(&snapshot.pc).then_some(FaultKind::Lockup);
    let Some(kind) = locked_up.or(fault_of_exception(xpsr as u32)) else { return Ok(None) };
    if core == CoreType::Armv6m {
        // It has no registers that tell a cause.
        return Ok(Some(Fault { status: BTreeMap::new(), ..decode(kind, 0, 0, 0, 0) }));
    }
    let [cfsr, hfsr, mmfar, bfar] =
        [CFSR, HFSR, MMFAR, BFAR].map(|address| memory.read_word(address));
    Ok(Some(decode(kind, cfsr?, hfsr?, mmfar?, bfar?)))
}

fn decode(kind: FaultKind, cfsr: u32, hfsr: u32, mmfar: u32, bfar: u32) -> Fault {
    let set_in = |status: u32, causes: &'static [(u32, &str)]| {
        causes
            .iter()
            .filter(move |(bit, _)| status & 1 << bit != 0)
            .map(|&(_, cause)| cause.to_owned())
    };
    let mut valid = [(BFARVALID, bfar), (MMARVALID, mmfar)].into_iter();
    let status = [("cfsr", cfsr), ("hfsr", hfsr), ("mmfar", mmfar), ("bfar", bfar)];
    Fault {
        kind,
        stack_overflow: cfsr & STACK_FAULTS != 0,
        causes: (set_in(cfsr & STACK_FAULTS, &CFSR_CAUSES))
            .chain(set_in(cfsr & !STACK_FAULTS, &CFSR_CAUSES))
            .chain(set_in(hfsr, &HFSR_CAUSES))
            .collect(),
        address: valid
            .find(|(flag, _)| cfsr & flag != 0)
            .map(|(_, address)| in_hex(address.into())),
        status: status.map(|(name, value)| (name.to_owned(), in_hex(value.into()))).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(fault: &Fault) -> Vec<&str> {
        fault.causes.iter().filter_map(|cause| cause.rsplit(['(', ')']).nth(1)).collect()
    }

    #[test]
    fn an_address_is_given_only_if_the_core_says_that_it_is_valid() {
        let precise = decode(FaultKind::HardFault, 0x8200, 0x4000_0000, 1, 0x3000_0008);
        assert_eq!(flags(&precise), ["PRECISERR", "FORCED"]);
        assert_eq!(precise.address.as_deref(), Some("0x30000008"));
        let protection = decode(FaultKind::MemManage, 0x82, 0, 4, 1);
        assert_eq!(flags(&protection), ["DACCVIOL"]);
        assert_eq!(protection.address.as_deref(), Some("0x00000004"));
        let guard = decode(FaultKind::MemManage, 0x92, 0, 4, 1);
        assert_eq!(flags(&guard), ["MSTKERR", "DACCVIOL"]);
        assert!(guard.stack_overflow && !protection.stack_overflow);
        let division = decode(FaultKind::UsageFault, 0x0200_0000, 0, 1, 1);
        assert_eq!((flags(&division), &division.address), (vec!["DIVBYZERO"], &None));
    }
}
