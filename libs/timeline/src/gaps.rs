//! The gaps that stand for an outage of a link, and for events that were not kept.

use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};
use rigd_logfiles::recording::Extent;

use crate::source::{Arrival, Arrivals};

/// Turns the state of a link into gaps: one when an outage begins, and another when it ends.
#[derive(Default)]
pub struct Outage(Option<(GapCause, MonoTime)>);

impl Outage {
    pub const fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// The link is now out for this reason, or working. It was last seen otherwise at `since`.
    pub fn set(
        &mut self,
        cause: Option<GapCause>,
        since: MonoTime,
        now: MonoTime,
        arrivals: &mut Arrivals,
    ) {
        if self.0.map(|(cause, _)| cause) == cause {
            return;
        }
        let mut add = |cause, from, to| {
            let body = Body::Gap(Gap { cause, from, to, lost: None });
            arrivals.push_back(Arrival { time: now, body });
        };
        let earlier = self.0.take();
        if let Some((cause, from)) = earlier {
            add(cause, from, Some(now));
        }
        if let Some(cause) = cause {
            let from = if earlier.is_some() { now } else { since };
            self.0 = Some((cause, from));
            add(cause, from, None);
        }
    }
}

/// Makes the gap that stands for the missing positions before `next`. It takes the last of them.
pub fn not_kept(from: MonoTime, next: &Event) -> Event {
    not_kept_before(from, Extent::of(next, next))
}

pub(crate) fn not_kept_before(from: MonoTime, next: Extent) -> Event {
    let time = next.first_time;
    let gap = Gap { cause: GapCause::NotKept, from: from.min(time), to: Some(time), lost: None };
    Event {
        seq: Seq(next.first.0 - 1),
        time,
        wall_offset: next.wall_offset,
        resource: Name::rig(),
        body: Body::Gap(gap),
    }
}
