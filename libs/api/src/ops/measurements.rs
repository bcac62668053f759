//! Looking back at what was measured.

use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::{Name, Seq};
use rigd_measure::{Label, Measurement, Outcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::history::check_names;
use super::{Operation, Side, Spec, check_count, check_one_start};
use crate::runs::{Phase, RunId, RunRef, Status};
use crate::view::GapView;

/// Which runs a request is about.
#[derive(Clone, Copy, Debug)]
pub struct RunChoice<'a> {
    pub project: Option<&'a str>,
    pub suite_name: Option<&'a str>,
    pub product: Option<&'a str>,
    pub station: Option<&'a str>,
    pub phase: Option<&'a str>,
    pub serial: Option<&'a str>,
    pub since: Option<&'a str>,
    pub until: Option<&'a str>,
}

impl RunChoice<'_> {
    pub(super) fn check(self) -> Result<(), Failure> {
        let Self { project, suite_name, product, station, phase, serial, since, until } = self;
        let given = [project, suite_name, product, station, phase, serial, since, until];
        check_names(&Vec::from_iter(given.into_iter().flatten().map(str::to_owned)))
    }
}

/// Declares a request that chooses runs. serde cannot refuse unknown keys beside a flattened part.
macro_rules! choosing_runs {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// Only the runs of this project.
            pub project: Option<String>,
            /// Only the runs of this suite.
            pub suite_name: Option<String>,
            /// Only the runs of this product.
            #[serde(alias = "part")]
            pub product: Option<String>,
            /// Only the runs from when the rig had this name.
            pub station: Option<String>,
            /// Only the runs of this phase, or "all".
            pub phase: Option<String>,
            /// Only the runs of this unit.
            #[serde(alias = "dut_serial", alias = "uut_serial")]
            pub serial: Option<Label>,
            /// Only runs that began since then: "2026-03-01", "2026-03-01T08:00:00Z", or "7d" ago.
            pub since: Option<Label>,
            /// Only runs that began by then. A date, which is in UTC, includes its day.
            pub until: Option<Label>,
        }

        impl $name {
            pub fn runs(&self) -> RunChoice<'_> {
                RunChoice {
                    project: self.project.as_deref(),
                    suite_name: self.suite_name.as_deref(),
                    product: self.product.as_deref(),
                    station: self.station.as_deref(),
                    phase: self.phase.as_deref(),
                    serial: self.serial.as_ref().map(|it| &*it.0),
                    since: self.since.as_ref().map(|it| &*it.0),
                    until: self.until.as_ref().map(|it| &*it.0),
                }
            }
        }

        impl From<RunChoice<'_>> for $name {
            fn from(runs: RunChoice<'_>) -> Self {
                let label = |text: &str| Label(text.to_owned());
                Self {
                    project: runs.project.map(str::to_owned),
                    suite_name: runs.suite_name.map(str::to_owned),
                    product: runs.product.map(str::to_owned),
                    station: runs.station.map(str::to_owned),
                    phase: runs.phase.map(str::to_owned),
                    serial: runs.serial.map(label),
                    since: runs.since.map(label),
                    until: runs.until.map(label),
                    ..Self::default()
                }
            }
        }
    };
}
pub(super) use choosing_runs;

choosing_runs!(QueryMeasurements {
    /// Only this run, or "latest". Default: all runs.
    pub run_id: Option<RunRef>,
    /// Only the measurements with this name.
    pub name: Option<String>,
    /// Only those of this test. The plain id of a sweep takes all its points.
    pub test_id: Option<String>,
    /// Only those with this outcome.
    pub outcome: Option<Outcome>,
    /// Only those of virtual runs, or only the others. Default: both.
    #[serde(rename = "virtual")]
    pub is_virtual: Option<bool>,
    /// The most to return. Default 100.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<u64>,
});

/// It has a flattened part with floats, so it is read from a `serde_json::Value`, not from text.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StoredMeasurement {
    pub run_id: RunId,
    pub project: String,
    /// The rig's name.
    pub station: String,
    pub serial: Option<String>,
    /// What the metrics group it under.
    pub run_product: Option<String>,
    pub phase: Option<String>,
    pub operator: Option<String>,
    /// Whether its run was.
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
    pub run_outcome: Option<Outcome>,
    pub run_started_at: Option<f64>,
    pub run_duration_s: Option<f64>,
    pub suite_name: String,
    pub test_id: String,
    /// `test_id` without the point of a sweep.
    pub step_name: String,
    /// `suite_name/test_id`.
    pub step_path: String,
    pub iteration: u32,
    #[serde(flatten)]
    pub measurement: Measurement,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MeasurementList {
    pub summary: String,
    /// The oldest first.
    pub measurements: Vec<StoredMeasurement>,
    pub truncated: bool,
    /// Null if there are no more.
    pub cursor: Option<u64>,
}

impl Operation for QueryMeasurements {
    const SPEC: Spec = Spec::measuring(
        "query_measurements",
        "List stored measurements with their conditions, limits, instrument and unit under test. \
         Of a test that was retried, those of its last attempt.",
        r#"{"run_id": "latest", "outcome": "failed"}"#,
    );
    type Response = MeasurementList;

    fn check(&self) -> Result<(), Failure> {
        self.runs().check()?;
        check_names(self.name.iter().chain(&self.test_id))?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TableFormat {
    Csv,
    Parquet,
}

choosing_runs!(ExportMeasurements {
    /// A new file.
    pub path: String,
    /// Default: as `path` ends.
    pub format: Option<TableFormat>,
    /// Only this run, or "latest". Default: all runs.
    pub run_id: Option<RunRef>,
});

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TableWritten {
    pub summary: String,
    pub path: String,
    pub rows: u64,
}

impl Operation for ExportMeasurements {
    const SPEC: Spec = Spec {
        side: Side::Client,
        ..Spec::measuring(
            "export_measurements",
            "Write stored measurements to a Parquet or CSV file, a row for each.",
            r#"{"path": "measurements.parquet", "run_id": "latest"}"#,
        )
        .recording()
    };
    type Response = TableWritten;

    fn check(&self) -> Result<(), Failure> {
        self.runs().check()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepsAction {
    #[default]
    List,
    Tree,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuerySteps {
    /// The run's id, or "latest".
    pub run_id: RunRef,
    /// "list" gives `steps`, and "tree" gives `tree`. Default "list".
    #[serde(default)]
    pub action: StepsAction,
    /// Only this test. The plain id of a sweep takes all its points.
    pub test_id: Option<String>,
    /// Only the tests with this outcome.
    pub outcome: Option<Outcome>,
    /// The most to return. Default 100.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CallMade {
    pub phase: Phase,
    pub tool: String,
    /// Seconds from the start of the attempt.
    pub t: f64,
    pub ok: bool,
    pub summary: String,
}

/// A test, or one point of a sweep.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestStep {
    /// `suite_name/test_id`.
    pub step_path: String,
    /// `test_id` without the point of a sweep.
    pub step_name: String,
    pub suite_name: String,
    pub test_id: String,
    pub iteration: u32,
    pub outcome: Outcome,
    pub status: Status,
    pub reason: Option<String>,
    pub started_at: f64,
    pub duration_s: f64,
    pub attempts: usize,
    pub measurement_count: u64,
    /// Of its last attempt.
    pub calls: Vec<CallMade>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestNode {
    pub name: String,
    /// The greatest among its results.
    pub outcome: Outcome,
    /// One for each point and repetition.
    pub results: u64,
    pub duration_s: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteNode {
    pub name: String,
    pub outcome: Outcome,
    pub children: Vec<TestNode>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepList {
    pub summary: String,
    pub run_id: RunId,
    pub run_outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<TestStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<Vec<SuiteNode>>,
    pub truncated: bool,
    /// Null if there are no more.
    pub cursor: Option<u64>,
}

impl Operation for QuerySteps {
    const SPEC: Spec = Spec::measuring(
        "query_steps",
        "List a run's tests with their outcomes and calls, or roll them up into a tree of suites \
         and sweeps.",
        r#"{"run_id": "latest", "action": "tree"}"#,
    );
    type Response = StepList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.test_id)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelHistory {
    /// Such as "psu.current". Also `channel_id`.
    #[serde(alias = "channel_id")]
    pub channel: Name,
    /// How far to look back. Default: an hour of the timeline, and all measurements.
    pub since: Option<Span>,
    /// Only what this run measured.
    pub run_id: Option<RunRef>,
    /// Only the latest so many values.
    pub last_n: Option<usize>,
    /// Thin them to so many; the extremes stay. Default 200.
    pub max_points: Option<usize>,
    /// Go on along the timeline from an earlier result.
    pub cursor: Option<Seq>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelPoint {
    /// In seconds since the Unix epoch. Of a simulated run, when its test ended.
    pub timestamp: f64,
    /// A switch is 0 or 1. Null for a measurement that got none.
    pub value: Option<f64>,
    pub unit: Option<String>,
    /// Of a measurement; null for a value from the timeline.
    pub run_id: Option<RunId>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelPoints {
    pub summary: String,
    pub channel_id: Name,
    /// The oldest first.
    pub data: Vec<ChannelPoint>,
    /// Before thinning.
    pub total_points: usize,
    pub gaps: Vec<GapView>,
    /// Whether the timeline was not read up to the present.
    pub truncated: bool,
    /// Where it goes on, if so.
    pub cursor: Option<Seq>,
}

impl Operation for ChannelHistory {
    const SPEC: Spec = Spec::measuring(
        "channel_history",
        "Show a channel's values over time: its changes on the recorded timeline, and what runs \
         measured on it.",
        r#"{"channel": "ecu.voltage", "since": "10m", "max_points": 50}"#,
    );
    type Response = ChannelPoints;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_one_start(self.run_id, self.cursor).map_err(|_| {
            Failure::invalid_argument("`run_id` and `cursor` do not go together", "leave out one")
        })?;
        check_count("`last_n`", self.last_n, limits::CHANNEL_POINTS)?;
        check_count("`max_points`", self.max_points, limits::RESULT_ITEMS)
    }
}
