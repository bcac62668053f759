//! The thread that writes the timeline to disk. It is one more reader: it can never hold up capture.

mod archive;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use rigd_api::ops::{Problem, RecorderState, RecorderStatus};
use rigd_api::rig::RecorderConfig;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Event, MonoTime, Seq};
use rigd_logfiles::recording::Writer;

pub use self::archive::{Archive, Bookmark};
use crate::timeline::{Block, Memory, not_kept};

/// With the pump's delay and the write itself, this keeps the loss in a crash under a second.
const SYNC_EVERY: Duration = Duration::from_millis(750);
const RETRY_EVERY: Duration = Duration::from_secs(3);
const SEGMENT_BYTES: u64 = 16 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(3600);
/// The budget is spent and freed in at least this many steps.
const FEWEST_SEGMENTS: u64 = 8;

struct Shared {
    config: Mutex<RecorderConfig>,
    progress: Mutex<Progress>,
    stopping: AtomicBool,
}

#[derive(Default)]
struct Progress {
    synced: Option<Seq>,
    problem: Option<Problem>,
}

pub struct Recorder {
    shared: Arc<Shared>,
    archive: Arc<Archive>,
    wake: Sender<()>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Recorder {
    /// `about` goes into every segment. `on_failure` is called each time recording stops working.
    pub fn start(
        config: RecorderConfig,
        archive: Arc<Archive>,
        memory: Arc<Mutex<Memory>>,
        about: BTreeMap<String, String>,
        on_failure: impl Fn(Failure) + Send + 'static,
    ) -> io::Result<Self> {
        let (wake, woken) = crossbeam_channel::bounded(1);
        let cursor = memory.lock().start();
        if config.enabled {
            memory.lock().hold_for_recorder(cursor, &wake);
        }
        let shared = Arc::new(Shared {
            config: Mutex::new(config),
            progress: Mutex::default(),
            stopping: AtomicBool::new(false),
        });
        let scribe = Scribe {
            shared: Arc::clone(&shared),
            archive: Arc::clone(&archive),
            memory,
            wake: wake.clone(),
            about,
            segment: None,
            first: cursor,
            cursor,
            last_time: None,
        };
        let thread = thread::Builder::new()
            .name("recorder".into())
            .spawn(move || scribe.run(&woken, on_failure))?;
        Ok(Self { shared, archive, wake, thread: Mutex::new(Some(thread)) })
    }

    pub fn configure(&self, config: RecorderConfig) {
        *self.shared.config.lock() = config;
    }

    pub fn status(&self) -> RecorderStatus {
        let config = self.shared.config.lock().clone();
        let progress = self.shared.progress.lock();
        let problem = progress.problem.clone().filter(|_| config.enabled);
        let state = match (config.enabled, &problem) {
            (false, _) => RecorderState::Off,
            (true, Some(_)) => RecorderState::Failed,
            (true, None) => RecorderState::Recording,
        };
        let (segments, bytes) = self.archive.size();
        let (max_bytes, synced) = (config.max_size.0, progress.synced);
        RecorderStatus { state, bytes, max_bytes, segments, synced, problem }
    }

    /// Writes the rest of the timeline and closes the segment.
    pub fn stop(&self) {
        self.shared.stopping.store(true, Ordering::Release);
        let _ = self.wake.try_send(());
        if let Some(thread) = self.thread.lock().take() {
            let _ = thread.join();
        }
    }
}

struct OpenSegment {
    writer: Writer<BufWriter<File>>,
    file: File,
    opened: Instant,
}

struct Scribe {
    shared: Arc<Shared>,
    archive: Arc<Archive>,
    memory: Arc<Mutex<Memory>>,
    wake: Sender<()>,
    about: BTreeMap<String, String>,
    segment: Option<OpenSegment>,
    /// The first position of this run of the daemon.
    first: Seq,
    /// The next position to write, and the time of the event before it.
    cursor: Seq,
    last_time: Option<MonoTime>,
}

impl Scribe {
    fn run(mut self, woken: &Receiver<()>, on_failure: impl Fn(Failure)) {
        let mut due = Instant::now() + SYNC_EVERY;
        loop {
            let _ = woken.recv_deadline(due);
            let stopping = self.shared.stopping.load(Ordering::Acquire);
            let config = self.shared.config.lock().clone();
            let began = Instant::now();
            let sync = stopping || began >= due;
            if sync {
                due = began + SYNC_EVERY;
            }
            let mut outcome = Ok(());
            if config.enabled {
                outcome = self.record(config.max_size.0, sync);
            } else {
                self.memory.lock().release_for_recorder();
            }
            if stopping || !config.enabled {
                outcome = outcome.and_then(|()| self.close_segment());
            }
            if let Err(error) = outcome {
                self.fail(&error, &on_failure);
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
            if progress.problem.take().is_some() {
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
                self.segment.insert(OpenSegment { writer, file, opened: Instant::now() })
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
            self.archive.set_newest_size(bytes);
            room = step.saturating_sub(bytes);
            if bytes >= step || segment.opened.elapsed() >= SEGMENT_AGE {
                self.close_segment()?;
                room = step;
            }
        }
        // Room is made ahead, for the rest of this segment and its index.
        self.archive.shrink_to(budget - room - step / 2, self.segment.is_some())
    }

    fn close_segment(&mut self) -> io::Result<()> {
        let Some(OpenSegment { writer, file, .. }) = self.segment.take() else { return Ok(()) };
        writer.finish()?;
        file.sync_all()?;
        self.archive.set_newest_size(file.metadata()?.len());
        Ok(())
    }

    fn fail(&mut self, error: &io::Error, on_failure: &impl Fn(Failure)) {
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
        let problem = Problem { what, remedy: remedy.to_owned() };
        let mut progress = self.shared.progress.lock();
        progress.synced = progress.synced.min(Some(self.cursor));
        if progress.problem.replace(problem.clone()).is_none() {
            log::error!("{}; {}", problem.what, problem.remedy);
            on_failure(Failure::new(ErrorType::RecorderFailed, problem.what, problem.remedy));
        }
    }
}

/// The size at which a segment is closed.
fn step_of(budget: u64) -> u64 {
    SEGMENT_BYTES.min(budget / FEWEST_SEGMENTS)
}
