//! The latest stimulus of the live rig, from which an expectation is judged.

use std::collections::VecDeque;

use parking_lot::Mutex;
use rigd_api::ops::{ExpectKind, Request};
use rigd_base::Reply;
use rigd_frames::{MonoTime, Seq};
use rigd_suite::expect::{Expectation, Start};

/// Of so many cursors that calls have returned, the time is known without a look at the timeline.
const REMEMBERED: usize = 256;

#[derive(Default)]
struct State {
    anchors: rigd_suite::anchors::Anchors,
    given_out: VecDeque<Start>,
    is_strict: bool,
}

impl State {
    fn give_out(&mut self, start: Start) {
        self.given_out.truncate(REMEMBERED - 1);
        self.given_out.push_front(start);
    }
}

#[derive(Default)]
pub struct Anchors(Mutex<State>);

impl Anchors {
    pub fn forget(&self) {
        self.0.lock().anchors.forget();
    }

    /// While it is on, an expectation is judged from its stimulus even if its deadline has passed.
    /// That suits steps that follow each other; a person or an agent may pause for any time.
    pub fn set_strict(&self, is_strict: bool) {
        self.0.lock().is_strict = is_strict;
    }

    /// After a driving call that ran from `began` until `now`.
    pub fn driven(&self, request: &Request, reply: &Reply, began: Start, now: MonoTime) {
        let began = Start { cursor: reply.cursor().unwrap_or(began.cursor), ..began };
        let start = match request {
            // These return as soon as the change is made. A frame before that has the old content.
            Request::SignalSet(_)
            | Request::JobStop(_)
            | Request::FaultInject(_)
            | Request::FaultClear(_) => Start::at(began.cursor, now),
            Request::FlashFirmware(_)
            | Request::ResetTarget(_)
            | Request::ProcessStart(_)
            | Request::ProcessStop(_) => Start { counts_from: now, ..began },
            _ => began,
        };
        let mut state = self.0.lock();
        state.anchors.stimulated(start);
        state.give_out(start);
    }

    pub fn judged(&self, expectation: &Expectation, end: Start, may_drive: bool) {
        let mut state = self.0.lock();
        state.give_out(end);
        // Somebody who only watches must not move the holder's place.
        if may_drive {
            state.anchors.judged(expectation, end);
        }
    }

    /// `None` stands for the present.
    pub fn anchor_of(&self, expectation: &Expectation, now: MonoTime) -> Option<Start> {
        let state = self.0.lock();
        let anchor = state.anchors.anchor_of(expectation)?;
        // A caller that has paused to let the value settle must not be held to the time before.
        let lasts = (expectation.kind() != ExpectKind::Holds).then(|| expectation.longest());
        let is_recent =
            expectation.first_deadline().or(lasts).is_some_and(|it| now < anchor.counts_from + it);
        (state.is_strict || is_recent).then_some(anchor)
    }

    pub fn stimulus(&self) -> Option<MonoTime> {
        self.0.lock().anchors.stimulus().map(|start| start.time)
    }

    pub fn is_strict(&self) -> bool {
        self.0.lock().is_strict
    }

    pub fn at_cursor(&self, cursor: Seq) -> Option<Start> {
        self.0.lock().given_out.iter().find(|start| start.cursor == cursor).copied()
    }
}
