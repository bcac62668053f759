//! `fault_inject` and `fault_clear`. The kind of a fault decides what applies it.

mod adapter;
mod channel;
mod message;

use rigd_api::ops::{FaultClear, FaultInject, FaultInjected, FaultsCleared, JobId};
use rigd_base::Failure;
use rigd_base::text::counted;
use rigd_sim::fault::{Kind, channels_called, check_arguments, kind_of};

use crate::control::jobs::{Job, JobFault};
use crate::gate::Permit;
use crate::gate::trial;
use crate::hw::Setup;
use crate::hw::channels::Faults;

pub(super) async fn inject(
    setup: &Setup,
    request: &FaultInject,
    permit: &Permit<'_>,
) -> Result<FaultInjected, Failure> {
    let kind = kind_of(&setup.file, &request.fault, request.adapter.as_ref())?;
    check_arguments(kind, request)?;
    if trial::lens().is_some_and(|lens| lens.withholds(request)) {
        let summary = format!("{} was withheld, since the lease is a trial", request.fault);
        // No job has this id.
        return Ok(FaultInjected { summary, job: JobId(0), cursor: permit.cursor });
    }
    match kind {
        Kind::Message(fault) => message::inject(setup, fault, request, permit).await,
        Kind::Channel(fault) => channel::inject(setup, fault, request, permit).await,
        Kind::Adapter => adapter::inject(setup, request, permit).await,
    }
}

pub(super) async fn clear(
    setup: &Setup,
    request: &FaultClear,
    permit: &Permit<'_>,
) -> Result<FaultsCleared, Failure> {
    let FaultClear { fault, adapter, channel } = request;
    let mut cleared = Vec::new();
    let mut orders = Vec::new();
    if let Some(adapter) = adapter {
        orders.push((adapter, adapter::listed(setup, adapter, fault.as_ref(), channel.as_ref())?));
    } else {
        if let Some(fault) = fault {
            kind_of(&setup.file, fault, None)?;
        }
        let on = channel.as_ref().map(|name| channels_called(&setup.file, name)).transpose()?;
        let is_named = |it: &JobFault| fault.as_ref().is_none_or(|name| it.kind.name() == &**name);
        let chosen = |job: &Job| on.is_none() && job.fault.as_ref().is_some_and(is_named);
        cleared = permit.control.jobs.stop_where(|_, job| chosen(job)).await;
        for device in setup.devices.keys().filter(|it| on.is_none_or(|(device, _)| device == *it)) {
            let channel = on.and_then(|(_, part)| part.cloned());
            orders.push((device, Faults { fault: fault.clone(), channel }));
        }
    }
    // A device that fails does not keep the others' faults applied.
    let mut outcome = Ok(());
    for (device, faults) in orders {
        let lists = |config: &rigd_api::rig::AdapterConfig| {
            faults.fault.as_ref().is_none_or(|fault| config.faults.contains(fault))
        };
        let has_faults = !setup.devices[device].state().faults.is_empty();
        if has_faults || setup.file.adapter.get(device).is_some_and(lists) {
            let ended = setup.devices[device].clear(faults).await;
            outcome = outcome.and(ended.map(|jobs| cleared.extend(jobs)));
        }
    }
    let summary = match cleared.len() {
        0 => "no such fault was applied".to_owned(),
        count => format!("cleared {}", counted(count, "fault")),
    };
    outcome.map(|()| FaultsCleared { summary, cleared, cursor: permit.cursor })
}
