//! What UDS needs of a protocol that carries its messages.

use std::fmt::Debug;

use rigd_frames::MonoTime;

/// One end of a connection. It cuts messages into frames and joins frames into messages, one
/// message each way at a time.
pub trait Transport {
    type Frame;
    type SendError: Clone + Debug;
    type ReceiveError: Clone + Debug;

    /// Starts to send `message`, in place of one that is under way.
    fn send(&mut self, message: Vec<u8>, now: MonoTime);

    /// Whether `frame` is addressed to this end.
    fn hears(&self, frame: &Self::Frame) -> bool;

    /// Takes a frame that came at `time`. One that is malformed, or for another end, is ignored.
    fn receive(&mut self, frame: &Self::Frame, time: MonoTime);

    /// The next frame to send, if one is due. Every frame up to `now` must have been received,
    /// because this is also where a wait runs out.
    fn poll(&mut self, now: MonoTime) -> Option<Self::Frame>;

    /// Tells that the frame which `poll` gave last went out only at `time`. Pauses and waits count
    /// from then.
    fn confirm(&mut self, time: MonoTime);

    fn next_due(&self) -> Option<MonoTime>;

    fn next_event(&mut self) -> Option<Event<Self::SendError, Self::ReceiveError>>;

    fn is_sending(&self) -> bool;

    fn is_receiving(&self) -> bool;

    /// Drops all that is under way.
    fn reset(&mut self);

    /// The first byte of the message that `frame` begins, if it begins one and is addressed as those
    /// of this end are.
    fn first_byte(&self, frame: &Self::Frame) -> Option<u8>;

    /// Whether `poll` has a frame that tells the sender of this error.
    fn tells_sender(error: &Self::ReceiveError) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event<SendError, ReceiveError> {
    /// The last frame of a message has been handed out.
    Sent,
    NotSent(SendError),
    Received(Vec<u8>),
    /// The bytes are as much of the message as had come.
    NotReceived(ReceiveError, Vec<u8>),
}
