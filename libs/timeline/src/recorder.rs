//! The thread that writes the timeline to disk. It is one more reader: it can never hold up capture.

mod monitor;
mod pruner;
mod segment_writer;
mod shares;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use rigd_base::Failure;
use rigd_frames::Seq;

use self::monitor::Monitor;
use self::segment_writer::SegmentWriter;
use crate::archive::Archive;
use crate::store::Usage;
use crate::timeline::Timeline;

#[derive(Default)]
struct Shared {
    /// The most bytes that the recording may take. Nothing is recorded while this is `None`.
    budget: Mutex<Option<u64>>,
    progress: Mutex<RecorderProgress>,
    stopping: AtomicBool,
}

#[derive(Clone, Default)]
pub struct RecorderProgress {
    /// Everything before this position that was recorded has been synced to disk.
    pub synced: Option<Seq>,
    /// Why recording has stopped working, until it works again.
    pub failure: Option<Failure>,
    /// This is there for as long as the disk does not answer.
    pub stall: Option<Failure>,
}

pub struct Recorder {
    shared: Arc<Shared>,
    archive: Arc<Archive>,
    wake: Sender<()>,
    /// The monitor ends when this is dropped.
    _alive: Sender<()>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Recorder {
    /// Records within `budget` bytes, or not at all if that is `None`. Every segment is labelled
    /// with `rig_name`. `on_failure` is told of each trouble with the disk.
    pub fn start(
        timeline: &Timeline,
        budget: Option<u64>,
        rig_name: &str,
        on_failure: Box<dyn Fn(&Failure) + Send + Sync>,
    ) -> io::Result<Self> {
        let disk = Arc::clone(&timeline.disk);
        let _ = disk.on_failure.set(on_failure);
        let (wake, woken) = crossbeam_channel::bounded(1);
        let shared = Arc::new(Shared { budget: Mutex::new(budget), ..Shared::default() });
        let writer = SegmentWriter::new(timeline, Arc::clone(&shared), wake.clone(), rig_name);
        let thread =
            thread::Builder::new().name("recorder".into()).spawn(move || writer.run(&woken))?;
        let memory = Arc::clone(timeline.memory());
        let monitor = Monitor { shared: Arc::clone(&shared), disk, memory };
        let (_alive, alive) = crossbeam_channel::bounded(0);
        thread::Builder::new().name("disk monitor".into()).spawn(move || monitor.run(&alive))?;
        let archive = Arc::clone(&timeline.archive);
        Ok(Self { shared, archive, wake, _alive, thread: Mutex::new(Some(thread)) })
    }

    pub fn set_budget(&self, budget: Option<u64>) {
        *self.shared.budget.lock() = budget;
    }

    pub fn progress(&self) -> RecorderProgress {
        self.shared.progress.lock().clone()
    }

    /// Counts the segments on disk, and their bytes.
    pub fn usage(&self) -> Usage {
        self.archive.usage()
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
