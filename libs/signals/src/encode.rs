//! From physical values to a frame.

use rigd_frames::{CanFrame, j1939};

use crate::field::Payload;
use crate::{Message, Selector, Signal, SignalValue, Value};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EncodeError {
    #[error("{signal} cannot be {value}: its range is {min} to {max}{}{unit}", if unit.is_empty() { "" } else { " " })]
    OutOfRange { signal: String, value: Value, min: Value, max: Value, unit: String },
    #[error("{signal} cannot be {text:?}: that is neither a number nor a label of its value table")]
    UnknownLabel { signal: String, text: String },
    #[error("{signal} has several values called {text:?}; give the number")]
    AmbiguousLabel { signal: String, text: String },
    #[error(
        "{signal} is not in the frame when {multiplexer} is {raw}; send it in a frame of its own"
    )]
    NotSelected { signal: String, multiplexer: String, raw: u64 },
    #[error("{signal} shares its bits with another value that was given; give only one of them")]
    Overlap { signal: String },
    #[error("{signal} lies past the {len} bytes of its message; mend the length in the DBC")]
    PastTheEnd { signal: String, len: usize },
    #[error("{message} has {len} bytes, and one frame holds at most 64")]
    TooLong { message: String, len: usize },
    #[error(
        "{message} has {len} bytes, which take several frames; j1939_claim can send it cyclically"
    )]
    NeedsTransport { message: String, len: usize },
}

impl Signal {
    /// The physical values that the value table calls `label`.
    pub fn values_called(&self, label: &str) -> Vec<Value> {
        let raws = self.raws_called(label.trim()).into_iter().map(Value::from_integer);
        raws.filter_map(|raw| Some(self.scale.physical(self.scale.bits_of_raw(raw)?))).collect()
    }

    /// The nearest value that it can have, or `None` if `value` lies beyond its field.
    pub fn nearest_value(&self, value: Value) -> Option<Value> {
        self.scale.bits_of(value).map(|bits| self.scale.physical(bits))
    }

    /// The least and greatest values that its field can hold, whatever the declared range.
    pub fn extremes(&self) -> [f64; 2] {
        self.scale.extremes().map(Value::as_f64)
    }

    /// Letter case counts only where that finds any.
    fn raws_called(&self, text: &str) -> Vec<i128> {
        let called = |same: fn(&str, &str) -> bool| -> Vec<i128> {
            let choices = self.choices.iter().filter(|(_, label)| same(label.trim(), text));
            choices.map(|&(raw, _)| raw).collect()
        };
        let exact = called(str::eq);
        if exact.is_empty() { called(str::eq_ignore_ascii_case) } else { exact }
    }

    /// The bits of its field for a value, which must be in its range, or for a label.
    pub fn bits_for(&self, value: &SignalValue) -> Result<u64, EncodeError> {
        let text = match value {
            SignalValue::Number(number) => return self.bits_for_number(*number),
            SignalValue::Text(text) => text.trim(),
        };
        // A number comes first: tables have labels such as "10" for other values than 10.
        if let Ok(value) = text.parse() {
            return self.bits_for_number(value);
        }
        let raws = self.raws_called(text);
        let (signal, text) = (self.name.clone(), text.to_owned());
        match raws[..] {
            // The declared range does not apply: "not available" usually lies outside it.
            [raw] => {
                let raw = Value::from_integer(raw);
                self.scale.bits_of_raw(raw).ok_or_else(|| self.out_of_range(raw))
            }
            [] => Err(EncodeError::UnknownLabel { signal, text }),
            _ => Err(EncodeError::AmbiguousLabel { signal, text }),
        }
    }

    /// The bits of its field for a value, which must be in its range.
    pub fn bits_for_number(&self, value: Value) -> Result<u64, EncodeError> {
        // Declared limits are often rounded, and would refuse the field's own extremes.
        let slack = self.scale.raw_range().map_or(0.0, |_| self.factor.abs() / 2.0);
        let number = value.as_f64();
        let declared = self.range.as_ref().is_none_or(|range| {
            let beyond = (range.start() - number).max(number - range.end());
            beyond <= 0.0 || beyond < slack
        });
        self.scale.bits_of(value).filter(|_| declared).ok_or_else(|| self.out_of_range(value))
    }

    fn out_of_range(&self, value: Value) -> EncodeError {
        let [mut min, mut max] = self.scale.extremes();
        if let Some(range) = &self.range {
            if *range.start() > min.as_f64() {
                min = Value::Float(*range.start());
            }
            if *range.end() < max.as_f64() {
                max = Value::Float(*range.end());
            }
        }
        let (signal, unit) = (self.name.clone(), self.unit.clone());
        EncodeError::OutOfRange { signal, value, min, max, unit }
    }
}

impl Message {
    /// A frame with the data that [`Self::encode_data`] gives.
    pub fn encode(&self, settings: &[(usize, SignalValue)]) -> Result<CanFrame, EncodeError> {
        if self.needs_transport() {
            return Err(EncodeError::NeedsTransport { message: self.name.clone(), len: self.len });
        }
        CanFrame::new(self.id, self.format, &self.encode_data(settings)?)
            .map_err(|_| self.too_long())
    }

    fn too_long(&self) -> EncodeError {
        EncodeError::TooLong { message: self.name.clone(), len: self.len }
    }

    /// The bytes with these signals, each given by its index, rounded to the nearest step.
    ///
    /// A multiplexer that is not given takes a value that selects the signals that are. Other
    /// signals take their start values, and the rest is as in [`Self::unused_byte`].
    pub fn encode_data(&self, settings: &[(usize, SignalValue)]) -> Result<Vec<u8>, EncodeError> {
        if self.len > j1939::MAX_LEN {
            return Err(self.too_long());
        }
        let mut data = vec![self.unused_byte(); self.frame_len()];
        let mut fixed = Vec::with_capacity(settings.len());
        for (index, value) in settings {
            fixed.push((*index, self.signals[*index].bits_for(value)?));
        }
        self.add_multiplexers(&mut fixed);
        let mut bits: Vec<u64> = self.signals.iter().map(|signal| signal.start_bits).collect();
        for &(index, given) in &fixed {
            bits[index] = given;
        }
        let refusing = |signal| {
            self.selectors(signal).find(|selector| !selector.accepts(bits[selector.multiplexer]))
        };
        for (signal, &bits) in self.signals.iter().zip(&bits) {
            if refusing(signal).is_none() && signal.field.end_byte() <= data.len() {
                signal.field.write(&mut data, bits);
            }
        }
        // Again, so that no start value of an overlapping signal stays on top.
        for &(index, given) in &fixed {
            self.signals[index].field.write(&mut data, given);
        }
        let payload = Payload::new(&data);
        for &(index, given) in &fixed {
            let signal = &self.signals[index];
            let name = || signal.name.clone();
            if let Some(&Selector { multiplexer, .. }) = refusing(signal) {
                let (raw, multiplexer) =
                    (bits[multiplexer], self.signals[multiplexer].name.clone());
                return Err(EncodeError::NotSelected { signal: name(), multiplexer, raw });
            } else if signal.field.end_byte() > payload.data().len() {
                return Err(EncodeError::PastTheEnd { signal: name(), len: self.len });
            } else if self.bits_of(signal, &payload) != Some(given) {
                return Err(EncodeError::Overlap { signal: name() });
            }
        }
        Ok(data)
    }

    /// Adds a value for each multiplexer that `fixed` depends on and lacks.
    fn add_multiplexers(&self, fixed: &mut Vec<(usize, u64)>) {
        let needs: Vec<&Selector> =
            fixed.iter().flat_map(|&(index, _)| self.selectors(&self.signals[index])).collect();
        for need in &needs {
            if fixed.iter().any(|&(index, _)| index == need.multiplexer) {
                continue;
            }
            let selectors = || needs.iter().filter(|other| other.multiplexer == need.multiplexer);
            // If the ranges have values in common, the least of them begins one of the ranges.
            let firsts =
                || selectors().flat_map(|selector| &selector.values).map(|range| *range.start());
            let start = self.signals[need.multiplexer].start_bits;
            let suiting_all = std::iter::once(start)
                .chain(firsts())
                .find(|&bits| selectors().all(|selector| selector.accepts(bits)));
            fixed.push((need.multiplexer, suiting_all.or(firsts().next()).unwrap_or(start)));
        }
    }
}
