//! A span of any length, cut down to what fits on a screen.

use std::collections::BTreeMap;

use super::prelude::*;
use crate::runs::{ConsoleLine, FaultSpan, Trace};
use crate::view::EventView;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetOverview {
    /// Where the span begins, in seconds since the Unix epoch. It may lie outside the recording.
    pub from: f64,
    /// Where it ends.
    pub to: f64,
    /// The channels to trace, and the signals as `Message.Signal` or `bus/Message.Signal`.
    #[serde(default)]
    pub signals: Vec<String>,
    /// The most samples of each trace, which must be at least 4. The default is 200.
    pub limit: Option<usize>,
    /// List every kind of frame, and not only error frames. The default is false.
    #[serde(default)]
    pub frames: bool,
}

/// Each `t` and each `until` is in seconds since the Unix epoch, by the clock at the span's start.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub summary: String,
    /// When the recording begins.
    pub first: f64,
    /// When it ends, which is now.
    pub last: f64,
    /// What was found of each of the call's `signals`, in their order.
    pub signals: Vec<TracedSignal>,
    /// The lines of the ports, as a terminal shows them.
    pub lines: Vec<ConsoleLine>,
    /// The frames, actions, changes of channels, crashes and steps of the clock.
    pub events: Vec<EventView>,
    /// How many lines or frames of each port or bus are left out, and under `rig` how many other
    /// events. Those that are listed are then spread evenly over the span.
    pub left_out: BTreeMap<Name, u64>,
    pub faults: Vec<FaultSpan>,
    pub gaps: Vec<GapView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TracedSignal {
    /// There is a trace for each J1939 sender. It reaches a little past both ends of the span.
    pub traces: Vec<Trace>,
    /// The step between its values.
    pub factor: f64,
    /// Why there is no trace.
    pub problem: Option<String>,
}

impl Operation for GetOverview {
    const SPEC: Spec = Spec::bench(
        "get_overview",
        "Give a span of any length in a size that can be drawn: thinned signals, console lines, \
         actions, faults and gaps. The timeline of `hilctl ui` is made from it.",
        r#"{"from": 1767225600, "to": 1767225660, "signals": ["BrakeStatus.Pressure"]}"#,
    )
    .unlisted()
    .upkeep();
    type Response = Overview;

    fn check(&self) -> Result<(), Failure> {
        refuse_if(self.to < self.from, "`to` is before `from`", "swap them")?;
        refuse_if(
            self.from.abs().max(self.to.abs()) > 2e11,
            "`from` or `to` is no timestamp",
            "give seconds since the Unix epoch",
        )?;
        refuse_if(self.limit.is_some_and(|limit| limit < 4), "`limit` is below 4", "raise it")?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)?;
        check_at_most("the number of `signals`", self.signals.len(), limits::TRACES)?;
        check_names(&self.signals)
    }
}
