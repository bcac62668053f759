//! A reader of the timeline that looks for a condition.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_base::Failure;
use rigd_frames::{Body, Event, MonoTime, Name, Selection, Seq};
use rigd_judge::stretch::Place;
use rigd_judge::trigger::{Detector, Firing};
use rigd_rigfile::RigFile;
use rigd_rigfile::condition::Condition;
use rigd_timeline::{Reader, Timeline};

use crate::hw::off_thread;

pub struct Watcher<'a> {
    timeline: &'a Timeline,
    reader: Reader<'a>,
    /// The reader is narrowed to this once any event has told when the watch begins.
    selection: Option<Selection>,
    detector: Arc<Mutex<Detector>>,
    /// What the condition looks at.
    resources: Vec<Name>,
    /// Outages that began before the reader's start, until they are told.
    earlier_gaps: Vec<Event>,
}

#[derive(Default)]
pub struct Seen {
    pub firings: Vec<Firing>,
    /// The gaps in which the condition could have been missed.
    pub gaps: Vec<Event>,
    pub caught_up: bool,
}

impl<'a> Watcher<'a> {
    pub async fn condition(text: &str, file: &RigFile) -> Result<Condition, Failure> {
        let (text, file) = (text.to_owned(), file.clone());
        off_thread(move || Condition::parse(&text, &file)).await
    }

    pub fn new(timeline: &'a Timeline, reader: Reader<'a>, condition: Condition) -> Self {
        let (resources, selection) = (condition.resources(), Some(condition.selection()));
        let mut earlier_gaps = timeline.open_gaps();
        earlier_gaps.retain(|gap| gap.seq < reader.cursor() && concerns(gap, &resources));
        let mut detector = Detector::new(condition);
        earlier_gaps.iter().for_each(|gap| detector.note_gap(gap));
        let detector = Arc::new(Mutex::new(detector));
        Self { timeline, reader, selection, detector, resources, earlier_gaps }
    }

    pub fn resources(&self) -> &[Name] {
        &self.resources
    }

    pub const fn cursor(&self) -> Seq {
        self.reader.cursor()
    }

    /// Looks at the next events before `end`. Everything before the time `complete` lies before it.
    pub async fn step(
        &mut self,
        end: Seq,
        complete: MonoTime,
        is_last: bool,
    ) -> Result<Seen, Failure> {
        let mut gaps = std::mem::take(&mut self.earlier_gaps);
        let stride = end.min(self.cursor().advanced(Reader::STRIDE));
        let Some(batch) = self.reader.next(stride).await? else {
            if (stride..end).contains(&self.cursor()) {
                return Ok(Seen { gaps, ..Seen::default() });
            }
            let (mut detector, mut firings) = (self.detector.lock(), Vec::new());
            let wall_offset = self.timeline.clock.wall_offset();
            if complete > MonoTime::MIN {
                detector.advance(
                    Place { seq: self.reader.cursor(), time: complete, wall_offset },
                    &mut firings,
                );
            }
            if is_last {
                detector.finish(&mut firings);
            }
            return Ok(Seen { firings, gaps, caught_up: true });
        };
        if let Some(selection) = self.selection.take() {
            self.reader.narrow(selection);
        }
        let own = || batch.iter().filter(|event| concerns(event, &self.resources));
        gaps.extend(own().filter(|event| matches!(event.body, Body::Gap(_))).cloned());
        let has_text = own().any(|event| matches!(event.body, Body::Uart { .. }));
        let detector = Arc::clone(&self.detector);
        let judge = move || {
            let (mut detector, mut firings) = (detector.lock(), Vec::new());
            batch.iter().for_each(|event| detector.see(event, &mut firings));
            firings
        };
        let firings = if has_text { off_thread(judge).await } else { judge() };
        Ok(Seen { firings, gaps, caught_up: false })
    }
}

fn concerns(event: &Event, resources: &[Name]) -> bool {
    resources.iter().any(|name| event.concerns(name))
}
