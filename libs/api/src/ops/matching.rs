//! Matching a product against the rig, and reading the files of Litmus's that a Python test cannot
//! read itself.

use rigd_measure::Conditions;
use serde_json::{Map, Value};

use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchProduct {
    /// The specification's id, or its file in the project. This argument is also called
    /// `product_id` and `part`.
    #[serde(alias = "product_id", alias = "part", alias = "part_id")]
    pub product: String,
    /// The file that wires the product's pins to instruments, by its id in fixtures/ or its path.
    /// Without one, any channel may serve. This argument is also called `fixture_id`.
    #[serde(alias = "fixture_id")]
    pub fixture: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NeededAction {
    Measure,
    Source,
}

/// What one characteristic needs, at one connection of the fixture.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Need {
    pub characteristic: String,
    pub function: String,
    pub action: NeededAction,
    pub unit: Option<String>,
    /// The least and the greatest value of its bands.
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub connection: Option<String>,
    /// The channel, bus or port that serves it best.
    pub channel: Option<Name>,
    /// Why no channel serves it.
    pub missing: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProductMatch {
    pub summary: String,
    pub product_id: String,
    pub fixture_id: Option<String>,
    /// Whether nothing is missing.
    pub compatible: bool,
    pub needs: Vec<Need>,
    /// Each thing that is missing, in a sentence.
    pub missing: Vec<String>,
}

impl Operation for MatchProduct {
    const SPEC: Spec = Spec::measure(
        "match_product",
        "Find the channel that can measure or source each characteristic of a product, and say \
         what the rig lacks.",
        r#"{"product": "hilctl/templates/products/regulator.yaml"}"#,
    )
    .in_client();
    type Response = ProductMatch;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadLitmus {
    /// The path of a test's sidecar.
    pub sidecar: Option<String>,
    /// The path of litmus.yaml.
    pub project: Option<String>,
    /// The keys of a sidecar, to be checked.
    pub settings: Option<Map<String, Value>>,
    /// The id or path of a specification.
    pub product: Option<String>,
    /// The id or path of a fixture file.
    pub fixture: Option<String>,
    /// The entries of a sweep.
    pub sweeps: Option<Vec<Map<String, Value>>>,
}

/// Each field is null unless it was asked for.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LitmusRead {
    pub summary: String,
    pub sidecar: Option<Value>,
    pub project: Option<Value>,
    pub settings: Option<Value>,
    pub product: Option<Value>,
    pub fixture: Option<Value>,
    /// The points of the sweep.
    pub sweeps: Option<Vec<Conditions>>,
}

impl Operation for ReadLitmus {
    const SPEC: Spec = Spec::measure(
        "read_litmus",
        "Check the files of a Python test and give them as JSON, or give the points of a sweep.",
        r#"{"sweeps": [{"load": {"linspace": [0, 2, 5]}}]}"#,
    )
    .in_client()
    .unlisted();
    type Response = LitmusRead;
}
