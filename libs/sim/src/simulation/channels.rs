//! The channels of a simulation.

use rigd_base::Failure;
use rigd_frames::{Body, ChannelChange, ChannelValue, Name, Origin};

use super::Simulation;

impl Simulation<'_> {
    pub(super) fn read_channel(&self, name: &Name) -> Result<ChannelValue, Failure> {
        let (channel, values) = (self.rig.channel(name)?, self.network.channels());
        if channel.read_only {
            return values.computed(name);
        }
        Ok(values.get(name).unwrap_or(channel.at_rest()))
    }

    /// Sets a channel, and records it with the watched readings that change through it.
    pub(super) fn drive(&mut self, name: &Name, value: ChannelValue) {
        let watched = self.rig.formulas.iter().filter(|formula| formula.watched);
        let watched = watched.map(|formula| &formula.channel);
        let before = Vec::from_iter(watched.map(|name| (name, self.network.channels().get(name))));
        self.record(name, value, Origin::Rig);
        self.network.set_channel(name, value);
        for (reading, old) in before {
            if let Some(new) = self.network.channels().get(reading)
                && Some(new) != old
            {
                self.record(reading, new, Origin::Device);
            }
        }
    }

    fn record(&mut self, name: &Name, value: ChannelValue, origin: Origin) {
        let change = ChannelChange { value, unit: self.rig.channels[name].unit.clone(), origin };
        self.timeline.add(self.now(), name, Body::Channel(change.into()));
    }
}
