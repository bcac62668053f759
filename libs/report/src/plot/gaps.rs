//! Where frames may be missing, in bounded memory.

use std::collections::BTreeMap;

use rigd_frames::{Name, WallTime};
use rigd_logfiles::{Channel, Record, RecordedGap};

/// Past this many gaps of one resource, those that lie closest are joined.
const MOST_GAPS: usize = 1024;
/// The gaps of further resources count for all.
const MOST_RESOURCES: usize = rigd_base::limits::RESOURCES;

pub const BEGINNING: WallTime = WallTime::from_micros(i64::MIN);
pub const END: WallTime = WallTime::from_micros(i64::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub from: WallTime,
    pub to: WallTime,
}

impl Interval {
    fn between(a: WallTime, b: WallTime) -> Self {
        Self { from: a.min(b), to: a.max(b) }
    }
}

/// Sorts the intervals, and joins those that are at most `micros` apart.
pub fn join(intervals: &mut Vec<Interval>, micros: i64) {
    intervals.sort();
    intervals.dedup_by(|next, kept| {
        let near = next.from.as_micros().saturating_sub(kept.to.as_micros()) <= micros;
        if near {
            kept.to = kept.to.max(next.to);
        }
        near
    });
}

#[derive(Default)]
struct ResourceGaps {
    closed: Vec<Interval>,
    open_since: Option<WallTime>,
}

impl ResourceGaps {
    fn push(&mut self, gap: Interval) {
        self.closed.push(gap);
        if self.closed.len() > MOST_GAPS {
            let mut micros = 1_i64;
            while self.closed.len() > MOST_GAPS / 2 {
                join(&mut self.closed, micros);
                micros = micros.saturating_mul(2);
            }
        }
    }

    fn close(&mut self, time: WallTime) {
        if let Some(from) = self.open_since.take_if(|from| *from <= time) {
            self.push(Interval { from, to: time });
        }
    }
}

#[derive(Default)]
pub struct Gaps {
    by_resource: BTreeMap<Name, ResourceGaps>,
    last_frame: Option<WallTime>,
    lost_since_last_frame: bool,
}

impl Gaps {
    fn of(&mut self, resource: &Name) -> &mut ResourceGaps {
        let has_room =
            self.by_resource.len() < MOST_RESOURCES || self.by_resource.contains_key(resource);
        self.by_resource.entry(if has_room { resource.clone() } else { Name::rig() }).or_default()
    }

    pub fn add(&mut self, &RecordedGap { ref resource, from, to }: &RecordedGap) {
        let gaps = self.of(resource);
        if let Some(to) = to {
            gaps.open_since.take_if(|since| *since == from);
            gaps.push(Interval::between(from, to));
        } else {
            gaps.open_since.get_or_insert(from);
        }
    }

    /// Notes a loss on any channel, between the last frame and the next.
    pub const fn add_here(&mut self) {
        self.lost_since_last_frame = true;
    }

    pub(super) fn pass(&mut self, frame: &Record) {
        self.settle(frame.time);
        self.last_frame = Some(frame.time);
        if let Channel::Name(name) = &frame.channel
            && let Some(gaps) = self.by_resource.get_mut(name)
        {
            gaps.close(frame.time);
        }
    }

    fn settle(&mut self, until: WallTime) {
        if std::mem::take(&mut self.lost_since_last_frame) {
            let gap = Interval::between(self.last_frame.unwrap_or(BEGINNING), until);
            self.of(&Name::rig()).push(gap);
        }
    }

    /// The gaps of `channel`, or with `None` those of any channel, in order and apart.
    pub(super) fn finish(&mut self, channel: Option<&Channel>) -> Vec<Interval> {
        self.settle(END);
        let mut all = Vec::new();
        for (name, gaps) in &mut self.by_resource {
            if name.is_rig()
                || channel.is_none_or(|channel| *channel == Channel::Name(name.clone()))
            {
                gaps.close(END);
                all.extend(&gaps.closed);
            }
        }
        join(&mut all, -1);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_gaps_stay_covered_by_a_few() {
        let (mut gaps, bus) = (Gaps::default(), "can0".parse::<Name>().unwrap());
        let times = (0..20_000).map(|index| WallTime::from_micros(index * index));
        for from in times.clone() {
            gaps.add(&RecordedGap { resource: bus.clone(), from, to: Some(from) });
        }
        let kept = gaps.finish(Some(&Channel::Name(bus)));
        assert!((2..=MOST_GAPS).contains(&kept.len()));
        for time in times {
            assert!(kept[kept.partition_point(|gap| gap.to < time)].from <= time);
        }
        assert_eq!(gaps.finish(Some(&Channel::Name("can1".parse().unwrap()))), []);
    }
}
