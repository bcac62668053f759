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
