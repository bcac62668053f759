//! Looking back at what was measured.

use rigd_measure::{Label, Measurement, Outcome};

use super::prelude::*;
use crate::runs::{Phase, RunId, RunRef, Status};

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
        check_names(given.into_iter().flatten())
    }
}

/// Declares a request that chooses runs. serde cannot refuse unknown keys beside a flattened part.
macro_rules! choosing_runs {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// List only the runs of this project.
            pub project: Option<String>,
            /// List only the runs of this suite.
            pub suite_name: Option<String>,
            /// Take only the runs of this product.
            #[serde(alias = "part")]
            pub product: Option<String>,
            /// Take only the runs from when the rig had this name.
            pub station: Option<String>,
            /// Take only the runs of this phase, or "all".
            pub phase: Option<String>,
            /// Take only the runs of this unit.
            #[serde(alias = "dut_serial", alias = "uut_serial")]
            pub serial: Option<Label>,
            /// Take only runs that began since then: "2026-03-01", "2026-03-01T08:00:00Z", or "7d"
            /// ago.
            pub since: Option<Label>,
            /// Take only runs that began by then. A date, which is in UTC, includes its day.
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
                    serial: self.serial.as_ref().map(|label| &*label.0),
                    since: self.since.as_ref().map(|label| &*label.0),
                    until: self.until.as_ref().map(|label| &*label.0),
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
    /// Take only this run, or "latest". By default all runs are taken.
    pub run_id: Option<RunRef>,
    /// List only the measurements with this name.
    pub name: Option<String>,
    /// List only the measurements of this test. The plain id of a sweep takes all its points.
    pub test_id: Option<String>,
    /// List only the measurements with this outcome.
    pub outcome: Option<Outcome>,
    /// Give true for only the measurements of virtual runs, and false for only the others. By
    /// default both are listed.
    #[serde(rename = "virtual")]
    pub is_virtual: Option<bool>,
    /// The most items to return. The default is 100.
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
    /// Whether its run measured virtually.
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
    pub run_outcome: Option<Outcome>,
    pub run_started_at: Option<f64>,
    pub run_duration_s: Option<f64>,
    pub suite_name: String,
    pub test_id: String,
    /// The `test_id` without the point of a sweep.
    pub step_name: String,
    /// The step's path, as `suite_name/test_id`.
    pub step_path: String,
    pub iteration: u32,
    #[serde(flatten)]
    pub measurement: Measurement,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MeasurementList {
    pub summary: String,
    /// The measurements, the oldest first.
    pub measurements: Vec<StoredMeasurement>,
    pub truncated: bool,
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<u64>,
}

impl Operation for QueryMeasurements {
    const SPEC: Spec = Spec::measure(
        "query_measurements",
        "List stored measurements with their conditions, limits, instrument and unit under test. \
         A test that was retried has those of its last attempt.",
        r#"{"run_id": "latest", "outcome": "failed"}"#,
    )
    .on_history();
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
    /// The file to write, which must be new.
    pub path: String,
    /// The file's format. By default the ending of `path` decides.
    pub format: Option<TableFormat>,
    /// Take only this run, or "latest". By default all runs are taken.
    pub run_id: Option<RunRef>,
});

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TableWritten {
    pub summary: String,
    pub path: String,
    pub rows: u64,
}

impl Operation for ExportMeasurements {
    const SPEC: Spec = Spec::measure(
        "export_measurements",
        "Write stored measurements to a Parquet or CSV file, a row for each.",
        r#"{"path": "measurements.parquet", "run_id": "latest"}"#,
    )
    .in_client()
    .recording();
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
    /// The form of the result: "list" gives `steps`, and "tree" gives `tree`. The default is
    /// "list".
    #[serde(default)]
    pub action: StepsAction,
    /// List only this test. The plain id of a sweep takes all its points.
    pub test_id: Option<String>,
    /// List only the tests with this outcome.
    pub outcome: Option<Outcome>,
    /// The most items to return. The default is 100.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CallMade {
    pub phase: Phase,
    pub tool: String,
    /// The seconds from the start of the attempt.
    pub t: f64,
    pub ok: bool,
    pub summary: String,
}

/// A test, or one point of a sweep.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestStep {
    /// The step's path, as `suite_name/test_id`.
    pub step_path: String,
    /// The `test_id` without the point of a sweep.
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
    /// The calls of its last attempt.
    pub calls: Vec<CallMade>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestNode {
    pub name: String,
    /// The greatest outcome among its results.
    pub outcome: Outcome,
    /// How many results it has, with one for each point and repetition.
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
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<u64>,
}

impl Operation for QuerySteps {
    const SPEC: Spec = Spec::measure(
        "query_steps",
        "List a run's tests with their outcomes and calls, or roll them up into a tree of suites \
         and sweeps.",
        r#"{"run_id": "latest", "action": "tree"}"#,
    )
    .on_history();
    type Response = StepList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.test_id)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelHistory {
    /// The channel, such as "psu.current". This argument is also called `channel_id`.
    #[serde(alias = "channel_id")]
    pub channel: Name,
    /// How far to look back. By default the call covers an hour of the timeline, and all
    /// measurements.
    pub since: Option<Span>,
    /// Start at this time, written as for `find`.
    pub from: Option<Moment>,
    /// Stop at this time.
    pub to: Option<Moment>,
    /// Show only what this run measured.
    pub run_id: Option<RunRef>,
    /// Show only the latest so many values.
    pub last_n: Option<usize>,
    /// Thin the values to this many, keeping the extremes. The default is 200.
    pub max_points: Option<usize>,
    /// Go on along the timeline from an earlier result.
    pub cursor: Option<Seq>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelPoint {
    /// The time in seconds since the Unix epoch. For a simulated run it is when the test ended.
    pub timestamp: f64,
    /// The value, which is 0 or 1 for a switch. It is null for a measurement that got none.
    pub value: Option<f64>,
    pub unit: Option<String>,
    /// The run that measured it, or null for a value from the timeline.
    pub run_id: Option<RunId>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelPoints {
    pub summary: String,
    pub channel_id: Name,
    /// The values, the oldest first.
    pub data: Vec<ChannelPoint>,
    /// How many values there were before thinning.
    pub total_points: usize,
    pub gaps: Vec<GapView>,
    /// Whether the timeline was not read up to the present.
    pub truncated: bool,
    /// Where the next call goes on, if the result is `truncated`.
    pub cursor: Option<Seq>,
}

impl Operation for ChannelHistory {
    const SPEC: Spec = Spec::measure(
        "channel_history",
        "Show a channel's values over time: its changes on the recorded timeline, and what runs \
         measured on it.",
        r#"{"channel": "ecu.voltage", "since": "10m", "max_points": 50}"#,
    )
    .off_the_rig();
    type Response = ChannelPoints;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_bounds(self.since, Bounds { from: self.from, to: self.to }, false)?;
        let has_both = self.run_id.is_some() && self.cursor.is_some();
        refuse_if(has_both, "`run_id` and `cursor` do not go together", "leave out one")?;
        check_count("`last_n`", self.last_n, limits::CHANNEL_POINTS)?;
        check_count("`max_points`", self.max_points, limits::RESULT_ITEMS)
    }
}
