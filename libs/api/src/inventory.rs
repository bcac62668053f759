//! The hardware of a bench, as `rigd --discover` prints it.
//!
//! Its strings come from devices, and may hold anything.

use serde::{Deserialize, Serialize};

use crate::ops::BusState;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    pub can: Vec<CanInterface>,
    pub uart: Vec<SerialPort>,
    pub probes: Vec<Probe>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CanInterface {
    pub interface: String,
    /// The kernel's driver. A virtual interface has none.
    pub driver: Option<String>,
    pub state: BusState,
    /// Whether it has a bitrate to set, which vcan has not.
    pub controller: bool,
    pub bitrate: Option<u32>,
    pub sample_point: Option<f64>,
    /// Whether FD is on.
    pub fd: bool,
    pub fd_capable: bool,
    pub data_bitrate: Option<u32>,
    pub data_sample_point: Option<f64>,
    pub listen_only: bool,
    pub restart_ms: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SerialPort {
    /// The kernel's name, such as `ttyUSB0`.
    pub tty: String,
    /// The path most likely to mean this port after a replug or a reboot.
    pub device: String,
    pub driver: Option<String>,
    /// Whether the bench's own kernel writes its messages here.
    pub kernel_console: bool,
    pub usb: Option<UsbDevice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// The family, such as `CMSIS-DAP`.
    pub kind: String,
    pub usb: UsbDevice,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsbDevice {
    /// Vendor and product as `lsusb` shows them: `0483:374b`.
    pub id: String,
    /// Where it is plugged in, such as `1-2.4`.
    pub port: String,
    pub manufacturer: Option<String>,
    pub product: Option<String>,
    pub serial: Option<String>,
}
