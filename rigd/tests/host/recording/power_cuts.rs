//! A loss of power at 100 points of a recording and of some runs.
//!
//! The guest's kernel logs every write that reaches the disk, in the order in which the writes become
//! durable. So the start of that log is the disk after a power cut. Each such disk is recovered and
//! served here, where a daemon starts twenty times faster than in the guest.

use std::fs;
use std::path::Path;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, binary, count, float, items, run, workspace};
use serde_json::{Value, json};

const CUTS: usize = 100;
const SECTOR: usize = 512;
const DISCARD: usize = 1 << 2;
const MARK: usize = 1 << 3;

/// An entry of the log of dm-log-writes.
enum Entry<'a> {
    Write {
        offset: usize,
        data: &'a [u8],
    },
    /// What rigd has told a client by now.
    Mark(Value),
}

fn entries(log: &[u8]) -> Vec<Entry<'_>> {
    let number = |at: usize| u64::from_le_bytes(log[at..at + 8].try_into().unwrap()) as usize;
    assert_eq!((number(0), number(24)), (0x6a_7366_7773_6872, SECTOR));
    let mut at = SECTOR;
    let entry = |_| {
        let [sector, sectors, flags, text] = [0, 8, 16, 24].map(|field| number(at + field));
        let (head, bytes) = (at, if flags & DISCARD == 0 { sectors * SECTOR } else { 0 });
        at += SECTOR + bytes;
        // The kernel adds a mark of its own at the end, which is no JSON.
        match serde_json::from_slice(&log[head + 32..][..text]) {
            Ok(told) if flags & MARK != 0 => Entry::Mark(told),
            _ => Entry::Write { offset: sector * SECTOR, data: &log[head + SECTOR..at] },
        }
    };
    (0..number(16)).map(entry).collect()
}

fn apply(entry: &Entry<'_>, disk: &mut [u8]) {
    if let Entry::Write { offset, data } = entry {
        disk[*offset..][..data.len()].copy_from_slice(data);
    }
}

/// Replays the file system's journal as a mount would, and starts a daemon on what is there.
fn boot(disk: &[u8]) -> Daemon {
    let bench = Bench::new("can.can0.driver = 'virtual'");
    fs::write(bench.path("disk"), disk).unwrap();
    let in_bench = |program: &str, arguments: [&str; 2]| {
        let mut command = Command::new(Path::new("/sbin").join(program));
        run(command.args(arguments).arg("disk").current_dir(bench.folder())).success()
    };
    in_bench("e2fsck", ["-pE", "journal_only"]);
    in_bench("debugfs", ["-R", "rdump state ."]);
    bench.start()
}

fn check_recording(daemon: &Daemon, told: &Value, all_frames: &[Value]) {
    let history = daemon.history("can0");
    let (kept, missing) = all_frames.split_at(history.frames.len());
    assert_eq!(history.frames, kept);
    assert!(missing.first().is_none_or(|frame| count(&frame["seq"]) >= count(&told["synced"])));
    for frame in missing {
        // Rounding to the microsecond happens on both sides of the restart.
        let span = |gap: &Value| float(&gap["from"]) - 1e-3..float(&gap["to"]) + 1e-3;
        let is_covered =
            history.gaps.iter().any(|gap| span(gap).contains(&float(&frame["timestamp"])));
        assert!(is_covered, "{frame} is in none of {:?}", history.gaps);
    }
}

fn check_runs(daemon: &Daemon, told: &Value) {
    let mut client = daemon.client();
    for (told, id) in items(&told["runs"]).iter().zip(1..) {
        let run = client.ok("get_run_summary", json!({"run_id": id}));
        let was_cut = run["status"] == "interrupted" && told["is_over"] == false;
        assert!(run["status"] == "completed" || was_cut, "{run}");
        assert!(count(&run["passed"]) >= count(&told["passed"]), "{run}");
        let results = client.ok("get_results", json!({"run_id": id}));
        assert_eq!(run["passed"], items(&results["results"]).len());
        if run["passed"] != 0 {
            let latest = format!("run{id}_{}", run["passed"]);
            let capture = client.ok("capture_export", json!({"capture": latest}));
            assert!(count(&capture["frames"]) > 0 && capture["gaps"] == json!([]), "{capture}");
        }
    }
}

#[test]
#[ignore = "needs the guest kernel: run tools/test"]
fn after_any_of_100_power_cuts_all_opens_no_result_is_lost_and_the_rest_is_a_gap() {
    let folder = tempfile::tempdir().unwrap();
    let script = workspace().join("rigd/tests/host/python/log_writes.py");
    let mut guest = Command::new(workspace().join("tools/in-guest"));
    guest.arg("/usr/bin/python3").args([script, binary("rigd")]).current_dir(folder.path());
    let guest = guest.output().unwrap();
    assert!(guest.status.success(), "{}", String::from_utf8_lossy(&guest.stderr));
    let [mut disk, log] =
        ["empty.img", "writes.log"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let entries = entries(&log);

    let mut whole = disk.clone();
    entries.iter().for_each(|entry| apply(entry, &mut whole));
    let all_frames = boot(&whole).history("can0").frames;
    assert!(all_frames.len() > 200 && entries.len() > CUTS);

    // A cut comes right after a mark if one is near, since a promise is hardest to keep when it is new.
    let mut told = None;
    for cut in 0..CUTS {
        let stretch = &entries[cut * entries.len() / CUTS..(cut + 1) * entries.len() / CUTS];
        let mark = stretch.iter().position(|entry| matches!(entry, Entry::Mark(_)));
        for (index, entry) in stretch.iter().enumerate() {
            apply(entry, &mut disk);
            if let Entry::Mark(mark) = entry {
                told = Some(mark);
            }
            if index == mark.unwrap_or(0) {
                println!("cut {cut}, after {told:?}");
                let daemon = boot(&disk);
                daemon.ok("list_runs", json!({}));
                if let Some(told) = told {
                    check_recording(&daemon, told, &all_frames);
                    check_runs(&daemon, told);
                }
            }
        }
    }
    assert_eq!(told.unwrap()["runs"][2]["is_over"], true);
}
