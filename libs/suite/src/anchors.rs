//! Where an expectation begins that gives no cursor.

use std::collections::BTreeMap;

use rigd_api::ops::ExpectKind;
use rigd_frames::Name;

use crate::expect::{Expectation, Start};

/// The latest stimulus, and how far each subject has been judged since.
#[derive(Debug, Default)]
pub struct Anchors {
    stimulus: Option<Start>,
    judged: BTreeMap<(Name, String), Start>,
}

fn key(expectation: &Expectation) -> (Name, String) {
    let first = expectation.subjects().next().expect("it has a subject");
    (first.resource.clone(), first.name())
}

impl Anchors {
    pub fn stimulated(&mut self, start: Start) {
        *self = Self { stimulus: Some(start), judged: BTreeMap::new() };
    }

    pub const fn stimulus(&self) -> Option<Start> {
        self.stimulus
    }

    /// What follows is judged from when it is asked.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    /// `None` stands for the present. A subject that has been judged goes on from there, so that
    /// "it recovers" cannot pass on the frames from before "it fails".
    pub fn start_of(&self, expectation: &Expectation) -> Option<Start> {
        expectation.first_deadline()?;
        self.judged.get(&key(expectation)).copied().or(self.stimulus)
    }

    pub fn judged(&mut self, expectation: &Expectation, end: Start) {
        if expectation.kind() != ExpectKind::Reaches {
            // It has taken its time, as a sleep does.
            self.forget();
        }
        let subject = expectation.subject();
        self.judged.insert((subject.resource.clone(), subject.name()), end);
    }
}
