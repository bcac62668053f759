//! A rig file in force, and finding its resources by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::Shortfall;
use rigd_base::Failure;
use rigd_frames::{MonoTime, Name, Seq};
use rigd_measure::InstrumentUsed;
use rigd_rigfile::{CanConfig, Channel, ResourceKind, RigFile, UartConfig};
use rigd_timeline::Tally;

use super::channels::{Device, DeviceConfig};
use super::drivers::{CanBus, UartPort};
use super::targets::Target;

/// A bus or port that is being recorded.
pub struct Resource<Config, Driver: ?Sized> {
    pub config: Config,
    pub tally: Tally,
    /// Calls drive it one at a time, so that they cannot interleave or claim each other's echoes.
    pub turn: tokio::sync::Mutex<()>,
    /// The position and time of the latest call that drove it.
    pub last_driven: Mutex<Option<(Seq, MonoTime)>>,
    pub driver: Box<Driver>,
}

pub type Bus = Resource<CanConfig, dyn CanBus>;
pub type Port = Resource<UartConfig, dyn UartPort>;

/// One rig file, in force. A call works with the one that it began with.
#[derive(Clone, Default)]
pub struct Setup {
    pub file: RigFile,
    pub buses: BTreeMap<Name, Arc<Bus>>,
    pub ports: BTreeMap<Name, Arc<Port>>,
    /// Rails, GPIO lines, adapters and instruments.
    pub devices: BTreeMap<Name, Arc<Device>>,
    pub targets: BTreeMap<Name, Arc<Target>>,
}

impl Setup {
    /// Makes a setup of `file` with those of the open devices that have the same settings in it.
    pub fn kept_under(&self, file: RigFile) -> Self {
        let mut kept = Self { file, ..self.clone() };
        let Self { file, buses, ports, devices, targets } = &mut kept;
        let device_configs = DeviceConfig::all_in(file);
        devices.retain(|name, device| device_configs.get(name) == Some(&device.config));
        targets.retain(|_, target| target.fits(file));
        let (old, new) = (&self.file.realtime, &file.realtime);
        if old.cpus != new.cpus || old.priority != new.priority {
            buses.clear();
            ports.clear();
        }
        buses.retain(|name, bus| {
            file.can.get(name).is_some_and(|config| config.same_device_settings(&bus.config))
        });
        ports.retain(|name, port| {
            let target = port.config.target.as_ref();
            file.uart.get(name) == Some(&port.config)
                && target.is_none_or(|target| targets.contains_key(target))
        });
        kept
    }

    /// Whether it has an open bus, port or sampled channel of this name.
    pub fn records(&self, name: &Name) -> bool {
        self.buses.contains_key(name)
            || self.ports.contains_key(name)
            || self.sampling(name).is_some()
    }

    /// The target that samples this channel, if one does.
    pub fn sampling(&self, channel: &Name) -> Option<&Arc<Target>> {
        self.targets.values().find(|target| target.facts.sampled.contains_key(channel))
    }

    pub fn devices_missing_from(&self, other: &Self) -> Vec<&Device> {
        let missing = self.devices.iter().filter(|(name, _)| !other.devices.contains_key(*name));
        missing.map(|(_, device)| &**device).collect()
    }

    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.values().map(|device| &**device)
    }

    /// Describes the instrument of `channel`, with the identity that a real one has given.
    pub fn instrument_of(&self, channel: &Channel) -> InstrumentUsed {
        let used = self.file.instrument_of(channel);
        let identity = self.devices.get(&channel.device).and_then(|device| device.state().identity);
        let identity = identity.or(used.identity);
        InstrumentUsed { identity, ..used }
    }

    pub fn target(&self, name: &Name) -> Result<&Arc<Target>, Failure> {
        self.targets.get(name).ok_or_else(|| self.file.unknown(name, Some(ResourceKind::Target)))
    }

    pub fn bus(&self, name: &Name) -> Result<&Arc<Bus>, Failure> {
        self.buses.get(name).ok_or_else(|| self.file.unknown(name, Some(ResourceKind::Can)))
    }

    pub fn port(&self, name: &Name) -> Result<&Arc<Port>, Failure> {
        self.ports.get(name).ok_or_else(|| self.file.unknown(name, Some(ResourceKind::Uart)))
    }

    pub fn kind_of(&self, name: &Name) -> Result<ResourceKind, Failure> {
        let found = self.file.named().find(|&(known, _)| known == name);
        found.map(|(_, kind)| kind).ok_or_else(|| self.file.unknown(name, None))
    }

    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let buses = self.buses.values().flat_map(|bus| bus.driver.shortfalls());
        buses.chain(self.ports.values().flat_map(|port| port.driver.shortfalls())).collect()
    }
}
