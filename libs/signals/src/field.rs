//! Where a signal's bits lie in a frame.

use rigd_frames::{CanFrame, j1939};

/// A field of 64 bits that starts inside a byte touches nine, so reads take sixteen.
const WINDOW: usize = size_of::<u128>();

/// A frame's data with zeros after it, so that any field is one load and one shift.
pub(crate) struct Payload<'a> {
    bytes: [u8; CanFrame::MAX_LEN + WINDOW],
    len: usize,
    /// All of the data, of which a long J1939 message has more than `bytes` holds.
    whole: &'a [u8],
}

impl<'a> Payload<'a> {
    #[inline]
    pub fn new(data: &'a [u8]) -> Self {
        let len = data.len().min(CanFrame::MAX_LEN);
        let mut bytes = [0; CanFrame::MAX_LEN + WINDOW];
        bytes[..len].copy_from_slice(&data[..len]);
        Self { bytes, len, whole: data }
    }

    pub const fn data(&self) -> &[u8] {
        self.whole
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    mask: u64,
    first_byte: u16,
    end_byte: u16,
    /// The position of the least significant bit within the window at `first_byte`.
    shift: u8,
    bits: u8,
    big_endian: bool,
}

impl Field {
    /// `start` is the least significant bit of a little-endian field, and the most significant of
    /// a big-endian one. `None` if it has no bits, over 64, or ends past the longest message.
    pub fn new(start: u32, bits: u32, big_endian: bool) -> Option<Self> {
        if !(1..=64).contains(&bits) {
            return None;
        }
        let skipped = if big_endian { 7 - start % 8 } else { start % 8 };
        let end_byte = start / 8 + (skipped + bits).div_ceil(8);
        (end_byte as usize <= j1939::MAX_LEN).then(|| Self {
            mask: u64::MAX >> (64 - bits),
            first_byte: (start / 8) as u16,
            end_byte: end_byte as u16,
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
    const fn number(self, window: [u8; WINDOW]) -> u128 {
        if self.big_endian { u128::from_be_bytes(window) } else { u128::from_le_bytes(window) }
    }

    /// The window at the field, with zeros for what `data` lacks.
    fn window_in(self, data: &[u8]) -> [u8; WINDOW] {
        let rest = data.get(self.first_byte.into()..).unwrap_or_default();
        let (mut window, len) = ([0; WINDOW], rest.len().min(WINDOW));
        window[..len].copy_from_slice(&rest[..len]);
        window
    }

    /// Returns `None` if the data ends before the field does.
    #[inline]
    pub fn read(self, payload: &Payload<'_>) -> Option<u64> {
        if self.end_byte() > payload.len {
            return self.read_far(payload.whole);
        }
        // The remainder changes nothing, and spares the bounds check.
        let first = usize::from(self.first_byte) % CanFrame::MAX_LEN;
        let window = *payload.bytes[first..].first_chunk().expect("the payload is padded");
        Some((self.number(window) >> self.shift) as u64 & self.mask)
    }

    #[cold]
    fn read_far(self, data: &[u8]) -> Option<u64> {
        (self.end_byte() <= data.len())
            .then(|| (self.number(self.window_in(data)) >> self.shift) as u64 & self.mask)
    }

    /// Bits of `raw` past the field's width, or past the end of `data`, are dropped.
    pub fn write(self, data: &mut [u8], raw: u64) {
        let cleared = self.number(self.window_in(data)) & !(u128::from(self.mask) << self.shift);
        let window = cleared | u128::from(raw & self.mask) << self.shift;
        let bytes = if self.big_endian { window.to_be_bytes() } else { window.to_le_bytes() };
        let own = data.iter_mut().take(self.end_byte()).skip(self.first_byte.into());
        own.zip(bytes).for_each(|(byte, new)| *byte = new);
    }
}
