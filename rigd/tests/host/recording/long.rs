//! Long recordings, those of an earlier version, and how often the recorder syncs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use rigd_frames::{
    Action, Body, CanFrame, CanId, Event, FrameFormat, MonoTime, Name, Origin, Outcome, Seq,
    WallOffset,
};
use rigd_logfiles::recording::{ColumnWriter, Recording};
use rigd_testkit::{Bench, Daemon, column, count, float, items, wait_until, workspace};
use serde_json::json;

use crate::support::{QUIET_RIG, send};

fn segment_path(bench: &Bench, first: u64) -> PathBuf {
    let folder = bench.state().join("recordings");
    fs::create_dir_all(&folder).unwrap();
    folder.join(format!("{first:016}.mcap"))
}

fn events_in(segment: &Path) -> Vec<Event> {
    let recording = Recording::open(segment).unwrap();
    (0..recording.chunks()).flat_map(|chunk| recording.read(chunk).unwrap()).collect()
}

fn wait_for_index(segment: &Path) {
    wait_until("the index", || Recording::open(segment).unwrap().has_index());
}

#[test]
fn one_call_covers_millions_of_frames() {
    const FRAMES: u64 = 2_100_000;
    let dbc = workspace().join("rigs/demo.dbc");
    let bench = Bench::new(&format!(
        "can.can0 = {{ driver = 'virtual', dbc = [{dbc:?}] }}\nuart.console.driver = 'virtual'"
    ));
    let [bus, port] = ["can0", "console"].map(|name| name.parse::<Name>().unwrap());
    let frame = |id, data: &[u8]| {
        let frame = CanFrame::new(CanId::new(id, false).unwrap(), FrameFormat::Classic, data);
        (bus.clone(), Body::Can { frame: frame.unwrap(), origin: Origin::Device })
    };
    let traffic = (0..FRAMES).map(|count| match count % 1000 {
        0 => frame(0x200, &[[0; 2], ((count / 1000) as u16).to_le_bytes()].concat()),
        _ => frame(0x555, &[]),
    });
    let [tool, caller, arguments] = ["can_send", "uid 0", "{}"].map(String::from);
    let action = Action { tool, caller, arguments, outcome: Outcome::Allowed };
    let text = Body::Uart { bytes: b"HardFault\n".to_vec(), origin: Origin::Device };
    let rare = [frame(0x7ab, &[1]), (bus.clone(), Body::Action(action.into())), (port, text)];
    let file = BufWriter::new(File::create(segment_path(&bench, 0)).unwrap());
    let mut writer = ColumnWriter::new(file, BTreeMap::new()).unwrap();
    for (position, (resource, body)) in (0..).zip(traffic.chain(rare)) {
        let (seq, time) = (Seq(position), MonoTime::from_micros(100 * position as i64));
        let wall_offset = WallOffset::from_micros(1 << 50);
        writer.write(&Event { seq, time, wall_offset, resource, body }).unwrap();
    }
    writer.finish().unwrap();

    let daemon = bench.start();
    let whole = |tool: &str, mut arguments: serde_json::Value| {
        arguments["cursor"] = 0.into();
        let reply = daemon.ok(tool, arguments);
        assert!(reply["truncated"] == false && count(&reply["cursor"]) > FRAMES, "{reply}");
        reply
    };
    let plot = whole("signal_read", json!({"signal": "RPM", "limit": 10}));
    assert_eq!((count(&plot["count"]), count(&plot["value"])), (2100, 2099));
    let frames = whole("can_read", json!({"bus": "can0", "ids": [0x7ab]}));
    assert_eq!(column(items(&frames["frames"]), "seq"), json!([FRAMES]));
    assert_eq!(whole("search_console", json!({"pattern": "Fault"}))["count"], 1);
    assert_eq!(whole("timeline", json!({"kinds": ["action"]}))["events"][0]["seq"], FRAMES + 1);
    assert_eq!(whole("capture_export", json!({"resources": ["console"]}))["serial_bytes"], 10);
}

#[test]
fn a_segment_of_format_1_is_indexed_with_all_its_events_and_so_is_one_whose_index_is_damaged() {
    let bench = Bench::new(QUIET_RIG);
    let segment = segment_path(&bench, 1_000_000_000);
    fs::copy(workspace().join("libs/logfiles/tests/fixtures/v1.mcap"), &segment).unwrap();
    let events = events_in(&segment);
    let mut daemon = bench.start();
    wait_for_index(&segment);
    assert_eq!(events_in(&segment), events);

    daemon.process.terminate().success();
    let mut bytes = fs::read(&segment).unwrap();
    let in_index = bytes.len() - 70;
    bytes[in_index] ^= 1;
    fs::write(&segment, bytes).unwrap();
    assert!(!Recording::open(&segment).unwrap().has_index());
    daemon.restart();
    wait_for_index(&segment);
    assert_eq!(events_in(&segment), events);
}

#[test]
fn damage_to_one_column_is_a_gap_to_whoever_misses_frames_by_it() {
    const FRAMES: u64 = 100_000;
    let bench = Bench::new("can.can0.driver = 'virtual'");
    let (segment, resource) = (segment_path(&bench, 0), "can0".parse::<Name>().unwrap());
    let mut writer = ColumnWriter::new(File::create(&segment).unwrap(), BTreeMap::new()).unwrap();
    // The noise of id 2 takes nearly all of the file, and id 1 comes each second.
    for position in 0..FRAMES {
        let id = CanId::new(if position % 1000 == 0 { 1 } else { 2 }, false).unwrap();
        let noise = BuildHasherDefault::<DefaultHasher>::default().hash_one(position);
        let frame = CanFrame::new(id, FrameFormat::Classic, &noise.to_le_bytes()).unwrap();
        let (seq, time) = (Seq(position), MonoTime::from_micros(1000 * position as i64));
        let wall_offset = WallOffset::from_micros(1_700_000_000_000_000);
        let (resource, body) = (resource.clone(), Body::Can { frame, origin: Origin::Device });
        writer.write(&Event { seq, time, wall_offset, resource, body }).unwrap();
    }
    writer.finish().unwrap();
    let mut bytes = fs::read(&segment).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&segment, bytes).unwrap();

    let daemon = bench.start();
    let until = |tool: &str, seconds: f64, mut arguments: serde_json::Value| {
        arguments["from"] = "cursor:0".into();
        arguments["to"] = format!("{seconds:.6}").into();
        let reply = daemon.ok(tool, arguments);
        assert_eq!(column(items(&reply["gaps"]), "cause"), json!(["not_kept"]), "{reply}");
        reply
    };
    let end = 1_700_000_099.5;
    assert_eq!(until("find", end, json!({"condition": "not id 0x2 for 1s"}))["count"], 0);
    let counted = until("stats", end, json!({}));
    assert_eq!(counted["ids"][1]["jitter"], 0.001, "{counted}");

    // The column of id 1 is sound, but no position is known for a time within the damage.
    let within = float(&counted["gaps"][0]["from"]) + 2.0;
    until("can_read", within, json!({"bus": "can0", "ids": [1]}));
    until("find", within, json!({"condition": "id 0x1"}));
}

#[test]
fn a_longer_max_loss_puts_syncs_off_and_a_stop_loses_nothing() {
    let mut daemon = Daemon::start(&format!("{QUIET_RIG}recorder.max_loss = '1h'"));
    let synced =
        daemon.wait_for_status("the first sync", |status| status["recorder"]["synced"].is_u64());
    send(&daemon, [1]);
    daemon.ok("can_read", json!({"bus": "chassis", "wait": "1.2s"}));
    assert_eq!(daemon.status()["recorder"]["synced"], synced["recorder"]["synced"]);
    daemon.restart();
    assert_eq!(column(&daemon.history("body").frames, "id"), json!([1]));
}
