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
        /// The same as an amount. `tolerance_pct` goes before it.
        tolerance_abs: Option<f64>,
        /// Narrows the limit by this share of its width, or of its only bound.
        guardband_pct: Option<f64>,
        /// Limits with a `when`. The first that fits the conditions is used in place of this one.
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
