//! The faults that a test adapter applies.

use rigd_api::ops::{FaultInject, FaultInjected};
use rigd_api::{ErrorType, Failure, suggest};
use rigd_frames::Name;
use rigd_sim::fault::refuse_unused;

use crate::channels::Faults;
use crate::ops::Permit;
use crate::rig::Setup;

/// The faults that a call names, which must be on the adapter's lists.
pub fn listed(
    setup: &Setup,
    adapter: &Name,
    fault: Option<&Name>,
    channel: Option<&Name>,
) -> Result<Faults, Failure> {
    let config = &setup.file.adapter[adapter];
    let find = |noun: &str, name: &Name, known: Vec<&str>| {
        if known.contains(&&**name) {
            return Ok(name.clone());
        }
        let guess = suggest::did_you_mean(name, known.iter().copied());
        Err(Failure::new(
            ErrorType::UnknownResource,
            format!("{adapter} has no {noun} `{name}`{guess}"),
            format!("the rig file lists these under [adapter.{adapter}]: [{}]", known.join(", ")),
        ))
    };
    let channel = channel.map(|name| {
        let by_full_name = setup.file.channels.get(name).filter(|found| found.device == *adapter);
        let part = by_full_name.and_then(|found| found.part.as_ref()).unwrap_or(name);
        find("channel", part, config.channels.keys().map(|name| &**name).collect())
    });
    let fault =
        fault.map(|name| find("fault", name, config.faults.iter().map(|name| &**name).collect()));
    Ok(Faults { fault: fault.transpose()?, channel: channel.transpose()? })
}

pub(super) async fn inject(
    setup: &Setup,
    request: &FaultInject,
    permit: &Permit<'_>,
) -> Result<FaultInjected, Failure> {
    let (adapter, FaultInject { fault, duration, .. }) = (permit.resource, request);
    refuse_unused(request, &[("value", request.value.is_some())])?;
    let channel = listed(setup, adapter, Some(fault), request.channel.as_ref())?.channel;
    permit.still_holds()?;
    let job =
        setup.devices[adapter].inject(fault.clone(), channel, duration.map(|it| it.0)).await?;
    let end =
        duration.map_or("until it is cleared".to_owned(), |duration| format!("for {duration}"));
    let summary = format!("{adapter} applies the fault {fault} {end}");
    Ok(FaultInjected { summary, job, cursor: permit.cursor })
}
