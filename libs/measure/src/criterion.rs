//! Finds what a `measure` is judged by.

use rigd_base::text::printable;
use rigd_base::{ErrorType, Failure, suggest};

use crate::bands::{first_fitting, undecided};
use crate::bounds::Bounds;
use crate::limit::Limit;
use crate::product::{Band, Characteristic};
use crate::request::{Measure, title_of};
use crate::units::same_unit;

/// The limit of a `measure` under its conditions. It can be found before anything is read.
#[derive(Clone, Debug, Default)]
pub struct Criterion {
    /// There are no bounds if the value is only recorded.
    pub(crate) bounds: Option<Bounds>,
    pub(crate) unit: Option<String>,
    pub(crate) characteristic_id: Option<String>,
    pub(crate) spec_ref: Option<String>,
    pub(crate) dut_pin: Option<String>,
    pub warning: Option<String>,
}

/// The characteristic that is named, or else the one that has the measurement's name.
fn characteristic_of<'a>(
    request: &'a Measure,
    limit: &Limit,
) -> Result<Option<(&'a String, &'a Characteristic)>, String> {
    let all = request.product.as_ref().map(|product| &product.characteristics);
    let Some(id) = limit.characteristic.as_ref().or(request.characteristic.as_ref()) else {
        return Ok(all.zip(request.name.as_ref()).and_then(|(all, name)| all.get_key_value(name)));
    };
    let all = all.ok_or_else(|| format!("the characteristic `{id}` needs a product"))?;
    all.get_key_value(id).map(Some).ok_or_else(|| {
        let guess = suggest::did_you_mean(id, all.keys().map(String::as_str));
        format!("the product has no characteristic `{id}`{guess}")
    })
}

/// Whether two names differ only in the case or the order of their letters. `vin` and `vout`, or
/// `temp1` and `temp2`, are alike too, and are meant to differ.
fn has_the_letters_of(one: &str, other: &str) -> bool {
    let letters = |name: &str| {
        let mut letters = Vec::from_iter(name.to_lowercase().chars());
        letters.sort_unstable();
        letters
    };
    letters(one) == letters(other)
}

fn band_of<'a>(
    request: &Measure,
    (id, characteristic): (&String, &'a Characteristic),
) -> Result<&'a Band, String> {
    // A specification has bands for conditions that a test does not give, so only a near miss is
    // taken for a mistake.
    let is_named =
        |name: &String| characteristic.bands.iter().any(|band| band.when.contains_key(name));
    let unused = request.conditions.keys().filter(|name| !is_named(name)).map(String::as_str);
    for name in undecided(&characteristic.bands, |band| &band.when, &request.conditions) {
        if let Some(given) = unused.clone().find(|given| has_the_letters_of(given, name)) {
            return Err(format!(
                "a band of `{id}` needs the condition `{name}`, and `{given}` is given"
            ));
        }
    }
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
        let merged = fitting.map(|band| band.within(outer));
        let limit = merged.as_ref().unwrap_or(outer);
        let characteristic = characteristic_of(request, limit)?;
        let labels = Self {
            characteristic_id: characteristic
                .map(|(id, _)| id.clone())
                .or(limit.characteristic_id.clone()),
            spec_ref: limit
                .spec_ref
                .clone()
                .or(characteristic.and_then(|(_, found)| Some(found.datasheet_ref.clone()?.0))),
            dut_pin: characteristic.and_then(|(_, found)| Some(found.pin.clone()?.0)),
            ..Self::default()
        };
        if request.record_only {
            return Ok(labels);
        }
        // Numbers that the limit gives itself are never replaced by the product's.
        let has_numbers = limit.low.is_some() || limit.high.is_some() || limit.nominal.is_some();
        let band = characteristic
            .filter(|_| !has_numbers)
            .map(|found| band_of(request, found))
            .transpose()?;
        if request.limit.is_none() && band.is_none() {
            return Err("it has no limit, and no characteristic of a product".into());
        } else if !outer.bands.is_empty() && fitting.is_none() && !has_numbers && band.is_none() {
            return Err("none of the limit's `bands` fits these conditions".into());
        }
        if let Some(name) = undecided(&outer.bands, |band| &band.when, &request.conditions).next() {
            let guess = suggest::did_you_mean(name, request.conditions.keys().map(String::as_str));
            return Err(format!(
                "one of its `bands` needs the condition `{name}`, which is not given{guess}"
            ));
        }
        let (bounds, warning) = Bounds::new(limit, band)?;
        let guard = limit.guardband_pct.or(request.guardband_pct);
        let of_product = band
            .and_then(|band| band.unit.as_ref())
            .or(characteristic.and_then(|(_, found)| found.unit.as_ref()));
        let unit = one_unit([
            limit.unit.as_ref(),
            of_product.filter(|_| band.is_some() || limit.unit.is_none()),
            band.and_then(|band| {
                band.accuracy.as_ref().filter(|accuracy| accuracy.absolute.is_some())?.unit.as_ref()
            }),
            band.filter(|band| band.value.is_none())
                .and_then(|band| band.range.as_ref()?.unit.as_ref()),
        ])?;
        let bounds = guard.map_or(Ok(bounds), |percent| bounds.guarded(percent))?;
        Ok(Self { bounds: Some(bounds), unit, warning, ..labels })
    }

    /// Whether it judges, and passes each value that `occurs`. Those go from `least` to `most`.
    pub fn admits_all(&self, least: f64, most: f64, occurs: &dyn Fn(f64) -> bool) -> bool {
        self.bounds.is_some_and(|bounds| bounds.admit_all(least, most, occurs))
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
