//! A product's specification, read from its file and from those of its bases.

mod rules;
mod shape;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use rigd_api::ops;
use rigd_base::{ErrorType, Failure};
use rigd_measure::Product;
use serde_json::{Value, json};

pub(crate) use self::shape::with_both_vocabularies;
use super::node::{Kind, Node};
use super::yaml::Budget;
use super::{Files, Needed, Problems, Role, has_top_key};
use crate::plan::Place;

/// Where a project keeps its specifications, in each of Litmus's vocabularies.
pub const FOLDERS: [&str; 2] = ["products", "parts"];
const MOST_BASES: usize = 16;

static SHAPE: LazyLock<Value> = LazyLock::new(|| ops::schema::<Product>().into());

#[derive(Clone, Debug, Default)]
pub struct Specification {
    /// This is `None` if there are `problems`.
    pub product: Option<Arc<Product>>,
    pub problems: Problems,
    /// The files of its bases. One that was missing may name more.
    pub bases: Vec<Needed>,
}

/// The JSON Schema of the file, for editors.
pub fn schema() -> Value {
    let mut schema = with_both_vocabularies(&SHAPE);
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "rigd product".into();
    schema["patternProperties"] = json!({"^x-": true});
    schema["required"] = json!(["id"]);
    schema["anyOf"] = json!([{"required": ["name"]}, {"required": ["base"]}]);
    schema["properties"]["characteristics"]["additionalProperties"]["properties"]["function"]["enum"] =
        rules::FUNCTIONS.split_whitespace().collect();
    schema
}

/// Whether `text` is meant to be a specification, however wrong.
pub fn is_meant_by(text: &str) -> bool {
    let has = |key| has_top_key(text, key);
    let is_other = ["suite", "tests", "blocks", "instruments", "connections", "slots"];
    let is_its_own = ["characteristics", "pins", "base", "part_number", "signal_groups"];
    !is_other.into_iter().any(has) && is_its_own.into_iter().any(has)
}

/// Whether `typed` is a file's path, and not a product's id.
pub fn is_path(typed: &str) -> bool {
    let typed = typed.trim().to_ascii_lowercase();
    typed.contains(['/', '\\'])
        || [".yaml", ".yml", ".json"].iter().any(|ending| typed.ends_with(ending))
}

/// The file that an id or a path means, when it is written at `place`.
pub fn named_at(place: &Place, typed: &str) -> Needed {
    match is_path(typed) {
        true => Needed::named_at(place, typed, Role::Yaml),
        false => with_id(place, typed.trim(), &FOLDERS),
    }
}

fn with_id(place: &Place, id: &str, folders: &[&str]) -> Needed {
    let files =
        folders.iter().flat_map(|folder| ["yaml", "yml"].map(|end| format!("{folder}/{id}.{end}")));
    let paths = files.flat_map(|file| Needed::named_at(place, &file, Role::Yaml).paths);
    let mut seen = BTreeSet::new();
    Needed { paths: paths.filter(|path| seen.insert(path.clone())).collect(), role: Role::Yaml }
}

impl Specification {
    pub fn read(path: &str, files: &Files) -> Self {
        let mut read = Self::default();
        let Some(root) = read.with_bases(&Files::name_of(path), files) else { return read };
        let json = shape::read(&root, &SHAPE, "the product", &mut read.problems);
        rules::check(&root, &mut read.problems);
        if read.problems.is_empty() {
            match serde_json::from_value(json) {
                Ok(product) => read.product = Some(Arc::new(product)),
                Err(problem) => read.problems.add(&root.place, problem),
            }
        }
        read
    }

    /// Each key at the top that a file lacks is taken whole from its base.
    fn with_bases(&mut self, path: &str, files: &Files) -> Option<Node> {
        let (budget, problems) = (&mut Budget::default(), &mut self.problems);
        let mut root = files.included(path, budget, problems)?;
        let (mut base, mut seen) = (root.get("base").cloned(), vec![path.to_owned()]);
        while let Some((place, id)) =
            base.as_ref().and_then(|base| Some((&base.place, base.text()?)))
        {
            let needed = match is_path(id) {
                true => named_at(place, id),
                false => with_id(place, id.trim(), &[".", FOLDERS[0], FOLDERS[1]]),
            };
            self.bases.push(needed.clone());
            let problem = match files.find(&needed) {
                None => format!("its base `{id}` is not found: {}", needed.missing()),
                Some(path) if seen.iter().any(|other| other == path) => {
                    format!("the bases go in a circle: {}, {path}", seen.join(", "))
                }
                Some(_) if seen.len() > MOST_BASES => format!("it has over {MOST_BASES} bases"),
                Some(path) => {
                    seen.push(path.to_owned());
                    let more = files.included(path, budget, problems)?;
                    inherit(&mut root, &more);
                    base = more.get("base").cloned();
                    continue;
                }
            };
            problems.add(place, problem);
            return None;
        }
        Some(root)
    }

    pub fn into_product(self) -> Result<Arc<Product>, Failure> {
        self.product.ok_or_else(|| refusal(&self.problems))
    }
}

pub fn refusal(problems: &Problems) -> Failure {
    let remedy =
        "mend those lines; docs/reference/limits-and-specifications.md describes a specification";
    Failure::new(ErrorType::InvalidArgument, problems.to_string(), remedy)
        .with_details(&json!({"problems": problems.to_json()}))
}

fn inherit(root: &mut Node, base: &Node) {
    for entry in base.entries().iter().filter(|entry| entry.key != "id") {
        if root.get(&entry.key).is_none()
            && let Kind::Map(entries) = &mut root.kind
        {
            entries.retain(|own| own.key != entry.key);
            entries.push(entry.clone());
        }
    }
}
