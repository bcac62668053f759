//! A stretch of the past, and the times in it at which a bus or port was not seen.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Seq, WallOffset, WallTime};

/// Past so many gaps, a further one only lengthens the last gap of its resource.
const MOST_GAPS: usize = 20_000;

/// A time, with the position of the first event at or after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub seq: Seq,
    pub time: MonoTime,
    pub wall_offset: WallOffset,
}

impl Place {
    pub const fn of(event: &Event) -> Self {
        Self { seq: event.seq, time: event.time, wall_offset: event.wall_offset }
    }

    pub const fn wall_time(self) -> WallTime {
        self.wall_offset.to_wall(self.time)
    }

    /// The time as results give it.
    pub fn timestamp(self) -> f64 {
        self.wall_time().as_secs_f64()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stretch {
    pub from: Place,
    /// The event at this position is the first that is left out.
    pub to: Place,
    /// The start that was asked for, if nothing was recorded by then.
    pub asked_from: Option<WallTime>,
}

impl Stretch {
    pub fn length(&self) -> Duration {
        self.to.time.since(self.from.time)
    }

    /// A gap counts by the time that it speaks of, and not by where it was recorded.
    pub fn has_gap(&self, event: &Event) -> bool {
        let Body::Gap(gap) = &event.body else { return false };
        let (from, to) = (self.from.time, self.to.time);
        match gap.to.unwrap_or(MonoTime::MAX) {
            end if end == gap.from => (from..=to).contains(&end),
            end => gap.from < to && end > from,
        }
    }
}

/// Adds `event` to `gaps` if it is a gap. The end of an outage takes the place of its beginning.
pub fn keep_gap(gaps: &mut Vec<Event>, event: &Event) {
    let Body::Gap(gap) = event.body else { return };
    let is_full = gaps.len() >= MOST_GAPS;
    let same_resource = gaps.iter_mut().rev().filter(|earlier| earlier.resource == event.resource);
    for earlier in same_resource.take(if gap.cause.is_outage() || is_full { MOST_GAPS } else { 0 })
    {
        let Body::Gap(earlier) = &mut earlier.body else { continue };
        if (earlier.cause, earlier.from) == (gap.cause, gap.from) {
            earlier.to = earlier.to.max(gap.to);
            return;
        } else if is_full {
            let to = earlier.to.zip(gap.to).map(|(one, other)| one.max(other));
            *earlier = Gap { from: earlier.from.min(gap.from), to, lost: None, ..*earlier };
            return;
        }
    }
    gaps.push(event.clone());
}

/// Damage shows only to a read of what it has hit, so a read can meet a gap that the search for
/// `gaps` has not. This adds such a one, and returns whether `event` is one.
#[inline]
pub fn keep_further_gap(gaps: &mut Vec<Event>, event: &Event) -> bool {
    let is_further = matches!(event.body, Body::Gap(gap) if gap.cause == GapCause::NotKept)
        && !gaps.iter().any(|known| known.resource == event.resource && known.body == event.body);
    if is_further {
        keep_gap(gaps, event);
    }
    is_further
}

/// The gaps of one resource, in the order of their times, with those that touch made one.
#[derive(Clone, Debug, Default)]
pub struct Blind {
    spans: VecDeque<(MonoTime, MonoTime)>,
    /// When the outage began that has not ended.
    outage: Option<MonoTime>,
}

impl Blind {
    pub fn note(&mut self, gap: &Gap) {
        let Some(mut to) = gap.to else {
            self.outage = Some(self.outage.map_or(gap.from, |since| since.min(gap.from)));
            return;
        };
        // A daemon that starts records the outage anew, if it still lasts.
        let ends_outages = gap.cause.is_outage() || gap.cause == GapCause::DaemonDown;
        let since = self.outage.take_if(|since| ends_outages && *since <= to);
        let mut from = since.map_or(gap.from, |since| since.min(gap.from));
        let first = self.spans.partition_point(|span| span.1 < from);
        let last = self.spans.partition_point(|span| span.0 <= to).max(first);
        for (begin, end) in self.spans.drain(first..last) {
            (from, to) = (from.min(begin), to.max(end));
        }
        self.spans.insert(first, (from, to));
    }

    /// The earliest gap that has not been [passed](Self::pass). An outage never ends.
    pub(crate) fn first(&self) -> Option<(MonoTime, MonoTime)> {
        let outage = self.outage.map(|since| (since, MonoTime::MAX));
        self.spans.front().copied().into_iter().chain(outage).min()
    }

    pub(crate) fn pass(&mut self) {
        self.spans.pop_front();
    }

    /// Whether anything may be missing between the two times.
    #[inline]
    pub fn lies_between(&self, from: MonoTime, to: MonoTime) -> bool {
        let is_past = |span: &(MonoTime, MonoTime)| span.1 <= from && span.0 < from;
        let next = self.spans.get(self.spans.partition_point(is_past));
        let reaches = |&(begin, end): &(MonoTime, MonoTime)| begin < to || end == to;
        next.is_some_and(reaches) || self.outage.is_some_and(|since| since < to)
    }
}
