//! The daemon's own pump and recorder in this process, fed through a ring like a receive thread's.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_frames::{Event, MonoTime, Origin};
use rigd_rigfile::RigFile;
use rigd_testkit::{Bench, wait_until};
use rigd_timeline::rings::can_arrival;
use rigd_timeline::{
    Arrivals, LedgerFile, Memory, Poll, Recorder, RecorderSettings, Source, Tally, Timeline,
};
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};
use rt_core::Record;
use rt_core::can::Received;

use crate::traffic::Traffic;

pub const BUS: &str = "can0";
/// As in a receive thread.
const RING_FRAMES: usize = 8192;

/// Both ends of a ring, and the frames that are still to go through it.
pub struct Replay {
    traffic: Traffic,
    frames: usize,
    sent: usize,
    /// The time of the latest frame that was sent.
    time: MonoTime,
    producer: HeapProd<Record<Received>>,
    consumer: HeapCons<Record<Received>>,
}

impl Replay {
    pub fn new(traffic: Traffic, frames: usize, start: MonoTime) -> Self {
        let (producer, consumer) = HeapRb::new(RING_FRAMES).split();
        Self { traffic, frames, sent: 0, time: start, producer, consumer }
    }

    pub const fn is_over(&self) -> bool {
        self.sent == self.frames
    }

    /// Fills the ring with frames from up to `now`, and empties it into `take`.
    pub fn turn(&mut self, now: MonoTime, take: impl FnMut(&Record<Received>)) {
        while !self.is_over() {
            let &(step, frame) = self.traffic.get(self.sent);
            let time = self.time + step;
            let record = Record::Data(time, (frame, Origin::Device));
            if time > now || self.producer.try_push(record).is_err() {
                break;
            }
            (self.time, self.sent) = (time, self.sent + 1);
        }
        self.consumer.iter().for_each(take);
        self.consumer.skip(self.consumer.occupied_len());
    }
}

struct ReplaySource {
    replay: Replay,
    memory: Arc<Mutex<Memory>>,
    /// A bus cannot wait for the recorder, but a replay that has no pace of its own must.
    most_in_memory: u64,
}

impl Source for ReplaySource {
    fn poll(&mut self, poll: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let memory = self.memory.lock();
        let in_memory = memory.end().0 - memory.start().0;
        drop(memory);
        if in_memory < self.most_in_memory {
            self.replay.turn(poll.now, |record| arrivals.push_back(can_arrival(record)));
        }
        if self.replay.is_over() { poll.now } else { self.replay.time }
    }

    fn finish(self: Box<Self>, _now: MonoTime, _arrivals: &mut Arrivals) {}
}

/// With the settings of an empty rig file, on a bench's state folder.
pub struct Pipeline {
    timeline: Timeline,
    recorder: Recorder,
}

impl Pipeline {
    pub fn start(bench: &Bench, max_loss: Option<Duration>) -> anyhow::Result<Self> {
        let file = RigFile::default();
        let ledger = LedgerFile::lock(&bench.state())?;
        let recordings = bench.state().join("recordings");
        let timeline = Timeline::start(ledger, recordings, file.timeline.memory.0, |_, _| {})?;
        let max_loss = max_loss.unwrap_or(file.recorder.max_loss.0);
        let settings = RecorderSettings { budget: Some(file.recorder.max_size.0), max_loss };
        let report = Box::new(|failure: &_| eprintln!("{failure}"));
        let recorder = Recorder::start(&timeline, settings, &file.name, report)?;
        Ok(Self { timeline, recorder })
    }

    /// Returns once all the frames are in closed and synced segments. They come at their own pace.
    pub fn record_live(&self, traffic: Traffic, frames: usize) -> anyhow::Result<()> {
        let length = traffic.duration(frames);
        self.attach(Replay::new(traffic, frames, self.timeline.clock.now()))?;
        thread::sleep(length);
        wait_until("the end of the replay", || self.timeline.end().0 == frames as u64);
        self.stop();
        Ok(())
    }

    /// A replay that is all in the past, so that nothing has to be waited for.
    pub fn backlog(&self, traffic: Traffic, frames: usize) -> Replay {
        let start = self.timeline.clock.now() - traffic.duration(frames) - Duration::from_secs(1);
        Replay::new(traffic, frames, start)
    }

    /// As [`Self::record_live`], as fast as it goes.
    pub fn record_backlog(&self, backlog: Replay) -> anyhow::Result<()> {
        self.attach(backlog)?;
        // The pump hardly pauses while somebody waits for the present. A wait is given up after
        // some seconds, and then begun again.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        wait_until("the end of the backlog", || runtime.block_on(self.timeline.settle()).is_ok());
        self.stop();
        Ok(())
    }

    fn attach(&self, replay: Replay) -> anyhow::Result<()> {
        let memory = Arc::clone(self.timeline.memory());
        let most_in_memory = 2 * RigFile::default().timeline.memory.0 / size_of::<Event>() as u64;
        let source = ReplaySource { replay, memory, most_in_memory };
        self.timeline.attach(BUS.parse()?, Box::new(source), Tally::default());
        Ok(())
    }

    fn stop(&self) {
        self.timeline.stop();
        self.recorder.stop();
    }
}
