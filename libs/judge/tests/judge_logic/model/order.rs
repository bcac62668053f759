//! Where the steps of a test start, against a model that knows only their order.

use proptest::prelude::*;
use rigd_api::ops::{Anchor, Verdict};
use rigd_frames::{Event, Seq};
use rigd_judge::anchors::{Anchors, Pace};
use rigd_judge::start::StartPoint;
use serde_json::{Value, json};

use super::judge;
use crate::bench::{at, expectation, frame, said, timeline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sought {
    Text(char),
    HighLevel,
}

/// Times are in milliseconds.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Stimulus,
    /// Another caller drives.
    Stranger,
    Sleep(i64),
    /// The client pauses, and does not say so.
    Pause(i64),
    Within(Sought, i64),
    Never(Sought, i64),
}

/// What a device does in each 10 ms: the letter that it prints, and whether its level is high.
pub type Story = Vec<(Option<char>, bool)>;

pub fn story() -> impl Strategy<Value = Story> {
    let letter = prop::option::weighted(0.2, prop::sample::select(vec!['a', 'b']));
    prop::collection::vec((letter, prop::bool::weighted(0.1)), 120)
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let sought =
        || prop::sample::select(vec![Sought::Text('a'), Sought::Text('b'), Sought::HighLevel]);
    let time = || 20..100_i64;
    let step = prop_oneof![
        1 => Just(Step::Stimulus),
        1 => Just(Step::Stranger),
        1 => time().prop_map(Step::Sleep),
        2 => time().prop_map(Step::Pause),
        3 => (sought(), time()).prop_map(|(sought, time)| Step::Within(sought, time)),
        3 => (sought(), time()).prop_map(|(sought, time)| Step::Never(sought, time)),
    ];
    prop::collection::vec(step, 1..10)
}

/// The times at which the device does what is sought.
fn times_of(sought: Sought, story: &Story) -> impl Iterator<Item = i64> {
    (0..).step_by(10).zip(story).filter_map(move |(ms, &(letter, is_high))| match sought {
        Sought::Text(wanted) => (letter == Some(wanted)).then_some(ms + 3),
        Sought::HighLevel => is_high.then_some(ms + 5),
    })
}

/// The verdict of each expectation, and when it was decided.
pub fn by_the_model(story: &Story, steps: &[Step]) -> Vec<(Verdict, i64)> {
    // Each step since the stimulus, with the time at which it ended.
    let (mut now, mut stimulus, mut past) = (0, 0, Vec::<(Step, i64)>::new());
    let mut verdicts = Vec::new();
    for &step in steps {
        let ends = |is_meant: &dyn Fn(Step) -> bool| {
            Vec::from_iter(past.iter().filter(|&&(step, _)| is_meant(step)).map(|&(_, end)| end))
        };
        let last_of = |is_meant: &dyn Fn(Sought) -> bool| {
            ends(&|step| matches!(step, Step::Within(it, _) | Step::Never(it, _) if is_meant(it)))
                .pop()
        };
        let latest = |times: Vec<i64>, judged: Option<i64>| {
            times.into_iter().chain(judged).fold(stimulus, i64::max)
        };
        let first = |sought, from, to| times_of(sought, story).find(|&ms| ms > from && ms <= to);
        let end = match step {
            Step::Stimulus | Step::Stranger => now,
            Step::Sleep(time) | Step::Pause(time) => now + time,
            Step::Within(sought, time) => {
                let is_a_signal = |it| it == Sought::HighLevel;
                let judged = last_of(&|it| is_a_signal(it) == is_a_signal(sought));
                let from =
                    latest(ends(&|step| matches!(step, Step::Sleep(_) | Step::Never(..))), judged);
                let came = first(sought, from, from + time);
                verdicts.push(came.map_or((Verdict::Fail, from + time), |ms| (Verdict::Pass, ms)));
                came.unwrap_or(from + time)
            }
            Step::Never(sought, time) => {
                let slept =
                    ends(&|step| matches!(step, Step::Sleep(_)) && sought == Sought::HighLevel);
                let came = first(sought, latest(slept, last_of(&|it| it == sought)), now + time);
                verdicts.push(came.map_or((Verdict::Pass, now + time), |ms| (Verdict::Fail, ms)));
                came.unwrap_or(now + time)
            }
        };
        past.push((step, end));
        now = now.max(end);
        if matches!(step, Step::Stimulus) {
            (stimulus, past) = (now, Vec::new());
        }
    }
    verdicts
}

fn arguments(sought: Sought, timing: &str, ms: i64) -> Value {
    let time = format!("{ms}ms");
    match sought {
        Sought::Text(letter) => json!({"pattern": letter, timing: time}),
        Sought::HighLevel => json!({"signal": "Loose.Level", "min": 75, timing: time}),
    }
}

/// As [`by_the_model`], through a caller's anchors and the judge.
pub fn by_the_judge(story: &Story, steps: &[Step], batches: &[usize]) -> Vec<(Verdict, i64)> {
    let events = timeline((0..).step_by(10).zip(story).flat_map(|(ms, &(letter, is_high))| {
        let text = letter.map(|letter| said(ms + 3, &[letter as u8]));
        text.into_iter().chain([frame(ms + 5, 2, &[0, 0, if is_high { 80 } else { 10 }])])
    }));
    let present = |now: i64| {
        let latest = events.iter().rfind(|event| event.time <= at(now));
        StartPoint::at(latest.map_or(Seq::FIRST, Event::end), at(now))
    };
    let anchors = Anchors::default();
    let stranger = anchors.for_another_caller();
    anchors.begin_test(present(0), Pace::Client);
    let (mut now, mut verdicts) = (0, Vec::new());
    for &step in steps {
        match step {
            Step::Stimulus => anchors.driven(Anchor::AtStart, present(now), at(now)),
            Step::Stranger => stranger.driven(Anchor::AtStart, present(now), at(now)),
            Step::Pause(time) => now += time,
            Step::Sleep(time) => {
                now += time;
                anchors.slept(present(now));
            }
            Step::Within(sought, time) | Step::Never(sought, time) => {
                let timing = if matches!(step, Step::Never(..)) { "never" } else { "within" };
                let arguments = arguments(sought, timing, time);
                let expectation = expectation(arguments.clone()).unwrap();
                let anchor = anchors.anchor_of(&expectation, at(now)).unwrap();
                let judged =
                    judge(arguments, expectation.start_from(anchor, at(now)), &events, batches);
                anchors.judged(&expectation, judged.end);
                let end = judged.end.time.as_micros() / 1000;
                verdicts.push((judged.judgement.verdict, end));
                now = now.max(end);
            }
        }
    }
    verdicts
}
