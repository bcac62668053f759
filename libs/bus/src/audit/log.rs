//! Showing a log to an auditor.

use std::collections::BTreeMap;
use std::ops::Range;

use rigd_api::moment::{Exact, Moment};
use rigd_api::ops::BusAudit;
use rigd_base::Failure;
use rigd_frames::{MonoTime, Name, WallTime};
use rigd_logfiles::{Item, RecordedGap};

use super::Auditor;
use crate::log::{ChannelChoice, LogClock};

/// Resources whose gaps are kept until the first frame tells which one is audited.
const MOST_EARLY: usize = 256;

#[derive(Debug)]
pub struct LogFeed {
    /// The timestamps that are audited.
    within: Range<WallTime>,
    /// The timestamp of the latest frame, and whether something has been lost since.
    latest: (WallTime, bool),
    clock: LogClock,
    early_gaps: BTreeMap<Name, RecordedGap>,
}

impl Default for LogFeed {
    fn default() -> Self {
        let [earliest, latest] = [i64::MIN, i64::MAX].map(WallTime::from_micros);
        let (clock, early_gaps) = (LogClock::default(), BTreeMap::new());
        Self { within: earliest..latest, latest: (earliest, false), clock, early_gaps }
    }
}

impl LogFeed {
    /// Only whoever has surveyed a log knows what a time of day or a duration means in it.
    pub fn new(request: &BusAudit) -> Result<Self, Failure> {
        let stamp = |moment, otherwise| match moment {
            None => Ok(WallTime::from_micros(otherwise)),
            Some(Moment::Exact(Exact::At(time))) => Ok(time),
            Some(_) => Err(Failure::invalid_argument(
                "in an uploaded log, `from` and `to` are timestamps",
                "give the seconds as the log has them, or a date and time with its offset",
            )),
        };
        let within = stamp(request.from, i64::MIN)?..stamp(request.to, i64::MAX)?;
        Ok(Self { within, ..Self::default() })
    }

    pub fn show(&mut self, auditor: &mut Auditor<'_>, choice: &mut ChannelChoice, item: &Item) {
        match item {
            Item::Frame(record) if !self.within.contains(&record.time) => {
                self.latest = (record.time, false)
            }
            Item::Frame(record) if choice.admits(&record.channel) => {
                for gap in std::mem::take(&mut self.early_gaps).into_values() {
                    self.gap(auditor, choice, &gap);
                }
                let (time, stepped) = self.clock.advance(record.time);
                if std::mem::replace(&mut self.latest, (record.time, false)).1 || stepped {
                    auditor.gap(time, None);
                }
                auditor.frame(time, self.clock.offset, &record.frame);
            }
            Item::Warning(warning) if warning.lost_data() => match warning.gap() {
                Some(gap) => self.gap(auditor, choice, gap),
                None if self.within.contains(&self.latest.0) => auditor.gap(auditor.latest, None),
                None => self.latest.1 = self.latest.0 < self.within.start,
            },
            Item::Frame(_) | Item::Warning(_) => {}
        }
    }

    fn gap(&mut self, auditor: &mut Auditor<'_>, choice: &ChannelChoice, gap: &RecordedGap) {
        if gap.from >= self.within.end || gap.to.is_some_and(|to| to < self.within.start) {
            return;
        }
        let time = |stamp: WallTime| -> MonoTime { self.clock.offset.to_mono(stamp) };
        match choice.has_gap_of(&gap.resource) {
            Some(true) => auditor.gap(time(gap.from), gap.to.map(time)),
            None if self.early_gaps.len() < MOST_EARLY => {
                self.early_gaps.insert(gap.resource.clone(), gap.clone());
            }
            Some(false) | None => {}
        }
    }
}
