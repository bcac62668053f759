//! A test's `sweeps`.

use std::sync::Arc;

use rigd_base::limits;
use rigd_measure::{Conditions, sweep};
use serde_json::{Map, Value};

use super::Problems;
use super::node::{Entry, Kind, Node};
use crate::plan::Place;

/// The entries under one `sweeps`, each with its place.
pub(super) type Entries = Vec<(Place, Map<String, Value>)>;

#[derive(Debug)]
pub(crate) struct Sweep {
    pub place: Place,
    pub grid: sweep::Grid,
    /// The test, as it was written.
    pub test: Node,
}

pub(super) fn entries_of(node: Option<&Node>, problems: &mut Problems) -> Entries {
    const HOW: &str = "`sweeps` takes a list, as in [{vin: [5, 12]}, {load: [0, 2]}]: entries \
                       are crossed, and names in one entry go in step";
    let items = match node {
        None => &[],
        Some(Node { kind: Kind::List(items), .. }) => items.as_slice(),
        Some(node) if node.entries().len() == 1 => std::slice::from_ref(node),
        Some(node) => {
            problems.add(&node.place, HOW);
            &[]
        }
    };
    let entry = |item: &Node| match item.to_json(&Value::Null) {
        Value::Object(entry) => Some((item.place.clone(), entry)),
        _ => {
            problems.add(&item.place, HOW);
            None
        }
    };
    items.iter().filter_map(entry).collect()
}

/// The parameters that stand for `point`.
pub(super) fn params_of(point: &Conditions, place: &Place) -> Vec<Entry> {
    point.iter().map(|(name, value)| Entry::new(name, Node::of_json(value, place))).collect()
}

impl Sweep {
    /// Returns the sweep with the parameters of its first point, or `None` if it has a mistake.
    pub(super) fn new(
        entries: Entries,
        test: &Node,
        problems: &mut Problems,
    ) -> Option<(Arc<Self>, Vec<Entry>)> {
        let (places, entries): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        match sweep::Grid::new(&entries) {
            Ok(grid) => {
                let place = places.last()?.clone();
                let first = params_of(&grid.point(0), &place);
                Some((Arc::new(Self { place, grid, test: test.clone() }), first))
            }
            Err(problem) => {
                let alone = entries.chunks(1).take(limits::CONDITIONS).position(|entry| {
                    sweep::Grid::new(entry).is_err_and(|its_own| its_own == problem)
                });
                problems.add(&places[alone.unwrap_or(places.len() - 1)], problem);
                None
            }
        }
    }
}

pub(crate) fn too_many_steps() -> String {
    format!("the sweeps of a run come to at most {} steps; use fewer points", limits::SWEEP_STEPS)
}
