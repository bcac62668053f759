//! CruciHiL's rig TOML. It ignores the keys that it does not know, so those are kept, to be named.

use std::collections::BTreeMap;

use rigd_frames::Name;
use serde::Deserialize;
use serde::de::IgnoredAny;

pub type Unknown = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
pub struct Document {
    pub rig: Rig,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Deserialize)]
pub struct Rig {
    pub name: String,
    pub platform: Option<String>,
    #[serde(default)]
    pub can: BTreeMap<Name, Bus>,
    #[serde(default)]
    pub power: BTreeMap<Name, Rail>,
    #[serde(default)]
    pub gpio: BTreeMap<Name, Line>,
    #[serde(default)]
    pub ethernet: BTreeMap<String, Ethernet>,
    #[serde(default)]
    pub ecus: BTreeMap<Name, Ecu>,
    #[serde(default)]
    pub uds: Uds,
    #[serde(default)]
    pub definitions: Definitions,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Deserialize)]
pub struct Bus {
    pub interface: String,
    pub bitrate: u32,
    pub backend: String,
    #[serde(default)]
    pub fd: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Deserialize)]
pub struct Rail {
    pub backend: String,
    #[serde(default)]
    pub default: Power,
    pub gpio_pin: Option<u32>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Power {
    #[default]
    Off,
    On,
}

#[derive(Deserialize)]
pub struct Line {
    pub pin: u32,
    pub direction: Direction,
    #[serde(default)]
    pub default: bool,
    pub backend: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    In,
    Out,
}

#[derive(Deserialize)]
pub struct Ecu {
    pub name: String,
    pub logical_address: u32,
    pub transport: String,
    pub can_interface: Option<String>,
    pub doip_interface: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// Only DoIP is carried over, so the keys for SOME/IP are not read.
#[derive(Deserialize)]
pub struct Ethernet {
    pub ip: Option<String>,
    pub doip_backend: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Uds {
    pub timeout: Option<f64>,
}

#[derive(Default, Deserialize)]
pub struct Definitions {
    pub can_dbc: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}
