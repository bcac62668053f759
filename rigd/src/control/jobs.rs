//! What goes on after the call that started it: cyclic sends, replays, faults, helper processes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use rigd_api::ops::{JobId, JobKind, JobStatus, MessageFault};
use rigd_base::values::rounded_seconds;
use rigd_base::work::panics::contain_future;
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::Name;
use rigd_judge::blame::JOB_ENDED;
use rigd_rigfile::Permission;
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::audit::AuditTrail;
use crate::hw::new_job_id;

/// How long a job may take to clean up, before whoever stops it goes on without it.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Job {
    pub kind: JobKind,
    /// What it drives. A reload that reopens this, or withdraws `permission` on it, stops the job.
    pub resource: Name,
    pub permission: Permission,
    /// What it sends, plays, applies or runs.
    pub name: String,
    /// When it expects to end by itself. This is only shown.
    pub ends: Option<Instant>,
    /// The fault that a job of the kind `Fault` applies.
    pub fault: Option<JobFault>,
}

impl Job {
    pub const fn new(kind: JobKind, resource: Name, permission: Permission, name: String) -> Self {
        Self { kind, resource, permission, name, ends: None, fault: None }
    }
}

#[derive(Clone, Debug)]
pub struct JobFault {
    pub kind: MessageFault,
    /// The message's name, as its DBC spells it.
    pub message: String,
}

struct Running {
    job: Job,
    stop: CancellationToken,
    ended: CancellationToken,
    /// Whether it is being stopped although no caller has asked for that.
    unasked: bool,
}

#[derive(Clone)]
pub struct Jobs {
    running: Arc<Mutex<BTreeMap<JobId, Running>>>,
    pub(super) audit: AuditTrail,
}

pub fn seconds_until(end: Instant) -> f64 {
    rounded_seconds(end.saturating_duration_since(Instant::now()))
}

impl Jobs {
    pub(super) fn new(audit: AuditTrail) -> Self {
        Self { running: Arc::default(), audit }
    }

    /// Runs `work` as a task. Once its token is cancelled, it must undo what it does and return.
    /// Its end goes into the audit trail, and a failure also to `last_error`.
    ///
    /// Ask the permit with no `await` before this, so that the job cannot miss a safe state.
    pub fn start<F: Future<Output = Result<(), Failure>> + Send + 'static>(
        &self,
        job: Job,
        work: impl FnOnce(JobId, CancellationToken) -> F,
    ) -> Result<JobId, Failure> {
        if self.running.lock().len() >= limits::JOBS {
            return Err(Failure::new(
                ErrorType::TooManyJobs,
                format!("{} jobs are running, which is the limit", limits::JOBS),
                "rig_status lists them, and job_stop ends them",
            ));
        }
        let id = new_job_id();
        let (stop, ended) = (CancellationToken::new(), CancellationToken::new());
        let (work, jobs) = (work(id, stop.clone()), self.clone());
        self.running.lock().insert(id, Running { job, stop, ended, unasked: false });
        tokio::spawn(async move {
            let failure = contain_future(work).await.flatten().err();
            let Some(Running { job, ended, unasked, .. }) = jobs.running.lock().remove(&id) else {
                return;
            };
            let mut which = json!({"job": id, "kind": job.kind, "name": job.name});
            if unasked {
                which["unasked"] = true.into();
            }
            jobs.audit.report(&job.resource, JOB_ENDED, which, failure.as_ref()).await;
            ended.cancel();
        });
        Ok(id)
    }

    /// The jobs are told at once. The future gives their ids once they have ended.
    pub fn stop_where<Chosen: Fn(JobId, &Job) -> bool>(
        &self,
        chosen: Chosen,
    ) -> impl Future<Output = Vec<JobId>> + use<Chosen> {
        let running = self.running.lock();
        let selected = running.iter().filter(|&(&id, entry)| chosen(id, &entry.job));
        let stopping = selected.map(|(&id, Running { stop, ended, .. })| {
            stop.cancel();
            let ended = ended.clone().cancelled_owned();
            async move {
                if tokio::time::timeout(STOP_TIMEOUT, ended).await.is_err() {
                    log::error!("job {} has not ended {STOP_TIMEOUT:?} after it was told to", id.0);
                }
                id
            }
        });
        join_all(Vec::from_iter(stopping))
    }

    /// As [`Self::stop_where`], for a stop that no caller has ordered. The audit trail says so,
    /// and a test then does not blame the device for what it misses.
    pub fn stop_unasked<Chosen: Fn(JobId, &Job) -> bool>(
        &self,
        chosen: Chosen,
    ) -> impl Future<Output = Vec<JobId>> + use<Chosen> {
        for (&id, entry) in self.running.lock().iter_mut() {
            entry.unasked |= !entry.stop.is_cancelled() && chosen(id, &entry.job);
        }
        self.stop_where(chosen)
    }

    pub fn statuses(&self) -> Vec<JobStatus> {
        let running = self.running.lock();
        let statuses = running.iter().map(|(&id, Running { job, .. })| JobStatus {
            id,
            kind: job.kind,
            resource: job.resource.clone(),
            name: job.name.clone(),
            channel: None,
            ends_in: job.ends.map(seconds_until),
        });
        statuses.collect()
    }
}
