//! The channels and adapters, as the status shows them.

use rigd_api::ops::{AdapterStatus, ChannelStatus, Problem};
use rigd_rigfile::{Channel, RAIL_CHANNEL};

use super::prelude::*;

/// An instrument's problem is shown once: with its output, or else with its first channel.
fn shows_problem(setup: &Setup, channel: &Channel) -> bool {
    if !setup.file.instrument.contains_key(&channel.device) {
        return channel.is_switch;
    }
    let own = setup.file.channels.values().filter(|other| other.device == channel.device);
    own.min_by_key(|own| !own.is_switch || own.read_only) == Some(channel)
}

pub fn channel_statuses(setup: &Setup) -> Vec<ChannelStatus> {
    let status = |(name, channel): (&Name, &Channel)| {
        let (value, problem) = match setup.sampling(name) {
            Some(target) => {
                let latest = target.facts.sampled[name].latest();
                (latest.clone().ok(), latest.err().as_ref().map(Problem::from))
            }
            None => {
                let state = setup.devices[&channel.device].state();
                let problem = state.problem.filter(|_| shows_problem(setup, channel));
                (state.values.get(name).copied(), problem)
            }
        };
        ChannelStatus {
            name: name.clone(),
            rail: setup.file.is_rail(&channel.device)
                && channel.part.as_deref() == Some(RAIL_CHANNEL),
            writable: check_policy(setup, Permission::ChannelWrite, name).is_ok(),
            read_only: channel.read_only,
            value,
            unit: channel.unit.clone(),
            min: channel.min,
            max: channel.max,
            safe: channel.safe,
            problem,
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
