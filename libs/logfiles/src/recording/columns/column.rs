//! The frames of one id, each stored as its difference from what the earlier ones predict.
//!
//! This is a file format: the writer and every later reader must predict alike, so never change it.

use rigd_frames::{CanFrame, MonoTime, Seq};

use super::bits::{BitReader, BitWriter, rice};

/// Predicts a position or a time that rises by about the same period each time.
struct Trend {
    next: i64,
    /// In sixteenths.
    period: i64,
    /// Eight times the mean width of the errors.
    mean: u32,
}

#[inline]
const fn width_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

impl Trend {
    const ESCAPE: u32 = 8;
    const WIDTH_BITS: u32 = 7;

    const fn at(next: i64) -> Self {
        Self { next, period: 0, mean: 0 }
    }

    #[inline]
    fn shift(&self) -> u32 {
        (self.mean >> 3).min(48)
    }

    /// Jitter does not add up: after a late frame the next comes sooner.
    #[inline(always)]
    fn learn(&mut self, value: i64, error: i64, code: u64) {
        self.period = self.period.wrapping_add(error);
        self.next = value.wrapping_add(self.period >> 4).wrapping_sub(error >> 1);
        self.mean = self.mean - (self.mean >> 3) + (code << 1 | 1).ilog2();
    }

    /// Begins anew from a column's first value, or from its second, which gives the period.
    fn begin(&mut self, value: i64, first: Option<i64>) {
        let period = first.map_or(0, |first| value.wrapping_sub(first));
        let mean = 8 * width_of(period.unsigned_abs() >> 5);
        *self = Self { next: value.wrapping_add(period), period: period << 4, mean };
    }

    #[inline(always)]
    fn write(&mut self, value: i64, bits: &mut BitWriter) {
        let error = value.wrapping_sub(self.next);
        let code = (error << 1 ^ error >> 63) as u64;
        match rice(code, self.shift(), Self::ESCAPE) {
            Some((short, width)) => bits.put(short, width),
            None => Self::write_long(code, bits),
        }
        self.learn(value, error, code);
    }

    #[cold]
    fn write_long(code: u64, bits: &mut BitWriter) {
        bits.put(u64::from(width_of(code)) << Self::ESCAPE, Self::ESCAPE + Self::WIDTH_BITS);
        bits.put(code, width_of(code));
    }

    #[inline(always)]
    fn read(&mut self, bits: &mut BitReader<'_>) -> i64 {
        let code = bits.take_rice(self.shift(), Self::ESCAPE).unwrap_or_else(|| {
            let width = bits.take(Self::WIDTH_BITS);
            bits.take_wide(width as u32)
        });
        let error = (code >> 1) as i64 ^ -((code & 1) as i64);
        let value = self.next.wrapping_add(error);
        self.learn(value, error, code);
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

/// How the error of a byte is stored. The byte's *heat* is about four times the mean width of its
/// errors, and at most 31.
#[derive(Clone, Copy)]
struct ByteCode {
    bits: u16,
    width: u8,
    next_heat: u8,
}

impl ByteCode {
    const ESCAPE: u32 = 4;
    /// From this shift on a byte is noise, and its error is stored as it is.
    const NOISE: u32 = 6;

    #[inline]
    const fn shift(heat: u8) -> u32 {
        heat.saturating_sub(2) as u32 / 4
    }

    const fn new(heat: u8, error: i8) -> Self {
        let (code, shift) = ((error << 1 ^ error >> 7) as u8 as u64, Self::shift(heat));
        let (bits, width) = match rice(code, shift, Self::ESCAPE) {
            _ if shift >= Self::NOISE => (code, 8),
            Some(short) => short,
            None => (code << Self::ESCAPE, Self::ESCAPE + 8),
        };
        let next_heat = match heat - heat / 4 + width_of(code) as u8 {
            _ if code == 0 && heat < 4 => heat.saturating_sub(1),
            ..4 if code > 0 => 4,
            32.. => 31,
            heat => heat,
        };
        Self { bits: bits as u16, width: width as u8, next_heat }
    }

    /// Working a code out takes three times as long as looking it up.
    #[inline]
    fn of(heat: u8, error: u8) -> Self {
        static CODES: [ByteCode; 32 * 256] = {
            let (mut codes, mut index) = ([ByteCode::new(0, 0); 32 * 256], 0);
            while index < codes.len() {
                codes[index] = ByteCode::new((index / 256) as u8, index as i8);
                index += 1;
            }
            codes
        };
        CODES[usize::from(heat % 32) * 256 + usize::from(error)]
    }
}

/// Predicts eight bytes of data. Signals change slowly and counters by the same step, and most
/// bytes are cold: they go as predicted, and take no room at all.
#[derive(Clone, Default)]
struct Word {
    value: u64,
    /// For each byte, the latest step that it has taken twice in a row.
    steps: u64,
    last_steps: u64,
    heats: u64,
}

impl Word {
    #[inline]
    fn learn(&mut self, value: u64, steps: u64) {
        let kept = (nonzero_bytes(steps ^ self.last_steps) >> 7) * 0xff;
        self.steps = self.steps & kept | steps & !kept;
        (self.value, self.last_steps) = (value, steps);
    }

    /// No heat reaches a byte's top bit, so this is shorter than [`nonzero_bytes`].
    #[inline]
    const fn hot(&self) -> u64 {
        (self.heats + !TOPS) & TOPS
    }

    #[inline(always)]
    fn write(&mut self, value: u64, bits: &mut BitWriter) {
        let steps = subtract_bytes(value, self.value);
        if steps == self.steps && self.heats == 0 {
            (self.value, self.last_steps) = (value, steps);
            return bits.put(0, 1);
        }
        let (errors, hot) = (subtract_bytes(steps, self.steps), self.hot());
        let woken = nonzero_bytes(errors) & !hot;
        if woken == 0 {
            bits.put(0, 1);
        } else {
            // The product has the top bit of byte n as bit 56 + n.
            bits.put((woken.wrapping_mul(0x0002_0408_1020_4081) >> 56) << 1 | 1, 9);
        }
        let (errors, mut heats) = (errors.to_le_bytes(), self.heats.to_le_bytes());
        for byte in bytes_in(hot | woken) {
            let code = ByteCode::of(heats[byte], errors[byte]);
            bits.put(code.bits.into(), code.width.into());
            heats[byte] = code.next_heat;
        }
        self.heats = u64::from_le_bytes(heats);
        self.learn(value, steps);
    }

    #[inline]
    fn read(&mut self, bits: &mut BitReader<'_>) {
        let mut hot = self.hot();
        if bits.take(1) == 1 {
            hot |= nonzero_bytes((bits.take(8) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201);
        }
        let (mut errors, mut heats) = (0, 0);
        for byte in bytes_in(hot) {
            let heat = (self.heats >> (8 * byte)) as u8;
            let shift = ByteCode::shift(heat);
            let is_noise = shift >= ByteCode::NOISE;
            let short = if is_noise { None } else { bits.take_rice(shift, ByteCode::ESCAPE) };
            let code = short.unwrap_or_else(|| bits.take(8)) as u8;
            let error = code >> 1 ^ (code & 1).wrapping_neg();
            errors |= u64::from(error) << (8 * byte);
            heats |= u64::from(ByteCode::of(heat, error).next_heat) << (8 * byte);
        }
        self.heats = heats;
        let steps = add_bytes(self.steps, errors);
        self.learn(add_bytes(self.value, steps), steps);
    }
}

#[inline]
fn bytes_in(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let byte = (set != 0).then_some(set.trailing_zeros() as usize / 8 % 8)?;
        set &= set - 1;
        Some(byte)
    })
}

pub struct Column {
    positions: Trend,
    times: Trend,
    words: Vec<Word>,
    len: usize,
    age: Age,
}

#[derive(Clone, Copy)]
enum Age {
    Empty,
    /// It has one frame, with this position and time.
    One(i64, i64),
    Running,
}

impl Column {
    /// Begins a column of frames of `len` bytes, in a chunk that begins at `first` and `time`.
    pub fn new(len: usize, first: Seq, time: MonoTime) -> Self {
        Self {
            positions: Trend::at(first.0 as i64),
            times: Trend::at(time.as_micros()),
            words: vec![Word::default(); len.div_ceil(8)],
            len,
            age: Age::Empty,
        }
    }

    /// The first frame has nothing to be predicted from, so each word has all its bits.
    fn first_widths(&mut self) -> impl Iterator<Item = (&mut Word, u32)> {
        let widths = (1..=self.len).rev().step_by(8).map(|left| 8 * left.min(8) as u32);
        self.words.iter_mut().zip(widths)
    }

    #[cold]
    fn begin(&mut self, position: i64, time: i64) {
        let (first, age) = match self.age {
            Age::One(position, time) => (Some((position, time)), Age::Running),
            _ => (None, Age::One(position, time)),
        };
        self.positions.begin(position, first.map(|(position, _)| position));
        self.times.begin(time, first.map(|(_, time)| time));
        self.age = age;
    }

    #[inline]
    pub fn write(&mut self, seq: Seq, time: MonoTime, frame: &CanFrame, bits: &mut BitWriter) {
        let (position, time) = (seq.0 as i64, time.as_micros());
        self.positions.write(position, bits);
        self.times.write(time, bits);
        if let Age::Empty = self.age {
            for ((word, width), value) in self.first_widths().zip(frame.words()) {
                word.value = value;
                bits.put(value, width);
            }
        } else if let ([word], Some(value)) = (&mut self.words[..], frame.words().next()) {
            // For a classic frame, the loop would cost a twentieth of all the work.
            word.write(value, bits);
        } else {
            for (word, value) in self.words.iter_mut().zip(frame.words()) {
                word.write(value, bits);
            }
        }
        if !matches!(self.age, Age::Running) {
            self.begin(position, time);
        }
    }

    /// Reads the next frame, and adds its data to `data`.
    #[inline]
    pub fn read(&mut self, bits: &mut BitReader<'_>, data: &mut Vec<u64>) -> (Seq, MonoTime) {
        let (position, time) = (self.positions.read(bits), self.times.read(bits));
        if let Age::Empty = self.age {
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
        if !matches!(self.age, Age::Running) {
            self.begin(position, time);
        }
        (Seq(position as u64), MonoTime::from_micros(time))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rigd_frames::CanId;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_frames_come_back(len in 0..=64_usize, rows: Vec<(u64, i64, [u64; 8], u8)>) {
            let header = CanFrame::unpadded_fd(CanId::as_logged(1, false), false, false, &vec![0; len]).unwrap();
            let rows = Vec::from_iter(rows.iter().map(|&(seq, time, words, shift)| {
                let frame = header.with_words(&words.map(|word| word >> (shift % 64)));
                (Seq(seq >> (shift % 64)), MonoTime::from_micros(time >> (shift % 64)), frame)
            }));
            let [mut written, mut read] = [(); 2].map(|()| Column::new(len, Seq(7), MonoTime::MAX));
            let (mut bits, mut bytes) = (BitWriter::default(), Vec::new());
            rows.iter().for_each(|(seq, time, frame)| written.write(*seq, *time, frame, &mut bits));
            bits.move_to(&mut bytes);
            let mut bits = BitReader::new(&bytes);
            for row in rows {
                let mut data = Vec::new();
                let (seq, time) = read.read(&mut bits, &mut data);
                prop_assert_eq!((seq, time, header.with_words(&data)), row);
            }
            prop_assert!(!bits.has_more() && !bits.has_overrun());
        }

        #[test]
        fn any_bytes_are_read_to_their_end(len in 0..=64_usize, bytes: Vec<u8>) {
            let mut column = Column::new(len, Seq(u64::MAX), MonoTime::MIN);
            let (mut bits, mut frames) = (BitReader::new(&bytes), 0);
            while bits.has_more() {
                column.read(&mut bits, &mut Vec::new());
                frames += 1;
            }
            prop_assert!(frames <= 4 * bytes.len());
        }
    }
}
