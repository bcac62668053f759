use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Cursor, ErrorKind};
use std::path::Path;

use rigd_frames::stored::Schema;
use rigd_frames::{
    Action, Body, CanFrame, CanId, Event, FrameFormat, Gap, GapCause, MonoTime, Name, Origin,
    Outcome, Selection, Seq, WallOffset,
};
use rigd_logfiles::recording::{ColumnWriter, Recording, Writer, is_finished, repair};
use rigd_logfiles::{Events, Logged, ReadOptions, Reader};

/// The content of `fixtures/v1.mcap`: every kind of event. Neither may ever change.
fn version_1_events() -> Vec<Event> {
    let frame = |number, extended, format, dlc, data: &[u8], origin| Body::Can {
        frame: CanFrame::with_dlc(CanId::new(number, extended).unwrap(), format, dlc, data)
            .unwrap(),
        origin,
    };
    let action = |outcome| {
        let [tool, caller, arguments] =
            ["can_send", "uid 1000", r#"{"id":"0x1"}"#].map(String::from);
        Body::Action(Box::new(Action { tool, caller, arguments, outcome }))
    };
    let gap = |cause, to: Option<i64>, lost| {
        Body::Gap(Gap {
            cause,
            from: MonoTime::from_micros(5),
            to: to.map(MonoTime::from_micros),
            lost,
        })
    };
    let offset =
        |hours: i64| WallOffset::from_micros(1_790_000_000_000_000 + hours * 3_600_000_000);
    let bodies = [
        ("can0", frame(0x123, false, FrameFormat::Classic, 2, &[1, 0xff], Origin::Device)),
        ("can0", frame(0x123, false, FrameFormat::Classic, 2, &[2, 0], Origin::Device)),
        ("can1", frame(0x123, true, FrameFormat::Classic, 12, &[7; 8], Origin::Local)),
        ("console", Body::Uart { bytes: b"ok\r\n\xff".to_vec(), origin: Origin::Device }),
        ("can0", action(Outcome::Allowed)),
        ("can0", frame(1, false, FrameFormat::Remote, 3, &[], Origin::Rig)),
        ("can0", frame(0x40, false, FrameFormat::Error, 8, &[0; 8], Origin::Device)),
        ("can0", gap(GapCause::BusOff, None, None)),
        ("rig", Body::ClockStep { before: offset(0) }),
        (
            "can0",
            frame(2, false, FrameFormat::Fd { brs: true, esi: true }, 15, &[9; 64], Origin::Device),
        ),
        ("can1", gap(GapCause::SocketOverflow, Some(9), Some(77))),
        ("console", Body::Uart { bytes: b"help\n".to_vec(), origin: Origin::Rig }),
        (
            "can1",
            action(Outcome::Refused {
                error_type: "permission_denied".into(),
                summary: "no".into(),
            }),
        ),
        ("can0", action(Outcome::Failed { error_type: "bus_off".into(), summary: "off".into() })),
    ];
    let mut seq = Seq(1_000_000_000);
    let event = |(index, (resource, body)): (i64, (&str, Body))| {
        let resource: Name = resource.parse().unwrap();
        let (time, wall_offset) =
            (MonoTime::from_micros(index * 111), offset(-i64::from(index >= 8)));
        let event = Event { seq, time, wall_offset, resource, body };
        seq = event.end();
        event
    };
    (0..).zip(bodies).map(event).collect()
}

/// A file with five events to a chunk.
fn written(events: &[Event]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, BTreeMap::new()).unwrap();
    for chunk in events.chunks(5) {
        for event in chunk {
            writer.write(event).unwrap();
        }
        writer.flush().unwrap();
    }
    writer.finish().unwrap();
    bytes
}

/// The same in format 2, with five events to a part.
fn written_in_columns(events: &[Event]) -> Vec<u8> {
    let mut writer = ColumnWriter::new(Vec::new(), BTreeMap::new()).unwrap();
    for part in events.chunks(5) {
        for event in part {
            writer.write(event).unwrap();
        }
        writer.flush().unwrap();
    }
    writer.finish().unwrap()
}

/// The content of `fixtures/v2.mcap`, whose columns are long enough for every kind of prediction.
/// Neither may ever change.
fn version_2_events() -> Vec<Event> {
    let mut events = version_1_events();
    for count in 0..200_u64 {
        let (last, noise) =
            (&events[events.len() - 1], count.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let [a, b, c, ..] = noise.to_be_bytes();
        let data =
            [count as u8, 7, a, b % 5, (count / 30) as u8, c >> (count / 25), 0, count as u8 % 16];
        let frame =
            CanFrame::new(CanId::new(a as u32 / 200, false).unwrap(), FrameFormat::Classic, &data);
        let pause = if count == 120 { 1 << 33 } else { 1000 + i64::from(b) };
        events.push(Event {
            seq: last.end(),
            time: MonoTime::from_micros(last.time.as_micros() + pause),
            body: Body::Can { frame: frame.unwrap(), origin: Origin::Device },
            ..last.clone()
        });
    }
    events
}

fn read(path: &Path) -> io::Result<Vec<Event>> {
    let recording = Recording::open(path)?;
    let chunks = (0..recording.chunks()).map(|chunk| recording.read(chunk));
    Ok(chunks.collect::<io::Result<Vec<_>>>()?.concat())
}

#[test]
fn a_recording_of_version_1_opens_whole() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1.mcap");
    assert_eq!(read(&path).unwrap(), version_1_events());
}

#[test]
fn a_recording_of_version_2_opens_whole() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v2.mcap");
    assert_eq!(read(&path).unwrap(), version_2_events());
    assert!(Recording::open(&path).unwrap().has_index());
}

#[test]
fn a_log_of_either_format_gives_the_selected_events() {
    let (events, bus) = (version_2_events(), ["can0".parse().unwrap()]);
    let selection = Selection::of(&bus).kinds(&[Schema::Can]).ids(|id| id.number() == 1);
    let selected = events.iter().filter(|event| selection.selects(event)).cloned();
    let selected = Vec::from_iter(selected.map(Logged::Event));
    assert!((10..100).contains(&selected.len()));
    for bytes in [written(&events), written_in_columns(&events)] {
        let reader = Reader::new(Cursor::new(bytes), ReadOptions::default()).unwrap();
        let logged = Vec::from_iter(Events::new(reader, selection.clone()).map(Result::unwrap));
        assert_eq!(logged, selected);
    }
}

#[test]
fn a_file_torn_anywhere_keeps_its_whole_chunks() {
    assert_torn_files_keep_what_is_whole(written);
}

#[test]
fn a_segment_torn_anywhere_keeps_its_whole_parts() {
    assert_torn_files_keep_what_is_whole(written_in_columns);
}

fn assert_torn_files_keep_what_is_whole(written: fn(&[Event]) -> Vec<u8>) {
    let (folder, events) = (tempfile::tempdir().unwrap(), version_1_events());
    let (path, whole) = (folder.path().join("torn.mcap"), written(&events));
    let mut counts = Vec::new();
    for length in (0..whole.len()).step_by(7) {
        for zeros in [0, 4096] {
            fs::write(&path, [&whole[..length], &vec![0; zeros]].concat()).unwrap();
            assert!(!is_finished(&path).unwrap());
            if !repair(&path, None).unwrap() {
                continue;
            }
            let kept = read(&path).unwrap();
            assert_eq!(kept, events[..kept.len()]);
            let repaired = fs::read(&path).unwrap();
            let by_the_mcap_crate = mcap::MessageStream::new(&repaired).unwrap();
            assert!(by_the_mcap_crate.collect::<Result<Vec<_>, _>>().is_ok(), "cut at {length}");
            counts.push(kept.len());
        }
    }
    counts.sort_unstable();
    counts.dedup();
    assert_eq!(counts, [5, 10, 14]);
}

#[test]
fn a_flipped_bit_never_changes_an_event() {
    assert_flipped_bits_change_no_event(written);
    assert_flipped_bits_change_no_event(written_in_columns);
}

fn assert_flipped_bits_change_no_event(written: fn(&[Event]) -> Vec<u8>) {
    let (folder, events) = (tempfile::tempdir().unwrap(), version_1_events());
    let (path, whole) = (folder.path().join("damaged.mcap"), written(&events));
    let mut refused = 0;
    for index in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[index] ^= 1 << (index % 8);
        fs::write(&path, damaged).unwrap();
        match read(&path) {
            Ok(kept) => assert!(kept.iter().all(|event| events.contains(event)), "byte {index}"),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::InvalidData, "byte {index}: {error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 100);
}
