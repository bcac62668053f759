//! Proving that a suite can fail.

use super::prelude::*;
use crate::mutation::{Mutation, StrengthReport};
use crate::runs::Clock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SuiteFramework {
    #[serde(alias = "yaml", alias = "rigd", alias = "crucihil", alias = "")]
    Native,
    Pytest,
    #[serde(alias = "robotframework")]
    Robot,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VerifySuite {
    /// A manifest or a folder of them, or the tests of pytest or Robot.
    pub suite_path: String,
    /// A rig file with only in-process virtual drivers. The default is the rig that hilctl uses.
    pub rig_toml_path: Option<String>,
    /// The framework that runs `suite_path`. By default its manifest decides, or its ending .py or
    /// .robot.
    pub framework: Option<SuiteFramework>,
    /// A component's contract. Each of its outputs is mutated, whether a test asserts it or not.
    pub contract_path: Option<String>,
    /// The most mutations to run. The default is all, up to 1000. A suite is not verified if some are
    /// left out.
    pub max_runs: Option<usize>,
    /// Also save the report in this file. It may replace only an earlier report.
    pub report_path: Option<String>,
    /// The clock to run on. It is simulated by default if the rig is fully virtual and the suite
    /// allows it, and else real.
    pub clock: Option<Clock>,
    /// How long to queue if the rig is leased. The default is "30s".
    pub queue: Option<Span>,
}

impl VerifySuite {
    pub const MOST_RUNS: usize = 1000;
}

impl Operation for VerifySuite {
    const SPEC: Spec = Spec::authoring(
        "verify_suite",
        "Prove that a suite can fail: run it, then once for each mutation of what it asserted \
         (dead device, stuck, late, just out of tolerance, glitch, fault withheld, wrong text, \
         wrong UDS answer, skipped cycles). A test that stays green has `missed`, with `advice` on \
         what to assert.",
        r#"{"suite_path": "rigs/suites/brake-response.yaml"}"#,
    )
    .recording();
    type Response = StrengthReport;

    fn check(&self) -> Result<(), Failure> {
        check_count("`max_runs`", self.max_runs, Self::MOST_RUNS)?;
        check_at_most("`queue`", self.queue.unwrap_or_default(), Span(limits::LONGEST_LEASE))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetStrengthReport {
    /// The `report_path` of verify_suite.
    pub report_path: String,
}

impl Operation for GetStrengthReport {
    const SPEC: Spec = Spec::authoring(
        "get_strength_report",
        "Read a report that verify_suite has saved.",
        r#"{"report_path": "rigs/suites/brake-response.strength.json"}"#,
    );
    type Response = StrengthReport;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetTrial {
    /// The mutation that the lease's reads see from now on. Without one, they see what is there.
    pub mutation: Option<Mutation>,
    /// Make the lease an ordinary one again, and cancel the runs of its trial.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub end: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TrialSet {
    pub summary: String,
}

impl Operation for SetTrial {
    const SPEC: Spec = Spec::new(
        Toolset::Authoring,
        "set_trial",
        "Make your lease a trial: its runs stay out of the history, and its reads see \
         `mutation`. verify_suite does this.",
        r#"{"end": true}"#,
    )
    .governing()
    .unlisted();
    type Response = TrialSet;

    fn check(&self) -> Result<(), Failure> {
        let has_both = self.end && self.mutation.is_some();
        refuse_if(has_both, "a trial that ends has no `mutation`", "give one of the two")?;
        let label = self.mutation.as_ref().map_or(0, |mutation| mutation.label.chars().count());
        check_at_most("the length of `label`", label, 1000)
    }
}
