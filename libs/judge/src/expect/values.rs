//! Which values of a signal are accepted.

use std::cmp::Ordering;

use rigd_api::ops::Occurrence;
use rigd_base::Failure;
use rigd_rigfile::condition::references;
use rigd_signals::catalog::FoundSignal;
use rigd_signals::{SignalValue, Value};

use super::{check_companions, refuse};

/// A value must meet all that is given.
#[derive(Clone, Debug, Default)]
pub struct Accepted {
    /// A label that the value table has more than once stands for several values.
    one_of: Option<Vec<Value>>,
    none_of: Vec<Value>,
    min: Option<Value>,
    max: Option<Value>,
    /// The condition in words, such as `at least 75 bar`.
    pub in_words: String,
}

fn in_words(value: &SignalValue, unit: &str) -> String {
    match value {
        SignalValue::Number(number) => format!("{number}{unit}"),
        SignalValue::Text(label) => label.trim().to_owned(),
    }
}

impl Accepted {
    /// `None` if the arguments say nothing of values.
    pub fn new(arguments: &Occurrence, found: FoundSignal<'_>) -> Result<Option<Self>, Failure> {
        let Occurrence { equals, tolerance, not_equals, min, max, .. } = arguments;
        check_companions(&[("tolerance", tolerance.is_some(), "`equals`", equals.is_some())])?;
        if equals.is_some() && (min.is_some() || max.is_some() || not_equals.is_some()) {
            return refuse("`equals` stands alone", "for a range around it, add `tolerance`");
        } else if tolerance.is_some_and(|tolerance| tolerance < 0.0) {
            return refuse("`tolerance` is negative", "it counts to both sides of `equals`");
        } else if min.zip(*max).is_some_and(|(min, max)| min > max) {
            return refuse("`min` is above `max`", "swap them");
        }
        let unit = match found.signal.unit.trim() {
            "" => String::new(),
            unit => format!(" {unit}"),
        };
        let bound = |number: f64| {
            references(found, &SignalValue::Number(Value::Float(number)), false)
                .map(|values| values[0])
        };
        let (mut accepted, mut words) = (Self::default(), Vec::new());
        match (equals, tolerance) {
            (Some(centre), Some(tolerance)) => {
                words.push(format!("{} ± {tolerance}{unit}", in_words(centre, "")));
                let centre = references(found, centre, false)?[0].as_f64();
                accepted.min = Some(bound(centre - tolerance)?);
                accepted.max = Some(bound(centre + tolerance)?);
            }
            (Some(value), None) => {
                words.push(in_words(value, &unit));
                accepted.one_of = Some(references(found, value, true)?);
            }
            (None, _) => {
                (accepted.min, accepted.max) =
                    (min.map(bound).transpose()?, max.map(bound).transpose()?);
                words.extend(match (min, max) {
                    (Some(min), Some(max)) => Some(format!("from {min} to {max}{unit}")),
                    (Some(min), None) => Some(format!("at least {min}{unit}")),
                    (None, Some(max)) => Some(format!("at most {max}{unit}")),
                    (None, None) => None,
                });
            }
        }
        if let Some(value) = not_equals {
            words.push(format!("other than {}", in_words(value, &unit)));
            accepted.none_of = references(found, value, true)?;
        }
        accepted.in_words = words.join(" and ");
        Ok((!words.is_empty()).then_some(accepted))
    }

    /// What is not a number is never accepted.
    pub fn contains(&self, value: Value) -> bool {
        let is =
            |other: &Value, test: fn(Ordering) -> bool| value.compare(*other).is_some_and(test);
        self.one_of.as_ref().is_none_or(|any| any.iter().any(|wanted| is(wanted, Ordering::is_eq)))
            && self.none_of.iter().all(|unwanted| is(unwanted, Ordering::is_ne))
            && self.min.is_none_or(|min| is(&min, Ordering::is_ge))
            && self.max.is_none_or(|max| is(&max, Ordering::is_le))
    }

    /// The least and the greatest accepted value, for a plot.
    pub fn bounds(&self) -> [Option<f64>; 2] {
        match self.one_of.as_deref() {
            Some(&[only]) => [Some(only.as_f64()); 2],
            _ => [self.min, self.max].map(|bound| bound.map(Value::as_f64)),
        }
    }
}
