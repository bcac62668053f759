//! The faults that hold a rail, a voltage or a GPIO line at a value.

use rigd_api::ops::{ChannelFault, FaultInject, FaultInjected};
use rigd_base::Failure;
use rigd_sim::fault::held_value;

use crate::gate::Permit;
use crate::hw::Setup;
use crate::hw::channels::Hold;

pub(super) async fn inject(
    setup: &Setup,
    fault: ChannelFault,
    request: &FaultInject,
    permit: &Permit<'_>,
) -> Result<FaultInjected, Failure> {
    let name = permit.resource;
    let channel = &setup.file.channels[name];
    let device = &setup.devices[&channel.device];
    let (present, _) = device.read(name.clone(), false).await?;
    let value = held_value(fault, request, (name, channel), present)?;
    let duration = request.duration.unwrap_or(FaultInject::DEFAULT_DURATION);
    permit.still_holds()?;
    let hold = Hold { channel: name.clone(), value, restore: present };
    let job = device.hold(request.fault.clone(), hold, duration.0).await?;
    let unit = channel.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let summary = format!("{}: {name} is held at {value}{unit} for {duration}", fault.name());
    Ok(FaultInjected { summary, job, cursor: permit.cursor })
}
