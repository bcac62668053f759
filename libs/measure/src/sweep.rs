//! The points of a sweep.

use rigd_base::text::counted;
use rigd_base::{limits, suggest};
use serde_json::{Map, Value};

use crate::measurement::Conditions;
use crate::numbers::tidy;

pub const GENERATORS: [&str; 6] =
    ["linspace", "logspace", "geomspace", "arange", "range", "repeat"];

fn too_many() -> String {
    format!("a sweep has at most {} points", limits::SWEEP_POINTS)
}

/// A whole number is written as one, so that it reads `load=2` and can be a count.
fn number(value: f64) -> Value {
    let value = tidy(value);
    if value.fract() == 0.0 && value.abs() < 1e15 { (value as i64).into() } else { value.into() }
}

fn count_of(count: f64) -> Result<usize, String> {
    if count > limits::SWEEP_POINTS as f64 {
        Err(too_many())
    } else if count < 1.0 {
        Err("it has no values".into())
    } else if count.fract() != 0.0 {
        Err(format!("the count {count} is not a whole number"))
    } else {
        Ok(count as usize)
    }
}

fn spaced(
    start: f64,
    stop: f64,
    count: f64,
    then: impl Fn(f64) -> f64,
) -> Result<Vec<f64>, String> {
    let count = count_of(count)?;
    let last = (count - 1).max(1) as f64;
    // Weighing both ends makes each exact, and the middle of -1 and 1 a true 0.
    let at = |index: f64| (tidy(start * (last - index)) + tidy(stop * index)) / last;
    Ok((0..count).map(|index| then(at(index as f64))).collect())
}

/// The values end before `stop`.
fn stepped(start: f64, stop: f64, step: f64) -> Result<Vec<f64>, String> {
    if step == 0.0 {
        return Err("its step is 0".into());
    }
    let count = count_of(tidy((stop - start) / step).ceil())?;
    Ok((0..count).map(|index| start + tidy(index as f64 * step)).collect())
}

/// The values of one name. A JSON value takes nine times the room of a number.
#[derive(Debug)]
enum Column {
    Listed(Vec<Value>),
    Numbers(Vec<f64>),
    Repeated(Value, usize),
}

impl Column {
    fn len(&self) -> usize {
        match self {
            Self::Listed(values) => values.len(),
            Self::Numbers(numbers) => numbers.len(),
            Self::Repeated(_, count) => *count,
        }
    }

    fn value(&self, index: usize) -> Value {
        match self {
            Self::Listed(values) => values[index].clone(),
            Self::Numbers(numbers) => number(numbers[index]),
            Self::Repeated(value, _) => value.clone(),
        }
    }
}

fn generated(generator: &str, arguments: &Value) -> Result<Column, String> {
    let arguments = arguments.as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
    if let ("repeat", [value, count]) = (generator, arguments) {
        if value.is_array()
            || value.is_object()
            || value.to_string().len() > limits::LABEL_CHARACTERS
        {
            return Err("`repeat` takes a number, a short text or a flag".into());
        }
        return Ok(Column::Repeated(value.clone(), count_of(count.as_f64().unwrap_or(0.0))?));
    }
    let numbers =
        arguments.iter().map(Value::as_f64).collect::<Option<Vec<f64>>>().unwrap_or_default();
    let values = match (generator, numbers.as_slice()) {
        ("linspace", &[start, stop, count]) => spaced(start, stop, count, |value| value),
        ("logspace", &[start, stop, count]) => {
            spaced(start, stop, count, |exponent| 10_f64.powf(exponent))
        }
        ("geomspace", &[start, stop, _]) if start * stop <= 0.0 => {
            Err("the ends of `geomspace` must have one sign, and not be 0".into())
        }
        ("geomspace", &[start, stop, count]) => {
            spaced(0.0, 1.0, count, |share| start * (stop / start).powf(share))
        }
        ("range", all) if all.iter().any(|number| number.fract() != 0.0) => {
            Err("`range` takes whole numbers; `arange` takes any".into())
        }
        ("arange" | "range", &[stop]) => stepped(0.0, stop, 1.0),
        ("arange" | "range", &[start, stop]) => stepped(start, stop, 1.0),
        ("arange" | "range", &[start, stop, step]) => stepped(start, stop, step),
        ("arange" | "range", _) => Err(format!("`{generator}` takes [start, stop, step]")),
        ("repeat", _) => Err("`repeat` takes [value, count]".into()),
        (known, _) if GENERATORS.contains(&known) => {
            Err(format!("`{known}` takes [start, stop, count]"))
        }
        (other, _) => Err(format!(
            "there is no generator `{other}`{}",
            suggest::did_you_mean(other, GENERATORS)
        )),
    }?;
    match values.iter().all(|value| value.is_finite()) {
        true => Ok(Column::Numbers(values)),
        false => Err("its values are too large".into()),
    }
}

fn values_of(given: &Value) -> Result<Column, String> {
    let column = match given {
        Value::Array(values) => Column::Listed(values.clone()),
        Value::Object(map) => match Vec::from_iter(map).as_slice() {
            [(generator, arguments)] => generated(&generator.to_lowercase(), arguments)?,
            _ => return Err("a generator has one key, as in {linspace: [0, 2, 5]}".into()),
        },
        one => Column::Listed(vec![one.clone()]),
    };
    let is_plain = |value: Value| value.is_number() || value.is_string() || value.is_boolean();
    match (0..column.len()).all(|index| is_plain(column.value(index))) {
        true if column.len() == 0 => Err("it has no values".into()),
        true => Ok(column),
        false => Err("each value must be a number, a text or a flag".into()),
    }
}

/// The names of one entry, which go in step, each with its values.
type Axis = Vec<(String, Column)>;

fn axis_of(entry: &Map<String, Value>) -> Result<Axis, String> {
    let column = |(name, given): (&String, &Value)| {
        Ok((name.clone(), values_of(given).map_err(|why| format!("`{name}`: {why}"))?))
    };
    let axis: Axis = entry.iter().map(column).collect::<Result<_, String>>()?;
    let (first, values) = axis.first().ok_or("an entry of a sweep is empty")?;
    match axis.iter().find(|(_, other)| other.len() != values.len()) {
        Some((name, other)) => Err(format!(
            "`{first}` has {} and `{name}` has {}; names in one entry go in step, and entries of their own are crossed",
            counted(values.len(), "value"),
            other.len()
        )),
        None => Ok(axis),
    }
}

/// Entries are crossed, and the first changes slowest. With none there is one point, with no conditions.
#[derive(Debug)]
pub struct Grid {
    axes: Vec<Axis>,
    count: usize,
}

impl Grid {
    pub fn new(entries: &[Map<String, Value>]) -> Result<Self, String> {
        let names = Vec::from_iter(entries.iter().flat_map(Map::keys));
        if names.len() > limits::CONDITIONS {
            return Err(format!("a sweep has at most {} names", limits::CONDITIONS));
        } else if let Some(twice) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(format!("`{}` is swept twice", names[twice]));
        }
        let axes = entries.iter().map(axis_of).collect::<Result<Vec<_>, _>>()?;
        let count = axes.iter().try_fold(1_usize, |count, axis| count.checked_mul(axis[0].1.len()));
        let count = count.filter(|&count| count <= limits::SWEEP_POINTS).ok_or_else(too_many)?;
        Ok(Self { axes, count })
    }

    /// The number of points, which is at least 1.
    pub const fn count(&self) -> usize {
        self.count
    }

    pub fn point(&self, index: usize) -> Conditions {
        let mut stride = self.count;
        let columns = self.axes.iter().flat_map(|axis| {
            stride /= axis[0].1.len();
            let place = index / stride % axis[0].1.len();
            axis.iter().map(move |(name, values)| (name.clone(), values.value(place)))
        });
        columns.collect()
    }
}

/// All the points of a [`Grid`].
pub fn points(entries: &[Map<String, Value>]) -> Result<Vec<Conditions>, String> {
    let grid = Grid::new(entries)?;
    Ok((0..grid.count()).map(|index| grid.point(index)).collect())
}
