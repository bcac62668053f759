//! Yield and capability over many runs.

use rigd_measure::Label;

use super::RunChoice;
use super::measurements::choosing_runs;
use super::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    #[default]
    #[serde(alias = "yield")]
    Summary,
    Pareto,
    Cpk,
    Ppk,
    Trend,
    Retest,
    #[serde(alias = "time-loss", alias = "time_lost")]
    TimeLoss,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    #[default]
    Day,
    Week,
    Month,
}

choosing_runs!(Metrics {
    /// The table to compute. The default is "summary", which has the yields. "ppk" is the same as
    /// "cpk".
    #[serde(default, alias = "kind")]
    pub action: Metric,
    /// The time that one row covers, in UTC. The default is "day".
    #[serde(default)]
    pub period: Period,
    /// The most rows of a Pareto. The default is 10.
    pub top_n: Option<usize>,
    /// The fewest values that get a Cpk. The default is 10.
    pub min_samples: Option<u64>,
    /// Count virtual runs too. The default is false.
    #[serde(default)]
    pub include_virtual: bool,
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct RunGroup {
    /// The period's first day. A week begins on Monday.
    pub period: String,
    pub product: Option<String>,
    /// The rig's name.
    pub station: String,
    pub phase: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Yields {
    pub total_runs: u64,
    pub passed: u64,
    pub failed: u64,
    pub errored: u64,
    pub unique_serials: u64,
    /// The runs that were a unit's first in their phase.
    pub first_pass_total: u64,
    pub first_pass_passed: u64,
    /// The runs that were a unit's last in their phase.
    pub final_total: u64,
    pub final_passed: u64,
    /// A share from 0 to 1, as are the next two. It is null if the runs have no serial numbers.
    pub first_pass_yield: Option<f64>,
    pub final_yield: Option<f64>,
    /// The rolled throughput yield, which is the product of the phases' first-pass yields.
    pub rty: Option<f64>,
    /// How many measurements failed in a million that were judged.
    pub dpmo: Option<f64>,
    /// How many runs failed in a million.
    pub dppm: Option<f64>,
    pub avg_duration_s: f64,
    pub p95_duration_s: f64,
    pub min_duration_s: f64,
    pub max_duration_s: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum MetricRow {
    Summary {
        #[serde(flatten)]
        group: RunGroup,
        #[serde(flatten)]
        yields: Yields,
    },
    Pareto {
        product: Option<String>,
        station: String,
        step_name: String,
        measurement_name: String,
        total_count: u64,
        fail_count: u64,
        /// The rate in percent.
        fail_rate: f64,
    },
    Capability {
        product: Option<String>,
        station: String,
        measurement_name: String,
        unit: Option<String>,
        n: u64,
        mean: f64,
        sigma: Option<f64>,
        lsl: Option<f64>,
        usl: Option<f64>,
        cp: Option<f64>,
        cpk: Option<f64>,
        pp: Option<f64>,
        ppk: Option<f64>,
        /// Whether its values had different limits, so that the indices flatter it.
        limits_vary: bool,
    },
    Trend {
        #[serde(flatten)]
        group: RunGroup,
        total: u64,
        passed: u64,
        yield_pct: f64,
    },
    Retest {
        #[serde(flatten)]
        group: RunGroup,
        total_serials: u64,
        retested_count: u64,
        /// The rate in percent.
        retest_rate: f64,
        avg_retries: f64,
    },
    TimeLoss {
        #[serde(flatten)]
        group: RunGroup,
        total_time_s: f64,
        pass_time_s: f64,
        fail_time_s: f64,
        error_time_s: f64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MetricTable {
    pub summary: String,
    pub action: Metric,
    /// The rows, whose columns depend on `action`. docs/reference/metrics.md lists them.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub data: Vec<MetricRow>,
    /// All the rows of a "summary" as one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overall: Option<Yields>,
    pub runs_counted: u64,
    pub virtual_runs_left_out: u64,
    pub development_runs_left_out: u64,
    /// Whether rows were left out: the earliest periods, or the least bad measurements.
    pub truncated: bool,
}

impl Operation for Metrics {
    const SPEC: Spec = Spec::measure(
        "metrics",
        "Compute first-pass and final yield, a Pareto of failures, Cp and Cpk, the trend, retests \
         or time lost. Virtual runs and the phase \"development\" are left out unless asked for.",
        r#"{"action": "summary", "since": "30d", "period": "week"}"#,
    )
    .on_history();
    type Response = MetricTable;

    fn check(&self) -> Result<(), Failure> {
        self.runs().check()?;
        check_count("`top_n`", self.top_n, limits::METRIC_ROWS)
    }
}
