//! The rig file: which hardware there is, and what clients may do with it.

mod channels;
mod check;
mod ecu;
mod instrument;
mod load;
mod names;
mod permissions;
mod process;
mod profile;
mod program;
mod protect;
mod provenance;
mod schema;
mod target;
mod trigger;
mod uds;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

pub use channels::*;
pub use ecu::*;
pub use instrument::*;
pub use load::{DEMO, Mistake, RigFileError};
pub use permissions::{Grant, Permission, Permissions};
pub use process::{ProcessConfig, Restart};
pub use profile::{Arming, Profile, ProfileChannel};
pub use program::Program;
pub use protect::{ChecksumAlgorithm, DataIdMode, ProtectConfig, ProtectedSignals};
use rigd_base::values::{Size, Span};
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use target::*;
pub use trigger::TriggerConfig;
pub use uds::*;

use crate::catalog::Catalog;
use crate::model::Model;
use crate::ops::Toolset;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RigFile {
    /// Once loaded it is never empty: the file's own name stands in.
    pub name: String,
    pub can: BTreeMap<Name, CanConfig>,
    pub uart: BTreeMap<Name, UartConfig>,
    pub power: BTreeMap<Name, SwitchConfig>,
    pub gpio: BTreeMap<Name, SwitchConfig>,
    pub adapter: BTreeMap<Name, AdapterConfig>,
    pub instrument: BTreeMap<Name, InstrumentConfig>,
    pub target: BTreeMap<Name, TargetConfig>,
    pub uds: BTreeMap<Name, UdsConfig>,
    pub process: BTreeMap<Name, ProcessConfig>,
    pub ecu: BTreeMap<Name, EcuConfig>,
    pub permissions: Permissions,
    pub realtime: RealtimeConfig,
    pub recorder: RecorderConfig,
    pub trigger: BTreeMap<Name, TriggerConfig>,
    pub timeline: TimelineConfig,
    pub artifacts: ArtifactsConfig,
    pub history: HistoryConfig,
    pub mcp: McpConfig,
    /// Each `ecu` that is no firmware, ready to run.
    #[serde(skip)]
    pub models: BTreeMap<Name, Arc<Model>>,
    /// The readings of virtual instruments, each after those that it uses.
    #[serde(skip)]
    pub formulas: Vec<Formula>,
    /// The channels of `power`, `gpio`, `adapter` and `instrument`, by their full names.
    #[serde(skip)]
    pub channels: BTreeMap<Name, Channel>,
    /// What the `dbc` files held when the rig file was loaded.
    #[serde(skip)]
    pub catalog: Catalog,
    /// What was skipped or doubtful in them.
    #[serde(skip)]
    pub warnings: Vec<rigd_signals::Warning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ResourceKind {
    Can,
    Uart,
    Channel,
    Adapter,
    Target,
    /// The rig as a whole.
    Rig,
    Process,
    /// One that is reached with UDS.
    Ecu,
}

impl ResourceKind {
    pub const fn noun(self) -> &'static str {
        match self {
            Self::Can => "bus",
            Self::Uart => "port",
            Self::Channel => "channel",
            Self::Adapter => "adapter",
            Self::Target => "target",
            Self::Ecu => "ecu",
            Self::Rig => "rig",
            Self::Process => "process",
        }
    }
}

impl RigFile {
    /// Every bus, then every port.
    pub fn resources(&self) -> impl Iterator<Item = (&Name, ResourceKind)> + Clone {
        let buses = self.can.keys().map(|name| (name, ResourceKind::Can));
        buses.chain(self.uart.keys().map(|name| (name, ResourceKind::Uart)))
    }

    /// All that a call, a permission or an event can name.
    pub fn named(&self) -> impl Iterator<Item = (&Name, ResourceKind)> + Clone {
        static RIG: LazyLock<Name> = LazyLock::new(Name::rig);
        self.resources()
            .chain(self.channels.keys().map(|name| (name, ResourceKind::Channel)))
            .chain(self.adapter.keys().map(|name| (name, ResourceKind::Adapter)))
            .chain(self.target.keys().map(|name| (name, ResourceKind::Target)))
            .chain(self.process.keys().map(|name| (name, ResourceKind::Process)))
            .chain(self.uds.keys().map(|name| (name, ResourceKind::Ecu)))
            .chain([(&*RIG, ResourceKind::Rig)])
    }

    pub fn names_of(&self, wanted: ResourceKind) -> impl Iterator<Item = &Name> + Clone {
        self.named().filter(move |&(_, kind)| kind == wanted).map(|(name, _)| name)
    }

    /// A grant that names a rail or an adapter covers each of its channels.
    pub fn allows(&self, permission: Permission, resource: &Name) -> bool {
        let channel = self.channels.get(resource).filter(|_| permission.covers_channels());
        self.permissions.allow(permission, resource)
            || channel.is_some_and(|channel| self.permissions.allow(permission, &channel.device))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CanDriver {
    #[default]
    Socketcan,
    Virtual,
    Bridge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReceivePath {
    PacketRing,
    Recvmmsg,
}

/// A setting that is left out is used as it is found on the interface.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CanConfig {
    pub driver: CanDriver,
    pub interface: Option<String>,
    pub bitrate: Option<u32>,
    pub sample_point: Option<f64>,
    pub fd: Option<bool>,
    pub data_bitrate: Option<u32>,
    pub data_sample_point: Option<f64>,
    pub listen_only: Option<bool>,
    pub restart_ms: Option<u32>,
    /// Left out, the packet ring is used if the process may open one.
    pub receive: Option<ReceivePath>,
    pub buffer_frames: Option<usize>,
    pub dbc: Vec<PathBuf>,
    /// Counters and checksums, by the name of their message.
    pub protect: BTreeMap<String, ProtectConfig>,
    /// The program of a bridge, to which `interface` is handed as its channel.
    pub command: Option<Program>,
    pub timeout: Option<Span>,
}

impl CanConfig {
    pub const DEFAULT_BUFFER_FRAMES: usize = 16_384;

    pub fn interface<'a>(&'a self, bus: &'a Name) -> &'a str {
        self.interface.as_deref().unwrap_or(bus)
    }

    /// Whether a bus that was opened with `other` can stay open.
    pub fn same_device_settings(&self, other: &Self) -> bool {
        *self == Self { dbc: self.dbc.clone(), protect: self.protect.clone(), ..other.clone() }
    }

    /// Whether the file asks for FD, for classic CAN, or says nothing.
    pub fn wants_fd(&self) -> Option<bool> {
        self.fd.or(self.data_bitrate.map(|_| true))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UartDriver {
    #[default]
    Serial,
    Virtual,
    Rtt,
    /// The output of the helper process of the same name.
    Process,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Parity {
    #[default]
    None,
    Even,
    Odd,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FlowControl {
    #[default]
    None,
    Hardware,
    Software,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct UartConfig {
    pub driver: UartDriver,
    pub device: Option<PathBuf>,
    pub baud: u32,
    pub data_bits: u8,
    pub parity: Parity,
    pub stop_bits: u8,
    pub flow_control: FlowControl,
    pub dtr: Option<bool>,
    pub rts: Option<bool>,
    /// A virtual port receives what is written to it.
    pub loopback: bool,
    /// Whose RTT channel this is, or which virtual MCU's UART.
    pub target: Option<Name>,
    pub channel: Option<u8>,
}

impl UartConfig {
    pub fn rtt_channel(&self) -> usize {
        self.channel.unwrap_or(0).into()
    }
}

impl Default for UartConfig {
    fn default() -> Self {
        Self {
            driver: UartDriver::default(),
            device: None,
            baud: 115_200,
            data_bits: 8,
            parity: Parity::default(),
            stop_bits: 1,
            flow_control: FlowControl::default(),
            dtr: None,
            rts: None,
            loopback: false,
            target: None,
            channel: None,
        }
    }
}

/// Something that makes capture more robust, and that the operating system may withhold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tuning {
    Priority,
    Pinning,
    MemoryLock,
    Buffer,
    PacketRing,
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RealtimeConfig {
    /// Receive threads are pinned to these CPUs in turn. Empty leaves them unpinned.
    pub cpus: Vec<usize>,
    /// The SCHED_FIFO priority of receive threads. 0 leaves them ordinary threads.
    pub priority: u8,
    /// What the daemon refuses to start without.
    pub require: Vec<Tuning>,
}

impl Default for RealtimeConfig {
    fn default() -> Self {
        // Below the 50 of threaded interrupts, which must run first to deliver the frames.
        Self { cpus: Vec::new(), priority: 40, require: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RecorderConfig {
    pub enabled: bool,
    pub max_size: Size,
}

impl Default for RecorderConfig {
    fn default() -> Self {
        Self { enabled: true, max_size: Size::mebibytes(1024) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TimelineConfig {
    /// How much recent history is kept in memory.
    pub memory: Size,
}

impl Default for TimelineConfig {
    fn default() -> Self {
        Self { memory: Size::mebibytes(8) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ArtifactsConfig {
    /// Of one file.
    pub max_size: Size,
    /// Of all files together.
    pub max_total: Size,
}

impl Default for ArtifactsConfig {
    fn default() -> Self {
        Self { max_size: Size::mebibytes(64), max_total: Size::mebibytes(512) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct HistoryConfig {
    /// Of the tests' slices of the timeline, together.
    pub max_size: Size,
    /// Of the database of runs and results.
    pub max_database: Size,
}

impl Default for HistoryConfig {
    fn default() -> Self {
        Self { max_size: Size::mebibytes(512), max_database: Size::mebibytes(1024) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct McpConfig {
    pub toolsets: Vec<Toolset>,
}

impl Default for McpConfig {
    fn default() -> Self {
        Self { toolsets: Toolset::DEFAULT.to_vec() }
    }
}
