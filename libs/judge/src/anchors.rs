//! Where an expectation or a measurement begins that gives no cursor.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;
use rigd_api::ops::{Anchor, ExpectKind};
use rigd_base::Reply;
use rigd_frames::{MonoTime, Name, Seq};

use crate::expect::{Expectation, Subject};
use crate::start::StartPoint;

/// The times of this many of the cursors that calls have returned are remembered.
const REMEMBERED: usize = 256;

/// A bench's latest stimulus, and how far each subject has been judged since.
#[derive(Debug, Default)]
pub struct Anchors(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    progress: Progress,
    given_out: VecDeque<StartPoint>,
    is_strict: bool,
}

/// All that has been judged since one stimulus.
#[derive(Debug, Default)]
struct Progress {
    stimulus: Option<StartPoint>,
    /// Whether a rule that lasts has taken its time since the stimulus, as a sleep does.
    is_spent: bool,
    /// Where the latest step ended.
    latest: Option<StartPoint>,
    judged: BTreeMap<(Name, String), JudgedSubject>,
}

#[derive(Debug)]
struct JudgedSubject {
    end: StartPoint,
    /// The pattern that was looked for, if the subject is a port.
    pattern: Option<String>,
}

fn key(subject: &Subject) -> (Name, String) {
    (subject.resource.clone(), subject.name())
}

impl Anchors {
    /// What follows is judged from when it is asked.
    pub fn forget(&self) {
        self.0.lock().progress = Progress::default();
    }

    /// While this is on, an expectation is judged from its stimulus even if its deadline has
    /// passed. That suits steps that follow each other; a person or an agent may pause for any
    /// time.
    pub fn set_strict(&self, is_strict: bool) {
        self.0.lock().is_strict = is_strict;
    }

    pub fn is_strict(&self) -> bool {
        self.0.lock().is_strict
    }

    /// Takes note of a driving call that ran from `began` until `now`.
    pub fn driven(&self, anchor: Anchor, reply: &Reply, began: StartPoint, now: MonoTime) {
        let began = StartPoint { cursor: reply.cursor().unwrap_or(began.cursor), ..began };
        let start = match anchor {
            Anchor::AtStart | Anchor::AtFirstEvent => began,
            Anchor::AtReturn => StartPoint::at(began.cursor, now),
            Anchor::DeadlineFromReturn => StartPoint { counts_from: now, ..began },
        };
        // What came during a call that takes long is of the device as it was before.
        let latest = (start.time == start.counts_from).then_some(start);
        let mut state = self.0.lock();
        state.progress = Progress { stimulus: Some(start), latest, ..Progress::default() };
        state.give_out(start);
    }

    /// Takes note of an expectation that was judged up to `end`.
    pub fn judged(&self, expectation: &Expectation, end: StartPoint, may_drive: bool) {
        let mut state = self.0.lock();
        state.give_out(end);
        // Somebody who only watches must not move the holder's place.
        if may_drive {
            state.progress.add(expectation, end);
        }
    }

    /// `None` stands for the present.
    pub fn anchor_of(&self, expectation: &Expectation, now: MonoTime) -> Option<StartPoint> {
        let state = self.0.lock();
        let anchor = state.progress.anchor_of(expectation)?;
        // A caller that has paused to let the value settle must not be held to the time before.
        let length = (expectation.kind() != ExpectKind::Holds).then(|| expectation.longest());
        let reach = expectation.first_deadline().or(length);
        let is_recent = reach.is_some_and(|reach| now < anchor.counts_from + reach);
        (state.is_strict || is_recent).then_some(anchor)
    }

    pub fn stimulus(&self) -> Option<StartPoint> {
        self.0.lock().progress.unspent_stimulus()
    }

    /// The times that go with a cursor that a recent call has returned.
    pub fn at_cursor(&self, cursor: Seq) -> Option<StartPoint> {
        self.0.lock().given_out.iter().find(|start| start.cursor == cursor).copied()
    }
}

impl State {
    fn give_out(&mut self, start: StartPoint) {
        self.given_out.truncate(REMEMBERED - 1);
        self.given_out.push_front(start);
    }
}

impl Progress {
    const fn unspent_stimulus(&self) -> Option<StartPoint> {
        if self.is_spent { None } else { self.stimulus }
    }

    /// A subject that has been judged goes on from there, so that "it recovers" cannot pass on the
    /// frames from before "it fails".
    fn anchor_of(&self, expectation: &Expectation) -> Option<StartPoint> {
        let first = expectation.subjects().next().expect("it has a subject");
        let judged = self.judged.get(&key(first));
        if expectation.first_deadline().is_some() {
            return judged.map(|judged| judged.end).or(self.unspent_stimulus());
        }
        match expectation.kind() {
            // What must never come may have been the very first answer to the stimulus.
            ExpectKind::Never if first.signal().is_none() => {
                let same = judged.filter(|judged| judged.pattern.as_deref() == first.pattern());
                same.map(|judged| judged.end).or(self.stimulus)
            }
            ExpectKind::Cycle => None,
            _ => self.latest,
        }
    }

    fn add(&mut self, expectation: &Expectation, end: StartPoint) {
        if expectation.kind() != ExpectKind::Reaches {
            self.is_spent = true;
            self.judged.values_mut().for_each(|earlier| earlier.end = end);
        }
        self.latest = self.latest.filter(|latest| latest.time > end.time).or(Some(end));
        let subject = expectation.subject();
        let pattern = subject.pattern().map(str::to_owned);
        self.judged.insert(key(subject), JudgedSubject { end, pattern });
    }
}
