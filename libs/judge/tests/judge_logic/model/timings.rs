//! `after`, `cycle_time` and the pages of a multiplexed message. Times are in milliseconds.

use proptest::prelude::*;
use rigd_api::ops::Verdict;
use rigd_frames::Event;
use serde_json::{Value, json};

use super::{batches, judge, seeded, start};
use crate::bench::{frame, said, timeline};

fn passes(arguments: Value, events: impl IntoIterator<Item = Event>, batches: &[usize]) -> bool {
    let events = timeline(events);
    let start = start(&events, batches.len().is_multiple_of(2));
    let judgement = judge(arguments, start, &events, batches).judgement;
    assert_ne!(judgement.verdict, Verdict::Error, "nothing was lost: {}", judgement.summary);
    judgement.verdict == Verdict::Pass
}

fn ms(time: i64) -> String {
    format!("{time}ms")
}

/// The longest time from 0 to `end` that has none of `times`.
fn longest_pause(times: &[i64], end: i64) -> i64 {
    let marks = [&[0], times, &[end]].concat();
    marks.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Deed {
    Prints(char),
    Sends(u32),
}

impl Deed {
    fn any() -> impl Strategy<Value = Self> {
        let all = [Self::Prints('a'), Self::Prints('b'), Self::Sends(0x10), Self::Sends(0x11)];
        prop::sample::select(all.to_vec())
    }

    fn arguments(self, timing: &str, time: i64) -> Value {
        match self {
            Self::Prints(letter) => json!({"pattern": letter, timing: ms(time)}),
            Self::Sends(id) => json!({"id": id, timing: ms(time)}),
        }
    }

    fn event(self, time: i64) -> Event {
        match self {
            Self::Prints(letter) => said(time, &[letter as u8]),
            Self::Sends(id) => frame(time, id, &[]),
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn after_counts_from_its_first_event_and_from_nothing_before_that(
        story in prop::collection::btree_map(-20..120_i64, Deed::any(), 0..30),
        (cause, wait) in (Deed::any(), 1..60_i64),
        (effect, length) in (Deed::any(), 5..40_i64),
        not_before in prop::option::of(1..5_i64),
        is_forbidden: bool,
        batches in batches(),
    ) {
        let first = |deed, from: i64, to: i64| (from..=to).find(|time| story.get(time) == Some(&deed));
        let expected = first(cause, 0, wait).is_some_and(|caused| {
            match first(effect, caused + 1, caused + length) {
                Some(came) => !is_forbidden && came - caused >= not_before.unwrap_or(0),
                None => is_forbidden,
            }
        });

        let mut arguments = effect.arguments(if is_forbidden { "never" } else { "within" }, length);
        arguments["after"] = cause.arguments("within", wait);
        arguments["not_before"] = json!(not_before.filter(|_| !is_forbidden).map(ms));
        let events = story.iter().map(|(&time, deed)| deed.event(time));
        prop_assert_eq!(passes(arguments, events, &batches), expected);
    }

    #[test]
    fn a_cycle_needs_its_mean_its_jitter_and_frames_to_both_ends(
        usual in 8..13_i64,
        slips in prop::collection::vec(prop_oneof![30 => Just(0), 6 => -2..3_i64, 1 => 15..25_i64], 0..30),
        tolerance in prop::sample::select(vec![5, 10, 20, 50_i64]),
        jitter in prop::option::of(1..5_i64),
        over in 15..150_i64,
        batches in batches(),
    ) {
        let mut times = vec![-15, -5];
        for slip in slips {
            times.push(times[times.len() - 1] + usual + slip);
        }
        let watched = Vec::from_iter(times.iter().copied().filter(|time| (0..=over).contains(time)));
        let periods = Vec::from_iter(watched.windows(2).map(|pair| pair[1] - pair[0]));
        let (total, nominal) = (periods.iter().sum::<i64>(), 10 * periods.len() as i64);
        let is_even = |jitter| periods.iter().all(|a| periods.iter().all(|b| a - b <= jitter));
        let expected = watched.len() >= 3
            && (total - nominal).abs() * 100 <= nominal * tolerance
            && jitter.is_none_or(is_even)
            && longest_pause(&watched, over) <= 30;

        let arguments = json!({
            "message": "Loose", "cycle_time": "10ms", "tolerance_pct": tolerance,
            "jitter": jitter.map(ms), "over": ms(over),
        });
        let events = times.iter().map(|&time| frame(time, 2, &[0; 3]));
        prop_assert_eq!(passes(arguments, events, &batches), expected);
    }

    /// The message never pauses, and its other pages have a high value where `Temp` would be.
    #[test]
    fn a_multiplexed_signal_is_judged_by_its_own_page_alone(
        pages in 2..5_i64,
        (left_out_from, left_out) in (0..30_i64, 0..16_i64),
        hot in 0..60_i64,
        length in 10..400_i64,
        max_interval in prop::option::weighted(0.3, 20..150_i64),
        batches in batches(),
    ) {
        let is_left_out = |turn: i64| (left_out_from..left_out_from + left_out).contains(&turn);
        let has_temp = |turn: i64| turn % pages == 0 && !is_left_out(turn);
        let time = |turn: i64| 10 * turn + 5;
        let watched = Vec::from_iter((0..60).filter(|&turn| has_temp(turn)).map(time).filter(|&time| time <= length));
        let was_hot = watched.contains(&time(hot));
        let stayed_cool = !was_hot
            && !watched.is_empty()
            && longest_pause(&watched, length) <= max_interval.unwrap_or(3 * 10 * pages);

        let events = Vec::from_iter((-140..60).map(|turn| match has_temp(turn) {
            true => frame(time(turn), 3, &[0, if turn == hot { 90 } else { 20 }]),
            false => frame(time(turn), 3, &[1, 90]),
        }));
        let (length, max_interval) = (ms(length), max_interval.map(ms));
        for (arguments, expected) in [
            (json!({"signal": "Temp", "min": 75, "within": length}), was_hot),
            (json!({"signal": "Temp", "min": 75, "never": length, "max_interval": max_interval}), stayed_cool),
            (json!({"signal": "Temp", "max": 30, "holds": length, "max_interval": max_interval}), stayed_cool),
        ] {
            prop_assert_eq!(passes(arguments.clone(), events.clone(), &batches), expected, "{}", arguments);
        }
    }
}
