//! Finding when a condition held, and where a span of time lies on the timeline.

use std::time::Duration;

use rigd_frames::WallTime;
use rigd_rigfile::condition::Condition;

use super::prelude::*;
use crate::view::EventView;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Find {
    /// Tests joined by and, or, not, with `for 2s` at the end: `Speed > 100`, `Gear == Park`,
    /// `0x123[2] & 0x0f == 3`, `id 0x7e8`, `7e8#??7f*`, `console ~ regex`, `error_frame`.
    pub condition: String,
    /// "14:30", "2026-03-01 08:00", "10m" ago, a timestamp or "cursor:123". The default is all.
    pub from: Option<Moment>,
    /// The default is now.
    pub to: Option<Moment>,
    /// Add all events from this long before each match until this long after it.
    pub around: Option<Span>,
    /// The most matches to list. The default is 100.
    pub limit: Option<usize>,
}

/// Times are in seconds since the Unix epoch.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Matches {
    pub summary: String,
    /// Where the search began.
    pub from: f64,
    /// Where it ended.
    pub to: f64,
    /// How often the condition held, however many matches are listed.
    pub count: u64,
    /// For how many seconds it held in all.
    pub held_for: f64,
    /// The first matches, oldest first.
    pub matches: Vec<HeldSpan>,
    /// For how many seconds it is not known whether the condition held.
    pub unknown_for: f64,
    /// The first 100 spans in which that is so.
    pub unknown: Vec<UnknownSpan>,
    /// The first 1000 gaps of the buses and ports that the condition looks at.
    pub gaps: Vec<GapView>,
    /// Whether there are more matches than are listed.
    pub truncated: bool,
    /// The `from` of a call that lists the next matches.
    pub next: Option<Moment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeldSpan {
    pub from: f64,
    pub to: f64,
    /// The seconds for which it held, which are 0 for a frame or a text.
    pub duration: f64,
    /// A read from here begins with the event that made the condition true.
    pub cursor: Seq,
    /// What made it true.
    pub on: String,
    /// It may have begun earlier: before the search, or while it was not known.
    pub begins_unseen: bool,
    /// It may have lasted longer.
    pub ends_unseen: bool,
    /// The events around it, if `around` was given. A result holds 1000 in all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<EventView>,
}

impl HeldSpan {
    /// From `pre` before it up to and including `post` after it.
    pub fn widened(&self, pre: Duration, post: Duration) -> Bounds {
        let at = |seconds| Some(Moment::at(WallTime::from_secs_f64(seconds)));
        Bounds {
            from: at(self.from - pre.as_secs_f64()),
            to: at(self.to + post.as_secs_f64() + 1e-6),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnknownSpan {
    pub from: f64,
    pub to: f64,
    pub why: String,
}

impl Operation for Find {
    const SPEC: Spec = Spec::bench(
        "find",
        "Find every time that a condition held in the recording, however long that is. A gap, or \
         a signal that stayed away, is `unknown`.",
        r#"{"condition": "BrakeStatus.Pressure > 20 and Speed > 5 for 100ms", "from": "10m"}"#,
    )
    .shorthand("condition")
    .explaining(&["condition"]);
    type Response = Matches;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("`around`", self.around.unwrap_or_default(), Span(limits::TRIGGER_WINDOW))?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }

    fn check_against(&self, rig: &RigFile) -> Result<(), Failure> {
        Condition::parse(&self.condition, rig).map(drop)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LocateSpan {
    /// Where the span begins, as for `find`. The default is where the recording does.
    pub from: Option<Moment>,
    /// Where it ends. The default is now.
    pub to: Option<Moment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LocatedSpan {
    pub summary: String,
    /// When it begins, in seconds since the Unix epoch.
    pub from: f64,
    /// When it ends, which is now at the latest.
    pub to: f64,
    /// The position of its first event.
    pub cursor: Seq,
    /// The position after its last event.
    pub end_cursor: Seq,
}

impl Operation for LocateSpan {
    const SPEC: Spec = Spec::bench(
        "locate_span",
        "Turn times into cursors, and cursors into times.",
        r#"{"from": "10m", "to": "now"}"#,
    )
    .unlisted();
    type Response = LocatedSpan;
}
