//! Strings of bits, the lowest of each byte first, and Rice codes in them.

#[inline]
const fn low_bits(value: u64, width: u32) -> u64 {
    value & ((1 << width) - 1)
}

#[derive(Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    pending: u64,
    pending_width: u32,
}

impl BitWriter {
    /// `value` must fit `width`, which is at most 32.
    #[inline]
    pub fn put(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_width;
        self.pending_width += width;
        if self.pending_width >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_width -= 32;
        }
    }

    /// `value` must fit `width`, which is at most 64.
    pub fn put_wide(&mut self, value: u64, width: u32) {
        self.put(low_bits(value, 32), width.min(32));
        self.put(value >> 32, width.saturating_sub(32));
    }

    /// Writes `value >> shift` as that many zeros and a one, and then the bits that were shifted out.
    /// If that takes `escape` zeros or more, this writes only those, and returns false.
    #[inline]
    pub fn put_rice(&mut self, value: u64, shift: u32, escape: u32) -> bool {
        let zeros = value >> shift;
        if zeros >= escape.into() {
            self.put(0, escape);
            return false;
        }
        self.put((low_bits(value, shift) << 1 | 1) << zeros, zeros as u32 + 1 + shift);
        true
    }

    /// Moves the bits to `out`, with a one to mark their end. Returns how many bytes that took.
    pub fn move_to(&mut self, out: &mut Vec<u8>) -> u32 {
        if self.bytes.is_empty() && self.pending_width == 0 {
            return 0;
        }
        let rest = (std::mem::take(&mut self.pending) | 1 << self.pending_width).to_le_bytes();
        let rest = &rest[..=std::mem::take(&mut self.pending_width) as usize / 8];
        let length = self.bytes.len() + rest.len();
        out.append(&mut self.bytes);
        out.extend_from_slice(rest);
        length as u32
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

    /// Returns `None` for an escape.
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
