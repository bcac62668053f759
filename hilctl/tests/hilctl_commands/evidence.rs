//! Devices whose frames and text prove less than they seem to, through the real programs.

use std::fs;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Pty, items, run, text, wait_until};
use serde_json::{Value, json};

use crate::Words;

const DBC: &str = r#"
BU_: Dut Rig
BO_ 1 Sensor: 6 Dut
 SG_ Pressure : 0|16@1+ (0.1,0) [0|200] "bar" Rig
 SG_ Ratio : 16|32@1- (1,0) [0|0] "" Rig
BO_ 2 Cells: 2 Dut
 SG_ Page M : 0|8@1+ (1,0) [0|1] "" Rig
 SG_ Temp m0 : 8|8@1+ (1,0) [0|255] "degC" Rig
 SG_ Volt m1 : 8|8@1+ (1,0) [0|255] "V" Rig
BO_ 3 Loose: 1 Dut
 SG_ Speed : 0|8@1+ (1,0) [0|0] "km/h" Rig
BO_ 2566856958 Tyre: 8 Rig
 SG_ Air : 0|8@1+ (4,0) [0|0] "kPa" Dut
BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","ExtendedCAN","reserved","J1939PG";
BA_ "VFrameFormat" BO_ 2566856958 3;
BA_ "GenMsgCycleTime" BO_ 1 10;
BA_ "GenMsgCycleTime" BO_ 2 10;
VAL_ 1 Pressure 65535 "SNA" ;
SIG_VALTYPE_ 1 Ratio : 1;
"#;

const RIG: &str = r#"
can.can0 = { driver = "virtual", bitrate = 500000, dbc = ["dut.dbc"] }
uart.console.driver = "virtual"
power.dut = { driver = "virtual", safe = true }
permissions = { can_write = true, uart_write = true, channel_write = true }

[ecu.dut]
power = "dut"
output.Sensor.signals = { Pressure = "SNA", Ratio = "0.1" }
output.Cells.signals = { Page = "if(time < 0.05, 0, 1)", Temp = "25", Volt = "4" }
output.Loose = { period = "10ms", signals.Speed = "50" }
console.commands.go.text = "\u001b[0;31mE (31) app: sensor lost\u001b[0m"
"#;

fn awkward_device() -> Daemon {
    let bench = Bench::new(RIG);
    fs::write(bench.path("dut.dbc"), DBC).unwrap();
    bench.start()
}

fn in_its_folder(daemon: &Daemon) -> Command {
    let mut command = daemon.hilctl();
    command.current_dir(daemon.bench.folder());
    command
}

/// Runs a test of each list of steps on both clocks. Each must get its status, and say its words.
fn assert_verdicts(daemon: &Daemon, tests: &[(&str, &str, &str)]) {
    let mut suite = "suite: s\ntests:\n".to_owned();
    for (index, (steps, ..)) in tests.iter().enumerate() {
        suite += &format!("  - {{id: t{index}, {steps}}}\n");
    }
    fs::write(daemon.bench.path("s.yaml"), suite).unwrap();
    for clock in ["simulated", "real"] {
        let finished = run(in_its_folder(daemon).words("run s.yaml --clock").arg(clock));
        assert_eq!(finished.code, Some(1), "{finished:?}");
        let list = daemon.ok("get_results", json!({"run_id": "latest", "details": true}));
        for (index, (steps, status, words)) in tests.iter().enumerate() {
            let mut results = items(&list["results"]).iter().map(|row| &row["details"]);
            let result = results.find(|result| result["test_id"] == format!("t{index}")).unwrap();
            let errors = result["attempts"][0]["errors"].to_string();
            let is_right = result["status"] == *status && errors.contains(words);
            assert!(is_right, "{clock}: {steps} gave {}: {errors}", result["status"]);
        }
    }
}

#[test]
fn a_value_that_is_not_available_or_has_stopped_coming_passes_nothing() {
    let after = |first: &str, last: &str| format!("steps: [{first}, {last}]");
    let (off, reboot) = ("power.off: dut", "power.off: dut, sleep: 50ms, power.on: dut");
    let on = "power.on: dut, sleep: 300ms";
    let dies = format!("{on}, {off}");
    let tests = [
        (after(on, "expect: {signal: Pressure, min: 75, within: 100ms}"), "fail", "(SNA)"),
        (after(on, "expect: {signal: Pressure, max: 5, never: 100ms}"), "error", "invalid frame"),
        (after(on, "measure: {signal: Pressure, limit: {low: 75}, within: 50ms}"), "error", "SNA"),
        (after(on, "expect: {signal: Pressure, equals: SNA, holds: 50ms}"), "pass", ""),
        (after(on, "measure: {signal: Ratio, limit: {high: 0.1}}"), "pass", ""),
        (after(reboot, "expect: {signal: Temp, max: 60, holds: 500ms}"), "fail", "carried it"),
        (after(on, "expect: {signal: Speed, min: 40, holds: 100ms}"), "pass", ""),
        (after(&dies, "expect: {signal: Speed, min: 40, holds: 500ms}"), "fail", "no frame of"),
        (
            after(
                on,
                r#"uart_write: {port: console, text: "go\r"}, expect: {pattern: '^E \(\d+\)', never: 100ms}"#,
            ),
            "fail",
            "never to print",
        ),
    ];
    let tests =
        Vec::from_iter(tests.iter().map(|(steps, status, words)| (&**steps, *status, *words)));
    assert_verdicts(&awkward_device(), &tests);
}

#[test]
fn wrong_checksums_and_frozen_counters_pass_nothing_and_a_late_value_is_dated() {
    let under = |fault: &str, step: &str| {
        format!(
            "setup: [sleep: 200ms], faults: [{fault}: {{message: BrakeStatus}}], steps: [{step}]"
        )
    };
    let (arrives, holds) = ("within: 100ms", "holds: 100ms");
    let pressure = |rule: &str| format!("expect: {{signal: Pressure, max: 150, {rule}}}");
    let measure = "measure: {signal: Pressure, limit: {high: 150}, within: 100ms}";
    let late = "setup: [signal_set: {signal: Demand, value: 0}, sleep: 300ms], steps: [signal_set: \
        {signal: Demand, value: 80}, expect: {signal: Pressure, min: 75, within: 20ms}], \
        on_failure: [sleep: 1s]";
    assert_verdicts(
        &Daemon::demo(),
        &[
            (&under("wrong_checksum", &pressure(arrives)), "fail", "the checksum was wrong"),
            (&under("wrong_checksum", measure), "error", "the checksum was wrong"),
            (&under("frozen_counter", &pressure(arrives)), "fail", "the counter stayed at"),
            (&under("frozen_counter", &pressure(holds)), "fail", "the counter stayed at"),
            (&under("frozen_counter", &pressure("invalid: true")), "pass", ""),
            (late, "fail", "it did come after"),
        ],
    );
}

#[test]
fn signal_read_gives_no_value_that_is_invalid_stale_or_of_two_senders() {
    let daemon = awkward_device();
    let read = |arguments: Value| daemon.client().call("signal_read", arguments);
    assert_eq!(read(json!({"signal": "Ratio", "wait": "30s"}))["value"], 0.1);
    let sna = read(json!({"signal": "Pressure"}));
    assert!(sna["value"].is_null() && sna["label"] == "SNA", "{sna}");
    assert_eq!(read(json!({"signal": "Pressure", "invalid": true}))["value"], 6553.5);
    let window = read(json!({"signal": "Pressure", "since": "1m"}));
    assert!(window["count"] == 0 && window["invalid_count"] != 0, "{window}");

    wait_until("a period to show", || {
        read(json!({"signal": "Speed", "since": "1m"}))["count"].as_u64() > Some(20)
    });
    daemon.ok("channel_set", json!({"channel": "dut.on", "value": false}));
    for signal in ["Ratio", "Speed"] {
        wait_until("it to be stale", || read(json!({"signal": signal}))["unusable"].is_string());
        assert!(read(json!({"signal": signal, "since": "1m"}))["value"].is_number());
    }
    let audit = daemon.client().call("bus_audit", json!({"bus": "can0", "since": "1m"}));
    assert!(
        items(&audit["findings"]).iter().any(|finding| finding["message"] == "Loose"),
        "{audit}"
    );

    let log = "(1.0) can0 18FF2031#32FFFFFFFFFFFFFF\n(1.1) can0 18FF2032#14FFFFFFFFFFFFFF\n";
    fs::write(daemon.bench.path("tyres.log"), log).unwrap();
    run(in_its_folder(&daemon).words("replay can0 tyres.log --max-late 1m")).success();
    let air = |signal| read(json!({"signal": signal, "since": "1m", "own": true}));
    assert!(text(&air("Air")["summary"]).contains("from the addresses 0x31 and 0x32"));
    assert_eq!([&air("Air@0x31")["value"], &air("Air@0x32")["value"]], [200, 80]);
    let rows =
        run(in_its_folder(&daemon).words("decode tyres.log --dbc dut.dbc --format csv")).success();
    assert!(rows.contains("Tyre,Air,200,kPa,,0x31") && rows.contains("80,kPa,,0x32"), "{rows}");
    run(in_its_folder(&daemon).words("plot Air --log tyres.log --dbc dut.dbc -o tyres.svg"))
        .success();
    let plot = fs::read_to_string(daemon.bench.path("tyres.svg")).unwrap();
    assert!(plot.contains("Tyre.Air@0x31") && plot.contains("Tyre.Air@0x32"));
}

#[test]
fn a_virtual_bus_with_one_bitrate_is_classic() {
    let refused = run(in_its_folder(&awkward_device()).words("send can0 123##1AABB"));
    assert!(refused.code != Some(0) && refused.stderr.contains("classic"), "{refused:?}");
}

#[test]
fn a_load_is_not_answered_by_refusals() {
    let daemon = Daemon::demo();
    daemon.ok("expect", json!({"message": "BrakeStatus", "within": "30s"}));
    let load =
        "load can0 7E0#0322DEAD00000000 --rate 20 --duration 200ms --response 7E8 --tolerance 99";
    let refused = run(in_its_folder(&daemon).words(load));
    assert!(refused.code == Some(1) && refused.stderr.contains("got a refusal"), "{refused:?}");
}

#[test]
fn check_refuses_what_would_judge_less_than_it_says() {
    let daemon = Daemon::demo();
    for (step, words) in [
        ("expect: {message: BrakeStatus, jitter: 2}", "cannot be exceeded"),
        ("expect: {signal: BrakeStatus.State, min: 9, never: 1s}", "cannot fail"),
        ("measure: {signal: BrakeStatus.State, limit: {high: 9}}", "cannot fail"),
        ("expect: {after: {signal: Pressure, min: , max: 9}, id: 1}", "`min` has no value"),
        ("measure: {value: 1, limit: {bands: [{when: {}, low: , high: 5}]}}", "`low` has no value"),
        ("measure: {value: 1, limit: {low: 3, high: 5, comparator: LE}}", "does not look at"),
    ] {
        fs::write(
            daemon.bench.path("s.yaml"),
            format!("suite: s\ntests: [{{id: a, steps: [{step}]}}]"),
        )
        .unwrap();
        let checked = run(in_its_folder(&daemon).words("check s.yaml"));
        let said = checked.stdout.clone() + &checked.stderr;
        assert!(checked.code != Some(0) && said.contains(words), "{checked:?}");
    }
}

#[test]
fn until_sees_through_colours_and_line_ends_and_returns_the_bytes() {
    let mut pty = Pty::open();
    let daemon = Daemon::start(&format!("uart.console.device = {:?}", pty.path()));
    let read = |until: &str| {
        daemon
            .ok("uart_read", json!({"port": "console", "cursor": 0, "until": until, "wait": "30s"}))
    };
    pty.write(b"boot\r\n\x1b[0;3");
    read("boot");
    pty.write(b"2mapp: \x1b[1mready\x1b[0m\r\n> ");
    assert_eq!(read(r"boot\napp: ready$")["text"], "boot\r\n\x1b[0;32mapp: \x1b[1mready");
    assert!(text(&read(r"^app: ready\r\n")["text"]).ends_with("ready\x1b[0m\r\n"));
}
