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
    /// A [`crate::condition::Condition`].
    pub when: String,
    pub pre: Span,
    pub post: Span,
    /// The least time from one capture's firing to the next. It is never less than `post`.
    pub holdoff: Span,
    /// What its captures hold. Empty means all.
    pub resources: Vec<Name>,
    /// Of all its captures together. Each trigger has its own, so a busy one displaces no other's.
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
