//! RTT as a port.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_firmware::{Format, Image};
use rigd_testkit::{Client, Daemon, column, items, text, wait_for};
use serde_json::{Value, json};

use super::{ask, example, flash_example, qemu_of, rig, running_app, with_file};

fn wait_for_gap(client: &mut Client, cursor: &Value, cause: &str) -> Value {
    wait_for(cause, || {
        let read = client.ok("uart_read", json!({"port": "rtt", "cursor": cursor}));
        items(&column(items(&read["gaps"]), "cause")).contains(&cause.into()).then_some(read)
    })
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn it_is_written_and_read_across_the_ends_of_its_rings() {
    let (_daemon, mut client) = running_app(&rig("", ""));
    // Longer than the ring to the firmware, and in all more than the ring from it holds.
    let padded = format!("{}version", "\n".repeat(100));
    for round in 0..90 {
        let answer =
            ask(&mut client, "rtt", if round == 0 { &padded } else { "version" }, "1.0\r\n");
        assert!(text(&answer["text"]).ends_with("version 1.0\r\n"), "{answer}");
        assert_eq!(answer["gaps"], json!([]));
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn output_that_the_firmware_may_have_dropped_is_a_gap() {
    let (daemon, mut client) = running_app(&rig("", ""));
    let cursor = daemon.status()["cursor"].take();
    ask(&mut client, "rtt", "flood", "no play");
    let read = wait_for_gap(&mut client, &cursor, "rtt_overflow");
    assert!(text(&read["text"]).matches("no play").count() < 200);

    ask(&mut client, "console", "restart", "ready");
    wait_for_gap(&mut client, &read["cursor"], "rtt_interrupted");
    ask(&mut client, "rtt", "version", "version 1.0");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn without_an_elf_the_control_block_is_searched_for() {
    let daemon = Daemon::start(&rig("", ""));
    let mut client = daemon.client();
    for (name, banner) in [("fault.elf", "fault 1.0 started"), ("app.elf", "app 1.0 started")] {
        let image = Image::parse(&example(name), Format::Elf, None).unwrap();
        let arguments = json!({"address": 0, "port": "rtt", "until": "started", "wait": "50s"});
        let call = with_file(&mut client, "a.bin", &image.segments[0].data, arguments);
        assert_eq!(client.ok("flash_firmware", call)["boot"]["text"], banner);
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn defmt_is_decoded_and_a_damaged_frame_is_only_a_gap() {
    let daemon = Daemon::start(&rig("", ""));
    let mut client = daemon.client();
    let cursor = flash_example(&mut client, "defmt.elf")["cursor"].take();
    let read = json!({"port": "rtt", "cursor": cursor, "until": "mV\n", "wait": "50s"});
    let read = client.ok("uart_read", read);
    assert_eq!(read["text"], "INFO booted\nWARN supply at 3300 mV\n");

    // The firmware passes these on: a message that it does not have, and a list of four billion
    // values, for which the decoder asks for more memory than there is.
    for frame in ["637e00", "03ffffffff0202e40c7100"] {
        let cursor =
            client.ok("uart_write", json!({"port": "console", "hex": frame}))["cursor"].take();
        wait_for_gap(&mut client, &cursor, "rtt_interrupted");
        client.ok("uart_write", json!({"port": "console", "hex": "017e00"}));
        let read = json!({"port": "rtt", "cursor": cursor, "until": "\n", "wait": "50s"});
        assert_eq!(client.ok("uart_read", read)["text"], "INFO booted\n");
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_channel_that_the_firmware_lacks_is_a_problem() {
    let more = "[uart.other]\ndriver = 'rtt'\ntarget = 'mcu'\nchannel = 1";
    let (daemon, mut client) = running_app(&(rig("", "") + more));
    daemon.wait_for_status("the problem", |status| {
        text(&status["summary"]).contains("no RTT channel 1")
    });
    client.fails("uart_write", json!({"port": "other", "text": "a"}), "port_unavailable");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_probe_that_hangs_is_a_gap_and_not_silence() {
    let (daemon, mut client) = running_app(&rig("", ""));
    let (qemu, cursor) =
        (Pid::from_raw(qemu_of(&daemon).cast_signed()), daemon.status()["cursor"].take());
    kill(qemu, Signal::SIGSTOP).unwrap();
    // This is over long before the gap is entered, and has to wait for it.
    client.fails(
        "expect",
        json!({"port": "rtt", "silence": "300ms", "since": "0s"}),
        "inconclusive",
    );
    wait_for_gap(&mut client, &cursor, "unplugged");
    assert_eq!(daemon.status()["ports"][1]["problem"]["what"], "the probe hangs");
    kill(qemu, Signal::SIGCONT).unwrap();
    daemon.wait_for_status("RTT to work", |status| status["ports"][1]["state"] == "open");
    ask(&mut client, "rtt", "version", "version 1.0");
}
