use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rigd_frames::{
    Body, CanFrame, CanId, ChannelChange, ChannelValue, Event, FrameFormat, Gap, GapCause,
    MonoTime, Origin, Seq, WallOffset,
};
use rigd_judge::trigger::Detector;
use rigd_rigfile::RigFile;
use rigd_rigfile::condition::Condition;

use crate::DEMO;

/// The indices of the events at which it fires. They come a millisecond apart.
fn fired(condition: &str, events: &[(&str, Body)]) -> Vec<u64> {
    let mut rig = DEMO.clone();
    rig.can.insert("can1".parse().unwrap(), Default::default());
    fired_on(&rig, condition, events)
}

fn fired_on(rig: &RigFile, condition: &str, events: &[(&str, Body)]) -> Vec<u64> {
    let mut detector = Detector::new(Condition::parse(condition, rig).unwrap());
    let mut firings = Vec::new();
    for (index, (resource, body)) in (0..).zip(events) {
        let event = Event {
            seq: Seq(index),
            time: MonoTime::from_micros(index as i64 * 1000),
            wall_offset: WallOffset::default(),
            resource: resource.parse().unwrap(),
            body: body.clone(),
        };
        detector.see(&event, &mut firings);
    }
    detector.finish(&mut firings);
    firings.iter().map(|firing| firing.seq.0).collect()
}

fn frame(id: u32, format: FrameFormat, data: &[u8]) -> Body {
    let frame = CanFrame::new(CanId::new(id, false).unwrap(), format, data).unwrap();
    Body::Can { frame, origin: Origin::Device }
}

fn said(text: impl AsRef<[u8]>) -> (&'static str, Body) {
    ("console", Body::Uart { bytes: text.as_ref().to_vec(), origin: Origin::Device })
}

#[test]
fn a_signal_fires_on_its_edges_and_other_frames_do_not_rearm_it() {
    let mode = |mode| ("can0", frame(0x400, FrameFormat::Classic, &[mode, 0]));
    let other = ("can0", frame(0x100, FrameFormat::Classic, &[0; 8]));
    let short = ("can0", frame(0x400, FrameFormat::Classic, &[]));
    let elsewhere = ("can1", mode(0).1);
    let events = [mode(1), other, short, elsewhere, mode(1), mode(0), mode(1), mode(1)];
    assert_eq!(fired("Lamp.Mode == On", &events), [0, 6]);
}

#[test]
fn an_error_frame_fires_on_the_bus_that_is_named() {
    let error = || frame(0x40, FrameFormat::Error, &[0; 8]);
    let events =
        [("can0", frame(0x40, FrameFormat::Classic, &[])), ("can1", error()), ("can0", error())];
    assert_eq!(fired("error_frame", &events), [1, 2]);
    assert_eq!(fired("can0:error_frame", &events), [2]);
}

#[test]
fn text_fires_once_for_a_match_and_not_for_the_rigs_writes_or_across_a_gap() {
    let wrote = ("console", Body::Uart { bytes: b"panic".to_vec(), origin: Origin::Rig });
    let from = MonoTime::default();
    let gap = Gap { cause: GapCause::UartOverrun, from, to: Some(from), lost: None };
    let gap = ("console", Body::Gap(gap));
    let events = [said("pa"), wrote, said("nic panic"), said("! pa"), gap, said("nic")];
    assert_eq!(fired("console ~ panic", &events), [2]);
}

#[test]
fn the_end_of_a_read_is_not_the_end_of_a_line_until_the_port_is_quiet() {
    assert!(fired("console ~ ^OK$", &[said("OK"), said("AY\r\nN"), said("OK\n")]).is_empty());
    assert_eq!(fired("console ~ ^OK$", &[said("OK"), said("\r\n")]), [1]);
    assert_eq!(fired("console ~ 'login: $'", &[said("log"), said("in: ")]), [1]);
}

#[test]
fn a_duration_fires_when_it_is_reached_and_a_gap_begins_it_anew() {
    let mode = |mode| ("can0", frame(0x400, FrameFormat::Classic, &[mode, 0]));
    let events = [mode(1), mode(1), mode(0), mode(1), mode(1), mode(1), mode(1), mode(1)];
    assert_eq!(fired("Lamp.Mode == On for 2500us", &events), [6]);
    assert_eq!(fired("not can0:400#01* for 1500us", &events), [3]);
    let (from, to) = (MonoTime::from_micros(4200), Some(MonoTime::from_micros(4400)));
    let mut broken = events.clone();
    broken[5].1 = Body::Gap(Gap { cause: GapCause::SocketOverflow, from, to, lost: None });
    assert!(fired("Lamp.Mode == On for 2500us", &broken).is_empty());
}

#[test]
fn a_duration_is_not_reached_by_a_signal_that_has_stopped() {
    let on = ("can0", frame(0x100, FrameFormat::Classic, &[0; 8]));
    let bits = |count| [vec![on.clone(); count], vec![said("."); 50]].concat();
    assert!(fired("can0:0x100[0] == 0 for 9500us", &bits(10)).is_empty());
    assert_eq!(fired("can0:0x100[0] == 0 for 9500us", &bits(11)), [10]);
}

#[test]
fn a_sampled_variable_is_compared_as_a_signal_is() {
    let sample = |steps: f64| {
        let (value, origin) = (ChannelValue::Number(steps * 0.1), Origin::Device);
        ("mcu.heat", Body::Channel(ChannelChange { value, unit: None, origin }.into()))
    };
    let events = [sample(2.0), sample(3.0), said("!"), sample(4.0), said("!"), sample(3.0)];
    let text = "uart.console.driver = 'virtual'
        target.mcu.driver = 'virtual'
        target.mcu.channels.heat = { variable = 'heat', scale = 0.1, unit = 'W' }";
    let rig = RigFile::parse(text, Path::new("rig.toml")).unwrap();
    assert_eq!(fired_on(&rig, "mcu.heat == 0.3 W", &events), [1, 5]);
    assert_eq!(fired_on(&rig, "mcu.heat > 0.3 and console ~ !", &events), [4]);
}

#[test]
fn a_text_fires_only_while_the_signal_that_it_is_joined_with_is_so() {
    let mode = |mode| ("can0", frame(0x400, FrameFormat::Classic, &[mode, 0]));
    let events = [said("a!"), mode(0), said("b!"), mode(1), said("c!"), said("d!")];
    assert_eq!(fired("Lamp.Mode == On and console ~ !", &events), [4, 5]);
    assert_eq!(fired("Lamp.Mode == On or console ~ a", &events), [0, 3]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_match_is_found_however_it_is_read(lead in 1..10_000_usize, size in 1..300_usize) {
        let text = format!("x{}\nüber 9°!", "über 9°".repeat(lead / 9));
        let reads: Vec<_> = text.as_bytes().chunks(size).map(said).collect();
        prop_assert_eq!(fired(r"console ~ ^über \d°", &reads), [((text.len() - 2) / size) as u64]);
    }
}
