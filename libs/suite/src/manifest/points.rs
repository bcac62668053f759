//! The points of a sweep. They are made one at a time, when a test is fitted to a rig.

use std::collections::HashMap;

use rigd_base::limits;
use rigd_measure::{conditions_in_words, sweep};

use super::blocks::Expander;
use super::params::Scope;
use super::sweeps::{params_of, too_many_steps};
use super::table::is_label;
use super::yaml::Budget;
use super::{Declared, Manifest, Problems};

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
            let Ok(grid) = sweep::Grid::new(&sweep.entries) else { continue };
            let (mut point, mut times) = (test.clone(), HashMap::new());
            let own = sweep.test.entries_under("params");
            // Each point has a copy of all that is said about the test.
            let keys = sweep.test.entries().iter().filter(|entry| entry.key != "sweeps");
            let weight =
                keys.map(|entry| entry.value.size().0).sum::<usize>() + grid.point(0).len();
            for conditions in (0..grid.count()).map(|number| grid.point(number)) {
                let mut label = format!("[{}]", conditions_in_words(&conditions));
                let time = times.entry(label.clone()).and_modify(|count| *count += 1).or_insert(1);
                if *time > 1 {
                    label += &format!("#{time}");
                }
                point.id = format!("{}{label}", test.id);
                point.about.name = format!("{}{label}", test.about.name);
                let params = params_of(&conditions, &sweep.place);

                let scope = Scope::new(own.iter().chain(&params));
                let mut expander = Expander::new(&self.blocks, &mut budget, &mut problems);
                point.expand(&sweep.test, Some(&scope), &mut expander);
                point.python.iter_mut().for_each(|call| call.params.extend(conditions.clone()));
                point.conditions = conditions;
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
