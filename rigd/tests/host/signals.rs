//! Reading and sending by the names in a DBC.

use std::fs;

use rigd_testkit::{Bench, Daemon, column, float, items, run, text, wait_until};
use serde_json::{Value, json};

const RIG: &str = r#"
can.body = { driver = "virtual", fd = false, dbc = ["body.dbc"] }
can.bare = { driver = "virtual" }
permissions.can_write = true
"#;

const DBC: &str = r#"BO_ 256 Door: 2 Body
 SG_ Angle : 0|8@1+ (0.5,0) [0|100] "°" Rig
 SG_ Lock : 8|2@1+ (1,0) [0|0] "" Rig
BO_ 257 Boot: 8 Body
 SG_ Lock : 0|64@1+ (1,0) [0|0] "" Rig
VAL_ 256 Lock 0 "Open" 1 "Locked";
"#;

fn bench_with(dbc: &str) -> Bench {
    let bench = Bench::new(RIG);
    fs::write(bench.path("body.dbc"), dbc).unwrap();
    bench
}

fn door(signals: Value) -> Value {
    json!({"bus": "body", "message": "Door", "signals": signals})
}

fn hang_up(daemon: &mut Daemon, logged: &str) {
    daemon.process.hang_up();
    wait_until(logged, || daemon.process.stderr().contains(logged));
}

#[test]
fn what_is_sent_by_name_is_read_by_name() {
    let daemon = bench_with(DBC).start();
    assert_eq!(
        daemon.ok("can_send", door(json!({"Angle": 45.4, "Lock": "Locked"})))["data"],
        "5b01"
    );
    daemon.ok("can_send", json!({"bus": "body", "message": "Boot", "signals": {"Lock": u64::MAX}}));
    daemon.ok("can_send", json!({"bus": "body", "id": 256, "data": "02"}));
    daemon.ok("can_send", json!({"bus": "body", "id": 256, "extended": true, "data": "0202"}));
    let read = daemon.ok("can_read", json!({"bus": "body", "cursor": 0}));
    let frames = items(&read["frames"]);
    assert_eq!(column(frames, "message"), json!(["Door", "Boot", "Door", null]));
    assert_eq!(
        column(frames, "signals"),
        json!([{"Angle": 45.5, "Lock": 1}, {"Lock": u64::MAX}, {"Angle": 1.0}, null])
    );
    assert_eq!(frames[0]["labels"], json!({"Lock": "Locked"}));
    assert_eq!(column(frames, "expected_length"), json!([null, null, 2, null]));
}

#[test]
fn a_refusal_names_the_cause_and_sends_nothing() {
    let daemon = bench_with(DBC).start();
    for (tool, arguments, expected) in [
        ("can_send", door(json!({"Angle": 101})), "its range is 0 to 100 °"),
        ("can_send", door(json!({"Angel": 1})), "did you mean `Door.Angle`?"),
        ("can_send", door(json!({"Lock": "Shut"})), "(Open, Locked)"),
        ("can_send", door(json!({"Lock": [1]})), "a number, or a label"),
        ("can_send", json!({"bus": "body", "message": "Dor"}), "did you mean `Door`"),
        ("can_send", json!({"bus": "body", "message": "Door", "id": 1}), "the DBC decides"),
        ("can_send", json!({"bus": "body", "id": 1, "signals": {"Lock": 1}}), "needs `message`"),
        ("can_send", json!({"bus": "bare", "message": "Door"}), "bare has no DBC"),
        ("signal_read", json!({"signal": "Door.Angel"}), "did you mean `Door.Angle`"),
        ("signal_read", json!({"signal": "Lock"}), "has 2 meanings: Door.Lock on body"),
    ] {
        let failure = daemon.client().fails(tool, arguments, "invalid_argument");
        assert!(text(&failure["summary"]).contains(expected), "{failure}");
    }
    assert_eq!(daemon.history("body").frames.len(), 0);
}

#[test]
fn signals_are_searched_and_paged() {
    let daemon = bench_with(DBC).start();
    let found = daemon.ok("list_signals", json!({"search": "LOCK door"}));
    let expected = json!([{
        "signal_name": "Lock", "message_name": "Door", "message_id": "0x100", "extended": false,
        "bit_length": 2, "factor": 1.0, "offset": 0.0, "min_val": null, "max_val": null, "unit": "",
        "interface": "CAN", "choices": {"0": "Open", "1": "Locked"}, "bus": "body", "start_value": 0,
    }]);
    assert_eq!(found["signals"], expected);
    let first = daemon.ok("list_signals", json!({"limit": 2}));
    let counts = ["message_count", "signal_count", "truncated"].map(|field| &first[field]);
    assert_eq!(json!(counts), json!([2, 3, true]));
    let rest = daemon.ok("list_signals", json!({"cursor": first["cursor"]}));
    assert_eq!(column(items(&rest["signals"]), "message_name"), json!(["Boot"]));
    let none = daemon.ok("list_signals", json!({"search": "Angel"}));
    assert!(text(&none["summary"]).contains("did you mean `Door.Angle`"), "{none}");
}

#[test]
fn a_window_keeps_its_peak_and_the_latest_value_has_an_age() {
    let daemon = bench_with(DBC).start();
    let nothing = daemon.ok("signal_read", json!({"signal": "Angle"}));
    assert!(nothing["value"].is_null() && text(&nothing["summary"]).starts_with("no value"));
    for (angle, count) in [(10, 700), (99, 1), (10, 700), (20, 1)] {
        let mut call = door(json!({"Angle": angle}));
        (call["count"], call["timeout"]) = (count.into(), "30s".into());
        daemon.ok("can_send", call);
    }
    let window = daemon
        .ok("signal_read", json!({"signal": "Door.Angle", "cursor": 0, "limit": 10, "own": true}));
    let totals = ["count", "min", "max", "value", "thinned"].map(|field| &window[field]);
    assert_eq!(json!(totals), json!([1402, 10.0, 99.0, 20.0, true]));
    let points = items(&window["points"]);
    assert!(points.len() <= 10 && points.iter().any(|point| point["value"] == 99.0));

    let left_out = daemon.ok("signal_read", json!({"signal": "Angle"}));
    assert!(left_out["value"].is_null() && text(&left_out["summary"]).contains("`own: true`"));

    let present = json!({"signal": "door.lock", "own": true, "max_interval": "5m"});
    let latest = || daemon.ok("signal_read", present.clone());
    wait_until("the value to age past the first look back", || float(&latest()["age"]) > 0.3);
    let latest = latest();
    assert_eq!(
        json!([latest["value"], latest["label"], latest["points"]]),
        json!([0, "Open", null])
    );
}

#[test]
fn a_gap_since_the_latest_value_is_reported_with_it() {
    let mut daemon = bench_with(DBC).start();
    daemon.ok("can_send", door(json!({"Angle": 1})));
    fs::write(daemon.bench.path("rig.toml"), RIG.replace("fd = false", "fd = true")).unwrap();
    hang_up(&mut daemon, "reloaded");
    let present = || json!({"signal": "Angle", "own": true, "max_interval": "5m"});
    let stale = daemon.ok("signal_read", present());
    assert!(
        stale["value"] == 1.0 && text(&stale["summary"]).contains("data may be missing"),
        "{stale}"
    );
    daemon.ok("can_send", door(json!({"Angle": 2})));
    assert_eq!(daemon.ok("signal_read", present())["gaps"], json!([]));
    let window = daemon.ok("signal_read", json!({"signal": "Angle", "cursor": 0}));
    assert_eq!(items(&window["gaps"]).len(), 1);
}

#[test]
fn a_reload_takes_new_dbcs_without_reopening_the_bus() {
    let mut daemon = bench_with(DBC).start();
    fs::write(daemon.bench.path("body.dbc"), DBC.replace("Door", "Hatch")).unwrap();
    fs::write(daemon.bench.path("more.dbc"), "BO_ 5 Horn: 0 N\nnonsense").unwrap();
    fs::write(daemon.bench.path("rig.toml"), RIG.replace("\"]", "\", \"more.dbc\"]")).unwrap();
    hang_up(&mut daemon, "reloaded");
    assert!(daemon.process.stderr().contains("more.dbc: line 2: skipped"));
    let checked = run(daemon.bench.rigd().arg("--check"));
    assert!(checked.code == Some(0) && checked.stderr.contains("more.dbc: line 2"), "{checked:?}");

    fs::write(daemon.bench.path("more.dbc"), "").unwrap();
    hang_up(&mut daemon, "not reloaded");
    let checked = run(daemon.bench.rigd().arg("--check"));
    assert!(checked.code == Some(2) && checked.stderr.contains("no usable message"), "{checked:?}");
    for message in ["Hatch", "Horn"] {
        daemon.ok("can_send", json!({"bus": "body", "message": message}));
    }
    assert_eq!(daemon.ok("timeline", json!({"cursor": 0}))["gaps"], json!([]));
}

#[test]
fn the_demo_dbc_describes_all_of_the_demo_traffic() {
    let daemon = Daemon::demo();
    for signal in ["BrakeStatus.Pressure", "EngineData.RPM", "Cell8", "WheelSpeed"] {
        let read = daemon.ok("signal_read", json!({"signal": signal, "wait": "60s"}));
        assert!(read["value"].is_number(), "{read}");
    }
    for frame in items(&daemon.ok("can_read", json!({"bus": "can0", "cursor": 0}))["frames"]) {
        assert!(frame["message"].is_string() && frame["expected_length"].is_null(), "{frame}");
    }
}
