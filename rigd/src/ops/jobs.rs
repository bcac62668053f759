use rigd_api::ops::{JobKind, JobStatus, JobStop, JobsStopped};
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_sim::restbus::check_stoppable;

use crate::control::Control;
use crate::control::jobs::seconds_until;
use crate::gate::Permit;
use crate::hw::Setup;
use crate::hw::channels::{ActiveFault, Faults};

/// A device keeps its faults itself, since it can lose them.
fn device_faults(setup: &Setup) -> impl Iterator<Item = JobStatus> {
    setup.devices.iter().flat_map(|(name, device)| {
        device.state().faults.into_iter().map(
            |ActiveFault { job, fault, channel, ends, .. }| JobStatus {
                id: job,
                kind: JobKind::Fault,
                resource: name.clone(),
                name: fault.to_string(),
                channel,
                ends_in: ends.map(seconds_until),
            },
        )
    })
}

pub fn statuses(control: &Control, setup: &Setup) -> Vec<JobStatus> {
    let mut all = Vec::from_iter(control.jobs.statuses().into_iter().chain(device_faults(setup)));
    all.sort_by_key(|job| job.id);
    all
}

pub(super) async fn stop(
    setup: &Setup,
    request: &JobStop,
    permit: &Permit<'_>,
) -> Result<JobsStopped, Failure> {
    if let Some(message) = &request.message {
        return stop_message(setup, request.bus.as_ref(), message, permit).await;
    }
    let chosen = |id| request.job.is_none_or(|job| job == id);
    let mut stopped = permit.control.jobs.stop_where(|id, _| chosen(id)).await;
    for job in Vec::from_iter(device_faults(setup).filter(|job| chosen(job.id))) {
        let faults = Faults { fault: job.name.parse().ok(), channel: job.channel };
        stopped.extend(setup.devices[&job.resource].clear(faults).await?);
    }
    let summary = match (request.job, stopped.len()) {
        (Some(job), 0) => {
            return Err(Failure::new(
                ErrorType::UnknownResource,
                format!("job {} is not running", job.0),
                "it has ended by itself or with a lease, as `timeline` shows; rig_status lists the jobs",
            ));
        }
        (None, 0) => "no job was running".to_owned(),
        (_, count) => format!("stopped {}", counted(count, "job")),
    };
    Ok(JobsStopped { summary, stopped, cursor: permit.cursor })
}

/// A teardown cannot know how far its setup got, so a message that is not being sent is no failure.
async fn stop_message(
    setup: &Setup,
    bus: Option<&Name>,
    typed: &str,
    permit: &Permit<'_>,
) -> Result<JobsStopped, Failure> {
    bus.map(|bus| setup.bus(bus)).transpose()?;
    let (control, found) = (permit.control, setup.file.catalog.message(bus, typed)?);
    let (name, mut stopped) = (&found.message.name, Vec::new());
    check_stoppable(&setup.file, found)?;
    let summary = match control.restbus.running(found.bus, found.message.id) {
        None => format!("the rig was not sending {name}"),
        Some(running) if running.is_alone() => {
            stopped = control.jobs.stop_where(|id, _| id == running.job()).await;
            format!("stopped {name}, and with it job {}", running.job().0)
        }
        Some(running) => {
            let job = running.job();
            control.restbus.stop_only(running).await;
            format!("stopped {name}; job {} goes on with its other messages", job.0)
        }
    };
    Ok(JobsStopped { summary, stopped, cursor: permit.cursor })
}
