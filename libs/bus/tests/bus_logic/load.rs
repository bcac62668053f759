use std::time::Duration;

use rigd_api::ops::{BusLink, CanLoad, Loaded};
use rigd_api::view::GapView;
use rigd_base::ErrorType;
use rigd_base::ErrorType::*;
use rigd_bus::echoes::{Echoes, Stall};
use rigd_bus::load::Meter;
use rigd_frames::{Body, CanFrame, Event, GapCause, MonoTime, Name, Origin, Seq, WallOffset};
use serde_json::{Value, from_value, json};

use crate::{at, frame};

fn echoes() -> Echoes {
    Echoes::new(Duration::from_secs(1))
}

fn event(time: MonoTime, frame: CanFrame, origin: Origin) -> Event {
    let (resource, wall_offset) = ("can0".parse().unwrap(), WallOffset::default());
    Event { seq: Seq::FIRST, time, wall_offset, resource, body: Body::Can { frame, origin } }
}

fn link() -> BusLink {
    BusLink { bitrate: Some(500_000), ..BusLink::default() }
}

/// 100 requests, 200 ms apart. The first `carried` reach the bus, and are answered after `delay`.
fn run(
    mut arguments: Value,
    carried: u64,
    gap: bool,
    delay: impl Fn(u64) -> Vec<u64>,
) -> (Loaded, Option<ErrorType>) {
    let usual = json!({"bus": "can0", "id": 1, "rate": 5, "duration": 20});
    arguments.as_object_mut().unwrap().extend(usual.as_object().unwrap().clone());
    let request: CanLoad = from_value(arguments).unwrap();
    let (mut meter, mut echoes) = (Meter::new(&request, &link()).unwrap(), echoes());
    let ours = meter.schedule.frame;
    for index in 0..carried {
        let time = at(index * 200);
        assert_eq!(echoes.pace(time, time, &ours, |_| Ok(true)), Ok(None));
        meter.saw(&event(time, ours, Origin::Rig), echoes.saw(time, &ours));
        // The rig's own frames answer nothing.
        meter.saw(&event(time, frame("002#"), Origin::Rig), false);
        // Nor does the 29-bit id of the same number.
        meter.saw(&event(time, frame("00000002#"), Origin::Device), false);
        for delay in delay(index) {
            meter.saw(&event(at(index * 200 + delay), frame("002#"), Origin::Device), false);
        }
    }
    let (resource, cause) = (Name::rig(), GapCause::SocketOverflow);
    let gaps = gap.then_some(GapView { resource, cause, from: 1.0, to: Some(2.0), lost: None });
    let (loaded, verdict) = meter.finish(&echoes.close(), Vec::from_iter(gaps), Seq::FIRST);
    (loaded, verdict.err().map(|failure| failure.error_type))
}

#[test]
fn a_percentage_becomes_a_rate_by_the_frames_own_bits() {
    let request = json!({"bus": "can0", "id": 0, "percent": 53, "duration": 1});
    let request: CanLoad = from_value(request).unwrap();
    // The frame has 53 bits, so 53% of 500 kbit/s is 5,000 of them.
    let times = Vec::from_iter(Meter::new(&request, &link()).unwrap().schedule.times());
    assert_eq!((times.len(), times[2500].as_secs_f32()), (5000, 0.5));
    assert!(Meter::new(&request, &BusLink::default()).is_err());
    let too_fast = CanLoad { percent: None, rate: Some(9500.0), ..request };
    assert!(Meter::new(&too_fast, &link()).unwrap_err().summary.contains("at most 9433"));
}

#[test]
fn the_rate_is_what_was_seen_and_a_gap_only_matters_if_it_falls_short() {
    for (carried, gap, expected) in [
        (100, false, None),
        (95, true, None),
        (94, false, Some(RateNotReached)),
        (94, true, Some(Inconclusive)),
        (0, false, Some(NothingMeasured)),
    ] {
        let (loaded, verdict) = run(json!({}), carried, gap, |_| vec![]);
        assert_eq!((loaded.rate, verdict), (carried as f64 / 20.0, expected));
    }
}

#[test]
fn percentiles_are_latencies_that_were_seen_and_each_has_its_limit() {
    let rising = |index| vec![index + 1];
    for (limit, millis) in [("max_p50", 50), ("max_p95", 95), ("max_p99", 99), ("max_latency", 100)]
    {
        let verdict = |micros: u64| {
            run(json!({"response_id": 2, limit: format!("{micros}us")}), 100, false, rising).1
        };
        assert_eq!(
            (verdict(millis * 1000), verdict(millis * 1000 - 1)),
            (None, Some(ThresholdExceeded))
        );
    }
    assert_eq!(run(json!({"response_id": 2}), 100, true, rising).1, Some(Inconclusive));
    assert_eq!(run(json!({"response_id": 3}), 100, false, rising).1, Some(NothingMeasured));
}

#[test]
fn a_response_answers_one_request_and_the_others_are_counted() {
    let delay = |index| match index {
        10 | 99 => vec![],
        20 => vec![1, 2],
        _ => vec![1],
    };
    let (loaded, verdict) = run(json!({"response_id": 2, "timeout": "100ms"}), 100, false, delay);
    let responses = loaded.responses.unwrap();
    assert_eq!((responses.answered, responses.unanswered, responses.unsolicited), (98, 2, 1));
    assert_eq!((responses.latency.unwrap().max, verdict), (0.001, Some(ThresholdExceeded)));
    assert_eq!(run(json!({"response_id": 2, "max_unanswered": 2}), 100, false, delay).1, None);
    let twice = run(json!({"response_id": 2}), 100, false, |_| vec![1, 2]).1;
    assert_eq!(twice, Some(Inconclusive));
}

#[test]
fn a_refusal_or_an_invalid_frame_is_no_answer_and_response_pending_is_waited_out() {
    let rig = rigd_rigfile::RigFile::load("demo".as_ref()).unwrap();
    let responses = |arguments: Value, answers: &[&str]| {
        let mut request =
            json!({"bus": "can0", "id": "0x7e0", "data": "0322f190", "rate": 1, "duration": 1});
        request.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
        let request: CanLoad = from_value(request).unwrap();
        let mut meter = Meter::new(&request, &link()).unwrap().checking(&rig);
        meter.saw(&event(at(0), meter.schedule.frame, Origin::Rig), true);
        for (time, answer) in (1..).zip(answers) {
            meter.saw(&event(at(time), frame(answer), Origin::Device), false);
        }
        let mut counts = echoes().counts;
        counts.seen = 1;
        let (loaded, verdict) = meter.finish(&counts, Vec::new(), Seq::FIRST);
        let responses = loaded.responses.unwrap();
        (responses.wrong, responses.latency.map(|latency| latency.max), verdict.is_ok())
    };
    let uds = || json!({"response_id": "0x7e8"});
    assert_eq!(responses(uds(), &["7E8#037F2231"]), (1, None, false));
    assert_eq!(responses(uds(), &["7E8#037F2278", "7E8#0462F19001"]), (0, Some(0.002), true));
    let refusal = json!({"response_id": "0x7e8", "response_data": "03 7f *"});
    assert_eq!(responses(refusal.clone(), &["7E8#037F2231"]), (0, Some(0.001), true));
    assert_eq!(responses(refusal, &["7E8#0462F19001"]), (1, None, false));
    let unsigned = responses(json!({"response_id": "0x100"}), &["100#0000000000000000"]);
    assert_eq!(unsigned, (1, None, false));
}

#[test]
fn a_frame_waits_for_its_time_and_is_dropped_once_it_is_stale() {
    let (mut echoes, frame) = (echoes(), frame("001#"));
    let never = |_: &_| panic!("it was sent");
    assert_eq!(echoes.pace(at(1), at(5), &frame, never), Ok(Some(Duration::from_millis(4))));
    assert!(echoes.pace(at(5), at(5), &frame, |_| Ok(false)).unwrap().is_some());
    assert_eq!(echoes.pace(at(256), at(5), &frame, never), Ok(None));
    assert_eq!((echoes.counts.dropped, echoes.stall(at(5000))), (1, None));
    assert!(echoes.pace(at(1005), at(1005), &frame, |_| Ok(false)).unwrap().is_some());
    assert_eq!(echoes.stall(at(1005)), Some(Stall::QueueFull));
}

#[test]
fn a_frame_that_never_shows_is_a_stall_unless_a_gap_hid_it() {
    let mut echoes = echoes();
    echoes.pace(at(0), at(0), &frame("001#"), |_| Ok(true)).unwrap();
    assert!(!echoes.saw(at(1), &frame("001#00")));
    assert_eq!([999, 1000].map(|now| echoes.stall(at(now))), [None, Some(Stall::Unconfirmed)]);
    echoes.give_up_until(at(1));
    assert_eq!((echoes.stall(at(1000)), echoes.counts.unconfirmed), (None, 1));
}
