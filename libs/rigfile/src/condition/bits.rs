//! A byte of an id's frames, or some of its bits, compared with a number.

use std::cmp::Ordering;

use rigd_base::Failure;
use rigd_base::values::IdNumber;
use rigd_frames::CanFrame;

use super::words::{comparison, malformed};

#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub id: u32,
    byte: usize,
    mask: u8,
    shift: u32,
    accepted: &'static [Ordering],
    reference: u8,
}

fn small_number(text: &str) -> Option<u8> {
    match text.trim().strip_prefix("0b") {
        Some(digits) => u8::from_str_radix(digits, 2).ok(),
        None => text.parse::<IdNumber>().ok()?.0.try_into().ok(),
    }
}

impl Bits {
    /// `place` is what follows the id in `subject`: `[2]`, `[2].7` or `[2] & 0x0f`.
    pub(super) fn parse(id: u32, subject: &str, place: &str, test: &str) -> Result<Self, Failure> {
        let refuse = |why: &str| malformed(&format!("{subject} {test}"), why);
        let parts = place.strip_prefix('[').and_then(|place| place.split_once(']'));
        let layout = parts.and_then(|(byte, bits)| {
            let byte = small_number(byte).map(usize::from).filter(|&at| at < CanFrame::MAX_LEN)?;
            match bits.trim().split_at_checked(1) {
                None if bits.trim().is_empty() => Some((byte, 0xff, 0)),
                Some((".", bit)) => {
                    small_number(bit).filter(|&bit| bit < 8).map(|bit| (byte, 1, bit))
                }
                Some(("&", mask)) => Some((byte, small_number(mask).filter(|&mask| mask > 0)?, 0)),
                _ => None,
            }
        });
        let (byte, mask, shift) = layout.ok_or_else(|| {
            refuse("a byte is `[0]` to `[63]`, a bit `[2].0` to `[2].7`, and a mask `[2] & 0x0f`")
        })?;
        let (accepted, operand) = comparison(subject, test)?;
        let reference =
            small_number(operand).ok_or_else(|| refuse("a byte is a number from 0 to 0xff"))?;
        let bits = Self { id, byte, mask, shift: shift.into(), accepted, reference };
        match (0..=u8::MAX).any(|value| bits.holds_for(value & mask)) {
            true => Ok(bits),
            false => Err(refuse("these bits can never be so")),
        }
    }

    /// Returns `None` if the frame is too short.
    #[inline]
    pub fn value_in(&self, data: &[u8]) -> Option<u8> {
        Some(data.get(self.byte)? >> self.shift & self.mask)
    }

    #[inline]
    pub fn holds_for(&self, value: u8) -> bool {
        self.accepted.contains(&value.cmp(&self.reference))
    }
}
