//! J1939 on a virtual bus, where the rig's own nodes talk to each other.

use std::fs;

use rigd_testkit::{Bench, Daemon, column, items, run, text};
use serde_json::{Value, json};

/// It does not say that it is J1939. Its ids have the null address, as those of the standard's do.
const DBC: &str = r#"
BO_ 2566856958 Tyre: 8 Wheel
 SG_ Pressure : 0|8@1+ (4,0) [0|0] "kPa" Rig
BO_ 2566857214 Config: 70 Engine
 SG_ First : 0|8@1+ (1,0) [0|0] "" Rig
 SG_ Last : 544|16@1+ (1,0) [0|0] "" Rig
"#;

fn truck() -> Daemon {
    let bench = Bench::new(
        "permissions.can_write = true
        [can.can0]
        driver = 'virtual'
        dbc = ['truck.dbc']
        j1939 = true
        j1939_sources = { Engine = 0x00 }",
    );
    fs::write(bench.path("truck.dbc"), DBC).unwrap();
    bench.start()
}

fn call(daemon: &Daemon, tool: &str, mut arguments: Value) -> Value {
    arguments["bus"] = "can0".into();
    daemon.client().call(tool, arguments)
}

#[test]
fn a_long_message_is_sent_and_read_by_its_name_everywhere() {
    let daemon = truck();
    let tyre =
        call(&daemon, "can_send", json!({"message": "Tyre@0x31", "signals": {"Pressure": 200}}));
    assert_eq!(tyre["data"], "32ffffffffffffff", "{tyre}");
    assert_eq!(daemon.history("can0").frames[0]["id"], 0x18ff_2031);
    let sent = call(&daemon, "can_send", json!({"message": "Config", "signals": {"Last": 513}}));
    assert_eq!(sent["data"], format!("00{}0102", "ff".repeat(67)), "{sent}");

    let read = json!({"signal": "Config.Last@0", "own": true, "since": "1m"});
    assert_eq!(daemon.ok("signal_read", read)["value"], 513);
    let frames = call(&daemon, "can_read", json!({"since": "1m"}));
    assert_eq!(items(&frames["frames"]).last().unwrap()["signals"]["Last"], 513);
    let expected =
        json!({"message": "Config", "data": "00 * 01 02", "own": true, "cursor": sent["cursor"]});
    daemon.ok("expect", expected);

    let (log, dbc) = (daemon.bench.path("truck.log"), daemon.bench.path("truck.dbc"));
    let lines = daemon.history("can0").frames.into_iter().zip(100..).map(|(frame, time)| {
        format!(
            "(1.{time}000) can0 {:08X}#{}\n",
            frame["id"].as_u64().unwrap(),
            text(&frame["data"])
        )
    });
    fs::write(&log, String::from_iter(lines)).unwrap();
    let offline = |words: &[&str]| {
        run(rigd_testkit::hilctl()
            .args(words)
            .arg(&log)
            .arg("--dbc")
            .arg(&dbc)
            .args(["--dbc", "j1939"]))
        .success()
    };
    assert!(offline(&["decode"]).contains("Config(First: 0, Last: 513)"));
    assert!(offline(&["decode", "--format", "csv"]).contains("Config,Last,513,,,0x00"));
    let parsed = |printed: String| serde_json::from_str::<Value>(&printed).unwrap();
    assert_eq!(parsed(offline(&["--json", "find", "Config.Last == 513", "--log"]))["count"], 1);
    let stats = parsed(offline(&["--json", "stats", "--log"]));
    assert_eq!(column(items(&stats["signals"]), "max"), json!([200, 0, 513]), "{stats}");
    let unmatched = run(rigd_testkit::hilctl().arg("decode").arg(&log).arg("--dbc").arg(&dbc));
    assert!(unmatched.stderr.contains("add `--dbc j1939`"), "{}", unmatched.stderr);
}

#[test]
fn a_transfer_that_breaks_off_is_no_evidence() {
    let daemon = truck();
    let send =
        |id, data| call(&daemon, "can_send", json!({"id": id, "extended": true, "data": data}));
    let cursor = send("0x1CECFF00", "2046000aff21ff00")["cursor"].clone();
    send("0x1CEBFF00", "0200000000000000");
    let never = json!({"signal": "Config.First", "equals": 7, "never": "50ms", "own": true, "cursor": cursor});
    let verdict = daemon.client().call("expect", never);
    let counts = ["ok", "count", "invalid_count"].map(|key| verdict[key].clone());
    assert_eq!(counts, [json!(false), json!(0), json!(1)], "{verdict}");
    let read = call(&daemon, "j1939_read", json!({"message": "Config", "cursor": cursor}));
    assert_eq!(read["error_type"], "j1939_aborted", "{read}");
}

#[test]
fn a_node_keeps_its_address_and_answers_with_its_trouble_codes() {
    let daemon = truck();
    let messages = json!([
        {"pgn": "DM1", "dtcs": ["110-3", "190-2x4"], "lamps": ["amber_warning"], "period": "200ms"},
        {"pgn": "DM2", "dtcs": ["100-1", "91-4", "84-9"]},
    ]);
    let claim =
        call(&daemon, "j1939_claim", json!({"address": 0, "name": 5, "messages": messages}));
    assert_eq!(claim["ok"], true, "{claim}");
    assert_eq!(call(&daemon, "j1939_claim", json!({"address": "0x80"}))["ok"], true);

    let active = |expect: Value| {
        let read = json!({"pgn": "DM1", "source": 0, "own": true, "wait": "1m", "expect": expect});
        call(&daemon, "j1939_read", read)
    };
    let read =
        active(json!({"dtcs": [110, "190-2"], "no_dtcs": ["110-4"], "lamps": ["amber_warning"]}));
    assert_eq!(read["messages"][0]["dtcs"][1], json!({"spn": 190, "fmi": 2, "count": 4}), "{read}");
    for wrong in [json!({"no_dtcs": true}), json!({"dtcs": ["110-4"]}), json!({"lamps": []})] {
        assert_eq!(active(wrong)["error_type"], "expectation_failed");
    }

    let ask = |pgn: &str, source: u8, destination: u8| {
        let timeout = if destination == 0 { "1m" } else { "50ms" };
        let request =
            json!({"pgn": pgn, "source": source, "destination": destination, "timeout": timeout});
        call(&daemon, "j1939_request", request)
    };
    for source in [0xf9, 0x80] {
        let earlier = ask("DM2", source, 0);
        assert_eq!(column(items(&earlier["messages"][0]["dtcs"]), "spn"), json!([100, 91, 84]));
    }
    assert_eq!(ask("DM3", 0xf9, 0)["error_type"], "negative_response");
    assert_eq!(ask("DM2", 0xf9, 0x17)["error_type"], "timeout");
    assert_eq!(ask("address_claimed", 0xf9, 0)["messages"][0]["name"], "0x0000000000000005");
    let printed =
        run(daemon.hilctl().args("j1939 request can0 dm2 --to 0 --timeout 1m".split(' ')));
    assert_eq!(printed.success(), "0x00  SPN 100 FMI 1 x1, SPN 91 FMI 4 x1, SPN 84 FMI 9 x1\n");

    call(
        &daemon,
        "can_send",
        json!({"id": "0x18EEFF00", "extended": true, "data": "0400000000000000"}),
    );
    daemon.wait_for_status("the node to yield", |status| items(&status["jobs"]).len() == 1);
}

#[test]
fn nothing_is_expected_of_all_nodes_while_one_is_busy() {
    let daemon = truck();
    let send = |id: &str, data: &str| {
        daemon.ok("can_send", json!({"bus": "can0", "id": id, "extended": true, "data": data}))
    };
    let (mut client, cursor) = (daemon.client(), daemon.status()["cursor"].clone());
    let request =
        json!({"bus": "can0", "pgn": "DM2", "timeout": "4s", "expect": {"no_dtcs": true}});
    let asked = client.begin_call("j1939_request", request);
    daemon.ok("can_read", json!({"bus": "can0", "cursor": cursor, "wait": "1m"}));
    send("0x18FECB00", "00ff00000000ffff");
    send("0x18E8FF03", "03fffffff9cbfe00");
    send("0x18E8FF04", "01fffffff9cbfe00");
    let answers = client.finish_call(asked);
    assert_eq!(answers["summary"], "node 0x03 refused DM2: cannot respond", "{answers}");
}

#[test]
fn the_addresses_of_a_truck_are_learned() {
    let bench = Bench::without_rig();
    let line = |tenth| format!("(1.{tenth}00000) can0 18FF2031#32FFFFFFFFFFFFFF\n");
    let log = String::from_iter((0..9).map(line)) + "(1.900000) can0 18FF2032#01FFFFFFFFFFFFFF\n";
    fs::write(bench.path("truck.log"), log).unwrap();
    fs::write(bench.path("truck.dbc"), DBC).unwrap();
    let words = "sim learn --log truck.log --dbc truck.dbc --dbc j1939".split(' ');
    let learned = run(rigd_testkit::hilctl().current_dir(bench.folder()).args(words));
    assert!(learned.stderr.contains("left out: 18FF2032"), "{}", learned.stderr);
    let bus = "permissions.can_write = true
        [can.can0]
        driver = 'virtual'
        dbc = ['truck.dbc']
        j1939 = true";
    let bench = Bench::new(&format!("{bus}\n{}", learned.success()));
    fs::write(bench.path("truck.dbc"), DBC).unwrap();
    let sent = &bench.start().ok("can_read", json!({"bus": "can0", "wait": "1m"}))["frames"][0];
    assert_eq!((&sent["id"], text(&sent["data"])), (&json!(0x18ff_2031), "32ffffffffffffff"));
}
