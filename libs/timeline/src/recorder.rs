//! The thread that writes the timeline to disk. It is one more reader: it can never hold up capture.

mod indexer;
mod monitor;
mod pruner;
mod rewrite;
mod segment_file;
mod segment_writer;
mod shares;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use rigd_base::Failure;
use rigd_frames::Seq;

use self::monitor::Monitor;
use self::segment_writer::SegmentWriter;
use crate::archive::Archive;
use crate::store::Usage;
use crate::timeline::Timeline;

#[derive(Clone, Copy)]
pub struct RecorderSettings {
    /// The most bytes that the recording may take. Nothing is recorded while this is `None`.
    pub budget: Option<u64>,
    /// A crash loses less than this.
    pub max_loss: Duration,
}

struct Shared {
    settings: Mutex<RecorderSettings>,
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
    /// Every segment is labelled with `rig_name`. `on_failure` is told of each trouble with the disk.
    pub fn start(
        timeline: &Timeline,
        settings: RecorderSettings,
        rig_name: &str,
        on_failure: Box<dyn Fn(&Failure) + Send + Sync>,
    ) -> io::Result<Self> {
        let disk = Arc::clone(&timeline.disk);
        let _ = disk.on_failure.set(on_failure);
        let (wake, woken) = crossbeam_channel::bounded(1);
        let shared = Arc::new(Shared {
            settings: Mutex::new(settings),
            progress: Mutex::default(),
            stopping: AtomicBool::new(false),
        });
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

    pub fn set(&self, settings: RecorderSettings) {
        *self.shared.settings.lock() = settings;
        let _ = self.wake.try_send(());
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
