//! What a span of traffic was like, and how it differs from another.

use rigd_base::values::IdFilter;
use serde_json::Number;

use super::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stats {
    /// As for `find`. The default is a minute before `to`.
    pub from: Option<Moment>,
    /// The default is now.
    pub to: Option<Moment>,
    /// The default is all.
    #[serde(default)]
    pub buses: Vec<Name>,
    /// Only these ids, as for can_read. They get the `flips` of each bit.
    #[serde(default)]
    pub ids: Vec<IdFilter>,
    /// Give only the `differences` from this other span, which has `from` and `to`.
    pub against: Option<Bounds>,
    /// The most rows of each list. The default is 100.
    pub limit: Option<usize>,
}

/// Times are in seconds, and timestamps count from the Unix epoch.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Statistics {
    pub summary: String,
    pub from: f64,
    pub to: f64,
    pub buses: Vec<BusStats>,
    pub ids: Vec<IdStats>,
    pub signals: Vec<SignalStats>,
    /// What differs from `against`, with what tells most first.
    pub differences: Vec<Difference>,
    /// The first 1000 gaps of these buses, in both spans.
    pub gaps: Vec<GapView>,
    /// Whether a list is cut short.
    pub truncated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BusStats {
    pub bus: Name,
    pub frames: u64,
    pub error_frames: u64,
    /// The load over the steps that have no gap. It is null if the bitrate is not known.
    pub load_percent: Option<f64>,
    /// The load of the busiest step.
    pub peak_percent: Option<f64>,
    /// The span in up to 60 equal steps.
    pub load: Vec<LoadStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LoadStep {
    pub from: f64,
    pub frames: u64,
    pub percent: Option<f64>,
    /// Frames may be missing, so the load was at least this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gap: bool,
}

/// The time between two frames does not count if a gap lies in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IdStats {
    pub bus: Name,
    pub id: u32,
    pub extended: bool,
    pub message: Option<String>,
    pub count: u64,
    /// The timestamp of its first frame.
    pub first: f64,
    /// The timestamp of its last frame.
    pub last: f64,
    /// The mean time between two frames.
    pub period: Option<f64>,
    /// The longest such time less the shortest.
    pub jitter: Option<f64>,
    pub min_interval: Option<f64>,
    pub max_interval: Option<f64>,
    /// The least and the greatest number of bytes.
    pub lengths: [usize; 2],
    /// The bits that changed, as a mask in hex.
    pub changing: String,
    /// The value of the other bits, in hex.
    pub constant: String,
    /// How often each bit changed, at the index `8 * byte + bit`. Bit 0 is the least significant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flips: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignalStats {
    pub bus: Name,
    /// `Message.Signal`, with the sender's address for J1939.
    pub name: String,
    pub unit: String,
    /// How many valid values there were.
    pub count: u64,
    /// How many were left out: for a wrong checksum, a short frame, or a value such as SNA.
    pub invalid: u64,
    pub min: Option<Number>,
    pub max: Option<Number>,
    /// The mean of the values, each of which counts once.
    pub mean: Option<f64>,
}

/// `bit` was constant in at least one span, and otherwise in the other. `id` came in only one.
/// `signal` has ranges that do not meet, or was constant in only one. `period` differs by over 20%.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceKind {
    Id,
    Bit,
    Signal,
    Length,
    Period,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub kind: DifferenceKind,
    pub bus: Name,
    pub id: u32,
    pub extended: bool,
    pub byte: Option<usize>,
    /// Bit 0 is the least significant of its byte.
    pub bit: Option<usize>,
    /// The signal that differs, or those that the DBC has at the bit.
    pub signal: Option<String>,
    /// What it was in this span. For a bit, that is `0`, `1` or `changing`.
    pub here: String,
    /// What it was in `against`.
    pub there: String,
}

impl Operation for Stats {
    const SPEC: Spec = Spec::bench(
        "stats",
        "For each id its count, period, jitter and changing bits; each signal's range and mean; bus \
         load over time. Or what differs between two spans, down to the bit.",
        r#"{"from": "10s", "ids": ["0x100"]}"#,
    )
    .on(ResourceKind::Can)
    .explaining(&["against"]);
    type Response = Statistics;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("the number of `buses`", self.buses.len(), limits::RESOURCES)?;
        check_at_most("the number of `ids`", self.ids.len(), limits::ID_FILTERS)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}
