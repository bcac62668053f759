//! USB serial adapters behind `cdc_acm`, `ftdi_sio` and `cp210x`.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::thread;
use std::time::Duration;

use rigd_testkit::{Daemon, column, count, items, wait_until};
use serde_json::{Value, json};

use crate::usb::{AcmPort, Device, Identity, Interface, Request};

in_guest![
    a_port_that_counts_nothing_has_a_gap_only_when_rigd_has_stalled,
    an_ftdi_hands_bytes_over_at_once_and_a_falling_line_is_no_loss,
    a_cp210x_counts_only_with_parity,
];

const ACM: Identity =
    Identity { vendor_id: 0x1209, product_id: 1, release: 0, product: "Console", serial: "1" };

fn port(daemon: &Daemon) -> Value {
    daemon.status()["ports"][0].clone()
}

/// The causes of the console's gaps, once it has received this many bytes.
fn gaps_after(daemon: &Daemon, bytes: u64) -> Value {
    daemon.wait_for_status("the bytes", |status| count(&status["ports"][0]["bytes"]) >= bytes);
    column(items(&daemon.ok("uart_read", json!({"port": "console", "cursor": 0}))["gaps"]), "cause")
}

/// Returns the device and its path on the host.
fn plug_in(
    driver: &'static str,
    identity: Identity,
    answer: impl FnMut(Request) -> Vec<u8> + Send + 'static,
) -> (Device, String) {
    let interface = Interface { class: [0xff; 3], name: driver, driver: Some(driver) };
    let device = Device::plug_in(identity, interface, answer);
    let path = format!("/dev/{}", device.name_on_host("", "ttyUSB"));
    wait_until("the port's device file", || Path::new(&path).exists());
    (device, path)
}

fn a_port_that_counts_nothing_has_a_gap_only_when_rigd_has_stalled() {
    const BURST: [u8; 6000] = [b'x'; 6000];
    let mut acm = AcmPort::plug_in(ACM);
    let rig = |baud| {
        format!(
            "permissions.uart_write = true\nuart.console = {{ device = {:?}, baud = {baud} }}",
            acm.path
        )
    };
    let (nominal, fast) = (rig(300), rig(921_600));

    // A device whose baud rate is only nominal sends faster than any line of that rate could.
    let daemon = Daemon::start(&nominal);
    let sees = json!({"errors": false, "overruns": false, "timestamps": "rigd"});
    assert_eq!(
        [&port(&daemon)["kernel_driver"], &port(&daemon)["sees"]],
        [&json!("cdc_acm"), &sees]
    );
    daemon.ok("uart_write", json!({"port": "console", "text": "hello"}));
    let mut heard = [0; 5];
    acm.far_end.read_exact(&mut heard).unwrap();
    assert_eq!(&heard, b"hello");
    acm.far_end.write_all(&BURST).unwrap();
    assert_eq!(gaps_after(&daemon, 6000), json!([]));
    drop(daemon);

    let mut daemon = Daemon::start(&fast);
    daemon.process.pause();
    acm.far_end.write_all(&BURST).unwrap();
    // The stall must be longer than the line needs to fill the kernel's buffer.
    thread::sleep(Duration::from_millis(500));
    daemon.process.resume();
    assert_eq!(gaps_after(&daemon, 6000)[0], "uart_overrun");

    drop(acm);
    daemon.wait_for_status("its absence", |status| status["ports"][0]["state"] == "unavailable");
    let _acm = AcmPort::plug_in(ACM);
    daemon.wait_for_status("its return", |status| status["ports"][0]["state"] == "open");
}

fn an_ftdi_hands_bytes_over_at_once_and_a_falling_line_is_no_loss() {
    const SET_LATENCY_TIMER: u8 = 9;
    const OVERRUN: u8 = 0x02;
    const FRAMING_ERROR: u8 = 0x08;
    const BREAK: u8 = 0x10;
    let latency = Arc::new(AtomicU16::new(0));
    let timer = Arc::clone(&latency);
    let ft232r = Identity { vendor_id: 0x0403, product_id: 0x6001, release: 0x600, ..ACM };
    let (device, path) = plug_in("ftdi_sio", ft232r, move |request| {
        if request.request == SET_LATENCY_TIMER {
            timer.store(request.value, Ordering::SeqCst);
        }
        // Among what the host reads is the timer, which starts at 16 ms.
        vec![16, 0]
    });
    // The rail takes as long to switch as the file `slow` is there.
    let folder = tempfile::tempdir().unwrap();
    let [slow, switching] = ["slow", "switching"].map(|name| folder.path().join(name));
    let switch = format!("while [ -e {slow:?} ]; do touch {switching:?}; sleep .05; done");
    let daemon = Daemon::start(&format!(
        "permissions.channel_write = true
        uart.console.device = '{path}'
        power.dut = {{ driver = 'command', on = ['true'], off = ['sh', '-c', '{switch}'], timeout = '60s' }}"
    ));
    wait_until("the latency timer", || latency.load(Ordering::SeqCst) == 1);
    assert_eq!(
        port(&daemon)["sees"],
        json!({"errors": true, "overruns": true, "timestamps": "rigd"})
    );

    // Each packet begins with the state of the modem lines and that of the line.
    let mut bytes = 0;
    let mut gaps_with = |line_status: u8| {
        assert!(device.endpoints().send(&[0x01, 0x60 | line_status, 0]));
        bytes += 1;
        gaps_after(&daemon, bytes)
    };
    assert_eq!(gaps_with(BREAK | FRAMING_ERROR), json!([]));

    daemon.ok("channel_set", json!({"channel": "dut.on", "value": true}));
    fs::write(&slow, "").unwrap();
    let mut client = daemon.client();
    let call = client.begin_call("channel_set", json!({"channel": "dut.on", "value": false}));
    wait_until("the rail to be switching", || switching.exists());
    assert_eq!(gaps_with(FRAMING_ERROR), json!([]));
    fs::remove_file(&slow).unwrap();
    assert_eq!(client.finish_call(call)["ok"], true);

    wait_until("a framing error to count again", || gaps_with(FRAMING_ERROR) != json!([]));
    assert_eq!(gaps_with(OVERRUN), json!(["uart_error", "uart_overrun"]));
}

fn a_cp210x_counts_only_with_parity() {
    let cp2102 = Identity { vendor_id: 0x10c4, product_id: 0xea60, ..ACM };
    let (_device, path) = plug_in("cp210x", cp2102, |_| vec![0; 64]);
    for (parity, counts) in [("none", false), ("even", true)] {
        let daemon =
            Daemon::start(&format!("uart.console = {{ device = '{path}', parity = '{parity}' }}"));
        let port = port(&daemon);
        assert_eq!([&port["state"], &port["kernel_driver"]], ["open", "cp210x"], "{port}");
        assert_eq!(port["sees"]["overruns"], counts, "{port}");
    }
}
