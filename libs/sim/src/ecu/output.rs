//! The values of a message that an ECU is about to send.

use rigd_bus::cyclic::{Cyclic, Level};
use rigd_rigfile::model::Output;
use rigd_signals::{SignalValue, Value};

use super::memory::Memory;

/// A signal whose expression has no value stays as it was, and one out of range goes to its limit.
pub fn fill(sender: &mut Cyclic, output: &Output, memory: &mut Memory) {
    // Setting a signal selects its page, so a multiplexer goes after those that it selects.
    let signals = &output.message.signals;
    let depth = |index: usize| {
        let selector = |&index: &usize| Some(signals[index].selector.as_ref()?.multiplexer);
        std::iter::successors(selector(&index), selector).take(signals.len()).count()
    };
    let deepest = output.signals.iter().map(|(index, _)| depth(*index)).max().unwrap_or(0);
    let at = |level| output.signals.iter().filter(move |(index, _)| depth(*index) == level);
    for (index, expression) in (0..=deepest).rev().flat_map(at) {
        let Some(number) = memory.evaluate(expression) else { continue };
        let signal = &output.message.signals[*index];
        // "Not available" has a label, and usually lies outside the range.
        let labelled = || {
            let is_meant = |raw: i128| raw as f64 * signal.factor + signal.offset == number;
            let (_, label) = signal.choices.iter().find(|(raw, _)| is_meant(*raw))?;
            signal.bits_for(&SignalValue::Text(label.clone())).ok()
        };
        let bits = signal.bits_for_number(Value::Float(number));
        match bits.or_else(|error| labelled().ok_or(error)) {
            Ok(bits) => sender.set(*index, Level::Bits(bits)),
            Err(error) => {
                memory.report(&expression.key, error);
                sender.set_number(*index, number);
            }
        }
    }
}
