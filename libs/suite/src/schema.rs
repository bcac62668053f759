//! The JSON Schema of a suite, for editors. `hilctl check` finds more, since it knows the rig.

use rigd_api::ops::{FaultInject, Operation};
use serde_json::{Map, Value, json};

use crate::check::{CRUCIHIL_FAULTS, CRUCIHIL_STEPS, SLEEP};
use crate::manifest::USE;
use crate::manifest::keys::{self, Key, Shape};
use crate::manifest::node::allows;
use crate::manifest::step_tools::step_tools;

/// The schema of a manifest, or of a file of blocks.
pub fn suite() -> Value {
    let mut schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "rigd suite",
        "description": "A suite's manifest, or a file of blocks.",
        "type": "object",
        "properties": table(keys::MANIFEST)["properties"],
        "patternProperties": {format!("^{}", keys::FREE_PREFIX): true},
        "additionalProperties": false,
        "anyOf": [{"required": ["suite"]}, {"required": ["blocks"]}, {"required": ["include"]}],
        "dependentRequired": {"tests": ["suite"], "path": ["framework"]},
    });
    let list = |name| json!({"type": ["array", "null"], "items": defined(name)});
    let mut test = table(keys::TEST);
    test["dependentRequired"] = json!({"module": ["function"], "function": ["module"]});
    schema["$defs"] = json!({
        "text": {"type": ["string", "number", "null"]},
        "texts": {"type": ["string", "number", "array", "null"], "items": {"type": ["string", "number"]}},
        "value": true,
        "values": {"type": ["object", "null"]},
        "parameter": {"type": "string", "pattern": r"^\$\w+$|\$\{\w+\}"},
        "params": {"anyOf": [defined("values"), defined("texts")]},
        "suite": {"anyOf": [{"type": "string"}, table(keys::SUITE)]},
        "dbcs": {"anyOf": [defined("texts"), {"type": "object", "additionalProperties": defined("texts")}]},
        "record": {"anyOf": [table(keys::RECORD), defined("texts")]},
        "blocks": {
            "type": ["object", "null"],
            "additionalProperties": {"anyOf": [table(keys::BLOCK), defined("steps")]},
        },
        "sweeps": {"anyOf": [list("sweep"), {"$ref": "#/$defs/sweep", "maxProperties": 1}]},
        "sweep": sweep(),
        "tests": list("test"),
        "test": test,
        "steps": list("step"),
        "step": step(),
        "faults": list("fault"),
        "fault": fault(),
    });
    schema
}

fn defined(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

fn table(keys: &[Key]) -> Value {
    let property = |Key { name, shape, about, .. }: &Key| {
        let mut schema = match *shape {
            Shape::Text => defined("text"),
            Shape::Texts => defined("texts"),
            Shape::Flag => json!({"enum": [true, false, "yes", "no", "on", "off"]}),
            Shape::Count => json!({"type": "integer", "minimum": 0}),
            Shape::Number | Shape::Time => json!({"type": ["number", "string"]}),
            Shape::Word(words) => json!({"enum": words}),
            Shape::Table(keys) => table(keys),
            Shape::Defined(name) => defined(name),
        };
        schema["description"] = json!(about);
        ((*name).to_owned(), schema)
    };
    let required = Vec::from_iter(keys.iter().filter(|key| key.required).map(|key| key.name));
    json!({
        "type": if required.is_empty() { json!(["object", "null"]) } else { json!("object") },
        "properties": Map::from_iter(keys.iter().map(property)),
        "required": required,
        "additionalProperties": false,
    })
}

/// A tool's arguments as YAML has them: any may be a parameter, and text may look like a number.
fn loosened(schema: &Value) -> Value {
    let mut schema = schema.clone();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Map::values_mut) {
        let about = property.as_object_mut().and_then(|fields| fields.shift_remove("description"));
        let mut forms = vec![loosened(property), defined("parameter")];
        if allows(property, "string") && !allows(property, "number") {
            forms.push(json!({"type": "number"}));
        }
        *property = json!({"anyOf": forms});
        about.into_iter().for_each(|about| property["description"] = about);
    }
    for key in ["anyOf", "oneOf"] {
        let forms = schema.get_mut(key).and_then(Value::as_array_mut);
        forms.into_iter().flatten().for_each(|form| *form = loosened(form));
    }
    schema
}

fn step() -> Value {
    let (mut steps, mut bare) = (Map::new(), vec!["sim.start_all"]);
    let scalar = json!({"type": ["string", "number"]});
    steps.insert(SLEEP.into(), json!({"description": "Wait for a time.", "anyOf": [scalar]}));
    let forms = [scalar.clone(), table(keys::USE)];
    steps.insert(USE.into(), json!({"description": "The steps of a block.", "anyOf": forms}));
    for (name, tool) in step_tools() {
        let mut forms = vec![loosened(&tool.schema)];
        forms.push(if tool.spec.shorthand.is_some() {
            scalar.clone()
        } else {
            defined("parameter")
        });
        if tool.schema["required"] == json!([]) {
            forms.push(json!({"type": "null"}));
            bare.push(name);
        }
        steps.insert((*name).into(), json!({"description": tool.spec.description, "anyOf": forms}));
    }
    for (name, keys) in CRUCIHIL_STEPS {
        let other = if keys.len() == 1 { scalar.clone() } else { defined("parameter") };
        steps.insert((*name).into(), json!({"anyOf": [table(keys), other]}));
    }
    let one_key = json!({
        "type": "object",
        "minProperties": 1,
        "maxProperties": 1,
        "properties": steps,
        "additionalProperties": false,
    });
    json!({"anyOf": [one_key, {"enum": bare}, defined("parameter")]})
}

fn sweep() -> Value {
    let value = json!({"type": ["number", "string", "boolean"]});
    let generator = json!({
        "type": "object",
        "minProperties": 1,
        "maxProperties": 1,
        "propertyNames": {"enum": rigd_measure::sweep::GENERATORS},
    });
    let forms = [json!({"type": "array", "minItems": 1, "items": value}), generator, value];
    json!({"type": "object", "minProperties": 1, "additionalProperties": {"anyOf": forms}})
}

/// A fault's name may be an adapter's, so any is allowed.
fn fault() -> Value {
    let mut ours = loosened(&step_tools()[FaultInject::SPEC.name].schema);
    (ours["required"], ours["type"]) = (json!([]), json!(["object", "null"]));
    let ours_too = json!({"$ref": "#/$defs/fault/additionalProperties"});
    let theirs = CRUCIHIL_FAULTS.iter().map(|(name, keys)| {
        let forms = match *name {
            "power_cycle" => json!([table(keys), ours_too, {"type": "string"}]),
            "voltage_drop" => json!([table(keys), ours_too]),
            _ => json!([table(keys)]),
        };
        ((*name).to_owned(), json!({"anyOf": forms}))
    });
    let mut properties = Map::from_iter(theirs);
    properties.insert(USE.into(), json!({"$ref": "#/$defs/step/anyOf/0/properties/use"}));
    json!({
        "type": ["object", "string"],
        "minProperties": 1,
        "maxProperties": 1,
        "properties": properties,
        "additionalProperties": ours,
    })
}
