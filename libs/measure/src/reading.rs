//! What was read for a `measure`.

use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, WallTime};

use crate::measurement::InstrumentUsed;
use crate::request::Measure;

/// A number with its unit.
pub struct Quantity {
    pub value: f64,
    pub unit: Option<String>,
}

/// What was read for a `measure`, or why nothing was.
#[derive(Clone, Debug)]
pub struct Reading {
    pub value: Result<f64, Failure>,
    pub unit: Option<String>,
    /// The channel or signal.
    pub source: Option<String>,
    pub instrument: Option<InstrumentUsed>,
    pub own: bool,
    /// What is odd about a value that is judged all the same.
    pub remark: Option<String>,
    pub time: WallTime,
}

impl Reading {
    pub fn of_channel(
        name: &Name,
        read: Result<impl Into<Quantity>, Failure>,
        instrument: InstrumentUsed,
        time: WallTime,
    ) -> Self {
        let read = read.map(Into::into);
        let unit = read.as_ref().ok().and_then(|quantity| quantity.unit.clone());
        let value = read.map(|quantity| quantity.value);
        let source = Some(name.to_string());
        Self { value, unit, source, instrument: Some(instrument), own: false, remark: None, time }
    }

    /// The reading for a `value` that the caller gave, or failed to give.
    pub fn given(request: &Measure, instrument: Option<InstrumentUsed>, time: WallTime) -> Self {
        let cause = "the reading failed, or gave no finite number";
        let missing = || Failure::new(ErrorType::NoValue, "it has no value", cause);
        let value = request.value.ok_or_else(missing);
        let source = request.read_from.as_ref().map(ToString::to_string);
        Self {
            value,
            unit: request.unit.clone(),
            source,
            instrument,
            own: false,
            remark: None,
            time,
        }
    }
}
