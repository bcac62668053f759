//! Reading all kinds of event in one order.

use rigd_base::values::IdFilter;

use super::prelude::*;
use crate::view::{EventKind, EventView};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Timeline {
    /// How far to look back, such as "2s". With no `since` or `cursor`, the read covers the last
    /// ten seconds, or starts now if there is a `wait`.
    pub since: Option<Span>,
    /// Start at this time, written as for `find`.
    pub from: Option<Moment>,
    /// Stop at this time.
    pub to: Option<Moment>,
    /// Go on from an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// How long to wait for a first matching event if there is none yet.
    pub wait: Option<Span>,
    /// The most events to return, oldest first. The default is 200.
    pub limit: Option<usize>,
    /// Show only these buses, ports, channels, adapters and targets. The default is all.
    #[serde(default)]
    pub resources: Vec<Name>,
    /// Show only these kinds of event. `["action"]` is the audit trail. The default is all.
    #[serde(default)]
    pub kinds: Vec<EventKind>,
    /// Show only the CAN frames with these ids, written as for can_read.
    #[serde(default)]
    pub ids: Vec<IdFilter>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TimelineEvents {
    pub summary: String,
    /// The events in order. UART bytes are joined into lines.
    pub events: Vec<EventView>,
    /// Spans of this read in which data may be missing, whatever `kinds` says.
    pub gaps: Vec<GapView>,
    /// Whether there is more to read from `cursor` already.
    pub truncated: bool,
    /// Where the next read goes on.
    pub cursor: Seq,
}

impl Operation for Timeline {
    const SPEC: Spec = Spec::bench(
        "timeline",
        "Show CAN frames, serial lines, channel values, crashes, driving actions and gaps in order \
         on one clock: what happened around a failure, and who did what.",
        r#"{"since": "5s", "kinds": ["uart", "action"]}"#,
    );
    type Response = TimelineEvents;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_bounds(self.since, Bounds { from: self.from, to: self.to }, self.wait.is_some())?;
        check_wait("`wait`", self.wait)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)?;
        check_at_most("the number of `resources`", self.resources.len(), limits::RESOURCES)?;
        check_at_most("the number of `kinds`", self.kinds.len(), limits::RESOURCES)?;
        check_at_most("the number of `ids`", self.ids.len(), limits::ID_FILTERS)
    }
}
