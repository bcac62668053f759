//! Where a signal's bits lie in a frame.

use rigd_frames::CanFrame;

/// A field of 64 bits that starts inside a byte touches nine, so reads take sixteen.
const WINDOW: usize = size_of::<u128>();

/// A frame's data with zeros after it, so that any field is one load and one shift.
pub(crate) struct Payload {
    bytes: [u8; CanFrame::MAX_LEN + WINDOW],
    len: usize,
}

impl Payload {
    #[inline]
    pub fn new(data: &[u8]) -> Self {
        let len = data.len().min(CanFrame::MAX_LEN);
        let mut bytes = [0; CanFrame::MAX_LEN + WINDOW];
        bytes[..len].copy_from_slice(&data[..len]);
        Self { bytes, len }
    }

    pub fn data(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    mask: u64,
    first_byte: u8,
    end_byte: u8,
    /// The position of the least significant bit within the window at `first_byte`.
    shift: u8,
    bits: u8,
    big_endian: bool,
}

impl Field {
    /// `start` is the least significant bit of a little-endian field, and the most significant of
    /// a big-endian one. `None` if it has no bits, over 64, or ends past the longest frame.
    pub fn new(start: u32, bits: u32, big_endian: bool) -> Option<Self> {
        if !(1..=64).contains(&bits) {
            return None;
        }
        let skipped = if big_endian { 7 - start % 8 } else { start % 8 };
        let end_byte = start / 8 + (skipped + bits).div_ceil(8);
        (end_byte as usize <= CanFrame::MAX_LEN).then(|| Self {
            mask: u64::MAX >> (64 - bits),
            first_byte: (start / 8) as u8,
            end_byte: end_byte as u8,
            shift: if big_endian { u128::BITS - skipped - bits } else { skipped } as u8,
            bits: bits as u8,
            big_endian,
        })
    }

    pub const fn bits(self) -> u32 {
        self.bits as u32
    }

    /// The length of the shortest frame that holds it.
    pub const fn end_byte(self) -> usize {
        self.end_byte as usize
    }

    #[inline]
    fn window(self, payload: &Payload) -> u128 {
        // The remainder changes nothing, and spares the bounds check.
        let first = usize::from(self.first_byte) % CanFrame::MAX_LEN;
        let bytes = *payload.bytes[first..].first_chunk().expect("the payload is padded");
        if self.big_endian { u128::from_be_bytes(bytes) } else { u128::from_le_bytes(bytes) }
    }

    /// Returns `None` if the data ends before the field does.
    #[inline]
    pub fn read(self, payload: &Payload) -> Option<u64> {
        (self.end_byte() <= payload.len)
            .then(|| (self.window(payload) >> self.shift) as u64 & self.mask)
    }

    /// Bits of `raw` past the field's width are dropped.
    pub fn write(self, payload: &mut Payload, raw: u64) {
        let cleared = self.window(payload) & !(u128::from(self.mask) << self.shift);
        let window = cleared | u128::from(raw & self.mask) << self.shift;
        let bytes = if self.big_endian { window.to_be_bytes() } else { window.to_le_bytes() };
        payload.bytes[self.first_byte.into()..][..WINDOW].copy_from_slice(&bytes);
    }
}
