//! Searching and counting what was recorded.

use crate::ops::prelude::*;
use crate::runs::{RunId, RunRef, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Test,
    Suite,
    Project,
    Status,
    Run,
    Firmware,
    /// The day in UTC.
    Day,
    /// The text that the pattern matched, or its first group.
    Match,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchHistory {
    /// A regular expression for test ids, errors, steps, logs and console lines. Without one, all
    /// results match.
    pub pattern: Option<String>,
    /// Search only in this project.
    pub project: Option<String>,
    /// Search only in this suite.
    pub suite_name: Option<String>,
    /// Search only in this test.
    pub test_id: Option<String>,
    /// Search only in this run.
    pub run_id: Option<RunRef>,
    /// Search only on the firmware with this SHA-256.
    pub firmware: Option<ArtifactId>,
    /// Search only in results with this status.
    pub status: Option<Status>,
    /// Search only this far back, such as "7d".
    pub since: Option<Span>,
    /// What `counts` is grouped by. The default is "test".
    pub group_by: Option<Grouping>,
    /// The most matches to return. The rest are still counted. The default is 20.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FoundIn {
    Error,
    Console,
    Log,
    Step,
    TestId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HistoryMatch {
    pub run_id: RunId,
    pub suite_name: String,
    pub test_id: String,
    pub iteration: u32,
    pub status: Status,
    pub completed_at: f64,
    /// Where the pattern was found, or null without a pattern.
    pub found_in: Option<FoundIn>,
    /// The first text that matches. Without a pattern, it is why the test did not pass.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GroupCount {
    pub key: String,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HistoryMatches {
    pub summary: String,
    /// How many of the `searched` results match.
    pub count: u64,
    pub searched: u64,
    /// The largest groups.
    pub counts: Vec<GroupCount>,
    /// The matches, the latest first.
    pub matches: Vec<HistoryMatch>,
    /// Whether the search stopped before the oldest result.
    pub truncated: bool,
    /// Where the next call goes on, if the result is `truncated`.
    pub cursor: Option<u64>,
}

impl Operation for SearchHistory {
    const SPEC: Spec = Spec::triage(
        "search_history",
        "Search the results of all runs with a regular expression, and count them by test, \
         firmware, day and so on.",
        r#"{"pattern": "(?i)watchdog|hard ?fault", "since": "7d", "group_by": "firmware"}"#,
    );
    type Response = HistoryMatches;

    fn check(&self) -> Result<(), Failure> {
        if self.group_by == Some(Grouping::Match) && self.pattern.is_none() {
            let summary = "`group_by` is \"match\", and there is no `pattern`";
            return Err(Failure::invalid_argument(summary, "give one, such as \"error (\\\\d+)\""));
        }
        check_names([&self.project, &self.suite_name, &self.test_id].into_iter().flatten())?;
        check_count("`limit`", self.limit, limits::LISTED)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchConsole {
    /// A regular expression, tried on each line that the device printed.
    pub pattern: String,
    /// The serial port. It is needed only if the rig has several.
    pub port: Option<Name>,
    /// Search only this far back. The default is all that is recorded.
    pub since: Option<Span>,
    /// Go on from an earlier result.
    pub cursor: Option<Seq>,
    /// The most lines to return. The rest are still counted. The default is 20.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConsoleMatch {
    /// When the line began, in seconds since the Unix epoch.
    pub timestamp: f64,
    /// The position of its first byte, for uart_read.
    pub cursor: Seq,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConsoleMatches {
    pub summary: String,
    pub port: Name,
    /// How many of the `searched` lines match.
    pub count: u64,
    pub searched: u64,
    /// The most frequent texts that the pattern, or its first group, matched.
    pub counts: Vec<GroupCount>,
    /// The last lines that match, in order.
    pub matches: Vec<ConsoleMatch>,
    pub gaps: Vec<GapView>,
    /// Whether the search stopped before the present.
    pub truncated: bool,
    pub cursor: Seq,
}

impl Operation for SearchConsole {
    const SPEC: Spec = Spec::triage(
        "search_console",
        "Search and count the lines of a serial port in the recorded timeline, inside runs or not.",
        r#"{"pattern": "(?i)watchdog|hard ?fault", "since": "1h"}"#,
    )
    .of_one_bench()
    .on(ResourceKind::Uart);
    type Response = ConsoleMatches;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_count("`limit`", self.limit, limits::LISTED)
    }
}
