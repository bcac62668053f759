//! The values of a message that an ECU is about to send.

use rigd_api::model::Output;
use rigd_signals::{Setting, Value};

use super::memory::Memory;
use crate::cyclic::{Cyclic, Level};

/// A signal whose expression has no value stays as it was, and one out of range goes to its limit.
pub fn fill(sender: &mut Cyclic, output: &Output, memory: &mut Memory) {
    // Setting a signal selects its page, so a multiplexer that has an expression goes last.
    let selects = |index: usize| {
        let mut selectors = output.message.signals.iter().filter_map(|it| it.selector.as_ref());
        selectors.any(|selector| selector.multiplexer == index)
    };
    let is_multiplexed = output.message.signals.iter().any(|it| it.selector.is_some());
    let in_turn =
        |last| output.signals.iter().filter(move |it| (is_multiplexed && selects(it.0)) == last);
    for (index, expression) in in_turn(false).chain(in_turn(true)) {
        let Some(number) = memory.evaluate(expression) else { continue };
        let signal = &output.message.signals[*index];
        // "Not available" has a label, and usually lies outside the range.
        let labelled = || {
            let is_meant = |raw: i128| raw as f64 * signal.factor + signal.offset == number;
            let (_, label) = signal.choices.iter().find(|(raw, _)| is_meant(*raw))?;
            signal.bits_for(Setting::Text(label)).ok()
        };
        let bits = signal.bits_for(Setting::Number(Value::Float(number)));
        match bits.or_else(|error| labelled().ok_or(error)) {
            Ok(bits) => sender.set(*index, Level::Bits(bits)),
            Err(error) => {
                memory.report(&expression.key, error.to_string());
                sender.set_number(*index, number);
            }
        }
    }
}
