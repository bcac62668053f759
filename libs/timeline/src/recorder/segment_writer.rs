//! The recorder's loop: it writes events to segments, syncs them, and keeps them within the budget.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Event, MonoTime, Seq};
use rigd_logfiles::recording::Writer;

use super::Shared;
use crate::archive::Archive;
use crate::gaps::not_kept;
use crate::memory::{Block, Memory};
use crate::timeline::Timeline;

/// With the pump's delay and the write itself, this keeps the loss in a crash under a second.
const SYNC_EVERY: Duration = Duration::from_millis(750);
const RETRY_EVERY: Duration = Duration::from_secs(3);
const SEGMENT_BYTES: u64 = 16 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(3600);
/// The budget is spent and freed in at least this many steps.
const FEWEST_SEGMENTS: u64 = 8;

struct OpenSegment {
    first: Seq,
    writer: Writer<BufWriter<File>>,
    file: File,
    opened: Instant,
}

pub(super) struct SegmentWriter {
    shared: Arc<Shared>,
    archive: Arc<Archive>,
    memory: Arc<Mutex<Memory>>,
    wake: Sender<()>,
    /// What every segment says about itself.
    about: BTreeMap<String, String>,
    segment: Option<OpenSegment>,
    /// The first position of this run of the daemon.
    first: Seq,
    /// The next position to write.
    cursor: Seq,
    /// The time of the event before the cursor.
    last_time: Option<MonoTime>,
}

impl SegmentWriter {
    pub fn new(timeline: &Timeline, shared: Arc<Shared>, wake: Sender<()>, rig_name: &str) -> Self {
        let memory = Arc::clone(timeline.memory());
        let first = memory.lock().start();
        if shared.budget.lock().is_some() {
            memory.lock().hold_for_recorder(first, &wake);
        }
        let about = [("rig", rig_name), ("boot_id", &timeline.boot_id)];
        Self {
            shared,
            archive: Arc::clone(&timeline.archive),
            memory,
            wake,
            about: about.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
            segment: None,
            first,
            cursor: first,
            last_time: None,
        }
    }

    pub fn run(mut self, woken: &Receiver<()>, on_failure: &dyn Fn(&Failure)) {
        let mut due = Instant::now() + SYNC_EVERY;
        loop {
            let _ = woken.recv_deadline(due);
            let stopping = self.shared.stopping.load(Ordering::Acquire);
            let budget = *self.shared.budget.lock();
            let began = Instant::now();
            let sync = stopping || began >= due;
            if sync {
                due = began + SYNC_EVERY;
            }
            let mut outcome = Ok(());
            if let Some(budget) = budget {
                outcome = self.record(budget, sync);
            } else {
                self.memory.lock().release_for_recorder();
            }
            if stopping || budget.is_none() {
                outcome = outcome.and_then(|()| self.close_segment());
            }
            if let Err(error) = outcome {
                self.fail(&error, on_failure);
                due = Instant::now() + RETRY_EVERY;
            }
            if stopping {
                return;
            }
        }
    }

    fn record(&mut self, budget: u64, sync: bool) -> io::Result<()> {
        if self.segment.is_none() {
            // On a full disk, a lower budget must take effect before anything can be written.
            self.keep_within(budget)?;
        }
        let blocks: Vec<Block> = self.memory.lock().blocks_from(self.cursor).cloned().collect();
        for block in blocks {
            if block[0].seq > self.cursor {
                self.write(&not_kept(self.last_time.unwrap_or_default(), &block[0]), budget)?;
            }
            for event in &block[block.partition_point(|event| event.seq < self.cursor)..] {
                self.write(event, budget)?;
            }
        }
        if let Some(segment) = &mut self.segment {
            segment.writer.flush()?;
        }
        self.memory.lock().hold_for_recorder(self.cursor, &self.wake);
        self.keep_within(budget)?;
        if sync && self.shared.progress.lock().synced != Some(self.cursor) {
            if let Some(segment) = &self.segment {
                segment.file.sync_data()?;
            }
            let mut progress = self.shared.progress.lock();
            progress.synced = Some(self.cursor);
            if progress.failure.take().is_some() {
                log::info!("recording again");
            }
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, event: &Event, budget: u64) -> io::Result<()> {
        let segment = match &mut self.segment {
            Some(segment) => segment,
            None => {
                let file = self.archive.begin_segment(event.seq)?;
                let output = BufWriter::with_capacity(1 << 16, file.try_clone()?);
                let writer = Writer::new(output, self.about.clone())?
                    .with_chunks_of_at_most((step_of(budget) / 4) as usize);
                let opened = Instant::now();
                self.segment.insert(OpenSegment { first: event.seq, writer, file, opened })
            }
        };
        let wrote_chunk = segment.writer.write(event)?;
        (self.cursor, self.last_time) = (event.end(), Some(event.time));
        if wrote_chunk { self.keep_within(budget) } else { Ok(()) }
    }

    fn keep_within(&mut self, budget: u64) -> io::Result<()> {
        let step = step_of(budget);
        let mut room = 0;
        if let Some(segment) = &self.segment {
            let bytes = segment.file.metadata()?.len();
            self.archive.set_size(segment.first, bytes);
            room = step.saturating_sub(bytes);
            if bytes >= step || segment.opened.elapsed() >= SEGMENT_AGE {
                self.close_segment()?;
                room = step;
            }
        }
        let open = self.segment.as_ref().map(|segment| segment.first);
        // Room is made ahead, for the rest of this segment and its index.
        self.archive.shrink_to(budget - room - step / 2, open)
    }

    fn close_segment(&mut self) -> io::Result<()> {
        let Some(OpenSegment { first, writer, file, .. }) = self.segment.take() else {
            return Ok(());
        };
        writer.finish()?;
        file.sync_all()?;
        self.archive.set_size(first, file.metadata()?.len());
        Ok(())
    }

    fn fail(&mut self, error: &io::Error, on_failure: &dyn Fn(&Failure)) {
        self.segment = None;
        self.memory.lock().release_for_recorder();
        // What did not reach the disk is written again, as far as memory still has it.
        let on_disk = self.archive.mend_newest().filter(|event| event.seq >= self.first);
        (self.cursor, self.last_time) =
            on_disk.map_or((self.first, None), |event| (event.end(), Some(event.time)));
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
            log::error!("{}; {remedy}", failure.summary);
            on_failure(&failure);
        }
    }
}

/// The size at which a segment is closed.
fn step_of(budget: u64) -> u64 {
    SEGMENT_BYTES.min(budget / FEWEST_SEGMENTS)
}
