//! Telling the rig's own faults from the device's, by the audit trail.

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::ops::{
    ChannelSet, FaultInject, JobKind, Operation, ProcessStart, RigStop, SAFE_STATE,
};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Action, Body, Event, MonoTime, Name, Outcome};
use rigd_rigfile::RigFile;
use serde::Deserialize;

/// The audit trail's name for sends that were missed or refused.
pub const SENDS_LOST: &str = "sends_lost";
/// The audit trail's name for the end of a job.
pub const JOB_ENDED: &str = "job_ended";
/// The audit trail's name for the end of a program that is then started again.
pub const PROCESS_RESTART: &str = "process_restart";

/// Whether a call that asserts something lays this failure at the device's door.
pub const fn blames_device(error_type: ErrorType) -> bool {
    use ErrorType::*;
    matches!(
        error_type,
        ExpectationFailed
            | OutOfLimits
            | AuditFindings
            | ThresholdExceeded
            | NothingMeasured
            | NegativeResponse
            | IsotpFailed
            | J1939Aborted
            | Timeout
    )
}

/// The arguments of the entries above, as far as they matter here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    kind: Option<JobKind>,
    name: String,
    refused: u64,
    stalls: u64,
    /// Whether rigd itself has stopped the job, as it does at a reload.
    unasked: bool,
}

/// Finds what has gone wrong on the rig's side since some time.
pub struct RigFaults {
    since: MonoTime,
    /// One that has a gap has lost the values and faults that it was given.
    adapters: Vec<Name>,
    /// The adapters that have been given a value or a fault.
    driven: BTreeSet<Name>,
    /// The first of those that was lost afterwards.
    lost: Option<Name>,
    /// When each helper was last started or has last ended, and how if it died.
    ends: BTreeMap<Name, (MonoTime, Option<String>)>,
    first: Option<String>,
    /// Single sends that were missed. An ordinary thread does that now and then, and no device
    /// may react to it.
    slip: Option<String>,
    /// The helpers that had died by `since`, and have not been started again.
    dead: BTreeMap<Name, String>,
}

impl RigFaults {
    pub fn since(since: MonoTime) -> Self {
        Self {
            since,
            adapters: Vec::new(),
            driven: BTreeSet::new(),
            lost: None,
            ends: BTreeMap::new(),
            first: None,
            slip: None,
            dead: BTreeMap::new(),
        }
    }

    #[must_use]
    pub fn with_adapters_of(self, rig: &RigFile) -> Self {
        Self { adapters: rig.adapter.keys().cloned().collect(), ..self }
    }

    /// Events from before `since` only tell which helpers are dead.
    pub fn observe(&mut self, event: &Event) {
        let is_in_time = event.time > self.since;
        let action = match &event.body {
            Body::Action(action) => action,
            Body::Gap(_) if is_in_time && self.adapters.contains(&event.resource) => {
                self.first
                    .get_or_insert_with(|| format!("the adapter {} was lost", event.resource));
                if self.driven.contains(&event.resource) {
                    self.lost.get_or_insert_with(|| event.resource.clone());
                }
                return;
            }
            _ => return,
        };
        let Action { tool, arguments, outcome, .. } = &**action;
        if ![SENDS_LOST, JOB_ENDED, PROCESS_RESTART].contains(&&**tool) {
            if *outcome == Outcome::Allowed {
                if event.time >= self.since {
                    self.observe_driving(tool, event);
                }
                self.observe_call(tool, &event.resource, is_in_time);
            }
            return;
        }
        let entry: Entry = serde_json::from_str(arguments).unwrap_or_default();
        if tool == PROCESS_RESTART || entry.kind == Some(JobKind::Process) {
            let death = match outcome {
                Outcome::Failed { summary, .. } => Some(summary.clone()),
                _ => None,
            };
            self.ends.insert(event.resource.clone(), (event.time, death));
        }
        let fault = match outcome {
            Outcome::Failed { summary, .. } => summary.clone(),
            _ if entry.kind == Some(JobKind::Restbus) && entry.unasked => {
                format!("the rig stopped sending {} on {} unasked", entry.name, event.resource)
            }
            _ => return,
        };
        if entry.kind == Some(JobKind::Process) && !is_in_time {
            self.dead.insert(event.resource.clone(), fault);
        } else if !is_in_time || entry.kind == Some(JobKind::TesterPresent) {
            // A session ends because its ECU has stopped answering, which is not the rig's doing.
        } else if tool == SENDS_LOST && entry.refused + entry.stalls == 0 {
            self.slip.get_or_insert(fault);
        } else {
            self.first.get_or_insert(fault);
        }
    }

    fn observe_driving(&mut self, tool: &str, Event { resource, time, .. }: &Event) {
        if tool == ProcessStart::SPEC.name {
            // One that has just done its work may not have its end in the trail yet.
            self.ends.insert(resource.clone(), (*time, None));
        } else if [ChannelSet::SPEC.name, FaultInject::SPEC.name].contains(&tool) {
            let owner = resource.split('.').next();
            let adapters = self.adapters.iter().filter(|&adapter| Some(&**adapter) == owner);
            self.driven.extend(adapters.cloned());
        }
    }

    /// Says so if an adapter has lost a value or a fault that it was given.
    pub fn lost_stimulus(&self) -> Option<String> {
        let adapter = self.lost.as_ref()?;
        Some(format!("the adapter {adapter} was lost, and with it what it had been set to"))
    }

    /// Why `process` cannot have printed all that it had to say from `start` on, if that is so.
    pub fn absence_of(&self, process: &Name, start: MonoTime, is_running: bool) -> Option<String> {
        match self.ends.get(process) {
            Some((time, Some(death))) if *time >= start || !is_running => Some(death.clone()),
            Some((time, None)) if *time >= self.since => None,
            _ => (!is_running).then(|| format!("the process {process} was not running")),
        }
    }

    fn observe_call(&mut self, tool: &str, resource: &Name, is_in_time: bool) {
        let rests = [RigStop::SPEC.name, SAFE_STATE].contains(&tool);
        if tool == ProcessStart::SPEC.name {
            self.dead.remove(resource);
        } else if rests && !is_in_time {
            self.dead.clear();
        }
    }

    /// Completes "cannot judge, since …".
    pub fn fault(&self) -> Option<String> {
        let fault = self.dead.values().next().or(self.first.as_ref())?;
        Some(format!("the rig itself had a fault ({fault})"))
    }

    /// Turns the device's failure into an error, if the rig may have caused it.
    pub fn weigh(&self, mut failure: Failure) -> Failure {
        let Some(fault) = self.fault() else {
            failure.likely_causes.extend(self.slip.iter().map(|slip| format!("the rig {slip}")));
            return failure;
        };
        // These are the words for it in the result of an expectation, and of a measurement.
        for (key, unjudged) in [("verdict", "error"), ("outcome", "errored")] {
            if let Some(value) = failure.details.get_mut(key) {
                *value = unjudged.into();
            }
        }
        let summary = format!("cannot judge, since {fault}: {}", failure.summary);
        let cause = "the device may have answered the rig's fault rightly; `timeline` shows both";
        Failure {
            details: failure.details,
            ..Failure::new(ErrorType::Inconclusive, summary, cause)
        }
    }
}
