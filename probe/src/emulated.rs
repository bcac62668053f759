//! QEMU's micro:bit behind a debug probe of our own.
//!
//! probe-rs sees an SWD port, a memory access port and the debug registers of a Cortex-M0, so it
//! attaches, flashes and debugs with the code that it uses on a real nRF51822.

mod cpu;
mod dap;
mod debug_unit;
mod gdb;
mod watch_unit;

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;
use probe_rs::probe::Probe;

use self::cpu::Cpu;
use self::dap::DebugPort;
use self::debug_unit::DebugUnit;
pub use self::gdb::EmulatorError;

const FLASH_BYTES: usize = 256 << 10;
const ERASED: u8 = 0xff;

/// A running emulator. It outlives the probes that are attached to it, as a chip does.
pub struct VirtualMcu(Arc<Mutex<DebugUnit>>);

impl VirtualMcu {
    /// probe-rs's name for it.
    pub const CHIP: &str = "nRF51822_xxAA";
    pub const PROGRAM: &str = "qemu-system-arm";
    /// Standard input must be a socket for the debugger, and standard output one for the UART.
    /// So there is no file by which another program could reach either.
    #[rustfmt::skip]
    pub const ARGUMENTS: &[&str] = &[
        "-machine", "microbit", "-S", "-nodefaults", "-no-user-config", "-display", "none",
        "-accel", "tcg,tb-size=16",
        "-chardev", "socket,id=gdb,fd=0", "-gdb", "chardev:gdb",
        "-chardev", "socket,id=uart,fd=1", "-serial", "chardev:uart",
    ];
    /// What QEMU says as it aborts, where a real core would lock up.
    pub const LOCK_UP: &str = "Lockup";

    /// Fills the flash with `contents`, and starts the core unless it is `locked_up`, in which
    /// state it stays until a reset.
    pub fn power_on(
        debugger: UnixStream,
        contents: &[u8],
        locked_up: bool,
    ) -> Result<Self, EmulatorError> {
        let mut cpu = Cpu::connect(debugger)?;
        let mut flash = contents.to_vec();
        flash.resize(FLASH_BYTES, ERASED);
        cpu.write(0, &flash)?;
        cpu.reset()?;
        Ok(Self(Arc::new(Mutex::new(DebugUnit::start(cpu, locked_up)?))))
    }

    pub fn probe(&self) -> Probe {
        Probe::new(DebugPort::new(Arc::clone(&self.0)))
    }

    /// What to give [`Self::power_on`] next time: QEMU keeps its flash only in memory.
    pub fn flash_contents(&self) -> Result<Vec<u8>, EmulatorError> {
        let mut flash = self.0.lock().read_block(0, FLASH_BYTES)?;
        flash.truncate(flash.iter().rposition(|&byte| byte != ERASED).map_or(0, |last| last + 1));
        Ok(flash)
    }

    /// Fails if the emulator has ended or stopped answering.
    pub fn check(&self) -> Result<(), EmulatorError> {
        self.0.lock().notice_stop()
    }
}
