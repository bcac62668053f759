//! ISO-TP with normal addressing: messages of many frames, paced by their receiver.

mod incoming;
mod outgoing;
mod pdu;

use std::collections::VecDeque;
use std::time::Duration;

use incoming::Incoming;
use outgoing::Outgoing;
use pdu::Pdu;
use rigd_base::limits;
use rigd_frames::{CanFrame, CanId, FrameFormat, MonoTime};

use crate::config::UdsConfig;

/// One end of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub sends_on: CanId,
    pub listens_on: CanId,
    pub format: FrameFormat,
    pub padding: Option<u8>,
    /// This and `st_min` are what this end asks of the other.
    pub block_size: u8,
    pub st_min: Duration,
    pub timeout: Duration,
}

impl Link {
    pub fn tester(config: &UdsConfig) -> Self {
        let [sends_on, listens_on] = config.ids();
        let fd = FrameFormat::Fd { brs: config.brs, esi: false };
        Self {
            sends_on,
            listens_on,
            format: if config.fd { fd } else { FrameFormat::Classic },
            padding: config.padding.0,
            block_size: config.block_size,
            st_min: config.st_min.0,
            timeout: config.frame_timeout.0,
        }
    }

    pub fn ecu(config: &UdsConfig) -> Self {
        let tester = Self::tester(config);
        Self { sends_on: tester.listens_on, listens_on: tester.sends_on, ..tester }
    }

    /// Whether `frame` is addressed to this end.
    pub fn hears(&self, frame: &CanFrame) -> bool {
        frame.id() == self.listens_on && (frame.is_fd() || frame.format() == FrameFormat::Classic)
    }

    fn frame_len(&self) -> usize {
        if self.format == FrameFormat::Classic { pdu::CLASSIC_LEN } else { CanFrame::MAX_LEN }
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The last frame of a message has been handed out.
    Sent,
    NotSent(SendError),
    Received(Vec<u8>),
    /// With as much of the message as had come.
    NotReceived(ReceiveError, Vec<u8>),
}

/// The first byte of the message that `frame` begins, if it begins one.
pub fn first_byte(frame: &CanFrame) -> Option<u8> {
    match Pdu::parse(frame.data())? {
        Pdu::Single(data) | Pdu::First { data, .. } => data.first().copied(),
        Pdu::Consecutive { .. } | Pdu::Flow { .. } => None,
    }
}

/// Sends and receives at the same time, one message each way.
#[derive(Clone, Debug)]
pub struct Transport {
    link: Link,
    outgoing: Option<Outgoing>,
    incoming: Option<Incoming>,
    /// The status of the flow control that is owed, and since when.
    flow: Option<(u8, MonoTime)>,
    /// Whether the frame that `poll` gave last was a flow control.
    gave_flow: bool,
    events: VecDeque<Event>,
}

impl Transport {
    pub fn new(link: Link) -> Self {
        let events = VecDeque::new();
        Self { link, outgoing: None, incoming: None, flow: None, gave_flow: false, events }
    }

    /// Starts to send `message`, in place of one that is under way.
    pub fn send(&mut self, message: Vec<u8>, now: MonoTime) {
        self.outgoing = None;
        if (1..=limits::UDS_BYTES).contains(&message.len()) {
            self.outgoing = Some(Outgoing::new(message, now));
        } else {
            self.events.push_back(Event::NotSent(SendError::Length(message.len())));
        }
    }

    /// Takes a frame that was on the bus at `time`. One of another id, or malformed, is ignored.
    pub fn receive(&mut self, frame: &CanFrame, time: MonoTime) {
        let Some(pdu) = self.link.hears(frame).then(|| Pdu::parse(frame.data())).flatten() else {
            return;
        };
        self.expire(time);
        match pdu {
            Pdu::Single(data) => {
                self.supersede();
                self.events.push_back(Event::Received(data.to_vec()));
            }
            Pdu::First { len, data } => {
                self.supersede();
                if len > limits::UDS_BYTES {
                    self.flow = Some((pdu::OVERFLOW, time));
                    let refused = Event::NotReceived(ReceiveError::TooLong(len), data.to_vec());
                    self.events.push_back(refused);
                } else {
                    self.flow = Some((pdu::CONTINUE, time));
                    self.incoming = Some(Incoming::new(len, data, frame.data().len()));
                }
            }
            Pdu::Consecutive { index, data } => self.append(index, data, time),
            Pdu::Flow { status, block_size, st_min } => {
                let Some(outgoing) = &mut self.outgoing else { return };
                if let Err(error) = outgoing.flow(status, block_size, st_min, time) {
                    self.give_up_sending(error);
                }
            }
        }
    }

    /// The next frame to send, if one is due. Every frame up to `now` must have been received,
    /// because this is also where a wait runs out.
    pub fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        self.expire(now);
        if let Some((status, _)) = self.flow.take() {
            self.gave_flow = true;
            self.confirm(now);
            let (block_size, st_min) = (self.link.block_size, self.link.st_min);
            return Some(Pdu::Flow { status, block_size, st_min }.frame(&self.link));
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

    /// The frame that `poll` gave last reached the bus only at `time`. Pauses and waits count
    /// from then.
    pub fn confirm(&mut self, time: MonoTime) {
        match (self.gave_flow, &mut self.incoming, &mut self.outgoing) {
            (true, Some(incoming), _) => incoming.wait_from(time),
            (false, _, Some(outgoing)) => outgoing.confirm(time),
            _ => {}
        }
    }

    pub fn next_due(&self) -> Option<MonoTime> {
        let flow = self.flow.map(|(_, since)| since);
        let incoming = self.incoming.as_ref().and_then(|incoming| incoming.deadline(&self.link));
        let outgoing = self.outgoing.as_ref().map(|outgoing| outgoing.next_due(&self.link));
        [flow, incoming, outgoing].into_iter().flatten().min()
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn is_sending(&self) -> bool {
        self.outgoing.is_some()
    }

    pub fn is_receiving(&self) -> bool {
        self.incoming.is_some()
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
                self.flow = Some((pdu::CONTINUE, time));
            }
            Ok(()) => {}
        }
    }

    fn expire(&mut self, now: MonoTime) {
        if let Some(error) = self.outgoing.as_ref().and_then(|it| it.overdue(&self.link, now)) {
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
