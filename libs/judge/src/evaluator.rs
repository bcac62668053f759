//! Whether a condition holds, from moment to moment. `find` and triggers both rest on it.
//!
//! Each term is true, false or unknown. The logic that joins them runs only when one has changed.

mod tracker;

use std::time::Duration;

use rigd_base::text::{printable, shortened};
use rigd_frames::{Body, Event, MonoTime};
use rigd_rigfile::condition::{Condition, Logic};
use rigd_signals::Pace;

pub use self::tracker::{Doubt, Truth};
use self::tracker::{Due, Passed, Phase, Tracker};
use crate::stretch::Place;

const SHOWN_CHARACTERS: usize = 200;

/// What has made a condition change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Event,
    /// An instant is over, a duration is reached, or a gap begins or ends.
    Time,
    /// A signal has stayed away since its frame at this time. The change is dated back to that.
    Stopped(MonoTime),
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub truth: Truth,
    pub place: Place,
    pub cause: Cause,
}

impl Change {
    /// Whether the truth that began at `began` rested on a signal that had stopped by then.
    pub fn takes_back(self, began: MonoTime) -> bool {
        matches!(self.cause, Cause::Stopped(last_frame) if last_frame < began)
            && self.place.time <= began
    }
}

/// It is told each change, and may ask the evaluator for the reason.
pub type Listener<'a> = dyn FnMut(&Evaluator, Change) + 'a;

/// The state of one `for`.
#[derive(Clone, Copy)]
struct Timer {
    duration: Duration,
    true_since: Option<MonoTime>,
    /// Since when its part has been true or unknown.
    possible_since: Option<MonoTime>,
}

impl Timer {
    fn update(&mut self, truth: Truth, now: MonoTime) -> Truth {
        self.true_since = (truth == Truth::True).then(|| self.true_since.unwrap_or(now));
        self.possible_since = (truth != Truth::False).then(|| self.possible_since.unwrap_or(now));
        match self.ends().map(|end| end.is_some_and(|end| end <= now)) {
            [true, _] => Truth::True,
            [_, true] => Truth::Unknown,
            _ => Truth::False,
        }
    }

    fn ends(&self) -> [Option<MonoTime>; 2] {
        [self.true_since, self.possible_since].map(|since| Some(since? + self.duration))
    }
}

pub struct Evaluator {
    trackers: Vec<Tracker>,
    logic: Logic,
    /// One for each `for`, in the order in which [`evaluate`] finishes them.
    timers: Vec<Timer>,
    truth: Truth,
    /// How far it has come. This is `None` until it is first told the time.
    now: Option<Place>,
    /// The truth of each term at the latest update.
    terms: Vec<Truth>,
    /// The latest time at which anything is known to have changed, or a stopped signal still came.
    known_until: MonoTime,
    /// Nothing is due before this time, so most events need not look.
    calm_until: MonoTime,
}

fn evaluate(
    logic: &Logic,
    trackers: &[Tracker],
    timer: &mut dyn FnMut(Truth, Duration) -> Truth,
) -> Truth {
    // No part is skipped, since its timers have to run.
    let mut of = |part: &Logic| evaluate(part, trackers, timer);
    match logic {
        Logic::Term { index, .. } => trackers[*index].truth(),
        Logic::Not(part) => !of(part),
        Logic::All(parts) => parts.iter().map(of).fold(Truth::True, Truth::min),
        Logic::Any(parts) => parts.iter().map(of).fold(Truth::False, Truth::max),
        Logic::For(part, duration) => {
            let truth = of(part);
            timer(truth, *duration)
        }
    }
}

impl Evaluator {
    pub fn new(Condition { terms, logic }: Condition) -> Self {
        Self {
            terms: vec![Truth::Unknown; terms.len()],
            trackers: terms.into_iter().map(Tracker::new).collect(),
            logic,
            timers: Vec::new(),
            truth: Truth::Unknown,
            now: None,
            known_until: MonoTime::MIN,
            calm_until: MonoTime::MIN,
        }
    }

    pub const fn truth(&self) -> Truth {
        self.truth
    }

    /// Whether the condition can only be true for an instant at a time.
    pub fn is_of_instants(&self) -> bool {
        self.logic.is_instant()
    }

    /// From how long before a time it must be shown the events, to know the truth at that time.
    pub fn look_back(&self) -> Duration {
        self.trackers.iter().map(Tracker::look_back).max().unwrap_or_default() + self.logic.memory()
    }

    /// The longest time that one of its signals may take to come.
    pub fn longest_pause(&self) -> Duration {
        self.trackers.iter().map(Tracker::longest_pause).max().unwrap_or_default()
    }

    /// Whether none of the values that stand can yet turn out to have stopped before `time`.
    pub fn is_sure_of(&self, time: MonoTime) -> bool {
        self.trackers.iter().all(|tracker| tracker.is_sure_of(time))
    }

    /// A gap is recorded after it began. The sooner it is noted, the less is taken for known.
    pub fn note_gap(&mut self, event: &Event) {
        if matches!(event.body, Body::Gap(_)) {
            self.trackers.iter_mut().for_each(|tracker| tracker.note_gap(event));
            self.calm_until = MonoTime::MIN;
        }
    }

    /// Tells that there is no further event before `place`.
    #[inline]
    pub fn advance(&mut self, place: Place, listener: &mut Listener<'_>) {
        if self.now.is_none() {
            self.now = Some(place);
            self.update(Cause::Time, listener);
        }
        while place.time >= self.calm_until {
            let next = self.due();
            let Some((due, index)) = next.filter(|(due, _)| *due < (place.time, Phase::Events))
            else {
                // An event that changes no term makes nothing due sooner than the shortest pause.
                let due = next.map_or(MonoTime::MAX, |((time, _), _)| time);
                self.calm_until = due.min(place.time + Pace::SHORTEST_PAUSE);
                break;
            };
            self.move_to(due.0);
            match index.and_then(|index| self.trackers[index].pass(due)) {
                Some(Passed::Text(text)) => self.tell_late_text(text, listener),
                Some(Passed::Stopped(last_frame)) => {
                    self.update(Cause::Stopped(last_frame), listener)
                }
                None => self.update(Cause::Time, listener),
            }
        }
        self.move_to(place.time);
    }

    pub fn see(&mut self, event: &Event, listener: &mut Listener<'_>) {
        let place = Place::of(event);
        self.advance(place, listener);
        let time = self.place().time;
        self.now = Some(Place { time, ..place });
        let mut has_changed = false;
        for tracker in &mut self.trackers {
            has_changed |= tracker.see(event, time);
        }
        // One read of a port can have several matches.
        while has_changed {
            self.update(Cause::Event, listener);
            has_changed = self.end_instants(listener);
        }
        self.now = Some(Place { seq: event.end(), time, ..place });
    }

    /// No more text will come, so a match that the next byte could have undone counts.
    pub fn finish(&mut self, listener: &mut Listener<'_>) {
        for index in 0..self.trackers.len() {
            if let Some(text) = self.trackers[index].confirm_text() {
                self.tell_late_text(text, listener);
            }
        }
    }

    /// What is true at present, in words that are safe to print.
    pub fn evidence(&self) -> String {
        let mut parts = Vec::new();
        self.gather(&self.logic, Truth::True, &mut parts);
        parts.dedup();
        printable(&shortened(&parts.join(", and "), SHOWN_CHARACTERS))
    }

    /// The weightiest reason why a term is unknown at present, and that reason in words.
    pub fn doubt(&self) -> Option<(Doubt, String)> {
        let doubts = self.trackers.iter().filter_map(|tracker| Some((tracker.doubt()?, tracker)));
        let (doubt, tracker) = doubts.max_by_key(|(doubt, _)| *doubt)?;
        Some((doubt, printable(&tracker.doubt_in_words(doubt))))
    }

    fn gather(&self, logic: &Logic, wanted: Truth, words: &mut Vec<String>) {
        match logic {
            Logic::Term { index, .. } if self.trackers[*index].truth() == wanted => {
                words.push(self.trackers[*index].in_words());
            }
            Logic::Term { .. } => {}
            Logic::Not(part) => self.gather(part, !wanted, words),
            Logic::For(part, _) => self.gather(part, wanted, words),
            Logic::All(parts) | Logic::Any(parts) => {
                parts.iter().for_each(|part| self.gather(part, wanted, words));
            }
        }
    }

    fn place(&self) -> Place {
        self.now.unwrap_or_default()
    }

    /// The events of different sources can be slightly out of order, and time does not follow them back.
    fn move_to(&mut self, time: MonoTime) {
        if let Some(now) = &mut self.now {
            now.time = now.time.max(time);
        }
    }

    /// What happens next unless an event comes, and to which tracker if not to a timer.
    fn due(&self) -> Option<(Due, Option<usize>)> {
        let now = self.place().time;
        let ends = self.timers.iter().flat_map(Timer::ends).flatten().filter(|&end| end > now);
        let mut first = ends.min().map(|end| ((end, Phase::Before), None));
        for (index, tracker) in self.trackers.iter().enumerate() {
            if let Some(due) =
                tracker.due().filter(|&due| first.is_none_or(|(other, _)| due < other))
            {
                first = Some((due, Some(index)));
            }
        }
        first
    }

    /// Such a text is judged with the other terms as they are now, and has its own time.
    fn tell_late_text(&mut self, text: Place, listener: &mut Listener<'_>) {
        let listener =
            &mut |evaluator: &Self, change| listener(evaluator, Change { place: text, ..change });
        self.update(Cause::Event, listener);
        self.end_instants(listener);
    }

    /// Returns whether the same event has a further instant.
    fn end_instants(&mut self, listener: &mut Listener<'_>) -> bool {
        if self.trackers.iter_mut().fold(false, |any, tracker| tracker.end_instant() | any) {
            self.update(Cause::Time, listener);
        }
        self.trackers.iter_mut().fold(false, |any, tracker| tracker.next_instant() | any)
    }

    fn update(&mut self, cause: Cause, listener: &mut Listener<'_>) {
        self.calm_until = MonoTime::MIN;
        let (place, mut index) = (self.place(), 0);
        let Self { trackers, logic, timers, .. } = self;
        let truth = evaluate(logic, trackers, &mut |truth, duration| {
            if index == timers.len() {
                // Nothing is known of the time before the first event.
                timers.push(Timer {
                    duration,
                    true_since: None,
                    possible_since: Some(MonoTime::MIN),
                });
            }
            index += 1;
            timers[index - 1].update(truth, place.time)
        });
        let is_new = std::mem::replace(&mut self.truth, truth) != truth;
        let terms = self.terms.iter_mut().zip(&self.trackers);
        let has_new_term = terms
            .fold(false, |any, (term, it)| (std::mem::replace(term, it.truth()) != *term) | any);
        match cause {
            Cause::Stopped(last_frame) => self.known_until = self.known_until.max(last_frame),
            _ if is_new || has_new_term => self.known_until = place.time,
            _ => {}
        }
        if is_new || self.has_new_sender(cause) {
            let time =
                if matches!(cause, Cause::Stopped(_)) { self.known_until } else { place.time };
            listener(self, Change { truth, place: Place { time, ..place }, cause });
        }
    }

    /// Whether the condition is one comparison, which this event's sender has just come to meet.
    /// That is told even if another sender meets it already.
    pub fn has_new_sender(&self, cause: Cause) -> bool {
        cause == Cause::Event
            && matches!(self.logic, Logic::Term { index, .. } if self.trackers[index].has_risen())
    }
}
