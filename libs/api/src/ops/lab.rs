//! A lab of many benches: what each tells it, its queue, and the parts of its runs.

use std::collections::{BTreeMap, BTreeSet};

use super::prelude::*;
use crate::labels::{Labels, Selector};
use crate::runs::{Excuse, Priority, RunId, Status, TestResult};

/// The latest run of this project on a bench decides whether the bench is healthy.
pub const HEALTH_PROJECT: &str = "health";

/// Why tests cannot fail a run, by the name of their suite and their id.
pub type Excuses = BTreeMap<String, BTreeMap<String, Excuse>>;

/// What a lab asks of one bench, out of a run of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunPart {
    /// This is the id of the assignment. A bench starts one run for each such id, however often it is asked.
    pub id: String,
    /// The ids of the part's tests, by their suites. Others get no result. By default all are taken.
    pub tests: Option<BTreeMap<String, BTreeSet<String>>>,
    /// The lab excuses these, so their failures keep no other test from running.
    pub excuses: Excuses,
}

impl RunPart {
    pub fn has(&self, suite: &str, test: &str) -> bool {
        self.tests
            .as_ref()
            .is_none_or(|tests| tests.get(suite).is_some_and(|ids| ids.contains(test)))
    }

    /// A test hands its quarantine down to its cases, and nothing excuses a blocked one.
    pub fn excuse(&self, result: &TestResult) -> Option<Excuse> {
        let of = |test: &String| self.excuses.get(&result.suite_name)?.get(test).copied();
        let of_whole = result.about.part_of.as_ref().and_then(of);
        let excuse = of(&result.test_id).or(of_whole.filter(|&why| why == Excuse::Quarantined));
        excuse.filter(|_| matches!(result.status, Status::Fail | Status::Error))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetBenchState {
    /// The state that the caller knows. The call returns as soon as the state is another.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub unlike: Option<BenchState>,
    /// How long to wait for that. By default the call does not wait.
    pub wait: Option<Span>,
}

/// What a lab needs to know of a bench in order to give it work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BenchState {
    pub labels: Labels,
    /// Who holds the lease, if anybody does.
    pub holder: Option<String>,
    /// Who has stopped the rig, if nobody has taken over since.
    pub stopped: Option<String>,
    /// The verdict of its latest run of the project `health`, if it has had one.
    pub health: Option<Health>,
    /// The name and the start of the SHA-256 of what was flashed last.
    pub firmware: Option<String>,
    /// The latest of its runs that are over.
    pub latest_run: Option<RunId>,
    /// How many gaps its buses and ports have had since rigd started.
    pub gaps: u64,
    /// The latest time that each bus went off.
    pub bus_offs: BTreeMap<Name, BusOff>,
    /// The callers from whom its rig file withholds `triage`.
    pub without_triage: BTreeSet<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BusOff {
    /// When it began, in seconds on the bench's monotonic clock.
    pub since: f64,
    /// Its position on the bench's timeline.
    pub cursor: Seq,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub passed: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BenchReport {
    pub summary: String,
    pub state: BenchState,
}

impl Operation for GetBenchState {
    const SPEC: Spec = Spec::runs(
        "bench_state",
        "Give the rig's labels, holder and health, or wait until they change. `riglab join` tells \
         them to the lab.",
        "{}",
    )
    .of_one_bench()
    .unlisted();
    type Response = BenchReport;

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetLabStatus {
    /// The most waiting runs to return. The default is 20.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LabStatus {
    pub summary: String,
    /// The benches that have joined at some time.
    pub benches: Vec<LabBench>,
    /// How many runs, shards and clients wait for a bench.
    pub queued: usize,
    /// The first of those, in the order of their priorities and ages.
    pub queue: Vec<WaitingRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LabBench {
    pub name: Name,
    pub connected: bool,
    /// Its state. Only the labels are known of one that is not connected.
    #[serde(flatten)]
    pub state: BenchState,
    /// Why it gets no work: it is not connected, drained, stopped or unhealthy.
    pub unavailable: Option<String>,
    /// The lab's run that it is working on.
    pub run_id: Option<RunId>,
    /// How many of those who wait could use it.
    pub queued: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WaitingRun {
    /// The run. It is null for a client that waits to lease a bench.
    pub run_id: Option<RunId>,
    pub user: Name,
    pub suite_name: String,
    /// Its selector, with the hardware that its suites require.
    pub on: Selector,
    pub priority: Priority,
    /// The seconds for which it has waited.
    pub waited: f64,
    /// What it waits for, and behind whom.
    pub why: String,
}

impl Operation for GetLabStatus {
    const SPEC: Spec = Spec::triage(
        "lab_status",
        "List a lab's benches with their labels, holders and health, and the runs that wait, with \
         why. It needs `hilctl --lab`.",
        "{}",
    )
    .in_client();
    type Response = LabStatus;

    fn check(&self) -> Result<(), Failure> {
        check_count("`limit`", self.limit, limits::LISTED)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DrainBench {
    /// The bench's name in the lab.
    pub bench: Name,
    /// Give false to return it to the pool. The default is true.
    pub drained: Option<bool>,
    /// The reason, which those who wait for the bench are told.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BenchNamed {
    pub summary: String,
    pub bench: Name,
}

impl Operation for DrainBench {
    const SPEC: Spec = Spec::triage(
        "drain_bench",
        "Have a lab give a bench no more work, or return it to the pool. What it is doing goes on. \
         It needs `hilctl --lab`.",
        r#"{"bench": "bench-2", "reason": "a new board is being fitted"}"#,
    )
    .in_client()
    .recording();
    type Response = BenchNamed;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.reason)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PickBench {
    /// The labels that it must have, such as "chip=nRF52*,board=b". By default any bench will do.
    pub on: Option<Selector>,
    /// How long to queue for a free one, which is then kept for the caller's lease for 10 s. By
    /// default the call does not wait, and names a busy bench if none is free.
    pub wait: Option<Span>,
    /// The caller's priority in the queue. The default is medium.
    pub priority: Option<Priority>,
}

impl Operation for PickBench {
    const SPEC: Spec = Spec::triage(
        "pick_bench",
        "Name a free bench of a lab that has these labels. It needs `hilctl --lab`.",
        r#"{"on": "chip=nRF52*", "wait": "10m"}"#,
    )
    .in_client()
    .unlisted();
    type Response = BenchNamed;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("`wait`", self.wait.unwrap_or_default(), Span(limits::LONGEST_LEASE))
    }
}

/// Splits the id of a capture in a lab's history, such as `run12_3@bench-2`, into the id that it
/// has on its bench and that bench.
pub fn capture_on_bench(id: &str) -> Option<(&str, Name)> {
    let (own, bench) = id.trim().split_once('@')?;
    Some((own, bench.parse().ok()?))
}
