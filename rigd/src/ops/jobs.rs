//! The jobs, as the status shows them.

use rigd_api::ops::{JobKind, JobStatus};

use crate::control::Control;
use crate::control::jobs::seconds_until;
use crate::hw::Setup;
use crate::hw::channels::ActiveFault;

/// A device keeps its faults itself, since it can lose them.
pub fn device_faults(setup: &Setup) -> impl Iterator<Item = JobStatus> {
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
