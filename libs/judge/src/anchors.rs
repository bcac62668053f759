//! Where an expectation begins that gives no cursor.

use std::collections::BTreeMap;

use rigd_api::ops::ExpectKind;
use rigd_frames::{MonoTime, Name};

use crate::expect::{Expectation, Start, Subject};

/// The latest stimulus, and how far each subject has been judged since.
#[derive(Debug, Default)]
pub struct Anchors {
    stimulus: Option<Start>,
    /// Whether a rule that lasts has taken its time since, as a sleep does.
    is_spent: bool,
    /// Where the latest step ended.
    latest: Option<Start>,
    /// With the pattern, for a port.
    judged: BTreeMap<(Name, String), (Start, Option<String>)>,
}

fn key(subject: &Subject) -> (Name, String) {
    (subject.resource.clone(), subject.name())
}

impl Anchors {
    pub fn stimulated(&mut self, start: Start) {
        // What came during a call that takes long is of the device as it was before.
        let latest = Some(start).filter(|start| start.time == start.counts_from);
        *self = Self { stimulus: Some(start), latest, ..Self::default() };
    }

    pub const fn stimulus(&self) -> Option<Start> {
        if self.is_spent { None } else { self.stimulus }
    }

    /// What follows is judged from when it is asked.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    /// `None` stands for the present. A subject that has been judged goes on from there, so that
    /// "it recovers" cannot pass on the frames from before "it fails".
    pub fn anchor_of(&self, expectation: &Expectation) -> Option<Start> {
        let first = expectation.subjects().next().expect("it has a subject");
        let judged = self.judged.get(&key(first));
        match expectation.kind() {
            _ if expectation.first_deadline().is_some() => {
                judged.map(|&(end, _)| end).or(self.stimulus())
            }
            // It may have been the very first answer to the stimulus.
            ExpectKind::Never if first.signal().is_none() => {
                let same = judged.filter(|(_, pattern)| pattern.as_deref() == first.pattern());
                same.map(|&(end, _)| end).or(self.stimulus)
            }
            ExpectKind::Cycle => None,
            _ => self.latest,
        }
    }

    pub fn judged(&mut self, expectation: &Expectation, end: Start) {
        if expectation.kind() != ExpectKind::Reaches {
            self.is_spent = true;
            self.judged.values_mut().for_each(|(earlier, _)| *earlier = end);
        }
        self.latest = self.latest.filter(|latest| latest.time > end.time).or(Some(end));
        let subject = expectation.subject();
        self.judged.insert(key(subject), (end, subject.pattern().map(str::to_owned)));
    }
}

/// A rule that only lasts looks back to its anchor, and still takes its whole time from `now`.
pub fn start_from(anchor: Start, expectation: &Expectation, now: MonoTime) -> Start {
    match expectation.first_deadline() {
        Some(_) => anchor,
        None => Start { counts_from: now, ..anchor },
    }
}
