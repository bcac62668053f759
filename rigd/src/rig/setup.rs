//! A rig file in force, and finding its resources by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use rigd_api::ops::Shortfall;
use rigd_api::rig::{CanConfig, ResourceKind, RigFile, UartConfig};
use rigd_api::text::counted;
use rigd_api::{ErrorType, Failure, suggest};
use rigd_frames::{MonoTime, Name, Seq};

use crate::channels::Device;
use crate::drivers::{CanBus, UartPort};
use crate::targets::Target;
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
#[derive(Default)]
pub struct Setup {
    pub file: RigFile,
    pub buses: Resources<CanConfig, dyn CanBus>,
    pub ports: Resources<UartConfig, dyn UartPort>,
    /// Rails, GPIO lines and adapters.
    pub devices: BTreeMap<Name, Arc<Device>>,
    pub targets: BTreeMap<Name, Arc<Target>>,
}

impl Setup {
    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.values().map(|device| &**device)
    }

    /// Returns once no target is being flashed or debugged.
    pub async fn rest_targets(&self) {
        join_all(Vec::from_iter(self.targets.values().map(|target| target.rest()))).await;
    }

    pub fn target(&self, name: &Name) -> Result<&Arc<Target>, Failure> {
        self.targets.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Target)))
    }

    /// `name` if it is of this kind. With no name, the only one of this kind.
    pub fn named_or_only(&self, name: Option<&Name>, kind: ResourceKind) -> Result<Name, Failure> {
        let (all, noun) = (Vec::from_iter(self.file.names_of(kind)), kind.noun());
        match (name, all.as_slice()) {
            (Some(name), _) if !all.contains(&name) => Err(self.unknown(name, Some(kind))),
            (Some(name), _) | (None, &[name]) => Ok(name.clone()),
            (None, []) => Err(Failure::new(
                ErrorType::UnknownResource,
                format!("the rig has no {noun}"),
                format!(
                    "the bench's owner can add one to the rig file, as [{}.NAME]",
                    if kind == ResourceKind::Ecu { "uds" } else { noun }
                ),
            )),
            (None, all) => Err(Failure::invalid_argument(
                format!("the rig has {}, so `{noun}` must say which", counted(all.len(), noun)),
                format!("it has: {}", Vec::from_iter(all.iter().map(|it| &***it)).join(", ")),
            )),
        }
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
        let all = self.file.named().filter(|&(_, kind)| kind != ResourceKind::Rig);
        let fitting = all.clone().filter(|&(_, kind)| wanted.is_none_or(|wanted| wanted == kind));
        let guess = suggest::did_you_mean(name, fitting.map(|(name, _)| &**name));
        let listed: Vec<String> =
            all.map(|(name, kind)| format!("{} {name}", kind.noun())).collect();
        Failure::new(
            ErrorType::UnknownResource,
            format!(
                "the rig has no {} `{name}`{guess}",
                wanted.map_or("bus, port or channel", ResourceKind::noun)
            ),
            if listed.is_empty() {
                "it has none at all: bring a CAN interface up, or name one in the rig file"
                    .to_owned()
            } else {
                format!("it has: {}", listed.join(", "))
            },
        )
    }

    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let buses = self.buses.values().flat_map(|bus| bus.driver.shortfalls());
        buses.chain(self.ports.values().flat_map(|port| port.driver.shortfalls())).collect()
    }
}
