//! The judge against a naive model of its rules, on made-up devices, faults and expectations.
//!
//! The model sees the whole story at once. The judge is shown it in any batches, is asked at any
//! time, and hears of a loss only later.

mod bounds;
mod device;
mod order;
mod rules;
mod timings;

use std::collections::BTreeSet;
use std::mem::discriminant;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use rigd_api::ops::Verdict;
use rigd_frames::{Event, MonoTime, Seq, WallOffset};
use rigd_judge::expect::{Judge, Judged};
use rigd_judge::start::StartPoint;
use serde_json::{Value, json};

use self::device::{Device, device};
use self::rules::{Wish, wish};
use crate::bench::{at, expectation, gap, said, timeline};

/// Shows the judge `events` as a handler does: `batches` are the numbers of events after which it
/// is told that all is in up to the next one.
fn judge(arguments: Value, start: StartPoint, events: &[Event], batches: &[usize]) -> Judged {
    let mut judge = Judge::new(expectation(arguments).unwrap(), start, &[]);
    let (before, mut rest) =
        events.split_at(events.partition_point(|event| event.seq < start.cursor));
    before.iter().for_each(|event| judge.recall(event));
    for &size in batches.iter().cycle() {
        let Some((batch, later)) = rest.split_at_checked(size) else { break };
        batch.iter().for_each(|event| judge.observe(event));
        if let Some(next) = later.first() {
            judge.pass_time(MonoTime::from_micros(next.time.as_micros() - 1));
        }
        rest = later;
    }
    rest.iter().for_each(|event| judge.observe(event));
    judge.pass_time(MonoTime::MAX);
    judge.finish(WallOffset::default())
}

/// Time 0, with the cursor there or at the first event.
fn start(events: &[Event], has_a_cursor: bool) -> StartPoint {
    let earlier = events.iter().rfind(|event| event.time < at(0)).filter(|_| has_a_cursor);
    StartPoint::at(earlier.map_or(Seq::FIRST, Event::end), at(0))
}

fn verdict(device: &Device, wish: &Wish, events: Vec<Event>, batches: &[usize]) -> Verdict {
    let events = timeline(events);
    let start = start(&events, batches.len().is_multiple_of(2));
    judge(wish.arguments(device.message()), start, &events, batches).judgement.verdict
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn batches() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..30_usize, 0..6)
}

#[test]
fn the_stories_lead_to_each_verdict_that_a_rule_can_have() {
    let (mut runner, mut seen) = (TestRunner::deterministic(), BTreeSet::new());
    for _ in 0..1000 {
        let (device, wish) = (device(true), wish()).new_tree(&mut runner).unwrap().current();
        seen.insert(format!("{:?} {:?}", discriminant(&wish.rule), wish.verdict(&device)));
    }
    // Each of the four rules passes and fails, and `never` can be left open.
    assert_eq!(seen.len(), 9, "{seen:?}");
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn the_judge_agrees_with_the_model(device in device(true), wish in wish(), batches in batches()) {
        let expected = wish.verdict(&device);
        prop_assert_eq!(verdict(&device, &wish, device.events(), &batches), expected);
    }

    #[test]
    fn a_loss_makes_a_verdict_an_error_and_never_another_verdict(
        device in device(false),
        wish in wish(),
        batches in batches(),
        (from, length, lag) in (0..300_i64, 1..80_i64, 0..200_i64),
    ) {
        let mut events = device.events();
        events.retain(|event| event.time < at(from) || event.time > at(from + length));
        // A driver dates a loss from the last frame before it to the first after it.
        let ms = |event: &Event| event.time.as_micros() / 1000;
        let began = events.iter().map(ms).filter(|&ms| ms < from).max().unwrap_or(from);
        let ended = events.iter().map(ms).filter(|&ms| ms > from).min().unwrap_or(from + length);
        events.insert(0, gap(ended + lag, began, ended));
        let found = verdict(&device, &wish, events, &batches);
        prop_assert!([wish.verdict(&device), Verdict::Error].contains(&found), "{found:?}");
    }

    #[test]
    fn the_order_of_a_tests_own_steps_fixes_where_each_starts_however_late_it_is_asked(
        story in order::story(),
        steps in order::steps(),
        batches in batches(),
    ) {
        let expected = order::by_the_model(&story, &steps);
        prop_assert_eq!(order::by_the_judge(&story, &steps, &batches), expected);
    }

    #[test]
    fn a_console_is_judged_by_its_lines_whatever_their_colours_ends_and_reads(
        lines in prop::collection::vec((0..4_usize, 0..3_usize, 0..3_usize), 0..6),
        read in 1..20_usize,
        is_forbidden: bool,
        batches in batches(),
    ) {
        let words = ["ready", "already", "ready?", ""];
        let (colours, ends) = (["", "\x1b[0;32m", "\x1b[m"], ["\n", "\r\n", "\r\r\n"]);
        let text = String::from_iter(lines.iter().map(|&(word, colour, end)| {
            format!("{0}{1}{0}{2}", colours[colour], words[word], ends[end])
        }));
        let events = timeline((0..).zip(text.as_bytes().chunks(read)).map(|(ms, bytes)| said(ms, bytes)));
        let rule = if is_forbidden { "never" } else { "within" };
        let arguments = json!({"pattern": "^ready$", rule: "1s"});
        let passes = lines.iter().any(|&(word, ..)| word == 0) != is_forbidden;
        let judged = judge(arguments, start(&events, false), &events, &batches);
        prop_assert_eq!(judged.judgement.verdict, if passes { Verdict::Pass } else { Verdict::Fail });
    }
}
