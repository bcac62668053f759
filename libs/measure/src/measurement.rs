//! A measured value with its verdict. The history stores a [`Measurement`] as JSON, so a
//! field may be added with a default, and none is ever renamed or taken away.

use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::limit::Comparator;

/// What a measurement was taken under, such as `{"load": 0.5}`. Each is a number, a text or a flag.
pub type Conditions = Map<String, Value>;

/// Writes the conditions as `load=0.5, vin=12`.
pub fn conditions_in_words(conditions: &Conditions) -> String {
    let pair = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}={text}"),
        other => format!("{name}={other}"),
    };
    Vec::from_iter(conditions.iter().map(pair)).join(", ")
}

/// A test or a run has the greatest of those of its parts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Skipped,
    /// Recorded, and not judged.
    Done,
    Passed,
    Failed,
    Errored,
    /// Stopped, and cleaned up after.
    Terminated,
    /// Stopped with no clean-up.
    Aborted,
}

rigd_base::display_as_serialized!(Outcome);

/// What a value was read with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InstrumentUsed {
    /// The rig's instrument, adapter, rail, line or bus.
    pub name: Name,
    /// What it answers to `*IDN?`.
    pub identity: Option<String>,
    /// The day of its last calibration, from the rig file.
    pub calibrated: Option<String>,
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measurement {
    pub summary: String,
    pub name: String,
    /// `passed`, `failed`, `errored`, or `done` if it was only recorded.
    pub outcome: Outcome,
    /// Null if there was none, or it was not a finite number.
    pub value: Option<f64>,
    pub unit: Option<String>,
    /// After tolerances and the guard band.
    pub limit_low: Option<f64>,
    pub limit_high: Option<f64>,
    pub limit_nominal: Option<f64>,
    pub limit_comparator: Option<Comparator>,
    pub conditions: Conditions,
    pub product: Option<String>,
    pub characteristic_id: Option<String>,
    pub spec_ref: Option<String>,
    pub dut_pin: Option<String>,
    /// The channel or `Message.Signal` that it was read from; null for a value that the caller gave.
    pub source: Option<String>,
    pub instrument: Option<InstrumentUsed>,
    /// Whether the frame was one that the rig itself sent.
    pub own: bool,
    /// On the run's timeline, in seconds since the Unix epoch.
    pub timestamp: f64,
    pub warnings: Vec<String>,
}
