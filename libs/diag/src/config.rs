//! `[uds.NAME]`, which says how to reach an ECU, and `[ecu.NAME.uds]`, which also says what a
//! virtual one answers.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::values::{Hex, IdNumber, Span};
use rigd_frames::{CanId, Name, json_schema_for};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::doip::DoipConfig;
use crate::isotp::{Endpoint, USUAL_PADDING};
use crate::uds::{Did, DidConfig, Dtc, DtcConfig, FixedAnswer, FlashConfig, SecurityConfig};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UdsConfig {
    /// The bus of the ECU. A virtual ECU answers on its own bus. Default: the only bus.
    pub bus: Option<Name>,
    /// The id on which the ECU listens. An ECU on CAN needs it.
    pub request_id: Option<IdNumber>,
    /// The id on which the ECU answers. An ECU on CAN needs it.
    pub response_id: Option<IdNumber>,
    /// The id of functional requests. Default: `0x7DF`, or `0x18DB33xx` for `0x18DAxxxx`.
    pub functional_id: Option<IdNumber>,
    /// With extended or mixed addressing, the first byte of each frame to the ECU.
    pub request_address: Option<u8>,
    /// The first byte of each frame from it. Default: `request_address`, as in mixed addressing.
    pub response_address: Option<u8>,
    /// The first byte of a functional request. With it, `functional_id` is `request_id` by default.
    pub functional_address: Option<u8>,
    /// The ECU is reached with DoIP, and not over CAN.
    pub doip: Option<DoipConfig>,
    /// The program that computes a key of security access. It gets the level and the seed as two
    /// more arguments, and prints the key in hex.
    #[serde(default)]
    pub key_program: Vec<String>,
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
    /// A virtual ECU's security access.
    pub security: Option<SecurityConfig>,
    /// A virtual ECU's flash memory, to which a tester can download.
    pub flash: Option<FlashConfig>,
}

fn seconds<const COUNT: u64>() -> Span {
    Span(Duration::from_secs(COUNT))
}

impl UdsConfig {
    fn id(&self, IdNumber(number): IdNumber) -> CanId {
        CanId::as_logged(number, self.extended.unwrap_or(number > CanId::MAX_STANDARD))
    }

    /// The ids of requests and of responses, for an ECU on CAN.
    pub fn ids(&self) -> [CanId; 2] {
        [self.request_id, self.response_id].map(|id| self.id(id.unwrap_or(IdNumber(0))))
    }

    /// Where requests go, and where responses come from.
    pub fn endpoints(&self) -> [Endpoint; 2] {
        let [request, response] = self.ids();
        [
            Endpoint { id: request, address: self.request_address },
            Endpoint { id: response, address: self.response_address.or(self.request_address) },
        ]
    }

    /// Where functional requests go on CAN, if that is known. The usual ids are ISO 15765-4's.
    pub fn functional(&self) -> Option<Endpoint> {
        let own = self.id(self.request_id?);
        let id = match (self.functional_id, self.functional_address, self.request_address) {
            (Some(id), ..) => self.id(id),
            (None, Some(_), _) => own,
            (None, None, None) if !own.is_extended() => CanId::as_logged(0x7df, false),
            (None, None, None) if own.number() >> 16 & 0x3ff == 0xda => {
                CanId::as_logged(own.number() & 0x1c00_00ff | 0x00db_3300, true)
            }
            _ => return None,
        };
        Some(Endpoint { id, address: self.functional_address.or(self.request_address) })
    }

    /// Whether one functional request reaches both ECUs.
    pub fn shares_functional_with(&self, other: &Self) -> bool {
        let over_ip =
            |doip: &DoipConfig| (doip.endpoint(), doip.tester_address(), doip.functional_address());
        (&self.bus, self.functional()) == (&other.bus, other.functional())
            && self.doip.as_ref().map(over_ip) == other.doip.as_ref().map(over_ip)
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
