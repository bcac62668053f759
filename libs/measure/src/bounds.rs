//! From a limit, and the band of a characteristic, to the numbers that a value is compared with.

use std::fmt;

use crate::limit::{Comparator, Limit};
use crate::numbers::tidy;
use crate::product::Band;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub nominal: Option<f64>,
    pub comparator: Comparator,
}

/// How far to each side of `value` the band allows.
fn accuracy_of(band: &Band, value: f64) -> Option<f64> {
    let accuracy = band.accuracy.as_ref()?;
    let percent = accuracy.pct_reading.unwrap_or(0.0) + accuracy.pct_range.unwrap_or(0.0);
    Some(percent / 100.0 * value.abs() + accuracy.absolute.unwrap_or(0.0))
}

fn check_signs(limit: &Limit, band: Option<&Band>) -> Result<(), String> {
    let mut parts = vec![limit.tolerance_pct, limit.tolerance_abs];
    if let Some(accuracy) = band.and_then(|band| band.accuracy.as_ref()) {
        parts.splice(..0, [accuracy.pct_reading, accuracy.pct_range, accuracy.absolute]);
    }
    match parts.into_iter().flatten().find(|part| *part < 0.0) {
        Some(part) => Err(format!("a tolerance counts to both sides, and cannot be {part}")),
        None => Ok(()),
    }
}

/// Refuses a key that would have no part in the verdict.
fn check_all_used(limit: &Limit, comparator: Comparator) -> Result<(), String> {
    let is_exact = !comparator.uses_low() && !comparator.uses_high();
    let unused = [
        ("low", limit.low.is_some() && !comparator.uses_low()),
        ("high", limit.high.is_some() && !comparator.uses_high()),
        ("guardband_pct", limit.guardband_pct.is_some_and(|percent| percent != 0.0) && is_exact),
    ];
    if let Some((key, _)) = unused.into_iter().find(|&(_, is_unused)| is_unused) {
        Err(format!("{comparator} does not look at its `{key}`"))
    } else if limit.tolerance_pct.is_some() && limit.tolerance_abs.is_some() {
        Err("it has both `tolerance_pct` and `tolerance_abs`".into())
    } else {
        Ok(())
    }
}

impl Bounds {
    /// `band` is that of the characteristic, if the limit needs one. It also returns a warning.
    pub fn new(limit: &Limit, band: Option<&Band>) -> Result<(Self, Option<String>), String> {
        use Comparator::*;
        check_signs(limit, band)?;
        let comparator = limit.comparator.unwrap_or_default();
        let nominal = limit.nominal.or(band.and_then(|band| band.value));
        let has_tolerance = limit.has_tolerance();
        let tolerance = nominal.and_then(|nominal| {
            limit.tolerance_pct.map(|pct| nominal.abs() * pct / 100.0).or(limit.tolerance_abs)
        });
        let accuracy = band.zip(nominal).and_then(|(band, nominal)| accuracy_of(band, nominal));
        let around = |width: f64| {
            [-width, width].map(|offset| nominal.map(|nominal| tidy(nominal + offset)))
        };
        if has_tolerance {
            if limit.low.is_some() || limit.high.is_some() {
                return Err("it has both a tolerance and `low` or `high`".into());
            } else if matches!(comparator, Eq | Ne) {
                return Err(format!("{comparator} compares exactly, and takes no tolerance"));
            } else if tolerance.is_none() {
                return Err("its tolerance has no `nominal` to be around".into());
            }
        }
        let [low, high] = match (tolerance, band) {
            (Some(tolerance), _) => around(tolerance),
            (None, Some(Band { value: None, range: Some(range), .. })) => [range.min, range.max],
            (None, Some(_)) if matches!(comparator, Ge | Gt | Le | Lt) => around(0.0),
            (None, Some(_)) => around(accuracy.unwrap_or(0.0)),
            (None, None) => [limit.low, limit.high],
        };
        let low = low.filter(|_| comparator.uses_low());
        let high = high.filter(|_| comparator.uses_high());
        let bounds = Self { low, high, nominal, comparator };
        bounds.check()?;
        check_all_used(limit, comparator)?;
        let narrowed = tolerance.map(tidy).zip(accuracy.map(tidy)).filter(|(ours, its)| ours < its);
        let warning = narrowed.map(|(ours, its)| {
            format!("the tolerance of ±{ours} replaces the band's ±{its}, and so narrows it")
        });
        Ok((bounds, warning))
    }

    fn check(&self) -> Result<(), String> {
        use Comparator::*;
        let Self { low, high, nominal, comparator } = *self;
        let no_bounds = |needed| Err(format!("it has no bounds: {comparator} needs {needed}"));
        match comparator {
            Eq | Ne if nominal.is_none() => return no_bounds("`nominal`"),
            Ge | Gt if low.is_none() => return no_bounds("`low`"),
            Le | Lt if high.is_none() => return no_bounds("`high`"),
            Gele | Gelt | Gtle | Gtlt if low.is_none() && high.is_none() => {
                return no_bounds("`low`, `high`, or `nominal` with a tolerance");
            }
            _ => {}
        }
        if [low, high, nominal].iter().flatten().any(|number| !number.is_finite()) {
            no_bounds("finite numbers")
        } else if low.zip(high).is_some_and(|(low, high)| low > high) {
            Err("its `low` is above its `high`".into())
        } else {
            Ok(())
        }
    }

    pub fn guarded(self, percent: f64) -> Result<Self, String> {
        if !(0.0..100.0).contains(&percent) {
            return Err(format!("its guard band is {percent}%, not from 0 to below 100"));
        }
        let margin = match (self.low, self.high) {
            (Some(low), Some(high)) => (high - low) * percent / 200.0,
            (only, other) => only.or(other).unwrap_or(0.0).abs() * percent / 100.0,
        };
        let (low, high) =
            (self.low.map(|low| tidy(low + margin)), self.high.map(|high| tidy(high - margin)));
        Ok(Self { low, high, ..self })
    }

    /// Whether the low and the high bound are themselves outside.
    const fn excludes(&self) -> (bool, bool) {
        use Comparator::*;
        (matches!(self.comparator, Gt | Gtle | Gtlt), matches!(self.comparator, Lt | Gelt | Gtlt))
    }

    /// Whether each value that `occurs` is within the bounds. Those go from `least` to `most`.
    pub fn admit_all(&self, least: f64, most: f64, occurs: &dyn Fn(f64) -> bool) -> bool {
        let excluded = self.nominal.filter(|_| self.comparator == Comparator::Ne);
        self.admit(least) && self.admit(most) && !excluded.is_some_and(occurs)
    }

    /// Whether `value`, which must be finite, is within the bounds.
    pub fn admit(&self, value: f64) -> bool {
        let (not_low, not_high) = self.excludes();
        let is_above = |low| if not_low { value > low } else { value >= low };
        let is_below = |high| if not_high { value < high } else { value <= high };
        match self.comparator {
            Comparator::Eq => self.nominal == Some(value),
            Comparator::Ne => self.nominal != Some(value),
            _ => self.low.is_none_or(is_above) && self.high.is_none_or(is_below),
        }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (not_low, not_high) = self.excludes();
        let low =
            self.low.map(|low| format!("{} {low}", if not_low { "above" } else { "at least" }));
        let high =
            self.high.map(|high| format!("{} {high}", if not_high { "below" } else { "at most" }));
        match (self.comparator, self.nominal, self.low.zip(self.high)) {
            (Comparator::Eq, Some(nominal), _) => write!(f, "exactly {nominal}"),
            (Comparator::Ne, Some(nominal), _) => write!(f, "other than {nominal}"),
            (Comparator::Gele, _, Some((low, high))) => write!(f, "from {low} to {high}"),
            _ => f.write_str(&Vec::from_iter(low.into_iter().chain(high)).join(" and ")),
        }
    }
}
