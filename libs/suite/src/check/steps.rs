//! From a step as it was written to what the runner does.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use rigd_api::measure::{Conditions, Product};
use rigd_api::ops::{
    ArtifactUpload, CaptureExport, LeaseToken, Measure, Operation, Request, Side, Spec, TOOLS,
    Tool, Toolset,
};
use rigd_api::rig::RigFile;
use rigd_base::text::shortened;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, limits, suggest};
use serde_json::{Map, Value, json};

use super::{CRUCIHIL_STEPS, Findings, calls};
use crate::manifest::node::{Kind, Node};
use crate::manifest::products::Products;
use crate::manifest::table::{Placed, check_keys};
use crate::manifest::{Files, Needed, Role, USE, Written};
use crate::plan::{Action, Place, Step};

pub(crate) const SLEEP: &str = "sleep";
const ARTIFACT: &str = "artifact";
const PATH: &str = "path";
/// In a sweep, few calls are alike.
const MOST_REMEMBERED: usize = 10_000;

/// A tool as a step takes it.
pub(crate) struct StepTool {
    pub spec: Spec,
    /// Of its arguments: with no `lease`, and with `path` beside an `artifact`.
    pub schema: Value,
    /// The argument that text alone stands for.
    pub shorthand: Option<String>,
}

pub(crate) fn step_tools() -> &'static BTreeMap<&'static str, StepTool> {
    static ALL: LazyLock<BTreeMap<&str, StepTool>> = LazyLock::new(|| {
        let fitting = TOOLS.iter().filter(|tool| why_no_step(&tool.spec).is_none());
        fitting.map(|tool| (tool.spec.name, StepTool::of(tool))).collect()
    });
    &ALL
}

fn why_no_step(spec: &Spec) -> Option<&'static str> {
    if matches!(spec.toolset, Toolset::Runs | Toolset::Triage)
        || (spec.toolset == Toolset::Measure && spec.name != Measure::SPEC.name)
        || spec.side == Side::Client
    {
        Some("it does not work on the rig")
    } else if spec.governs {
        Some("the run holds the lease, and returns the rig to its safe state")
    } else if spec.name == ArtifactUpload::SPEC.name {
        Some("give the file as `path` to the step that uses it")
    } else if spec.name == CaptureExport::SPEC.name {
        Some("a run keeps each test's capture by itself")
    } else {
        None
    }
}

impl StepTool {
    fn of(tool: &Tool) -> Self {
        let mut schema = Value::Object((tool.request_schema)());
        let mut required: Vec<String> =
            serde_json::from_value(schema["required"].take()).unwrap_or_default();
        let properties = schema["properties"].as_object_mut().expect("a request is an object");
        properties.shift_remove(LeaseToken::ARGUMENT);
        let shorthand = match (required.as_slice(), tool.spec.name) {
            ([only], _) if only == ARTIFACT => Some(PATH),
            ([only], _) => Some(only.as_str()),
            (_, "sim_start" | "job_stop") => Some("message"),
            (_, "uds_request") => Some("data"),
            ([], _) => {
                ["target", "process", "fault"].into_iter().find(|it| properties.contains_key(*it))
            }
            _ => None,
        };
        let shorthand = shorthand.map(str::to_owned);
        if properties.contains_key(ARTIFACT) {
            let about = "A file of the project, in place of `artifact`.";
            properties.insert(PATH.to_owned(), json!({"type": "string", "description": about}));
            required.retain(|name| name != ARTIFACT);
        }
        if tool.spec.name == Measure::SPEC.name {
            let about = "A specification's id or file. Default: that of the test or the suite.";
            for key in crate::manifest::products::KEYS {
                let property = json!({"type": ["string", "object"], "description": about});
                properties.insert(key.to_owned(), property);
            }
            properties.insert("units".to_owned(), properties["unit"].clone());
            let limit = crate::manifest::product::with_both_vocabularies(&properties["limit"]);
            properties["limit"] = limit;
        }
        // Specifications write a data identifier in hex, even one that has only digits.
        for (_, property) in properties.iter_mut().filter(|(name, _)| name.ends_with("_did")) {
            *property = json!({"type": "string", "description": property["description"]});
        }
        schema["required"] = required.into();
        Self { spec: tool.spec, schema, shorthand }
    }

    fn spelt_out(&self, arguments: &Node) -> Node {
        match self.shorthand.as_ref().filter(|_| arguments.text().is_some()) {
            Some(key) => arguments.clone().under(key),
            None => arguments.clone(),
        }
    }
}

pub(crate) fn file_named_by(step: &Written) -> Option<Needed> {
    let tool = step_tools().get(&*step.name)?;
    tool.schema["properties"].get(ARTIFACT)?;
    let arguments = tool.spelt_out(&step.arguments);
    let path = arguments.get(PATH)?;
    Some(Needed::named_at(&path.place, path.text()?, Role::Artifact))
}

pub(super) struct Translator<'a> {
    /// `None` for a test that is not run here, whose names are not looked up.
    pub rig: Option<&'a RigFile>,
    pub findings: &'a mut Findings,
    /// The first thing that the present test needs, and the rig does not give.
    pub blocked: Option<String>,
    /// The first `measure` of the present test that cannot be judged, with its place.
    pub unjudged: Option<String>,
    /// Of the present test.
    pub product: Option<Arc<Product>>,
    pub conditions: Conditions,
    pub products: Products,
    /// The steps of `measure` that have had a warning (false) or an error (true).
    pub told: BTreeSet<(Place, bool)>,
    pub files: &'a Files,
    /// Tests repeat their steps, and a name takes long to find in a large DBC.
    checked: HashMap<(&'static str, bool, String), Result<(), Failure>>,
}

impl<'a> Translator<'a> {
    pub fn new(files: &'a Files, products: Products, findings: &'a mut Findings) -> Self {
        let (rig, blocked, unjudged, product, conditions, told, checked) = Default::default();
        Self {
            rig,
            findings,
            blocked,
            unjudged,
            product,
            conditions,
            products,
            told,
            files,
            checked,
        }
    }

    /// Nothing, if it has a mistake.
    pub fn step(&mut self, step: &Written) -> Vec<Step> {
        let Written { place, name, arguments } = step;
        if self.findings.mistakes.is_full() {
            return Vec::new();
        } else if name == SLEEP {
            return Vec::from_iter(self.sleep(step));
        } else if let Some(tool) = step_tools().get(&**name) {
            let arguments = tool.spelt_out(arguments);
            let json = self.arguments(tool, step, &arguments);
            return Vec::from_iter(json.and_then(|json| match tool.spec.name {
                name if name == Measure::SPEC.name => self.measure(json, step),
                name => self.call(name, json, step),
            }));
        } else if let Some((_, keys)) = CRUCIHIL_STEPS.iter().find(|(known, _)| known == name) {
            return self.crucihil_step(step, keys).unwrap_or_default();
        }
        let problem = match Tool::named(name).ok().and_then(|tool| why_no_step(&tool.spec)) {
            Some(reason) => format!("{name} cannot be a step: {reason}"),
            None if name.contains([':', ' ']) => {
                format!("`{}` is no step; write one as `- sleep: 1s`", shortened(name, 64))
            }
            None => {
                let theirs = CRUCIHIL_STEPS.iter().map(|(name, _)| *name);
                let known = step_tools().keys().copied().chain(theirs).chain([SLEEP, USE]);
                let guess = suggest::did_you_mean(name, known);
                format!("there is no step `{}`{guess}", shortened(name, 64))
            }
        };
        self.findings.mistakes.add(place, problem);
        Vec::new()
    }

    pub fn recorded(&mut self, Placed { text, place }: &Placed) {
        if let Some(Err(failure)) = self.rig.map(|rig| rig.catalog.signal(None, text)) {
            self.findings.mistakes.add(place, failure.summary);
        }
    }

    fn sleep(&mut self, Written { place, arguments, .. }: &Written) -> Option<Step> {
        let time = arguments.text().and_then(|text| text.parse().ok());
        let time = time.map(|Span(time)| time).filter(|time| *time <= limits::LONGEST_LEASE);
        if time.is_none() {
            self.findings.mistakes.add(place, "`sleep` takes a time of up to 24h, such as 200ms");
        }
        Some(Step { place: place.clone(), action: Action::Sleep(time?) })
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
        let mut is_sound = check_keys(node.entries(), name, &valid, mistakes);
        // A tool takes null for an argument left out. In a file it is a value that was forgotten,
        // and a bound that is left out judges less than was meant.
        for entry in node.entries().iter().filter(|it| valid.contains(&&*it.key)) {
            if entry.value.is_null() {
                mistakes.add(&entry.place, format!("`{}` has no value", entry.key));
                is_sound = false;
            }
        }
        let limit = node.get("limit").map_or(&[][..], Node::entries);
        for entry in limit.iter().filter(|it| it.value.is_null()) {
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
        let rig = self.rig;
        if self.checked.len() == MOST_REMEMBERED {
            self.checked.clear();
        }
        let checked = self.checked.entry((tool, rig.is_some(), arguments.to_string()));
        let checked = checked.or_insert_with(|| {
            calls::without_rig(&arguments)?;
            rig.map_or(Ok(()), |rig| calls::on_rig(rig, &request, &arguments))
        });
        if let Err(failure) = checked.clone() {
            self.refuse(step, &failure);
        }
        Some(Step { place: step.place.clone(), action: Action::Call(Box::new(request)) })
    }

    pub fn refuse(&mut self, step: &Written, failure: &Failure) {
        let Failure { summary, likely_causes, error_type, .. } = failure;
        let place = culprit(&step.arguments, summary).unwrap_or(&step.place);
        let remedy = likely_causes.first().filter(|remedy| {
            !summary.contains("did you mean") && !remedy.starts_with("a call that works")
        });
        let message = remedy.map_or_else(|| summary.clone(), |it| format!("{summary}; {it}"));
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
    let by_path = |path: &str| path.split('.').try_fold(arguments, Node::get).map(|it| &it.place);
    let numbers = summary.split([' ', ',', ';', ':']).filter(|word| word.parse::<f64>().is_ok());
    quoted.chain(numbers).find_map(|word| by_path(word).or_else(|| find(arguments, word)))
}
