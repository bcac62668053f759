//! `[uds.NAME]`, which says how to reach an ECU, and `[ecu.NAME.uds]`, which also says what a
//! virtual one answers.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::values::{Hex, IdNumber, Span};
use rigd_frames::{CanId, Name};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::isotp::USUAL_PADDING;
use crate::uds::{Did, DidConfig, Dtc, DtcConfig, FixedAnswer};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UdsConfig {
    /// It may be left out if the rig has one bus. A virtual ECU answers on its own.
    pub bus: Option<Name>,
    /// The id on which the ECU listens.
    pub request_id: IdNumber,
    pub response_id: IdNumber,
    /// Left out, ids above 0x7FF are extended.
    pub extended: Option<bool>,
    #[serde(default)]
    pub fd: bool,
    #[serde(default)]
    pub brs: bool,
    #[serde(default)]
    pub padding: Padding,
    /// How many frames the other side may send between two flow controls. 0 is all of them.
    #[serde(default)]
    pub block_size: u8,
    /// The pause that the other side is to leave between its frames.
    #[serde(default)]
    pub st_min: Span,
    /// The wait for a flow control, or for the next frame of a message: N_Bs and N_Cr.
    #[serde(default = "seconds::<1>")]
    pub frame_timeout: Span,
    /// The wait for an answer to begin.
    #[serde(default = "seconds::<1>")]
    pub p2: Span,
    /// The same after a response-pending: the standard's 5 s, and a margin.
    #[serde(default = "seconds::<6>")]
    pub p2_star: Span,
    /// How often a session is kept alive.
    #[serde(default = "seconds::<2>")]
    pub tester_present: Span,

    // The rest is for a virtual ECU only.
    /// How long a session lasts without a request: S3.
    pub session_timeout: Option<Span>,
    #[serde(default)]
    pub dids: BTreeMap<Did, DidConfig>,
    #[serde(default)]
    pub dtcs: BTreeMap<Dtc, DtcConfig>,
    #[serde(default)]
    pub answers: Vec<FixedAnswer>,
}

fn seconds<const COUNT: u64>() -> Span {
    Span(Duration::from_secs(COUNT))
}

impl UdsConfig {
    /// The ids of requests and of responses.
    pub fn ids(&self) -> [CanId; 2] {
        [self.request_id, self.response_id].map(|IdNumber(number)| {
            CanId::as_logged(number, self.extended.unwrap_or(number > CanId::MAX_STANDARD))
        })
    }
}

/// The byte that fills a frame up to eight, or `false` for frames as short as their content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding(pub Option<u8>);

impl Default for Padding {
    fn default() -> Self {
        Self(Some(USUAL_PADDING))
    }
}

impl JsonSchema for Padding {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Padding".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["boolean", "integer", "string"]})
    }
}

impl<'de> Deserialize<'de> for Padding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let byte = match Value::deserialize(deserializer)? {
            Value::Bool(pad) => return Ok(Self(pad.then_some(USUAL_PADDING))),
            Value::Number(number) => number.as_u64().and_then(|byte| byte.try_into().ok()),
            Value::String(text) => match text.parse() {
                Ok(Hex(bytes)) if bytes.len() == 1 => Some(bytes[0]),
                _ => None,
            },
            _ => None,
        };
        byte.map(|byte| Self(Some(byte)))
            .ok_or_else(|| de::Error::custom("padding is a byte such as 0xAA, or false"))
    }
}
