//! Signals as the bits of their fields, for those who make a frame again and again and must not
//! allocate.

use std::ops::Range;

use crate::field::Payload;
use crate::{Message, Signal, Value};

impl Signal {
    /// What is sent when no value is given.
    pub const fn start_bits(&self) -> u64 {
        self.start_bits
    }

    /// The bytes that its field touches.
    pub const fn bytes(&self) -> Range<usize> {
        self.start_bit as usize / 8..self.field.end_byte()
    }

    /// Returns `None` if `data` ends before the field does. Multiplexers are not looked at.
    pub fn read_bits(&self, data: &[u8]) -> Option<u64> {
        self.field.read(&Payload::new(data))
    }

    /// What does not fit the field, or `data`, is dropped.
    pub fn write_bits(&self, data: &mut [u8], bits: u64) {
        self.field.write(data, bits);
    }

    /// The bits of the value nearest to `number` that its range and its field allow. NaN gives the
    /// start value.
    pub fn saturated_bits(&self, number: f64) -> u64 {
        if number.is_nan() {
            return self.start_bits;
        }
        let Some(range) = &self.range else { return self.nearest_bits(number) };
        self.nearest_bits(number.max(*range.start()).min(*range.end()))
    }

    /// The bits of the value nearest to `number` that the field allows, whatever the declared
    /// range.
    pub fn nearest_bits(&self, number: f64) -> u64 {
        let [least, greatest] = self.scale.extremes();
        let value = if number <= least.as_f64() {
            least
        } else if number >= greatest.as_f64() {
            greatest
        } else {
            Value::Float(number)
        };
        self.scale.bits_of(value).unwrap_or(self.start_bits)
    }
}

impl Message {
    /// Changes the multiplexers in `bits`, which has one entry for each signal, so that they select
    /// the signal at `index`. `changed` is told which.
    pub fn select(&self, index: usize, bits: &mut [u64], mut changed: impl FnMut(usize)) {
        for selector in self.selectors(&self.signals[index]) {
            let first = selector.values.first();
            if let Some(first) = first.filter(|_| !selector.accepts(bits[selector.multiplexer])) {
                bits[selector.multiplexer] = *first.start();
                changed(selector.multiplexer);
            }
        }
    }

    /// Writes the signals of `order` that the multiplexers in `bits` select, each over those before.
    pub fn pack(&self, bits: &[u64], order: impl IntoIterator<Item = usize>, data: &mut [u8]) {
        for index in order {
            let signal = &self.signals[index];
            let selected =
                self.selectors(signal).all(|selector| selector.accepts(bits[selector.multiplexer]));
            if selected && signal.field.end_byte() <= data.len() {
                signal.field.write(data, bits[index]);
            }
        }
    }
}
