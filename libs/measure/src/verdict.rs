//! Finds what a `measure` is judged by, and judges it.

use rigd_base::text::printable;
use rigd_base::{ErrorType, Failure, suggest};
use rigd_frames::{Name, WallTime};

use crate::bands::first_fitting;
use crate::bounds::Bounds;
use crate::limit::Limit;
use crate::measurement::{InstrumentUsed, Measurement, Outcome, conditions_in_words};
use crate::product::{Band, Characteristic};
use crate::request::Measure;
use crate::units::same_unit;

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
        Self {
            value,
            unit,
            source: Some(name.to_string()),
            instrument: Some(instrument),
            own: false,
            time,
        }
    }

    /// Of the `value` that the caller gave, if any.
    pub fn given(request: &Measure, instrument: Option<InstrumentUsed>, time: WallTime) -> Self {
        let missing = || {
            Failure::new(
                ErrorType::NoValue,
                "it has no value",
                "the reading failed, or gave no finite number",
            )
        };
        let source = request.read_from.as_ref().map(ToString::to_string);
        Self {
            value: request.value.ok_or_else(missing),
            unit: request.unit.clone(),
            source,
            instrument,
            own: false,
            time,
        }
    }
}

/// The limit of a `measure` under its conditions. It can be found before anything is read.
#[derive(Clone, Debug, Default)]
pub struct Criterion {
    /// `None` if the value is only recorded.
    bounds: Option<Bounds>,
    unit: Option<String>,
    characteristic_id: Option<String>,
    spec_ref: Option<String>,
    dut_pin: Option<String>,
    pub warning: Option<String>,
}

fn name_of(request: &Measure) -> String {
    let of_limit = request.limit.as_ref().and_then(|limit| limit.characteristic.as_ref());
    let named =
        [request.name.as_ref(), request.characteristic.as_ref(), of_limit, request.signal.as_ref()];
    let channel = request.channel.as_ref().or(request.read_from.as_ref()).map(ToString::to_string);
    named.into_iter().flatten().next().cloned().or(channel).unwrap_or_else(|| "value".to_owned())
}

/// Such as `rail at load=0.5, vin=12`.
fn title_of(request: &Measure) -> String {
    match conditions_in_words(&request.conditions) {
        none if none.is_empty() => name_of(request),
        conditions => format!("{} at {conditions}", name_of(request)),
    }
}

/// The one that is named, or else the one that has the measurement's name.
fn characteristic_of<'a>(
    request: &'a Measure,
    limit: &Limit,
) -> Result<Option<(&'a String, &'a Characteristic)>, String> {
    let all = request.product.as_ref().map(|product| &product.characteristics);
    let Some(id) = limit.characteristic.as_ref().or(request.characteristic.as_ref()) else {
        return Ok(all.zip(request.name.as_ref()).and_then(|(all, name)| all.get_key_value(name)));
    };
    let all = all.ok_or_else(|| format!("the characteristic `{id}` needs a `product`"))?;
    all.get_key_value(id).map(Some).ok_or_else(|| {
        let guess = suggest::did_you_mean(id, all.keys().map(String::as_str));
        format!("the product has no characteristic `{id}`{guess}")
    })
}

fn band_of<'a>(
    request: &Measure,
    (id, characteristic): (&String, &'a Characteristic),
) -> Result<&'a Band, String> {
    first_fitting(&characteristic.bands, |band| &band.when, &request.conditions)?.ok_or_else(|| {
        let mut named = characteristic.bands.iter().flat_map(|band| band.when.keys());
        match named.find(|name| !request.conditions.contains_key(*name)) {
            Some(name) => {
                format!("no band of `{id}` fits, and the condition `{name}` is not given")
            }
            None => format!("no band of `{id}` fits these conditions"),
        }
    })
}

/// The unit that all of them are in.
fn one_unit<'a>(
    units: impl IntoIterator<Item = Option<&'a String>>,
) -> Result<Option<String>, String> {
    let mut units = units.into_iter().flatten().filter(|unit| !unit.trim().is_empty());
    let Some(first) = units.next() else { return Ok(None) };
    match units.find(|other| !same_unit(first, other)) {
        Some(other) => Err(format!("it mixes {first} and {other}, and nothing is converted")),
        None => Ok(Some(first.clone())),
    }
}

impl Criterion {
    pub fn of(request: &Measure) -> Result<Self, Failure> {
        Self::resolve(request).map_err(|problem| {
            Failure::new(
                ErrorType::LimitInvalid,
                printable(&format!("{} cannot be judged: {problem}", title_of(request))),
                "mend the limit or the specification; to record a value unjudged, give `record_only`",
            )
        })
    }

    fn resolve(request: &Measure) -> Result<Self, String> {
        let none = Limit::default();
        let outer = request.limit.as_deref().unwrap_or(&none);
        if !outer.when.is_empty() || outer.bands.iter().any(|band| !band.bands.is_empty()) {
            return Err(
                "a `when` belongs in one of the limit's `bands`, and these do not nest".into()
            );
        }
        let fitting = first_fitting(&outer.bands, |band| &band.when, &request.conditions)?;
        let limit = fitting.unwrap_or(outer);
        let characteristic = characteristic_of(request, limit)?;
        let labels = Self {
            characteristic_id: characteristic
                .map(|(id, _)| id.clone())
                .or(limit.characteristic_id.clone()),
            spec_ref: limit
                .spec_ref
                .clone()
                .or(characteristic.and_then(|(_, it)| Some(it.datasheet_ref.clone()?.0))),
            dut_pin: characteristic.and_then(|(_, it)| Some(it.pin.clone()?.0)),
            ..Self::default()
        };
        if request.record_only {
            return Ok(labels);
        }
        // Numbers that the limit gives itself are never replaced by the product's.
        let has_numbers = limit.low.is_some() || limit.high.is_some() || limit.nominal.is_some();
        let band =
            characteristic.filter(|_| !has_numbers).map(|it| band_of(request, it)).transpose()?;
        if request.limit.is_none() && band.is_none() {
            return Err("it has no `limit`, and no characteristic of a `product`".into());
        } else if !outer.bands.is_empty() && fitting.is_none() && !has_numbers && band.is_none() {
            return Err("none of the limit's `bands` fits these conditions".into());
        }
        let (bounds, warning) = Bounds::new(limit, band)?;
        let guard = limit.guardband_pct.or(request.guardband_pct);
        let of_product = band
            .and_then(|it| it.unit.as_ref())
            .or(characteristic.and_then(|(_, it)| it.unit.as_ref()));
        let unit = one_unit([
            limit.unit.as_ref().or(outer.unit.as_ref()),
            of_product.filter(|_| band.is_some() || limit.unit.is_none()),
            band.and_then(|it| {
                it.accuracy.as_ref().filter(|it| it.absolute.is_some())?.unit.as_ref()
            }),
            band.filter(|it| it.value.is_none()).and_then(|it| it.range.as_ref()?.unit.as_ref()),
        ])?;
        let bounds = guard.map_or(Ok(bounds), |percent| bounds.guarded(percent))?;
        Ok(Self { bounds: Some(bounds), unit, warning, ..labels })
    }

    /// `unit` is that of what is measured, where that is known.
    pub fn check_unit(&self, request: &Measure, unit: Option<&str>) -> Result<(), Failure> {
        match self.unit.as_deref().zip(unit.filter(|unit| !unit.trim().is_empty())) {
            Some((wanted, unit)) if !same_unit(wanted, unit) => Err(Failure::new(
                ErrorType::LimitInvalid,
                printable(&format!(
                    "{} is in {unit}, and its limit in {wanted}",
                    title_of(request)
                )),
                printable(&format!("nothing is converted: give the limit in {unit}")),
            )),
            _ => Ok(()),
        }
    }
}

/// A failure has the fields of the measurement too.
pub fn judge(request: &Measure, reading: Reading) -> Result<Measurement, Failure> {
    let (title, criterion) = (title_of(request), Criterion::of(request));
    let Criterion { bounds, unit, characteristic_id, spec_ref, dut_pin, warning } =
        criterion.clone().unwrap_or_default();
    let is_read = request.channel.is_some() || request.signal.is_some();
    let states_none = is_read && reading.unit.as_ref().is_none_or(|unit| unit.trim().is_empty());
    let on_trust = unit.as_ref().filter(|_| states_none && reading.value.is_ok());
    let on_trust =
        on_trust.map(|unit| format!("its source states no unit, so {unit} is unchecked"));
    let warnings = Vec::from_iter(warning.into_iter().chain(on_trust));
    let unit = reading.unit.clone().filter(|unit| !unit.trim().is_empty()).or(unit);
    let in_unit = unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let finite = reading.value.and_then(|value| match value.is_finite() {
        true => Ok(value),
        false => Err(Failure::new(
            ErrorType::NoValue,
            format!("it is {value}"),
            "the source gave no finite number",
        )),
    });
    let value = finite.as_ref().ok().copied();
    let own = if reading.own { ", in a frame that the rig itself sent" } else { "" };
    let verdict =
        criterion.and_then(|it| it.check_unit(request, reading.unit.as_deref())).and_then(|()| {
            let value = finite.map_err(|it| Failure {
                summary: format!("{title} was not measured: {}", it.summary),
                ..it
            })?;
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
        });
    let (outcome, mut summary) = match &verdict {
        Ok(good) => good.clone(),
        Err(it) if it.error_type == ErrorType::OutOfLimits => (Outcome::Failed, it.summary.clone()),
        Err(it) => (Outcome::Errored, it.summary.clone()),
    };
    summary.extend(warnings.iter().map(|warning| format!("; warning: {warning}")));
    let measurement = Measurement {
        summary: printable(&summary),
        name: name_of(request),
        outcome,
        value,
        unit,
        limit_low: bounds.and_then(|it| it.low),
        limit_high: bounds.and_then(|it| it.high),
        limit_nominal: bounds.and_then(|it| it.nominal),
        limit_comparator: bounds.map(|it| it.comparator),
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
    match verdict {
        Ok(_) => Ok(measurement),
        Err(failure) => {
            Err(Failure { summary: measurement.summary.clone(), ..failure }
                .with_details(&measurement))
        }
    }
}
