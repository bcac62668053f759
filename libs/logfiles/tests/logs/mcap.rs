use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Seq, WallOffset};
use rigd_logfiles::{Format, Writer, Zone};

use crate::{drive, read, write};

#[test]
fn an_outage_is_one_loss() {
    let mut out = Vec::new();
    let mut writer = Writer::new(Format::Mcap, Zone::default(), &mut out).unwrap();
    let from = MonoTime::from_micros(1_000_000);
    for (seq, to) in [(0, None), (1, Some(from))] {
        let event = Event {
            seq: Seq(seq),
            time: from,
            wall_offset: WallOffset::from_micros(500_000),
            resource: "can0".parse().unwrap(),
            body: Body::Gap(Gap { cause: GapCause::BusOff, from, to, lost: None }),
        };
        writer.write_event(&event, &mut out).unwrap();
    }
    writer.finish(&mut out).unwrap();
    let log = read(out);
    assert_eq!(log.warnings.len(), 1);
    log.assert_warns("gap on can0 from 1.500000: the CAN controller was bus-off", true);
}

#[test]
fn a_torn_recording_keeps_its_whole_chunks() {
    let records = drive(30_000);
    let file = write(Format::Mcap, &records);
    let log = read(&file[..file.len() * 9 / 10]);
    assert!(log.records == records[..16_384]);
    log.assert_warns("cut short", false);
}

#[test]
fn joined_recordings_are_a_loss() {
    read(write(Format::Mcap, &drive(3)).repeat(2)).assert_warns("cannot be joined", true);
}
