//! The worker's faults: those that its adapter applies, and channels that it holds at a value.

use std::time::Duration;

use rigd_api::ops::{FaultClear, JobId, Operation};
use rigd_base::Failure;
use rigd_frames::{ChannelValue, Name};
use serde_json::json;
use tokio::time::Instant;

use super::Worker;
use crate::hw::channels::{ActiveFault, Faults, Hold};
use crate::hw::{actions, new_job_id};

/// How soon the end of a timed fault is tried again, if it has failed.
const CLEAR_RETRY: Duration = Duration::from_secs(1);

impl Worker {
    pub(super) async fn inject(
        &mut self,
        fault: Name,
        channel: Option<Name>,
        duration: Option<Duration>,
    ) -> Result<JobId, Failure> {
        self.driven = true;
        self.driver
            .inject(&Faults { fault: Some(fault.clone()), channel: channel.clone(), job: None })
            .await?;
        let job = new_job_id();
        let ends = duration.map(|duration| Instant::now() + duration);
        let faults = &mut self.state.lock().faults;
        faults.retain(|other| other.fault != fault || other.channel != channel);
        faults.push(ActiveFault { job, fault, channel, ends, hold: None });
        Ok(job)
    }

    async fn clear(&mut self, which: &Faults) -> Result<Vec<JobId>, Failure> {
        let selected = |active: &ActiveFault| {
            which.fault.as_ref().is_none_or(|fault| *fault == active.fault)
                && (which.channel.is_none() || which.channel == active.channel)
                && which.job.is_none_or(|job| job == active.job)
        };
        let chosen = Vec::from_iter(
            self.state.lock().faults.iter().filter(|fault| selected(fault)).cloned(),
        );
        for Hold { channel, restore, .. } in chosen.iter().filter_map(|fault| fault.hold.as_ref()) {
            self.set(channel, (*restore, None)).await?;
        }
        self.driver.clear(which).await?;
        self.state.lock().faults.retain(|active| !selected(active));
        self.inject_again(which).await?;
        Ok(chosen.into_iter().map(|active| active.job).collect())
    }

    /// An adapter that is told no channel clears a fault on all of them, so those that another job
    /// has asked for are applied again.
    async fn inject_again(&mut self, cleared: &Faults) -> Result<(), Failure> {
        let went_too = |active: &&ActiveFault| {
            let is_same = active.hold.is_none() && cleared.fault.as_ref() == Some(&active.fault);
            let overlaps = cleared.channel.is_none() || active.channel.is_none();
            cleared.job.is_some() && is_same && overlaps
        };
        let others = Vec::from_iter(self.state.lock().faults.iter().filter(went_too).cloned());
        for ActiveFault { job, fault, channel, .. } in others {
            let outcome =
                self.driver.inject(&Faults { fault: Some(fault), channel, job: None }).await;
            self.state.lock().faults.retain(|active| outcome.is_ok() || active.job != job);
            outcome?;
        }
        Ok(())
    }

    pub(super) async fn hold(
        &mut self,
        fault: Name,
        hold: Hold,
        duration: Duration,
    ) -> Result<JobId, Failure> {
        let on_same = |other: &&ActiveFault| {
            other.hold.as_ref().is_some_and(|held| held.channel == hold.channel)
        };
        if let Some(earlier) = self.state.lock().faults.iter().find(on_same) {
            return Err(rigd_api::ops::faults::already_held(&hold.channel, &earlier.fault));
        }
        self.driven = true;
        self.set(&hold.channel, (hold.value, None)).await?;
        let (job, ends) = (new_job_id(), Some(Instant::now() + duration));
        let faults = &mut self.state.lock().faults;
        let channel = self.channels[&hold.channel].part.clone();
        faults.push(ActiveFault { job, fault, channel, ends, hold: Some(hold) });
        Ok(job)
    }

    /// If `channel` is held, it gets `value` when that ends. Returns the value that it is held at.
    pub(super) fn set_after_hold(
        &self,
        channel: &Name,
        value: ChannelValue,
    ) -> Option<ChannelValue> {
        let faults = &mut self.state.lock().faults;
        let hold = faults
            .iter_mut()
            .flat_map(|fault| &mut fault.hold)
            .find(|hold| hold.channel == *channel)?;
        hold.restore = value;
        Some(hold.value)
    }

    /// A channel that has a safe value goes straight to it, so a rail does not come on in between.
    pub(super) fn drop_holds(&self) {
        let has_safe_value = |hold: &Hold| self.channels[&hold.channel].safe.is_some();
        self.state.lock().faults.retain(|fault| !fault.hold.as_ref().is_some_and(has_safe_value));
    }

    /// A call that names a job tells nobody which fault that was, so the audit trail is told too.
    pub(super) async fn clear_asked(&mut self, which: &Faults) -> Result<Vec<JobId>, Failure> {
        let cleared = self.clear(which).await?;
        if which.job.is_some() {
            self.note_cleared(which, &cleared);
        }
        Ok(cleared)
    }

    /// As no client has asked for it, the audit trail gets an entry of rigd's own.
    pub(super) async fn clear_unasked(&mut self, which: &Faults) -> Result<(), Failure> {
        let cleared = self.clear(which).await?;
        self.note_cleared(which, &cleared);
        Ok(())
    }

    fn note_cleared(&self, which: &Faults, cleared: &[JobId]) {
        if let Some(notes) = self.notes.as_ref().filter(|_| !cleared.is_empty()) {
            drop(actions::record_own(notes, &self.name, FaultClear::SPEC.name, json!(which), None));
        }
    }

    pub(super) async fn end_due_fault(&mut self) {
        let now = Instant::now();
        let due = {
            let faults = &mut self.state.lock().faults;
            let due = faults.iter_mut().find(|active| active.ends.is_some_and(|end| end <= now));
            let Some(due) = due else { return };
            due.ends = Some(now + CLEAR_RETRY);
            Faults {
                fault: Some(due.fault.clone()),
                channel: due.channel.clone(),
                job: Some(due.job),
            }
        };
        let outcome = self.clear_unasked(&due).await;
        drop(self.track_unasked(outcome));
    }
}
