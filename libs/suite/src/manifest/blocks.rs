//! Lists of steps, and the blocks that they `use`.

use std::collections::BTreeMap;

use rigd_base::text::shortened;
use rigd_base::{limits, suggest};
use serde_json::Value;

use super::node::{Entry, Kind, Node};
use super::params::{Mistake, Scope};
use super::table::{Placed, Table, check_keys, texts_of};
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
        let params = match table.get("params") {
            Some(Node { kind: Kind::Map(params), .. }) => params.clone(),
            Some(names) => {
                let names = texts_of(names, "params", table.problems).into_iter();
                let unset =
                    |Placed { text, place }| Entry::new(&text, Node { place, kind: Kind::Null });
                names.map(unset).collect()
            }
            None => Vec::new(),
        };
        let steps = table.get("steps").cloned();
        Self { place, description: table.text("description"), params, steps }
    }
}

type Blocks = BTreeMap<String, Block>;

pub(super) struct Expander<'a> {
    blocks: &'a Blocks,
    pub budget: &'a mut Budget,
    pub problems: &'a mut Problems,
    /// The blocks that are being expanded, the outermost first.
    within: Vec<&'a str>,
}

impl<'a> Expander<'a> {
    pub const fn new(
        blocks: &'a Blocks,
        budget: &'a mut Budget,
        problems: &'a mut Problems,
    ) -> Self {
        Self { blocks, budget, problems, within: Vec::new() }
    }

    pub fn steps(&mut self, list: &Node, scope: Option<&Scope>) -> Vec<Written> {
        let mut steps = Vec::new();
        let Kind::List(items) = &list.kind else {
            self.problems.add(&list.place, "this takes a list: begin each step with `- `");
            return steps;
        };
        for item in items {
            if self.budget.is_spent() {
                break;
            }
            match self.step(item, scope) {
                Ok(more) => steps.extend(more),
                Err((place, problem)) => self.problems.add(&place, problem),
            }
        }
        steps.shrink_to_fit();
        steps
    }

    /// One step, or all those of the block that it uses.
    fn step(&mut self, item: &Node, scope: Option<&Scope>) -> Result<Vec<Written>, Mistake> {
        let item = scope.map_or_else(|| Ok(item.clone()), |scope| scope.fill(item, self.budget))?;
        let step = Written::of(item)?;
        if step.name == USE { self.block(&step) } else { Ok(vec![step]) }
    }

    fn block(&mut self, step: &Written) -> Result<Vec<Written>, Mistake> {
        let here = |problem: String| (step.place.clone(), problem);
        let arguments = step.arguments.spelt_out(Some("block"));
        let mut table = Table::new(Some(&arguments), "`use`", keys::USE, self.problems);
        let Some(name) = table.label("block") else { return Ok(Vec::new()) };
        let Some((name, block)) = self.blocks.get_key_value(&name) else {
            let guess = suggest::did_you_mean(&name, self.blocks.keys().map(String::as_str));
            return Err(here(format!("there is no block `{name}`{guess}")));
        };
        if self.within.contains(&&**name) {
            let cycle = self.within.join(" uses ");
            return Err(here(format!("the block {name} uses itself: {cycle} uses {name}")));
        } else if self.within.len() == limits::BLOCK_DEPTH {
            return Err(here(format!("blocks nest deeper than {}", limits::BLOCK_DEPTH)));
        }
        let given = arguments.get("with");
        if let Some(given) = given.filter(|given| !matches!(given.kind, Kind::Map(_))) {
            return Err((given.place.clone(), "`with` takes parameters with their values".into()));
        }
        let cost = block.params.iter().map(|param| param.value.size().0).sum();
        self.budget.spend(cost).map_err(here)?;
        let (what, valid) = (format!("the use of {name}"), Vec::from_iter(block.params()));
        if given.is_some_and(|given| !check_keys(given, &what, &valid, self.problems)) {
            return Ok(Vec::new());
        }
        let scope = Scope::new(block.params.iter().chain(arguments.entries_under("with")));
        let missing = Vec::from_iter(scope.without_value());
        if !missing.is_empty() {
            return Err(here(format!("{what} needs `{}` under `with`", missing.join("`, `"))));
        }
        self.within.push(name);
        let steps = block.steps.as_ref().map(|list| self.steps(list, Some(&scope)));
        self.within.pop();
        let mut given = arguments.entries_under("with").iter();
        // After a mistake, the step that uses it may be one that was not read.
        if let Some(unused) = given.find(|param| !scope.is_used(&param.key))
            && self.problems.is_empty()
        {
            let key = &unused.key;
            let problem =
                format!("no step of the block {name} uses `${key}`, so it would be ignored");
            return Err((unused.place.clone(), problem));
        }
        Ok(steps.unwrap_or_default())
    }
}

impl Written {
    fn of(Node { place, kind }: Node) -> Result<Self, Mistake> {
        let problem = match kind {
            Kind::Plain(name) | Kind::Quoted(name) => {
                let arguments = Node { place: place.clone(), kind: Kind::Null };
                return Ok(Self { place, name, arguments });
            }
            Kind::Map(entries) => match <[Entry; 1]>::try_from(entries) {
                Ok([Entry { key, place, value }]) => {
                    return Ok(Self { place, name: key, arguments: value });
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
        Err((place, problem))
    }
}
