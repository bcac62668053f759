use rigd_api::ops::{JobId, JobKind, JobsStopped, ProcessStart, ProcessStarted, ProcessStop};
use rigd_rigfile::ResourceKind;

use super::prelude::*;
use crate::control::jobs::Jobs;

/// Stops what a call has started, unless all of it gets ready.
struct Unfinished<'a>(&'a Jobs, Vec<JobId>);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        drop(self.0.stop_where(|id, _| self.1.contains(&id)));
    }
}

impl Drive for ProcessStart {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<ProcessStarted, Failure> {
        let wanted = permit.resource;
        let order =
            call.setup.file.start_order(wanted).expect("the rig file's check refuses a circle");
        order.iter().try_for_each(|name| check_policy(call.setup, Permission::Process, name))?;
        let mut unfinished = Unfinished(&call.control.jobs, Vec::new());
        let mut started = Vec::new();
        let mut last = None;
        for name in order {
            permit.still_holds()?;
            let process = match call.control.processes.running(name) {
                Some(running) => running,
                None => {
                    let new =
                        call.control.processes.start(call.setup, name, call.caller, call.token)?;
                    unfinished.1.push(new.job);
                    started.push(name.clone());
                    new
                }
            };
            last = Some(process.job);
            if let Err(failure) = process.ready().await {
                call.control.jobs.stop_where(|id, _| unfinished.1.contains(&id)).await;
                return Err(failure);
            }
        }
        unfinished.1.clear();
        let summary = match Vec::from_iter(started.iter().map(|name| &**name)).join(", ").as_str() {
            "" => format!("{wanted} was running already"),
            names => format!("started {names}; {wanted} is ready"),
        };
        let job = last.expect("the order ends with the process itself");
        Ok(ProcessStarted { summary, job, started, cursor: permit.cursor })
    }
}

impl Drive for ProcessStop {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<JobsStopped, Failure> {
        let named = self.process.as_ref();
        if named.is_some() {
            call.setup.file.named_or_only(named, ResourceKind::Process)?;
        }
        let is_or_needs_it = |process| {
            let order = call.setup.file.start_order(process).unwrap_or_default();
            named.is_none_or(|named| order.contains(&named))
        };
        let chosen =
            Vec::from_iter(call.setup.file.process.keys().filter(|name| is_or_needs_it(name)));
        let running = chosen.iter().filter(|name| call.control.processes.running(name).is_some());
        let summary = match Vec::from_iter(running.map(|name| &***name)).join(", ").as_str() {
            "" => "no such process was running".to_owned(),
            names => format!("stopped {names}"),
        };
        let jobs = &call.control.jobs;
        let stopped = jobs
            .stop_where(|_, job| job.kind == JobKind::Process && chosen.contains(&&job.resource));
        Ok(JobsStopped { summary, stopped: stopped.await, cursor: permit.cursor })
    }
}
