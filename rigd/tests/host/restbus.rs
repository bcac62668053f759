//! Cyclic sends, judged by the frames that were recorded.

mod declared;
mod faults;

use std::fs;

use rigd_testkit::{Bench, Daemon, column, count, float, items, run, text, wait_for, wait_until};
use serde_json::{Value, json};

use crate::support::{events, mock_bridge};

const DBC: &str = r#"
BO_ 256 Pedal: 3 Body
 SG_ Travel : 0|8@1+ (1,0) [0|100] "%" Dut
 SG_ Alive : 8|4@1+ (1,0) [0|15] "" Dut
 SG_ Sum : 16|8@1+ (1,0) [0|255] "" Dut
BO_ 272 Lamp: 1 Body
 SG_ Mode : 0|2@1+ (1,0) [0|3] "" Dut
BO_ 288 Horn: 1 Body
 SG_ Loud : 0|1@1+ (1,0) [0|1] "" Dut
BO_ 512 Speed: 1 Wheels
 SG_ Kph : 0|8@1+ (1,0) [0|0] "" Dut
BO_ 768 Answer: 1 Dut
 SG_ State : 0|8@1+ (1,0) [0|0] "" Body
BA_DEF_ BO_ "GenMsgCycleTime" INT 0 65535;
BA_ "GenMsgCycleTime" BO_ 256 10;
BA_ "GenMsgCycleTime" BO_ 272 20;
BA_ "GenMsgCycleTime" BO_ 512 20;
BA_ "GenMsgCycleTime" BO_ 768 20;
VAL_ 272 Mode 0 "Off" 1 "On" 2 "Blink";
"#;
const PEDAL: u32 = 0x100;
const VIRTUAL: &str = "driver = 'virtual'";

fn rig(driver: &str) -> String {
    format!(
        "permissions = {{ can_write = true, fault_inject = true }}
        can.other.driver = 'virtual'
        [can.body]
        {driver}
        dbc = ['body.dbc']
        protect.Pedal = {{ counter = 'Alive', checksum = 'Sum', algorithm = 'sum' }}"
    )
}

fn bench(driver: &str) -> Bench {
    let bench = Bench::new(&rig(driver));
    fs::write(bench.path("body.dbc"), DBC).unwrap();
    bench
}

fn frames(daemon: &Daemon, id: u32, cursor: &Value) -> Vec<Value> {
    let call = json!({"bus": "body", "ids": [id], "cursor": cursor, "limit": 10_000});
    items(&daemon.ok("can_read", call)["frames"]).to_vec()
}

fn at_least(daemon: &Daemon, wanted: usize, id: u32, cursor: &Value) -> Vec<Value> {
    wait_for("cyclic frames", || Some(frames(daemon, id, cursor)).filter(|it| it.len() >= wanted))
}

fn now(daemon: &Daemon) -> Value {
    daemon.status()["cursor"].clone()
}

/// The travel, the counter, and whether the checksum is right.
fn pedal(frame: &Value) -> (u8, u8, bool) {
    let [_, travel, alive, sum] =
        u32::from_str_radix(text(&frame["data"]), 16).unwrap().to_be_bytes();
    (travel, alive, travel.wrapping_add(alive) == sum)
}

fn assert_intact(frames: &[Value]) {
    for pair in frames.windows(2) {
        let ((_, before, _), (_, after, is_right)) = (pedal(&pair[0]), pedal(&pair[1]));
        assert!(is_right && after == (before + 1) % 16 && pair[1]["origin"] == "rig", "{pair:?}");
    }
}

/// Lets another message go out a few times, which shows that time has passed.
fn assert_silent(daemon: &Daemon, id: u32, cursor: &Value) {
    let witness = daemon.ok("sim_start", json!({"message": "Speed"}));
    at_least(daemon, 4, 0x200, &witness["cursor"]);
    assert_eq!(frames(daemon, id, cursor), [] as [Value; 0]);
}

fn has_transmit_thread(daemon: &Daemon) -> bool {
    let name = |id| fs::read_to_string(format!("/proc/{}/task/{id}/comm", daemon.process.id()));
    daemon.process.thread_ids().into_iter().flat_map(name).any(|name| name.starts_with("tx-"))
}

fn is_sent_changed_and_stopped(daemon: &Daemon) {
    assert!(!has_transmit_thread(daemon));
    let started = daemon.ok("sim_start", json!({"message": "pedal", "signals": {"Travel": 20}}));
    at_least(daemon, 20, PEDAL, &started["cursor"]);
    assert!(has_transmit_thread(daemon));
    let set = daemon.ok("signal_set", json!({"signal": "Travel", "value": 60}));
    assert_eq!(set["job"], started["job"]);
    wait_until("the new value", || {
        frames(daemon, PEDAL, &set["cursor"]).iter().any(|frame| pedal(frame).0 == 60)
    });
    daemon.ok("job_stop", json!({"job": started["job"]}));
    let end = now(daemon);
    let all = frames(daemon, PEDAL, &started["cursor"]);
    assert_eq!(pedal(&all[0]), (20, 0, true));
    // On a busy computer a bridge can fall behind, and its counter then shows what it has lost.
    if events(daemon, "action").iter().any(|it| it.to_string().contains("send_queue_full")) {
        assert!(all.iter().all(|frame| pedal(frame).2));
    } else {
        assert_intact(&all);
    }
    wait_until("the thread to end", || !has_transmit_thread(daemon));
    assert_silent(daemon, PEDAL, &end);
}

#[test]
fn a_message_is_sent_changed_and_stopped_on_a_virtual_bus() {
    is_sent_changed_and_stopped(&bench(VIRTUAL).start());
}

#[test]
#[ignore = "needs Python"]
fn a_message_is_sent_on_a_bridge_and_what_that_declines_is_counted() {
    let daemon = bench(&format!("driver = 'bridge'\ncommand = {}", mock_bridge())).start();
    is_sent_changed_and_stopped(&daemon);
    fs::write(daemon.bench.path("next"), "decline").unwrap();
    fs::rename(daemon.bench.path("next"), daemon.bench.path("trick")).unwrap();
    let status = daemon.wait_for_status("a refusal", |it| count(&it["restbus"][0]["refused"]) > 0);
    assert!(text(&status["summary"]).contains("body refused"), "{status}");
}

#[test]
fn nodes_are_chosen_by_name_and_a_slip_sends_nothing() {
    let daemon = bench(VIRTUAL).start();
    let slip = daemon.client().fails("sim_start", json!({"all_but": "Dutt"}), "invalid_argument");
    assert!(text(&slip["summary"]).contains("did you mean `Dut`?"), "{slip}");
    let node = daemon.ok("sim_start", json!({"node": "Body"}));
    assert_eq!(node["messages"], json!(["Pedal", "Lamp"]));
    assert_eq!(node["skipped"], json!({"Horn": "the DBC gives it no cycle time"}));
    daemon.ok("sim_start", json!({"all_but": ["Dut"]}));
    let sent = column(items(&daemon.status()["restbus"]), "messages");
    assert_eq!(sent, json!([["Pedal", "Lamp"], ["Speed"]]));
    assert_silent(&daemon, 0x300, &json!(0));
    assert_intact(&at_least(&daemon, 5, PEDAL, &json!(0)));
}

#[test]
fn setting_a_signal_starts_its_message_with_that_value() {
    let daemon = bench(VIRTUAL).start();
    let set = daemon.ok("signal_set", json!({"signal": "Lamp.Mode", "value": "blink"}));
    assert_eq!(at_least(&daemon, 1, 0x110, &set["cursor"])[0]["data"], "02");
    let ramp = json!({"ramp": {"from": 10, "to": 90.0, "over": 0.1}});
    let set = daemon.ok("signal_set", json!({"signal": "Travel", "value": ramp}));
    let all = at_least(&daemon, 12, PEDAL, &set["cursor"]);
    let travel = Vec::from_iter(all.iter().map(|frame| pedal(frame).0));
    assert!(travel.is_sorted() && (travel[0], travel[11]) == (10, 90), "{travel:?}");
}

#[test]
fn what_cannot_be_sent_is_refused_with_its_cause() {
    let daemon = bench(VIRTUAL).start();
    let set = |value| ("signal_set", json!({"signal": "Travel", "value": value}));
    for ((tool, call), cause) in [
        (set(json!(101)), "its range is 0 to 100"),
        (set(json!({"sine": {"min": 0, "max": 101, "period": "1s"}})), "its range is 0 to 100"),
        (set(json!({"sine": {"min": 0, "max": 1, "period": 0}})), "not from 1ms"),
        (set(json!({"steps": {"values": [], "every": "1s"}})), "is 0"),
        (set(json!({"rmp": {}})), "did you mean `ramp`?"),
        (("signal_set", json!({"signal": "Mode", "value": "Dim"})), "Off, On, Blink"),
        (("signal_set", json!({"signal": "Alive", "value": 1})), "which the rig fills in"),
        (("sim_start", json!({})), "exactly one of"),
        (("sim_start", json!({"message": "Lamp", "period": "10us"})), "not from 1ms"),
        (("sim_start", json!({"message": "Lamp", "bus": "other"})), "has no DBC"),
        (("sim_start", json!({"node": "Wheels", "signals": {"Mode": 1}})), "none of the messages"),
    ] {
        let refusal = daemon.client().fails(tool, call, "invalid_argument");
        assert!(text(&refusal["summary"]).contains(cause), "{refusal}");
    }
    assert_eq!(daemon.status()["jobs"], json!([]));
}

#[test]
fn a_stall_is_counted_and_does_not_end_in_a_burst() {
    let mut daemon = bench(VIRTUAL).start();
    let cursor = daemon.ok("sim_start", json!({"message": "Pedal"}))["cursor"].clone();
    at_least(&daemon, 1, PEDAL, &cursor);
    daemon.process.pause();
    std::thread::sleep(std::time::Duration::from_millis(300));
    daemon.process.resume();
    let status = daemon.wait_for_status("misses", |it| count(&it["restbus"][0]["missed"]) >= 28);
    assert!(text(&status["summary"]).contains("missed"), "{status}");
    daemon.ok("job_stop", json!({}));
    let all = frames(&daemon, PEDAL, &cursor);
    assert_intact(&all);
    let span = float(&all[all.len() - 1]["timestamp"]) - float(&all[0]["timestamp"]);
    assert!(all.len() as f64 <= span / 0.01 - 20.0, "{} frames in {span} s", all.len());
    assert!(events(&daemon, "action").iter().any(|it| it.to_string().contains("sends_missed")));
}

#[test]
fn can_send_fills_in_what_is_declared_and_counts_only_its_own_frames() {
    let daemon = bench(VIRTUAL).start();
    let send = |signals, count| {
        let call = json!({"bus": "body", "message": "Pedal", "signals": signals, "count": count});
        daemon.ok("can_send", call)
    };
    send(json!({"Travel": 5}), 1);
    assert_eq!(send(json!({"Travel": 5}), 20)["sent"], 20);
    let all = at_least(&daemon, 21, PEDAL, &json!(0));
    assert_intact(&all);
    assert_eq!(send(json!({"Travel": 5, "Alive": 2}), 1)["data"], "050207");
    assert_eq!(send(json!({"Sum": 255}), 1)["data"], "0003ff");

    daemon.ok("sim_start", json!({"message": "Lamp", "period": "1ms"}));
    let twins = daemon.ok("can_send", json!({"bus": "body", "message": "Lamp", "count": 2000}));
    assert_eq!(twins["sent"], 2000);
    assert!(frames(&daemon, 0x110, &twins["cursor"]).len() >= 2000);
}

#[test]
fn a_reload_stops_only_the_jobs_whose_messages_changed() {
    let mut daemon = bench(VIRTUAL).start();
    daemon.ok("sim_start", json!({"message": "Pedal"}));
    daemon.ok("sim_start", json!({"message": "Lamp"}));
    fs::write(daemon.bench.path("rig.toml"), rig(VIRTUAL).replace("'sum'", "'xor'")).unwrap();
    daemon.process.hang_up();
    daemon.wait_for_status("one job", |it| column(items(&it["jobs"]), "name") == json!(["Lamp"]));
}

#[test]
fn a_slip_in_a_declaration_is_reported_with_its_line() {
    let bench = bench(VIRTUAL);
    for (right, wrong, message) in [
        ("'Alive'", "'Alife'", "line 6: can.body.protect.Pedal.counter: Pedal has no signal Alife"),
        ("protect.Pedal", "protect.Pedl", "did you mean `Pedal`?"),
    ] {
        fs::write(bench.path("rig.toml"), rig(VIRTUAL).replace(right, wrong)).unwrap();
        let log = run(&mut bench.rigd()).stderr;
        assert!(log.contains(message), "{log}");
    }
}

#[test]
fn one_message_stops_while_the_rest_of_its_job_goes_on() {
    let daemon = bench(VIRTUAL).start();
    let job = daemon.ok("sim_start", json!({"node": "Body"}))["job"].take();
    assert_eq!(daemon.ok("job_stop", json!({"message": "lamp"}))["stopped"], json!([]));
    let status = daemon.status();
    assert_eq!(status["restbus"][0]["messages"], json!(["Pedal"]));
    at_least(&daemon, 6, PEDAL, &status["cursor"]);
    assert_eq!(frames(&daemon, 0x110, &status["cursor"]), Vec::<Value>::new());

    assert_eq!(daemon.ok("job_stop", json!({"message": "Lamp"}))["stopped"], json!([]));
    assert_ne!(daemon.ok("sim_start", json!({"message": "Lamp"}))["job"], job);
    assert_eq!(daemon.ok("job_stop", json!({"message": "Pedal"}))["stopped"], json!([job]));
    daemon.client().fails("job_stop", json!({"message": "Lump"}), "invalid_argument");
    daemon.client().fails("job_stop", json!({"message": "Lamp", "job": job}), "invalid_argument");
}
