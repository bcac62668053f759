//! One frame of a log.

use std::fmt;

use rigd_frames::j1939::{Broken, Reassembler};
use rigd_frames::{
    Body, CanFrame, CanId, Event, FrameError, FrameFormat, MonoTime, Name, Origin, Pdu, Seq,
    WallOffset, WallTime,
};

use crate::time;

/// Linux's `CAN_ERR_BUSERROR`.
const BUS_ERROR_CLASS: u32 = 0x80;

pub(crate) const MAX_CHANNELS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Channel {
    Name(Name),
    /// Vector's channel 1 is 0 here, as in python-can.
    Number(u16),
}

impl Channel {
    /// Characters that are not safe in a name become `_`.
    pub(crate) fn named(text: &[u8]) -> Self {
        if let Some(number) = crate::words::number(text, 10).and_then(|n| n.try_into().ok()) {
            return Self::Number(number);
        }
        let safe = |&byte: &u8| match byte {
            b'-' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte),
            _ => '_',
        };
        // Long names are paths, which differ at the end.
        let tail = &text[text.len().saturating_sub(Name::MAX_LEN)..];
        Name::try_from(tail.iter().map(safe).collect::<String>())
            .map_or(Self::Number(0), Self::Name)
    }

    pub(crate) const fn from_vector(number: u16) -> Self {
        Self::Number(number.saturating_sub(1))
    }

    /// The channel's name in the formats that have no numbers for channels.
    pub(crate) fn to_name(&self) -> Name {
        match self {
            Self::Name(name) => name.clone(),
            Self::Number(number) => format!("can{number}").try_into().expect("it is a short word"),
        }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Rx,
    Tx,
}

impl Direction {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Rx => "rx",
            Self::Tx => "tx",
        }
    }

    pub(crate) const fn sent(sent: bool) -> Self {
        if sent { Self::Tx } else { Self::Rx }
    }

    pub(crate) fn from_word(word: &[u8]) -> Option<Self> {
        [Self::Rx, Self::Tx]
            .into_iter()
            .find(|way| word.eq_ignore_ascii_case(way.name().as_bytes()))
    }
}

/// Vector's logs can mark a remote or an error frame as FD, which no frame on a bus is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FdMark {
    pub brs: bool,
    pub esi: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// In ASC, this counts from the start of measurement.
    pub time: WallTime,
    pub channel: Channel,
    pub frame: CanFrame,
    pub direction: Direction,
    /// Only a remote or an error frame has such a mark.
    pub fd_mark: Option<FdMark>,
}

impl Record {
    #[inline]
    pub const fn new(
        time: WallTime,
        channel: Channel,
        frame: CanFrame,
        direction: Direction,
    ) -> Self {
        Self { time, channel, frame, direction, fd_mark: None }
    }

    pub fn of_event(event: &Event, frame: CanFrame, origin: Origin) -> Self {
        let direction = Direction::sent(origin != Origin::Device);
        Self::new(event.wall_time(), Channel::Name(event.resource.clone()), frame, direction)
    }

    #[inline]
    pub(crate) fn to_event(&self, seq: Seq, bus: Name) -> Event {
        Event {
            seq,
            time: MonoTime::from_micros(self.time.as_micros()),
            wall_offset: WallOffset::default(),
            resource: bus,
            body: Body::Can { frame: self.frame, origin: self.origin() },
        }
    }

    /// A log does not say which program sent a frame, so a sent one counts as local.
    pub const fn origin(&self) -> Origin {
        if matches!(self.direction, Direction::Tx) { Origin::Local } else { Origin::Device }
    }

    #[inline]
    pub fn pdu(&self) -> Option<Pdu<'_>> {
        self.frame.pdu(self.origin())
    }

    /// Shows the frame to `transfers`, and gives the long J1939 message that it ends.
    #[inline]
    pub fn add_to<'a>(
        &self,
        transfers: &'a mut Reassembler<Channel>,
    ) -> Option<Result<Pdu<'a>, Broken>> {
        transfers.add(&self.channel, self.pdu()?, MonoTime::from_micros(self.time.as_micros()))
    }

    /// The flags of an FD frame, or of one that its log marks so.
    #[inline]
    pub const fn fd(&self) -> Option<FdMark> {
        match self.frame.format() {
            FrameFormat::Fd { brs, esi } => Some(FdMark { brs, esi }),
            _ => self.fd_mark,
        }
    }

    /// The nearest frame that Linux has, for the formats that are built on its layout.
    pub(crate) fn socketcan_frame(&self) -> Result<CanFrame, FrameError> {
        let (frame, id) = (&self.frame, self.frame.id());
        // Vector and PEAK give an error frame the id of the frame that broke, or none: not a class.
        let has_class = !id.is_extended() && matches!(self.channel, Channel::Name(_));
        if frame.format() == FrameFormat::Error && !has_class {
            CanFrame::new(CanId::new(BUS_ERROR_CLASS, false)?, FrameFormat::Error, &[0; 8])
        } else {
            Ok(self.widened_frame().unwrap_or(*frame))
        }
    }

    /// The frame with an extended id, if it has a standard one that no bus could carry.
    #[inline]
    pub(crate) fn widened_frame(&self) -> Option<CanFrame> {
        let id = self.frame.id();
        id.is_too_wide().then(|| self.frame.with_id(CanId::as_logged(id.number(), true)))
    }

    #[inline]
    fn flags(&self) -> [(&'static str, bool); 5] {
        [
            ("extended", self.frame.id().is_extended()),
            ("remote", self.frame.format() == FrameFormat::Remote),
            ("error", self.frame.format() == FrameFormat::Error),
            ("fd", self.fd().is_some()),
            ("brs", self.fd().is_some_and(|fd| fd.brs)),
        ]
    }

    /// Appends the fields of its JSON object, without the braces.
    pub fn write_json_fields(&self, out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        out.extend_from_slice(b"\"timestamp\":");
        time::write_seconds(out, self.time);
        out.extend_from_slice(b",\"channel\":");
        match &self.channel {
            // No character of a name needs an escape.
            Channel::Name(name) => {
                out.push(b'"');
                out.extend_from_slice(name.as_bytes());
                out.push(b'"');
            }
            Channel::Number(number) => out.extend_from_slice(digits.format(*number).as_bytes()),
        }
        out.extend_from_slice(b",\"id\":");
        out.extend_from_slice(digits.format(self.frame.id().number()).as_bytes());
        if self.frame.format() == FrameFormat::Classic && !self.frame.id().is_extended() {
            out.extend_from_slice(
                br#","extended":false,"remote":false,"error":false,"fd":false,"brs":false"#,
            );
        } else {
            for (name, set) in self.flags() {
                out.extend_from_slice(b",\"");
                out.extend_from_slice(name.as_bytes());
                out.extend_from_slice(if set { b"\":true" } else { b"\":false" });
            }
        }
        out.extend_from_slice(match self.direction {
            Direction::Rx => br#","direction":"rx","data":""#,
            Direction::Tx => br#","direction":"tx","data":""#,
        });
        let start = out.len();
        out.resize(start + 2 * self.frame.data().len(), 0);
        hex::encode_to_slice(self.frame.data(), &mut out[start..]).expect("the room is exact");
        out.push(b'"');
    }
}

/// What stands for an error frame of which a log tells nothing more. The id is python-can's choice.
pub(crate) fn bare_error_frame() -> CanFrame {
    CanFrame::new(CanId::as_logged(0, true), FrameFormat::Error, &[]).expect("it has no data")
}
