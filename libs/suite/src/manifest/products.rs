//! The specifications that a manifest names.

use std::collections::BTreeMap;
use std::sync::Arc;

use rigd_api::ops::{Measure, Operation};
use rigd_measure::Product;

use super::node::Node;
use super::product::{self, Specification};
use super::{Files, Needed, Problems, Written};

/// Litmus has two names for this key.
pub(crate) const KEYS: [&str; 2] = ["product", "part"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Products {
    /// The specifications by their paths. One with mistakes is `None`.
    read: BTreeMap<String, Option<Arc<Product>>>,
    pub bases: Vec<Needed>,
}

/// The id or path that a step of `measure` gives.
pub(crate) fn of_step(step: &Written) -> Option<&Node> {
    let arguments = Some(&step.arguments).filter(|_| step.name == Measure::SPEC.name)?;
    KEYS.iter().find_map(|key| arguments.get(key)).filter(|named| named.text().is_some())
}

/// The id or path that a manifest, its `defaults` or a test gives.
pub(super) fn of_table(table: Option<&Node>, problems: &mut Problems) -> Option<Node> {
    let mut given = KEYS.iter().filter_map(|key| table?.get(key));
    let first = given.next()?;
    if let Some(second) = given.next() {
        problems.add(&second.place, "`product` and `part` are one key: give it once");
    } else if first.text().is_none() {
        problems.add(&first.place, "`product` takes the id or the path of a specification");
    }
    first.text().map(|_| first.clone())
}

impl Products {
    /// Reads the file that `node` names, unless that has been done. Returns where it is looked for.
    pub fn add(&mut self, node: &Node, files: &Files, problems: &mut Problems) -> Option<Needed> {
        let needed = product::named_at(&node.place, node.text()?);
        match files.find(&needed) {
            Some(path) if self.read.contains_key(path) => {}
            Some(path) => {
                let specification = Specification::read(path, files);
                problems.append(&specification.problems);
                self.bases.extend(specification.bases);
                self.read.insert(path.to_owned(), specification.product);
            }
            None => problems.add(&node.place, needed.missing()),
        }
        Some(needed)
    }

    /// Returns `None` if it is missing or has mistakes, which are then among `problems`.
    pub fn get(
        &mut self,
        node: &Node,
        files: &Files,
        problems: &mut Problems,
    ) -> Option<Arc<Product>> {
        let needed = self.add(node, files, problems)?;
        self.read.get(files.find(&needed)?)?.clone()
    }
}
