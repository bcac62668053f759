//! The values that a DBC gives a signal.

use rigd_signals::{Signal, Value};

use crate::suite::identifier;

const CHECKSUM_WORDS: [&str; 6] = ["checksum", "chksum", "chks", "crc", "crc8", "crc16"];
const COUNTER_WORDS: [&str; 5] = ["counter", "cnt", "ctr", "cntr", "alive"];

pub fn nearest(signal: &Signal, value: f64) -> Option<f64> {
    signal.nearest_value(Value::Float(value)).map(Value::as_f64)
}

/// The least and greatest valid values that the field can hold, if the signal declares a range.
pub fn ends(signal: &Signal) -> Option<(f64, f64)> {
    let range = signal.range.as_ref()?;
    let [lowest, highest] = signal.extremes();
    let (least, most) = (range.start().max(lowest), range.end().min(highest));
    Some((nearest(signal, least)?, nearest(signal, most)?)).filter(|(least, most)| least <= most)
}

/// A value that its field can hold and its range forbids.
pub fn invalid(signal: &Signal) -> Option<f64> {
    let ((least, most), step) = (ends(signal)?, signal.factor.abs());
    let beyond = [most + step, least - step].into_iter().filter_map(|value| nearest(signal, value));
    beyond.into_iter().find(|value| !(least..=most).contains(value))
}

/// The signal's value table, in physical values.
pub fn labelled(signal: &Signal) -> impl Iterator<Item = (f64, &str)> {
    signal.choices.iter().filter_map(|(raw, label)| {
        Some((nearest(signal, *raw as f64 * signal.factor + signal.offset)?, &**label))
    })
}

/// Whether its value table names its values, and not just a few special ones of a quantity.
pub fn is_enumeration(signal: &Signal) -> bool {
    let steps = ends(signal).map(|(least, most)| (most - least) / signal.factor.abs() + 1.0);
    let steps = steps.unwrap_or(2_f64.powi(signal.bit_length() as i32));
    let is_count = signal.unit.is_empty() && signal.factor == 1.0;
    let labels = signal.choices.len();
    labels >= 2 && (2.0 * labels as f64 >= steps || (is_count && signal.choices[0].0 <= 1))
}

/// `value` as a step takes it: by its label if that has one meaning. `None` if it cannot be sent.
pub fn setting(signal: &Signal, value: f64) -> Option<serde_json::Value> {
    let label =
        labelled(signal).find(|(labelled, _)| *labelled == value).map(|(_, label)| label.trim());
    let is_clear = |label: &&str| {
        label.starts_with(char::is_alphabetic)
            && label.parse::<f64>().is_err()
            && signal.values_called(label).len() == 1
    };
    let can_be_sent = signal.bits_for_number(Value::Float(value)).is_ok();
    label.filter(is_clear).map(Into::into).or(can_be_sent.then(|| crate::suite::number(value)))
}

fn has_word(signal: &Signal, words: &[&str]) -> bool {
    identifier(&signal.name).split('_').any(|word| words.contains(&word))
}

/// Whether the name is that of a checksum.
pub fn looks_like_checksum(signal: &Signal) -> bool {
    has_word(signal, &CHECKSUM_WORDS)
}

/// Whether the name is that of a checksum or of a counter.
pub fn looks_like_protection(signal: &Signal) -> bool {
    looks_like_checksum(signal) || (signal.bit_length() <= 8 && has_word(signal, &COUNTER_WORDS))
}
