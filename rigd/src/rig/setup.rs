//! A rig file in force, and finding its resources by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use rigd_api::measure::InstrumentUsed;
use rigd_api::ops::Shortfall;
use rigd_api::rig::{CanConfig, Channel, ResourceKind, RigFile, UartConfig};
use rigd_base::Failure;
use rigd_frames::{MonoTime, Name, Seq};

use crate::hw::channels::Device;
use crate::hw::drivers::{CanBus, UartPort};
use crate::hw::targets::Target;
use crate::timeline::Tally;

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
pub(super) type Resources<Config, Driver> = BTreeMap<Name, Arc<Resource<Config, Driver>>>;

/// One rig file, in force. A call works with the one that it began with.
#[derive(Clone, Default)]
pub struct Setup {
    pub file: RigFile,
    pub buses: Resources<CanConfig, dyn CanBus>,
    pub ports: Resources<UartConfig, dyn UartPort>,
    /// Rails, GPIO lines, adapters and instruments.
    pub devices: BTreeMap<Name, Arc<Device>>,
    pub targets: BTreeMap<Name, Arc<Target>>,
}

impl Setup {
    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.values().map(|device| &**device)
    }

    /// With the identity that a real instrument has given.
    pub fn instrument_of(&self, channel: &Channel) -> InstrumentUsed {
        let used = self.file.instrument_of(channel);
        let identity = self.devices[&channel.device].state().identity.or(used.identity);
        InstrumentUsed { identity, ..used }
    }

    /// Returns once no target is being flashed or debugged.
    pub async fn rest_targets(&self) {
        join_all(Vec::from_iter(self.targets.values().map(|target| target.rest()))).await;
    }

    pub fn target(&self, name: &Name) -> Result<&Arc<Target>, Failure> {
        self.targets.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Target)))
    }

    pub fn named_or_only(&self, name: Option<&Name>, kind: ResourceKind) -> Result<Name, Failure> {
        self.file.named_or_only(name, kind)
    }

    pub fn bus(&self, name: &Name) -> Result<&Arc<Bus>, Failure> {
        self.buses.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Can)))
    }

    pub fn port(&self, name: &Name) -> Result<&Arc<Port>, Failure> {
        self.ports.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Uart)))
    }

    pub fn kind_of(&self, name: &Name) -> Result<ResourceKind, Failure> {
        let found = self.file.named().find(|&(known, _)| known == name);
        found.map(|(_, kind)| kind).ok_or_else(|| self.unknown(name, None))
    }

    pub fn unknown(&self, name: &Name, wanted: Option<ResourceKind>) -> Failure {
        self.file.unknown(name, wanted)
    }

    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let buses = self.buses.values().flat_map(|bus| bus.driver.shortfalls());
        buses.chain(self.ports.values().flat_map(|port| port.driver.shortfalls())).collect()
    }
}
