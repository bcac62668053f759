use rigd_frames::{Name, Seq};
use rigd_rigfile::{Permission, ResourceKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobId, JobsStopped, Operation, Spec, Toolset};

const PROCESS_RIG: &str = "rigs/processes.toml";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessStart {
    /// A `[process]` of the rig file; rig_status lists each as a port. Default: the only one.
    #[serde(skip_serializing_if = "Option::is_none")]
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
    const SPEC: Spec = Spec {
        toolset: Toolset::Bus,
        ..Spec::bench(
            "process_start",
            "Start a helper program that the rig file names, after those that it needs, and wait \
             until it is ready. uart_read shows its output, on the port of its name.",
            r#"{"process": "logger"}"#,
        )
        .on(ResourceKind::Process)
        .needing(Permission::Process)
        .shown_on(PROCESS_RIG)
    };
    type Response = ProcessStarted;

    fn resource(&self) -> Option<&Name> {
        self.process.as_ref()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessStop {
    /// Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<Name>,
}

impl Operation for ProcessStop {
    const SPEC: Spec = Spec {
        toolset: Toolset::Bus,
        ..Spec::bench(
            "process_stop",
            "Stop a helper program with all that it has started, after the helpers that need it.",
            "{}",
        )
        .on(ResourceKind::Process)
        .halting()
        .shown_on(PROCESS_RIG)
    };
    type Response = JobsStopped;
}
