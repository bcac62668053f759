//! The points of a sweep. They are made one at a time, to be checked and again to be run.

use std::collections::{BTreeMap, HashMap};

use rigd_base::limits;
use rigd_measure::conditions_in_words;
use sha2::{Digest, Sha256};

use super::blocks::Expander;
use super::params::Scope;
use super::sweeps::{Sweep, params_of, too_many_steps};
use super::table::is_label;
use super::yaml::Budget;
use super::{Block, Declared, Manifest, Problems};

impl Declared {
    /// Turns a copy of a swept test into its point of this number, but for the id and the name.
    fn move_to(&mut self, sweep: &Sweep, number: usize, expander: &mut Expander) {
        let conditions = sweep.grid.point(number);
        let params = params_of(&conditions, &sweep.place);
        let scope = Scope::new(sweep.test.entries_under("params").iter().chain(&params));
        self.expand(&sweep.test, Some(&scope), expander);
        self.python.iter_mut().for_each(|call| call.params.extend(conditions.clone()));
        self.conditions = conditions;
    }

    /// One point of its sweep, under the id and the name of the whole test.
    pub(crate) fn point(
        &self,
        number: usize,
        blocks: &BTreeMap<String, Block>,
        problems: &mut Problems,
    ) -> Self {
        let (mut point, mut budget) = (self.clone(), Budget::of(limits::SWEEP_NODES));
        if let Some(sweep) = &self.sweep {
            point.move_to(sweep, number, &mut Expander::new(blocks, &mut budget, problems));
        }
        point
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
        if !self.problems.is_empty() {
            return problems;
        }
        let mut steps = 0;
        for (index, test) in self.tests.iter().enumerate() {
            let Some(sweep) = test.sweep.as_ref().filter(|_| wanted(index)) else { continue };
            let grid = &sweep.grid;
            let (mut point, mut times) = (test.clone(), HashMap::new());
            // Each point has a copy of all that is said about the test.
            let keys = sweep.test.entries().iter().filter(|entry| entry.key != "sweeps");
            let weight =
                keys.map(|entry| entry.value.size().0).sum::<usize>() + grid.point(0).len();
            for number in 0..grid.count() {
                let mut expander = Expander::new(&self.blocks, &mut budget, &mut problems);
                point.move_to(sweep, number, &mut expander);
                let mut label = format!("[{}]", conditions_in_words(&point.conditions));
                // A label may be long, and all of them are remembered.
                let digest: [u8; 32] = Sha256::digest(&label).into();
                let time = times.entry(digest).and_modify(|count| *count += 1).or_insert(1);
                if *time > 1 {
                    label += &format!("#{time}");
                }
                point.id = format!("{}{label}", test.id);
                point.about.name = format!("{}{label}", test.about.name);
                steps += point.all_steps().count();
                if let Err(problem) = budget.spend(weight) {
                    problems.add(&sweep.place, problem);
                } else if steps > limits::SWEEP_STEPS {
                    problems.add(&sweep.place, too_many_steps());
                } else if !is_label(&point.id) {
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
