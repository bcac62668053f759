//! Tools as a client sees them.
//!
//! An agent pays for the list in every turn. So the everyday tools give the name and the type of
//! each argument, and explain only those whose name does not tell. `describe_tool` has the rest.

use rigd_api::ops::{Spec, Tool, schema};
use rigd_base::values::Span;
use rigd_rigfile::Toolset;
use serde_json::{Map, Value, json};

pub struct Listing {
    pub name: &'static str,
    pub description: String,
    /// The JSON Schema of the tool's arguments.
    pub arguments: Map<String, Value>,
    pub drives: bool,
}

impl From<&Tool> for Listing {
    fn from(Tool { spec, request_schema, .. }: &Tool) -> Self {
        Self::whole(spec, request_schema())
    }
}

impl Listing {
    /// What a list of everyday tools may take. It leaves room for its message within 20 kB.
    pub const LIST_BYTES: usize = 19_600;

    /// Lists `tools`, each with the arguments that `schema_of` gives it.
    pub fn abridge(tools: &[&Tool], schema_of: impl Fn(&Tool) -> Map<String, Value>) -> Vec<Self> {
        // Whoever asks for these toolsets has a job for them, and needs all their words.
        let is_special = |tool: &&Tool| {
            matches!(tool.spec.toolset, Toolset::Bus | Toolset::Triage | Toolset::Authoring)
        };
        let usual = |tool: &&Tool| match is_special(tool) {
            true => Self::whole(&tool.spec, schema_of(tool)),
            false => Self::brief(&tool.spec, &schema_of(tool), tool.spec.explained),
        };
        let mut listings = Vec::from_iter(tools.iter().map(usual));
        if tools.iter().any(is_special) {
            return listings;
        }
        // On a rig that has everything, those tools give way first that are easiest to use rightly.
        let mut order = Vec::from_iter(0..tools.len());
        order.sort_by_key(|&index| (tools[index].spec.explained.len(), listings[index].drives));
        let mut bytes: usize = listings.iter().map(Self::bytes).sum();
        for index in order {
            if bytes <= Self::LIST_BYTES {
                break;
            }
            let mut least = Self::brief(&tools[index].spec, &schema_of(tools[index]), &[]);
            least.description.truncate(first_sentence(&least.description).len());
            bytes = bytes + least.bytes() - listings[index].bytes();
            listings[index] = least;
        }
        listings
    }

    fn whole(spec: &Spec, arguments: Map<String, Value>) -> Self {
        let description = spec.description.to_owned();
        Self { name: spec.name, description, arguments, drives: !spec.only_reads() }
    }

    /// A tool that has arguments to explain shows its example too.
    fn brief(spec: &Spec, schema: &Map<String, Value>, explained: &[&str]) -> Self {
        let mut listing = Self::whole(spec, outline(schema, explained));
        let example = serde_json::from_str::<Value>(spec.example).unwrap_or_default();
        let is_telling = example.as_object().is_some_and(|arguments| arguments.len() > 1);
        if is_telling && !explained.is_empty() && example.get("artifact").is_none() {
            listing.description += &format!(" Example: {example}");
        }
        listing
    }

    fn bytes(&self) -> usize {
        self.to_json().to_string().len() + ",".len()
    }

    /// MCP takes a tool that is not read-only for destructive, as we must too: what a frame or a
    /// command does to the device is beyond our knowledge.
    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.arguments,
            "annotations": {"readOnlyHint": !self.drives},
        })
    }
}

fn first_sentence(text: &str) -> &str {
    text.find(". ").map_or(text, |end| &text[..=end])
}

/// The names and types of an object's fields, with the descriptions of those that are `explained`.
fn outline(object: &Map<String, Value>, explained: &[&str]) -> Map<String, Value> {
    let fields = object.get("properties").and_then(Value::as_object).into_iter().flatten();
    let properties = fields.map(|(name, field)| {
        let mut brief = types_of(field);
        if let Some(text) = field["description"].as_str().filter(|_| explained.contains(&&**name)) {
            brief.insert("description".to_owned(), text.replace('\n', " ").into());
        }
        (name.clone(), Value::Object(brief))
    });
    let mut outline = Map::new();
    outline.insert("type".to_owned(), "object".into());
    outline.insert("properties".to_owned(), Value::Object(properties.collect()));
    if let Some(required) = object.get("required").filter(|names| **names != json!([])) {
        outline.insert("required".to_owned(), required.clone());
    }
    outline
}

/// The types that a value may have other than null, with its words or its items if it has such.
fn types_of(field: &Value) -> Map<String, Value> {
    let (mut types, mut words, mut items) = (Vec::new(), Vec::new(), None);
    let mut is_open = false;
    for choice in choices(field) {
        let own_words = [listed(&choice["enum"]), listed(&choice["const"])].concat();
        let own_types = listed(&choice["type"]).into_iter().filter(|kind| *kind != "null");
        for kind in own_types {
            is_open |= own_words.is_empty();
            if !types.contains(kind) {
                types.push(kind.clone());
            }
        }
        words.extend(own_words.into_iter().cloned());
        items = items.or(choice.get("items"));
    }
    let mut brief = Map::new();
    match &types[..] {
        [] => None,
        [only] => brief.insert("type".to_owned(), only.clone()),
        _ => brief.insert("type".to_owned(), types.into()),
    };
    if !is_open && !words.is_empty() {
        brief.insert("enum".to_owned(), words.into());
    }
    if let Some(items) = items {
        let object = items.as_object().filter(|items| items.contains_key("properties"));
        let items = object.map_or_else(|| types_of(items), |object| outline(object, &[]));
        brief.insert("items".to_owned(), items.into());
    }
    brief
}

/// The alternatives of a schema. A duration is offered only as text, which has a unit: an agent
/// might take a bare number for milliseconds.
fn choices(field: &Value) -> Vec<&Value> {
    static DURATION: std::sync::LazyLock<Value> =
        std::sync::LazyLock::new(|| schema::<Span>().remove("anyOf").unwrap_or_default());
    match field.get("anyOf").or(field.get("oneOf")) {
        Some(duration) if *duration == *DURATION => vec![&duration[0]],
        Some(alternatives) => listed(alternatives).into_iter().flat_map(choices).collect(),
        None => vec![field],
    }
}

/// The items of a list, or else the value itself. Null is none.
fn listed(value: &Value) -> Vec<&Value> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !item.is_null()).collect()
}
