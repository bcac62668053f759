//! Lists of steps, and the blocks that they `use`.

use std::collections::BTreeMap;

use rigd_base::text::shortened;
use rigd_base::{limits, suggest};
use serde_json::Value;

use super::node::{Entry, Kind, Node};
use super::params::Scope;
use super::table::{Table, check_keys, texts_of};
use super::yaml::Budget;
use super::{Problems, keys};
use crate::plan::Place;

pub(crate) const USE: &str = "use";

/// Steps that tests share.
#[derive(Clone, Debug)]
pub struct Block {
    pub place: Place,
    pub description: Option<String>,
    /// Each parameter has its default, or null if it must be given.
    params: Vec<Entry>,
    steps: Option<Node>,
}

/// A step as it was written, with its parameters filled in.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    pub place: Place,
    /// A tool, `sleep`, one of CruciHiL's steps, or a fault.
    pub name: String,
    pub arguments: Node,
}

impl Block {
    pub fn params(&self) -> impl Iterator<Item = &str> {
        self.params.iter().map(|param| &*param.key)
    }

    /// Its parameters with their defaults, and its steps.
    pub fn as_written(&self) -> (Value, Vec<Value>) {
        let json = |node: &Node| node.to_json(&Value::Null);
        let params = self.params.iter().map(|param| (param.key.clone(), json(&param.value)));
        let steps = self.steps.as_ref().map(json).unwrap_or_default();
        (params.collect(), steps.as_array().cloned().unwrap_or_default())
    }

    pub(super) fn read(Entry { key, place, value }: &Entry, problems: &mut Problems) -> Self {
        let place = place.clone();
        if matches!(value.kind, Kind::List(_)) {
            return Self { place, description: None, params: vec![], steps: Some(value.clone()) };
        }
        let mut table = Table::new(Some(value), &format!("the block {key}"), keys::BLOCK, problems);
        let params =
            match table.get("params") {
                Some(Node { kind: Kind::Map(params), .. }) => params.clone(),
                Some(names) => Vec::from_iter(
                    texts_of(names, "params", table.problems).into_iter().map(|name| Entry {
                        value: Node { place: name.place.clone(), kind: Kind::Null },
                        key: name.text,
                        place: name.place,
                    }),
                ),
                None => Vec::new(),
            };
        let steps = table.get("steps").cloned();
        Self { place, description: table.text("description"), params, steps }
    }
}

pub(super) struct Expander<'a> {
    pub blocks: &'a BTreeMap<String, Block>,
    pub budget: &'a mut Budget,
    /// The blocks that are being expanded, the outermost first.
    pub within: Vec<&'a str>,
}

impl Expander<'_> {
    pub fn steps(
        &mut self,
        list: Option<&Node>,
        scope: Option<&Scope>,
        problems: &mut Problems,
    ) -> Vec<Written> {
        let items = match list {
            Some(Node { kind: Kind::List(items), .. }) => items,
            Some(Node { place, .. }) => {
                problems.add(place, "this takes a list: begin each step with `- `");
                return Vec::new();
            }
            None => return Vec::new(),
        };
        let mut steps = Vec::new();
        for item in items {
            if self.budget.is_spent() {
                break;
            }
            let filled = scope.map(|scope| scope.fill(item, self.budget));
            match filled.unwrap_or_else(|| Ok(item.clone())) {
                Ok(item) => match Written::of(item, problems) {
                    Some(step) if step.name == USE => steps.extend(self.block(step, problems)),
                    step => steps.extend(step),
                },
                Err((place, problem)) => problems.add(&place, problem),
            }
        }
        steps
    }

    fn block(&mut self, step: Written, problems: &mut Problems) -> Vec<Written> {
        let Written { place, arguments, .. } = step;
        let arguments =
            if arguments.text().is_some() { arguments.under("block") } else { arguments };
        let mut table = Table::new(Some(&arguments), "`use`", keys::USE, problems);
        let Some(name) = table.label("block") else { return Vec::new() };
        let Some((name, block)) = self.blocks.get_key_value(&name) else {
            let guess = suggest::did_you_mean(&name, self.blocks.keys().map(String::as_str));
            problems.add(&place, format!("there is no block `{name}`{guess}"));
            return Vec::new();
        };
        if self.within.contains(&&**name) {
            let cycle = self.within.join(" uses ");
            problems.add(&place, format!("the block {name} uses itself: {cycle} uses {name}"));
            return Vec::new();
        } else if self.within.len() == limits::BLOCK_DEPTH {
            problems.add(&place, format!("blocks nest deeper than {}", limits::BLOCK_DEPTH));
            return Vec::new();
        }
        let given = arguments.get("with");
        if let Some(given) = given.filter(|given| !matches!(given.kind, Kind::Map(_))) {
            problems.add(&given.place, "`with` takes parameters with their values");
            return Vec::new();
        }
        let cost = block.params.iter().map(|param| param.value.size().0).sum();
        if let Err(problem) = self.budget.spend(cost) {
            problems.add(&place, problem);
            return Vec::new();
        }
        let (entries, what) = (given.map_or(&[][..], Node::entries), format!("the use of {name}"));
        if !check_keys(entries, &what, &Vec::from_iter(block.params()), problems) {
            return Vec::new();
        }
        let scope = Scope::new(block.params.iter().chain(entries));
        let missing = Vec::from_iter(scope.without_value());
        if !missing.is_empty() {
            problems.add(&place, format!("{what} needs `{}` under `with`", missing.join("`, `")));
            return Vec::new();
        }
        self.within.push(name);
        let steps = self.steps(block.steps.as_ref(), Some(&scope), problems);
        self.within.pop();
        steps
    }
}

impl Written {
    pub fn of(Node { place, kind }: Node, problems: &mut Problems) -> Option<Self> {
        let problem = match kind {
            Kind::Plain(name) | Kind::Quoted(name) => {
                let arguments = Node { place: place.clone(), kind: Kind::Null };
                return Some(Self { place, name, arguments });
            }
            Kind::Map(entries) => match <[Entry; 1]>::try_from(entries) {
                Ok([Entry { key, place, value }]) => {
                    return Some(Self { place, name: key, arguments: value });
                }
                Err(entries) if entries.first().is_some_and(|entry| entry.key == USE) => {
                    "a block's parameters go as in `use: {block: NAME, with: {…}}`".to_owned()
                }
                Err(entries) if !entries.is_empty() => format!(
                    "a step has one key, and this has `{}` beside `{}`: indent an argument \
                     further, or begin a new step with `- `",
                    shortened(&entries[1].key, 64),
                    shortened(&entries[0].key, 64),
                ),
                Err(_) => "this step is empty".to_owned(),
            },
            Kind::Null | Kind::List(_) => "a step has one key, as in `- sleep: 100ms`".to_owned(),
        };
        problems.add(&place, problem);
        None
    }
}
