//! A reader of the timeline that looks for a condition.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_base::Failure;
use rigd_frames::{Body, Event, MonoTime, Name, Seq};
use rigd_judge::trigger::{Detector, Firing};
use rigd_rigfile::RigFile;
use rigd_rigfile::condition::Condition;
use rigd_timeline::{Reader, Timeline};

use crate::hw::off_thread;

pub struct Watcher<'a> {
    reader: Reader<'a>,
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

    pub fn new(
        timeline: &Timeline,
        reader: Reader<'a>,
        condition: Condition,
        file: &RigFile,
    ) -> Self {
        let resources: Vec<Name> = match condition.resource() {
            Some(resource) => vec![resource.clone()],
            None => file.can.keys().cloned().collect(),
        };
        let mut earlier_gaps = timeline.open_gaps();
        earlier_gaps.retain(|gap| gap.seq < reader.cursor() && concerns(gap, &resources));
        let detector = Arc::new(Mutex::new(Detector::new(condition)));
        Self { reader, detector, resources, earlier_gaps }
    }

    pub fn resources(&self) -> &[Name] {
        &self.resources
    }

    pub const fn cursor(&self) -> Seq {
        self.reader.cursor()
    }

    /// Looks at the next events before `end`. Everything before the time `complete` lies before it.
    pub async fn step(&mut self, end: Seq, complete: MonoTime) -> Result<Seen, Failure> {
        let mut gaps = std::mem::take(&mut self.earlier_gaps);
        let Some(batch) = self.reader.next(end).await? else {
            let firings = self.detector.lock().advance(complete).into_iter().collect();
            return Ok(Seen { firings, gaps, caught_up: true });
        };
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
