//! `[can.NAME]`: a CAN bus.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rigd_base::values::Span;
use rigd_frames::Name;
use rigd_signals::protect::ProtectConfig;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::Program;
use super::restbus::RestbusConfig;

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
    /// A virtual bus is inside rigd, and carries what clients and virtual ECUs send. A bridge is a
    /// program that speaks the bridge protocol.
    pub driver: CanDriver,
    /// The Linux interface. Default: the bus's name.
    pub interface: Option<String>,
    /// Bits per second. With this key, rigd also brings the interface up. Default: as found.
    pub bitrate: Option<u32>,
    /// A fraction of the bit time, such as 0.875. The controller takes the nearest below it that it
    /// can, and the status shows which. Default: the kernel's choice.
    pub sample_point: Option<f64>,
    /// Whether the bus carries CAN FD. `data_bitrate` implies that it does, and a virtual bus with
    /// only a `bitrate` does not. Default: as found.
    pub fd: Option<bool>,
    /// Bits per second in the data phase of FD frames. Default: as found.
    pub data_bitrate: Option<u32>,
    /// The sample point of the data phase. Default: as found.
    pub data_sample_point: Option<f64>,
    /// The synchronisation jump width, in time quanta. A wider one tolerates a less exact clock in
    /// the device. Default: half of the second phase segment.
    pub sjw: Option<u32>,
    /// The synchronisation jump width of the data phase. Default: half of its second phase segment.
    pub data_sjw: Option<u32>,
    /// The resistor that the adapter switches onto the bus, in ohms: 120, or 0 for none. Default:
    /// as found.
    pub termination: Option<u16>,
    /// Whether the controller reports every CRC, stuff, form, bit and acknowledgement error as an
    /// error frame, if it has such a mode. Default: on with `bitrate`, and else as found.
    pub berr_reporting: Option<bool>,
    /// The controller neither acknowledges nor sends, and every send is refused. Default: as found.
    pub listen_only: Option<bool>,
    /// How soon a bus-off controller rejoins the bus. 0 is never. Default: as found.
    pub restart_ms: Option<u32>,
    /// Whether rigd may take the link down and up for a moment. That discards frames which nobody
    /// acknowledges, and ends a bus-off on drivers that cannot. Default: `true`.
    pub reset_link: Option<bool>,
    /// How frames come from the kernel. The packet ring is cheaper, and needs `CAP_NET_RAW`. Only
    /// `recvmmsg` has the controller's timestamps. Default: the better one.
    pub receive: Option<ReceivePath>,
    /// How many frames the kernel holds while rigd does not get to run. The default is two seconds
    /// at 8,000 frames/s. Default: `16384`.
    pub buffer_frames: Option<usize>,
    /// The DBC files of this bus.
    pub dbc: Vec<PathBuf>,
    /// Take every 29-bit message of the DBCs for J1939, although they do not say so. It then
    /// matches by its PGN.
    pub j1939: bool,
    /// The source addresses that J1939 messages are sent from, by the name of a message or of its
    /// sender. Default: those in the DBC's ids.
    pub j1939_sources: BTreeMap<String, u8>,
    /// Counters and checksums, by the name of their message or a pattern.
    pub protect: BTreeMap<String, ProtectConfig>,
    /// How the rig sends messages, by their name or a pattern.
    pub restbus: BTreeMap<String, RestbusConfig>,
    /// The program of a bridge. It is handed `interface` as its channel.
    pub command: Option<Program>,
    /// How long a bridge may take to answer. Default: `"10s"`.
    pub timeout: Option<Span>,
}

impl CanConfig {
    pub const DEFAULT_BUFFER_FRAMES: usize = 16_384;

    pub fn interface<'a>(&'a self, bus: &'a Name) -> &'a str {
        self.interface.as_deref().unwrap_or(bus)
    }

    /// Whether a bus that was opened with `other` can stay open.
    pub fn same_device_settings(&self, other: &Self) -> bool {
        *self
            == Self {
                j1939: self.j1939,
                j1939_sources: self.j1939_sources.clone(),
                dbc: self.dbc.clone(),
                protect: self.protect.clone(),
                restbus: self.restbus.clone(),
                ..other.clone()
            }
    }

    /// Whether the file asks for FD, for classic CAN, or says nothing.
    pub fn wants_fd(&self) -> Option<bool> {
        // A virtual bus has no settings to be found, and with one bitrate it stands for a classic one.
        let is_classic = self.driver == CanDriver::Virtual && self.bitrate.is_some();
        self.fd.or(self.data_bitrate.map(|_| true)).or(is_classic.then_some(false))
    }
}
