//! The jobs of the faults on a message that the restbus, a virtual ECU or a gateway sends.

use std::sync::Arc;

use rigd_api::ops::{JobId, JobKind};
use rigd_base::Failure;
use rigd_bench::MessageDisturbance;
use rigd_bus::fault::Fault;
use rigd_bus::restbus::virtual_sender;
use rigd_rigfile::{Permission, RigFile};
use tokio::time::{Instant, timeout};

use crate::control::Control;
use crate::control::jobs::{Job, JobFault};

pub async fn start(
    control: &Arc<Control>,
    rig: &RigFile,
    disturbance: MessageDisturbance<'_>,
) -> Result<JobId, Failure> {
    let MessageDisturbance { fault, found, subject, duration, .. } = disturbance;
    let job = Job {
        kind: JobKind::Fault,
        resource: found.bus.clone(),
        permission: Permission::FaultInject,
        name: format!("{} {subject}", fault.name()),
        ends: Some(Instant::now() + duration),
        fault: Some(JobFault { kind: fault, message: found.message.name.clone() }),
    };
    let is_passed_on = control.restbus.sending(found.bus, found.message).is_none()
        && rig.gateways_passing(found.bus, found.message.id).next().is_some();
    match virtual_sender(rig, found.bus, found.message) {
        Some(_) => on_virtual_ecu(control, job, disturbance),
        None if is_passed_on => on_gateways(control, rig, job, disturbance),
        None => on_restbus(control, job, disturbance).await,
    }
}

/// The fault ends when its message is stopped.
async fn on_restbus(
    control: &Control,
    job: Job,
    order: MessageDisturbance<'_>,
) -> Result<JobId, Failure> {
    let MessageDisturbance { found, effect, duration, .. } = order;
    let running = control.restbus.sending(found.bus, found.message);
    let running = running.ok_or_else(|| order.not_being_sent())?;
    let job = control.jobs.start(job, |job, stop| {
        let (restbus, running) = (Arc::clone(&control.restbus), running.clone());
        async move {
            // The fault's time counts from when the sender has it.
            restbus.change(&running, |_, _| {}).await;
            let ended = running.stopping().run_until_cancelled(stop.cancelled());
            let _ = timeout(duration, ended).await;
            restbus.change(&running, move |sender, _| sender.clear(job)).await;
            Ok(())
        }
    })?;
    let injected = control.restbus.change(&running, move |sender, now| {
        sender.inject(Fault { job, effect, until: now + duration });
    });
    injected.await;
    Ok(job)
}

/// The fault outlasts a power cycle of the ECU, and ends if a reload replaces the ECU.
fn on_virtual_ecu(
    control: &Control,
    job: Job,
    order: MessageDisturbance<'_>,
) -> Result<JobId, Failure> {
    let MessageDisturbance { found, effect, duration, .. } = order;
    let (bus, message) = (found.bus.clone(), found.message.id);
    let sender = control.hw.ecus.sender(&bus, message);
    let sender = sender.filter(|sender| sender.message() == found.message);
    let mut sender = sender.ok_or_else(|| order.not_being_sent())?;
    let job = control.jobs.start(job, |job, stop| {
        let ecus = control.hw.ecus.clone();
        async move {
            let _ = timeout(duration, stop.cancelled()).await;
            if let Some(mut sender) = ecus.sender(&bus, message) {
                sender.clear(job);
            }
            Ok(())
        }
    })?;
    sender.inject(Fault { job, effect, until: control.hw.timeline.clock.now() + duration });
    Ok(job)
}

fn on_gateways(
    control: &Control,
    rig: &RigFile,
    job: Job,
    MessageDisturbance { found, effect, duration, .. }: MessageDisturbance<'_>,
) -> Result<JobId, Failure> {
    let job = control.jobs.start(job, |job, stop| {
        let ecus = control.hw.ecus.clone();
        async move {
            let _ = timeout(duration, stop.cancelled()).await;
            ecus.clear_on_gateways(job);
            Ok(())
        }
    })?;
    let until = control.hw.timeline.clock.now() + duration;
    control.hw.ecus.inject_on_gateways(rig, found, Fault { job, effect, until });
    Ok(job)
}
