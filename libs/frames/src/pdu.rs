//! The data that signals are read from, whatever has carried it.

use crate::event::{Body, Event};
use crate::frame::{CanFrame, CanId, FrameFormat};
use crate::origin::Origin;

/// A protocol data unit: the data of one message, of any length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pdu<'a> {
    pub id: CanId,
    pub data: &'a [u8],
    pub origin: Origin,
}

impl CanFrame {
    /// The PDU that the frame carries. Remote frames and error frames carry none.
    #[inline]
    pub fn pdu(&self, origin: Origin) -> Option<Pdu<'_>> {
        match self.format() {
            FrameFormat::Remote | FrameFormat::Error => None,
            _ => Some(Pdu { id: self.id(), data: self.data(), origin }),
        }
    }
}

impl Event {
    /// The PDU that the event carries, if it is a data frame.
    #[inline]
    pub fn pdu(&self) -> Option<Pdu<'_>> {
        match &self.body {
            Body::Can { frame, origin } => frame.pdu(*origin),
            _ => None,
        }
    }
}
