//! What the rig file lets clients drive.

use std::collections::BTreeMap;
use std::fmt;

use rigd_base::Written;
use rigd_diag::uds::service::{
    CLEAR_DTCS, ECU_RESET, READ_DATA, READ_DTCS, SESSION_CONTROL, SUPPRESS, TESTER_PRESENT,
    WRITE_DATA,
};
use rigd_frames::{Name, json_schema_for};
use schemars::JsonSchema;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::resource::ResourceKind;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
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
    DebugRaw,
    Process,
    UdsRead,
    UdsWrite,
    UdsReset,
    UdsProgram,
    LeaseBreak,
    Triage,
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
            Self::Reset | Self::Flash | Self::MassErase | Self::Debug | Self::DebugRaw => {
                ResourceKind::Target
            }
            Self::Process => ResourceKind::Process,
            Self::UdsRead | Self::UdsWrite | Self::UdsReset | Self::UdsProgram => ResourceKind::Ecu,
            Self::LeaseBreak | Self::Triage => ResourceKind::Rig,
        }
    }
}

rigd_base::display_as_serialized!(Permission);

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
pub struct Permissions(pub(crate) BTreeMap<Permission, Grant>);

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

/// A caller that may do less than the rig allows. The table applies to whoever comes through
/// `hilctl relay --as NAME`, and to the local accounts that it names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CallerConfig {
    /// The name or uid of a local account to which the table applies.
    #[schemars(with = "Option<NameOrNumber>")]
    pub user: Option<Written>,
    /// The name or gid of a local group, to whose members the table applies.
    #[schemars(with = "Option<NameOrNumber>")]
    pub group: Option<Written>,
    /// What the caller may drive, with the keys of `[permissions]`. It may do only what both tables
    /// grant, so a key that is left out here is forbidden.
    pub permissions: Permissions,
}

struct NameOrNumber;

json_schema_for!(NameOrNumber, inline: true, {"type": ["string", "integer"]});

/// What `request` needs besides `uds_read`. One that is not known here may do anything, as may
/// those that carry another request inside them.
pub fn uds_permissions(request: &[u8]) -> &'static [Permission] {
    use Permission::{UdsProgram, UdsReset, UdsWrite};
    match *request {
        // The services of OBD (SAE J1979) that read, and those that clear or control.
        [0x01..=0x03 | 0x05..=0x07 | 0x09 | 0x0a, ..] => &[],
        [0x04 | 0x08, ..] => &[UdsWrite],
        [READ_DTCS | READ_DATA | 0x23 | 0x24 | TESTER_PRESENT, ..] => &[],
        [SESSION_CONTROL, session, ..] if matches!(session & !SUPPRESS, 1 | 3) => &[],
        [SESSION_CONTROL, session, ..] if session & !SUPPRESS == 2 => &[UdsProgram],
        [SESSION_CONTROL, session, ..] if session & !SUPPRESS == 4 => &[UdsWrite],
        [ECU_RESET, ..] => &[UdsReset],
        // The routines that erase memory and check what was programmed.
        [0x31, _, 0xff, ..] | [0x34..=0x38 | 0x3d, ..] => &[UdsProgram],
        [CLEAR_DTCS | 0x27..=0x2a | 0x2c | WRITE_DATA | 0x2f | 0x31 | 0x83 | 0x85 | 0x87, ..] => {
            &[UdsWrite]
        }
        _ => &[UdsProgram, UdsWrite, UdsReset],
    }
}
