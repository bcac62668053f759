//! One caller's place on the timeline, which says where its judging begins.
//!
//! `docs/concepts/expectations.md` has the rules.

mod pauses;
mod progress;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::{Anchor, ExpectKind};
use rigd_base::{Failure, limits};
use rigd_frames::{MonoTime, Name, Seq};

use self::pauses::Pauses;
use self::progress::{Progress, Stimulus};
use crate::assertions::Assertions;
use crate::expect::Expectation;
use crate::start::StartPoint;

/// The times of this many of the cursors that calls have returned are remembered.
const REMEMBERED: usize = 256;

/// Who asks for the steps of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// rigd's own runner does, and means no time to pass between two of them.
    Runner,
    /// A client does, which may pause without saying so.
    Client,
}

/// A caller's latest stimulus, and how far each subject has been judged since.
#[derive(Debug, Default)]
pub struct Anchors {
    state: Mutex<State>,
    /// Any caller may name a cursor that another was given, so all share these.
    given_out: Arc<Mutex<VecDeque<StartPoint>>>,
}

#[derive(Debug, Default)]
struct State {
    progress: Progress,
    test: Option<Test>,
    pauses: Pauses,
    /// When the change of the driving call at this cursor was made, if its handler knows.
    took_effect: Option<(Seq, MonoTime)>,
    /// When the command began of the latest restart whose moment is not known.
    unseen_restart: Option<StartPoint>,
    /// Whether the stimulus is a restart from outside any test, which the next test takes over.
    is_for_next_test: bool,
    /// The cursor of the call that started the caller's first helper process.
    first_helper: Option<Seq>,
    assertions: Assertions,
}

#[derive(Clone, Copy, Debug)]
struct Test {
    start: StartPoint,
    pace: Pace,
}

impl Anchors {
    /// Makes the place of a caller on the same bench that has done nothing yet.
    #[must_use]
    pub fn for_another_caller(&self) -> Self {
        Self { state: Mutex::default(), given_out: Arc::clone(&self.given_out) }
    }

    /// Until [`Self::end_test`], the order of the calls alone decides where each starts, however
    /// late it is asked. The test's first stimulus is its start, or else a flash or reset that was
    /// made for it.
    pub fn begin_test(&self, present: StartPoint, pace: Pace) {
        let state = &mut *self.state.lock();
        let restart = state.progress.stimulus().filter(|_| state.is_for_next_test);
        let stimulus = restart.unwrap_or(Stimulus::none_since(present));
        state.progress = Progress::after(stimulus);
        state.test = Some(Test { start: stimulus.start, pace });
        state.pauses.begin_anew(present.time);
        (state.is_for_next_test, state.assertions) = (false, Assertions::default());
    }

    /// A test of a suite can hand a part of itself to a client.
    pub fn set_pace(&self, pace: Pace, now: MonoTime) {
        let state = &mut *self.state.lock();
        state.test.iter_mut().for_each(|test| test.pace = pace);
        state.pauses.begin_anew(now);
    }

    /// What follows is judged from when it is asked, until there is a new stimulus.
    pub fn end_test(&self) {
        let state = &mut *self.state.lock();
        (state.progress, state.test, state.is_for_next_test) = (Progress::default(), None, false);
    }

    /// Where the test that is under way began.
    pub fn test_start(&self) -> Option<StartPoint> {
        self.state.lock().test.map(|test| test.start)
    }

    /// Says when the driving call at `cursor` made its change, which is before it returns.
    pub fn took_effect(&self, cursor: Seq, time: MonoTime) {
        self.state.lock().took_effect = Some((cursor, time));
    }

    /// Says that the device restarts at some moment after `command`, which nobody can see.
    pub fn restarts_unseen(&self, command: StartPoint) {
        self.state.lock().unseen_restart = Some(command);
    }

    pub fn starts_helper(&self, cursor: Seq) {
        self.state.lock().first_helper.get_or_insert(cursor);
    }

    pub fn first_helper(&self) -> Option<Seq> {
        self.state.lock().first_helper
    }

    /// Takes note of a driving call that ran from `began` until `now`. The cursor of `began` is the
    /// one that the call returned.
    pub fn driven(&self, anchor: Anchor, began: StartPoint, now: MonoTime) {
        let state = &mut *self.state.lock();
        let effect = state.took_effect.take_if(|(cursor, _)| *cursor == began.cursor);
        let start = match anchor {
            Anchor::Unmoved => return,
            Anchor::AtStart | Anchor::AtFirstEvent => began,
            Anchor::AtReturn => StartPoint::at(began.cursor, effect.map_or(now, |(_, time)| time)),
            Anchor::DeadlineFromReturn => StartPoint { counts_from: now, ..began },
        };
        state.progress = Progress::after(Stimulus { start, called: began.time, is_a_call: true });
        state.is_for_next_test = state.test.is_none() && anchor == Anchor::DeadlineFromReturn;
        state.pauses.begin_anew(now);
        self.give_out(start);
    }

    /// Takes note of a sleep that has ended at `end`.
    pub fn slept(&self, end: StartPoint) {
        let state = &mut *self.state.lock();
        state.progress.sleep_until(end);
        state.pauses.begin_anew(end.time);
        self.give_out(end);
    }

    /// Takes note of an expectation that was judged up to `end`.
    pub fn judged(&self, expectation: &Expectation, end: StartPoint) {
        self.state.lock().progress.add(expectation, end);
        self.give_out(end);
    }

    /// Where an expectation starts that is asked `now`, and names no start. `None` stands for the
    /// present.
    pub fn anchor_of(&self, expectation: &Expectation, now: MonoTime) -> Option<StartPoint> {
        let state = self.state.lock();
        let (deadline, kind) = (expectation.first_deadline(), expectation.kind());
        let pace = state.test.map(|test| test.pace);
        // Outside a test, a person or an agent may have paused to let a value settle.
        let (anchor, reach) = match (deadline, kind) {
            (Some(deadline), _) => (state.progress.for_deadline(expectation)?, deadline),
            (None, ExpectKind::Never) => (state.progress.for_never(expectation)?, limits::WAIT),
            (None, ExpectKind::Silence) => (state.progress.latest()?, expectation.longest()),
            // The runner asks for a step at the very moment at which the one before was decided.
            (None, ExpectKind::Holds) if pace == Some(Pace::Runner) => {
                return state.progress.step_before();
            }
            (None, _) => return None,
        };
        (pace.is_some() || now < anchor.counts_from + reach).then_some(anchor)
    }

    /// Where a read of `port` looks for its `until`, and from when its `wait` counts. Outside a
    /// test, a stimulus counts only if it lies no further back than `reach`.
    pub fn unread_text(&self, port: &Name, reach: Duration, now: MonoTime) -> Option<StartPoint> {
        let state = self.state.lock();
        let stimulus = state.progress.stimulus()?;
        let from_call = StartPoint { time: stimulus.called, counts_from: now, ..stimulus.start };
        let Some(test) = state.test else {
            return (now < stimulus.start.counts_from + reach).then_some(from_call);
        };
        let cursor = state.progress.read_up_to(port).unwrap_or(from_call.cursor);
        let counts_from = match test.pace {
            Pace::Runner => now,
            Pace::Client => state.pauses.last_return().unwrap_or(now),
        };
        Some(StartPoint { cursor, counts_from, ..from_call })
    }

    /// Takes note of a read of `port` whose `until` ended before `cursor`.
    pub fn read_text(&self, port: &Name, cursor: Seq) {
        self.state.lock().progress.read(port, cursor);
    }

    /// The stimulus that a measurement must be newer than, unless time has been let pass since.
    pub fn stimulus(&self) -> Option<StartPoint> {
        self.state.lock().progress.unspent_stimulus()
    }

    /// The latest stimulus, or else the start of the test.
    pub fn latest_stimulus(&self) -> Option<StartPoint> {
        self.state.lock().progress.stimulus().map(|stimulus| stimulus.start)
    }

    /// Whether `start` is that of a driving call, whose own frame or change can say more exactly.
    pub fn is_of_a_call(&self, start: StartPoint) -> bool {
        let stimulus = self.state.lock().progress.stimulus();
        stimulus.is_some_and(|stimulus| stimulus.is_a_call && stimulus.start == start)
    }

    /// When the command began, if text from `cursor` on may be the old firmware's.
    pub fn unseen_restart_at(&self, cursor: Seq) -> Option<MonoTime> {
        let command = self.state.lock().unseen_restart?;
        (command.cursor == cursor).then_some(command.time)
    }

    /// The times that go with a cursor that a recent call has returned.
    pub fn at_cursor(&self, cursor: Seq) -> Option<StartPoint> {
        self.given_out.lock().iter().find(|start| start.cursor == cursor).copied()
    }

    pub fn call_begins(&self, now: MonoTime) {
        let state = &mut *self.state.lock();
        state.pauses.call_begins(now);
        state.progress.call_begins();
    }

    pub fn call_ends(&self, now: MonoTime) {
        self.state.lock().pauses.call_ends(now);
    }

    /// Adds to the failure of what was judged from `start` that the caller has paused since.
    pub fn explain_pause(&self, start: MonoTime, failure: Failure) -> Failure {
        let state = self.state.lock();
        match state.test.map(|test| test.pace) {
            Some(Pace::Runner) => failure,
            pace => state.pauses.explain(start, pace.is_some(), failure),
        }
    }

    /// Reads or changes the count of what the test has asserted.
    pub fn with_assertions<T>(&self, work: impl FnOnce(&mut Assertions) -> T) -> T {
        work(&mut self.state.lock().assertions)
    }

    fn give_out(&self, start: StartPoint) {
        let mut given_out = self.given_out.lock();
        given_out.truncate(REMEMBERED - 1);
        given_out.push_front(start);
    }
}
