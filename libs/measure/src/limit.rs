//! A limit, as a user writes it. Its bounds follow from it and the conditions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::table::table;

/// Which conditions a band is for. Each is a value, a list of values, `{min, max}`, `{value}` or
/// `{values}`.
pub type When = BTreeMap<String, Value>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Comparator {
    #[default]
    #[serde(alias = "gele")]
    Gele,
    #[serde(alias = "gelt")]
    Gelt,
    #[serde(alias = "gtle")]
    Gtle,
    #[serde(alias = "gtlt")]
    Gtlt,
    #[serde(alias = "ge")]
    Ge,
    #[serde(alias = "gt")]
    Gt,
    #[serde(alias = "le")]
    Le,
    #[serde(alias = "lt")]
    Lt,
    #[serde(alias = "eq")]
    Eq,
    #[serde(alias = "ne")]
    Ne,
}

rigd_base::display_as_serialized!(Comparator);

table! {
    #[derive(Default)]
    Limit {
        ;
        #[serde(alias = "min")]
        low: Option<f64>,
        #[serde(alias = "max")]
        high: Option<f64>,
        nominal: Option<f64>,
        /// Nothing is converted: it must be that of the value. Also `units`.
        #[serde(alias = "units")]
        unit: Option<String>,
        /// Default GELE: from `low` to `high`, both included.
        comparator: Option<Comparator>,
        /// Take the nominal value and accuracy from this characteristic of the product.
        characteristic: Option<String>,
        /// Percent to each side of the nominal value. It replaces a band's accuracy.
        tolerance_pct: Option<f64>,
        /// The same as an amount, in place of `tolerance_pct`.
        tolerance_abs: Option<f64>,
        /// Narrows the limit by this share of its width, or of its only bound.
        guardband_pct: Option<f64>,
        /// Limits with a `when`. The first that fits the conditions is used, with the keys of this
        /// one that it does not replace.
        #[schemars(with = "Vec<BTreeMap<String, Value>>")]
        bands: Vec<Limit>,
        /// In one of `bands`: the conditions that it is for.
        when: When,
        /// A label.
        characteristic_id: Option<String>,
        /// A label, such as a place in a datasheet.
        spec_ref: Option<String>,
    }
}

impl Comparator {
    pub(crate) const fn uses_low(self) -> bool {
        !matches!(self, Self::Le | Self::Lt | Self::Eq | Self::Ne)
    }

    pub(crate) const fn uses_high(self) -> bool {
        !matches!(self, Self::Ge | Self::Gt | Self::Eq | Self::Ne)
    }
}

impl Limit {
    pub(crate) const fn has_tolerance(&self) -> bool {
        self.tolerance_pct.is_some() || self.tolerance_abs.is_some()
    }

    /// The limit that applies where this is the band of `outer` that fits.
    pub(crate) fn within(&self, outer: &Self) -> Self {
        let comparator = self.comparator.or(outer.comparator);
        let uses = |side: fn(Comparator) -> bool| side(comparator.unwrap_or_default());
        let has_sides = self.low.is_some() || self.high.is_some();
        let has_both_sides = (self.low.is_some() || !uses(Comparator::uses_low))
            && (self.high.is_some() || !uses(Comparator::uses_high));
        // Bounds in one form replace those in the other only if they leave no side open.
        let none = Self::default();
        let sides =
            if self.has_tolerance() || self.characteristic.is_some() { &none } else { outer };
        let tolerance = if self.has_tolerance() || has_both_sides { self } else { outer };
        let centre = if has_sides || self.characteristic.is_some() { self } else { outer };
        Self {
            low: self.low.or(sides.low.filter(|_| uses(Comparator::uses_low))),
            high: self.high.or(sides.high.filter(|_| uses(Comparator::uses_high))),
            nominal: self.nominal.or(centre.nominal),
            unit: self.unit.clone().or(outer.unit.clone()),
            comparator,
            characteristic: self.characteristic.clone().or(outer.characteristic.clone()),
            tolerance_pct: tolerance.tolerance_pct,
            tolerance_abs: tolerance.tolerance_abs,
            guardband_pct: self.guardband_pct.or(outer.guardband_pct),
            characteristic_id: self.characteristic_id.clone().or(outer.characteristic_id.clone()),
            spec_ref: self.spec_ref.clone().or(outer.spec_ref.clone()),
            ..none.clone()
        }
    }
}
