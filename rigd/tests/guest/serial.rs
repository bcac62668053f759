//! Serial devices that vanish, and a UART with modem lines: QEMU's 16550.

use std::fs;
use std::os::unix::fs::symlink;

use rigd_testkit::{Bench, Daemon, Pty, column, items, run};
use serde_json::json;

use crate::system::{as_nobody, assert_not_spinning, command};

in_guest![
    a_device_is_absent_comes_vanishes_and_returns,
    an_open_port_is_closed_to_other_programs,
    dtr_and_rts_are_as_the_rig_file_says,
];

fn a_device_is_absent_comes_vanishes_and_returns() {
    let daemon = Bench::new("uart.console.device = 'by-id'\npermissions.uart_write = true").start();
    let name = daemon.bench.path("by-id");
    let wait_for_state = |state: &str| {
        daemon.wait_for_status(state, |status| status["ports"][0]["state"] == state);
    };
    let mut client = daemon.client();
    let write = json!({"port": "console", "text": "hello"});
    // It comes back under another number, and only its name by id is stable.
    for mut device in [Pty::open(), Pty::open()] {
        client.fails("uart_write", write.clone(), "port_unavailable");
        assert_not_spinning(&daemon);
        symlink(device.path(), &name).unwrap();
        wait_for_state("open");

        let written = client.ok("uart_write", write.clone());
        assert_eq!(device.wait_for_text("hello"), "hello");
        device.write(b"boot;");
        let cursor = &written["cursor"];
        client.ok(
            "uart_read",
            json!({"port": "console", "cursor": cursor, "until": ";", "wait": 30}),
        );

        fs::remove_file(&name).unwrap();
        drop(device);
        wait_for_state("unavailable");
    }
    daemon.wait_for_status("the third gap", |status| status["ports"][0]["gaps"] == 3);
    let read = client.ok("uart_read", json!({"port": "console", "cursor": 0}));
    assert_eq!(read["text"], "boot;boot;");
    let gaps = items(&read["gaps"]);
    assert_eq!(column(gaps, "cause"), json!(vec!["unplugged"; 3]));
    assert_eq!(
        gaps.iter().map(|gap| gap["to"].is_null()).collect::<Vec<_>>(),
        [false, false, true]
    );
}

fn an_open_port_is_closed_to_other_programs() {
    // Root may open even an exclusive terminal.
    let open = || run(&mut command(&format!("{} stty -F /dev/ttyS1", as_nobody(&[]))));
    let mut daemon = Daemon::start("uart.console.device = '/dev/ttyS1'");
    let refused = open();
    assert!(refused.stderr.contains("busy"), "{refused:?}");
    daemon.process.terminate().success();
    open().success();
}

fn dtr_and_rts_are_as_the_rig_file_says() {
    for (dtr, rts) in [(false, false), (true, false), (false, true), (true, true)] {
        let rig = format!("uart.console = {{ device = '/dev/ttyS1', dtr = {dtr}, rts = {rts} }}");
        let daemon = Daemon::start(&rig);
        assert_eq!(daemon.status()["ports"][0]["state"], "open");
        let ports = fs::read_to_string("/proc/tty/driver/serial").unwrap();
        let lines = ports.lines().find(|line| line.starts_with("1:")).unwrap();
        assert_eq!((lines.contains("DTR"), lines.contains("RTS")), (dtr, rts), "{lines}");
    }
}
