//! The values of each measurement across a run. Every result adds to them, however many there are.

use std::collections::BTreeMap;

use rigd_api::runs::TestResult;
use rigd_measure::{Comparator, Outcome, conditions_in_words};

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
    /// The conditions of the sweep, in words.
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
        for measurement in result.measurements() {
            let subject = Subject {
                suite_name: result.suite_name.clone(),
                step_name: result.step_name().to_owned(),
                name: measurement.name.clone(),
                unit: measurement.unit.clone(),
            };
            let has_no_bounds = measurement.limit_low.or(measurement.limit_high).is_none();
            let is_exact = has_no_bounds && measurement.limit_comparator == Some(Comparator::Eq);
            let equals = measurement.limit_nominal.filter(|_| is_exact);
            self.0.entry(subject).or_default().push(Point {
                value: measurement.value,
                low: measurement.limit_low.or(equals),
                high: measurement.limit_high.or(equals),
                outcome: measurement.outcome,
                conditions: conditions_in_words(&measurement.conditions),
            });
        }
    }

    pub fn absorb(&mut self, later: Self) {
        for (subject, points) in later.0 {
            self.0.entry(subject).or_default().extend(points);
        }
    }
}
