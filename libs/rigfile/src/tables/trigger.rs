//! `[trigger.NAME]`: a condition around which a capture is kept.

use std::ops::RangeInclusive;
use std::time::Duration;

use rigd_base::values::{Size, Span};
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TriggerConfig {
    /// The condition that fires it, such as `BrakeStatus.Pressure > 75`. It must be given.
    pub when: String,
    /// How much is kept before the event.
    pub pre: Span,
    /// How much is kept after the event.
    pub post: Span,
    /// A firing within this time of a capture's, or within its `post`, begins no other capture and
    /// is counted as `held_off`. It is from 100 ms to a day.
    pub holdoff: Span,
    /// The buses and ports that its captures hold. Default: all.
    pub resources: Vec<Name>,
    /// The size of all its captures together, at least 1 MiB. It keeps at most 250, and the oldest
    /// go first. A busy trigger displaces no other's captures.
    pub max_size: Size,
}

impl TriggerConfig {
    pub const DEFAULT_PRE: Span = Span(Duration::from_secs(5));
    pub const DEFAULT_POST: Span = Span(Duration::from_secs(2));
    /// Each capture costs a file and several syncs.
    pub(crate) const HOLDOFF: RangeInclusive<Span> =
        Span(Duration::from_millis(100))..=Span(Duration::from_secs(86_400));
}

impl Default for TriggerConfig {
    fn default() -> Self {
        Self {
            when: String::new(),
            pre: Self::DEFAULT_PRE,
            post: Self::DEFAULT_POST,
            holdoff: Span(Duration::from_secs(1)),
            resources: Vec::new(),
            max_size: Size::mebibytes(64),
        }
    }
}
