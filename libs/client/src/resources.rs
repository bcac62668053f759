//! Finding a bench's buses and ports by name.

use rigd_api::ops::RigStatus;
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure, suggest};
use rigd_frames::Name;
use rigd_rigfile::ResourceKind;

use crate::Connection;

pub struct Resource {
    pub name: Name,
    pub kind: ResourceKind,
    pub writable: bool,
}

impl Resource {
    pub async fn find(connection: &mut Connection, name: &Name) -> Result<Self, Failure> {
        let status = connection.call(&RigStatus {}).await?;
        let buses = status.buses.into_iter().map(|bus| (bus.name, ResourceKind::Can, bus.writable));
        let ports =
            status.ports.into_iter().map(|port| (port.name, ResourceKind::Uart, port.writable));
        let mut all: Vec<Self> = buses
            .chain(ports)
            .map(|(name, kind, writable)| Self { name, kind, writable })
            .collect();
        if let Some(index) = all.iter().position(|resource| resource.name == *name) {
            return Ok(all.swap_remove(index));
        }
        let guess = suggest::did_you_mean(name, all.iter().map(|resource| &*resource.name));
        Err(Failure::new(
            ErrorType::UnknownResource,
            format!("the rig has no bus or port `{name}`{guess}"),
            "`hilctl status` lists those that it has",
        ))
    }
}

/// Gives the CAN buses called `names`, or with no names all of them. There is at least one.
pub async fn buses(connection: &mut Connection, names: &[Name]) -> Result<Vec<Name>, Failure> {
    let status = connection.call(&RigStatus {}).await?;
    let mut all: Vec<Name> = status.buses.into_iter().map(|bus| bus.name).collect();
    let summary = match names.iter().find(|name| !all.contains(name)) {
        Some(name) => {
            let guess = suggest::did_you_mean(name, all.iter().map(|bus| &**bus));
            format!("the rig has no CAN bus `{name}`{guess}")
        }
        None if all.is_empty() => "the rig has no CAN bus".to_owned(),
        None => {
            all.retain(|bus| names.is_empty() || names.contains(bus));
            return Ok(all);
        }
    };
    Err(Failure::new(ErrorType::UnknownResource, summary, "`hilctl status` lists what it has"))
}

pub async fn only_port(connection: &mut Connection) -> Result<Name, Failure> {
    match &connection.call(&RigStatus {}).await?.ports[..] {
        [only] => Ok(only.name.clone()),
        ports => Err(Failure::invalid_argument(
            format!("the rig has {}, so name one", counted(ports.len(), "port")),
            "`hilctl status` lists them",
        )),
    }
}
