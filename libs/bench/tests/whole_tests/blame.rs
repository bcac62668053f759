//! The verdicts of whole tests, with a device that may be dead and a rig that may be at fault.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rigd_api::ops::Verdict::{self, Error, Fail, Pass};
use rigd_bench::Bench;
use rigd_frames::{Action, Body, Event, FrameFormat, Gap, GapCause, Origin, Outcome};
use serde_json::{Value, json};

use self::Happening::*;
use crate::scripted::{Scripted, at, event, frame};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Happening {
    Answer,
    ForbiddenFrame,
    ForbiddenText,
    OtherFrame,
    OtherText,
    ErrorFrame,
    RigSends,
    RigWrites,
    HelperPrints,
    HelperIsDone,
    SendSlips,
    SessionEnds,
    StopIsOrdered,
    /// Another call gets between the order to stop and the end of the job.
    StopIsOvertaken,
    RestbusStalls,
    FrameIsRefused,
    RestbusStopsUnasked,
    HelperDies,
    AdapterIsLost,
}

const SIGNS_OF_LIFE: &[Happening] = &[Answer, ForbiddenFrame, ForbiddenText, OtherFrame, OtherText];
const FAULTS_OF_THE_RIG: &[Happening] =
    &[RestbusStalls, FrameIsRefused, RestbusStopsUnasked, HelperDies, AdapterIsLost];
const NEITHER: &[Happening] = &[
    ErrorFrame,
    RigSends,
    RigWrites,
    HelperPrints,
    HelperIsDone,
    SendSlips,
    SessionEnds,
    StopIsOrdered,
    StopIsOvertaken,
];

impl Happening {
    fn events(self, ms: i64) -> Vec<Event> {
        let sent = |id, format, origin| event(ms, "can0", frame(id, format, origin));
        let said = |port, byte, origin| event(ms, port, Body::Uart { bytes: vec![byte], origin });
        let entry = |resource, tool: &str, arguments: Value, has_failed| {
            let outcome = match has_failed {
                true => {
                    Outcome::Failed { error_type: "failed".into(), summary: "it failed".into() }
                }
                false => Outcome::Allowed,
            };
            let (tool, arguments) = (tool.to_owned(), arguments.to_string());
            let action = Action { tool, caller: "rigd".into(), arguments, outcome };
            event(ms, resource, Body::Action(action.into()))
        };
        let call = |tool| entry("can0", tool, json!({}), false);
        let stopped = |unasked: bool| {
            entry("can0", "job_ended", json!({"kind": "restbus", "unasked": unasked}), false)
        };
        let lost = |counts| entry("can0", "sends_lost", counts, true);
        vec![match self {
            Answer => sent(1, FrameFormat::Classic, Origin::Device),
            ForbiddenFrame => sent(2, FrameFormat::Classic, Origin::Device),
            ForbiddenText => said("console", b'!', Origin::Device),
            OtherFrame => sent(3, FrameFormat::Classic, Origin::Device),
            OtherText => said("console", b'.', Origin::Device),
            ErrorFrame => sent(4, FrameFormat::Error, Origin::Device),
            RigSends => sent(1, FrameFormat::Classic, Origin::Rig),
            RigWrites => said("console", b'!', Origin::Rig),
            HelperPrints => said("helper", b'!', Origin::Device),
            HelperIsDone => entry("helper", "job_ended", json!({"kind": "process"}), false),
            SendSlips => lost(json!({"missed": 1})),
            SessionEnds => entry("can0", "job_ended", json!({"kind": "tester_present"}), true),
            StopIsOrdered => return vec![call("job_stop"), stopped(false)],
            StopIsOvertaken => return vec![call("job_stop"), call("rig_resume"), stopped(false)],
            RestbusStalls => lost(json!({"missed": 6, "stalls": 1})),
            FrameIsRefused => lost(json!({"refused": 1})),
            RestbusStopsUnasked => stopped(true),
            HelperDies => entry("helper", "job_ended", json!({"kind": "process"}), true),
            AdapterIsLost => {
                let gap = Gap { cause: GapCause::Unplugged, from: at(ms), to: None, lost: None };
                event(ms, "box", Body::Gap(gap))
            }
        }]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wish {
    Answers,
    Silence,
    NoFrame,
    NoText,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    follows_a_stimulus: bool,
    wish: Wish,
    length: i64,
}

type Story = BTreeMap<i64, Happening>;

fn story() -> impl Strategy<Value = Story> {
    let among = |some: &[Happening]| prop::sample::select(some.to_vec());
    let happening =
        prop_oneof![4 => among(SIGNS_OF_LIFE), 1 => among(FAULTS_OF_THE_RIG), 5 => among(NEITHER)];
    prop::collection::btree_map(1..150_i64, happening, 0..25)
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let wish =
        prop::sample::select(vec![Wish::Answers, Wish::Silence, Wish::NoFrame, Wish::NoText]);
    // Where a deadline starts with no stimulus of its own is the matter of the judge's own model.
    let step = (any::<bool>(), wish, 5..50_i64).prop_map(|(is_stimulated, wish, length)| Step {
        follows_a_stimulus: is_stimulated || matches!(wish, Wish::Answers | Wish::Silence),
        wish,
        length,
    });
    prop::collection::vec(step, 1..4)
}

/// The verdict of the test, and the reason for it.
fn by_the_model(story: &Story, steps: &[Step]) -> (Verdict, &'static str) {
    let first = |among: &[Happening], after: i64, to: i64| {
        (after + 1..=to).find(|ms| story.get(ms).is_some_and(|it| among.contains(it)))
    };
    let (mut now, mut stimulus) = (0, 0);
    for step in steps {
        if step.follows_a_stimulus {
            stimulus = now;
        }
        let sought = match step.wish {
            Wish::Answers => Answer,
            Wish::Silence | Wish::NoFrame => ForbiddenFrame,
            Wish::NoText => ForbiddenText,
        };
        let came = first(&[sought], stimulus, now + step.length);
        now = came.unwrap_or(now + step.length).max(now);
        if came.is_some() != (step.wish == Wish::Answers) {
            return match first(FAULTS_OF_THE_RIG, 0, now) {
                Some(_) => (Error, "the rig's fault"),
                None => (Fail, "the device's fault"),
            };
        }
    }
    if steps.iter().any(|step| matches!(step.wish, Wish::Answers | Wish::Silence)) {
        (Pass, "a proof")
    } else if first(SIGNS_OF_LIFE, stimulus, now).is_some() {
        (Pass, "a sign of life")
    } else {
        (Error, "no sign of life")
    }
}

fn by_the_bench(story: &Story, steps: &[Step], batch: usize) -> Verdict {
    let script =
        story.iter().flat_map(|(&ms, it)| it.events(ms).into_iter().map(move |event| (ms, event)));
    let bench = Scripted::new(script.collect(), 0..0, batch);
    for step in steps {
        if step.follows_a_stimulus {
            bench.stimulate();
        }
        let time = format!("{}ms", step.length);
        let verdict = bench.expect(match step.wish {
            Wish::Answers => json!({"bus": "can0", "id": 1, "within": time}),
            Wish::Silence => json!({"bus": "can0", "id": 2, "silence": time}),
            Wish::NoFrame => json!({"bus": "can0", "id": 2, "never": time}),
            Wish::NoText => json!({"port": "console", "pattern": "!", "never": time}),
        });
        if verdict != Pass {
            return verdict;
        }
    }
    bench.anchors().with_assertions(|assertions| assertions.problem()).map_or(Pass, |_| Error)
}

#[test]
fn the_stories_lead_to_each_verdict_for_each_reason() {
    let (mut runner, mut reasons) = (TestRunner::deterministic(), BTreeSet::new());
    for _ in 0..200 {
        let (story, steps) = (story(), steps()).new_tree(&mut runner).unwrap().current();
        reasons.insert(by_the_model(&story, &steps).1);
    }
    assert_eq!(reasons.len(), 5, "{reasons:?}");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_test_has_the_verdict_of_the_model(story in story(), steps in steps(), batch in 1..5_usize) {
        let (expected, reason) = by_the_model(&story, &steps);
        prop_assert_eq!(by_the_bench(&story, &steps, batch), expected, "{}", reason);
    }
}
