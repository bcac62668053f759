//! Writing each attempt's slice of the timeline to a file of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;

use rigd_api::runs::{Capture, Evidence, RunId};
use rigd_base::Failure;
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};
use rigd_judge::start::StartPoint;
use rigd_logfiles::recording::Writer;
use rigd_rigfile::RigFile;
use rigd_suite::evidence::Collector;
use rigd_suite::executor;
use rigd_timeline::{Disk, OnDisk, Query, StartAt, Timeline};

use super::captures::not_kept;
use super::{Captures, Runs};
use crate::history::is_trial;

/// This many events are handed to the disk's thread at once.
const BUNDLE_EVENTS: usize = 4096;
/// One slice may take this share of the budget, so that it cannot push out all the others.
const SHARE: u64 = 4;

struct Slice {
    writer: Writer<BufWriter<File>>,
    file: File,
    capture: Capture,
    is_full: bool,
    /// The gap that stands for what did not fit.
    overflow: Option<Event>,
}

pub struct Slices {
    store: Arc<Captures>,
    disk: Arc<Disk>,
    run: RunId,
    rig_name: String,
    most_bytes: u64,
    begun: u64,
    /// Where the attempt that is cut next was judged from.
    judged_from: Option<MonoTime>,
    open: Option<io::Result<Slice>>,
}

impl Slice {
    fn add(&mut self, event: &Event, most_bytes: u64) -> io::Result<()> {
        if self.is_full {
            let gap =
                |from| Gap { cause: GapCause::NotKept, from, to: Some(event.time), lost: None };
            let first = self.overflow.get_or_insert_with(|| event.clone());
            (first.resource, first.body) = (Name::rig(), Body::Gap(gap(first.time)));
            return Ok(());
        }
        if self.capture.events == 0 {
            self.capture.from = event.seq;
        }
        (self.capture.to, self.capture.events) = (event.end(), self.capture.events + 1);
        if self.writer.write(event)? {
            self.is_full = self.file.metadata()?.len() > most_bytes;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<Capture> {
        self.overflow.iter().try_for_each(|gap| self.writer.write(gap).map(drop))?;
        self.writer.finish().map(|()| self.capture)
    }
}

impl Slices {
    pub fn new(runs: &Runs, run: RunId) -> Self {
        let store = Arc::clone(&runs.captures);
        let file = &runs.control.hw.setup().file;
        let rig_name = file.name.clone();
        let most_bytes = file.history.max_size.0 / SHARE;
        let disk = Arc::clone(&runs.control.hw.timeline.disk);
        Self { store, disk, run, rig_name, most_bytes, begun: 0, judged_from: None, open: None }
    }

    /// The first test after a flash is judged from that, so its evidence has to show the boot.
    pub fn reach_back_to(&mut self, start: Option<StartPoint>) {
        self.judged_from = start.map(|start| start.time);
    }

    fn create(&self) -> io::Result<Slice> {
        let id = self.id();
        let about = [("rig", self.rig_name.clone()), ("run", self.run.to_string())];
        let about = BTreeMap::from(about.map(|(key, value)| (key.to_owned(), value)));
        let file = self.store.create(&id)?;
        let writer = Writer::new(BufWriter::new(file.try_clone()?), about)?
            .with_chunks_of_at_most(usize::try_from(self.most_bytes).unwrap_or(usize::MAX));
        let capture = Capture { id, from: Seq::FIRST, to: Seq::FIRST, events: 0, core_dump: None };
        Ok(Slice { writer, file, capture, is_full: false, overflow: None })
    }

    fn id(&self) -> String {
        Captures::id_of(self.run, self.begun)
    }

    /// Ends the live timeline's slice that `began` then. `file` has the DBCs for `signals`.
    pub async fn cut(
        &mut self,
        timeline: &Timeline,
        file: Arc<RigFile>,
        began: MonoTime,
        signals: &[String],
    ) -> Evidence {
        let (store, rig_name) = (Arc::clone(&self.store), self.rig_name.clone());
        let slices = Self { store, disk: Arc::clone(&self.disk), rig_name, open: None, ..*self };
        self.begun += 1;
        let mut collector = Collector::new(file, began, signals);
        collector.pass_time(timeline.clock.now());
        let mut sink = Some((OnDisk::new(slices), collector));
        let first = self.judged_from.take().map_or(began, |time| time.min(began));
        let read = read_since(timeline, first, &mut sink).await;
        let (mut slices, collector) = sink.expect("it was given back");
        self.disk
            .run_patiently(move || {
                if let Err(failure) = read {
                    slices.open = Some(Err(io::Error::other(failure)));
                }
                Evidence { capture: executor::Captures::finish(&mut *slices), ..collector.finish() }
            })
            .await
    }

    /// Keeps a target's core dump with the slice that has just been cut, if there is room.
    pub async fn add_core_dump(&self, evidence: &mut Evidence, dump: Option<(Name, Vec<u8>)>) {
        let dump = dump.filter(|(_, bytes)| bytes.len() as u64 <= self.most_bytes);
        let Some((capture, (target, bytes))) = evidence.capture.as_mut().zip(dump) else { return };
        let (store, id) = (Arc::clone(&self.store), capture.id.clone());
        match self.disk.run_patiently(move || store.add_core_dump(&id, &bytes)).await {
            Ok(()) => capture.core_dump = Some(target),
            Err(error) => self.disk.report(&not_kept(&capture.id, &error)),
        }
    }
}

/// `sink` is `None` only while the disk's thread has it.
async fn read_since(
    timeline: &Timeline,
    began: MonoTime,
    sink: &mut Option<(OnDisk<Slices>, Collector)>,
) -> Result<(), Failure> {
    let end = timeline.settle().await.unwrap_or_else(|_| timeline.end());
    let mut reader = timeline.reader(Query::new(StartAt::Time(began), end), None).await?;
    let mut bundle = timeline.open_gaps();
    bundle.retain(|gap| gap.seq < reader.cursor());
    loop {
        let batch = reader.next(end).await?;
        bundle.extend(batch.iter().flat_map(|batch| batch.iter()).cloned());
        if batch.is_none() || bundle.len() >= BUNDLE_EVENTS {
            let (mut slices, mut collector) = sink.take().expect("it was given back");
            let events = std::mem::take(&mut bundle);
            *sink = timeline
                .disk
                .run_patiently(move || {
                    if slices.open.is_none() {
                        executor::Captures::begin(&mut *slices);
                    }
                    for event in &events {
                        executor::Captures::add(&mut *slices, event);
                        collector.observe(event);
                    }
                    Some((slices, collector))
                })
                .await;
        }
        if batch.is_none() {
            return Ok(());
        }
    }
}

impl executor::Captures for Slices {
    fn begin(&mut self) {
        self.begun += 1;
        // The slices of a trial would push the captures of real runs out.
        self.open = (!is_trial(self.run)).then(|| self.create());
    }

    fn add(&mut self, event: &Event) {
        if let Some(Ok(slice)) = &mut self.open
            && let Err(error) = slice.add(event, self.most_bytes)
        {
            self.open = Some(Err(error));
        }
    }

    fn finish(&mut self) -> Option<Capture> {
        let finished = self.open.take()?.and_then(Slice::finish);
        let give_up = |error: &io::Error| {
            self.disk.report(&not_kept(&self.id(), error));
            self.store.discard(&self.id());
        };
        finished.inspect_err(give_up).ok()
    }
}
