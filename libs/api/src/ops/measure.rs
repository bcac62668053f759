use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Operation, Spec, check_at_most, check_wait};
use crate::measure::{Conditions, Limit, Measurement, Product};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    /// The channel to read, such as "dmm.voltage". Give this, `signal` or `value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
    /// `Message.Signal`: its latest value since the last driving call, or else its next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// A value that the caller has read or computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The unit of `value`.
    #[serde(alias = "units", skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The channel that `value` was read from, whose instrument is recorded with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_from: Option<Name>,
    /// Needed only if several buses have the signal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus: Option<Name>,
    /// Take a frame that the rig itself sent too. Default false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own: Option<bool>,
    /// How long a signal's frame may take to come, and how old it may be. Default "1s".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Span>,
    /// What it is recorded as. Default: the characteristic, signal or channel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Such as {"low": 4.5, "high": 5.5} or {"nominal": 5, "tolerance_pct": 10}. Default: the
    /// product's characteristic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Box<Limit>>,
    /// The product's characteristic that it is of. Default: the one called `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub characteristic: Option<String>,
    /// The product's specification. Through hilctl, its id or its file in the project.
    #[serde(alias = "part", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub product: Option<std::sync::Arc<Product>>,
    /// What it is taken under, such as {"load": 0.5}. They choose the band, and are recorded.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub conditions: Conditions,
    /// The guard band, for a limit that has none of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guardband_pct: Option<f64>,
    /// Record the value without judging it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub record_only: bool,
}

impl Operation for Measure {
    const SPEC: Spec = Spec::measuring(
        "measure",
        "Read a channel or a signal, or take a value, and judge it against a limit or a product's \
         specification. A missing value, a limit with no bounds, an unmatched band and another \
         unit are errors.",
        r#"{"channel": "ecu.voltage", "limit": {"nominal": 12, "tolerance_pct": 5, "unit": "V"}}"#,
    );
    type Response = Measurement;

    fn check(&self) -> Result<(), Failure> {
        let refuse = |problem: &str, remedy: &str| {
            Err(Failure::invalid_argument(format!("measure: {problem}"), remedy))
        };
        let given = [self.channel.is_some(), self.signal.is_some(), self.value.is_some()];
        match given.into_iter().filter(|&is_given| is_given).count() {
            // With a `name` it is a value that is missing, which is recorded as an error.
            0 if self.name.is_none() => {
                return refuse("nothing is measured", "give a `channel`, a `signal` or a `value`");
            }
            0 | 1 => {}
            _ => return refuse("`channel`, `signal` and `value` do not go together", "give one"),
        }
        let is_read = self.channel.is_some() || self.signal.is_some();
        if self.signal.is_none()
            && (self.bus.is_some() || self.own.is_some() || self.within.is_some())
        {
            return refuse("`bus`, `own` and `within` need `signal`", "leave them out");
        } else if is_read && (self.unit.is_some() || self.read_from.is_some()) {
            return refuse("`unit` and `read_from` are for a `value`", "give the unit in `limit`");
        } else if self.record_only && self.limit.is_some() {
            return refuse("`record_only` and `limit` do not go together", "leave out one");
        } else if self.conditions.values().any(|it| it.is_array() || it.is_object()) {
            return refuse("a condition is a list or a map", "give a number, a text or a flag");
        }
        check_at_most("the number of `conditions`", self.conditions.len(), limits::CONDITIONS)?;
        let texts = self.conditions.values().filter_map(Value::as_str);
        let names = [&self.name, &self.characteristic, &self.unit].into_iter().flatten();
        let labels = names.chain(self.conditions.keys()).map(String::as_str).chain(texts);
        let longest = labels.map(|label| label.chars().count()).max().unwrap_or(0);
        check_at_most("the length of a name", longest, limits::LABEL_CHARACTERS)?;
        check_wait("`within`", self.within)
    }
}
