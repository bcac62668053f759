//! What goes on after the call that started it.

use super::prelude::*;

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
    J1939Node,
    /// A kind that a later version of rigd knows.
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
    /// The seconds until it ends by itself, or null if it does not.
    pub ends_in: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobStop {
    /// The job's id, from the call that started it or from rig_status. By default all jobs are
    /// stopped.
    pub job: Option<JobId>,
    /// One cyclic message to stop, in place of `job`. The other messages of its job go on.
    pub message: Option<String>,
    /// The bus. It is needed only if several buses have the message.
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
        "Stop a job, or all: cyclic sends, a fault, a replay, a helper process. Outputs stay as \
         they are.",
        "{}",
    )
    .halting()
    .anchored(Anchor::AtReturn)
    .shorthand("message");
    type Response = JobsStopped;

    fn check(&self) -> Result<(), Failure> {
        let (job, message) = (self.job.is_some(), self.message.is_some());
        refuse_if(job && message, "`job` and `message` both say what to stop", "give only one")?;
        refuse_if(
            self.bus.is_some() && !message,
            "`bus` only says where a `message` is",
            "add `message`, or leave `bus` out",
        )
    }
}
