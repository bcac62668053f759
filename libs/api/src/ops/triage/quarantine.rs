//! Tests that still run, and cannot fail a run.

use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuarantineCase {
    /// The test's id in the manifest.
    pub test_id: String,
    /// The test's suite. It is needed if several suites have the test, or it has never run.
    pub suite_name: Option<String>,
    /// The test's project. It is needed if several projects have the test.
    pub project: Option<String>,
    /// Give false to lift the quarantine. The default is true.
    pub quarantined: Option<bool>,
    /// The reason, such as a ticket.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Quarantined {
    pub project: String,
    pub suite_name: String,
    pub test_id: String,
    pub reason: Option<String>,
    pub by: String,
    /// When the quarantine began, in seconds since the Unix epoch.
    pub since: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QuarantineSet {
    pub summary: String,
    pub project: String,
    pub suite_name: String,
    pub test_id: String,
    pub quarantined: bool,
}

impl Operation for QuarantineCase {
    const SPEC: Spec = Spec::triage(
        "quarantine_case",
        "Put a test in quarantine, or lift that. It still runs, and its failure does not fail the \
         run.",
        r#"{"suite_name": "brake", "test_id": "pressure_rises", "reason": "the sensor is loose"}"#,
    )
    .governing_with(Permission::Triage);
    type Response = QuarantineSet;

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`reason`", self.reason.as_deref(), limits::NOTE_BYTES)?;
        check_names(self.project.iter().chain(&self.suite_name).chain([&self.test_id]))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListQuarantine {
    /// Take only this project. By default all are taken.
    pub project: Option<String>,
    /// The most tests to return. The default is 100.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QuarantineList {
    pub summary: String,
    pub tests: Vec<Quarantined>,
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<u64>,
}

impl Operation for ListQuarantine {
    const SPEC: Spec = Spec::triage(
        "list_quarantine",
        "List the tests in quarantine, with who put them there and why.",
        "{}",
    );
    type Response = QuarantineList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.project)?;
        check_count("`limit`", self.limit, limits::LISTED)
    }
}
