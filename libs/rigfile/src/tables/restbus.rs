//! `[can.NAME.restbus.MESSAGE]`: how the rig sends a message.

use std::collections::BTreeMap;

use rigd_base::values::Span;
use rigd_signals::SignalValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RestbusConfig {
    /// The time between two frames. That of a pattern is only for messages that have no cycle
    /// time. Default: the DBC's cycle time.
    pub period: Option<Span>,
    /// Whether rigd sends the message without being asked. This needs `can_write`. Default:
    /// `false`.
    pub autostart: Option<bool>,
    /// The values with which signals start, as numbers or labels. Default: the DBC's.
    pub signals: BTreeMap<String, SignalValue>,
    /// The raw values of the multiplexer that are sent in turn. Default: all that have signals,
    /// unless `signals` gives the multiplexer a value.
    pub pages: Option<Vec<u64>>,
    /// Whether the message is sent only when one of its signals is set. Default: `false`.
    pub event: Option<bool>,
    /// How many frames an event gives, one `period` apart. Default: `1`.
    pub repeat: Option<u32>,
    /// Narrows a pattern to the messages that this node sends.
    pub node: Option<String>,
    /// Narrows a pattern to the messages that none of these nodes sends.
    pub all_but: Vec<String>,
}
