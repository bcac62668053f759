//! `[gateway.NAME]`, as it is written. [`crate::routing`] is what it means.

use std::collections::BTreeMap;

use rigd_base::Written;
use rigd_base::values::Span;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GatewayConfig {
    /// The two buses that it joins, which are virtual or SocketCAN.
    pub buses: Vec<Name>,
    /// Frames go only from the first bus to the second.
    pub one_way: bool,
    /// Only these pass: messages by their names, ids, ranges such as `"0x100-0x1ff"`, or ids and
    /// masks such as `"0x100:0x700"`. Default: all.
    pub pass: Option<Vec<Written>>,
    /// These never pass. They are written as in `pass`.
    pub drop: Vec<Written>,
    /// How long each frame is held back, up to 10 s.
    pub delay: Span,
    /// What it does to single messages, by their names.
    pub message: BTreeMap<String, GatewayMessageConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GatewayMessageConfig {
    /// How long its frames are held back. Default: the gateway's `delay`.
    pub delay: Option<Span>,
    /// For each signal to change, a number, a label, or an expression of `time` and of the frame's
    /// signals. A declared checksum is mended.
    pub signals: BTreeMap<String, Written>,
}
