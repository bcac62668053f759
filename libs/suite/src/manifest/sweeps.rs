//! A test's `sweeps`. Its points are made one at a time, when it is fitted to a rig.

use std::collections::HashMap;

use rigd_api::measure::{Conditions, conditions_in_words};
use rigd_base::limits;
use rigd_measure::sweep;
use serde_json::{Map, Value};

use super::blocks::Expander;
use super::node::{Entry, Kind, Node};
use super::params::Scope;
use super::yaml::Budget;
use super::{Declared, Manifest, Problems};
use crate::plan::Place;

/// The entries under one `sweeps`, each with its place.
pub(super) type Entries = Vec<(Place, Map<String, Value>)>;

#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    place: Place,
    entries: Vec<Map<String, Value>>,
    pub count: usize,
    /// The test, as it was written.
    test: Node,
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
    let param = |(name, value): (&String, _)| Entry {
        key: name.clone(),
        place: place.clone(),
        value: Node::of_json(value, place),
    };
    point.iter().map(param).collect()
}

impl Sweep {
    /// With the parameters of its first point. `None` if it has a mistake.
    pub(super) fn new(
        entries: Entries,
        test: &Node,
        problems: &mut Problems,
    ) -> Option<(Self, Vec<Entry>)> {
        let (places, entries): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        match sweep::Grid::new(&entries) {
            Ok(grid) => {
                let place = places.last()?.clone();
                let (count, first) = (grid.count(), params_of(&grid.point(0), &place));
                Some((Self { place, entries, count, test: test.clone() }, first))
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

impl Manifest {
    /// Shows `visit` each point of each swept test that is `wanted`, as a test of its own, with
    /// the index of the test that it is of. Returns the mistakes, after which it does not go on.
    pub(crate) fn each_point(
        &self,
        wanted: impl Fn(usize) -> bool,
        mut visit: impl FnMut(usize, &Declared),
    ) -> Problems {
        let (mut budget, mut problems) = (Budget::of(limits::SWEEP_NODES), Problems::default());
        let (mut steps, is_sound) = (0, self.problems.is_empty());
        for (index, test) in self.tests.iter().enumerate().filter(|it| is_sound && wanted(it.0)) {
            let Some(sweep) = &test.sweep else { continue };
            let Ok(grid) = sweep::Grid::new(&sweep.entries) else { continue };
            let (mut point, mut times) = (test.clone(), HashMap::new());
            let own = sweep.test.get("params").map_or(&[][..], Node::entries);
            // Each point has a copy of all that is said about the test.
            let keys = sweep.test.entries().iter().filter(|it| it.key != "sweeps");
            let weight = keys.map(|it| it.value.size().0).sum::<usize>() + grid.point(0).len();
            for conditions in (0..grid.count()).map(|number| grid.point(number)) {
                let mut label = format!("[{}]", conditions_in_words(&conditions));
                let time = times.entry(label.clone()).and_modify(|it| *it += 1).or_insert(1);
                if *time > 1 {
                    label += &format!("#{time}");
                }
                point.id = format!("{}{label}", test.id);
                point.about.name = format!("{}{label}", test.about.name);
                let params = params_of(&conditions, &sweep.place);
                let mut expander =
                    Expander { blocks: &self.blocks, budget: &mut budget, within: Vec::new() };
                let scope = Scope::new(own.iter().chain(&params));
                point.expand(&sweep.test, Some(&scope), &mut expander, &mut problems);
                point.python.iter_mut().for_each(|call| call.params.extend(conditions.clone()));
                point.conditions = conditions;
                steps += point.all_steps().count();
                if let Err(problem) = budget.spend(weight) {
                    problems.add(&sweep.place, problem);
                } else if steps > limits::SWEEP_STEPS {
                    problems.add(&sweep.place, too_many_steps());
                } else if point.id.chars().count() > limits::LABEL_CHARACTERS
                    || point.id.contains(char::is_control)
                {
                    let most = limits::LABEL_CHARACTERS;
                    let problem =
                        format!("a point's id must be one line of at most {most} characters");
                    problems.add(&sweep.place, problem);
                }
                if !problems.is_empty() {
                    return problems;
                }
                visit(index, &point);
            }
        }
        problems
    }
}

pub(crate) fn too_many_steps() -> String {
    format!("the sweeps of a run come to at most {} steps; use fewer points", limits::SWEEP_STEPS)
}
