use rigd_api::ops::{
    AdapterStatus, ChannelRead, ChannelReading, ChannelSet, ChannelStatus, LeaseToken,
};
use rigd_api::rig::{Channel, Permission, RAIL_CHANNEL, ResourceKind};
use rigd_base::Failure;
use rigd_frames::{Name, Seq};

use crate::control::Control;
use crate::gate::policy::check_policy;
use crate::gate::{Permit, trial};
use crate::hw::Setup;
use crate::hw::channels::{Device, Reading};

fn find<'a>(setup: &'a Setup, name: &Name) -> Result<(&'a Channel, &'a Device), Failure> {
    let channel = setup.file.channels.get(name);
    let channel = channel.ok_or_else(|| setup.unknown(name, Some(ResourceKind::Channel)))?;
    Ok((channel, &setup.devices[&channel.device]))
}

fn reading(name: &Name, channel: &Channel, (value, unit): Reading, cursor: Seq) -> ChannelReading {
    ChannelReading::new(name, value, channel.unit.clone().or(unit), cursor)
}

pub async fn read(
    control: &Control,
    setup: &Setup,
    request: &ChannelRead,
    token: Option<&LeaseToken>,
) -> Result<ChannelReading, Failure> {
    let (channel, device) = find(setup, &request.channel)?;
    let cursor = control.hw.timeline.end();
    let (value, unit) =
        device.read(request.channel.clone(), control.leases.is_held_without(token)).await?;
    let value = trial::lens().map_or(value, |lens| lens.read(&request.channel, channel, value));
    Ok(reading(&request.channel, channel, (value, unit), cursor))
}

pub(super) async fn set(
    setup: &Setup,
    request: &ChannelSet,
    permit: &Permit<'_>,
) -> Result<ChannelReading, Failure> {
    let (channel, device) = find(setup, &request.channel)?;
    let value = request.value_for(channel)?;
    permit.still_holds()?;
    let value = device.set(request.channel.clone(), value, request.unit.clone()).await?;
    Ok(reading(&request.channel, channel, value, permit.cursor))
}

/// An instrument's problem is shown once: with its output, or else with its first channel.
fn shows_problem(setup: &Setup, channel: &Channel) -> bool {
    if !setup.file.instrument.contains_key(&channel.device) {
        return channel.is_switch;
    }
    let own = setup.file.channels.values().filter(|it| it.device == channel.device);
    own.min_by_key(|it| !it.is_switch || it.read_only) == Some(channel)
}

pub fn channel_statuses(setup: &Setup) -> Vec<ChannelStatus> {
    let status = |(name, channel): (&Name, &Channel)| {
        let device = &setup.devices[&channel.device];
        let state = device.state();
        ChannelStatus {
            name: name.clone(),
            rail: setup.file.is_rail(&channel.device)
                && channel.part.as_deref() == Some(RAIL_CHANNEL),
            writable: check_policy(setup, Permission::ChannelWrite, name).is_ok(),
            read_only: channel.read_only,
            value: state.values.get(name).copied(),
            unit: channel.unit.clone(),
            min: channel.min,
            max: channel.max,
            safe: channel.safe,
            problem: state.problem.filter(|_| shows_problem(setup, channel)),
        }
    };
    setup.file.channels.iter().map(status).collect()
}

pub fn adapter_statuses(setup: &Setup) -> Vec<AdapterStatus> {
    let adapters = setup.file.adapter.iter().map(|(name, config)| AdapterStatus {
        name: name.clone(),
        injectable: check_policy(setup, Permission::FaultInject, name).is_ok(),
        faults: config.faults.clone(),
        channels: config.channels.keys().cloned().collect(),
        problem: setup.devices[name].state().problem,
    });
    adapters.collect()
}
