//! Finding a resource by what a user typed.

use rigd_base::text::{counted, printable, shortened};
use rigd_base::{ErrorType, Failure, suggest};
use rigd_frames::Name;

use super::RigFile;
use crate::tables::ResourceKind;

impl RigFile {
    /// Checks the name by which a call says which rig it means, if it gives one.
    pub fn check_is_called(&self, typed: Option<&str>) -> Result<(), Failure> {
        let Some(name) = typed.filter(|name| name.trim() != self.name) else { return Ok(()) };
        Err(Failure::new(
            ErrorType::UnknownResource,
            printable(&format!("this rig is {}, not `{}`", self.name, shortened(name, 64))),
            "leave `rig_name` out, or connect to the rig that you mean",
        ))
    }

    /// The names by which a suite can require hardware. A bus also goes by its interface's.
    pub fn hardware_names(&self) -> impl Iterator<Item = &str> {
        let named = self.named().filter(|&(_, kind)| kind != ResourceKind::Rig);
        let devices = self.power.keys().chain(self.instrument.keys()).chain(self.ecu.keys());
        let interfaces = self.can.iter().map(|(name, bus)| bus.interface(name));
        named.map(|(name, _)| name).chain(devices).map(|name| &**name).chain(interfaces)
    }

    /// `name` if it is of this kind. With no name, the only one of this kind.
    pub fn named_or_only(&self, name: Option<&Name>, kind: ResourceKind) -> Result<Name, Failure> {
        let (all, noun) = (Vec::from_iter(self.names_of(kind)), kind.noun());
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
                format!("it has: {}", Vec::from_iter(all.iter().map(|name| &***name)).join(", ")),
            )),
        }
    }

    pub fn unknown(&self, name: &Name, wanted: Option<ResourceKind>) -> Failure {
        let all = self.named().filter(|&(_, kind)| kind != ResourceKind::Rig);
        let fitting = all.clone().filter(|&(_, kind)| wanted.is_none_or(|wanted| wanted == kind));
        let guess = suggest::did_you_mean(name, fitting.map(|(name, _)| &**name));
        let listed: Vec<String> =
            all.map(|(name, kind)| format!("{} {name}", kind.noun())).collect();
        let noun = wanted.map_or("bus, port or channel", ResourceKind::noun);
        let remedy = match listed[..] {
            [] => "it has none at all: bring a CAN interface up, or name one in the rig file",
            _ => &format!("it has: {}", listed.join(", ")),
        };
        let summary = format!("the rig has no {noun} `{name}`{guess}");
        Failure::new(ErrorType::UnknownResource, summary, remedy)
    }
}
