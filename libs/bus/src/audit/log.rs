//! Showing a log to an auditor.

use std::collections::BTreeMap;

use rigd_frames::{MonoTime, Name, WallTime};
use rigd_logfiles::{Item, RecordedGap};

use super::Auditor;
use crate::log::{ChannelChoice, LogClock};

/// Resources whose gaps are kept until the first frame tells which one is audited.
const MOST_EARLY: usize = 256;

#[derive(Debug, Default)]
pub struct LogFeed {
    clock: LogClock,
    early_gaps: BTreeMap<Name, RecordedGap>,
}

impl LogFeed {
    pub fn show(&mut self, auditor: &mut Auditor<'_>, choice: &mut ChannelChoice, item: &Item) {
        match item {
            Item::Frame(record) if choice.admits(&record.channel) => {
                for gap in std::mem::take(&mut self.early_gaps).into_values() {
                    self.gap(auditor, choice, &gap);
                }
                let (time, stepped) = self.clock.advance(record.time);
                if stepped {
                    auditor.gap(time, None);
                }
                auditor.frame(time, self.clock.offset, &record.frame);
            }
            Item::Warning(warning) if warning.lost_data() => match warning.gap() {
                Some(gap) => self.gap(auditor, choice, gap),
                None => auditor.gap(auditor.latest, None),
            },
            Item::Frame(_) | Item::Warning(_) => {}
        }
    }

    fn gap(&mut self, auditor: &mut Auditor<'_>, choice: &ChannelChoice, gap: &RecordedGap) {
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
