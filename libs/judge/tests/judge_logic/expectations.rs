use rigd_api::ops::{Judgement, Request, Verdict};
use rigd_base::Failure;
use rigd_frames::*;
use rigd_judge::expect::{Expectation, Judge};
use rigd_judge::start::StartPoint;
use serde_json::{Value, json};

use crate::DEMO;

/// Its time in milliseconds, its resource and what happened.
type Happening = (i64, &'static str, Body);

const fn at(ms: i64) -> MonoTime {
    MonoTime::from_micros(ms * 1000)
}

fn frame(ms: i64, bar: u16, origin: Origin) -> Happening {
    let [low, high] = (bar * 10).to_le_bytes();
    let data = [0, low, high, 1, 0, 0, 0, 0];
    let frame = CanFrame::new(CanId::new(0x100, false).unwrap(), FrameFormat::Classic, &data);
    (ms, "can0", Body::Can { frame: frame.unwrap(), origin })
}

/// A frame every 10 ms.
fn pressure(times: std::ops::Range<i64>, bar: u16) -> Vec<Happening> {
    times.step_by(10).map(|ms| frame(ms, bar, Origin::Device)).collect()
}

fn said(ms: i64, text: &str) -> Happening {
    (ms, "console", Body::Uart { bytes: text.into(), origin: Origin::Device })
}

fn gap(noticed: i64, resource: &'static str, from: i64, to: Option<i64>) -> Vec<Happening> {
    let gap = Gap { cause: GapCause::SocketOverflow, from: at(from), to: to.map(at), lost: None };
    vec![(noticed, resource, Body::Gap(gap))]
}

fn compile(arguments: Value) -> Result<Expectation, Failure> {
    let Request::Expect(request) = Request::parse("expect", arguments)? else { unreachable!() };
    Expectation::new(&request, &DEMO)
}

/// From time 0. Each frame gets its counter and checksum.
fn judge(arguments: Value, parts: &[Vec<Happening>]) -> Judgement {
    let mut judge = Judge::new(compile(arguments).unwrap(), StartPoint::at(Seq::FIRST, at(0)), &[]);
    let (mut happenings, mut seq) = (parts.concat(), Seq::FIRST);
    happenings.sort_by_key(|&(ms, ..)| ms);
    let status = DEMO.catalog.message(None, "BrakeStatus").unwrap();
    let (protection, mut counter) = (DEMO.protection(status.bus, status.message), 0);
    for (ms, resource, mut body) in happenings {
        if let Body::Can { frame, .. } = &mut body {
            let mut data = frame.data().to_vec();
            protection.apply(&mut data, counter);
            counter = protection.counter_after(counter);
            *frame = CanFrame::new(frame.id(), frame.format(), &data).unwrap();
        }
        let (resource, wall_offset) =
            (resource.parse().unwrap_or(Name::rig()), WallOffset::default());
        let event = Event { seq, time: at(ms), wall_offset, resource, body };
        seq = event.end();
        judge.observe(&event);
    }
    judge.pass_time(MonoTime::MAX);
    judge.finish(WallOffset::default()).judgement
}

fn verdict(arguments: Value, parts: &[Vec<Happening>]) -> Verdict {
    judge(arguments, parts).verdict
}

fn at_least_75(rule: Value) -> Value {
    let mut arguments = json!({"signal": "Pressure", "min": 75});
    arguments.as_object_mut().unwrap().extend(rule.as_object().unwrap().clone());
    arguments
}

#[test]
fn a_deadline_goes_by_timestamps_and_includes_its_end() {
    let rising = [pressure(0..200, 10), pressure(200..400, 80)];
    let in_time = judge(at_least_75(json!({"within": "200ms"})), &rising);
    assert_eq!(
        (in_time.verdict, in_time.elapsed, in_time.value),
        (Verdict::Pass, Some(0.2), Some(80.0))
    );
    let late = judge(at_least_75(json!({"within": "199ms"})), &rising);
    assert_eq!(
        late.summary,
        "expected BrakeStatus.Pressure to be at least 75 bar within 199ms, but it was 10 bar in 20 frames; it did come after 200.0 ms"
    );
    assert_eq!(verdict(at_least_75(json!({"not_before": "200ms"})), &rising), Verdict::Pass);
    assert_eq!(verdict(at_least_75(json!({"not_before": "201ms"})), &rising), Verdict::Fail);
    assert_eq!(verdict(at_least_75(json!({})), &[pressure(-100..0, 80)]), Verdict::Fail);
}

#[test]
fn a_message_that_was_never_sent_passes_nothing_but_silence() {
    for rule in
        [json!({"within": 1}), json!({"holds": 1}), json!({"never": 1}), json!({"holds": "5ms"})]
    {
        let mut arguments = rule;
        (arguments["signal"], arguments["max"]) = ("Pressure".into(), 5.into());
        let judged = judge(arguments, &[]);
        assert_eq!(
            (judged.verdict, &*judged.seen),
            (Verdict::Fail, "no frame of BrakeStatus came")
        );
    }
    assert_eq!(verdict(json!({"message": "BrakeStatus", "cycle_time": true}), &[]), Verdict::Fail);
    assert_eq!(verdict(json!({"message": "BrakeStatus", "silence": 1}), &[]), Verdict::Pass);
}

#[test]
fn the_rigs_own_frames_count_only_when_asked_and_the_result_says_so() {
    let own = [vec![frame(5, 80, Origin::Rig)]];
    let left_out = judge(at_least_75(json!({})), &own);
    assert_eq!((left_out.verdict, left_out.count, left_out.own_count), (Verdict::Fail, 0, 1));
    assert!(left_out.summary.ends_with("(leaving out 1 frame that the rig itself sent)"));
    let counted = judge(at_least_75(json!({"own": true})), &own);
    assert_eq!((counted.verdict, counted.own), (Verdict::Pass, true));
    assert!(counted.summary.ends_with("(counting 1 frame that the rig itself sent)"));
    assert_eq!(
        verdict(at_least_75(json!({})), &[vec![frame(5, 80, Origin::Local)]]),
        Verdict::Pass
    );
}

#[test]
fn one_frame_breaks_a_hold_and_so_does_a_device_that_dies() {
    let holds = || at_least_75(json!({"holds": "1s"}));
    assert_eq!(verdict(holds(), &[pressure(0..1010, 80), pressure(1010..1100, 0)]), Verdict::Pass);
    let glitch = judge(holds(), &[pressure(0..1100, 80), pressure(505..506, 74)]);
    assert_eq!(
        (glitch.verdict, glitch.elapsed, glitch.value),
        (Verdict::Fail, Some(0.505), Some(74.0))
    );
    let died = judge(holds(), &[pressure(0..500, 80), pressure(700..1100, 80)]);
    assert_eq!(died.seen, "after 490.0 ms, no frame of BrakeStatus came for 30.0 ms");
    assert_eq!(verdict(at_least_75(json!({"never": 1})), &[pressure(0..500, 0)]), Verdict::Fail);
    let settles = [pressure(0..100, 0), pressure(100..1110, 80), pressure(1110..1200, 0)];
    assert_eq!(verdict(holds(), &settles), Verdict::Fail);
    assert_eq!(verdict(at_least_75(json!({"within": 0.1, "holds": 1})), &settles), Verdict::Pass);
    assert_eq!(
        verdict(at_least_75(json!({"within": 0.1, "holds": 1.01})), &settles),
        Verdict::Fail
    );
}

#[test]
fn a_gap_is_an_error_unless_one_frame_decides() {
    let (low, high) = (pressure(0..1200, 0), pressure(0..1200, 80));
    for loss in [
        gap(500, "can0", 490, Some(500)),
        gap(1100, "can0", 990, Some(1100)),
        gap(400, "rig", -50, None),
    ] {
        let with = |frames: &Vec<Happening>| [frames.clone(), loss.clone()];
        assert_eq!(verdict(at_least_75(json!({"holds": 1})), &with(&high)), Verdict::Error);
        assert_eq!(verdict(at_least_75(json!({"never": 1})), &with(&low)), Verdict::Error);
        assert_eq!(verdict(at_least_75(json!({"within": 1})), &with(&low)), Verdict::Error);
        assert_eq!(verdict(json!({"id": 1, "silence": 1}), &with(&low)), Verdict::Error);
        assert_eq!(verdict(at_least_75(json!({"within": 1})), &with(&high)), Verdict::Pass);
        assert_eq!(verdict(at_least_75(json!({"holds": 1})), &with(&low)), Verdict::Fail);
    }
    for harmless in [
        gap(5, "can0", -20, Some(-1)),
        gap(1100, "can0", 1001, Some(1100)),
        gap(5, "console", 0, None),
    ] {
        assert_eq!(
            verdict(at_least_75(json!({"holds": 1})), &[high.clone(), harmless]),
            Verdict::Pass
        );
    }
}

#[test]
fn cycle_time_is_the_mean_and_jitter_the_spread() {
    let mut uneven = pressure(0..210, 0);
    uneven[5].0 += 3;
    let cycle = |time: &str, jitter: &str| json!({"message": "BrakeStatus", "cycle_time": time, "jitter": jitter});
    let uneven = [uneven];
    let times = judge(cycle("10ms", "6ms"), &uneven).cycle.unwrap();
    assert_eq!(
        [times.mean_ms, times.min_ms, times.max_ms, times.jitter_ms],
        [10.0, 7.0, 13.0, 6.0]
    );
    assert_eq!(verdict(cycle("10ms", "6ms"), &uneven), Verdict::Pass);
    assert_eq!(verdict(cycle("10ms", "5ms"), &uneven), Verdict::Fail);
    assert_eq!(verdict(cycle("9ms", "6ms"), &uneven), Verdict::Fail);
    assert_eq!(verdict(cycle("10ms", "6ms"), &[pressure(0..50, 0)]), Verdict::Fail);
}

#[test]
fn a_silence_may_begin_late_only_by_its_within() {
    let silence = |within: &str| json!({"message": "BrakeStatus", "within": within, "silence": 1});
    assert_eq!(verdict(silence("40ms"), &[pressure(0..50, 0)]), Verdict::Pass);
    assert_eq!(verdict(silence("39ms"), &[pressure(0..50, 0)]), Verdict::Fail);
    assert_eq!(
        verdict(silence("40ms"), &[pressure(0..50, 0), pressure(1040..1050, 0)]),
        Verdict::Fail
    );
}

#[test]
fn a_pattern_spans_reads_but_no_gap() {
    let ok = || json!({"pattern": "^OK$"});
    assert_eq!(verdict(ok(), &[vec![said(1, "O"), said(2, "K\r\n")]]), Verdict::Pass);
    assert_eq!(judge(ok(), &[vec![said(3, "OK")]]).elapsed, Some(0.003));
    assert_eq!(
        judge(ok(), &[vec![said(1, "OK"), said(2, "AY\x08\n")]]).seen,
        r#"6 bytes came, ending in "OKAY\u{8}\n""#
    );
    assert_eq!(
        verdict(ok(), &[vec![said(1, "O"), said(3, "K\n")], gap(2, "console", 1, Some(2))]),
        Verdict::Error
    );
    assert_eq!(
        verdict(json!({"pattern": "panic", "never": 1}), &[vec![said(900, "panic")]]),
        Verdict::Fail
    );
}

#[test]
fn a_delay_is_measured_from_one_event_to_another_across_can_and_uart() {
    let delay =
        |within: &str| at_least_75(json!({"after": {"pattern": "braking"}, "within": within}));
    let story = [
        pressure(0..20, 80),
        pressure(20..330, 0),
        vec![said(300, "braking\n")],
        pressure(330..400, 80),
    ];
    assert_eq!(judge(delay("30ms"), &story).elapsed, Some(0.03));
    assert_eq!(verdict(delay("29ms"), &story), Verdict::Fail);
    assert!(
        judge(delay("30ms"), &story[..2]).seen.starts_with("that first event did not come in 1s")
    );
    let in_one_read = json!({"after": {"pattern": "b"}, "pattern": "a"});
    assert_eq!(verdict(in_one_read.clone(), &[vec![said(1, "b a ")]]), Verdict::Pass);
    assert_eq!(verdict(in_one_read, &[vec![said(1, "a b ")]]), Verdict::Fail);
}

#[test]
fn arguments_that_would_judge_nothing_or_two_things_are_refused() {
    for (arguments, expected) in [
        (json!({}), "it looks at one of"),
        (json!({"signal": "Pressure"}), "or nothing is judged"),
        (json!({"port": "console"}), "needs a `pattern`"),
        (json!({"pattern": "x*"}), "would judge nothing"),
        (json!({"signal": "Presure", "min": 1}), "did you mean"),
        (json!({"signal": "State", "equals": "Activ"}), "did you mean `Active`?"),
        (json!({"signal": "Pressure", "equals": 75.03}), "never exactly"),
        (json!({"signal": "Pressure", "min": 2, "max": 1}), "`min` is above `max`"),
        (json!({"message": "BrakeStatus", "min": 2}), "`min` needs `signal`"),
        (at_least_75(json!({"holds": 1, "never": 1})), "do not go together"),
        (at_least_75(json!({"holds": 0})), "`holds` is 0"),
        (at_least_75(json!({"never": false})), "or true"),
        (at_least_75(json!({"silence": 1})), "a whole message"),
        (json!({"message": "CCVS", "within": 1, "silence": "50ms"}), "in each cycle"),
        (json!({"message": "Lamp", "cycle_time": true}), "no DBC gives Lamp a cycle time"),
    ] {
        let summary = compile(arguments).unwrap_err().summary;
        assert!(summary.contains(expected), "{summary}");
    }
}

#[test]
fn no_line_begins_where_the_text_of_after_ends_unless_the_port_pauses() {
    let ok = json!({"after": {"pattern": "NOT "}, "pattern": "^OK"});
    assert_eq!(verdict(ok.clone(), &[vec![said(10, "NOT OK\n")]]), Verdict::Fail);
    assert_eq!(verdict(ok.clone(), &[vec![said(10, "NOT "), said(20, "OK\n")]]), Verdict::Fail);
    assert_eq!(verdict(ok, &[vec![said(10, "NOT "), said(200, "OK\n")]]), Verdict::Pass);
}
