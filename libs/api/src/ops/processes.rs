//! Starting and stopping the rig file's helper programs.

use super::prelude::*;
use super::{JobId, JobsStopped};

const PROCESS_RIG: &str = "rigs/processes.toml";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessStart {
    /// A `[process]` of the rig file, which rig_status lists as a port. The default is the only
    /// one.
    pub process: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProcessStarted {
    pub summary: String,
    /// Its id among the jobs of rig_status.
    pub job: JobId,
    /// What this call started, in order. The rest was running already.
    pub started: Vec<Name>,
    /// The position just before the first of them started.
    pub cursor: Seq,
}

impl Operation for ProcessStart {
    const SPEC: Spec = Spec::bus(
        "process_start",
        "Start a helper program that the rig file names, after those that it needs, and wait \
         until it is ready. uart_read shows its output, on the port of its name.",
        r#"{"process": "logger"}"#,
    )
    .on(ResourceKind::Process)
    .driving(Permission::Process)
    .shown_on(PROCESS_RIG)
    .anchored(Anchor::DeadlineFromReturn)
    .shorthand("process");
    type Response = ProcessStarted;
    acts_on!(process);
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessStop {
    /// The process to stop. By default all are stopped.
    pub process: Option<Name>,
}

impl Operation for ProcessStop {
    const SPEC: Spec = Spec::bus(
        "process_stop",
        "Stop a helper program with all that it has started, after the helpers that need it.",
        "{}",
    )
    .on(ResourceKind::Process)
    .halting()
    .shown_on(PROCESS_RIG)
    .anchored(Anchor::DeadlineFromReturn)
    .shorthand("process");
    type Response = JobsStopped;
}
