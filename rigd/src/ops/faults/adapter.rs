//! The faults that a test adapter applies.

use rigd_api::ops::{FaultInject, FaultInjected};
use rigd_base::Failure;
use rigd_frames::Name;
use rigd_sim::fault::{on_adapter, refuse_unused};

use crate::gate::Permit;
use crate::hw::Setup;
use crate::hw::channels::Faults;

/// The faults that a call names, which must be on the adapter's lists.
pub fn listed(
    setup: &Setup,
    adapter: &Name,
    fault: Option<&Name>,
    channel: Option<&Name>,
) -> Result<Faults, Failure> {
    let channel = on_adapter(&setup.file, adapter, fault, channel)?;
    Ok(Faults { fault: fault.cloned(), channel })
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
