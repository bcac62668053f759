//! ISO-TP: messages of many frames, paced by their receiver.

mod incoming;
mod outgoing;
mod segment;

use std::collections::VecDeque;
use std::time::Duration;

use incoming::Incoming;
use outgoing::Outgoing;
use rigd_base::limits;
use rigd_frames::{CanFrame, CanId, FrameFormat, MonoTime};
use segment::Segment;

use crate::transport::{Event, Transport};

/// ISO 15765-2 recommends this byte for padding, since it needs no stuff bits.
pub const USUAL_PADDING: u8 = 0xcc;

/// The frames that go one way: their id, and with extended or mixed addressing their first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub id: CanId,
    pub address: Option<u8>,
}

impl Endpoint {
    /// The bytes after the address, if `frame` is one of these.
    fn payload(self, frame: &CanFrame) -> Option<&[u8]> {
        let has_data = frame.is_fd() || frame.format() == FrameFormat::Classic;
        frame
            .data()
            .strip_prefix(self.address.as_slice())
            .filter(|_| has_data && frame.id() == self.id)
    }

    /// How many of `len` bytes the address leaves.
    fn room(self, len: usize) -> usize {
        len - self.address.as_slice().len()
    }

    fn segment(self, frame: &CanFrame) -> Option<Segment<'_>> {
        Segment::parse(self.payload(frame)?, self.room(segment::CLASSIC_LEN))
    }

    /// The message in `frame`, if that is a single frame of these.
    pub fn single(self, frame: &CanFrame) -> Option<&[u8]> {
        if let Segment::Single(data) = self.segment(frame)? { Some(data) } else { None }
    }
}

/// The settings of one end of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub sends_on: Endpoint,
    pub listens_on: Endpoint,
    pub format: FrameFormat,
    pub padding: Option<u8>,
    /// This end asks the other to keep to `block_size` and `st_min`.
    pub block_size: u8,
    pub st_min: Duration,
    pub timeout: Duration,
}

impl Link {
    fn frame_len(&self) -> usize {
        let is_classic = self.format == FrameFormat::Classic;
        self.sends_on.room(if is_classic { segment::CLASSIC_LEN } else { CanFrame::MAX_LEN })
    }

    /// The longest message that fits one frame.
    pub fn single_capacity(&self) -> usize {
        segment::single_capacity(self.frame_len())
    }

    pub fn single_frame(&self, message: &[u8]) -> CanFrame {
        Segment::Single(message).frame(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error("no flow control came after {sent} of {len} bytes")]
    NoFlowControl { sent: usize, len: usize },
    #[error("the receiver has no room for {len} bytes (flow control said overflow)")]
    Overflow { len: usize },
    #[error("flow control said wait more than {} times in a row", limits::ISOTP_WAITS)]
    KeptWaiting,
    #[error("flow control has the unknown status {0}")]
    FlowStatus(u8),
    #[error("a message has 1 to {max} bytes, not {0}", max = limits::UDS_BYTES)]
    Length(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReceiveError {
    #[error("it stopped after {received} of {len} bytes")]
    Stalled { received: usize, len: usize },
    #[error("consecutive frame {got} came where {expected} was due")]
    Sequence { expected: u8, got: u8 },
    #[error("a consecutive frame has {got} bytes of data where {expected} were due")]
    FrameLength { expected: usize, got: usize },
    #[error("a new message began after {received} of {len} bytes")]
    Superseded { received: usize, len: usize },
    #[error("it has {0} bytes, and the limit is {max}", max = limits::UDS_BYTES)]
    TooLong(usize),
}

#[derive(Clone, Debug)]
pub struct IsoTp {
    link: Link,
    outgoing: Option<Outgoing>,
    incoming: Option<Incoming>,
    /// The status of the flow control that is owed, and since when.
    flow: Option<(u8, MonoTime)>,
    /// Whether the frame that `poll` gave last was a flow control.
    gave_flow: bool,
    events: VecDeque<Event<SendError, ReceiveError>>,
}

impl IsoTp {
    pub fn new(link: Link) -> Self {
        let events = VecDeque::new();
        Self { link, outgoing: None, incoming: None, flow: None, gave_flow: false, events }
    }

    fn append(&mut self, index: u8, data: &[u8], time: MonoTime) {
        let Some(incoming) = &mut self.incoming else { return };
        match incoming.append(index, data, time) {
            Err(error) => self.give_up_receiving(error),
            Ok(()) if incoming.is_whole() => {
                self.flow = None;
                self.events.extend(self.incoming.take().map(|whole| Event::Received(whole.data)));
            }
            Ok(()) if incoming.ends_block(self.link.block_size) => {
                self.flow = Some((segment::CONTINUE, time));
            }
            Ok(()) => {}
        }
    }

    fn expire(&mut self, now: MonoTime) {
        if let Some(error) =
            self.outgoing.as_ref().and_then(|outgoing| outgoing.overdue(&self.link, now))
        {
            self.give_up_sending(error);
        }
        if let Some(incoming) = &self.incoming
            && incoming.deadline(&self.link).is_some_and(|deadline| deadline <= now)
        {
            let (received, len) = (incoming.data.len(), incoming.len);
            self.give_up_receiving(ReceiveError::Stalled { received, len });
        }
    }

    fn supersede(&mut self) {
        if let Some(Incoming { data, len, .. }) = &self.incoming {
            self.give_up_receiving(ReceiveError::Superseded { received: data.len(), len: *len });
        }
    }

    fn give_up_sending(&mut self, error: SendError) {
        self.outgoing = None;
        self.events.push_back(Event::NotSent(error));
    }

    fn give_up_receiving(&mut self, error: ReceiveError) {
        self.flow = None;
        self.events.extend(self.incoming.take().map(|part| Event::NotReceived(error, part.data)));
    }
}

impl Transport for IsoTp {
    type Frame = CanFrame;
    type SendError = SendError;
    type ReceiveError = ReceiveError;

    fn send(&mut self, message: Vec<u8>, now: MonoTime) {
        self.outgoing = None;
        if (1..=limits::UDS_BYTES).contains(&message.len()) {
            self.outgoing = Some(Outgoing::new(message, now));
        } else {
            self.events.push_back(Event::NotSent(SendError::Length(message.len())));
        }
    }

    fn hears(&self, frame: &CanFrame) -> bool {
        self.link.listens_on.payload(frame).is_some()
    }

    fn receive(&mut self, frame: &CanFrame, time: MonoTime) {
        let Some(segment) = self.link.listens_on.segment(frame) else { return };
        self.expire(time);
        match segment {
            Segment::Single(data) => {
                self.supersede();
                self.events.push_back(Event::Received(data.to_vec()));
            }
            Segment::First { len, data } => {
                self.supersede();
                if len > limits::UDS_BYTES {
                    self.flow = Some((segment::OVERFLOW, time));
                    let refused = Event::NotReceived(ReceiveError::TooLong(len), data.to_vec());
                    self.events.push_back(refused);
                } else {
                    self.flow = Some((segment::CONTINUE, time));
                    self.incoming = Some(Incoming::new(
                        len,
                        data,
                        self.link.listens_on.room(frame.data().len()),
                    ));
                }
            }
            Segment::Consecutive { index, data } => self.append(index, data, time),
            Segment::Flow { status, block_size, st_min } => {
                let Some(outgoing) = &mut self.outgoing else { return };
                if let Err(error) = outgoing.flow(status, block_size, st_min, time) {
                    self.give_up_sending(error);
                }
            }
        }
    }

    fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        self.expire(now);
        if let Some((status, _)) = self.flow.take() {
            self.gave_flow = true;
            self.confirm(now);
            let (block_size, st_min) = (self.link.block_size, self.link.st_min);
            return Some(Segment::Flow { status, block_size, st_min }.frame(&self.link));
        }
        let outgoing = self.outgoing.as_mut()?;
        let frame = outgoing.poll(&self.link, now)?;
        self.gave_flow = false;
        if outgoing.is_done() {
            self.outgoing = None;
            self.events.push_back(Event::Sent);
        }
        Some(frame)
    }

    fn confirm(&mut self, time: MonoTime) {
        match (self.gave_flow, &mut self.incoming, &mut self.outgoing) {
            (true, Some(incoming), _) => incoming.wait_from(time),
            (false, _, Some(outgoing)) => outgoing.confirm(time),
            _ => {}
        }
    }

    fn next_due(&self) -> Option<MonoTime> {
        let flow = self.flow.map(|(_, since)| since);
        let incoming = self.incoming.as_ref().and_then(|incoming| incoming.deadline(&self.link));
        let outgoing = self.outgoing.as_ref().map(|outgoing| outgoing.next_due(&self.link));
        [flow, incoming, outgoing].into_iter().flatten().min()
    }

    fn next_event(&mut self) -> Option<Event<SendError, ReceiveError>> {
        self.events.pop_front()
    }

    fn is_sending(&self) -> bool {
        self.outgoing.is_some()
    }

    fn is_receiving(&self) -> bool {
        self.incoming.is_some()
    }

    fn first_byte(&self, frame: &CanFrame) -> Option<u8> {
        match self.link.sends_on.segment(frame)? {
            Segment::Single(data) | Segment::First { data, .. } => data.first().copied(),
            Segment::Consecutive { .. } | Segment::Flow { .. } => None,
        }
    }

    fn reset(&mut self) {
        *self = Self::new(self.link);
    }

    fn tells_sender(error: &ReceiveError) -> bool {
        matches!(error, ReceiveError::TooLong(_))
    }
}
