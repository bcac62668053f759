//! `[uds.NAME]`, which says how to reach an ECU, and `[ecu.NAME.uds]`, which also says what a
//! virtual one answers.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::values::{Hex, IdNumber, Span};
use rigd_frames::{CanId, Name, json_schema_for};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::isotp::USUAL_PADDING;
use crate::uds::{Did, DidConfig, Dtc, DtcConfig, FixedAnswer};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UdsConfig {
    /// The bus of the ECU. A virtual ECU answers on its own bus. Default: the only bus.
    pub bus: Option<Name>,
    /// The id on which the ECU listens.
    pub request_id: IdNumber,
    /// The id on which the ECU answers.
    pub response_id: IdNumber,
    /// Whether the ids have 29 bits. Default: if they are above 0x7FF.
    pub extended: Option<bool>,
    /// Send FD frames of up to 64 bytes. Both formats are always received.
    #[serde(default)]
    pub fd: bool,
    /// FD frames switch the bitrate.
    #[serde(default)]
    pub brs: bool,
    /// The byte that fills frames up to eight, or `false` for short frames. Default: `0xCC`.
    #[serde(default)]
    pub padding: Padding,
    /// How many frames the other side may send between two flow controls. 0 is all of them.
    #[serde(default)]
    pub block_size: u8,
    /// The pause that the other side is asked to leave between frames, from `"100us"` to `"127ms"`.
    /// It is rounded up to a value that ISO-TP has.
    #[serde(default)]
    pub st_min: Span,
    /// The wait for a flow control (N_Bs), for the next frame of a message (N_Cr), and for a frame
    /// to go out.
    #[serde(default = "seconds::<1>")]
    pub frame_timeout: Span,
    /// The wait for an answer to begin.
    #[serde(default = "seconds::<1>")]
    pub p2: Span,
    /// The wait after each response-pending. The default is the standard's 5 s and a margin.
    #[serde(default = "seconds::<6>")]
    pub p2_star: Span,
    /// How often a session is kept alive.
    #[serde(default = "seconds::<2>")]
    pub tester_present: Span,

    // The rest is for a virtual ECU only.
    /// How long a virtual ECU's session lasts without a request (S3). Default: `"5s"`.
    pub session_timeout: Option<Span>,
    /// A virtual ECU's data identifiers, each named by four hex digits.
    #[serde(default)]
    pub dids: BTreeMap<Did, DidConfig>,
    /// A virtual ECU's trouble codes, each named as in `P0123`.
    #[serde(default)]
    pub dtcs: BTreeMap<Dtc, DtcConfig>,
    /// A virtual ECU's fixed answers. The first that fits a request goes ahead of its built-in
    /// services.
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

json_schema_for!(Padding, inline: false, {"type": ["boolean", "integer", "string"]});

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
