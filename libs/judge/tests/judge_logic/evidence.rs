//! Which frames count, and for how long.

use rigd_api::ops::Verdict::{Error, Fail, Pass};
use rigd_api::ops::{Json, Judgement, Measure};
use rigd_base::Failure;
use rigd_frames::{Event, MonoTime, Origin, Seq, WallOffset};
use rigd_judge::expect::Judge;
use rigd_judge::sampler::Sampler;
use rigd_judge::start::StartPoint;
use rigd_judge::trigger::Detector;
use rigd_rigfile::condition::Condition;
use serde_json::{Value, json};

use crate::bench::*;

/// From time 0.
fn judge(arguments: Value, events: &[Event]) -> Judgement {
    let start = StartPoint::at(Seq::FIRST, at(0));
    let mut judge = Judge::new(expectation(arguments).unwrap(), start, &[]);
    timeline(events.to_vec()).iter().for_each(|event| judge.observe(event));
    judge.pass_time(MonoTime::MAX);
    judge.finish(WallOffset::default()).judgement
}

/// After a stimulus at time 0.
fn measure(mut arguments: Value, asked: i64, events: &[Event]) -> Result<f64, Failure> {
    arguments["record_only"] = arguments["limit"].is_null().into();
    let request = Measure::parse(arguments)?;
    let signal = request.signal.as_deref().unwrap();
    let mut sampler = Sampler::new(&request, signal, &RIG, Some(at(0)), at(asked))?;
    timeline(events.to_vec()).iter().for_each(|event| sampler.observe(event));
    sampler.finish(WallOffset::default()).value
}

fn every(period: usize, times: std::ops::Range<i64>, make: impl Fn(i64) -> Event) -> Vec<Event> {
    times.step_by(period).map(make).collect()
}

/// `Status` every 10 ms, with a counter that runs.
fn levels(times: std::ops::Range<i64>, level: u8) -> Vec<Event> {
    every(10, times, |ms| frame(ms, 1, &status((ms / 10).rem_euclid(16) as u8, level)))
}

fn level(rule: Value) -> Value {
    let mut arguments = json!({"signal": "Status.Level"});
    arguments.as_object_mut().unwrap().extend(rule.as_object().unwrap().clone());
    arguments
}

#[test]
fn an_invalid_frame_meets_no_deadline_breaks_a_hold_and_leaves_never_open() {
    for (data, flaw) in [
        (&[0, 1, 80][..], "the checksum was wrong"),
        (&status(3, 80), "the counter stayed at 3"),
        (&[0], "the frame was too short"),
    ] {
        let frames = every(10, 0..300, |ms| frame(ms, 1, data));
        for (rule, verdict) in [
            (json!({"min": 75, "within": "200ms"}), Fail),
            (json!({"min": 75, "holds": "200ms"}), Fail),
            (json!({"max": 5, "never": "200ms"}), Error),
        ] {
            let judged = judge(level(rule), &frames);
            assert!(judged.verdict == verdict && judged.seen.contains(flaw), "{judged:?}");
        }
        assert_eq!(judge(json!({"message": "Status"}), &frames).verdict, Fail);
        assert_eq!(judge(json!({"message": "Status", "cycle_time": true}), &frames).verdict, Fail);
        assert_eq!(judge(json!({"message": "Status", "never": 1}), &frames).verdict, Fail);
        assert_eq!(judge(json!({"message": "Status", "invalid": true}), &frames).verdict, Pass);
        assert!(measure(level(json!({})), 0, &frames).unwrap_err().summary.contains(flaw));
    }
}

#[test]
fn a_value_out_of_range_is_invalid_if_it_is_labelled_or_all_ones_and_else_gets_a_remark() {
    let high = |level| judge(json!({"signal": "Status.Level", "min": 75}), &levels(0..50, level));
    assert!(high(254).seen.contains("it was 254 (Fault), which marks no real value"));
    assert!(high(220).summary.ends_with("(220 mm is outside the DBC's range of 0 to 200)"));
    assert_eq!([200, 220, 254, 255].map(|level| high(level).verdict), [Pass, Pass, Fail, Fail]);
    let all_ones = [frame(0, 2, &[0, 0, 255]), frame(0, 3, &[0, 255])];
    assert_eq!(judge(json!({"signal": "Loose.Level", "min": 75}), &all_ones).verdict, Fail);
    assert_eq!(judge(json!({"signal": "Temp", "min": 75}), &all_ones).verdict, Pass);

    let sna = levels(0..200, 255);
    for (rule, verdict) in [
        (json!({"equals": "SNA", "holds": "100ms"}), Pass),
        (json!({"equals": "SNA", "never": "100ms"}), Fail),
        (json!({"not_equals": "Fault"}), Fail),
        (json!({"min": 75, "invalid": true}), Pass),
    ] {
        assert_eq!(judge(level(rule.clone()), &sna).verdict, verdict, "{rule}");
    }
    let nan = every(10, 0..200, |ms| frame(ms, 4, &f32::NAN.to_le_bytes()));
    assert_eq!(judge(json!({"signal": "Ratio", "min": 1, "never": "100ms"}), &nan).verdict, Error);
}

#[test]
fn a_counter_may_start_anew_after_the_stimulus_or_a_pause() {
    let from = |first: i64| {
        every(10, first..first + 200, move |ms| {
            frame(ms, 1, &status(((ms - first) / 10) as u8, 80))
        })
    };
    let reset = [levels(-55..0, 0), from(0)].concat();
    assert_eq!(judge(level(json!({"min": 75, "holds": "100ms"})), &reset).verdict, Pass);
    let paused = [levels(0..50, 0), from(100)].concat();
    assert_eq!(judge(level(json!({"min": 75})), &paused).elapsed, Some(0.1));
}

#[test]
fn the_signal_itself_must_keep_coming_by_its_declared_or_seen_period() {
    let holds = |signal| json!({"signal": signal, "max": 60, "holds": "1s"});
    let pages = |until| {
        every(10, 0..1100, move |ms| frame(ms, 3, &[u8::from(ms % 40 != 0 || ms > until), 25]))
    };
    assert_eq!(judge(holds("Temp"), &pages(1100)).verdict, Pass);
    let vanished = judge(holds("Temp"), &pages(400));
    assert_eq!(vanished.seen, "after 400.0 ms, no frame of Cells carried it for 600.0 ms");

    let loose = |period, times| every(period, times, |ms| frame(ms, 2, &[0, 0, 25]));
    let in_bursts = [loose(100, 0..1100), loose(100, 1..1100), loose(100, 2..1100)].concat();
    for (frames, verdict) in [
        (loose(10, 0..1100), Pass),
        (loose(250, -2100..1100), Pass),
        (in_bursts, Pass),
        (loose(10, 0..960), Fail),
        (loose(10, 200..1100), Fail),
        (loose(10, 0..30), Fail),
        (loose(10, 0..1), Fail),
    ] {
        assert_eq!(judge(holds("Loose.Level"), &frames).verdict, verdict, "{}", frames.len());
    }
    let on_change = json!({"signal": "Loose.Level", "max": 60, "holds": 1, "max_interval": 1});
    assert_eq!(judge(on_change, &loose(10, 0..1)).verdict, Pass);
}

#[test]
fn a_device_that_was_silent_has_time_to_boot_and_one_that_was_sending_has_not() {
    let holds = || level(json!({"min": 75, "holds": "200ms"}));
    assert_eq!(judge(holds(), &levels(60..300, 80)).verdict, Pass);
    assert_eq!(judge(holds(), &levels(110..300, 80)).verdict, Fail);
    assert_eq!(judge(holds(), &[levels(-50..0, 80), levels(60..300, 80)].concat()).verdict, Fail);
}

#[test]
fn a_measurement_takes_a_fresh_value_as_it_was_meant() {
    assert_eq!(measure(level(json!({})), 120, &levels(0..100, 80)), Ok(80.0));
    let stale = measure(level(json!({})), 121, &levels(0..100, 80)).unwrap_err();
    assert!(stale.summary.ends_with("was 0.031 s old, and it may pause for 30ms"), "{stale}");
    let renewed = [levels(0..100, 80), levels(300..400, 90)].concat();
    assert_eq!(measure(level(json!({})), 200, &renewed), Ok(90.0));
    assert_eq!(measure(level(json!({"max_interval": "200ms"})), 200, &renewed), Ok(80.0));
    // An older value does not stand in for one that is not available.
    assert!(
        measure(level(json!({})), 55, &[levels(0..50, 80), levels(50..1100, 255)].concat())
            .is_err()
    );

    let loose = |times| every(10, times, |ms| frame(ms, 2, &[0, 0, 25]));
    assert!(measure(json!({"signal": "Loose.Level"}), 900, &loose(0..100)).is_err());
    assert_eq!(measure(json!({"signal": "Loose.Level"}), 900, &loose(0..1)), Ok(25.0));
    assert_eq!(
        measure(json!({"signal": "Ratio"}), 1, &[frame(0, 4, &0.1_f32.to_le_bytes())]),
        Ok(0.1)
    );
}

#[test]
fn two_j1939_senders_are_never_taken_for_one() {
    let tyre = |id, raw| every(100, -300..1100, move |ms| frame(ms, id, &[raw; 8]));
    let both = [tyre(0x18ff_2031, 50), tyre(0x18ff_2032, 20)].concat();
    let full = |signal| json!({"signal": signal, "min": 150});
    let mixed = judge(full("Pressure"), &both);
    assert!(
        mixed.summary.starts_with("cannot judge, since Tyre came from the addresses 0x31 and 0x32")
    );
    let verdicts =
        ["Pressure", "Pressure@0x31", "Pressure@50"].map(|name| judge(full(name), &both).verdict);
    assert_eq!(verdicts, [Error, Pass, Fail]);
    assert_eq!(judge(full("Pressure"), &tyre(0x18ff_2031, 50)).verdict, Pass);
    assert_eq!(judge(json!({"message": "Tyre", "silence": 1}), &both).verdict, Fail);
    assert_eq!(judge(json!({"message": "Tyre@0x33", "silence": 1}), &both).verdict, Pass);
    assert!(measure(json!({"signal": "Pressure"}), 50, &both).is_err());
    assert_eq!(measure(json!({"signal": "Pressure@0x32"}), 50, &both), Ok(80.0));
    assert_eq!(firings("Pressure > 150", &both), ["Tyre.Pressure was 200 kPa on can0, from 0x31"]);
}

fn firings(condition: &str, events: &[Event]) -> Vec<String> {
    let mut detector = Detector::new(Condition::parse(condition, &RIG).unwrap());
    let mut firings = Vec::new();
    timeline(events.to_vec()).iter().for_each(|event| detector.see(event, &mut firings));
    firings.into_iter().map(|firing| firing.on).collect()
}

#[test]
fn a_trigger_passes_over_invalid_frames_and_colours_and_names_the_rigs_own_frames() {
    let sna = [levels(0..50, 10), levels(50..100, 255), vec![frame(100, 1, &[0, 10, 80])]].concat();
    assert!(firings("Status.Level > 75", &sna).is_empty());
    assert_eq!(firings("Status.Level == SNA", &sna), ["Status.Level was 255 mm (SNA) on can0"]);
    let own = [frame_from(Origin::Rig, 0, 1, &status(0, 80))];
    assert!(firings("Status.Level > 75", &own)[0].ends_with("that the rig itself sent"));
    let red = [said(0, b"\x1b[0;3"), said(1, b"1mE (31) lost\x1b[0m\r"), said(2, b"\n")];
    assert_eq!(firings("console ~ ^E .*lost$", &red), [r#"console said "E (31) lost""#]);
}

#[test]
fn a_frames_bytes_are_matched_with_wildcards() {
    let frames = [frame(10, 9, &[1, 2]), frame(20, 9, &[1, 0xa3, 4])];
    let of = |data: &str| judge(json!({"id": 9, "data": data}), &frames);
    assert_eq!([of("01 *").elapsed, of("?? a? 04").elapsed], [Some(0.01), Some(0.02)]);
    assert_eq!(
        of("01").summary,
        "expected id 0x9 to carry [01] within 1s, but 2 frames came, the last with [01 a3 04]"
    );
    let never =
        |data: &str| judge(json!({"bus": "can0", "data": data, "never": 1}), &frames).verdict;
    assert_eq!([never("* 04"), never("* 05")], [Fail, Pass]);
    let holds = json!({"message": "Status", "data": "* 50", "holds": "100ms"});
    assert_eq!(
        judge(holds, &[levels(0..50, 80), levels(50..200, 81)].concat()).elapsed,
        Some(0.05)
    );
}

#[test]
fn what_cannot_fail_or_would_be_judged_by_a_guess_is_refused() {
    for (arguments, expected) in [
        (json!({"signal": "Counter", "min": 16, "never": 1}), "is never at least 16"),
        (json!({"signal": "Counter", "equals": 16, "never": 1}), "is never 16"),
        (json!({"signal": "Counter", "min": 1.2, "max": 1.8, "never": 1}), "cannot fail"),
        (json!({"signal": "Counter", "min": 0, "holds": 1}), "is always at least 0"),
        (json!({"signal": "Counter", "max": 99}), "is always at most 99"),
        (json!({"signal": "Counter", "not_equals": 99}), "is always other than 99"),
        (json!({"signal": "Counter", "equals": 7, "tolerance": 9}), "cannot fail"),
        (json!({"id": 1, "after": {"signal": "Counter", "min": -1}}), "cannot fail"),
        (json!({"message": "Status", "jitter": 2}), "2s cannot be exceeded in the 200ms"),
        (json!({"message": "Status", "data": "01", "never": 1}), "has 3 bytes, and `data` has 1"),
        (json!({"signal": "Counter", "min": 1, "data": "01"}), "`data` is for a `message`"),
        (json!({"id": 1, "invalid": true}), "`invalid` needs `signal` or `message`"),
        (json!({"message": "Status", "silence": 1, "invalid": true}), "changes nothing"),
        (json!({"signal": "Paged", "min": 1}), "by which signal is not said"),
        (json!({"signal": "Two", "min": 1}), "gives the id 0x006 to both First and Second"),
        (json!({"message": "Second"}), "without a guess"),
        (json!({"signal": "Scaled", "min": 1}), "has Twice twice"),
        (json!({"signal": "Counter@1", "min": 1}), "no J1939 message"),
        (json!({"signal": "Pressure@0x100", "min": 1}), "not a J1939 address"),
    ] {
        let summary = expectation(arguments).unwrap_err().summary;
        assert!(summary.contains(expected), "{summary}");
    }
    for signal in ["Counter", "Plain", "Same"] {
        assert!(expectation(json!({"signal": signal, "min": 0})).is_ok(), "{signal}");
    }
    assert!(Condition::parse("Paged > 1", &RIG).is_err());
    assert!(measure(json!({"signal": "Paged"}), 0, &[]).unwrap_err().summary.contains("guess"));
    let always = measure(json!({"signal": "Counter", "limit": {"high": 15}}), 0, &[]);
    assert!(always.unwrap_err().summary.contains("cannot fail"));
}
