//! `signals`, and what DBCs add to `send` and `check`.

use std::fs;

use rigd_testkit::{Bench, hilctl, run};

use crate::{Words, assert_fails, json, on_demo};

const RIG: &str = r#"
can.front = { driver = "virtual", dbc = ["door.dbc", "horn.dbc"] }
can.rear = { driver = "virtual", dbc = ["door.dbc"] }
permissions.can_write = true
"#;

fn bench() -> Bench {
    let bench = Bench::new(RIG);
    let door = "BO_ 256 Door: 1 N\n SG_ Angle : 0|8@1- (0.5,0) [-10|60] \"\x1b[2J\" N\nnonsense";
    let horn =
        "BO_ 257 Horn: 1 N\n SG_ Tone : 0|8@1+ (1,0) [0|0] \"\" N\nVAL_ 257 Tone 2 \"High\";";
    fs::write(bench.path("door.dbc"), door).unwrap();
    fs::write(bench.path("horn.dbc"), horn).unwrap();
    bench
}

#[test]
fn a_search_shows_the_signals_that_match() {
    let table = run(&mut on_demo("signals lamp MODE")).success();
    let rows: Vec<_> =
        table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[1..], ["Lamp.Mode can0 0x400 2 1 0 to 2 0=Off, 1=On, 2=Blink"]);
    assert!(run(&mut on_demo("signals presure")).success().contains("`BrakeStatus.Pressure`"));
}

#[test]
fn a_file_is_listed_whole_and_inert_with_no_daemon() {
    let bench = bench();
    let table = run(hilctl().words("signals --dbc").arg(bench.path("door.dbc"))).success();
    assert!(table.contains("\\u{1b}[2J"), "{table}");
    let message = |id| format!("BO_ {id} M{id}: 1 N\n SG_ S : 0|8@1+ (1,0) [0|0] \"\" N\n");
    fs::write(bench.path("big.dbc"), (0..2000).map(message).collect::<String>()).unwrap();
    let list =
        json(&run(hilctl().words("--json signals --dbc").arg(bench.path("big.dbc"))).success());
    assert_eq!(list["signals"][1999]["message_name"], "M1999");
    assert_eq!(list["summary"], "2000 signals in 2000 messages");
}

#[test]
fn a_message_is_sent_on_the_bus_that_is_named_or_that_has_it() {
    let daemon = bench().start();
    for line in ["Horn Tone=High", "rear Door Angle=-1.5", "front Horn"] {
        run(daemon.hilctl().arg("send").words(line)).success();
    }
    for (line, message) in [
        ("Door Angle=1", "is a message of front and rear"),
        ("Hron Tone=1", "did you mean `Horn`"),
        ("rear Door Angle=61", "its range is -10 to 60"),
        ("rear Door Angle 1", "has no `=`"),
        ("rear Door Angle=1 Angle=2", "second time"),
        ("rear", "nothing to send"),
    ] {
        assert_fails(&run(daemon.hilctl().arg("send").words(line)), 2, message);
    }
    let log = run(daemon.hilctl().words("capture --no-follow")).success();
    let frames: Vec<_> = log.lines().map(|line| line.split_once(' ').unwrap().1).collect();
    assert_eq!(frames, ["front 101#02", "rear 100#FD", "front 101#00"]);
}

#[test]
fn check_warns_of_what_a_dbc_skips_and_fails_on_a_useless_one() {
    let bench = bench();
    let check = |line| run(hilctl().words(line).arg(bench.path("rig.toml")));
    let warned = check("check");
    assert_eq!(warned.stderr.matches("door.dbc: line 3: skipped").count(), 1);
    assert!(warned.success().contains("3 messages and 1 warning"));
    assert_eq!(json(&check("--json check").success())["warnings"][0]["line"], 3);
    fs::write(bench.path("horn.dbc"), "").unwrap();
    assert_fails(&check("check"), 2, "line 2: can.front.dbc: ");
}
