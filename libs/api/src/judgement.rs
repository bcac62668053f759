//! The result of an expectation, which a call returns and the history stores.

use std::time::Duration;

use rigd_frames::{Name, Seq};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::view::GapView;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
    /// A gap, an invalid frame or a second sender leaves the verdict open.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExpectKind {
    Reaches,
    Holds,
    Never,
    Silence,
    Cycle,
}

/// The periods of a message, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CycleTimes {
    pub mean_ms: f64,
    pub min_ms: f64,
    pub max_ms: f64,
    /// The longest period less the shortest.
    pub jitter_ms: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub summary: String,
    pub verdict: Verdict,
    pub kind: ExpectKind,
    /// The bus or port.
    pub resource: Name,
    /// The message that was looked at, if a DBC has it.
    pub message: Option<String>,
    /// The signal as `Message.Signal`, in the DBC's spelling.
    pub signal: Option<String>,
    pub expected: String,
    pub seen: String,
    /// The least value that was accepted.
    pub min: Option<f64>,
    /// The greatest value that was accepted.
    pub max: Option<f64>,
    /// The value that decided, or else the last one.
    pub value: Option<f64>,
    pub unit: Option<String>,
    /// When time began to count, in seconds since the Unix epoch.
    pub from: f64,
    /// When the time would have been up.
    pub until: f64,
    /// The seconds from `from` to the frame or text that decided, or null if time ran out.
    pub elapsed: Option<f64>,
    /// Whether what was to come `within` a time did not.
    #[serde(default)]
    pub deadline_missed: bool,
    /// The seconds from `from` until it did come, if that was seen after the deadline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub came_after: Option<f64>,
    /// How many valid frames, or bytes, were judged.
    pub count: u64,
    /// How many frames were invalid.
    #[serde(default)]
    pub invalid_count: u64,
    /// Whether what the rig itself sent was counted.
    pub own: bool,
    /// How many of `count` the rig sent. Without `own`, it is how many were left out for that
    /// reason.
    pub own_count: u64,
    pub cycle: Option<CycleTimes>,
    pub gaps: Vec<GapView>,
    /// The position after what decided.
    pub cursor: Seq,
}

impl Judgement {
    /// Says of a missed deadline that it did come, `delay` after time began to count.
    pub fn add_lateness(&mut self, delay: Duration) {
        let words = format!("; it did come after {}", Self::amount(delay));
        self.came_after = Some(delay.as_secs_f64());
        self.seen += &words;
        self.summary += &words;
    }

    /// A time as the words of a judgement give it.
    pub fn amount(time: Duration) -> String {
        match time.as_secs_f64() {
            seconds if seconds < 1.0 => format!("{:.1} ms", seconds * 1000.0),
            seconds => format!("{seconds:.3} s"),
        }
    }
}
