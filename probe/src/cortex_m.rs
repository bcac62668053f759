//! The debug registers of a Cortex-M, reached through memory alone. Unlike a session of probe-rs,
//! this can look at a core without halting it.

pub mod dwt;
pub mod registers;

use std::time::{Duration, Instant};

use probe_rs::{CoreType, Error};

use self::registers::*;
use crate::Memory;

const TIMEOUT: Duration = Duration::from_secs(1);

/// What one look at a core shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// Whether it has been reset since the last look, by anybody.
    pub was_reset: bool,
    pub is_halted: bool,
    /// Whether a breakpoint, or an instruction that is one, has halted it.
    pub is_at_breakpoint: bool,
    pub is_locked_up: bool,
    pub sleeps_deeply: bool,
    /// Whether a debugger may halt it.
    pub can_halt: bool,
    /// The number of the exception whose handler it is in, or 0.
    pub exception: u32,
}

pub fn status(memory: &mut dyn Memory) -> Result<Status, Error> {
    let bits = memory.read_word(DHCSR)?;
    let has = |bit| bits & bit != 0;
    Ok(Status {
        was_reset: has(S_RESET_ST),
        is_halted: has(S_HALT),
        is_at_breakpoint: has(S_HALT) && memory.read_word(DFSR)? & DFSR_BKPT != 0,
        is_locked_up: has(S_LOCKUP),
        sleeps_deeply: has(S_SLEEP) && memory.read_word(SCR)? & SLEEPDEEP != 0,
        can_halt: has(C_DEBUGEN),
        exception: memory.read_word(ICSR)? & EXCEPTION_NUMBER,
    })
}

/// Has the core halt as it enters a fault's handler, which might otherwise reset the chip. That
/// takes effect only while it can be halted.
pub fn catch_faults(memory: &mut dyn Memory, core: CoreType, on: bool) -> Result<(), Error> {
    let catches = match core {
        CoreType::Armv6m => VC_HARDERR,
        other if other.is_cortex_m() => VC_ALL_FAULTS,
        _ => return Ok(()),
    };
    let found = memory.read_word(DEMCR)?;
    let wanted = if on { found | catches } else { found & !catches };
    if wanted == found { Ok(()) } else { memory.write_word(DEMCR, wanted) }
}

pub fn halt(memory: &mut dyn Memory) -> Result<(), Error> {
    memory.write_word(DHCSR, DHCSR_KEY | C_DEBUGEN | C_HALT)?;
    wait_for(memory, S_HALT)
}

/// Lets the core run, and leaves it able to halt.
pub fn run_haltable(memory: &mut dyn Memory) -> Result<(), Error> {
    memory.write_word(DFSR, DFSR_ALL)?;
    memory.write_word(DHCSR, DHCSR_KEY | C_DEBUGEN)
}

/// Lets the core run as it does with no debugger.
pub fn run_free(memory: &mut dyn Memory) -> Result<(), Error> {
    memory.write_word(DFSR, DFSR_ALL)?;
    memory.write_word(DHCSR, DHCSR_KEY)
}

/// Reads a register of a halted core, by its number in DCRSR.
pub fn register(memory: &mut dyn Memory, number: u16) -> Result<u32, Error> {
    memory.write_word(DCRSR, number.into())?;
    wait_for(memory, S_REGRDY)?;
    memory.read_word(DCRDR)
}

fn wait_for(memory: &mut dyn Memory, bit: u32) -> Result<(), Error> {
    let began = Instant::now();
    while memory.read_word(DHCSR)? & bit == 0 {
        if began.elapsed() > TIMEOUT {
            return Err(Error::Timeout);
        }
    }
    Ok(())
}
