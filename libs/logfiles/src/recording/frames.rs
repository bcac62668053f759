//! A recording as a log of frames.

use std::io;
use std::path::Path;

use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name};

use super::Recording;
use crate::{Item, Record, RecordedGap, Warning};

pub struct FrameReader {
    recording: Recording,
    next_chunk: usize,
    events: std::vec::IntoIter<Event>,
    /// The outage that each resource is in. It is recorded again when it ends.
    outages: Vec<(Name, GapCause, MonoTime)>,
    told_of_serial: bool,
    ended: bool,
}

impl FrameReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            recording: Recording::open(path)?,
            next_chunk: 0,
            events: Vec::new().into_iter(),
            outages: Vec::new(),
            told_of_serial: false,
            ended: false,
        })
    }

    pub fn bytes_read(&self) -> u64 {
        self.next_chunk.checked_sub(1).map_or(0, |chunk| self.recording.end_of(chunk))
    }

    pub fn next_item(&mut self) -> io::Result<Option<Item>> {
        loop {
            while let Some(event) = self.events.next() {
                if let Some(item) = self.item(&event) {
                    return Ok(Some(item));
                }
            }
            if self.next_chunk == self.recording.chunks() {
                let warning = if std::mem::replace(&mut self.ended, true) {
                    None
                } else if !self.recording.is_complete() {
                    Some(Warning::torn())
                } else {
                    let joined =
                        "more follows its end, and was not read: MCAP files cannot be joined";
                    self.recording.goes_on()?.then(|| Warning::loss(joined))
                };
                return Ok(warning.map(Item::Warning));
            }
            self.next_chunk += 1;
            match self.recording.read(self.next_chunk - 1) {
                Ok(events) => self.events = events.into_iter(),
                Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                    let text =
                        format!("chunk {} is damaged, and was skipped: {cause}", self.next_chunk);
                    return Ok(Some(Item::Warning(Warning::loss(text))));
                }
                Err(cause) => return Err(cause),
            }
        }
    }

    fn item(&mut self, event: &Event) -> Option<Item> {
        let warning = match &event.body {
            Body::Can { frame, origin } => {
                return Some(Item::Frame(Record::of_event(event, *frame, *origin)));
            }
            Body::Gap(gap) => self.gap(event, gap)?,
            Body::ClockStep { before } => Warning::note(format!(
                "at {} the bench's clock stepped by {:+.3} s, and timestamps step with it",
                event.wall_time(),
                event.wall_offset.step_seconds_from(*before)
            )),
            Body::Uart { .. } if !std::mem::replace(&mut self.told_of_serial, true) => {
                Warning::note("the recording's serial text is left out")
            }
            Body::Uart { .. } | Body::Action(_) | Body::Channel(_) | Body::Target(_) => {
                return None;
            }
        };
        Some(Item::Warning(warning))
    }

    fn gap(&mut self, event: &Event, gap: &Gap) -> Option<Warning> {
        let outage = (event.resource.clone(), gap.cause, gap.from);
        if self.outages.contains(&outage) {
            return None;
        }
        if gap.to.is_none() {
            self.outages.retain(|(resource, ..)| *resource != event.resource);
            self.outages.truncate(crate::record::MAX_CHANNELS);
            self.outages.push(outage);
        }
        let lost = gap.lost.map(|count| format!(", {count} lost")).unwrap_or_default();
        let from = event.wall_offset.to_wall(gap.from);
        let to = gap.to.map(|to| event.wall_offset.to_wall(to));
        let resource = event.resource.clone();
        let text = format!("gap on {resource} from {from}{lost}: {}", gap.cause.meaning());
        Some(Warning::loss(text).of_gap(RecordedGap { resource, from, to }))
    }
}
