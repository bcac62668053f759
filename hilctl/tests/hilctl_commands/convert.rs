use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Finished, Process, hilctl, run, workspace};
use serde_json::Value;

use crate::capture::{frames, send};
use crate::{QUIET_RIG, Words, assert_fails, json};

const KINDS: &str = "\
(1700000000.000123) can0 123#0102030405060708
(1700000000.000100) can1 00000123#FF T
(1700000000.500000) can0 7FF#
(1700000001.000000) can0 1FFFFFFF#R3
(1700000002.000000) can1 456##1000102030405060708090A0B
(1700000003.000000) can0 12345678##2AB T
(1700000004.000000) can0 20000080#0000000000000000
";

/// Every kind of frame, and enough of them for several BLF containers.
fn bench_with_log() -> Bench {
    let bench = Bench::without_rig();
    fs::write(bench.path("in.log"), KINDS.repeat(1000)).unwrap();
    bench
}

fn command(bench: &Bench, line: &str) -> Command {
    let mut command = hilctl();
    command.current_dir(bench.folder()).arg("convert").words(line);
    command
}

fn convert(bench: &Bench, line: &str) -> Finished {
    run(&mut command(bench, line))
}

fn our_rows(bench: &Bench) -> Vec<Value> {
    convert(bench, "in.log - --format jsonl").success().lines().map(json).collect()
}

#[test]
fn a_log_comes_back_from_each_format_through_files_and_streams() {
    let bench = bench_with_log();
    for name in ["out.log", "out.PCAPNG", "out.mcap"] {
        convert(&bench, &format!("in.log {name}")).success();
        let input = File::open(bench.path(name)).unwrap();
        let back = Process::spawn_with(&mut command(&bench, "- -"), |command| {
            command.stdin(input);
        })
        .finish();
        assert!(back.stderr.is_empty() && back.success() == KINDS.repeat(1000), "{name}");
    }
    for name in ["out.asc", "out.blf"] {
        convert(&bench, &format!("in.log {name} --timezone -05:00")).success();
        let back = convert(&bench, &format!("{name} - --timezone -05:00 --absolute-times"));
        assert!(back.success() == KINDS.repeat(1000), "{name}");
    }
}

#[test]
fn the_input_is_never_replaced() {
    let bench = bench_with_log();
    std::os::unix::fs::symlink("in.log", bench.path("link.asc")).unwrap();
    for line in ["in.log in.log", "in.log ./in.log --format blf", "in.log link.asc"] {
        assert_fails(&convert(&bench, line), 2, "it is the input");
    }
    assert!(fs::read_to_string(bench.path("in.log")).unwrap() == KINDS.repeat(1000));
}

#[test]
fn a_failure_leaves_the_old_output_and_nothing_else() {
    let bench = bench_with_log();
    fs::write(bench.path("out.blf"), "old").unwrap();
    fs::write(bench.path("words.log"), "no frames here\n").unwrap();
    fs::write(bench.path("back.log"), KINDS.repeat(3000) + "(5.0) can0 123#\n").unwrap();
    let count = || fs::read_dir(bench.folder()).unwrap().count();
    let before = count();
    assert_fails(&convert(&bench, "absent.log out.blf"), 2, "cannot read absent.log");
    assert_fails(&convert(&bench, "words.log out.blf"), 2, "it is not a candump");
    assert_fails(&convert(&bench, "back.log out.blf"), 1, "before the start");
    assert_fails(&convert(&bench, "in.log out.trc"), 2, "--format");
    assert_eq!(
        (fs::read_to_string(bench.path("out.blf")).unwrap(), count()),
        ("old".into(), before)
    );
}

#[test]
fn a_signal_leaves_nothing_behind_and_a_new_file_has_the_usual_mode() {
    let bench = bench_with_log();
    let count = || fs::read_dir(bench.folder()).unwrap().count();
    let before = count();
    let (mut process, mut stdin, _) = Process::spawn_piped(&mut command(&bench, "- out.asc"));
    // More than a pipe holds, so the output has been opened when this returns.
    stdin.write_all(KINDS.repeat(2000).as_bytes()).unwrap();
    assert_eq!((process.terminate().code, count()), (None, before));
    convert(&bench, "in.log out.asc").success();
    let mode = |name| bench.path(name).metadata().unwrap().permissions();
    assert_eq!((mode("out.asc"), count()), (mode("in.log"), before + 1));
}

#[test]
fn a_bad_line_fails_and_a_torn_end_only_warns() {
    let bench = Bench::without_rig();
    fs::write(bench.path("bad.log"), format!("{KINDS}{}{KINDS}", "(1.0) can0 12G#\n".repeat(30)))
        .unwrap();
    let bad = convert(&bench, "bad.log out.log");
    assert_fails(&bad, 1, "bad.log: line 8: cannot read `(1.0) can0 12G#`");
    assert_fails(&bad, 1, "10 more warnings not shown");
    assert_eq!(fs::read_to_string(bench.path("out.log")).unwrap(), KINDS.repeat(2));

    fs::write(bench.path("torn.log"), format!("{KINDS}(1700000005.0")).unwrap();
    let torn = convert(&bench, "torn.log -");
    assert!(torn.stderr.contains("line 8: the log is cut short"), "{torn:?}");
    assert_eq!(torn.success(), KINDS);
}

#[test]
fn a_capture_takes_its_format_from_the_extension() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, 0x123, 3);
    for (name, start) in [
        ("c.asc", &b"date"[..]),
        ("c.blf", b"LOGG"),
        ("c.pcapng", b"\n\r\r\n"),
        ("c.mcap", b"\x89MCAP"),
    ] {
        let path = daemon.bench.path(name);
        run(daemon.hilctl().words("capture can0 --since 1h --count 2 -o").arg(&path)).success();
        assert!(fs::read(path).unwrap().starts_with(start), "{name}");
        let back = convert(&daemon.bench, &format!("{name} -"));
        assert_eq!((frames(&back.stdout), &*back.stderr), (vec!["123#"; 2], ""), "{name}");
    }
    let blf = fs::read(daemon.bench.path("c.blf")).unwrap();
    assert_eq!(blf[16..24], (blf.len() as u64).to_le_bytes());
}

#[test]
#[ignore = "needs python-can: run tools/test"]
fn python_can_reads_our_candump_asc_and_blf() {
    let bench = bench_with_log();
    let ours = our_rows(&bench);
    for name in ["out.log", "out.asc", "out.blf"] {
        convert(&bench, &format!("in.log {name}")).success();
        let mut python = Command::new("python3");
        python.env("TZ", "UTC").arg(workspace().join("hilctl/tests/python/read_log.py"));
        let theirs = run(python.arg(bench.path(name))).success();
        assert_eq!(theirs.lines().count(), ours.len(), "{name}");
        for (mut theirs, mut ours) in theirs.lines().map(json).zip(ours.clone()) {
            let [a, b] =
                [&mut theirs, &mut ours].map(|row| row["timestamp"].take().as_f64().unwrap());
            assert!((a - b).abs() < 1e-6, "{name}: {a} is not {b}");
            if let Some(number) = theirs["channel"].as_u64() {
                theirs["channel"] = format!("can{number}").into();
            }
            // python-can keeps nothing else of an error frame in a text log.
            if ours["error"] == true && name != "out.blf" {
                assert_eq!(theirs["error"], true, "{name}");
            } else {
                assert_eq!(theirs, ours, "{name}");
            }
        }
    }
}

#[test]
#[ignore = "needs tshark: run tools/test"]
fn tshark_reads_our_pcapng() {
    let bench = bench_with_log();
    convert(&bench, "in.log out.pcapng").success();
    let fields = "frame.time_epoch frame.interface_name frame.packet_flags_direction can.id \
                  can.flags.xtd can.flags.rtr can.flags.err canfd.flags.brs can.len data.data";
    let mut tshark = Command::new("tshark");
    tshark.words("-n -T fields -r").arg(bench.path("out.pcapng"));
    let table =
        run(tshark.args(fields.split_whitespace().flat_map(|field| ["-e", field]))).success();
    let ours = our_rows(&bench);
    assert_eq!(table.lines().count(), ours.len());
    for (line, ours) in table.lines().zip(ours) {
        let cells: Vec<&str> = line.split('\t').collect();
        let set = |index: usize| matches!(cells[index], "1" | "True");
        let theirs = serde_json::json!({
            "timestamp": cells[0].parse::<f64>().unwrap(),
            "channel": cells[1],
            "id": cells[3].parse::<u32>().ok(),
            "extended": set(4),
            "remote": set(5),
            "error": set(6),
            "fd": !cells[7].is_empty(),
            "brs": set(7),
            "direction": if cells[2].ends_with('2') { "tx" } else { "rx" },
            "data": if set(5) { "" } else { cells[9] },
        });
        // tshark spells an error frame's id and data out in other fields.
        let spelled_out = |key: &str| set(6) && matches!(key, "id" | "data");
        for (key, value) in ours.as_object().unwrap().iter().filter(|(key, _)| !spelled_out(key)) {
            // Numbers keep their spelling, with its trailing zeros.
            let same = &theirs[key] == value || value.as_f64().is_some_and(|it| theirs[key] == it);
            assert!(same, "{key} of {line} is not {value}");
        }
    }
}

#[test]
fn an_output_whose_name_promises_a_format_that_is_not_written_is_refused() {
    let daemon = Daemon::start(QUIET_RIG);
    let (dbc, log) = (daemon.bench.path("a.dbc"), daemon.bench.path("a.log"));
    fs::write(&dbc, "BO_ 1 A: 1 N\n SG_ X : 0|8@1+ (1,0) [0|0] \"\" N\n").unwrap();
    fs::write(&log, "(1.0) can0 001#05\n").unwrap();
    let decode = |name: &str| {
        let path = daemon.bench.path(name);
        (run(hilctl().arg("decode").arg("--dbc").args([&dbc, &log]).arg("-o").arg(&path)), path)
    };
    for name in ["out.mf4", "out.xlsx", "out.TRC"] {
        let path = daemon.bench.path(name);
        let refused = run(daemon.hilctl().words("capture can0 --no-follow -o").arg(&path));
        assert!(refused.stderr.contains("asks for no format"), "{refused:?}");
        assert!(!path.exists());
    }
    for name in ["out.mf4", "out.asc"] {
        let (refused, path) = decode(name);
        assert!(refused.stderr.contains("end it in one of .log, .jsonl, .csv"), "{refused:?}");
        assert!(!path.exists());
    }
    for name in ["out", "out.txt", "out.2024-03-05"] {
        let (written, path) = decode(name);
        written.success();
        assert!(fs::read_to_string(path).unwrap().contains("A(X: 5)"));
    }
}
