//! The rig's channels as virtual ECUs see them, and whether an ECU has power.

use std::collections::BTreeMap;

use rigd_api::rig::{EcuConfig, RAIL_CHANNEL, RAIL_VOLTAGE, RigFile};
use rigd_frames::{ChannelValue, Name};

/// The last value of each channel that has had one.
#[derive(Clone, Debug, Default)]
pub struct Channels(BTreeMap<Name, ChannelValue>);

impl Channels {
    /// Forgets those that `rig` does not have. New ones begin with their safe values.
    pub fn follow(&mut self, rig: &RigFile) {
        let known = |(name, channel): (&Name, &rigd_api::rig::Channel)| {
            Some((name.clone(), self.get(name).or(channel.safe)?))
        };
        self.0 = rig.channels.iter().filter_map(known).collect();
    }

    pub fn get(&self, name: &str) -> Option<ChannelValue> {
        self.0.get(name).copied()
    }

    pub fn set(&mut self, name: &Name, value: ChannelValue) {
        self.0.insert(name.clone(), value);
    }

    /// On is 1. Off is 0, and so is unknown.
    pub fn number(&self, name: &str) -> f64 {
        match self.get(name) {
            Some(ChannelValue::Number(number)) => number,
            switch => (switch == Some(ChannelValue::Switch(true))).into(),
        }
    }
}

/// What an ECU needs of its supply.
#[derive(Clone, Debug, PartialEq)]
pub struct Rail {
    /// The names of its switch and its voltage. `None` for an ECU that always has power.
    channels: Option<[String; 2]>,
    least: f64,
}

impl Rail {
    pub fn of(ecu: &EcuConfig) -> Self {
        let channels = |rail| [RAIL_CHANNEL, RAIL_VOLTAGE].map(|part| format!("{rail}.{part}"));
        let least = ecu.min_voltage.unwrap_or(f64::MIN_POSITIVE);
        Self { channels: ecu.power.as_ref().map(channels), least }
    }

    pub fn feeds(&self, channels: &Channels) -> bool {
        self.channels.as_ref().is_none_or(|[on, voltage]| {
            let is_enough =
                channels.get(voltage).is_none() || channels.number(voltage) >= self.least;
            channels.number(on) != 0.0 && is_enough
        })
    }
}
