//! Bridges that work, hang, die or print rubbish. `python/bridge.py` plays them all.

use std::fs;
use std::process::Command;

use rigd_testkit::{Daemon, column, items, run, text, wait_until};
use serde_json::{Value, json};

use crate::support::{adapter_rig, bridge_requests, lease, mock_bridge};

/// Long enough for Python to start on a busy machine.
const TIMEOUT: &str = "timeout = '4s'\n";

fn play(daemon: &Daemon, trick: &str) {
    fs::write(daemon.bench.path("trick"), trick).unwrap();
}

fn pid(daemon: &Daemon) -> String {
    fs::read_to_string(daemon.bench.path("pid")).unwrap()
}

fn level(value: f64) -> Value {
    json!({"channel": "box.level", "value": value})
}

fn can_rig(keys: &str) -> String {
    let command = mock_bridge();
    format!(
        "permissions.can_write = true\n[can.body]\ndriver = 'bridge'\ncommand = {command}\n{keys}"
    )
}

#[test]
#[ignore = "needs Python"]
fn an_adapter_that_fails_gives_a_named_error_with_its_stderr_and_is_restarted() {
    let daemon = Daemon::start(&format!("{}adapter.box.{TIMEOUT}", adapter_rig()));
    let mut client = daemon.client();
    for (trick, error_type, restarts) in [
        ("die", "bridge_exited", true),
        ("hang", "bridge_timeout", true),
        ("babble", "bridge_invalid_response", true),
        ("flood", "bridge_invalid_response", true),
        ("ramble", "bridge_invalid_response", true),
        ("misshape", "bridge_invalid_response", true),
        ("convert", "bridge_invalid_response", true),
        ("clamp", "instrument_error", false),
        ("decline", "bridge_error", false),
        ("complain", "bridge_error", false),
    ] {
        let before = pid(&daemon);
        play(&daemon, trick);
        let failure = client.fails("channel_set", level(5.0), error_type);
        assert!(!text(&failure["summary"]).contains('\x1b'), "{failure}");
        assert!(!restarts || text(&failure["stderr_tail"]).contains(trick), "{failure}");
        assert!(trick != "decline" || failure["backend_error_type"] == "relay_stuck", "{failure}");
        assert_eq!(fs::exists(format!("/proc/{before}")).unwrap(), !restarts, "{trick}");
        client.ok("channel_set", level(6.0));
    }
    play(&daemon, "chat");
    client.ok("channel_set", level(7.0));
}

#[test]
#[ignore = "needs Python"]
fn the_next_call_learns_that_an_idle_adapter_died_with_its_fault() {
    let daemon = Daemon::start(&adapter_rig());
    daemon.ok("fault_inject", json!({"fault": "open"}));
    let before = pid(&daemon);
    run(Command::new("sh").args(["-c", &format!("kill -9 {before}")])).success();
    let status = daemon.wait_for_status("the restart", |it| it["gaps"][0]["to"].is_number());
    assert_eq!(status["jobs"], json!([]));
    let read = json!({"channel": "box.level"});
    daemon.client().fails("channel_read", read.clone(), "bridge_exited");
    assert_eq!(daemon.ok("channel_read", read)["value"], 1.0);
}

#[test]
fn a_bridge_that_cannot_start_is_named_and_nothing_stands_in_for_it() {
    let daemon = Daemon::start(
        "adapter.box = { command = ['./absent'], channels.level = {}, unbounded = true }
        can.body = { driver = 'bridge', command = ['./absent'] }
        permissions = { can_write = true, channel_write = true }",
    );
    let mut client = daemon.client();
    let failure = client.fails("channel_set", level(1.0), "bridge_start_failed");
    assert!(text(&failure["summary"]).contains("./absent"), "{failure}");
    client.fails("can_send", json!({"bus": "body", "id": 1}), "bridge_start_failed");
    assert_eq!(column(&daemon.history("body").gaps, "cause"), json!(["unplugged"]));
}

#[test]
#[ignore = "needs Python"]
fn a_can_bridge_carries_frames_both_ways_and_counts_those_it_garbles() {
    let mut daemon = Daemon::start(&can_rig("interface = 'PCAN_USBBUS1'\nfd = true"));
    let sent =
        daemon.ok("can_send", json!({"bus": "body", "id": "0x123", "data": "01ff", "count": 40}));
    assert_eq!(sent["sent"], 40);
    let requests = bridge_requests(&daemon);
    assert_eq!(requests[0]["params"]["channel"], "PCAN_USBBUS1");
    let frame = json!({
        "id": 0x123, "id_hex": "0x123", "extended": false, "rtr": false, "data_hex": "01ff", "dlc": 2,
    });
    assert_eq!(requests[1]["params"]["frame"], frame);
    wait_until("the answers", || daemon.history("body").frames.len() == 80);

    let inbox = json!([
        {"frame_id": "0x18FEF100", "hex": "AA BB"}, {"id": 5, "rtr": true}, {"id": "7", "data_hex": "00".repeat(12)},
        {"data_hex": "00"}, {"id": 1, "data_hex": "0"}, "frame", {"id": 2, "hex": "11", "dlc": 8},
    ]);
    fs::write(daemon.bench.path("new"), inbox.to_string()).unwrap();
    fs::rename(daemon.bench.path("new"), daemon.bench.path("inbox")).unwrap();
    wait_until("the frames", || daemon.history("body").frames.len() == 83);
    let history = daemon.history("body");
    assert_eq!(history.frames.iter().filter(|frame| frame["origin"] == "rig").count(), 40);
    let last = &history.frames[80..];
    assert_eq!(column(last, "id"), json!([0x18fe_f100, 5, 7]));
    let flags = ["extended", "remote", "fd"].map(|flag| column(last, flag));
    assert_eq!(
        json!(flags),
        json!([[true, false, false], [false, true, false], [false, false, true]])
    );
    let garbled = history.gaps.iter().find(|gap| gap["cause"] == "bad_frame");
    assert_eq!(garbled.unwrap()["lost"], 4);

    daemon.process.terminate().success();
    assert_eq!(bridge_requests(&daemon).pop().unwrap()["method"], "close");
}

#[test]
#[ignore = "needs Python"]
fn a_can_bridge_that_fails_is_a_named_error_and_a_gap_and_is_restarted() {
    let daemon = Daemon::start(&can_rig(TIMEOUT));
    let (mut client, send) = (daemon.client(), json!({"bus": "body", "id": 1}));
    for (trick, error_type) in
        [("decline", "bridge_error"), ("die", "bridge_exited"), ("hang", "bridge_timeout")]
    {
        play(&daemon, trick);
        client.fails("can_send", send.clone(), error_type);
        daemon.wait_for_bus("body", "to be up", |bus| bus["state"] == "up");
        client.ok("can_send", send.clone());
    }
    let history = daemon.history("body");
    assert_eq!(history.frames.iter().filter(|frame| frame["origin"] == "rig").count(), 3);
    assert!(history.gaps.len() >= 2, "{history:?}");
}

#[test]
#[ignore = "needs Python"]
fn nothing_is_sent_to_the_bridge_of_a_listen_only_bus() {
    let daemon = Daemon::start(&can_rig("listen_only = true"));
    daemon.client().fails("can_send", json!({"bus": "body", "id": 1}), "permission_denied");
    let requests = bridge_requests(&daemon);
    assert_eq!(column(&requests, "method"), json!(["open"]));
    assert_eq!(requests[0]["params"]["listen_only"], true);
    assert!(items(&daemon.status()["buses"])[0]["listen_only"] == true);
}

#[test]
#[ignore = "needs Python"]
fn the_holder_learns_of_a_loss_that_somebody_elses_read_ran_into() {
    let daemon = Daemon::start(&adapter_rig());
    let token = lease(&daemon, "ci", "10m");
    daemon.ok("fault_inject", json!({"fault": "open", "lease": token}));
    play(&daemon, "die");
    daemon.client().fails("channel_read", json!({"channel": "box.level"}), "bridge_exited");
    daemon.ok("channel_read", json!({"channel": "box.level"}));
    let own_read = json!({"channel": "box.level", "lease": token});
    daemon.client().fails("channel_read", own_read.clone(), "bridge_exited");
    daemon.ok("channel_read", own_read);
}

#[test]
#[ignore = "needs Python"]
fn frames_that_wait_for_a_slow_bridge_are_not_sent_after_a_stop() {
    let daemon = Daemon::start(&can_rig("timeout = '60s'"));
    play(&daemon, "dawdle");
    let mut client = daemon.client();
    let call = client.begin_call("can_send", json!({"bus": "body", "id": 1, "count": 40}));
    wait_until("the first frame", || bridge_requests(&daemon).len() == 2);
    daemon.ok("rig_stop", json!({}));
    assert_eq!(client.finish_call(call)["error_type"], "interrupted");
    fs::write(daemon.bench.path("go"), "").unwrap();
    client.ok("rig_resume", json!({}));
    client.ok("can_send", json!({"bus": "body", "id": 2}));
    let sent =
        bridge_requests(&daemon).into_iter().skip(1).map(|it| it["params"]["frame"]["id"].clone());
    assert_eq!(Value::from_iter(sent), json!([1, 2]));
}

#[test]
#[ignore = "needs Python"]
fn frames_that_a_bridge_hands_over_late_have_a_gap() {
    let daemon = Daemon::start(&can_rig("timeout = '60s'"));
    let mut client = daemon.client();
    // A busy machine can stretch the delay into an outage, which is a gap of another cause.
    wait_until("a delay that is no outage", || {
        let _ = fs::remove_file(daemon.bench.path("go"));
        play(&daemon, "dawdle");
        let call = client.begin_call("can_send", json!({"bus": "body", "id": 1}));
        wait_until("the delay", || !daemon.bench.path("trick").exists());
        std::thread::sleep(std::time::Duration::from_millis(210));
        fs::write(daemon.bench.path("go"), "").unwrap();
        let cursor = client.finish_call(call)["cursor"].take();
        client.ok("expect", json!({"id": 2, "cursor": cursor, "within": "30s"}));
        let never = json!({"id": 3, "cursor": cursor, "never": "1ms"});
        let unjudged = client.fails("expect", never, "inconclusive");
        items(&unjudged["gaps"]).iter().any(|gap| gap["cause"] == "bridge_late")
    });
}
