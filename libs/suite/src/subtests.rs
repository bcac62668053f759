//! The subtests of a test. They wait for its end, since a retry gives each another attempt.

use std::collections::{HashMap, HashSet};

use rigd_api::runs::{Attempt, Status};
use rigd_base::{Failure, limits};

#[derive(Default)]
pub struct Subtests {
    /// Each subtest's id with its attempts, in the order in which they first ended.
    all: Vec<(String, Vec<Attempt>)>,
    /// The places in `all` that each id has.
    places: HashMap<String, Vec<usize>>,
    /// The places in `all` of those that have ended in the test's present attempt.
    ended: HashSet<usize>,
}

impl Subtests {
    pub fn check_room(&self) -> Result<(), Failure> {
        if self.ended.len() < limits::SUBTESTS {
            return Ok(());
        }
        let summary = format!("at most {} subtests of a test get a result", limits::SUBTESTS);
        Err(Failure::invalid_argument(summary, "report the others as a part of the test itself"))
    }

    /// An id that comes again in one attempt of the test is another subtest.
    pub fn add(&mut self, id: String, attempt: Attempt) {
        let places = self.places.entry(id.clone()).or_default();
        let earlier = places.iter().copied().find(|place| !self.ended.contains(place));
        let place = earlier.unwrap_or(self.all.len());
        if earlier.is_none() {
            places.push(place);
            self.all.push((id, Vec::new()));
        }
        let attempts = &mut self.all[place].1;
        // A pass that is repeated for the sake of another subtest is not flaky.
        attempts.retain(|earlier| earlier.status != Status::Pass);
        attempts.push(attempt);
        self.ended.insert(place);
    }

    /// The test begins again.
    pub fn retry(&mut self) {
        self.ended.clear();
    }

    /// A subtest that the last attempt did not get to keeps the result that it had.
    pub fn take(&mut self) -> Vec<(String, Vec<Attempt>)> {
        std::mem::take(self).all
    }
}
