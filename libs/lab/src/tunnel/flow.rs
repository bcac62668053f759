//! Sequence numbers and credit for one end of a tunnel, without I/O.
//!
//! A frame begins with two `u64` and a byte: how many bytes its sender has sent before it, how many
//! the receiver may send in all, and whether it is the last. Both counts are absolute, so any later
//! frame shows that data was lost, and makes up for credit that was.

use bytes::{Buf, BufMut, Bytes, BytesMut};

/// An end holds at most this many bytes that its stream has not taken.
const WINDOW: u64 = 512 << 10;
/// A frame carries at most this many bytes.
pub const CHUNK: usize = 64 << 10;
const HEADER: usize = 17;

/// This says why a tunnel has ended before its stream did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cut {
    #[error("a part of the stream was lost on the way")]
    Hole,
    #[error("the other end does not keep to the protocol")]
    Malformed,
    #[error("the other end has left the lab")]
    Left,
    #[error("the other end has fallen silent")]
    Silent,
    #[error("the connection to the lab was lost")]
    Disconnected,
}

pub struct Flow {
    sent: u64,
    /// The other end lets us send this many bytes in all.
    credit: u64,
    received: u64,
    /// We have let the other end send this many bytes in all.
    granted: u64,
    /// The caller takes from here what its stream accepts.
    pub pending: BytesMut,
}

impl Flow {
    pub fn of_opener() -> Self {
        Self { credit: WINDOW, ..Self::of_acceptor() }
    }

    /// It has no credit until the opener's first frame, which shows that the opener listens.
    pub fn of_acceptor() -> Self {
        Self { sent: 0, credit: 0, received: 0, granted: WINDOW, pending: BytesMut::new() }
    }

    pub const fn is_established(&self) -> bool {
        self.credit > 0
    }

    /// Says how many bytes the next frame may carry.
    pub fn room(&self) -> usize {
        (self.credit - self.sent).min(CHUNK as u64) as usize
    }

    fn grantable(&self) -> u64 {
        self.received - self.pending.len() as u64 + WINDOW
    }

    /// Says whether enough has been taken to be worth a frame with nothing but credit.
    pub fn owes_credit(&self) -> bool {
        self.grantable() - self.granted >= WINDOW / 4
    }

    pub fn frame(&mut self, data: &[u8], is_last: bool) -> Bytes {
        self.granted = self.grantable();
        let mut frame = BytesMut::with_capacity(HEADER + data.len());
        frame.put_u64(self.sent);
        frame.put_u64(self.granted);
        frame.put_u8(is_last.into());
        frame.put_slice(data);
        self.sent += data.len() as u64;
        frame.freeze()
    }

    /// Says whether the frame was the last.
    pub fn receive(&mut self, mut frame: &[u8]) -> Result<bool, Cut> {
        if frame.len() < HEADER {
            return Err(Cut::Malformed);
        }
        let (offset, credit, is_last) = (frame.get_u64(), frame.get_u64(), frame.get_u8() != 0);
        if offset != self.received {
            return Err(Cut::Hole);
        }
        if offset + frame.len() as u64 > self.granted {
            return Err(Cut::Malformed);
        }
        self.received += frame.len() as u64;
        self.credit = self.credit.max(credit);
        self.pending.put_slice(frame);
        Ok(is_last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_later_frame_shows_a_lost_one_and_nothing_after_the_hole_is_delivered() {
        for (data, is_last) in [(&b"c"[..], false), (&[], false), (&[], true)] {
            let (mut near, mut far) = (Flow::of_opener(), Flow::of_acceptor());
            assert_eq!(far.receive(&near.frame(b"a", false)), Ok(false));
            near.frame(b"b", false);
            assert_eq!(far.receive(&near.frame(data, is_last)), Err(Cut::Hole));
            assert_eq!(&far.pending[..], b"a");
        }
    }

    #[test]
    fn a_doubled_frame_is_not_delivered_twice() {
        let (mut near, mut far) = (Flow::of_opener(), Flow::of_acceptor());
        let frame = near.frame(b"flash", false);
        assert_eq!([far.receive(&frame), far.receive(&frame)], [Ok(false), Err(Cut::Hole)]);
    }

    #[test]
    fn a_sender_waits_for_its_reader_and_lost_credit_comes_again() {
        let (mut near, mut far) = (Flow::of_opener(), Flow::of_acceptor());
        while near.room() > 0 {
            far.receive(&near.frame(&vec![0; near.room()], false)).unwrap();
        }
        assert_eq!((far.pending.len() as u64, far.owes_credit()), (WINDOW, false));
        far.pending.clear();
        assert!(far.owes_credit());
        far.frame(&[], false);
        near.receive(&far.frame(&[], false)).unwrap();
        assert_eq!(near.room(), CHUNK);
    }

    #[test]
    fn a_short_frame_or_one_past_the_credit_is_refused() {
        let mut far = Flow::of_acceptor();
        let flood = Flow::of_opener().frame(&vec![0; WINDOW as usize + 1], false);
        assert_eq!([far.receive(b"x"), far.receive(&flood)], [Err(Cut::Malformed); 2]);
    }
}
