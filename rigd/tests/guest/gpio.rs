//! GPIO lines through the kernel's character device.
//!
//! This is a real card's driver, on a chip that reports no edges. QEMU has no GPIO card for a PC, so
//! the driver of the ACCES PCI-IDIO-16 is bound to a SCSI card that has plain memory where that card
//! has its registers.

use std::fs;

use rigd_testkit::{Daemon, text};
use serde_json::json;

use crate::system::exec;

in_guest![outputs_and_inputs_reach_the_registers_and_end_safe];

const CARD: &str = "0000:00:10.0";

const RIG: &str = r#"
power.ecu = { chip = "/dev/gpiochip0", line = 0 }
gpio.reset = { line = "OUT1", active_low = true }
gpio.alarm = { line = "IIN2", direction = "input" }
permissions.channel_write = true
"#;

/// The address of the outputs 0 to 7. The inputs 0 to 7 follow.
fn plug_in() -> u64 {
    let device = format!("/sys/bus/pci/devices/{CARD}");
    fs::write(format!("{device}/driver_override"), "pci-idio-16").unwrap();
    exec("modprobe gpio-pci-idio-16");
    let regions = fs::read_to_string(format!("{device}/resource")).unwrap();
    u64::from_str_radix(&regions.lines().nth(2).unwrap()[2..18], 16).unwrap()
}

fn outputs_and_inputs_reach_the_registers_and_end_safe() {
    let registers = plug_in();
    let outputs = || exec(&format!("busybox devmem {registers} 8")).trim().to_owned();
    let set = |channel| json!({"channel": channel, "value": true});
    let mut daemon = Daemon::start(RIG);
    assert_eq!(outputs(), "0x02");
    daemon.ok("channel_set", set("ecu.on"));
    daemon.ok("channel_set", set("reset"));
    assert_eq!(outputs(), "0x01");

    for (inputs, alarm) in [(4, true), (3, false)] {
        exec(&format!("busybox devmem {} 8 {inputs}", registers + 1));
        assert_eq!(daemon.ok("channel_read", json!({"channel": "alarm"}))["value"], alarm);
    }
    daemon.client().fails("channel_set", set("alarm"), "permission_denied");
    let second = Daemon::start(RIG);
    let busy = second.client().fails("channel_set", set("ecu.on"), "gpio_unavailable");
    assert!(text(&busy["summary"]).contains("busy"), "{busy}");
    drop(second);

    daemon.process.terminate().success();
    assert_eq!(outputs(), "0x02");
}
