//! The operations that can be steps, with their arguments as a manifest writes them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rigd_api::ops::{LeaseToken, LocalFile, Measure, Operation, Spec, TOOLS, Tool};
use serde_json::{Value, json};

use super::blocks::Written;
use super::files::{Needed, Role};
use super::{product, products};

pub(crate) const ARTIFACT: &str = "artifact";
pub(crate) const PATH: &str = "path";

/// A tool as a step takes it.
pub(crate) struct StepTool {
    pub spec: Spec,
    /// The schema of its arguments, with no `lease`, and with `path` beside an `artifact`.
    pub schema: Value,
}

pub(crate) fn step_tools() -> &'static BTreeMap<&'static str, StepTool> {
    static ALL: LazyLock<BTreeMap<&str, StepTool>> = LazyLock::new(|| {
        let fitting = TOOLS.iter().filter(|tool| tool.spec.why_no_step().is_none());
        fitting.map(|tool| (tool.spec.name, StepTool::of(tool))).collect()
    });
    &ALL
}

impl StepTool {
    fn of(tool: &Tool) -> Self {
        let mut schema = Value::Object((tool.request_schema)());
        let mut required: Vec<String> =
            serde_json::from_value(schema["required"].take()).unwrap_or_default();
        let properties = schema["properties"].as_object_mut().expect("a request is an object");
        properties.shift_remove(LeaseToken::ARGUMENT);
        if tool.spec.local_file == Some(LocalFile::Artifact) {
            let about = "A file of the project, in place of `artifact`.";
            properties.insert(PATH.to_owned(), json!({"type": "string", "description": about}));
            required.retain(|name| name != ARTIFACT);
        }
        if tool.spec.name == Measure::SPEC.name {
            let about = "A specification's id or file. Default: that of the test or the suite.";
            for key in products::KEYS {
                let property = json!({"type": ["string", "object"], "description": about});
                properties.insert(key.to_owned(), property);
            }
            properties.insert("units".to_owned(), properties["unit"].clone());
            let limit = product::with_both_vocabularies(&properties["limit"]);
            properties["limit"] = limit;
        }
        // Specifications write a data identifier in hex, even one that has only digits.
        for (_, property) in properties.iter_mut().filter(|(name, _)| name.ends_with("_did")) {
            *property = json!({"type": "string", "description": property["description"]});
        }
        schema["required"] = required.into();
        Self { spec: tool.spec, schema }
    }
}

pub(crate) fn file_named_by(step: &Written) -> Option<Needed> {
    let tool = step_tools().get(&*step.name);
    let tool = tool.filter(|tool| tool.spec.local_file == Some(LocalFile::Artifact))?;
    let arguments = step.arguments.spelt_out(tool.spec.shorthand);
    let path = arguments.get(PATH)?;
    Some(Needed::named_at(&path.place, path.text()?, Role::Artifact))
}
