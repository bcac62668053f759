//! Ways to make the device seem to misbehave, and what a suite made of them.

use std::collections::BTreeMap;

use rigd_base::values::Hex;
use rigd_diag::uds::Dtc;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runs::{Clock, Status};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum MutationType {
    /// No frame or text comes from any device, and what an instrument measures is 0.
    DeadDut,
    /// `signal` stays at `value`.
    StuckOutput,
    /// Each frame of `message` holds what was sent `delay_s` earlier.
    Latency,
    /// `signal` or `channel` stays at `value`, just outside what a test accepts.
    OutOfTolerance,
    /// `signal` is `value` for `length_s` in every `period_s`.
    Glitch,
    /// `fault_type` is not applied when a test injects it.
    Fault,
    /// Every letter, digit and sign that a device prints is another.
    WrongText,
    /// The ECU answers `request` with other data, other trouble codes or another refusal.
    WrongAnswer,
    /// Every third frame of `message` is not sent.
    SkippedCycle,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MutationParams {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault_type: Option<String>,
    /// The bytes of a diagnostic request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Hex>,
    /// A trouble code that the wrong answer lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtc: Option<Dtc>,
    /// Whether the frames that the rig itself sent are changed too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    /// The tests that it is scored on. With none, any test may catch it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub relevant_tests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mutation {
    pub mutation_type: MutationType,
    #[serde(default)]
    pub label: String,
    #[serde(default)]
    pub params: MutationParams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MutationOutcome {
    /// The test failed.
    Caught,
    /// It stayed green.
    Missed,
    /// It was blocked, an error, or not run.
    WrongReason,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MutationResult {
    pub test_id: String,
    pub mutation: Mutation,
    pub outcome: MutationOutcome,
    /// Why the test did not pass, or what it passed on.
    pub evidence: String,
    /// The assertion to add, if the test missed the mutation.
    #[serde(default)]
    pub advice: Option<String>,
    pub baseline_status: Status,
    pub mutated_status: Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestStrength {
    pub caught: u64,
    pub missed: u64,
    pub wrong_reason: u64,
    pub planned: u64,
    pub score: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StrengthReport {
    #[serde(default)]
    pub summary: String,
    pub suite_name: String,
    pub rig: String,
    /// When the report was made, in the form of RFC 3339.
    pub generated_at: String,
    #[serde(default)]
    pub clock: Clock,
    /// The share of `results` that were caught; 0 if there are none.
    pub suite_score: f64,
    /// Whether anything was not caught or could not be verified.
    #[serde(default)]
    pub weak: bool,
    /// The tests that pass with a dead device, or caught nothing.
    #[serde(default)]
    pub vacuous: Vec<String>,
    pub per_test: BTreeMap<String, TestStrength>,
    pub results: Vec<MutationResult>,
    /// The tests that did not pass the baseline, with their status.
    pub unverifiable: BTreeMap<String, Status>,
    /// The mutations that were run.
    pub planned_mutations: Vec<Mutation>,
    /// How many more mutations there were than `max_runs`.
    #[serde(default)]
    pub mutations_left_out: u64,
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report_path: Option<String>,
}
