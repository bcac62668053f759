//! A signal compared with a number or a label.

use std::cmp::Ordering;

use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, suggest};
use rigd_frames::Name;
use rigd_signals::catalog::FoundSignal;
use rigd_signals::reader::{Admitted, MessageReader};
use rigd_signals::{RawType, Signal, SignalValue, Value};

use super::words::{comparison, malformed, unquoted};
use crate::file::RigFile;

const SHOWN_LABELS: usize = 12;

#[derive(Clone, Debug)]
pub struct Comparison {
    /// It reads the frames of any origin.
    pub reader: MessageReader,
    accepted: &'static [Ordering],
    /// More than one only for `==` and `!=`, with a label that the table has more than once.
    references: Vec<Value>,
}

impl Comparison {
    /// `test` is the operator and what follows it.
    pub(super) fn parse(
        rig: &RigFile,
        bus: Option<&Name>,
        name: &str,
        test: &str,
    ) -> Result<Self, Failure> {
        let found = rig.catalog.received_signal(bus, name)?;
        let refuse = |why| malformed(&format!("{name} {test}"), why);
        let (accepted, operand) = comparison(name, test)?;
        let is_equality =
            accepted.contains(&Ordering::Less) == accepted.contains(&Ordering::Greater);
        let references = references(found, &SignalValue::Text(operand.to_owned()), is_equality)?;
        if references.len() > 1 && !is_equality {
            return Err(refuse("several values have this label, so give a number"));
        }
        let named = if is_equality { references.clone() } else { Vec::new() };
        let reader = rig.signal_reader(found, Admitted { own: true, invalid: false })?;
        Ok(Self { reader: reader.naming(named), accepted, references })
    }

    #[inline]
    pub fn holds_for(&self, value: Value) -> bool {
        // Several references are only tested for equality, so any one that is equal decides.
        let orderings = self.references.iter().filter_map(|&other| value.compare(other));
        let ordering = orderings.min_by_key(|ordering| ordering.is_ne());
        ordering.is_some_and(|ordering| self.accepted.contains(&ordering))
    }
}

/// What a signal is compared with: one number, or each value that has the label.
pub fn references(
    found: FoundSignal<'_>,
    typed: &SignalValue,
    is_equality: bool,
) -> Result<Vec<Value>, Failure> {
    let number = match typed {
        SignalValue::Number(number) => *number,
        SignalValue::Text(text) => match number(text.trim(), found.signal) {
            Some(number) => number,
            None => return labelled(unquoted(text), found),
        },
    };
    Ok(vec![on_a_step(number, found, is_equality)?])
}

/// It may be followed by the signal's own unit.
fn number(operand: &str, signal: &Signal) -> Option<Value> {
    operand.parse().ok().or_else(|| operand.strip_suffix(signal.unit.trim())?.trim().parse().ok())
}

/// A float signal that shows 0.1 holds a number slightly beside it, which is then the one meant.
fn on_a_step(number: Value, found: FoundSignal<'_>, is_equality: bool) -> Result<Value, Failure> {
    let Some(nearest) = found.signal.nearest_value(number) else { return Ok(number) };
    if nearest.compare(number) == Some(Ordering::Equal) {
        return Ok(number);
    }
    let distance = (nearest.as_f64() - number.as_f64()).abs();
    let is_float = matches!(found.signal.raw_type, RawType::Float | RawType::Double);
    if is_float || distance < found.signal.factor.abs() * 1e-6 {
        Ok(nearest)
    } else if is_equality {
        Err(Failure::invalid_argument(
            printable(&format!(
                "{found} is never exactly {number}; its nearest value is {nearest}"
            )),
            "compare with that, or with a range",
        ))
    } else {
        Ok(number)
    }
}

fn labelled(label: &str, found: FoundSignal<'_>) -> Result<Vec<Value>, Failure> {
    let values = found.signal.values_called(label);
    if !values.is_empty() {
        return Ok(values);
    }
    let labels = found.signal.choices.iter().map(|(_, label)| label.as_str());
    let guess = suggest::did_you_mean(label, labels.clone());
    let shown: Vec<&str> = labels.take(SHOWN_LABELS).collect();
    let remedy = match shown.as_slice() {
        [] => "it has no value table, so compare it with one number, such as 75 or 0.5".to_owned(),
        _ => format!("its labels include: {}", shown.join(", ")),
    };
    let label = shortened(label, 64);
    let summary = format!("`{label}` is neither a number nor a label of {found}{guess}");
    Err(Failure::invalid_argument(printable(&summary), printable(&remedy)))
}
