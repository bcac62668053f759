//! `[can.NAME]`: a CAN bus.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rigd_base::values::Span;
use rigd_frames::Name;
use rigd_signals::protect::ProtectConfig;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::Program;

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
