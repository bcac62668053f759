//! `discover_instruments`.

use futures::future::join_all;
use rigd_api::ops::{DiscoverInstruments, InstrumentStatus, Instruments};
use rigd_rigfile::InstrumentConfig;

use super::channels::channel_statuses;
use super::prelude::*;

async fn status(setup: &Setup, name: &Name, config: &InstrumentConfig) -> InstrumentStatus {
    let device = &setup.devices[name];
    // What went wrong is in its state.
    drop(device.greet().await);
    let state = device.state();
    let mut channels = channel_statuses(setup);
    channels.retain(|channel| setup.file.channels[&channel.name].device == *name);
    let of_model = state.identity.as_ref().and_then(|identity| config.profile_for(identity));
    InstrumentStatus {
        name: name.clone(),
        profile: of_model.map(|(name, _)| name.to_owned()).or_else(|| config.profile.clone()),
        address: config.place(),
        is_virtual: config.is_virtual(),
        connected: config.is_virtual() || state.identity.is_some(),
        identity: state.identity.or_else(|| config.virtual_identity(name)),
        calibrated: config.calibrated.clone().map(|day| day.0),
        channels,
        problem: state.problem,
    }
}

impl Answer for DiscoverInstruments {
    async fn answer(&self, call: &Call<'_>) -> Result<Instruments, Failure> {
        let configs = call.setup.file.instrument.iter();
        let asked = configs.map(|(name, config)| status(call.setup, name, config));
        let instruments = join_all(Vec::from_iter(asked)).await;
        let connected = instruments.iter().filter(|instrument| instrument.connected).count();
        let mut parts = vec![match instruments.len() {
            0 => "the rig file names no instrument; its owner can add [instrument.NAME]".to_owned(),
            count => format!("{}, {connected} connected", counted(count, "instrument")),
        }];
        let problems = instruments.iter().flat_map(|status| &status.problem);
        parts.extend(problems.map(|problem| problem.what.clone()));
        Ok(Instruments { summary: parts.join("; "), instruments })
    }
}
