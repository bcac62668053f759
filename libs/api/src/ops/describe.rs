//! The whole description of a tool, which a list of tools only abridges.

use serde_json::{Map, Value};

use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeTool {
    /// The tool's name. It need not be a listed one.
    pub tool: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolDescription {
    pub summary: String,
    /// The JSON Schema of its arguments, with the meaning and the default of each.
    pub arguments: Map<String, Value>,
    /// The arguments of a call that works, as JSON.
    pub example: String,
}

impl Operation for DescribeTool {
    const SPEC: Spec = Spec::bench(
        "describe_tool",
        "Explain every argument of a tool, with its default.",
        r#"{"tool": "expect"}"#,
    )
    .off_the_rig();
    type Response = ToolDescription;
}
