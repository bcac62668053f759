//! Running and stepping a core among breakpoints and watchpoints, for either kind of session.

use std::ops::Range;
use std::time::{Duration, Instant};

use rigd_api::ops::{Traps, WatchAccess};
use rigd_base::{ErrorType, Failure};
use rigd_probe::cortex_m::{catch_faults, dwt};
use rigd_probe::probe_rs::{Core, CoreStatus, CoreType, Error, HaltReason, MemoryInterface};
use rigd_probe::{describe, not_answering};

use super::cortex_m::{self, is_in_fault};
use super::in_hex;

/// How long one job goes on stepping before RTT and other calls get their turn.
const STEPPING_TURN: Duration = Duration::from_millis(20);
/// No core has more comparators than fit in the four bits that count them.
const MOST_COMPARATORS: usize = 15;
const THUMB_BRANCH_TO_ITSELF: [u8; 2] = [0xfe, 0xe7];

/// Where stepping has left the core.
#[derive(Clone, Copy)]
pub struct Stepped {
    pub instructions: usize,
    /// The index of the watchpoint that the last instruction tripped.
    pub tripped: Option<usize>,
    /// Whether it is still in the code that it was to step through, with no reason to stop.
    pub is_within: bool,
}

/// The comparators that the watchpoints take, each with the index of its watchpoint.
fn comparators(core: CoreType, traps: &Traps) -> Vec<(usize, dwt::Comparator)> {
    let all = traps.watchpoints.iter().enumerate().flat_map(|(index, watchpoint)| {
        let reads = watchpoint.access != WatchAccess::Write;
        let writes = watchpoint.access != WatchAccess::Read;
        dwt::blocks(core, watchpoint.range.0.clone())
            .map(move |(address, size)| (index, dwt::Comparator { address, size, reads, writes }))
    });
    all.take(MOST_COMPARATORS + 1).collect()
}

/// Gives the chip exactly these traps. After a failure it may have some of them.
pub fn arm(core: &mut Core<'_>, traps: &Traps) -> Result<(), Failure> {
    let refusal = |summary: String, cause: &str| {
        Err(Failure::new(ErrorType::BreakpointFailed, summary, cause))
    };
    let armed = core.inner_mut().hw_breakpoints().map_err(not_answering)?;
    let (needed, capacity) = (traps.breakpoints.len(), armed.len());
    if needed > capacity {
        return refusal(
            format!("that needs {needed} breakpoints in all, and the chip has {capacity}"),
            "remove one; a line that was inlined takes one for each copy, and stepping over or \
             out of a call takes one too",
        );
    }
    for &address in armed.iter().flatten().filter(|&at| !traps.breakpoints.contains(at)) {
        core.clear_hw_breakpoint(address).map_err(not_answering)?;
    }
    for &address in &traps.breakpoints {
        if let Err(error) = core.set_hw_breakpoint(address) {
            return refusal(
                format!("no stop can be set at {}: {}", in_hex(address), describe(&error)),
                "a Cortex-M0, M3 or M4 cannot stop at code that runs from RAM",
            );
        }
    }
    let core_type = core.core_type();
    let wanted = Vec::from_iter(comparators(core_type, traps).into_iter().map(|(_, block)| block));
    let remedy = "remove a watchpoint, or watch one member or element: a comparator covers an \
                  aligned block whose size is a power of two, and only a Cortex-M has any";
    match dwt::set(core, core_type, &wanted) {
        Ok(count) if wanted.len() <= count => Ok(()),
        Ok(count) => {
            refusal(format!("that needs more than the chip's {count} comparators"), remedy)
        }
        Err(error) => refusal(format!("no watchpoint can be set: {}", describe(&error)), remedy),
    }
}

/// The index of a watchpoint that has been tripped since this was last asked.
pub fn tripped(core: &mut Core<'_>, traps: &Traps) -> Result<Option<usize>, Error> {
    let comparators = comparators(core.core_type(), traps);
    Ok(dwt::matched(core, comparators.len())?.map(|matched| comparators[matched].0))
}

/// Lets a halted core run. It stays halted if the instruction that takes it off a breakpoint
/// already faults or trips a watchpoint.
pub fn resume(core: &mut Core<'_>, traps: &Traps) -> Result<Option<Stepped>, Failure> {
    // A loss of power clears the traps and the catch.
    arm(core, traps)?;
    let mut run = || {
        let core_type = core.core_type();
        catch_faults(core, core_type, true)?;
        if !core_type.is_cortex_m() {
            return core.run().map(|()| None);
        }
        let was_in_fault = is_in_fault(core)?;
        if was_in_fault || has_trapped(core)? || traps.breakpoints.contains(&pc(core)?) {
            let stepped = step_within(core, traps, &[])?;
            if stepped.tripped.is_some() || (!was_in_fault && is_in_fault(core)?) {
                return Ok(Some(stepped));
            }
        }
        cortex_m::run(core).map(|()| None)
    };
    run().map_err(not_answering)
}

/// Steps once, and for a while longer if the core stays within `code`.
pub fn step_within(
    core: &mut Core<'_>,
    traps: &Traps,
    code: &[Range<u64>],
) -> Result<Stepped, Error> {
    let (began, mut instructions) = (Instant::now(), 0);
    loop {
        let pc = step(core, traps)?;
        instructions += 1;
        let tripped = tripped(core, traps)?;
        let is_within = code.iter().any(|range| range.contains(&pc))
            && tripped.is_none()
            && !traps.breakpoints.contains(&pc);
        if !is_within || began.elapsed() > STEPPING_TURN {
            return Ok(Stepped { instructions, tripped, is_within });
        }
    }
}

pub fn pc(core: &mut Core<'_>) -> Result<u64, Error> {
    core.read_core_reg(core.program_counter())
}

fn has_trapped(core: &mut Core<'_>) -> Result<bool, Error> {
    Ok(matches!(core.status()?, CoreStatus::Halted(HaltReason::Breakpoint(_))))
}

/// Executes one instruction, even if it has a breakpoint. Returns the address of the next.
fn step(core: &mut Core<'_>, traps: &Traps) -> Result<u64, Error> {
    let (pc, has_trapped) = (pc(core)?, has_trapped(core)?);
    if has_trapped && core.core_type().is_cortex_m() {
        // probe-rs would take this for a breakpoint instruction, and skip it.
        let mut instruction = [0; 2];
        if core.read(pc, &mut instruction).is_ok() && instruction == THUMB_BRANCH_TO_ITSELF {
            return Ok(pc);
        }
    }
    // probe-rs sees to one that the core has run into, but not to one that a step has reached.
    let lifted =
        traps.breakpoints.contains(&pc) && !has_trapped && core.clear_hw_breakpoint(pc).is_ok();
    let stepped = core.step();
    if lifted {
        core.set_hw_breakpoint(pc)?;
    }
    Ok(stepped?.pc)
}
