//! Listing the spans in which a condition held, and those in which that is not known.

use std::time::Duration;

use rigd_api::moment::Moment;
use rigd_api::ops::{HeldSpan, Matches, UnknownSpan};
use rigd_frames::{Event, MonoTime};
use rigd_rigfile::condition::Condition;

use crate::evaluator::{Cause, Change, Doubt, Evaluator, Truth};
use crate::stretch::{Place, Stretch};

const MOST_UNKNOWN: usize = 100;
/// A signal has at least so long for its first frame, since a device that is switched on must boot.
const FIRST_FRAME: Duration = Duration::from_millis(100);

pub struct Finder {
    evaluator: Evaluator,
    stretch: Stretch,
    has_begun: bool,
    has_ended: bool,
    tally: Tally,
}

impl Finder {
    /// It lists up to `limit` matches, and counts all.
    pub fn new(condition: Condition, stretch: Stretch, limit: usize) -> Self {
        let (condition, least) = condition.without_duration();
        let tally = Tally { least, limit, ..Tally::default() };
        Self {
            evaluator: Evaluator::new(condition),
            stretch,
            has_begun: false,
            has_ended: false,
            tally,
        }
    }

    /// From how long before the stretch it wants to be shown the events.
    pub fn look_back(&self) -> Duration {
        self.evaluator.look_back()
    }

    /// A gap must be noted before the events that came after its beginning are shown.
    pub fn note_gap(&mut self, event: &Event) {
        self.evaluator.note_gap(event);
    }

    #[inline]
    pub fn see(&mut self, event: &Event) {
        let Stretch { from, to, .. } = self.stretch;
        if event.seq < from.seq {
            self.evaluator.see(event, &mut |_, _| {});
        } else if event.seq < to.seq {
            self.begin();
            self.evaluator
                .see(event, &mut |evaluator, change| self.tally.change(evaluator, change));
        } else {
            self.end();
            self.evaluator.see(event, &mut self.tally.in_hindsight(to));
        }
    }

    /// Whether, after `event`, no signal can still turn out to have stopped within the stretch.
    #[inline]
    pub fn has_seen_enough(&self, event: &Event) -> bool {
        self.has_ended && event.time > self.stretch.to.time + self.evaluator.longest_pause()
    }

    fn begin(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let place = self.stretch.from;
            self.evaluator.advance(place, &mut |_, _| {});
            let change = Change { truth: self.evaluator.truth(), place, cause: Cause::Time };
            self.tally.change(&self.evaluator, change);
        }
    }

    fn end(&mut self) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.begin();
            let tally = &mut self.tally;
            let listener = &mut |evaluator: &Evaluator, change| tally.change(evaluator, change);
            self.evaluator.advance(self.stretch.to, listener);
            self.evaluator.finish(listener);
        }
    }

    /// Gives the result, but for its summary and its gaps. It has been shown all before `last`, or
    /// [enough](Self::has_seen_enough).
    pub fn finish(mut self, last: Place) -> Matches {
        self.end();
        let Self { mut evaluator, stretch: Stretch { from, to, .. }, mut tally, .. } = self;
        evaluator.advance(last, &mut tally.in_hindsight(to));
        tally.end_phase(to, None);
        let allowed = evaluator.longest_pause().max(FIRST_FRAME);
        let first_end = tally.unknown.spans.first().map(|span| span.to);
        if let Some((_, length)) =
            tally.first_wait.filter(|&(to, length)| first_end == Some(to) && length <= allowed)
        {
            tally.unknown.spans.remove(0);
            tally.unknown.length -= length;
        }
        Matches {
            from: from.timestamp(),
            to: to.timestamp(),
            count: tally.count,
            held_for: tally.held.as_secs_f64(),
            matches: tally.matches,
            unknown_for: tally.unknown.length.as_secs_f64(),
            unknown: tally.unknown.spans,
            truncated: tally.next.is_some(),
            next: tally.next,
            ..Matches::default()
        }
    }
}

/// A time throughout which the truth is the same.
struct Phase {
    began: Change,
    /// The truth before it, unless it is the first.
    before: Option<Truth>,
    words: String,
    awaits_first_frame: bool,
}

#[derive(Default)]
struct Unknown {
    spans: Vec<UnknownSpan>,
    length: Duration,
}

impl Unknown {
    fn add(&mut self, spans: impl IntoIterator<Item = UnknownSpan>, length: Duration) {
        self.length += length;
        for span in spans {
            let has_room = self.spans.len() < MOST_UNKNOWN;
            match self.spans.last_mut() {
                Some(last) if last.to == span.from => last.to = span.to,
                _ if has_room => self.spans.push(span),
                _ => {}
            }
        }
    }
}

#[derive(Default)]
struct Tally {
    /// A shorter span is no match.
    least: Duration,
    limit: usize,
    phase: Option<Phase>,
    count: u64,
    held: Duration,
    matches: Vec<HeldSpan>,
    next: Option<Moment>,
    /// Since when the condition has been true or unknown.
    possible_since: Option<MonoTime>,
    /// What has been unknown since then. It hides nothing unless that whole time is long enough.
    pending: Unknown,
    unknown: Unknown,
    /// When the signals had first come, and after how long. Within their periods, that is no news.
    first_wait: Option<(f64, Duration)>,
}

impl Tally {
    /// Takes only the changes that are dated back to before `end`.
    fn in_hindsight(&mut self, end: Place) -> impl FnMut(&Evaluator, Change) + '_ {
        move |evaluator, change| {
            if matches!(change.cause, Cause::Stopped(_)) && change.place.time < end.time {
                self.change(evaluator, change);
            }
        }
    }

    fn change(&mut self, evaluator: &Evaluator, mut change: Change) {
        if let Some(Phase { began, .. }) = &self.phase {
            // A change that is dated back may reach into the time before the stretch.
            change.place.time = change.place.time.max(began.place.time);
        }
        let before = self.phase.as_ref().map(|phase| phase.began.truth);
        if before == Some(change.truth) {
            return;
        }
        self.phase.take_if(|Phase { began, .. }| {
            began.truth == Truth::True && change.takes_back(began.place.time)
        });
        self.end_phase(change.place, Some(change.truth));
        let (doubt, words) = match change.truth {
            Truth::True if self.next.is_none() => (None, evaluator.evidence()),
            Truth::Unknown => match evaluator.doubt() {
                Some((doubt, words)) => (Some(doubt), words),
                None => (None, "a duration may have begun unseen".to_owned()),
            },
            _ => (None, String::new()),
        };
        let awaits_first_frame = before.is_none() && doubt == Some(Doubt::NotYet);
        if change.truth != Truth::False {
            self.possible_since.get_or_insert(change.place.time);
        }
        self.phase = Some(Phase { began: change, before, words, awaits_first_frame });
    }

    /// `after` is the truth that follows, unless the stretch ends here.
    fn end_phase(&mut self, end: Place, after: Option<Truth>) {
        let Some(Phase { began, before, words, awaits_first_frame }) = self.phase.take() else {
            return;
        };
        let length = end.time.since(began.place.time);
        let (from, to) = (began.place.timestamp(), end.timestamp());
        // What ends just as the stretch begins belongs to the time before it.
        let is_left_over = before.is_none() && length.is_zero() && after.is_some();
        match began.truth {
            _ if is_left_over => {}
            Truth::True if length >= self.least => {
                self.held += length;
                let span = HeldSpan {
                    from,
                    to,
                    duration: length.as_secs_f64(),
                    cursor: began.place.seq,
                    on: words,
                    begins_unseen: before != Some(Truth::False),
                    ends_unseen: after != Some(Truth::False),
                    events: Vec::new(),
                };
                self.list(span, began);
            }
            Truth::Unknown => {
                if awaits_first_frame && after.is_some() {
                    self.first_wait = Some((to, length));
                }
                self.pending.add([UnknownSpan { from, to, why: words }], length);
            }
            _ => {}
        }
        if after.is_none_or(|truth| truth == Truth::False) {
            let Unknown { spans, length } = std::mem::take(&mut self.pending);
            if self.possible_since.take().is_some_and(|since| end.time.since(since) >= self.least) {
                self.unknown.add(spans, length);
            }
        }
    }

    fn list(&mut self, span: HeldSpan, began: Change) {
        self.count += 1;
        // The next call could not begin between two matches in one read of a port.
        let shares_a_read = self
            .matches
            .last()
            .is_some_and(|last| (last.cursor, last.from) == (span.cursor, span.from));
        if self.next.is_none() && (self.matches.len() < self.limit || shares_a_read) {
            return self.matches.push(span);
        }
        self.next.get_or_insert(match began.cause {
            Cause::Event => Moment::cursor(began.place.seq),
            Cause::Time | Cause::Stopped(_) => Moment::at(began.place.wall_time()),
        });
    }
}
