//! All that has been judged, read and slept since one stimulus.

use std::collections::BTreeMap;

use rigd_api::ops::ExpectKind;
use rigd_frames::{MonoTime, Name, Seq};

use crate::expect::{Expectation, Subject};
use crate::start::StartPoint;

#[derive(Clone, Copy, Debug)]
pub struct Stimulus {
    pub start: StartPoint,
    /// When its call began, which can be well before the change is seen.
    pub called: MonoTime,
    /// This is false for the start of a test, which stands in until the test drives.
    pub is_a_call: bool,
}

impl Stimulus {
    pub const fn none_since(start: StartPoint) -> Self {
        Self { start, called: start.time, is_a_call: false }
    }
}

#[derive(Debug, Default)]
pub struct Progress {
    stimulus: Option<Stimulus>,
    /// The end of the latest sleep.
    slept: Option<StartPoint>,
    /// The end of the latest sleep, or of a rule that has taken its time as a sleep does.
    resumed: Option<StartPoint>,
    /// Where the latest stimulus, sleep or expectation ended.
    latest: Option<StartPoint>,
    /// How many calls have begun since, the present one included.
    calls_since: u32,
    /// Where the latest expectation of each signal, message or port ended.
    judged: BTreeMap<(Name, String), StartPoint>,
    /// The same, told apart by what was looked for in the messages or text.
    looked_for: BTreeMap<(Name, String), StartPoint>,
    /// The position after the text that a read of each port has waited for.
    read: BTreeMap<Name, Seq>,
}

fn key(subject: &Subject) -> (Name, String) {
    (subject.resource.clone(), subject.name())
}

/// Waiting for "ready" says nothing of "panic", so each pattern is a subject of its own to `never`.
fn exact_key(subject: &Subject) -> (Name, String) {
    let name = subject.name();
    (subject.resource.clone(), format!("{name} {}", subject.sought().unwrap_or_default()))
}

fn later(first: Option<StartPoint>, second: Option<StartPoint>) -> Option<StartPoint> {
    first.into_iter().chain(second).max_by_key(|point| (point.time, point.cursor))
}

impl Progress {
    pub fn after(stimulus: Stimulus) -> Self {
        // What came during a call that takes long is of the device as it was before.
        let is_long = stimulus.start.time < stimulus.start.counts_from;
        let returned = StartPoint::at(stimulus.start.cursor, stimulus.start.counts_from);
        let latest = Some(if is_long { returned } else { stimulus.start });
        Self { stimulus: Some(stimulus), latest, ..Self::default() }
    }

    pub const fn stimulus(&self) -> Option<Stimulus> {
        self.stimulus
    }

    pub fn unspent_stimulus(&self) -> Option<StartPoint> {
        let stimulus = self.stimulus.filter(|stimulus| stimulus.is_a_call)?;
        self.resumed.is_none().then_some(stimulus.start)
    }

    pub const fn latest(&self) -> Option<StartPoint> {
        self.latest
    }

    /// As [`Self::latest`], unless another call has come between, which may have waited.
    pub fn step_before(&self) -> Option<StartPoint> {
        self.latest.filter(|_| self.calls_since <= 1)
    }

    pub const fn call_begins(&mut self) {
        self.calls_since = self.calls_since.saturating_add(1);
    }

    /// A subject that has been judged goes on from there, so that "it recovers" cannot pass on the
    /// frames from before "it fails".
    pub fn for_deadline(&self, expectation: &Expectation) -> Option<StartPoint> {
        let first = expectation.subjects().next().expect("it has a subject");
        let judged = self.judged.get(&key(first)).copied();
        later(judged, self.resumed).or(self.stimulus.map(|stimulus| stimulus.start))
    }

    /// No step about another subject moves this, and a sleep moves it only for a signal, which has
    /// to be given time to settle.
    pub fn for_never(&self, expectation: &Expectation) -> Option<StartPoint> {
        let subject = expectation.subject();
        let judged = self.looked_for.get(&exact_key(subject)).copied();
        let slept = self.slept.filter(|_| subject.signal().is_some());
        let stimulus =
            self.stimulus.map(|Stimulus { start, called, .. }| match subject.pattern() {
                // A slow instrument reports its change only after the device has answered it.
                Some(_) => StartPoint { time: called, ..start },
                None => start,
            });
        later(judged, slept).or(stimulus)
    }

    pub fn add(&mut self, expectation: &Expectation, end: StartPoint) {
        if expectation.kind() != ExpectKind::Reaches {
            self.resumed = later(self.resumed, Some(end));
        }
        (self.latest, self.calls_since) = (later(self.latest, Some(end)), 0);
        self.judged.insert(key(expectation.subject()), end);
        self.looked_for.insert(exact_key(expectation.subject()), end);
    }

    pub const fn sleep_until(&mut self, end: StartPoint) {
        (self.slept, self.resumed, self.latest) = (Some(end), Some(end), Some(end));
        self.calls_since = 0;
    }

    pub fn read_up_to(&self, port: &Name) -> Option<Seq> {
        self.read.get(port).copied()
    }

    pub fn read(&mut self, port: &Name, cursor: Seq) {
        self.read.insert(port.clone(), cursor);
        // A silence that follows begins after the text that was waited for.
        self.latest.iter_mut().for_each(|latest| latest.cursor = latest.cursor.max(cursor));
    }
}
