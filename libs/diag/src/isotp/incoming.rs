//! A message of several frames that is being received.

use rigd_frames::MonoTime;

use super::{Link, ReceiveError};

#[derive(Clone, Debug)]
pub struct Incoming {
    pub data: Vec<u8>,
    pub len: usize,
    /// The length of the first frame, which every frame but the last must have too.
    frame_len: usize,
    consecutive_frames: usize,
    /// This is `None` while the sender is waiting for our flow control.
    waiting_since: Option<MonoTime>,
}

impl Incoming {
    pub fn new(len: usize, data: &[u8], frame_len: usize) -> Self {
        Self { data: data.to_vec(), len, frame_len, consecutive_frames: 0, waiting_since: None }
    }

    pub fn is_whole(&self) -> bool {
        self.data.len() == self.len
    }

    pub fn deadline(&self, link: &Link) -> Option<MonoTime> {
        self.waiting_since.map(|since| since + link.timeout + link.st_min)
    }

    pub fn wait_from(&mut self, time: MonoTime) {
        self.waiting_since = Some(time);
    }

    pub fn append(&mut self, index: u8, data: &[u8], time: MonoTime) -> Result<(), ReceiveError> {
        let expected = ((self.consecutive_frames + 1) & 0x0f) as u8;
        if index != expected {
            return Err(ReceiveError::Sequence { expected, got: index });
        }
        let (missing, room) = (self.len - self.data.len(), self.frame_len - 1);
        let expected = missing.min(room);
        if data.len() < expected || (data.len() > room && missing > room) {
            return Err(ReceiveError::FrameLength { expected, got: data.len() });
        }
        self.data.extend(&data[..expected]);
        self.consecutive_frames += 1;
        self.wait_from(time);
        Ok(())
    }

    /// Whether the last frame ended a block. The sender then waits for us, so our own timeout
    /// rests until [`Self::wait_from`].
    pub fn ends_block(&mut self, block_size: u8) -> bool {
        let ends = block_size > 0 && self.consecutive_frames.is_multiple_of(block_size.into());
        if ends {
            self.waiting_since = None;
        }
        ends
    }
}
