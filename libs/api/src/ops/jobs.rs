use rigd_base::Failure;
use rigd_frames::{Name, Seq};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Operation, Spec};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct JobId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Fault,
    Restbus,
    Replay,
    TesterPresent,
    Process,
    /// One that a later version of rigd knows.
    #[serde(other)]
    Unknown,
}

/// Something that goes on after the call that started it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobStatus {
    pub id: JobId,
    pub kind: JobKind,
    /// What it acts on.
    pub resource: Name,
    /// The fault, message, log or process.
    pub name: String,
    /// The adapter's channel that a fault is on.
    pub channel: Option<Name>,
    /// Seconds until it ends by itself; null if it does not.
    pub ends_in: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobStop {
    /// Its id, from the call that started it or from rig_status. Default: all jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobId>,
    /// In place of `job`: one cyclic message. The others of its job go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Needed only if several buses have the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobsStopped {
    pub summary: String,
    pub stopped: Vec<JobId>,
    /// The position just before they were told to stop.
    pub cursor: Seq,
}

impl Operation for JobStop {
    const SPEC: Spec = Spec::bench(
        "job_stop",
        "Stop a job, or all of them: cyclic sends, a fault, a replay, a helper process. Returns \
         once it has ended. Outputs stay as they are.",
        "{}",
    )
    .halting();
    type Response = JobsStopped;

    fn check(&self) -> Result<(), Failure> {
        let (summary, remedy) = match self {
            Self { job: Some(_), message: Some(_), .. } => {
                ("`job` and `message` both say what to stop", "give only one")
            }
            Self { bus: Some(_), message: None, .. } => {
                ("`bus` only says where a `message` is", "add `message`, or leave `bus` out")
            }
            _ => return Ok(()),
        };
        Err(Failure::invalid_argument(summary, remedy))
    }
}
