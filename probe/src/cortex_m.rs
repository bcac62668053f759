//! The debug registers of a Cortex-M, reached through memory alone. Unlike a session of probe-rs,
//! this can look at a core without halting it. Names are those of Arm's architecture manuals.

use std::time::{Duration, Instant};

use probe_rs::{CoreType, Error};

use crate::Memory;

const ICSR: u64 = 0xe000_ed04;
const SCR: u64 = 0xe000_ed10;
const DFSR: u64 = 0xe000_ed30;
const DHCSR: u64 = 0xe000_edf0;
const DCRSR: u64 = 0xe000_edf4;
const DCRDR: u64 = 0xe000_edf8;
const DEMCR: u64 = 0xe000_edfc;

pub const EXCEPTION_NUMBER: u32 = 0x1ff;
const SLEEPDEEP: u32 = 1 << 2;
const DFSR_BKPT: u32 = 1 << 1;
const DFSR_ALL: u32 = 0x1f;
const DHCSR_KEY: u32 = 0xa05f << 16;
const C_DEBUGEN: u32 = 1 << 0;
const C_HALT: u32 = 1 << 1;
const S_REGRDY: u32 = 1 << 16;
const S_HALT: u32 = 1 << 17;
const S_SLEEP: u32 = 1 << 18;
const S_LOCKUP: u32 = 1 << 19;
const S_RESET_ST: u32 = 1 << 25;
const VC_HARDERR: u32 = 1 << 10;
/// These are the bits from VC_MMERR to VC_HARDERR.
const VC_ALL_FAULTS: u32 = 0x7f0;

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
