//! What the rig file lets clients drive.

use std::collections::BTreeMap;
use std::fmt;

use rigd_frames::Name;
use schemars::JsonSchema;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::ResourceKind;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    CanWrite,
    UartWrite,
    ChannelWrite,
    FaultInject,
    Reset,
    Flash,
    MassErase,
    Debug,
    Process,
    UdsRead,
    UdsWrite,
    UdsReset,
    UdsProgram,
    LeaseBreak,
}

impl Permission {
    pub const fn covers_channels(self) -> bool {
        matches!(self, Self::ChannelWrite | Self::FaultInject)
    }

    /// The kind of resource that a grant of this permission lists.
    pub const fn covers(self) -> ResourceKind {
        match self {
            Self::CanWrite => ResourceKind::Can,
            Self::UartWrite => ResourceKind::Uart,
            Self::ChannelWrite => ResourceKind::Channel,
            Self::FaultInject => ResourceKind::Adapter,
            Self::Reset | Self::Flash | Self::MassErase | Self::Debug => ResourceKind::Target,
            Self::Process => ResourceKind::Process,
            Self::UdsRead | Self::UdsWrite | Self::UdsReset | Self::UdsProgram => ResourceKind::Ecu,
            Self::LeaseBreak => ResourceKind::Rig,
        }
    }
}

/// Its key in the rig file.
impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// `true`, or a list of resources; `false` is the empty list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grant {
    All,
    Only(Vec<Name>),
}

impl<'de> Deserialize<'de> for Grant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct GrantVisitor;

        impl<'de> Visitor<'de> for GrantVisitor {
            type Value = Grant;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("true, false, or a list of names such as [\"can0\"]")
            }

            fn visit_bool<E: de::Error>(self, allowed: bool) -> Result<Grant, E> {
                Ok(if allowed { Grant::All } else { Grant::Only(Vec::new()) })
            }

            fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Grant, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(names)).map(Grant::Only)
            }
        }

        deserializer.deserialize_any(GrantVisitor)
    }
}

/// Everything is forbidden until it is granted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Permissions(pub(super) BTreeMap<Permission, Grant>);

impl Permissions {
    /// A call on the rig as a whole needs the permission on anything.
    pub fn allow(&self, permission: Permission, resource: &Name) -> bool {
        match self.0.get(&permission) {
            Some(Grant::All) => true,
            Some(Grant::Only(names)) => {
                names.contains(resource) || (resource.is_rig() && !names.is_empty())
            }
            None => false,
        }
    }
}
