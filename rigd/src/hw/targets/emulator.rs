//! The QEMU process of a virtual MCU.

use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use rigd_base::{ErrorType, Failure};
use rigd_probe::VirtualMcu;
use rigd_rigfile::{Program, UartDriver};
use tokio::runtime::Handle;

use super::{Facts, carried};
use crate::hw::child::{Child, supervisor};
use crate::hw::drivers::TargetLine;

/// How long a QEMU that has stopped answering may take to end by itself, and say why.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Emulator {
    facts: Arc<Facts>,
    running: Option<(VirtualMcu, Child)>,
    /// QEMU's end of the UART, where input waits until the firmware reads it.
    input: Option<UnixStream>,
    /// The firmware has ended QEMU, and would again.
    locked_up: bool,
}

impl Emulator {
    pub const fn new(facts: Arc<Facts>) -> Self {
        Self { facts, running: None, input: None, locked_up: false }
    }

    fn uart(&self) -> Option<&TargetLine> {
        let mut ports = self.facts.ports.values();
        ports.find(|(port, _)| port.driver == UartDriver::Virtual).map(|(_, line)| line)
    }

    pub fn keep_running(&mut self) -> Result<&VirtualMcu, Failure> {
        let running = match self.running.take() {
            Some(running) => running,
            None => self.start().inspect_err(|failure| self.fail_uart(failure))?,
        };
        Ok(&self.running.insert(running).0)
    }

    fn start(&mut self) -> Result<(VirtualMcu, Child), Failure> {
        let (debugger, uart, child) = self.spawn().map_err(|cause| {
            Failure::new(
                ErrorType::ProbeUnavailable,
                format!("cannot start QEMU: {cause}"),
                "the bench computer is out of memory, processes or file descriptors",
            )
        })?;
        let flash = fs::read(&self.facts.carried.flash_file).unwrap_or_default();
        match VirtualMcu::power_on(debugger, &flash, std::mem::take(&mut self.locked_up)) {
            Ok(mcu) => {
                // With no port for it the socket is closed, and QEMU drops what the UART sends.
                if let Some(line) = self.uart() {
                    line.connect(uart);
                }
                Ok((mcu, child))
            }
            Err(_) => Err(self.explain_exit(child)),
        }
    }

    fn spawn(&mut self) -> io::Result<(UnixStream, UnixStream, Child)> {
        let program = Program {
            name: VirtualMcu::PROGRAM.to_owned(),
            arguments: VirtualMcu::ARGUMENTS.iter().map(|&word| word.to_owned()).collect(),
            folder: "/".into(),
        };
        let ((debugger, stdin), (uart, stdout)) = (UnixStream::pair()?, UnixStream::pair()?);
        uart.set_nonblocking(true)?;
        stdout.set_nonblocking(true)?;
        self.input = self.uart().map(|_| stdout.try_clone()).transpose()?;
        Ok((debugger, uart, Child::spawn_on(&program, stdin.into(), stdout.into())?))
    }

    /// Returns why QEMU has ended, if that is news.
    pub fn notice_death(&mut self) -> Option<Failure> {
        let (_, child) = self.running.take_if(|(mcu, _)| mcu.check().is_err())?;
        let failure = self.explain_exit(child);
        self.fail_uart(&failure);
        Some(failure)
    }

    fn explain_exit(&mut self, mut child: Child) -> Failure {
        let status = Handle::current()
            .block_on(async { tokio::time::timeout(EXIT_TIMEOUT, child.wait()).await });
        let failure = |summary, cause| Failure::new(ErrorType::ProbeUnavailable, summary, cause);
        if child.tail().contains(VirtualMcu::LOCK_UP) {
            self.locked_up = true;
            return failure(
                "the firmware locked the core up, which ends QEMU",
                "it faults in its fault handler, or has no vector table at address 0; QEMU is \
                 started again, and the core stays locked up until a reset",
            );
        }
        child.explain(match status.ok().and_then(Result::ok).and_then(|status| status.code()) {
            Some(supervisor::CANNOT_RUN) => failure(
                "a virtual MCU needs QEMU, which is not installed",
                "install it, on Debian with `sudo apt install qemu-system-arm`",
            ),
            _ => failure(
                "QEMU has ended or stopped answering",
                "it was killed, ran out of memory, or may not make code executable \
                 (systemd's MemoryDenyWriteExecute); it is started again",
            ),
        })
    }

    fn fail_uart(&self, failure: &Failure) {
        if let Some(line) = self.uart() {
            line.fail(failure.into());
        }
    }

    /// On a wire, what the old run did not take in would be gone after a reset.
    pub fn drop_input(&self) {
        if let Some(mut input) = self.input.as_ref() {
            // It ends in an error once there is no more.
            let _ = io::copy(&mut input, &mut io::sink());
        }
    }

    /// Makes the flash last beyond this QEMU.
    pub fn keep_flash(&self) {
        let Some(Ok(flash)) = self.running.as_ref().map(|(mcu, _)| mcu.flash_contents()) else {
            return;
        };
        let path = &self.facts.carried.flash_file;
        if let Err(cause) = carried::replace(path, &flash) {
            log::warn!("cannot write {}: {cause}", path.display());
        }
    }
}
