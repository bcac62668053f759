//! The verdict on a measured value.

use rigd_base::text::printable;
use rigd_base::{ErrorType, Failure};

use crate::bounds::Bounds;
use crate::criterion::Criterion;
use crate::measurement::{Measurement, Outcome};
use crate::reading::Reading;
use crate::request::{Measure, name_of, title_of};

/// Judges `reading`. A failure has the fields of the measurement too.
pub fn judge(request: &Measure, reading: Reading) -> Result<Measurement, Failure> {
    let criterion = Criterion::of(request);
    let Criterion { bounds, unit, characteristic_id, spec_ref, dut_pin, warning } =
        criterion.clone().unwrap_or_default();
    let is_read = request.channel.is_some() || request.signal.is_some();
    let states_none = is_read && reading.unit.as_ref().is_none_or(|unit| unit.trim().is_empty());
    let unchecked = unit.as_ref().filter(|_| states_none && reading.value.is_ok());
    let unchecked =
        unchecked.map(|unit| format!("its source states no unit, so {unit} is unchecked"));
    let warnings =
        Vec::from_iter(warning.into_iter().chain(unchecked).chain(reading.remark.clone()));
    let unit = reading.unit.clone().filter(|unit| !unit.trim().is_empty()).or(unit);
    let in_unit = unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let value = reading.value.as_ref().ok().copied().filter(|value| value.is_finite());
    let verdict = criterion.and_then(|criterion| {
        criterion.check_unit(request, reading.unit.as_deref())?;
        compare(&title_of(request), &reading, bounds, &in_unit)
    });
    let (outcome, mut summary) = match &verdict {
        Ok(good) => good.clone(),
        Err(failure) if failure.error_type == ErrorType::OutOfLimits => {
            (Outcome::Failed, failure.summary.clone())
        }
        Err(failure) => (Outcome::Errored, failure.summary.clone()),
    };
    summary.extend(warnings.iter().map(|warning| format!("; warning: {warning}")));
    let measurement = Measurement {
        summary: printable(&summary),
        name: name_of(request),
        outcome,
        value,
        unit,
        limit_low: bounds.and_then(|bounds| bounds.low),
        limit_high: bounds.and_then(|bounds| bounds.high),
        limit_nominal: bounds.and_then(|bounds| bounds.nominal),
        limit_comparator: bounds.map(|bounds| bounds.comparator),
        conditions: request.conditions.clone(),
        product: request.product.as_ref().map(|product| product.id.0.clone()),
        characteristic_id,
        spec_ref,
        dut_pin,
        source: reading.source,
        instrument: reading.instrument,
        own: reading.own,
        timestamp: reading.time.as_secs_f64(),
        warnings,
    };
    let Err(failure) = verdict else { return Ok(measurement) };
    Err(Failure { summary: measurement.summary.clone(), ..failure }.with_details(&measurement))
}

/// The outcome and the summary of a reading that is within its bounds, or has none.
fn compare(
    title: &str,
    reading: &Reading,
    bounds: Option<Bounds>,
    in_unit: &str,
) -> Result<(Outcome, String), Failure> {
    let not_measured = |failure: Failure| Failure {
        summary: format!("{title} was not measured: {}", failure.summary),
        ..failure
    };
    let value = reading.value.clone().map_err(not_measured)?;
    if !value.is_finite() {
        let cause = "the source gave no finite number";
        let failure = Failure::new(ErrorType::NoValue, format!("it is {value}"), cause);
        return Err(not_measured(failure));
    }
    let own = if reading.own { ", in a frame that the rig itself sent" } else { "" };
    let seen = format!("{title} is {value}{in_unit}{own}");
    match bounds {
        None => Ok((Outcome::Done, format!("{seen}; it was not judged"))),
        Some(bounds) if bounds.admit(value) => {
            Ok((Outcome::Passed, format!("{seen}, which is {bounds}{in_unit}")))
        }
        Some(bounds) => Err(Failure::new(
            ErrorType::OutOfLimits,
            format!("{seen}, and must be {bounds}{in_unit}"),
            "the device is out of its specification, or had not settled",
        )),
    }
}
