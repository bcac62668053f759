//! J1939 on the wire (SAE J1939-21): the fields of an id, and the frames that carry a long message.

mod reassembly;

pub use self::reassembly::{Break, Broken, Reassembler};
use crate::{CanFrame, CanId, FrameFormat};

/// The longest message that the transport protocol carries, in 255 packets.
pub const MAX_LEN: usize = 1785;
/// A longer message needs the transport protocol.
pub const FRAME_LEN: usize = 8;
/// The bytes of a message that one packet holds.
pub const PACKET_LEN: usize = 7;
/// The destination that stands for every node.
pub const GLOBAL: u8 = 0xff;
/// The source of a node that has no address.
pub const NULL: u8 = 0xfe;
pub const MAX_PGN: u32 = 0x3_ffff;
/// The PGN of connection management (TP.CM).
pub const CONTROL: u32 = 0xec00;
/// The PGN of a packet of data (TP.DT).
pub const PACKET: u32 = 0xeb00;
const TRANSPORT_PRIORITY: u8 = 7;

/// Whether an id with this PGN has a destination, which is so below PDU format 240.
pub const fn has_destination(pgn: u32) -> bool {
    ((pgn >> 8) as u8) < 240
}

/// Whether frames with this id belong to the transport protocol.
#[inline]
pub const fn is_transport(id: CanId) -> bool {
    id.is_extended() && matches!(id.number() >> 8 & 0x3_ff00, CONTROL | PACKET)
}

/// The PGN that three bytes of a message name.
pub const fn pgn_from([low, middle, high]: [u8; 3]) -> u32 {
    u32::from_le_bytes([low, middle, high, 0]) & MAX_PGN
}

pub const fn pgn_bytes(pgn: u32) -> [u8; 3] {
    let [bytes @ .., _] = pgn.to_le_bytes();
    bytes
}

/// What a message's id says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub priority: u8,
    pub pgn: u32,
    pub source: u8,
    /// Not every id has room for this, but the transport protocol always has.
    pub destination: u8,
}

impl Header {
    /// Returns `None` for an id of 11 bits.
    pub fn of(id: CanId) -> Option<Self> {
        let number = id.number();
        let group = number >> 8 & MAX_PGN;
        let (pgn, destination) =
            if has_destination(group) { (group & !0xff, group as u8) } else { (group, GLOBAL) };
        let priority = (number >> 26 & 7) as u8;
        id.is_extended().then_some(Self { priority, pgn, source: number as u8, destination })
    }

    pub fn id(self) -> CanId {
        let Self { priority, pgn, source, destination } = self;
        let group = if has_destination(pgn) { pgn & !0xff | u32::from(destination) } else { pgn };
        let number = u32::from(priority & 7) << 26 | (group & MAX_PGN) << 8 | u32::from(source);
        CanId::as_logged(number, true)
    }

    /// `data` has at most [`FRAME_LEN`] bytes.
    pub fn frame(self, data: &[u8]) -> CanFrame {
        CanFrame::new(self.id(), FrameFormat::Classic, data).expect("it fits one frame")
    }

    /// The packet of `message` that has this number, counted from 1.
    pub fn packet(self, message: &[u8], number: u8) -> CanFrame {
        let mut data = [0xff; FRAME_LEN];
        data[0] = number;
        let piece = message.iter().skip(usize::from(number - 1) * PACKET_LEN);
        data[1..].iter_mut().zip(piece).for_each(|(byte, given)| *byte = *given);
        Self { priority: TRANSPORT_PRIORITY, pgn: PACKET, ..self }.frame(&data)
    }

    /// The header of a frame of the same PGN that goes the other way.
    #[must_use]
    pub const fn reversed(self) -> Self {
        Self { source: self.destination, destination: self.source, ..self }
    }
}

/// A frame of connection management.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// A request to send (RTS), in bursts of at most `window` packets.
    Request {
        len: u16,
        window: u8,
    },
    /// Clear to send (CTS). A count of 0 keeps the sender waiting.
    Clear {
        count: u8,
        next: u8,
    },
    /// The acknowledgement of the whole message.
    End {
        len: u16,
    },
    /// The announcement of a broadcast (BAM).
    Broadcast {
        len: u16,
    },
    Abort(AbortReason),
}

impl Control {
    /// Gives the frame's meaning, and the PGN of the message that it is about.
    pub fn parse(data: &[u8]) -> Option<(Self, u32)> {
        let [kind, first, second, packets, window, pgn @ ..] = *data.first_chunk::<FRAME_LEN>()?;
        let len = u16::from_le_bytes([first, second]);
        let is_sound = len > 0 && usize::from(len).div_ceil(PACKET_LEN) == usize::from(packets);
        let control = match kind {
            0x10 if is_sound => Self::Request { len, window },
            0x11 => Self::Clear { count: first, next: second },
            0x13 => Self::End { len },
            0x20 if is_sound => Self::Broadcast { len },
            0xff => Self::Abort(AbortReason(first)),
            _ => return None,
        };
        Some((control, pgn_from(pgn)))
    }

    /// `header` has the frame's own addresses, and the PGN of the message that it is about.
    pub fn frame(self, header: Header) -> CanFrame {
        let sized = |kind, len: u16, last| {
            let [low, high] = len.to_le_bytes();
            [kind, low, high, usize::from(len).div_ceil(PACKET_LEN) as u8, last]
        };
        let head = match self {
            Self::Request { len, window } => sized(0x10, len, window),
            Self::Clear { count, next } => [0x11, count, next, 0xff, 0xff],
            Self::End { len } => sized(0x13, len, 0xff),
            Self::Broadcast { len } => sized(0x20, len, 0xff),
            Self::Abort(AbortReason(reason)) => [0xff, reason, 0xff, 0xff, 0xff],
        };
        let data = [&head[..], &pgn_bytes(header.pgn)].concat();
        Header { priority: TRANSPORT_PRIORITY, pgn: CONTROL, ..header }.frame(&data)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AbortReason(pub u8);

impl AbortReason {
    pub const TIMEOUT: Self = Self(3);
    pub const BAD_SEQUENCE: Self = Self(7);
}

impl std::fmt::Display for AbortReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let meaning = match self.0 {
            1 => "busy with another connection",
            2 => "out of resources",
            3 => "timeout",
            4 => "clear to send during a transfer",
            5 => "too many retransmissions",
            6 => "unexpected packet",
            7 => "bad sequence number",
            8 => "duplicate sequence number",
            9 => "message too long",
            _ => "other",
        };
        write!(f, "reason {} ({meaning})", self.0)
    }
}
