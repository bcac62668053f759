//! The faults on a message that the rig sends.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rigd_api::catalog::FoundMessage;
use rigd_api::ops::{FaultInject, FaultInjected, JobId, JobKind, MessageFault};
use rigd_api::rig::Permission;
use rigd_base::{ErrorType, Failure};
use rigd_sim::fault::{Effect, Fault};
use rigd_sim::restbus::{effect_of, faulted_message, virtual_sender};
use tokio::time::{Instant, timeout};

use crate::control::Control;
use crate::control::jobs::{Job, JobFault};
use crate::gate::Permit;
use crate::hw::Setup;

fn not_ours(FoundMessage { message, .. }: FoundMessage<'_>) -> Failure {
    Failure::new(
        ErrorType::NotSupported,
        format!("the rig is not sending {}, so it cannot disturb it", message.name),
        "start it with sim_start",
    )
    .or_cause("a real device sends it, and only a test adapter in its wires can change that")
}

pub(super) async fn inject(
    setup: &Setup,
    fault: MessageFault,
    request: &FaultInject,
    permit: &Permit<'_>,
) -> Result<FaultInjected, Failure> {
    let found = faulted_message(&setup.file, request)?;
    let effect = effect_of(&setup.file, found, fault, request)?;
    let (control, bus) = (Arc::clone(permit.control), found.bus);
    let duration = request.duration.unwrap_or(FaultInject::DEFAULT_DURATION);
    let target = match &request.signal {
        Some(signal) => found.signal(signal)?.to_string(),
        None => found.message.name.clone(),
    };
    let job = Job {
        kind: JobKind::Fault,
        resource: bus.clone(),
        permission: Permission::FaultInject,
        name: format!("{} {target}", fault.name()),
        ends: Some(Instant::now() + duration.0),
        fault: Some(JobFault { kind: fault, message: found.message.name.clone() }),
    };
    permit.still_holds()?;
    let summary = format!("{} on {target} for {duration}", fault.name());
    if virtual_sender(&setup.file, bus, found.message).is_some() {
        let job = on_virtual_ecu(&control, job, found, effect, duration.0)?;
        return Ok(FaultInjected { summary, job, cursor: permit.cursor });
    }
    let running = control.restbus.sending(bus, found.message).ok_or_else(|| not_ours(found))?;
    let id = Arc::new(OnceLock::new());
    let job = permit.control.jobs.start(job, |stop| {
        let (id, running) = (Arc::clone(&id), running.clone());
        async move {
            // Its time counts from when the sender has it.
            control.restbus.change(&running, |_, _| {}).await;
            let ended = running.stopping().run_until_cancelled(stop.cancelled());
            let _ = timeout(duration.0, ended).await;
            let job = *id.get().expect("it is set before anything else runs");
            control.restbus.change(&running, move |sender, _| sender.clear(job)).await;
            Ok(())
        }
    })?;
    id.get_or_init(|| job);
    let injected = permit.control.restbus.change(&running, move |sender, now| {
        sender.inject(Fault { job, effect, until: now + duration.0 });
    });
    injected.await;
    Ok(FaultInjected { summary, job, cursor: permit.cursor })
}

/// The fault outlasts a power cycle of the ECU, and ends if a reload replaces it.
fn on_virtual_ecu(
    control: &Control,
    job: Job,
    found: FoundMessage<'_>,
    effect: Effect,
    duration: Duration,
) -> Result<JobId, Failure> {
    let (bus, message) = (found.bus.clone(), found.message.id);
    let sender = control.hw.ecus.sender(&bus, message).filter(|it| it.message() == found.message);
    let mut sender = sender.ok_or_else(|| not_ours(found))?;
    let (ecus, id) = (control.hw.ecus.clone(), Arc::new(OnceLock::new()));
    let job = control.jobs.start(job, |stop| {
        let id = Arc::clone(&id);
        async move {
            let _ = timeout(duration, stop.cancelled()).await;
            let job = *id.get().expect("it is set before anything else runs");
            ecus.sender(&bus, message).into_iter().for_each(|mut sender| sender.clear(job));
            Ok(())
        }
    })?;
    id.get_or_init(|| job);
    sender.inject(Fault { job, effect, until: control.hw.timeline.clock.now() + duration });
    Ok(job)
}
