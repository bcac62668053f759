//! Reading and writing the specifications of the user's project.

use rigd_measure::Product;
use serde_json::{Map, Value};

use super::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSpecifications {
    /// How many specifications to pass over. The default is 0.
    pub offset: Option<usize>,
    /// The most specifications to return. The default is 200.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpecificationList {
    pub summary: String,
    /// How many specifications there are in all.
    pub count: usize,
    pub items: Vec<SpecificationOutline>,
    /// The `offset` of the rest, or null if there is none.
    pub next_offset: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SpecificationOutline {
    /// The product's id, or the file's name if the file has mistakes.
    pub id: String,
    pub path: String,
    pub name: Option<String>,
    pub revision: Option<String>,
    pub characteristics: Vec<String>,
    /// The file's first mistake, or null if it is valid.
    pub problem: Option<String>,
}

impl ListSpecifications {
    pub const DEFAULT_LIMIT: usize = 200;
}

impl Operation for ListSpecifications {
    const SPEC: Spec = Spec::measure(
        "list_specifications",
        "List the specifications in the project's products/ and parts/.",
        "{}",
    )
    .in_client();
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
    /// The specification, with all that it takes from its `base`.
    #[schemars(with = "Map<String, Value>")]
    pub data: Product,
    /// The file as it is written.
    pub content: String,
}

impl Operation for GetSpecification {
    const SPEC: Spec = Spec::measure(
        "get_specification",
        "Read a product's specification.",
        r#"{"id": "rigs/products/regulator.yaml"}"#,
    )
    .in_client();
    type Response = SpecificationRead;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveSpecification {
    /// The specification, as YAML or an object. It has `id`, `name`, `pins`, and `characteristics`
    /// by id. Each of those has `function`, `direction`, `pin`, `unit`, and `bands` of `when`,
    /// `value` and `accuracy`.
    #[serde(alias = "text", alias = "yaml", alias = "data")]
    #[schemars(extend("type" = ["string", "object"]))]
    pub content: Value,
    /// The product's id. If it is given, it must be the one in `content`.
    pub id: Option<String>,
    /// A .yaml file in the project. The default is the product's present file, or products/ID.yaml.
    pub path: Option<String>,
    /// Only check the content, and write nothing. The default is false.
    #[serde(default)]
    pub dry_run: bool,
    /// Replace the specification that is in that file. The default is false.
    #[serde(default)]
    pub overwrite: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpecificationSaved {
    pub summary: String,
    pub id: String,
    pub path: String,
    /// Whether the file was written, which it is not in a dry run.
    pub written: bool,
    /// Whether the file held something else before.
    pub replaces: bool,
}

impl Operation for SaveSpecification {
    const SPEC: Spec = Spec::measure(        "save_specification",
        "Check a product's specification, and write it into the project if it has no mistakes.",
        r#"{"content": {"id": "gateway", "name": "Gateway", "characteristics": {"rail": {"function": "dc_voltage", "direction": "output", "net": "V5", "unit": "V", "bands": [{"value": 5, "accuracy": {"pct_reading": 2}}]}}}, "dry_run": true}"#,
    )
    .in_client()
    .recording()
    .explaining(&["content"]);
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
