//! A suite's YAML manifest, read with no rig at hand. [`crate::check`] fits it to one.

mod blocks;
mod declared;
mod files;
pub(crate) mod keys;
pub(crate) mod node;
mod params;
mod points;
mod problems;
pub mod product;
pub(crate) mod products;
pub(crate) mod step_tools;
pub(crate) mod sweeps;
pub(crate) mod table;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::runs::Clock;
use rigd_base::limits;
use serde_json::Value;

pub use self::blocks::Block;
use self::blocks::Expander;
pub(crate) use self::blocks::{USE, Written};
pub use self::declared::{Declared, Settings};
pub use self::files::{Files, Needed, Role};
use self::node::{Kind, Node};
pub use self::problems::{Problem, Problems};
use self::products::Products;
use self::step_tools::file_named_by;
use self::table::{Placed, Table, texts_of};
use self::yaml::Budget;
use crate::plan::Place;

/// What inline steps are known by, in place of a suite, a test and a file.
pub const INLINE_SUITE: &str = "inline";
pub const INLINE_TEST: &str = "steps";

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub path: String,
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    pub clock: Option<Clock>,
    /// The tests of another framework, which it stands for.
    pub foreign: Option<Foreign>,
    pub tests: Vec<Declared>,
    /// Its own blocks, and those of the files that it includes.
    pub blocks: BTreeMap<String, Block>,
    /// If there are any of these, the manifest cannot be run, and the rest of it is incomplete.
    pub problems: Problems,
    /// What it asks for and does not get.
    pub warnings: Problems,
    pub(crate) required: Vec<Placed>,
    pub(crate) optional: Vec<Placed>,
    pub(crate) dbcs: Vec<OwnDbc>,
    pub(crate) products: Products,
    /// Files of blocks, specifications, and what its steps name.
    included: Vec<Needed>,
    has_only_blocks: bool,
}

#[derive(Clone, Debug)]
pub struct Foreign {
    /// `pytest` or `robot`, which is also its Python module.
    pub framework: &'static str,
    /// Where its tests are: beside the manifest, or else from the project's root.
    pub paths: Vec<String>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct OwnDbc {
    pub bus: Option<String>,
    pub file: Needed,
    pub place: Place,
}

impl Manifest {
    /// The names under `hardware.required`.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.required.iter().map(|placed| placed.text.as_str())
    }

    /// A manifest of one test that requires the same hardware, each name on the same line. A daemon
    /// takes no other framework's suite, but a dry run of this tells whether that is blocked.
    pub fn hardware_probe(&self) -> Option<String> {
        let mut text = "{suite: {name: probe}, tests: [{id: it, module: it, function: it}], \
                        hardware: {required: ["
            .to_owned();
        let mut line = 1;
        for Placed { text: name, place } in &self.required {
            text.extend((line..place.line).map(|_| "\n "));
            line = line.max(place.line);
            text += &format!("{},", serde_json::Value::from(name.as_str()));
        }
        (!self.required.is_empty()).then(|| text + "]}}")
    }

    /// Reads as much as it can, and leaves what is wrong in `problems`.
    pub fn parse(path: &str, files: &Files) -> Self {
        let mut manifest = Self::parse_either(path, files);
        if manifest.has_only_blocks {
            let problem = "this is a file of blocks: name a manifest that includes it";
            manifest.problems.add(&Place { file: manifest.path.as_str().into(), line: 1 }, problem);
        }
        manifest
    }

    /// As [`Self::parse`], and takes a file of blocks for a manifest with no tests.
    pub fn parse_either(path: &str, files: &Files) -> Self {
        let path = Files::name_of(path);
        let (mut budget, mut problems) = (Budget::default(), Problems::default());
        let root = files.manifest(&path, &mut budget, &mut problems);
        let mut manifest = Self { path, problems, ..Self::default() };
        match root {
            Some(root) if is_file_of_blocks(&root) => {
                manifest.has_only_blocks = true;
                let problems = &mut manifest.problems;
                Table::new(Some(&root), "a file of blocks", keys::FILE_OF_BLOCKS, problems);
                manifest.read_blocks(&root, files, &mut budget);
            }
            Some(root) => manifest.read(&root, files, &mut budget),
            None => {}
        }
        manifest.read_products(files);
        manifest
    }

    /// Also finds the files that only later points of a sweep name.
    fn read_products(&mut self, files: &Files) {
        let (mut products, mut problems) = (Products::default(), Problems::default());
        let mut needed = BTreeMap::new();
        let mut take = |test: &Declared| {
            let named =
                test.all_steps().filter_map(products::of_step).chain(&test.settings.product);
            let specifications = named.filter_map(|node| products.add(node, files, &mut problems));
            let all = specifications.chain(test.all_steps().filter_map(file_named_by));
            needed.extend(all.map(|file| (file.paths.clone(), file)));
        };
        self.tests.iter().for_each(&mut take);
        let names_file =
            |step: &Written| file_named_by(step).is_some() || products::of_step(step).is_some();
        let has_files = |index: usize| self.tests[index].all_steps().any(names_file);
        self.each_point(has_files, |_, point| take(point));
        self.included.extend(needed.into_values().chain(products.bases.drain(..)));
        self.problems.append(&problems);
        self.products = products;
    }

    /// One test of these steps. Each is bounded by itself, so the test has all the time there is.
    pub(crate) fn of_steps(steps: &[Value]) -> Self {
        let place = |line| Place { file: INLINE_TEST.into(), line };
        let items = (1..).zip(steps).map(|(line, step)| Node::of_json(step, &place(line)));
        let mut test = Node { place: place(1), kind: Kind::List(items.collect()) }.under("steps");
        let id = Node::of_json(&INLINE_TEST.into(), &place(1)).under("id");
        test.kind = Kind::Map([id.entries(), test.entries()].concat());
        let settings = Settings { timeout: limits::LONGEST_LEASE, ..Settings::default() };
        let (blocks, mut problems) = (BTreeMap::new(), Problems::default());
        let mut budget = Budget::default();
        let mut expander = Expander::new(&blocks, &mut budget, &mut problems);
        let tests = Declared::read_all(&[test], &settings, &mut expander);
        let (path, name) = (INLINE_TEST.to_owned(), INLINE_SUITE.to_owned());
        Self { path, name, tests, problems, ..Self::default() }
    }

    /// Whether `text` is meant to be a manifest, however wrong, and is not some other YAML file.
    pub fn is_meant_by(text: &str) -> bool {
        let lists_ids = || text.lines().any(|line| line.trim_start().starts_with("- id:"));
        let looks_so = has_top_key(text, "suite") || (has_top_key(text, "tests") && lists_ids());
        // In the flow style, or as JSON, a key need not begin its line.
        let parses_so = || {
            let (mut budget, mut problems) = (Budget::default(), Problems::default());
            yaml::parse("", text.as_bytes(), &mut budget, &mut problems).is_some_and(|root| {
                let has_ids = |tests: &Node| {
                    matches!(&tests.kind, Kind::List(all) if all.iter().any(|test| test.get("id").is_some()))
                };
                root.get("suite").is_some() || root.get("tests").is_some_and(has_ids)
            })
        };
        looks_so || ((text.contains("suite") || text.contains("tests")) && parses_so())
    }

    /// Whether `text` is meant to be a file of blocks.
    pub fn are_blocks(text: &str) -> bool {
        has_top_key(text, "blocks")
    }

    /// Every other file that it names. A file of blocks that was missing may name more.
    pub fn files_needed(&self) -> Vec<Needed> {
        let dbcs = self.dbcs.iter().map(|dbc| dbc.file.clone());
        let all = self.included.iter().cloned().chain(dbcs);
        BTreeMap::from_iter(all.map(|file| (file.paths.clone(), file))).into_values().collect()
    }

    pub fn has_python(&self) -> bool {
        self.tests.iter().any(|test| test.python.is_some())
    }

    fn read(&mut self, root: &Node, files: &Files, budget: &mut Budget) {
        let problems = &mut self.problems;
        let mut top = Table::new(Some(root), "the manifest", keys::MANIFEST, problems);
        self.clock = top.variant("clock", keys::CLOCKS);
        self.foreign = foreign(&mut top);

        let named = root.get("suite").map(|suite| suite.spelt_out(Some("name")));
        let mut suite = Table::new(named.as_ref(), "`suite`", keys::SUITE, problems);
        self.name = suite.label("name").unwrap_or_default();
        self.version = suite.text("version").unwrap_or_else(|| "1.0.0".to_owned());
        self.description = suite.text("description");

        let mut hardware = Table::new(root.get("hardware"), "`hardware`", keys::HARDWARE, problems);
        self.required = hardware.placed_texts("required").unwrap_or_default();
        self.optional = hardware.placed_texts("optional").unwrap_or_default();
        self.read_definitions(root.get("definitions"));
        self.read_blocks(root, files, budget);
        let problems = &mut self.problems;

        let product = products::of_table(Some(root), problems);
        let mut defaults = Table::new(root.get("defaults"), "`defaults`", keys::DEFAULTS, problems);
        let defaults = Settings { product, ..Settings::default() }.changed_by(&mut defaults);
        match root.get("tests") {
            Some(Node { kind: Kind::List(tests), .. }) if !tests.is_empty() => {
                let mut expander = Expander::new(&self.blocks, budget, problems);
                self.tests = Declared::read_all(tests, &defaults, &mut expander);
            }
            Some(Node { kind: Kind::List(_), .. }) | None => {
                if self.foreign.is_none() && problems.is_empty() {
                    problems.add(&root.place, "the suite has no `tests`, so nothing would be run");
                }
            }
            Some(other) => {
                problems.add(&other.place, "`tests` takes a list: begin each test with `- id:`");
            }
        }
        if let (Some(Foreign { framework, .. }), Some(test)) = (&self.foreign, self.tests.first()) {
            let problem = format!("{framework} runs `path`, so these tests would never be run");
            problems.add(&test.place, problem);
        }
        self.refuse_keys_of_own_tests(root);
    }

    /// Another framework finds and runs its tests by itself, and would ignore these keys.
    fn refuse_keys_of_own_tests(&mut self, root: &Node) {
        let Some(Foreign { framework, .. }) = &self.foreign else { return };
        let under =
            |table: &str, key: &'static str| root.get(table).and_then(|table| table.get(key));
        let given =
            ["defaults", "product", "part", "blocks", "include"].map(|key| (key, root.get(key)));
        let nested = [
            ("hardware.optional", under("hardware", "optional")),
            ("definitions.can_dbc", under("definitions", "can_dbc")),
            (
                "clock: simulated",
                root.get("clock").filter(|_| self.clock == Some(Clock::Simulated)),
            ),
        ];
        for (key, node) in given.into_iter().chain(nested) {
            let says_nothing = |node: &Node| match &node.kind {
                Kind::List(items) => items.is_empty(),
                Kind::Map(entries) => entries.is_empty(),
                _ => node.text().is_none_or(str::is_empty),
            };
            if let Some(node) = node.filter(|node| !says_nothing(node)) {
                let problem =
                    format!("{framework} runs these tests, and would ignore `{key}`; leave it out");
                self.problems.add(&node.place, problem);
            }
        }
    }

    fn read_definitions(&mut self, node: Option<&Node>) {
        Table::new(node, "`definitions`", keys::DEFINITIONS, &mut self.problems);
        let given = |key| node?.get(key).filter(|node| node.text() != Some(""));
        if let Some(Node { place, .. }) = given("eth_dbc") {
            let warning = "`eth_dbc` is not used: rigd has no automotive Ethernet, so a test \
                           that names its signals cannot pass";
            self.warnings.add(place, warning);
        }
        let by_bus = match given("can_dbc") {
            Some(Node { kind: Kind::Map(buses), .. }) => {
                buses.iter().map(|bus| (Some(&bus.key), &bus.value)).collect()
            }
            other => Vec::from_iter(other.map(|paths| (None, paths))),
        };
        for (bus, paths) in by_bus {
            for Placed { text, place } in texts_of(paths, "can_dbc", &mut self.problems) {
                let file = Needed::named_at(&place, &text, Role::Dbc);
                self.dbcs.push(OwnDbc { bus: bus.cloned(), file, place });
            }
        }
    }

    /// A file that is included twice, or by itself, is read once.
    fn read_blocks(&mut self, root: &Node, files: &Files, budget: &mut Budget) {
        let mut seen = BTreeSet::from([self.path.clone()]);
        let mut waiting = self.take_blocks(root);
        while let Some((place, needed)) = waiting.pop() {
            let Some(path) = files.find(&needed) else {
                self.problems.add(&place, needed.missing());
                continue;
            };
            if seen.insert(path.to_owned())
                && let Some(root) = files.included(path, budget, &mut self.problems)
            {
                Table::new(
                    Some(&root),
                    "a file of blocks",
                    keys::FILE_OF_BLOCKS,
                    &mut self.problems,
                );
                waiting.extend(self.take_blocks(&root));
            }
        }
    }

    /// Returns what the file includes.
    fn take_blocks(&mut self, root: &Node) -> Vec<(Place, Needed)> {
        let problems = &mut self.problems;
        match root.get("blocks") {
            Some(Node { kind: Kind::Map(blocks), .. }) => {
                for entry in blocks {
                    let block = Block::read(entry, problems);
                    if let Some(Block { place, .. }) = self.blocks.insert(entry.key.clone(), block)
                    {
                        let problem = format!("the block at {place} is called `{}` too", entry.key);
                        problems.add(&entry.place, problem);
                    }
                }
            }
            Some(other) => problems.add(&other.place, "`blocks` takes names, each with its block"),
            None => {}
        }
        let named = root.get("include").map(|list| texts_of(list, "include", problems));
        let included = named.into_iter().flatten().map(|Placed { text, place }| {
            let needed = Needed::named_at(&place, &text, Role::Yaml);
            self.included.push(needed.clone());
            (place, needed)
        });
        included.collect()
    }
}

fn is_file_of_blocks(root: &Node) -> bool {
    let has = |keys: [&str; 2]| keys.iter().any(|key| root.get(key).is_some());
    has(["blocks", "include"]) && !has(["suite", "tests"])
}

fn foreign(top: &mut Table<'_>) -> Option<Foreign> {
    let is_foreign = |word: &&str| matches!(*word, "pytest" | "robot");
    let framework = top.word("framework", keys::FRAMEWORKS).filter(is_foreign);
    let (key, problem) = match (framework, top.text("path")) {
        (Some(framework), Some(path)) => {
            let place = top.get("path")?.place.clone();
            let paths = Needed::named_at(&place, &path, Role::Artifact).paths;
            return Some(Foreign { framework, paths, place });
        }
        (Some(_), None) => ("framework", "this framework needs `path`, where its tests are"),
        (None, Some(_)) => ("path", "`path` needs `framework: pytest` or `framework: robot`"),
        (None, None) => return None,
    };
    top.problems.add(&top.get(key)?.place, problem);
    None
}

/// This goes by the look of the text, since that may not parse.
pub fn has_top_key(text: &str, key: &str) -> bool {
    let is_content = |line: &&str| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with(['#', '%'])
            && !line.starts_with("---")
    };
    // A whole document may be indented.
    let first = text.lines().find(is_content).unwrap_or_default();
    let margin = &first[..first.len() - first.trim_start_matches(' ').len()];
    text.lines().any(|line| {
        let line = line.strip_prefix(margin).unwrap_or(line);
        let rest = line.trim_start_matches(['{', '"', '\'']).strip_prefix(key);
        rest.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
    })
}
