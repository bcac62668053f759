//! `capture --decode`.

use std::fs;

use rigd_testkit::{Bench, Daemon, Process, hilctl, run, wait_until};

use crate::{Words, assert_fails, on_demo};

const RIG: &str = r#"
can.front = { driver = "virtual", dbc = ["door.dbc", "horn.dbc"] }
can.rear = { driver = "virtual", dbc = ["horn.dbc"] }
can.bare = { driver = "virtual" }
permissions.can_write = true
"#;

/// On which each bus has had the ids 100 and 101.
pub fn daemon() -> Daemon {
    let bench = Bench::new(RIG);
    let door = b"BO_ 256 Door: 1 N\n SG_ Angle : 0|8@1- (0.5,0) [0|0] \"\xb0\" N\n";
    let horn = "BO_ 257 Horn: 1 N\n SG_ Tone : 0|8@1+ (1,0) [0|0] \"Hz\" N\n";
    fs::write(bench.path("door.dbc"), door).unwrap();
    fs::write(bench.path("horn.dbc"), horn).unwrap();
    let daemon = bench.start();
    for bus in ["front", "rear", "bare"] {
        for frame in ["100#03", "101#02"] {
            run(daemon.hilctl().args(["send", bus, frame])).success();
        }
    }
    daemon
}

fn capture(daemon: &Daemon, line: &str) -> rigd_testkit::Finished {
    run(daemon
        .hilctl()
        .current_dir(daemon.bench.folder())
        .words("capture --no-follow --since 1h")
        .words(line))
}

fn untimed(text: &str) -> Vec<&str> {
    text.lines().map(|line| line.split_once([' ', ',']).unwrap().1).collect()
}

#[test]
fn each_bus_is_decoded_by_the_dbcs_that_the_daemon_loaded() {
    let daemon = daemon();
    fs::remove_file(daemon.bench.path("horn.dbc")).unwrap();
    let expected = [
        "front 100#03 :: Door(Angle: 1.5 °)",
        "front 101#02 :: Horn(Tone: 2 Hz)",
        "rear 100#03",
        "rear 101#02 :: Horn(Tone: 2 Hz)",
        "bare 100#03",
        "bare 101#02",
    ];
    assert_eq!(untimed(&capture(&daemon, "--decode").success()), expected);
    let own = capture(&daemon, "bare --dbc door.dbc -n 1").success();
    assert_eq!(untimed(&own), ["bare 100#03 :: Door(Angle: 1.5 °)"]);
    let rows = capture(&daemon, "rear --format csv -n 1").success();
    assert_eq!(untimed(&rows)[1..], ["rear,Horn,Tone,2,Hz,"]);
}

#[test]
fn every_format_is_what_decode_makes_of_the_capture() {
    let daemon = daemon();
    capture(&daemon, "front -o all.mcap").success();
    for extension in ["txt", "jsonl", "csv", "parquet"] {
        capture(&daemon, &format!("front --decode -o live.{extension}")).success();
        let decode = format!("decode --dbc door.dbc --dbc horn.dbc all.mcap -o later.{extension}");
        run(hilctl().current_dir(daemon.bench.folder()).words(&decode)).success();
        let read = |name| fs::read(daemon.bench.path(&format!("{name}.{extension}"))).unwrap();
        assert!(read("live").len() > 100 && read("live") == read("later"), "{extension}");
    }
}

#[test]
fn mistakes_destroy_nothing_and_a_gap_fails() {
    let mut daemon = daemon();
    fs::write(daemon.bench.path("old.csv"), "old").unwrap();
    assert_fails(&capture(&daemon, "bare -o old.csv"), 2, "no DBC for bare");
    assert_eq!(fs::read(daemon.bench.path("old.csv")).unwrap(), b"old");
    assert_fails(&capture(&daemon, "--decode -o x.blf"), 2, "no place for signals");
    assert_fails(
        &capture(&daemon, "--dbc door.dbc -o door.dbc --format csv"),
        2,
        "it is the input",
    );
    daemon.restart();
    assert_fails(&capture(&daemon, "-o old.csv"), 1, "daemon_down");
    assert_eq!(fs::read_to_string(daemon.bench.path("old.csv")).unwrap().lines().count(), 4);
}

#[test]
fn the_demo_is_decoded_live_beside_its_serial_text() {
    let mut capture = Process::spawn(&mut on_demo("capture --decode"));
    wait_until("the banner and a signal", || {
        let log = capture.stdout();
        log.contains("ready\n") && log.contains(":: BrakeStatus(Counter: ")
    });
    capture.interrupt().success();
}
