//! A source that stalls, against a model that knows only when each frame was really on the bus.

use std::collections::BTreeSet;
use std::ops::Range;

use proptest::prelude::*;
use rigd_api::ops::Verdict::{self, Error, Fail, Pass};
use rigd_frames::{Body, Event, FrameFormat, Gap, GapCause, Origin};
use serde_json::json;

use crate::scripted::{Scripted, at, event, frame};

/// A bridge's frames are stamped so late even when all is well.
const USUAL_LAG: i64 = 30;

#[derive(Clone, Debug)]
struct Story {
    /// When the frame that is looked for is on the bus.
    frames: BTreeSet<i64>,
    stall: Range<i64>,
    timing: &'static str,
    length: i64,
    asked: i64,
    batch: usize,
}

fn story() -> impl Strategy<Value = Story> {
    let frames = prop::collection::btree_set(1..300_i64, 0..4);
    let stall = (1..150_i64, 1..200_i64).prop_map(|(from, length)| from..from + length);
    let timing = prop::sample::select(vec!["within", "never", "silence"]);
    (frames, stall, timing, 10..150_i64, prop_oneof![Just(0), 0..100_i64], 1..4_usize).prop_map(
        |(frames, stall, timing, length, asked, batch)| Story {
            frames,
            stall,
            timing,
            length,
            asked,
            batch,
        },
    )
}

impl Story {
    /// The end of the time that is judged.
    fn end(&self) -> i64 {
        if self.timing == "within" { self.length } else { self.asked + self.length }
    }

    fn truth(&self) -> Verdict {
        let has_come = self.frames.iter().any(|&ms| ms <= self.end());
        if has_come == (self.timing == "within") { Pass } else { Fail }
    }

    fn handed_over(&self, ms: i64) -> i64 {
        if self.stall.contains(&ms) { self.stall.end } else { ms }
    }

    /// `stamp` gives the timestamp of a frame, or `None` if that is lost.
    fn script(&self, bus: &str, stamp: impl Fn(i64) -> Option<i64>) -> Vec<(i64, Event)> {
        let body = || frame(1, FrameFormat::Classic, Origin::Device);
        let entry = |&ms: &i64| Some((self.handed_over(ms), event(stamp(ms)?, bus, body())));
        self.frames.iter().filter_map(entry).collect()
    }

    fn verdict(&self, bus: &str, script: Vec<(i64, Event)>) -> Verdict {
        let bench = Scripted::new(script, self.stall.clone(), self.batch);
        bench.go_on_to(at(self.asked));
        bench.expect(json!({"bus": bus, "id": 1, self.timing: format!("{}ms", self.length)}))
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn frames_that_come_late_with_their_own_times_change_no_verdict(story in story()) {
        prop_assert_eq!(story.verdict("can0", story.script("can0", Some)), story.truth());
    }

    #[test]
    fn a_stall_that_ends_in_a_gap_leaves_open_just_what_no_frame_has_decided(story in story()) {
        let Range { start, end } = story.stall;
        let gap = Gap { cause: GapCause::Unplugged, from: at(start), to: Some(at(end)), lost: None };
        let mut script = vec![(end, event(end, "can0", Body::Gap(gap)))];
        script.extend(story.script("can0", |ms| (!story.stall.contains(&ms)).then_some(ms)));
        let was_seen = story.frames.iter().any(|ms| *ms <= story.end() && !story.stall.contains(ms));
        let expected = if was_seen || start > story.end() { story.truth() } else { Error };
        prop_assert_eq!(story.verdict("can0", script), expected);
    }

    #[test]
    fn frames_that_are_stamped_late_give_no_false_pass(story in story()) {
        let script = story.script("bridged", |ms| Some(story.handed_over(ms)));
        let (found, truth) = (story.verdict("bridged", script), story.truth());
        let lag = story.handed_over(story.end()) - story.end();
        if lag == 0 {
            prop_assert_eq!(found, truth);
        } else if truth == Fail && (lag > USUAL_LAG || story.timing == "within") {
            prop_assert_ne!(found, Pass);
        } else if truth == Pass && story.timing != "within" {
            prop_assert_ne!(found, Fail);
        }
    }
}
