//! `find`, `stats`, and `--from`, `--to` and `--log` of every command that reads the past.

use std::fs;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Finished, column, float, hilctl, items, run, wait_until};
use serde_json::{Value, json};

use crate::capture::{frames, send};
use crate::{QUIET_RIG, Words, assert_fails, json};

/// This is 2026-01-10 00:00 in UTC, and 01:00 in central Europe.
const MIDNIGHT: u64 = 1_768_003_200;
const DBC: &str = r#"
BO_ 256 Car: 3 Body
 SG_ Speed : 0|8@1+ (1,0) [0|250] "km/h" Rig
 SG_ Brake : 8|1@1+ (1,0) [0|1] "" Rig
BA_DEF_ BO_ "GenMsgCycleTime" INT 0 10000;
BA_ "GenMsgCycleTime" BO_ 256 1000;
VAL_ 256 Brake 0 "Off" 1 "On" ;
"#;

/// A frame each second, from a minute before midnight. The car is fast from 50 s to 80 s, and
/// brakes from 58 s to 63 s and from 70 s to 71 s. Its `door` is a bit that the DBC lacks.
fn drive(door: u8) -> Vec<String> {
    let line = |second: u64| {
        let speed = if (50..80).contains(&second) { 120 } else { 30 };
        let brake = u8::from((58..63).contains(&second) || second == 70);
        format!(
            "({}.000000) can0 100#{speed:02X}{brake:02X}{:02X}\n",
            MIDNIGHT - 60 + second,
            door << 5
        )
    };
    (0..120).map(line).collect()
}

fn folder_with(lines: &[String]) -> Bench {
    let bench = Bench::without_rig();
    fs::write(bench.path("car.dbc"), DBC).unwrap();
    fs::write(bench.path("a.log"), lines.concat()).unwrap();
    bench
}

fn on_log(bench: &Bench, line: &str) -> Command {
    let mut command = hilctl();
    command.current_dir(bench.folder()).env("TZ", "CET-1").words(line).words("--log a.log");
    command
}

fn find(bench: &Bench, condition: &str, options: &str) -> Finished {
    run(on_log(bench, "--json find --dbc car.dbc").words(options).arg(condition))
}

/// The seconds of the drive at which each of `spans` begins and ends.
fn seconds(spans: &Value) -> Vec<[u64; 2]> {
    let of = |span: &Value| ["from", "to"].map(|end| float(&span[end]) as u64 + 60 - MIDNIGHT);
    items(spans).iter().map(of).collect()
}

#[test]
fn a_log_is_searched_between_times_of_day_in_the_users_zone() {
    let bench = folder_with(&drive(0));
    let held =
        |condition, options| seconds(&json(&find(&bench, condition, options).success())["matches"]);
    assert_eq!(held("Speed > 100 and Brake == On", ""), [[58, 63], [70, 71]]);
    assert_eq!(held("Speed > 100 and Brake == On for 2s", ""), [[58, 63]]);
    assert_eq!(held("0x100[1].0 == 1", "--from 1:00 --to 01:00:30"), [[60, 63], [70, 71]]);
    assert_eq!(held("Speed > 100", "--timezone UTC --from 23:59:55 --to 0:00:05"), [[55, 65]]);
    assert_eq!(held("100#??01*", "--from cursor:62"), [[62, 62], [70, 70]]);
    assert_eq!(held("Speed < 100", "--since 9s"), [[110, 119]]);
    assert_fails(&find(&bench, "Speed > 1", "--from 3:00"), 2, "after the end of the log");
    assert_fails(&find(&bench, "Speed > 1", "--from 10s --to 20s"), 2, "is not after");

    let shown =
        run(&mut on_log(&bench, "find --dbc car.dbc Brake==On -n 1 --pre 1s --post 0 -o found"))
            .success();
    assert!(
        shown.contains("2026-01-10 00:59:58.000000  5.000 s") && shown.contains("2 matches"),
        "{shown}"
    );
    assert_eq!(
        fs::read_to_string(bench.path("found/match-001.log")).unwrap(),
        drive(0)[57..64].concat()
    );
}

#[test]
fn what_a_log_does_not_show_is_neither_held_nor_absent() {
    let mut torn = drive(0);
    torn[60] = format!("({MIDNIGHT}.000000) can0 100#7z\n");
    let finished = find(&folder_with(&torn), "Brake == On for 4s", "");
    let found = json(&finished.stdout);
    assert_eq!((finished.code, &found["count"]), (Some(1), &json!(0)), "{finished:?}");
    assert_eq!(
        (seconds(&found["unknown"]), &found["gaps"][0]["cause"]),
        (vec![[59, 61]], &json!("unreadable"))
    );

    let mut stopped = drive(0);
    stopped.drain(59..75);
    let finished = find(&folder_with(&stopped), "Brake == On for 2s", "");
    assert_fails(&finished, 1, "Car.Brake had stopped coming");
    assert_eq!(seconds(&json(&finished.stdout)["unknown"]), [[58, 75]]);

    // The second half is found although its time steps back.
    let finished = find(&folder_with(&[drive(0), drive(0)].concat()), "Brake == On for 2s", "");
    assert_eq!(
        (finished.code, seconds(&json(&finished.stdout)["matches"])),
        (Some(1), vec![[58, 63]; 2])
    );
}

#[test]
fn stats_count_a_log_and_name_the_one_bit_in_which_another_differs() {
    let bench = folder_with(&drive(1));
    let stats =
        |options| json(&run(on_log(&bench, "--json stats --dbc car.dbc").words(options)).success());
    let all = stats("--bitrate 10000");
    let id = &all["ids"][0];
    assert_eq!(
        [&id["count"], &id["period"], &id["jitter"], &id["changing"]],
        [&json!(120), &json!(1.0), &json!(0.0), &json!("660100")]
    );
    assert_eq!(column(items(&all["signals"]), "mean"), json!([52.5, 0.05]));
    assert!((0.7..0.9).contains(&float(&all["buses"][0]["load_percent"])), "{all}");

    fs::write(bench.path("shut.log"), drive(0).concat().replace("can0", "vcan1")).unwrap();
    let door = &stats("--against shut.log")["differences"];
    assert_eq!(items(door).len(), 1, "{door}");
    assert_eq!(
        [&door[0]["byte"], &door[0]["bit"], &door[0]["here"], &door[0]["there"]],
        [&json!(2), &json!(5), &json!("1"), &json!("0")]
    );
    let braking = &stats("--from 1:00 --to 1:00:03 --against-from 1:00:04 --against-to 1:00:09")["differences"];
    assert_eq!(column(items(braking), "signal"), json!(["Car.Brake", "Car.Brake"]));
}

#[test]
fn each_reader_takes_a_span_of_a_log() {
    let bench = folder_with(&drive(0));
    let on = |line: &str| run(&mut on_log(&bench, line));
    assert_eq!(on("capture --from 0:59:58 --to 1:00:01").success(), drive(0)[58..61].concat());
    let window = run(on_log(&bench, "capture --dbc car.dbc --format csv --pre 1s --post 1s")
        .args(["--trigger", "Brake == On for 3s"]));
    assert!(window.stderr.contains(&format!("Triggered at {}.0", MIDNIGHT + 1)), "{window:?}");
    assert_eq!(window.success().lines().count(), 1 + 3 * 2);
    assert_fails(&on("capture -o a.log"), 2, "it is the input");
    assert!(on("plot Speed --dbc car.dbc --since 1m -o -").success().contains("<svg"));
    assert!(on("audit --dbc car.dbc --from 1:00 --to 1:00:10").success().contains("10 frames"));
    on("expect Speed --dbc car.dbc --min 100 --from 0:59:40 --to 0:59:55").success();
    assert_fails(&on("expect Speed --dbc car.dbc --min 100 --from 0:59:40 --to 0:59:45"), 1, "but");
    assert_fails(
        &on("expect Speed --dbc car.dbc --max 100 --holds 1m --since 30s"),
        1,
        "the log ends",
    );
}

#[test]
fn a_span_of_the_recording_has_its_frames_and_the_gap_that_was_recorded_after_it() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let now = |daemon: &Daemon| float(&daemon.ok("locate_span", json!({}))["to"]);
    let times = [1, 2, 3].map(|id| {
        let before = now(&daemon);
        send(&daemon, id, 2);
        daemon.ok("uart_write", json!({"port": "echo", "text": format!("line {id}\n")}));
        let until = format!("line {id}\n");
        daemon.ok("uart_read", json!({"port": "echo", "cursor": 0, "until": until, "wait": "60s"}));
        before
    });
    let span = format!("--from {:.6} --to {:.6}", times[1], times[2]);
    let on = |daemon: &Daemon, line: &str| run(daemon.hilctl().words(line).words(&span));
    assert_eq!(frames(&on(&daemon, "capture can0").success()).len(), 2);
    assert_eq!(on(&daemon, "console echo --raw").success(), "line 2\n");
    assert_eq!(
        column(items(&json(&on(&daemon, "--json stats can0").success())["ids"]), "id"),
        json!([2])
    );
    assert_fails(
        &run(daemon.hilctl().words("capture --trigger").arg("id 0x3").words(&span)),
        1,
        "did not fire",
    );
    let read = daemon.ok("can_read", json!({"bus": "can0", "from": times[1], "to": times[2]}));
    assert_eq!(column(items(&read["frames"]), "id"), json!([2, 2]));

    let found =
        daemon.ok("find", json!({"condition": r"id 0x2 or echo ~ line 3\n", "around": "0s"}));
    assert_eq!((&found["count"], &found["unknown"]), (&json!(3), &json!([])), "{found}");
    let first = &found["matches"][0];
    let there =
        daemon.ok("can_read", json!({"bus": "can0", "cursor": first["cursor"], "limit": 1}));
    assert_eq!(there["frames"][0]["timestamp"], first["from"]);
    assert!(items(&first["events"]).iter().any(|event| event["id"] == 2), "{first}");

    daemon.restart();
    let down = &daemon.ok("find", json!({"condition": "id 0x7"}))["gaps"][0];
    let [from, to] = ["from", "to"].map(|end| float(&down[end]));
    let (from, to) = (from + (to - from) * 0.6, from + (to - from) * 0.9);
    for line in ["capture can0", "find can0:error_frame", "stats"] {
        let within =
            run(daemon.hilctl().words(line).words(&format!("--from {from:.6} --to {to:.6}")));
        assert_fails(&within, 1, "daemon_down");
    }
    for tool in ["timeline", "capture_export"] {
        assert_eq!(
            daemon.ok(tool, json!({"from": from, "to": to}))["gaps"][0]["cause"],
            "daemon_down"
        );
    }
}

#[test]
fn a_trigger_of_the_rig_file_fires_when_nothing_has_come_for_a_time() {
    let daemon = Daemon::start(&format!(
        "{QUIET_RIG}trigger.quiet = {{ when = 'not can0:id 0x1 for 200ms', post = 0 }}"
    ));
    let fired = || daemon.status()["triggers"][0]["fired"].clone();
    wait_until("the first silence", || fired() == 1);
    send(&daemon, 1, 1);
    wait_until("the second silence", || fired() == 2);
}
