//! Reading and writing the specifications of the user's project.

use rigd_base::{Failure, limits};
use rigd_measure::Product;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Operation, Side, Spec, check_at_most, check_count};

const fn spec(name: &'static str, description: &'static str, example: &'static str) -> Spec {
    Spec { side: Side::Client, ..Spec::measuring(name, description, example) }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSpecifications {
    /// How many to pass over. Default 0.
    pub offset: Option<usize>,
    /// The most to return. Default 200.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpecificationList {
    pub summary: String,
    /// Of all that there are.
    pub count: usize,
    pub items: Vec<SpecificationOutline>,
    /// The `offset` of the rest; null if there is none.
    pub next_offset: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SpecificationOutline {
    /// For a file with mistakes, its name.
    pub id: String,
    pub path: String,
    pub name: Option<String>,
    pub revision: Option<String>,
    pub characteristics: Vec<String>,
    /// Its first mistake; null if it is valid.
    pub problem: Option<String>,
}

impl ListSpecifications {
    pub const DEFAULT_LIMIT: usize = 200;
}

impl Operation for ListSpecifications {
    const SPEC: Spec = spec(
        "list_specifications",
        "List the specifications in the project's products/ and parts/. Only hilctl serves this tool.",
        "{}",
    );
    type Response = SpecificationList;

    fn check(&self) -> Result<(), Failure> {
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetSpecification {
    /// The product's id, or its file in the project.
    #[serde(alias = "product", alias = "part", alias = "product_id", alias = "path")]
    pub id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpecificationRead {
    pub summary: String,
    pub id: String,
    pub path: String,
    /// With all that it takes from its `base`.
    #[schemars(with = "Map<String, Value>")]
    pub data: Product,
    /// The file as it is written.
    pub content: String,
}

impl Operation for GetSpecification {
    const SPEC: Spec = spec(
        "get_specification",
        "Read a product's specification. Only hilctl serves this tool.",
        r#"{"id": "rigs/products/regulator.yaml"}"#,
    );
    type Response = SpecificationRead;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveSpecification {
    /// YAML, or an object: `id`, `name`, `pins`, and `characteristics` by id, each with `function`,
    /// `direction`, `pin`, `unit` and `bands` of `when`, `value` and `accuracy`.
    #[serde(alias = "text", alias = "yaml", alias = "data")]
    #[schemars(extend("type" = ["string", "object"]))]
    pub content: Value,
    /// The product's id, which must be that in `content`. Default: that one.
    pub id: Option<String>,
    /// A .yaml file in the project. Default: the product's present file, or products/ID.yaml.
    pub path: Option<String>,
    /// Only check it. Default false.
    #[serde(default)]
    pub dry_run: bool,
    /// Replace the specification that is in that file. Default false.
    #[serde(default)]
    pub overwrite: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpecificationSaved {
    pub summary: String,
    pub id: String,
    pub path: String,
    /// False in a dry run.
    pub written: bool,
    /// Whether the file held something else before.
    pub replaces: bool,
}

impl Operation for SaveSpecification {
    const SPEC: Spec = spec(
        "save_specification",
        "Check a product's specification, and write it into the project if it has no mistakes. \
         Only hilctl serves this tool.",
        r#"{"content": {"id": "gateway", "name": "Gateway", "characteristics": {"rail": {"function": "dc_voltage", "direction": "output", "net": "V5", "unit": "V", "bands": [{"value": 5, "accuracy": {"pct_reading": 2}}]}}}, "dry_run": true}"#,
    )
    .recording();
    type Response = SpecificationSaved;

    fn check(&self) -> Result<(), Failure> {
        let length = match &self.content {
            Value::String(text) => text.len(),
            Value::Object(_) => self.content.to_string().len(),
            _ => {
                let summary = "save_specification: `content` is neither text nor an object";
                return Err(Failure::invalid_argument(summary, "give the YAML of the file"));
            }
        };
        check_at_most("the length of `content`", length, limits::SUITE_BYTES)
    }
}
