//! Turns arguments as they were written into checked calls, and notes what is wrong with them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rigd_api::ops::Request;
use rigd_base::{ErrorType, Failure};
use rigd_measure::{Conditions, Product};
use rigd_rigfile::RigFile;
use serde_json::{Map, Value, json};

use super::{Findings, calls};
use crate::manifest::node::{Entry, Kind, Node};
use crate::manifest::products::Products;
use crate::manifest::step_tools::{ARTIFACT, PATH, StepTool, file_named_by};
use crate::manifest::table::check_keys;
use crate::manifest::{Files, Written};
use crate::plan::{Action, Place, Step};

/// The checks of this many calls are remembered. In a sweep, few calls are alike.
const MOST_REMEMBERED: usize = 10_000;

pub(super) struct Translator<'a> {
    /// This is `None` for a test that is not run here, whose names are not looked up.
    pub rig: Option<&'a RigFile>,
    /// Whether the steps have passed before, so that they only have to be made again.
    pub has_passed: bool,
    pub findings: &'a mut Findings,
    /// The first thing that the present test needs, and the rig does not give.
    pub blocked: Option<String>,
    /// The first `measure` of the present test that cannot be judged, with its place.
    pub unjudged: Option<String>,
    /// The product of the present test.
    pub product: Option<Arc<Product>>,
    pub conditions: Conditions,
    pub products: Products,
    /// The steps of `measure` that have had a warning (false) or an error (true).
    pub told: BTreeSet<(Place, bool)>,
    pub files: &'a Files,
    /// Tests repeat their steps, and a name takes long to find in a large DBC.
    checked: HashMap<(&'static str, bool, String), Result<(), Failure>>,
}

/// The entry itself if it has no value, or else those within it that say what is to be judged.
fn without_a_value(entry: &Entry) -> Vec<&Entry> {
    fn within(node: &Node) -> Vec<&Entry> {
        match &node.kind {
            Kind::List(items) => items.iter().flat_map(within).collect(),
            _ => {
                let (empty, full): (Vec<_>, Vec<_>) =
                    node.entries().iter().partition(|entry| entry.value.is_null());
                empty
                    .into_iter()
                    .chain(full.into_iter().flat_map(|entry| within(&entry.value)))
                    .collect()
            }
        }
    }
    match &*entry.key {
        _ if entry.value.is_null() => vec![entry],
        "after" | "expect" | "limit" => within(&entry.value),
        _ => Vec::new(),
    }
}

impl<'a> Translator<'a> {
    pub fn new(files: &'a Files, products: Products, findings: &'a mut Findings) -> Self {
        Self {
            rig: None,
            has_passed: false,
            findings,
            blocked: None,
            unjudged: None,
            product: None,
            conditions: Conditions::new(),
            products,
            told: BTreeSet::new(),
            files,
            checked: HashMap::new(),
        }
    }

    /// `node` is the step's arguments, with no shorthand.
    pub fn arguments(&mut self, tool: &StepTool, step: &Written, node: &Node) -> Option<Value> {
        let (name, mistakes) = (&step.name, &mut self.findings.mistakes);
        if !matches!(node.kind, Kind::Map(_) | Kind::Null) {
            let example = tool.spec.example;
            mistakes.add(&step.place, format!("{name} takes arguments by name, as in {example}"));
            return None;
        }
        let valid = tool.schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let valid = Vec::from_iter(valid.map(String::as_str));
        let mut is_sound = check_keys(node, name, &valid, mistakes);
        // A tool takes null for an argument left out. In a file it is a value that was forgotten,
        // and a bound that is left out judges less than was meant.
        let known = node.entries().iter().filter(|entry| valid.contains(&&*entry.key));
        for entry in known.flat_map(without_a_value) {
            mistakes.add(&entry.place, format!("`{}` has no value", entry.key));
            is_sound = false;
        }
        let mut json = if node.is_null() { json!({}) } else { node.to_json(&tool.schema) };
        if let Some(needed) = file_named_by(step) {
            let artifact = self.files.find(&needed).and_then(|path| self.files.artifact(path));
            let Some(artifact) = artifact.filter(|_| json.get(ARTIFACT).is_none()) else {
                let both = "`path` and `artifact` do not go together".to_owned();
                let problem = if json.get(ARTIFACT).is_some() { both } else { needed.missing() };
                mistakes.add(&step.place, problem);
                return None;
            };
            json.as_object_mut()?.shift_remove(PATH);
            json[ARTIFACT] = json!(artifact);
        }
        is_sound.then_some(json)
    }

    /// A call that the rig refuses is still a step, which its test never gets to.
    pub fn call(&mut self, tool: &'static str, arguments: Value, step: &Written) -> Option<Step> {
        let request = Request::parse(tool, arguments.clone());
        let request = request.map_err(|failure| self.refuse(step, &failure)).ok()?;
        if !self.has_passed {
            self.check_call(tool, &request, &arguments, step);
        }
        Some(Step { place: step.place.clone(), action: Action::Call(Box::new(request)) })
    }

    fn check_call(
        &mut self,
        tool: &'static str,
        request: &Request,
        arguments: &Value,
        step: &Written,
    ) {
        let rig = self.rig;
        if self.checked.len() == MOST_REMEMBERED {
            self.checked.clear();
        }
        let checked = self.checked.entry((tool, rig.is_some(), arguments.to_string()));
        let checked = checked.or_insert_with(|| {
            calls::without_rig(arguments)?;
            rig.map_or(Ok(()), |rig| calls::on_rig(rig, request, arguments))
        });
        if let Err(failure) = checked.clone() {
            self.refuse(step, &failure);
        }
    }

    pub fn refuse(&mut self, step: &Written, failure: &Failure) {
        let Failure { summary, likely_causes, error_type, .. } = failure;
        let place = culprit(&step.arguments, summary).unwrap_or(&step.place);
        let remedy = likely_causes.first().filter(|remedy| {
            !summary.contains("did you mean") && !remedy.starts_with("a call that works")
        });
        let message =
            remedy.map_or_else(|| summary.clone(), |remedy| format!("{summary}; {remedy}"));
        if matches!(error_type, ErrorType::PermissionDenied | ErrorType::NotSupported) {
            let message = format!("the test is blocked: {message}");
            self.blocked.get_or_insert_with(|| format!("{}: {message}", step.place));
            self.findings.blocked.add(&step.place, message);
        } else {
            self.findings.mistakes.add(place, message);
        }
    }
}

/// Where the argument is written that `summary` quotes first, by its key or its value.
fn culprit<'a>(arguments: &'a Node, summary: &str) -> Option<&'a Place> {
    fn find<'a>(node: &'a Node, quoted: &str) -> Option<&'a Place> {
        let by_key = node.get(quoted).map(|value| &value.place);
        let by_value = || (node.text() == Some(quoted)).then_some(&node.place);
        let within = || node.entries().iter().find_map(|entry| find(&entry.value, quoted));
        by_key.or_else(by_value).or_else(within)
    }
    let quoted = summary.split(['`', '"']).skip(1).step_by(2);
    let by_path =
        |path: &str| path.split('.').try_fold(arguments, Node::get).map(|node| &node.place);
    let numbers = summary.split([' ', ',', ';', ':']).filter(|word| word.parse::<f64>().is_ok());
    quoted.chain(numbers).find_map(|word| by_path(word).or_else(|| find(arguments, word)))
}
