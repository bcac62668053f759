//! The transport of a tester whose frames are whole messages, as those of DoIP are.

use std::collections::VecDeque;

use rigd_frames::MonoTime;

use crate::isotp::{ReceiveError, SendError};
use crate::transport::{Event, Transport};

#[derive(Clone, Debug, Default)]
pub struct Whole {
    outgoing: Option<Vec<u8>>,
    events: VecDeque<Event<SendError, ReceiveError>>,
}

/// It never fails. It has the errors of ISO-TP so that an outcome is the same over both.
impl Transport for Whole {
    type Frame = Vec<u8>;
    type SendError = SendError;
    type ReceiveError = ReceiveError;

    fn send(&mut self, message: Vec<u8>, _: MonoTime) {
        self.outgoing = Some(message);
    }

    fn hears(&self, _: &Vec<u8>) -> bool {
        true
    }

    fn receive(&mut self, message: &Vec<u8>, _: MonoTime) {
        self.events.push_back(Event::Received(message.clone()));
    }

    fn poll(&mut self, _: MonoTime) -> Option<Vec<u8>> {
        self.outgoing.take().inspect(|_| self.events.push_back(Event::Sent))
    }

    fn confirm(&mut self, _: MonoTime) {}

    fn next_due(&self) -> Option<MonoTime> {
        None
    }

    fn next_event(&mut self) -> Option<Event<SendError, ReceiveError>> {
        self.events.pop_front()
    }

    fn is_sending(&self) -> bool {
        self.outgoing.is_some()
    }

    fn is_receiving(&self) -> bool {
        false
    }

    fn reset(&mut self) {
        *self = Self::default();
    }

    fn first_byte(&self, message: &Vec<u8>) -> Option<u8> {
        message.first().copied()
    }

    fn tells_sender(_: &ReceiveError) -> bool {
        false
    }
}
