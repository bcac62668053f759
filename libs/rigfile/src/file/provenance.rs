//! What the rig file says of where a measured value or a verdict comes from.

use rigd_base::Failure;
use rigd_frames::Name;
use rigd_measure::InstrumentUsed;

use super::RigFile;
use crate::tables::{CanDriver, Channel, ResourceKind, SwitchDriver, TargetDriver, UartDriver};

impl RigFile {
    pub fn channel(&self, name: &Name) -> Result<&Channel, Failure> {
        self.channels.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Channel)))
    }

    /// An identity that only the running device knows is left out.
    pub fn instrument_of(&self, channel: &Channel) -> InstrumentUsed {
        let switch = self.power.get(&channel.device).or(self.gpio.get(&channel.device));
        let instrument = self.instrument.get(&channel.device);
        let target = self.target.get(&channel.device);
        let is_virtual = switch.is_some_and(|switch| switch.driver == SwitchDriver::Virtual)
            || instrument.is_some_and(|config| config.is_virtual())
            || target.is_some_and(|target| target.driver == TargetDriver::Virtual);
        InstrumentUsed {
            name: channel.device.clone(),
            identity: instrument.and_then(|config| config.virtual_identity(&channel.device)),
            calibrated: instrument.and_then(|config| Some(config.calibrated.clone()?.0)),
            is_virtual,
        }
    }

    /// What stands in for hardware, each with its kind, as in `bus can0`. A virtual switch only
    /// drives, and so is left out.
    pub fn virtual_parts(&self) -> Vec<String> {
        let buses =
            self.can.iter().map(|(name, bus)| ("bus", name, bus.driver == CanDriver::Virtual));
        let ports =
            self.uart.iter().map(|(name, port)| ("port", name, port.driver == UartDriver::Virtual));
        let ecus = self.ecu.keys().map(|name| ("ECU", name, true));
        let targets = self.target.iter();
        let targets =
            targets.map(|(name, target)| ("target", name, target.driver == TargetDriver::Virtual));
        let instruments = self.instrument.iter();
        let instruments =
            instruments.map(|(name, config)| ("instrument", name, config.is_virtual()));
        let all = ecus.chain(targets).chain(instruments).chain(buses).chain(ports);
        all.filter(|&(.., is_virtual)| is_virtual)
            .map(|(kind, name, _)| format!("{kind} {name}"))
            .collect()
    }

    pub fn bus_as_instrument(&self, bus: &Name) -> InstrumentUsed {
        let is_virtual =
            self.can.get(bus).is_some_and(|config| config.driver == CanDriver::Virtual);
        InstrumentUsed { name: bus.clone(), identity: None, calibrated: None, is_virtual }
    }
}
