//! Writing the window around one firing to its file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{CaptureState, KeptCapture};
use rigd_api::stream::Interval;
use rigd_base::Failure;
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name};
use rigd_judge::trigger::{Firing, GapCount};
use rigd_logfiles::recording::Writer;
use rigd_rigfile::TriggerConfig;
use rigd_timeline::{OnDisk, Query, Reader, StartAt, Timeline};

use super::Triggers;
use super::store::{Entry, Store};

const SYNC_EVERY: Duration = Duration::from_secs(1);
/// This many events are handed to the disk's thread at once.
const BUNDLE_EVENTS: usize = 4096;
/// The budget is spent in at least this many steps.
const FEWEST_CHUNKS: u64 = 16;

pub struct Window<'a> {
    timeline: &'a Timeline,
    reader: Reader<'a>,
    interval: Interval,
    /// Events that were read, and are not yet written.
    bundle: Vec<Event>,
    sync_due: MonoTime,
    /// This is `None` only while the disk's thread has it.
    file: Option<OnDisk<CaptureFile>>,
}

impl<'a> Window<'a> {
    pub(super) async fn open(
        triggers: &'a Triggers,
        trigger: &Name,
        config: &TriggerConfig,
        firing: &Firing,
    ) -> Result<Self, Failure> {
        let timeline = &triggers.hw.timeline;
        let interval = Interval::around(firing.time, config.pre.0, config.post.0);
        let query = Query::new(StartAt::Time(interval.from()), firing.seq).of(&config.resources);
        let reader = timeline.reader(query.clone(), None).await?;
        let setup = triggers.hw.setup();
        let mut held = config.resources.clone();
        if held.is_empty() {
            held.extend(setup.file.resources().map(|(name, _)| name.clone()));
        }
        let seconds = |time| firing.wall_offset.to_wall(time).as_secs_f64();
        let capture = KeptCapture {
            id: Store::id_of(trigger, firing.seq),
            trigger: trigger.clone(),
            when: config.when.clone(),
            fired_on: firing.on.clone(),
            timestamp: seconds(firing.time),
            seq: firing.seq,
            from: seconds(interval.from()),
            to: seconds(interval.to()),
            resources: held,
            state: CaptureState::Open,
            bytes: 0,
            gaps: 0,
        };
        let mut bundle = timeline.open_gaps();
        bundle
            .retain(|gap| gap.seq < reader.cursor() && interval.covers(gap) && query.selects(gap));
        let (store, budget) = (Arc::clone(&triggers.store), config.max_size.0);
        let (rig_name, end) = (setup.file.name.clone(), interval.to());
        let file = timeline.disk.run_patiently(move || {
            CaptureFile::create(store, capture, rig_name, budget, end).map(OnDisk::new)
        });
        let file = Some(file.await.map_err(|error| triggers.store.failure(&error))?);
        Ok(Self { timeline, reader, interval, bundle, sync_due: MonoTime::MIN, file })
    }

    /// Writes what has come. Returns the window unless it is closed now, as it is if `last`.
    pub async fn advance(mut self, last: bool) -> Result<Option<Self>, Failure> {
        let now = self.timeline.clock.now();
        // Settling also brings in the gaps that began in the window and were noticed after it.
        let settled = now > self.interval.to() && self.timeline.settle().await.is_ok();
        let (end, complete) = self.timeline.extent();
        let over = settled || (last && complete > self.interval.to());
        let mut fits = true;
        while fits && let Some(batch) = self.reader.next(end).await? {
            let wanted = |event: &&Event| self.interval.covers(event);
            self.bundle.extend(batch.iter().filter(wanted).cloned());
            if self.bundle.len() >= BUNDLE_EVENTS {
                fits = self.write(false).await?;
            }
        }
        if fits && (over || last || now >= self.sync_due) {
            self.sync_due = now + SYNC_EVERY;
            fits = self.write(true).await?;
        }
        if fits && !over && !last {
            return Ok(Some(self));
        }
        let file = self.file.take().expect("it was given back");
        let to = Some(self.interval.to().max(complete));
        let cut = (fits && !over).then(|| Event {
            seq: end,
            time: complete,
            wall_offset: self.timeline.clock.wall_offset(),
            resource: Name::rig(),
            body: Body::Gap(Gap { cause: GapCause::DaemonDown, from: complete, to, lost: None }),
        });
        self.timeline.disk.run_patiently(move || file.into_inner().finish(cut)).await.map(|()| None)
    }

    /// Returns false if the budget is used up.
    async fn write(&mut self, sync: bool) -> Result<bool, Failure> {
        let mut file = self.file.take().expect("it was given back");
        let events = std::mem::take(&mut self.bundle);
        let (fits, file) = self
            .timeline
            .disk
            .run_patiently(move || {
                let fits =
                    file.write(&events, sync).map_err(|error| file.entry.store.failure(&error))?;
                Ok::<_, Failure>((fits, file))
            })
            .await?;
        self.file = Some(file);
        Ok(fits)
    }
}

struct CaptureFile {
    /// This is dropped before `entry`, which tells the store how the file has ended up.
    writer: Writer<BufWriter<File>>,
    file: File,
    entry: Entry,
    end: MonoTime,
    gaps: GapCount,
    /// The gap that stands for what did not fit.
    overflow: Option<Event>,
}

impl CaptureFile {
    fn create(
        store: Arc<Store>,
        capture: KeptCapture,
        rig: String,
        budget: u64,
        end: MonoTime,
    ) -> io::Result<Self> {
        let about = [
            ("rig", rig),
            ("trigger", capture.trigger.to_string()),
            ("when", capture.when.clone()),
            ("fired_on", capture.fired_on.clone()),
            ("fired_at", format!("{:.6}", capture.timestamp)),
        ];
        let about = BTreeMap::from(about.map(|(key, value)| (key.to_owned(), value)));
        let (entry, file) = store.begin(capture, budget)?;
        let writer = Writer::new(BufWriter::new(file.try_clone()?), about)?
            .with_chunks_of_at_most((budget / FEWEST_CHUNKS) as usize);
        Ok(Self { writer, file, entry, end, gaps: GapCount::default(), overflow: None })
    }

    fn write(&mut self, events: &[Event], sync: bool) -> io::Result<bool> {
        let budget = self.entry.budget;
        for event in events {
            // Room stays for a last chunk that compresses badly, and for the index.
            if self.entry.capture.bytes > budget - 3 * (budget / FEWEST_CHUNKS) {
                let (from, to) = (event.time.min(self.end), Some(self.end));
                let gap = Gap { cause: GapCause::NotKept, from, to, lost: None };
                self.overflow =
                    Some(Event { resource: Name::rig(), body: Body::Gap(gap), ..*event });
                return Ok(false);
            }
            self.entry.capture.gaps += u64::from(self.gaps.is_new(event));
            if self.writer.write(event)? {
                self.entry.grow_to(self.file.metadata()?.len())?;
            }
        }
        if sync {
            self.writer.flush()?;
            self.file.sync_data()?;
            self.entry.grow_to(self.file.metadata()?.len())?;
        }
        Ok(true)
    }

    /// `cut` is the gap that stands for the rest of the window, if that is missing.
    fn finish(self, cut: Option<Event>) -> Result<(), Failure> {
        let Self { mut writer, file, mut entry, overflow, .. } = self;
        let cut = overflow.or(cut);
        let finish = || {
            cut.iter().try_for_each(|gap| writer.write(gap).map(drop))?;
            writer.finish()?;
            file.sync_all()?;
            entry.grow_to(file.metadata()?.len())?;
            entry.close(cut.is_some())
        };
        finish().map_err(|error| entry.store.failure(&error))
    }
}
