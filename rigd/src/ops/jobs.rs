use rigd_api::ops::{JobKind, JobStatus, JobStop, JobsStopped};
use rigd_api::text::counted;
use rigd_api::{ErrorType, Failure};

use super::Permit;
use crate::channels::{ActiveFault, Faults};
use crate::jobs::seconds_until;
use crate::rig::{Rig, Setup};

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

pub fn statuses(rig: &Rig, setup: &Setup) -> Vec<JobStatus> {
    let mut all = Vec::from_iter(rig.jobs.statuses().into_iter().chain(device_faults(setup)));
    all.sort_by_key(|job| job.id);
    all
}

pub(super) async fn stop(
    setup: &Setup,
    request: &JobStop,
    permit: &Permit<'_>,
) -> Result<JobsStopped, Failure> {
    let chosen = |id| request.job.is_none_or(|job| job == id);
    let mut stopped = permit.rig.jobs.stop_where(|id, _| chosen(id)).await;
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
