//! What the rig file says of where a measured value comes from.

use rigd_base::Failure;
use rigd_frames::Name;
use rigd_measure::InstrumentUsed;

use super::RigFile;
use crate::tables::{CanDriver, Channel, ResourceKind, SwitchDriver};

impl RigFile {
    pub fn channel(&self, name: &Name) -> Result<&Channel, Failure> {
        self.channels.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Channel)))
    }

    /// An identity that only the running device knows is left out.
    pub fn instrument_of(&self, channel: &Channel) -> InstrumentUsed {
        let switch = self.power.get(&channel.device).or(self.gpio.get(&channel.device));
        let instrument = self.instrument.get(&channel.device);
        let is_virtual = switch.is_some_and(|switch| switch.driver == SwitchDriver::Virtual)
            || instrument.is_some_and(|config| config.is_virtual());
        InstrumentUsed {
            name: channel.device.clone(),
            identity: instrument.and_then(|config| config.virtual_identity(&channel.device)),
            calibrated: instrument.and_then(|config| Some(config.calibrated.clone()?.0)),
            is_virtual,
        }
    }

    pub fn bus_as_instrument(&self, bus: &Name) -> InstrumentUsed {
        let is_virtual =
            self.can.get(bus).is_some_and(|config| config.driver == CanDriver::Virtual);
        InstrumentUsed { name: bus.clone(), identity: None, calibrated: None, is_virtual }
    }
}
