//! When a trigger fires: as its condition becomes true, and again only once it has been false.

use rigd_frames::{Event, MonoTime, Seq, WallOffset};
use rigd_rigfile::condition::Condition;

use crate::evaluator::{Cause, Change, Evaluator, Listener, Truth};
use crate::stretch::Place;

/// Where a condition became true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firing {
    pub seq: Seq,
    pub time: MonoTime,
    pub wall_offset: WallOffset,
    /// What met the condition, safe to print.
    pub on: String,
}

pub struct Detector {
    evaluator: Evaluator,
    is_armed: bool,
    /// A duration was reached. It waits for the next frames to show that its signals still came.
    unsure: Option<Firing>,
}

impl Detector {
    pub fn new(condition: Condition) -> Self {
        Self { evaluator: Evaluator::new(condition), is_armed: true, unsure: None }
    }

    pub fn note_gap(&mut self, event: &Event) {
        self.evaluator.note_gap(event);
    }

    pub fn see(&mut self, event: &Event, firings: &mut Vec<Firing>) {
        self.note_gap(event);
        self.listen(firings, |evaluator, listener| evaluator.see(event, listener));
    }

    /// Tells that every event before `now` has been seen.
    pub fn advance(&mut self, now: Place, firings: &mut Vec<Firing>) {
        self.listen(firings, |evaluator, listener| evaluator.advance(now, listener));
    }

    /// Tells that no more events will be shown.
    pub fn finish(&mut self, firings: &mut Vec<Firing>) {
        self.listen(firings, |evaluator, listener| evaluator.finish(listener));
        firings.extend(self.unsure.take());
    }

    fn listen(
        &mut self,
        firings: &mut Vec<Firing>,
        step: impl FnOnce(&mut Evaluator, &mut Listener<'_>),
    ) {
        let Self { evaluator, is_armed, unsure } = self;
        step(evaluator, &mut |evaluator, change @ Change { truth, place, cause }| {
            match unsure.take() {
                Some(firing) if change.takes_back(firing.time) => *is_armed = true,
                firing => firings.extend(firing),
            }
            if truth != Truth::True {
                // In a gap, each frame or text is an event of its own, and a value is not.
                *is_armed |= truth == Truth::False || evaluator.is_of_instants();
            } else if std::mem::take(is_armed) || evaluator.has_new_sender(cause) {
                let Place { seq, time, wall_offset } = place;
                // One read fires once, however many matches it has.
                if firings.last().is_none_or(|last| (last.seq, last.time) != (seq, time)) {
                    let firing = Firing { seq, time, wall_offset, on: evaluator.evidence() };
                    match cause {
                        Cause::Time => *unsure = Some(firing),
                        _ => firings.push(firing),
                    }
                }
            }
        });
        firings.extend(unsure.take_if(|firing| evaluator.is_sure_of(firing.time)));
    }
}
