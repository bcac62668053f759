//! The values of each measurement across a run. They are kept of every result, however many.

use std::collections::BTreeMap;

use rigd_api::measure::{Comparator, Outcome, conditions_in_words};
use rigd_api::runs::TestResult;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub suite_name: String,
    pub step_name: String,
    pub name: String,
    pub unit: Option<String>,
}

#[derive(Clone)]
pub struct Point {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub outcome: Outcome,
    /// In words.
    pub conditions: String,
}

impl Point {
    pub fn is_bad(&self) -> bool {
        self.outcome > Outcome::Passed
    }
}

#[derive(Clone, Default)]
pub struct Series(pub BTreeMap<Subject, Vec<Point>>);

impl Series {
    pub fn add(&mut self, result: &TestResult) {
        for it in result.measurements() {
            let subject = Subject {
                suite_name: result.suite_name.clone(),
                step_name: result.step_name().to_owned(),
                name: it.name.clone(),
                unit: it.unit.clone(),
            };
            let only_nominal =
                it.limit_nominal.filter(|_| it.limit_low.or(it.limit_high).is_none());
            let equals = only_nominal.filter(|_| it.limit_comparator == Some(Comparator::Eq));
            self.0.entry(subject).or_default().push(Point {
                value: it.value,
                low: it.limit_low.or(equals),
                high: it.limit_high.or(equals),
                outcome: it.outcome,
                conditions: conditions_in_words(&it.conditions),
            });
        }
    }

    pub fn absorb(&mut self, later: Self) {
        for (subject, points) in later.0 {
            self.0.entry(subject).or_default().extend(points);
        }
    }
}
