//! `[uart.NAME]`: a serial port, or something that is read like one.

use std::path::PathBuf;

use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// A virtual port is inside rigd, and `rtt` is an RTT channel of a target. rigd itself makes
    /// the `process` port of each helper process.
    pub driver: UartDriver,
    /// The serial device. Prefer a name under `/dev/serial/by-id`, which stays the same after a
    /// replug.
    pub device: Option<PathBuf>,
    /// Bits per second.
    pub baud: u32,
    /// The data bits of a character.
    pub data_bits: u8,
    /// The parity bit. Default: `"none"`.
    pub parity: Parity,
    /// The stop bits of a character.
    pub stop_bits: u8,
    /// RTS and CTS are `hardware`, and XON and XOFF are `software`. Default: `"none"`.
    pub flow_control: FlowControl,
    /// The level at which DTR is held. Default: as the kernel sets it.
    pub dtr: Option<bool>,
    /// The level at which RTS is held. Default: as the kernel sets it.
    pub rts: Option<bool>,
    /// A virtual port receives what is written to it.
    pub loopback: bool,
    /// The target whose RTT channel this is, or the virtual MCU whose UART this is.
    pub target: Option<Name>,
    /// The RTT up channel to read, and the down channel to write. Default: `0`.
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
