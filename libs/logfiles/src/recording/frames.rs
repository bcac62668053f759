//! A recording as a log of frames.

use std::io;
use std::path::Path;

use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Selection};

use super::read::{Plan, Recording};
use crate::{Item, Logged, Record, RecordedGap, Warning};

pub struct FrameReader {
    recording: Recording,
    plan: Plan,
    next_chunk: usize,
    events: std::vec::IntoIter<Event>,
    /// What is to be said after `events`.
    warning: Option<Warning>,
    /// The outage that each resource is in. It is recorded again when it ends.
    outages: Vec<(Name, GapCause, MonoTime)>,
    told_of_serial: bool,
    ended: bool,
}

impl FrameReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let recording = Recording::open(path)?;
        Ok(Self {
            plan: recording.plan(&Selection::all()),
            recording,
            warning: None,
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

    pub fn narrow(&mut self, selection: &Selection) {
        self.plan = self.recording.plan(selection);
    }

    pub fn next_item(&mut self) -> io::Result<Option<Item>> {
        while let Some(logged) = self.next_logged()? {
            let item = match logged {
                Logged::Event(event) => self.item(&event),
                Logged::Warning(warning) => Some(Item::Warning(warning)),
            };
            if item.is_some() {
                return Ok(item);
            }
        }
        Ok(None)
    }

    #[inline]
    pub fn next_logged(&mut self) -> io::Result<Option<Logged>> {
        loop {
            if let Some(event) = self.events.next() {
                return Ok(Some(Logged::Event(event)));
            }
            if let Some(warning) = self.warning.take() {
                return Ok(Some(Logged::Warning(warning)));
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
                return Ok(warning.map(Logged::Warning));
            }
            self.read_chunk()?;
        }
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        let (chunk, mut events) = (self.next_chunk, Vec::new());
        self.next_chunk += 1;
        let damage = match self.recording.read_into(chunk, &self.plan, &mut events) {
            Ok(extent) if self.recording.is_all_of(chunk, extent) => None,
            Ok(_) => Some("the rest of it was skipped".to_owned()),
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                Some(format!("was skipped: {cause}"))
            }
            Err(cause) => return Err(cause),
        };
        let warn = |what| Warning::loss(format!("chunk {} is damaged, and {what}", chunk + 1));
        (self.events, self.warning) = (events.into_iter(), damage.map(warn));
        Ok(())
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
            Body::Uart { .. }
            | Body::Doip { .. }
            | Body::Action(_)
            | Body::Channel(_)
            | Body::Target(_) => {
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
