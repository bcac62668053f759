//! The addresses and bits of a Cortex-M's debug registers, named as in Arm's architecture manuals.

pub const DWT_CTRL: u64 = 0xe000_1000;
/// Each comparator of the data watchpoint unit has these three registers.
pub const DWT_COMP: u64 = 0xe000_1020;
pub const DWT_MASK: u64 = 0xe000_1024;
pub const DWT_FUNCTION: u64 = 0xe000_1028;
/// The distance from one comparator's registers to the next one's.
pub const DWT_STRIDE: u64 = 16;
pub const BP_CTRL: u64 = 0xe000_2000;
pub const BP_COMP: u64 = 0xe000_2008;
pub const ICSR: u64 = 0xe000_ed04;
pub const AIRCR: u64 = 0xe000_ed0c;
pub const SCR: u64 = 0xe000_ed10;
pub const DFSR: u64 = 0xe000_ed30;
pub const DHCSR: u64 = 0xe000_edf0;
pub const DCRSR: u64 = 0xe000_edf4;
pub const DCRDR: u64 = 0xe000_edf8;
pub const DEMCR: u64 = 0xe000_edfc;

pub const DWT_NUMCOMP_SHIFT: u32 = 28;
/// What a comparator watches for before ARMv8-M, in DWT_FUNCTION.
pub const DWT_READS: u32 = 5;
pub const DWT_WRITES: u32 = 6;
pub const DWT_ACCESSES: u32 = 7;
/// Reading DWT_FUNCTION clears this.
pub const DWT_MATCHED: u32 = 1 << 24;

/// These bits of ICSR and of xPSR tell whose handler the core is in.
pub const EXCEPTION_NUMBER: u32 = 0x1ff;
pub const SYSTEM_RESET_REQUEST: u32 = 0x05fa_0004;
pub const SLEEPDEEP: u32 = 1 << 2;

pub const DFSR_HALTED: u32 = 1 << 0;
pub const DFSR_BKPT: u32 = 1 << 1;
pub const DFSR_DWTTRAP: u32 = 1 << 2;
pub const DFSR_VCATCH: u32 = 1 << 3;
pub const DFSR_ALL: u32 = 0x1f;

pub const DHCSR_KEY: u32 = 0xa05f << 16;
pub const C_DEBUGEN: u32 = 1 << 0;
pub const C_HALT: u32 = 1 << 1;
pub const C_STEP: u32 = 1 << 2;
pub const C_MASKINTS: u32 = 1 << 3;
pub const S_REGRDY: u32 = 1 << 16;
pub const S_HALT: u32 = 1 << 17;
pub const S_SLEEP: u32 = 1 << 18;
pub const S_LOCKUP: u32 = 1 << 19;
pub const S_RESET_ST: u32 = 1 << 25;

pub const VC_CORERESET: u32 = 1 << 0;
pub const VC_HARDERR: u32 = 1 << 10;
/// These are the bits from VC_MMERR to VC_HARDERR.
pub const VC_ALL_FAULTS: u32 = 0x7f0;
pub const TRCENA: u32 = 1 << 24;

pub const DCRSR_WRITE: u32 = 1 << 16;
/// The core's registers, by their numbers in DCRSR. Those below `SP` are r0 to r12.
pub const SP: u16 = 13;
pub const PC: u16 = 15;
pub const XPSR: u16 = 16;
pub const MSP: u16 = 17;
pub const PSP: u16 = 18;
/// This has PRIMASK, BASEPRI, FAULTMASK and CONTROL, from its lowest byte up.
pub const SPECIAL: u16 = 20;
pub const FPSCR: u16 = 33;
pub const S0: u16 = 64;
