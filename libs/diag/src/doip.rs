//! The messages of DoIP (ISO 13400-2), which carries UDS over TCP.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use rigd_base::limits;
use schemars::JsonSchema;
use serde::Deserialize;

pub const HEADER_LEN: usize = 8;
/// The version of ISO 13400-2:2012, which later gateways take too.
pub const VERSION: u8 = 2;
/// The code of a routing activation that has succeeded.
pub const ACTIVATED: u8 = 0x10;
/// The code of one that the gateway will answer again, once it has been confirmed in the vehicle.
pub const CONFIRMATION_REQUIRED: u8 = 0x11;

/// How an ECU is reached with DoIP.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DoipConfig {
    /// The ECU's logical address.
    pub address: u16,
    /// The IP address of the ECU or of its gateway. A virtual ECU listens there. Default:
    /// `"127.0.0.1"` for a virtual ECU.
    pub host: Option<IpAddr>,
    /// The TCP port. With 0, a virtual ECU takes any that is free. Default: `13400`.
    pub port: Option<u16>,
    /// The rig's own logical address. Default: `0x0E00`.
    pub tester_address: Option<u16>,
    /// The logical address of functional requests. Default: `0xE400`.
    pub functional_address: Option<u16>,
    /// The type of routing activation that the rig asks for.
    #[serde(default)]
    pub activation_type: u8,
}

impl DoipConfig {
    pub fn endpoint(&self) -> SocketAddr {
        SocketAddr::new(self.host.unwrap_or(Ipv4Addr::LOCALHOST.into()), self.port.unwrap_or(13400))
    }

    pub fn tester_address(&self) -> u16 {
        self.tester_address.unwrap_or(0x0e00)
    }

    pub fn functional_address(&self) -> u16 {
        self.functional_address.unwrap_or(0xe400)
    }
}

/// Why a header is refused. Each has the value of its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("its header is not that of DoIP")]
    Pattern = 0,
    #[error("its payload type is unknown")]
    UnknownType = 1,
    #[error("it has more than {} bytes", limits::UDS_BYTES)]
    TooLarge = 2,
    #[error("its length does not fit its payload type")]
    Length = 4,
}

/// The logical addresses of a diagnostic message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub source: u16,
    pub target: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    HeaderRefusal(u8),
    /// It asks every entity, or only the one that has this VIN or entity id.
    Identify(Vec<u8>),
    Announcement {
        vin: [u8; 17],
        address: u16,
        entity: [u8; 6],
    },
    Activate {
        tester: u16,
        kind: u8,
    },
    Activation {
        tester: u16,
        entity: u16,
        code: u8,
    },
    AliveCheck,
    Alive(u16),
    StatusRequest,
    Status {
        most_sockets: u8,
        open_sockets: u8,
    },
    PowerModeRequest,
    PowerMode {
        is_ready: bool,
    },
    Diagnostic(Route, Vec<u8>),
    Accepted(Route),
    Refused(Route, u8),
}

/// The length of the whole message that begins with `header`.
pub fn len_of(header: [u8; HEADER_LEN]) -> Result<usize, Malformed> {
    let [version, inverse, _, _, len @ ..] = header;
    let len = u32::from_be_bytes(len) as usize;
    if version != !inverse || version == 0 {
        Err(Malformed::Pattern)
    } else if len > limits::UDS_BYTES + 5 {
        Err(Malformed::TooLarge)
    } else {
        Ok(HEADER_LEN + len)
    }
}

impl Message {
    /// `bytes` are one whole message.
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let (header, payload) = bytes.split_first_chunk().ok_or(Malformed::Pattern)?;
        if len_of(*header)? != bytes.len() {
            return Err(Malformed::Length);
        }
        let word = |at: usize| u16::from_be_bytes([payload[at], payload[at + 1]]);
        let route = || Route { source: word(0), target: word(2) };
        Ok(match (u16::from_be_bytes([header[2], header[3]]), payload.len()) {
            (0x0000, 1) => Self::HeaderRefusal(payload[0]),
            (0x0001, 0) | (0x0002, 6) | (0x0003, 17) => Self::Identify(payload.to_vec()),
            (0x0004, 32 | 33) => Self::Announcement {
                vin: std::array::from_fn(|at| payload[at]),
                address: word(17),
                entity: std::array::from_fn(|at| payload[19 + at]),
            },
            (0x0005, 7 | 11) => Self::Activate { tester: word(0), kind: payload[2] },
            (0x0006, 9 | 13) => {
                Self::Activation { tester: word(0), entity: word(2), code: payload[4] }
            }
            (0x0007, 0) => Self::AliveCheck,
            (0x0008, 2) => Self::Alive(word(0)),
            (0x4001, 0) => Self::StatusRequest,
            (0x4002, 3 | 7) => Self::Status { most_sockets: payload[1], open_sockets: payload[2] },
            (0x4003, 0) => Self::PowerModeRequest,
            (0x4004, 1) => Self::PowerMode { is_ready: payload[0] == 1 },
            (0x8001, 5..) => Self::Diagnostic(route(), payload[4..].to_vec()),
            (0x8002, 5..) => Self::Accepted(route()),
            (0x8003, 5..) => Self::Refused(route(), payload[4]),
            (0x0000..=0x0008 | 0x4001..=0x4004 | 0x8001..=0x8003, _) => {
                return Err(Malformed::Length);
            }
            _ => return Err(Malformed::UnknownType),
        })
    }

    pub fn to_bytes(&self, version: u8) -> Vec<u8> {
        let words = |first: u16, second: u16, rest: &[u8]| {
            [&first.to_be_bytes()[..], &second.to_be_bytes(), rest].concat()
        };
        let (kind, payload): (u16, Vec<u8>) = match *self {
            Self::HeaderRefusal(code) => (0x0000, vec![code]),
            Self::Identify(ref by) => match by.len() {
                0 => (0x0001, Vec::new()),
                6 => (0x0002, by.clone()),
                _ => (0x0003, by.clone()),
            },
            Self::Announcement { vin, address, entity } => {
                (0x0004, [&vin[..], &address.to_be_bytes(), &entity, &entity, &[0, 0]].concat())
            }
            Self::Activate { tester, kind } => {
                (0x0005, [&tester.to_be_bytes()[..], &[kind, 0, 0, 0, 0]].concat())
            }
            Self::Activation { tester, entity, code } => {
                (0x0006, words(tester, entity, &[code, 0, 0, 0, 0]))
            }
            Self::AliveCheck => (0x0007, Vec::new()),
            Self::Alive(tester) => (0x0008, tester.to_be_bytes().into()),
            Self::StatusRequest => (0x4001, Vec::new()),
            Self::Status { most_sockets, open_sockets } => {
                let longest = (limits::UDS_BYTES as u32).to_be_bytes();
                (0x4002, [&[0, most_sockets, open_sockets][..], &longest].concat())
            }
            Self::PowerModeRequest => (0x4003, Vec::new()),
            Self::PowerMode { is_ready } => (0x4004, vec![is_ready.into()]),
            Self::Diagnostic(route, ref data) => (0x8001, words(route.source, route.target, data)),
            Self::Accepted(route) => (0x8002, words(route.source, route.target, &[0])),
            Self::Refused(route, code) => (0x8003, words(route.source, route.target, &[code])),
        };
        let len = (payload.len() as u32).to_be_bytes();
        [&[version, !version][..], &kind.to_be_bytes(), &len, &payload].concat()
    }

    pub const fn route(&self) -> Option<Route> {
        match *self {
            Self::Diagnostic(route, _) | Self::Accepted(route) | Self::Refused(route, _) => {
                Some(route)
            }
            _ => None,
        }
    }
}

/// The kind and the addresses of the message in `bytes`, in words.
pub fn describe(bytes: &[u8]) -> String {
    let message = match Message::parse(bytes) {
        Ok(message) => message,
        Err(problem) => return format!("a message that cannot be read: {problem}"),
    };
    let kind = match message {
        Message::HeaderRefusal(_) => "refusal of a header",
        Message::Identify(_) => "vehicle identification request",
        Message::Announcement { .. } => "vehicle announcement",
        Message::Activate { .. } => "routing activation request",
        Message::Activation { .. } => "routing activation response",
        Message::AliveCheck => "alive check request",
        Message::Alive(_) => "alive check response",
        Message::StatusRequest => "entity status request",
        Message::Status { .. } => "entity status response",
        Message::PowerModeRequest => "power mode request",
        Message::PowerMode { .. } => "power mode response",
        Message::Diagnostic(..) => "diagnostic message",
        Message::Accepted(_) => "acknowledgement",
        Message::Refused(..) => "negative acknowledgement",
    };
    match message.route() {
        Some(Route { source, target }) => format!("{kind} from {source:#06x} to {target:#06x}"),
        None => kind.to_owned(),
    }
}

/// What the code of a refused routing activation means.
pub const fn activation_refusal(code: u8) -> &'static str {
    match code {
        0x00 => "it does not know the tester's address",
        0x01 => "all of its sockets are in use",
        0x02 | 0x03 => "the tester's address is in use",
        0x04 => "it wants authentication",
        0x05 => "the confirmation was rejected",
        0x06 => "it does not have this activation type",
        0x07 => "it wants TLS",
        _ => "the reason is its maker's own",
    }
}

/// What the code of a refused diagnostic message means.
pub const fn message_refusal(code: u8) -> &'static str {
    match code {
        0x02 => "the source address is invalid",
        0x03 => "the target address is unknown",
        0x04 => "the message is too large",
        0x05 => "it is out of memory",
        0x06 => "the target is unreachable",
        0x07 => "the network is unknown",
        0x08 => "its transport protocol failed",
        _ => "the reason is reserved",
    }
}
