//! The frames of one id, each stored as its difference from what the earlier ones predict.
//!
//! This is a file format: the writer and every later reader must predict alike, so never change it.

use rigd_frames::{CanFrame, MonoTime, Seq};

use super::bits::{BitReader, BitWriter};

/// Predicts a position or a time that rises by about the same period each time.
struct Trend {
    last: i64,
    /// In sixteenths.
    period: i64,
    error: i64,
    /// Eight times the mean size of the errors.
    mean: u64,
    seen: u8,
}

impl Trend {
    const ESCAPE: u32 = 8;
    const WIDTH_BITS: u32 = 7;

    const fn after(last: i64) -> Self {
        Self { last, period: 0, error: 0, mean: 0, seen: 0 }
    }

    /// Jitter does not add up: after a late frame the next comes sooner.
    #[inline]
    const fn predicted(&self) -> i64 {
        self.last.wrapping_add(self.period.wrapping_add(8) >> 4).wrapping_sub(self.error / 2)
    }

    #[inline]
    fn shift(&self) -> u32 {
        (self.mean >> 3 | 1).ilog2().min(24)
    }

    #[inline]
    fn learn(&mut self, value: i64, error: i64, code: u64, shift: u32) {
        let step = value.wrapping_sub(std::mem::replace(&mut self.last, value));
        if self.seen < 2 {
            self.seen += 1;
            (self.period, self.mean) = (step << 4, step.unsigned_abs() >> 2);
        } else {
            self.period = self.period.wrapping_add((step << 4).wrapping_sub(self.period) >> 3);
            self.mean = self.mean - (self.mean >> 3) + code.min(16 << shift);
            self.error = error;
        }
    }

    #[inline(always)]
    fn write(&mut self, value: i64, bits: &mut BitWriter) {
        let (error, shift) = (value.wrapping_sub(self.predicted()), self.shift());
        let code = (error << 1 ^ error >> 63) as u64;
        if !bits.put_rice(code, shift, Self::ESCAPE) {
            let width = u64::BITS - code.leading_zeros();
            bits.put(width.into(), Self::WIDTH_BITS);
            bits.put_wide(code, width);
        }
        self.learn(value, error, code, shift);
    }

    #[inline(always)]
    fn read(&mut self, bits: &mut BitReader<'_>) -> i64 {
        let shift = self.shift();
        let code = bits.take_rice(shift, Self::ESCAPE).unwrap_or_else(|| {
            let width = bits.take(Self::WIDTH_BITS);
            bits.take_wide(width as u32)
        });
        let error = (code >> 1) as i64 ^ -((code & 1) as i64);
        let value = self.predicted().wrapping_add(error);
        self.learn(value, error, code, shift);
        value
    }
}

/// The top bit of each of a word's eight bytes. A set of bytes is a part of this.
const TOPS: u64 = 0x8080_8080_8080_8080;

#[inline]
const fn add_bytes(a: u64, b: u64) -> u64 {
    ((a & !TOPS) + (b & !TOPS)) ^ ((a ^ b) & TOPS)
}

#[inline]
const fn subtract_bytes(a: u64, b: u64) -> u64 {
    ((a | TOPS) - (b & !TOPS)) ^ ((a ^ !b) & TOPS)
}

#[inline]
const fn nonzero_bytes(word: u64) -> u64 {
    (((word & !TOPS) + !TOPS) | word) & TOPS
}

/// Predicts eight bytes of data. Signals change slowly and counters by the same step, and most
/// bytes are *cold*: they go as predicted, and take no room at all.
#[derive(Clone, Default)]
struct Word {
    value: u64,
    /// For each byte, the latest step that it has taken twice in a row.
    steps: u64,
    last_steps: u64,
    hot: u64,
    /// For each byte, 32 times the mean size of its errors. It is cold again when that is 0.
    means: [u16; 8],
}

impl Word {
    const ESCAPE: u32 = 4;
    /// From this shift on a byte is noise, and its error is stored as it is.
    const NOISE: u32 = 6;

    #[inline]
    fn shift(&self, byte: u32) -> u32 {
        (self.means[byte as usize] >> 5 | 1).ilog2()
    }

    #[inline]
    fn learn_error(&mut self, byte: u32, code: u64, shift: u32) {
        let mean = &mut self.means[byte as usize];
        *mean = *mean - mean.div_ceil(8) + 4 * code.min(8 << shift) as u16;
        self.hot ^= u64::from(*mean == 0) << (8 * byte + 7);
    }

    #[inline]
    fn learn(&mut self, steps: u64) {
        let kept = (nonzero_bytes(steps ^ self.last_steps) >> 7) * 0xff;
        self.steps = self.steps & kept | steps & !kept;
        (self.value, self.last_steps) = (add_bytes(self.value, steps), steps);
    }

    #[inline]
    fn write(&mut self, value: u64, bits: &mut BitWriter) {
        let steps = subtract_bytes(value, self.value);
        let errors = subtract_bytes(steps, self.steps);
        let woken = nonzero_bytes(errors) & !self.hot;
        if woken == 0 {
            bits.put(0, 1);
        } else {
            // The product has the top bit of byte n as bit 56 + n.
            bits.put((woken.wrapping_mul(0x0002_0408_1020_4081) >> 56) << 1 | 1, 9);
            self.hot |= woken;
        }
        for byte in bytes_in(self.hot) {
            let (error, shift) = ((errors >> (8 * byte)) as i8, self.shift(byte));
            let code = u64::from((error << 1 ^ error >> 7) as u8);
            if shift >= Self::NOISE || !bits.put_rice(code, shift, Self::ESCAPE) {
                bits.put(code, 8);
            }
            self.learn_error(byte, code, shift);
        }
        self.learn(steps);
    }

    #[inline]
    fn read(&mut self, bits: &mut BitReader<'_>) {
        if bits.take(1) == 1 {
            let woken = bits.take(8);
            self.hot |= nonzero_bytes((woken * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201);
        }
        let mut errors = 0;
        for byte in bytes_in(self.hot) {
            let shift = self.shift(byte);
            let short =
                if shift < Self::NOISE { bits.take_rice(shift, Self::ESCAPE) } else { None };
            let code = short.unwrap_or_else(|| bits.take(8));
            errors |= ((code >> 1 ^ (code & 1).wrapping_neg()) & 0xff) << (8 * byte);
            self.learn_error(byte, code, shift);
        }
        self.learn(add_bytes(self.steps, errors));
    }
}

#[inline]
fn bytes_in(mut set: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let byte = (set != 0).then_some(set.trailing_zeros() / 8)?;
        set &= set - 1;
        Some(byte)
    })
}

pub struct Column {
    positions: Trend,
    times: Trend,
    words: Vec<Word>,
    len: usize,
}

impl Column {
    /// Begins a column of frames of `len` bytes, in a chunk that begins at `first` and `time`.
    pub fn new(len: usize, first: Seq, time: MonoTime) -> Self {
        Self {
            positions: Trend::after(first.0 as i64),
            times: Trend::after(time.as_micros()),
            words: vec![Word::default(); len.div_ceil(8)],
            len,
        }
    }

    /// The first frame has nothing to be predicted from, so each word has all its bits.
    fn first_widths(&mut self) -> impl Iterator<Item = (&mut Word, u32)> {
        let widths = (1..=self.len).rev().step_by(8).map(|left| 8 * left.min(8) as u32);
        self.words.iter_mut().zip(widths)
    }

    #[inline]
    pub fn write(&mut self, seq: Seq, time: MonoTime, frame: &CanFrame, bits: &mut BitWriter) {
        let is_first = self.positions.seen == 0;
        self.positions.write(seq.0 as i64, bits);
        self.times.write(time.as_micros(), bits);
        if is_first {
            for ((word, width), value) in self.first_widths().zip(frame.words()) {
                word.value = value;
                bits.put_wide(value, width);
            }
        } else {
            for (word, value) in self.words.iter_mut().zip(frame.words()) {
                word.write(value, bits);
            }
        }
    }

    /// Reads the next frame, and adds its data to `data`.
    #[inline]
    pub fn read(&mut self, bits: &mut BitReader<'_>, data: &mut Vec<u64>) -> (Seq, MonoTime) {
        let is_first = self.positions.seen == 0;
        let seq = Seq(self.positions.read(bits) as u64);
        let time = MonoTime::from_micros(self.times.read(bits));
        if is_first {
            for (word, width) in self.first_widths() {
                word.value = bits.take_wide(width);
                data.push(word.value);
            }
        } else {
            for word in &mut self.words {
                word.read(bits);
                data.push(word.value);
            }
        }
        (seq, time)
    }
}
