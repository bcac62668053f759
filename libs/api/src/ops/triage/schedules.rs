//! Running a project's suites without their files at hand: now, or by the clock.

use rigd_base::values::Address;

use super::Deleted;
use crate::labels::Selector;
use crate::ops::prelude::*;
use crate::ops::{RunStarted, RunTestSuite};
use crate::runs::{Clock, GateMode, RunId, ScheduleId, SuiteFile};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TriggerRun {
    /// The project. The default is "default".
    pub project: Option<String>,
    /// The suites to run, by their names or paths from list_suites. By default all are run.
    #[serde(default)]
    pub suites: Vec<String>,
    /// Take only the tests that have one of these tags.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Take only the tests that have this among their `suite_types`.
    pub suite_type: Option<String>,
    /// The SHA-256 of a firmware to flash first.
    pub firmware: Option<ArtifactId>,
    /// The target to flash, if the rig has several.
    pub target: Option<Name>,
    /// The address to flash a raw binary to.
    pub address: Option<Address>,
    /// The clock to run on. It is simulated by default if the rig is fully virtual and the suites
    /// allow it, and else real.
    pub clock: Option<Clock>,
    /// Which tests can fail the run. The default is the project's setting.
    pub gate: Option<GateMode>,
    /// In a lab, the labels that a bench must have, such as "chip=nRF52*,board=b".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<Selector>,
    /// In a lab, how many benches share the tests. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u32>,
    /// How long this call waits for the run to end. By default the call does not wait.
    pub wait: Option<Span>,
    /// Run nothing, and list which tests would run and which could fail the run.
    #[serde(default)]
    pub dry_run: bool,
}

impl From<TriggerRun> for RunTestSuite {
    fn from(asked: TriggerRun) -> Self {
        Self {
            project: asked.project,
            suites: asked.suites,
            tags: asked.tags,
            suite_type: asked.suite_type,
            firmware: asked.firmware,
            target: asked.target,
            address: asked.address,
            clock: asked.clock,
            gate: asked.gate,
            on: asked.on,
            shards: asked.shards,
            wait: asked.wait,
            dry_run: asked.dry_run,
            ..Self::default()
        }
    }
}

impl Operation for TriggerRun {
    const SPEC: Spec = Spec::triage(
        "trigger_run",
        "Queue a run of the suites that the rig keeps for a project, or list which tests would \
         run and which could fail it.",
        r#"{"project": "door", "dry_run": true}"#,
    )
    .governing();
    type Response = RunStarted;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("the number of `suites`", self.suites.len(), limits::SUITE_FILES)?;
        check_at_most("the number of `tags`", self.tags.len(), limits::LISTED)?;
        check_count("`shards`", self.shards, limits::SHARDS)?;
        let lists = self.suites.iter().chain(&self.tags);
        check_names(lists.chain(&self.project).chain(&self.suite_type))?;
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateSchedule {
    /// The minute, hour, day, month and weekday, such as "0 2 * * 1-5", or a word such as "@daily".
    /// With six fields, the first gives the seconds.
    pub cron: String,
    /// The time zone, such as "Europe/Berlin" or "UTC". The default is the bench computer's.
    pub timezone: Option<String>,
    /// How late a run may still start, if rigd was down when it was due. The default is "1h".
    pub catch_up: Option<Span>,
    /// The project. The default is "default".
    pub project: Option<String>,
    /// The suites to run, by their names or paths from list_suites. By default all that the project
    /// has at the time are run.
    #[serde(default)]
    pub suites: Vec<String>,
    /// Take only the tests that have one of these tags.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Take only the tests that have this among their `suite_types`.
    pub suite_type: Option<String>,
    /// The SHA-256 of a firmware to flash first.
    pub firmware: Option<ArtifactId>,
    /// The target to flash, if the rig has several.
    pub target: Option<Name>,
    /// The address to flash a raw binary to.
    pub address: Option<Address>,
    /// The clock to run on. It is simulated by default if the rig is fully virtual and the suites
    /// allow it, and else real.
    pub clock: Option<Clock>,
    /// Which tests can fail the run. The default is the project's setting.
    pub gate: Option<GateMode>,
    /// In a lab, the labels that a bench must have, such as "chip=nRF52*,board=b".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<Selector>,
    /// In a lab, how many benches share the tests. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u32>,
    /// The manifests in `suites`, with what they name. They are stored if the schedule is accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<SuiteFile>,
}

impl CreateSchedule {
    /// What it does when it is due.
    pub fn run(&self) -> TriggerRun {
        let Self {
            project, suites, tags, suite_type, firmware, target, address, clock, gate, ..
        } = self.clone();
        TriggerRun {
            project,
            suites,
            tags,
            suite_type,
            firmware,
            target,
            address,
            clock,
            gate,
            on: self.on.clone(),
            shards: self.shards,
            ..TriggerRun::default()
        }
    }
}

/// Times are in seconds since the Unix epoch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Schedule {
    pub schedule_id: ScheduleId,
    /// The settings, as create_schedule was given them.
    pub settings: CreateSchedule,
    pub created_by: String,
    /// When it is next due, or null if it will not be due again.
    pub next_at: Option<f64>,
    /// When `next_at` was worked out.
    pub planned_at: f64,
    /// When it was last due.
    pub last_due_at: Option<f64>,
    pub last_run_id: Option<RunId>,
    /// Why it started no run when it was last due.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleCreated {
    pub summary: String,
    pub schedule_id: ScheduleId,
    /// When it is first due, in seconds since the Unix epoch.
    pub next_at: f64,
}

impl Operation for CreateSchedule {
    const SPEC: Spec = Spec::triage(
        "create_schedule",
        "Run a project's suites by a cron expression. The schedule outlasts restarts.",
        r#"{"project": "door", "cron": "0 2 * * *"}"#,
    )
    .governing_with(Permission::Triage);
    type Response = ScheduleCreated;

    fn check(&self) -> Result<(), Failure> {
        check_names(self.timezone.iter().chain([&self.cron]))?;
        check_at_most("the number of `files`", self.files.len(), limits::SUITE_FILES)?;
        self.run().check()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSchedules {
    /// Take only this project. By default all are taken.
    pub project: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleList {
    pub summary: String,
    pub schedules: Vec<Schedule>,
}

impl Operation for ListSchedules {
    const SPEC: Spec = Spec::triage(
        "list_schedules",
        "List the schedules, with when each is next due and how it last went.",
        "{}",
    );
    type Response = ScheduleList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.project)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteSchedule {
    /// The schedule's id, from list_schedules.
    pub schedule_id: ScheduleId,
}

impl Operation for DeleteSchedule {
    const SPEC: Spec = Spec::triage(
        "delete_schedule",
        "Delete a schedule. A run that it has started goes on.",
        r#"{"schedule_id": "1"}"#,
    )
    .governing_with(Permission::Triage);
    type Response = Deleted;
}
