//! A test as its manifest declares it, before there is a rig.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{Measure, Operation, PythonCall};
use rigd_api::runs::About;
use rigd_base::{limits, suggest};
use rigd_measure::Conditions;
use serde_json::Value;

use super::blocks::{Expander, Written};
use super::node::{Entry, Kind, Node};
use super::params::Scope;
use super::sweeps::{self, Sweep};
use super::table::{Placed, Table, texts_of};
use super::{Problems, keys, products};
use crate::plan::Place;

const PHASES: [&str; 5] = ["setup", "faults", "steps", "on_failure", "teardown"];

/// What a test takes from `defaults`, unless it says otherwise.
#[derive(Clone, Debug)]
pub struct Settings {
    pub enabled: bool,
    pub hw_variants: Vec<String>,
    pub suite_types: Vec<String>,
    pub timeout: Duration,
    pub setup_timeout: Duration,
    pub retries: u32,
    /// The sweeps of `defaults` come first.
    pub(super) sweeps: sweeps::Entries,
    /// The id or path of a specification.
    pub(crate) product: Option<Node>,
}

#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub id: String,
    pub place: Place,
    pub about: About,
    pub settings: Settings,
    pub skip_reason: Option<String>,
    pub depends_on: Vec<String>,
    pub repeat: u32,
    pub python: Option<PythonCall>,
    /// If there is a sweep, the steps are those of its first point.
    pub(crate) sweep: Option<Arc<Sweep>>,
    /// The conditions, if this is a point of a sweep.
    pub(crate) conditions: Conditions,
    pub(crate) record: Vec<Placed>,
    /// The steps under each key of [`PHASES`].
    pub(crate) phases: [Vec<Written>; 5],
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            hw_variants: Vec::new(),
            suite_types: vec!["regression".to_owned()],
            timeout: Duration::from_secs(30),
            setup_timeout: Duration::from_secs(15),
            retries: 0,
            sweeps: Vec::new(),
            product: None,
        }
    }
}

impl Settings {
    pub(super) fn changed_by(&self, table: &mut Table<'_>) -> Self {
        Self {
            enabled: table.flag("enabled").unwrap_or(self.enabled),
            hw_variants: table.texts("hw_variants").unwrap_or_else(|| self.hw_variants.clone()),
            suite_types: table.texts("suite_types").unwrap_or_else(|| self.suite_types.clone()),
            timeout: table.time("timeout").unwrap_or(self.timeout),
            setup_timeout: table.time("setup_timeout").unwrap_or(self.setup_timeout),
            retries: table.count("retries", 0..=limits::RETRIES).unwrap_or(self.retries),
            sweeps: [self.sweeps.clone(), sweeps::entries_of(table.get("sweeps"), table.problems)]
                .concat(),
            product: products::of_table(table.node, table.problems)
                .or_else(|| self.product.clone()),
        }
    }
}

impl Declared {
    pub(super) fn read_all(
        list: &[Node],
        defaults: &Settings,
        expander: &mut Expander,
    ) -> Vec<Self> {
        let mut first_of = BTreeMap::new();
        for (index, node) in list.iter().enumerate() {
            let Some(id) = node.get("id").and_then(Node::text) else { continue };
            let first: usize = *first_of.entry(id.trim()).or_insert(index);
            if first != index {
                let line = list[first].place.line;
                let problem = format!("the test on line {line} has the id `{id}` too");
                expander.problems.add(&node.place, problem);
            }
        }
        let inherited = defaults.hw_variants.len() + defaults.suite_types.len();
        let (mut tests, mut swept) = (Vec::new(), 0);
        for (index, node) in list.iter().enumerate() {
            if expander.budget.is_spent() {
                break;
            } else if let Err(problem) = expander.budget.spend(inherited) {
                expander.problems.add(&node.place, problem);
            }
            let mut test = Self::read(node, defaults, expander);
            let mut table = Table { node: Some(node), problems: expander.problems };
            test.depends_on = dependencies(&mut table, &first_of, index);
            swept += test.swept_steps();
            tests.push(test);
            if swept > limits::SWEEP_STEPS {
                expander.problems.add(&node.place, sweeps::too_many_steps());
                break;
            }
        }
        tests
    }

    fn read(node: &Node, defaults: &Settings, expander: &mut Expander<'_>) -> Self {
        let table = &mut Table::new(Some(node), "a test", keys::TEST, expander.problems);
        let id = table.label("id").unwrap_or_default();
        let about = About {
            name: table.text("name").unwrap_or_else(|| id.clone()),
            description: table.text("description"),
            priority: table.variant("priority", keys::PRIORITIES).unwrap_or_default(),
            tags: table.texts("tags").unwrap_or_default(),
            suite_version: None,
            requirements: table.texts("requirements").unwrap_or_default(),
            ticket: table.text("ticket"),
            place: Some(node.place.to_string()),
            part_of: None,
        };
        let params = node.get("params");
        if let Some(params) = params.filter(|params| !matches!(params.kind, Kind::Map(_))) {
            table.problems.add(&params.place, "`params` takes names with their values");
        }
        let mut settings = defaults.changed_by(table);
        let entries = std::mem::take(&mut settings.sweeps);
        let is_miswritten =
            table.get("sweeps").is_some_and(|sweeps| !matches!(sweeps.kind, Kind::List(_)));
        let is_swept = !entries.is_empty() || is_miswritten;
        let (sweep, first) =
            is_swept.then(|| Sweep::new(entries, node, table.problems)).flatten().unzip();
        let own = node.entries_under("params");
        let scope = (params.is_some() || is_swept)
            .then(|| Scope::new(own.iter().chain(first.iter().flatten())));
        let condition = |param: &Entry| (param.key.clone(), param.value.to_json(&Value::Null));
        let mut test = Self {
            id,
            place: node.place.clone(),
            about,
            settings,
            skip_reason: table.text("skip_reason"),
            repeat: table.count("repeat", 1..=limits::REPEATS).unwrap_or(1),
            python: python_call(table),
            record: recorded(table),
            sweep,
            conditions: first.iter().flatten().map(condition).collect(),
            ..Self::default()
        };
        // Without its sweep, each of its parameters would be one more mistake.
        if is_swept == test.sweep.is_some() {
            test.expand(node, scope.as_ref(), expander);
            if let Some(scope) = &scope {
                test.check_used(
                    scope,
                    own,
                    first.as_deref().unwrap_or_default(),
                    expander.problems,
                );
            }
        } else {
            // The values that it made before its mistake.
            _ = expander.budget.spend(limits::SWEEP_POINTS / 10);
        }
        test
    }

    /// A value that reaches no step would be reported as if the device had been tested with it.
    fn check_used(&self, scope: &Scope, own: &[Entry], swept: &[Entry], problems: &mut Problems) {
        // A function gets them all. After a mistake, a step that uses one may not have been read.
        if self.python.is_some() || !self.settings.enabled || !problems.is_empty() {
            return;
        }
        let is_unused = |param: &&Entry| !scope.is_used(&param.key);
        let id = &self.id;
        for Entry { key, place, .. } in own.iter().filter(is_unused) {
            problems.add(
                place,
                format!("no step of the test {id} uses `${key}`, so it would be ignored"),
            );
        }
        // A measurement takes the point as its conditions, by which its limit may go.
        let measures = self.all_steps().any(|step| step.name == Measure::SPEC.name);
        for Entry { key, place, .. } in swept.iter().filter(is_unused).filter(|_| !measures) {
            let problem = format!(
                "no step of the test {id} uses `${key}`, so each point of its sweep would be the \
                 same; to run a test several times, give `repeat`"
            );
            problems.add(place, problem);
        }
    }

    /// Takes its steps from `node`.
    pub(super) fn expand(&mut self, node: &Node, scope: Option<&Scope>, expander: &mut Expander) {
        let steps_under = |key| node.get(key).map(|list| expander.steps(list, scope));
        self.phases = PHASES.map(steps_under).map(Option::unwrap_or_default);
    }

    /// How many points its sweep has.
    pub fn points(&self) -> Option<usize> {
        self.sweep.as_ref().map(|sweep| sweep.grid.count())
    }

    /// The steps that its sweep comes to, by its first point. A point counts as one at least.
    pub(crate) fn swept_steps(&self) -> usize {
        self.points().unwrap_or(0) * self.all_steps().count().max(1)
    }

    pub(crate) fn all_steps(&self) -> impl Iterator<Item = &Written> {
        self.phases.iter().flatten()
    }
}

/// The `depends_on` of the test at `index`.
fn dependencies(table: &mut Table, index_of: &BTreeMap<&str, usize>, index: usize) -> Vec<String> {
    let named = table.placed_texts("depends_on").unwrap_or_default();
    for Placed { text: id, place } in &named {
        let problem = match index_of.get(&**id) {
            Some(&other) if other < index => continue,
            Some(&other) if other == index => "the test itself".to_owned(),
            Some(_) => "which comes later; tests run in order, so move it up".to_owned(),
            None if table.problems.is_full() => continue,
            None => {
                format!("which is no test{}", suggest::did_you_mean(id, index_of.keys().copied()))
            }
        };
        table.problems.add(place, format!("`depends_on` names `{id}`, {problem}"));
    }
    named.into_iter().map(|placed| placed.text).collect()
}

fn python_call(table: &mut Table<'_>) -> Option<PythonCall> {
    for (given, other) in [("module", "function"), ("function", "module")] {
        if let Some(node) = table.get(given).filter(|_| table.get(other).is_none()) {
            table.problems.add(&node.place, format!("`{given}` needs `{other}` beside it"));
        }
    }
    let (module, function) = (table.label("module"), table.label("function"));
    let params = table.get("params").map_or(&[][..], Node::entries);
    let params = params.iter().map(|param| (param.key.clone(), param.value.to_python())).collect();
    Some(PythonCall { module: module?, function: function?, params })
}

fn recorded(table: &mut Table<'_>) -> Vec<Placed> {
    let signals = match table.get("record") {
        Some(map @ Node { kind: Kind::Map(_), .. }) => {
            let mut record = Table::new(Some(map), "`record`", keys::RECORD, table.problems);
            record.placed_texts("signals").unwrap_or_default()
        }
        Some(list) => texts_of(list, "record", table.problems),
        None => Vec::new(),
    };
    if let Some(Placed { place, .. }) = signals.get(limits::TRACES) {
        table.problems.add(place, format!("a test records at most {} signals", limits::TRACES));
    }
    signals
}
