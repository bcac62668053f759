//! Which values of a signal are accepted.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use rigd_api::ops::Occurrence;
use rigd_base::Failure;
use rigd_base::text::{printable, shortened};
use rigd_frames::Name;
use rigd_signals::{Signal, SignalValue, Value};

use super::{check_companions, refuse};

/// A value must meet all that is given.
#[derive(Clone, Debug, Default)]
pub struct Accepted {
    /// A label that the value table has more than once stands for several values.
    one_of: Option<Vec<Value>>,
    none_of: Vec<Value>,
    min: Option<Value>,
    max: Option<Value>,
    function: Option<Function>,
    /// The condition in words, such as `at least 75 bar`.
    pub in_words: String,
}

#[derive(Clone)]
struct Function(Arc<dyn Fn(Value) -> bool + Send + Sync>);

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a function")
    }
}

fn in_words(value: &SignalValue, unit: &str) -> String {
    match value {
        SignalValue::Number(number) => format!("{number}{unit}"),
        SignalValue::Text(label) => label.trim().to_owned(),
    }
}

fn can_be(signal: &Signal, value: Value) -> bool {
    signal.nearest_value(value).and_then(|nearest| nearest.compare(value)) == Some(Ordering::Equal)
}

/// This gives the values that a number or a label stands for. It is told whether they are to be
/// met exactly.
pub type References<'r> = &'r dyn Fn(&SignalValue, bool) -> Result<Vec<Value>, Failure>;

/// This gives the number that a channel has for a label.
pub type Labels<'l> = &'l dyn Fn(&Name, &str) -> Option<f64>;

/// The value of a channel that a number, `true`, `false` or a label stands for.
pub fn of_channel(
    typed: &SignalValue,
    signal: &Signal,
    number_called: impl Fn(&str) -> Option<f64>,
) -> Result<Vec<Value>, Failure> {
    let text = match typed {
        SignalValue::Number(number) => return Ok(vec![*number]),
        SignalValue::Text(text) => text.trim(),
    };
    let number = text.strip_suffix(&signal.unit).unwrap_or(text).trim().parse::<f64>().ok();
    let written =
        number.filter(|number| number.is_finite()).or(text.parse::<bool>().ok().map(f64::from));
    match written.or_else(|| number_called(text)) {
        Some(number) => Ok(vec![Value::Float(number)]),
        None => refuse(
            format!("{} has no label `{}`", signal.name, printable(&shortened(text, 64))),
            "write it as the firmware's enumeration does; rig_status tells if it is not sampled",
        ),
    }
}

impl Accepted {
    /// `None` if the arguments say nothing of values.
    pub fn new(
        arguments: &Occurrence,
        signal: &Signal,
        references: References<'_>,
    ) -> Result<Option<Self>, Failure> {
        let Occurrence { equals, tolerance, not_equals, min, max, .. } = arguments;
        check_companions(&[("tolerance", tolerance.is_some(), "`equals`", equals.is_some())])?;
        if equals.is_some() && (min.is_some() || max.is_some() || not_equals.is_some()) {
            return refuse("`equals` stands alone", "for a range around it, add `tolerance`");
        } else if tolerance.is_some_and(|tolerance| tolerance < 0.0) {
            return refuse("`tolerance` is negative", "it counts to both sides of `equals`");
        } else if min.zip(*max).is_some_and(|(min, max)| min > max) {
            return refuse("`min` is above `max`", "swap them");
        }
        let unit = match signal.unit.trim() {
            "" => String::new(),
            unit => format!(" {unit}"),
        };
        let bound = |number: f64| {
            references(&SignalValue::Number(Value::Float(number)), false).map(|values| values[0])
        };
        let (mut accepted, mut words) = (Self::default(), Vec::new());
        match (equals, tolerance) {
            (Some(centre), Some(tolerance)) => {
                words.push(format!("{} ± {tolerance}{unit}", in_words(centre, "")));
                let centre = references(centre, false)?[0].as_f64();
                accepted.min = Some(bound(centre - tolerance)?);
                accepted.max = Some(bound(centre + tolerance)?);
            }
            (Some(value), None) => {
                words.push(in_words(value, &unit));
                accepted.one_of = Some(references(value, true)?);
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
            accepted.none_of = references(value, true)?;
        }
        accepted.in_words = words.join(" and ");
        Ok((!words.is_empty()).then_some(accepted))
    }

    /// The values for which `function` is true.
    pub fn by(words: &str, function: Arc<dyn Fn(Value) -> bool + Send + Sync>) -> Self {
        Self { function: Some(Function(function)), in_words: words.to_owned(), ..Self::default() }
    }

    pub const fn is_a_function(&self) -> bool {
        self.function.is_some()
    }

    /// The values that the arguments name one by one.
    pub fn named(&self) -> Vec<Value> {
        self.one_of.iter().flatten().chain(&self.none_of).copied().collect()
    }

    /// Whether it accepts each value that the field of `signal` can hold.
    pub fn takes_all_of(&self, signal: &Signal) -> bool {
        let [least, most] = signal.extremes();
        let [min, max] = [self.min, self.max].map(|bound| bound.map(Value::as_f64));
        !self.is_a_function()
            && self.one_of.is_none()
            && self.none_of.iter().all(|&value| !can_be(signal, value))
            && min.is_none_or(|min| min <= least)
            && max.is_none_or(|max| max >= most)
    }

    /// Whether it names a value beyond those that the field of `signal` can hold.
    pub fn reaches_beyond(&self, signal: &Signal) -> bool {
        let [least, most] = signal.extremes();
        let mut all = self.min.iter().chain(&self.max).chain(&self.none_of);
        all.any(|value| !(least..=most).contains(&value.as_f64()))
    }

    /// Whether it accepts no value that the field of `signal` can hold.
    pub fn takes_none_of(&self, signal: &Signal) -> bool {
        if let Some(values) = &self.one_of {
            return values.iter().all(|&value| !can_be(signal, value));
        }
        let [least, most] = signal.extremes();
        let low = self.min.map_or(least, |min| min.as_f64().max(least));
        let high = self.max.map_or(most, |max| max.as_f64().min(most));
        let mut marks = Vec::from_iter(self.none_of.iter().map(|value| value.as_f64()));
        marks.retain(|mark| (low..=high).contains(mark));
        marks.extend([low, high]);
        marks.sort_by(f64::total_cmp);
        // If any step lies between two marks, the one nearest to their middle does.
        let middles = marks.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        let is_left_out = |number: f64| {
            signal.nearest_value(Value::Float(number)).is_some_and(|step| !self.contains(step))
        };
        !self.is_a_function() && (low > high || middles.chain([low, high]).all(is_left_out))
    }

    /// What is not a number is never accepted.
    pub fn contains(&self, value: Value) -> bool {
        if let Some(Function(accepts)) = &self.function {
            return accepts(value);
        }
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
