//! The recorder's loop: it writes events to segments, syncs them, and keeps them within the budget.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Event, MonoTime, Seq};
use rigd_logfiles::recording::ColumnWriter;
use rt_core::Clock;

use super::indexer::Indexer;
use super::pruner::Pruner;
use super::segment_file::SegmentFile;
use super::{RecorderSettings, Shared};
use crate::archive::Archive;
use crate::disk::Disk;
use crate::gaps::not_kept;
use crate::memory::{Block, Memory};
use crate::thinning::{entered_at, is_marker};
use crate::timeline::Timeline;

/// A sync begins so long before it must be over, and earlier still if the pump or the disk has lately
/// been slow. Every sync costs the device several blocks, so it is put off as long as it can be.
const LEAST_MARGIN: Duration = Duration::from_millis(30);
const MOST_MARGIN: Duration = Duration::from_millis(250);
const RETRY_EVERY: Duration = Duration::from_secs(3);
const SEGMENT_BYTES: u64 = 16 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(3600);
/// The budget is spent and freed in at least this many steps.
const FEWEST_SEGMENTS: u64 = 16;

struct OpenSegment {
    first: Seq,
    writer: ColumnWriter<SegmentFile>,
    opened: Instant,
}

pub(super) struct SegmentWriter {
    shared: Arc<Shared>,
    archive: Arc<Archive>,
    disk: Arc<Disk>,
    clock: Clock,
    pruner: Pruner,
    indexer: Indexer,
    /// The size of the recording when it was last held to its budget.
    checked_bytes: u64,
    memory: Arc<Mutex<Memory>>,
    wake: Sender<()>,
    /// What every segment says about itself.
    about: BTreeMap<String, String>,
    segment: Option<OpenSegment>,
    /// The first position of this run of the daemon.
    first: Seq,
    started: MonoTime,
    /// The next position to write.
    cursor: Seq,
    /// The time of the event before the cursor.
    last_time: Option<MonoTime>,
}

impl SegmentWriter {
    pub fn new(timeline: &Timeline, shared: Arc<Shared>, wake: Sender<()>, rig_name: &str) -> Self {
        let memory = Arc::clone(timeline.memory());
        let first = memory.lock().start();
        if shared.settings.lock().budget.is_some() {
            memory.lock().hold_for_recorder(first, &wake);
        }
        let about = [("rig", rig_name), ("boot_id", &timeline.boot_id)];
        Self {
            shared,
            archive: Arc::clone(&timeline.archive),
            disk: Arc::clone(&timeline.disk),
            pruner: Pruner::new(Arc::clone(&timeline.archive), rig_name),
            indexer: Indexer::new(Arc::clone(&timeline.archive)),
            clock: timeline.clock.clone(),
            checked_bytes: timeline.archive.usage().bytes,
            memory,
            wake,
            about: about.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
            segment: None,
            first,
            started: timeline.started,
            cursor: first,
            last_time: None,
        }
    }

    pub fn run(mut self, woken: &Receiver<()>) {
        let (mut last_sync, mut slowness) = (Instant::now(), MOST_MARGIN);
        let mut due = last_sync;
        loop {
            let _ = woken.recv_deadline(due);
            let stopping = self.shared.stopping.load(Ordering::Acquire);
            let RecorderSettings { budget, max_loss } = *self.shared.settings.lock();
            let period = |slowness: Duration| {
                max_loss.saturating_sub((LEAST_MARGIN + slowness).min(MOST_MARGIN))
            };
            let began = Instant::now();
            let sync = stopping || began >= due;
            let complete = self.memory.lock().complete;
            self.note_progress();
            let mut outcome = Ok(());
            if let Some(budget) = budget {
                outcome = self.record(budget, sync);
            } else {
                self.memory.lock().record_nothing();
            }
            if stopping || budget.is_none() {
                outcome = outcome.and_then(|()| self.close_segment());
            }
            if sync {
                let latest = self.clock.now().since(complete).min(MOST_MARGIN);
                (last_sync, slowness) = (began, latest.max(slowness / 4 * 3));
            }
            due = last_sync + period(slowness);
            if let Err(error) = outcome {
                self.fail(&error);
                due = Instant::now() + RETRY_EVERY;
            }
            if let Some(budget) = budget.filter(|_| !stopping) {
                self.use_spare_time(budget, || Instant::now() < due && woken.is_empty());
            }
            *self.disk.recording_since.lock() = None;
            if stopping {
                return;
            }
        }
    }

    /// Makes room, and then indexes what lacks an index, for as long as it `has_time`.
    fn use_spare_time(&mut self, budget: u64, has_time: impl Fn() -> bool) {
        if let Err(error) = self.make_room_ahead(budget, &has_time) {
            return self.fail(&error);
        }
        let open = self.segment.as_ref().map(|segment| segment.first);
        let is_failing = self.shared.progress.lock().failure.is_some();
        while !is_failing && has_time() && self.indexer.step(open) {
            self.note_progress();
        }
    }

    /// Says that the disk has answered, and that the next short piece of work begins.
    fn note_progress(&self) {
        *self.disk.recording_since.lock() = Some(Instant::now());
    }

    fn record(&mut self, budget: u64, sync: bool) -> io::Result<()> {
        let blocks: Vec<Block> = self.memory.lock().take_for_recorder(self.cursor);
        for block in blocks {
            if block[0].seq > self.cursor {
                self.write(&[not_kept(self.last_time.unwrap_or_default(), &block[0])], budget)?;
            }
            if block.iter().any(is_marker) {
                self.write_thinned(&block, budget)?;
                continue;
            }
            self.write(&block[block.partition_point(|event| event.seq < self.cursor)..], budget)?;
        }
        if let Some(segment) = &mut self.segment {
            segment.writer.flush()?;
        }
        self.memory.lock().hold_for_recorder(self.cursor, &self.wake);
        self.keep_within(budget)?;
        if sync && self.shared.progress.lock().synced != Some(self.cursor) {
            if let Some(segment) = &self.segment {
                segment.writer.output().file.sync_data()?;
            }
            let mut progress = self.shared.progress.lock();
            progress.synced = Some(self.cursor);
            if progress.failure.take().is_some() {
                log::info!("recording again");
            }
        }
        Ok(())
    }

    fn write(&mut self, mut events: &[Event], budget: u64) -> io::Result<()> {
        while let Some(first) = events.first() {
            let (writer, mut count, mut wrote_chunk) = (self.writer_for(first, budget)?, 0, false);
            while count < events.len() && !wrote_chunk {
                wrote_chunk = writer.write(&events[count])?;
                count += 1;
            }
            let last = &events[count - 1];
            (self.cursor, self.last_time) = (last.end(), Some(last.time));
            events = &events[count..];
            if wrote_chunk {
                self.keep_within(budget)?;
            }
        }
        Ok(())
    }

    /// A thinned block explains its own holes, so it must stay in one chunk.
    fn write_thinned(&mut self, block: &[Event], budget: u64) -> io::Result<()> {
        let entered = entered_at(block, self.cursor);
        let block = entered.as_deref().unwrap_or(block);
        let events = &block[block.partition_point(|event| event.seq < self.cursor)..];
        let Some(last) = events.last() else { return Ok(()) };
        self.writer_for(&events[0], budget)?.write_chunk(events)?;
        (self.cursor, self.last_time) = (last.end(), Some(last.time));
        self.keep_within(budget)
    }

    /// Returns the writer of the open segment. If there is none, one begins with `next`.
    fn writer_for(
        &mut self,
        next: &Event,
        budget: u64,
    ) -> io::Result<&mut ColumnWriter<SegmentFile>> {
        if self.segment.is_none() {
            self.segment = Some(self.begin_segment(next.seq, budget)?);
        }
        Ok(&mut self.segment.as_mut().expect("it has just been begun").writer)
    }

    fn begin_segment(&self, first: Seq, budget: u64) -> io::Result<OpenSegment> {
        let file = SegmentFile::new(self.archive.begin_segment(first)?, step_of(budget));
        let writer = ColumnWriter::new(file, self.about.clone())?
            .with_chunks_of_at_most((step_of(budget) / 4) as usize);
        Ok(OpenSegment { first, writer, opened: Instant::now() })
    }

    /// Closes a segment that is due, and makes room now if that was not done in time.
    fn keep_within(&mut self, budget: u64) -> io::Result<()> {
        let step = step_of(budget);
        self.note_progress();
        if let Some(segment) = &self.segment {
            let about = segment.writer.output().file.metadata()?;
            // Writing to such a file succeeds, and nobody can ever read it.
            if about.nlink() == 0 {
                return Err(io::Error::other(
                    "the segment that was being written has been deleted",
                ));
            }
            self.archive.set_size(segment.first, about.len());
            if segment.writer.output().written() >= step || segment.opened.elapsed() >= SEGMENT_AGE
            {
                self.close_segment()?;
            }
        }
        // A step stays free for the segment that is being thinned. A recording that is far above a
        // lowered budget only may not grow, since shrinking it at once would hold up the syncs.
        self.prune_to((budget - step).max(self.checked_bytes), budget, || true)?;
        self.checked_bytes = self.archive.usage().bytes;
        Ok(())
    }

    /// Makes room for the whole of the open segment, for as long as it `has_time`.
    fn make_room_ahead(&mut self, budget: u64, has_time: impl Fn() -> bool) -> io::Result<()> {
        let open = self.segment.as_ref().and_then(|segment| self.archive.segment(segment.first));
        let open_bytes = open.map_or(0, |segment| segment.bytes);
        self.prune_to(budget - step_of(budget) * 5 / 2 + open_bytes, budget, has_time)?;
        self.checked_bytes = self.archive.usage().bytes;
        Ok(())
    }

    fn prune_to(&mut self, bytes: u64, budget: u64, has_time: impl Fn() -> bool) -> io::Result<()> {
        let open = self.segment.as_ref().map(|segment| segment.first);
        while self.archive.usage().bytes > bytes && has_time() {
            self.note_progress();
            if !self.pruner.step(open, step_of(budget))? {
                break;
            }
        }
        Ok(())
    }

    fn close_segment(&mut self) -> io::Result<()> {
        let Some(OpenSegment { first, writer, .. }) = self.segment.take() else {
            return Ok(());
        };
        self.archive.set_size(first, writer.finish()?.close()?);
        Ok(())
    }

    fn fail(&mut self, error: &io::Error) {
        if let Some(segment) = self.segment.take() {
            self.indexer.check(segment.first);
        }
        self.pruner.start_over();
        // What did not reach the disk is written again, as far as memory still has it.
        let on_disk = self.archive.mend_newest().filter(|event| event.seq >= self.first);
        (self.cursor, self.last_time) =
            on_disk.map_or((self.first, None), |event| (event.end(), Some(event.time)));
        let since = self.last_time.unwrap_or(self.started);
        self.memory.lock().recorder_failed(self.cursor, since);
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some space, or lower `max_size` under [recorder]; recording resumes by itself"
            }
            _ => "check the disk and the folder's permissions; recording resumes by itself",
        };
        let what = format!("cannot record to {}: {error}", self.archive.folder().display());
        let failure = Failure::new(ErrorType::RecorderFailed, what, remedy);
        let mut progress = self.shared.progress.lock();
        progress.synced = progress.synced.min(Some(self.cursor));
        if progress.failure.replace(failure.clone()).is_none() {
            self.disk.report(&failure);
        }
    }
}

/// The size at which a segment is closed.
fn step_of(budget: u64) -> u64 {
    SEGMENT_BYTES.min(budget / FEWEST_SEGMENTS)
}
