//! A debug probe on USB, so that the USB code of probe-rs and of OpenOCD runs.

mod cmsis_dap;

use std::fs;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rigd_probe::VirtualMcu;
use rigd_testkit::{Daemon, Process, text, wait_until, workspace};
use serde_json::{Value, json};

use self::cmsis_dap::{CmsisDap, SERIAL};
use crate::usb::{Device, Identity, Interface};

in_guest![
    probe_rs_flashes_notices_a_crash_and_lets_the_chip_sleep,
    a_look_at_an_stm32_leaves_its_debug_clocks_as_they_were,
    openocd_is_the_flasher,
];

/// A blank nRF51822 in QEMU.
struct Board {
    mcu: VirtualMcu,
    uart: UnixStream,
    _qemu: Process,
}

impl Board {
    fn power_on() -> Self {
        let ((debugger, stdin), (uart, stdout)) =
            (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
        let mut qemu = Command::new(VirtualMcu::PROGRAM);
        let qemu = Process::spawn_with(qemu.args(VirtualMcu::ARGUMENTS), |qemu| {
            qemu.stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout));
        });
        uart.set_nonblocking(true).unwrap();
        Self { mcu: VirtualMcu::power_on(debugger, &[], false).unwrap(), uart, _qemu: qemu }
    }

    fn wait_for_text(&mut self, wanted: &str) {
        let mut heard = Vec::new();
        wait_until(wanted, || {
            let _ = self.uart.read_to_end(&mut heard);
            String::from_utf8_lossy(&heard).contains(wanted)
        });
    }
}

fn flash(daemon: &Daemon, name: &str) -> Value {
    let bytes = fs::read(workspace().join("rigs/virtual-mcu").join(name)).unwrap();
    let file = json!({"name": name, "data": STANDARD.encode(bytes)});
    let artifact = daemon.ok("artifact_upload", file)["artifact"].take();
    daemon.ok("flash_firmware", json!({"artifact": artifact}))
}

fn probe_rs_flashes_notices_a_crash_and_lets_the_chip_sleep() {
    let mut board = Board::power_on();
    // probe-rs lists this console adapter as a probe.
    let ftdi = Identity {
        vendor_id: 0x0403,
        product_id: 0x6014,
        product: "Single RS232-HS",
        serial: "FT1",
        ..Identity::default()
    };
    let serial = Interface { class: [0xff; 3], name: "console", driver: None };
    let _console = Device::plug_in(ftdi, serial, |_| Vec::new());
    let probe = CmsisDap::plug_in(board.mcu.probe());
    let daemon = Daemon::start("target.mcu.chip = 'nRF51822_xxAA'\npermissions.flash = true");
    assert_eq!(daemon.ok("probe_target", json!({}))["probe"]["serial"], SERIAL);

    assert_eq!(flash(&daemon, "fault.elf")["verified"], true);
    board.wait_for_text("fault 1.0 ready");
    let problem = |status: &Value| status["targets"][0]["problem"]["what"].to_string();
    daemon.wait_for_status("the crash", |status| problem(status).contains("(fault.c:11)"));
    wait_until("the probe to let go", || !probe.seen().is_debug_port_powered);

    drop(probe);
    let absent = daemon.client().fails("probe_target", json!({}), "probe_unavailable");
    assert!(text(&absent["summary"]).contains("may be a serial adapter"), "{absent}");
}

fn a_look_at_an_stm32_leaves_its_debug_clocks_as_they_were() {
    let board = Board::power_on();
    let probe = CmsisDap::plug_in(board.mcu.probe());
    let daemon = Daemon::start("target.mcu.chip = 'STM32F407VG'");
    // The nRF51 has no flash where an STM32 has, and so looks like one that is protected.
    daemon.client().fails("probe_target", json!({}), "read_protected");
    let seen = probe.seen();
    assert_eq!((seen.debug_clocks, seen.is_debug_port_powered), (vec![0b111, 0], false));
}

fn openocd_is_the_flasher() {
    let mut board = Board::power_on();
    let probe = CmsisDap::plug_in(board.mcu.probe());
    // With no work area OpenOCD runs no code of its own, whose BKPT would be a fault to QEMU.
    let openocd = "'openocd', '-c', 'gdb_port disabled; tcl_port disabled; telnet_port disabled', \
        '-c', 'set WORKAREASIZE 0', '-f', 'interface/cmsis-dap.cfg', '-f', 'target/nrf51.cfg', '-c'";
    let daemon = Daemon::start(&format!(
        "permissions = {{ flash = true, reset = true }}
        [target.mcu]
        driver = 'command'
        chip = 'nRF51822_xxAA'
        commands.flash = [{openocd}, 'program $::env(RIGD_HEX) verify exit']
        commands.reset = [{openocd}, 'init; reset run; shutdown']"
    ));
    assert_eq!(flash(&daemon, "app.elf")["backend"], "openocd");
    board.wait_for_text("app 1.0 ready");

    drop(probe);
    let failure = daemon.client().fails("reset_target", json!({}), "reset_failed");
    assert!(text(&failure["summary"]).contains("unable to find a matching CMSIS-DAP"), "{failure}");
}
