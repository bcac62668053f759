//! The four kinds of frame, and their bytes.

use std::time::Duration;

use rigd_frames::CanFrame;

use super::{Link, USUAL_PADDING};

pub const CLASSIC_LEN: usize = 8;
pub const CONTINUE: u8 = 0;
pub const WAIT: u8 = 1;
pub const OVERFLOW: u8 = 2;
/// The most that the 12 bits of a first frame can say. Past it they are zero, and 32 bits follow.
const SHORT_FORM_MAX: usize = 0xfff;
const LONGEST_ST_MIN_MS: u8 = 0x7f;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Single(&'a [u8]),
    First {
        len: usize,
        data: &'a [u8],
    },
    /// Its data may end in padding.
    Consecutive {
        index: u8,
        data: &'a [u8],
    },
    Flow {
        status: u8,
        block_size: u8,
        st_min: Duration,
    },
}

impl<'a> Segment<'a> {
    /// Returns `None` for a frame that the standard says to ignore. `bytes` follow its address, and
    /// a classic frame has `classic_len` of them.
    pub fn parse(bytes: &'a [u8], classic_len: usize) -> Option<Self> {
        let (&head, rest) = bytes.split_first()?;
        let low = head & 0x0f;
        match (head >> 4, rest) {
            (0, _) => {
                // A longer frame has its length in the second byte, and a zero in the first.
                let (&len, data) = if bytes.len() <= CLASSIC_LEN {
                    (&low, rest)
                } else {
                    rest.split_first().filter(|_| low == 0)?
                };
                data.get(..len.into()).filter(|data| !data.is_empty()).map(Self::Single)
            }
            (1, _) if bytes.len() < classic_len => None,
            (1, &[0, a, b, c, d, ref data @ ..]) if low == 0 => {
                let len = u32::from_be_bytes([a, b, c, d]) as usize;
                (len > SHORT_FORM_MAX).then_some(Self::First { len, data })
            }
            (1, [len, data @ ..]) => {
                let len = usize::from(u16::from_be_bytes([low, *len]));
                (len > single_capacity(bytes.len())).then_some(Self::First { len, data })
            }
            (2, data) => Some(Self::Consecutive { index: low, data }),
            (3, &[block_size, st_min, ..]) => {
                Some(Self::Flow { status: low, block_size, st_min: st_min_of(st_min) })
            }
            _ => None,
        }
    }

    pub fn frame(self, link: &Link) -> CanFrame {
        let mut bytes = match self {
            Self::Single(data) if data.len() < link.sends_on.room(CLASSIC_LEN) => {
                [&[data.len() as u8], data].concat()
            }
            Self::Single(data) => [&[0, data.len() as u8], data].concat(),
            Self::First { len, data } if len <= SHORT_FORM_MAX => {
                [&(0x1000 | len as u16).to_be_bytes(), data].concat()
            }
            Self::First { len, data } => {
                [&[0x10, 0][..], &(len as u32).to_be_bytes(), data].concat()
            }
            Self::Consecutive { index, data } => [&[0x20 | index], data].concat(),
            Self::Flow { status, block_size, st_min } => {
                vec![0x30 | status, block_size, st_min_code(st_min)]
            }
        };
        bytes.splice(..0, link.sends_on.address);
        // Past eight bytes there are only some lengths, so an FD frame is padded in any case.
        let least = bytes.len().max(if link.padding.is_some() { CLASSIC_LEN } else { 0 });
        let len = (0..=15).filter_map(CanFrame::fd_len).find(|&len| len >= least);
        bytes.resize(len.unwrap_or(least), link.padding.unwrap_or(USUAL_PADDING));
        CanFrame::new(link.sends_on.id, link.format, &bytes).expect("pieces are cut to fit a frame")
    }
}

pub fn single_capacity(frame_len: usize) -> usize {
    if frame_len <= CLASSIC_LEN { frame_len - 1 } else { frame_len - 2 }
}

pub fn first_capacity(frame_len: usize, message_len: usize) -> usize {
    frame_len - if message_len <= SHORT_FORM_MAX { 2 } else { 6 }
}

/// A reserved code counts as the longest pause, as the standard asks.
fn st_min_of(code: u8) -> Duration {
    match code {
        0xf1..=0xf9 => Duration::from_micros(u64::from(code - 0xf0) * 100),
        _ => Duration::from_millis(code.min(LONGEST_ST_MIN_MS).into()),
    }
}

/// The code of the shortest pause that is at least `pause`.
fn st_min_code(pause: Duration) -> u8 {
    match pause.as_micros() {
        micros @ 1..=900 => 0xf0 + micros.div_ceil(100) as u8,
        micros => micros.div_ceil(1000).min(LONGEST_ST_MIN_MS.into()) as u8,
    }
}
