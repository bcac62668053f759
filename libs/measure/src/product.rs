//! A product's specification, with the keys of Litmus's product files and of its later part files.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limit::When;
use crate::table::table;

/// Text that YAML may have taken for a number, such as the pin `5` or the revision `1.2`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Label(#[schemars(extend("type" = ["string", "number"]))] pub String);

impl<'de> Deserialize<'de> for Label {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(serde::de::Error::custom("this must be a text or a number")),
        }
    }
}

table! {
    Product {
        id: Label,
        name: Label,
        ;
        part_number: Option<Label>,
        /// The id of a product whose keys it takes where it has none.
        base: Option<Label>,
        description: Option<String>,
        revision: Option<Label>,
        datasheet: Option<String>,
        schematic: Option<String>,
        driver: Option<String>,
        pins: BTreeMap<String, Pin>,
        signal_groups: BTreeMap<String, SignalGroup>,
        characteristics: BTreeMap<String, Characteristic>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PinRole {
    #[default]
    Signal,
    Ground,
    Power,
    Reference,
}

table! {
    Pin {
        name: Label,
        ;
        net: Option<Label>,
        role: PinRole,
        description: Option<String>,
    }
}

table! {
    SignalGroup {
        protocol: String,
        ;
        signals: Vec<GroupSignal>,
        parameters: BTreeMap<String, Value>,
        description: Option<String>,
    }
}

table! {
    GroupSignal {
        pin: Label,
        role: String,
        ;
        index: Option<u32>,
    }
}

/// As the product sees it: an `output` is measured, and an `input` is supplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    Input,
    Output,
    Bidir,
    Transform,
}

table! {
    /// It has at least one of `pin`, `pins`, `net` and `signal_group`.
    Characteristic {
        function: String,
        direction: Flow,
        ;
        pin: Option<Label>,
        pins: Option<Value>,
        net: Option<Label>,
        signal_group: Option<String>,
        /// Also `units`.
        #[serde(alias = "units")]
        unit: Option<String>,
        datasheet_ref: Option<Label>,
        /// The first that fits the conditions is used.
        bands: Vec<Band>,
        signals: Option<Value>,
        conditions: Option<Value>,
        controls: Option<Value>,
        attributes: Option<Value>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Qualifier {
    Guaranteed,
    Typical,
    Nominal,
    Supplemental,
}

table! {
    Band {
        ;
        when: When,
        value: Option<f64>,
        accuracy: Option<Accuracy>,
        /// It gives the bounds only of a band that has no `value`.
        range: Option<BandRange>,
        #[serde(alias = "units")]
        unit: Option<String>,
        resolution: Option<Resolution>,
        qualifier: Option<Qualifier>,
    }
}

table! {
    /// Its parts add up. Both percentages are of the band's `value`.
    Accuracy {
        ;
        pct_reading: Option<f64>,
        pct_range: Option<f64>,
        absolute: Option<f64>,
        #[serde(alias = "units")]
        unit: Option<String>,
    }
}

table! {
    BandRange {
        ;
        min: Option<f64>,
        max: Option<f64>,
        #[serde(alias = "units")]
        unit: Option<String>,
    }
}

table! {
    Resolution {
        ;
        bits: Option<u32>,
        digits: Option<f64>,
        value: Option<f64>,
        #[serde(alias = "units")]
        unit: Option<String>,
    }
}
