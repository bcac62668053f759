//! Strings of bits, the lowest of each byte first, and Rice codes in them.

#[inline]
const fn low_bits(value: u64, width: u32) -> u64 {
    value & ((1 << width) - 1)
}

/// The Rice code of `value`, and its width: `value >> shift` as that many zeros and a one, and then
/// the bits that were shifted out. There is none if it would take `escape` zeros or more.
#[inline]
pub const fn rice(value: u64, shift: u32, escape: u32) -> Option<(u64, u32)> {
    let zeros = value >> shift;
    if zeros >= escape as u64 {
        return None;
    }
    Some(((2 * (value - (zeros << shift)) + 1) << zeros, zeros as u32 + 1 + shift))
}

#[derive(Default)]
pub struct BitWriter {
    words: Vec<u64>,
    pending: u64,
    pending_width: u32,
}

impl BitWriter {
    /// `value` must fit `width`, which is at most 64.
    #[inline(always)]
    pub fn put(&mut self, value: u64, width: u32) {
        let before = self.pending_width;
        self.pending |= value << before;
        self.pending_width += width;
        if self.pending_width >= 64 {
            self.words.push(self.pending);
            self.pending = value >> 1 >> (63 - before);
            self.pending_width -= 64;
        }
    }

    /// Moves the bits to `out`, with a one to mark their end. Returns how many bytes that took.
    pub fn move_to(&mut self, out: &mut Vec<u8>) -> u32 {
        if self.words.is_empty() && self.pending_width == 0 {
            return 0;
        }
        let (before, width) = (out.len(), std::mem::take(&mut self.pending_width));
        self.words.drain(..).for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
        let rest = (std::mem::take(&mut self.pending) | 1 << width).to_le_bytes();
        out.extend_from_slice(&rest[..=width as usize / 8]);
        (out.len() - before) as u32
    }
}

/// It reads zeros past the end of its bytes.
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
    end: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let last = bytes.last().and_then(|byte| byte.checked_ilog2());
        let end = last.map_or(0, |mark| 8 * (bytes.len() - 1) + mark as usize);
        Self { bytes, position: 0, end }
    }

    #[inline]
    pub const fn has_more(&self) -> bool {
        self.position < self.end
    }

    pub const fn has_overrun(&self) -> bool {
        self.position > self.end
    }

    /// Returns the next 57 bits at least.
    #[inline]
    fn peek(&self) -> u64 {
        let first = self.position / 8;
        let word = match self.bytes.get(first..first + 8) {
            Some(bytes) => u64::from_le_bytes(bytes.try_into().expect("they are eight")),
            None => last_word(self.bytes, first),
        };
        word >> (self.position % 8)
    }

    #[inline]
    pub fn take(&mut self, width: u32) -> u64 {
        let value = low_bits(self.peek(), width);
        self.position += width as usize;
        value
    }

    #[inline]
    pub fn take_wide(&mut self, width: u32) -> u64 {
        self.take(width.min(32)) | self.take(width.clamp(32, 64) - 32) << 32
    }

    /// Reads what [`rice`] makes, or else `escape` zeros.
    #[inline]
    pub fn take_rice(&mut self, shift: u32, escape: u32) -> Option<u64> {
        let bits = self.peek();
        let zeros = bits.trailing_zeros();
        if zeros >= escape {
            self.position += escape as usize;
            return None;
        }
        self.position += (zeros + 1 + shift) as usize;
        Some(u64::from(zeros) << shift | low_bits(bits >> (zeros + 1), shift))
    }
}

#[cold]
fn last_word(bytes: &[u8], first: usize) -> u64 {
    bytes.iter().skip(first).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
