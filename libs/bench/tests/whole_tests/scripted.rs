//! A bench whose whole timeline is written beforehand. Its clock jumps to whatever is waited for.

use std::ops::Range;
use std::sync::LazyLock;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rigd_api::ops::{Anchor, ChannelSet, JobId, JobStatus, Request, Verdict};
use rigd_api::stream::Start;
use rigd_base::{ErrorType, Failure};
use rigd_bench::lens::Lens;
use rigd_bench::*;
use rigd_bus::counters::Counters;
use rigd_bus::restbus::PlannedMessage;
use rigd_diag::uds::Session;
use rigd_frames::{
    Body, CanFrame, CanId, ChannelValue, Event, FrameFormat, MonoTime, Name, Origin, Seq,
    WallOffset,
};
use rigd_judge::anchors::{Anchors, Pace};
use rigd_judge::start::StartPoint;
use rigd_rigfile::RigFile;
use serde_json::Value;

const RIG_FILE: &str = "
can.can0.driver = 'virtual'
can.bridged = { driver = 'bridge', command = ['true'] }
uart.console.driver = 'virtual'
process.helper.command = ['true']
adapter.box = { command = ['true'], channels.level = {}, unbounded = true }
";

static RIG: LazyLock<RigFile> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rig.toml");
    std::fs::write(&path, RIG_FILE).unwrap();
    RigFile::load(&path).unwrap()
});

pub const fn at(ms: i64) -> MonoTime {
    MonoTime::from_micros(ms * 1000)
}

pub fn event(ms: i64, resource: &str, body: Body) -> Event {
    let (resource, wall_offset) = (resource.parse().unwrap(), WallOffset::default());
    Event { seq: Seq::FIRST, time: at(ms), wall_offset, resource, body }
}

pub fn frame(id: u32, format: FrameFormat, origin: Origin) -> Body {
    let frame = CanFrame::new(CanId::as_logged(id, false), format, &[0; 8]).unwrap();
    Body::Can { frame, origin }
}

pub struct Scripted {
    events: Vec<Event>,
    /// When each of the events reaches the timeline.
    arrivals: Vec<MonoTime>,
    /// While no source answers.
    stall: Range<MonoTime>,
    /// The most events that a reader is given at once.
    batch: usize,
    now: Mutex<MonoTime>,
    anchors: Anchors,
}

impl Scripted {
    /// Begins a test at time 0. Each event comes with the time at which it reaches the timeline.
    pub fn new(mut script: Vec<(i64, Event)>, stall: Range<i64>, batch: usize) -> Self {
        script.sort_by_key(|&(arrival, _)| arrival);
        let mut seq = Seq::FIRST;
        for (_, event) in &mut script {
            event.seq = seq;
            seq = event.end();
        }
        let (arrivals, events) = script.into_iter().map(|(ms, event)| (at(ms), event)).unzip();
        let (stall, now) = (at(stall.start)..at(stall.end), Mutex::new(at(0)));
        let bench = Self { events, arrivals, stall, batch, now, anchors: Anchors::default() };
        bench.anchors.begin_test(StartPoint::at(bench.end(), at(0)), Pace::Client);
        bench
    }

    pub fn stimulate(&self) {
        self.anchors.driven(Anchor::AtStart, StartPoint::at(self.end(), self.now()), self.now());
    }

    pub fn go_on_to(&self, time: MonoTime) {
        let mut now = self.now.lock();
        *now = time.max(*now);
    }

    /// Carries out `expect` as a step of the test.
    pub fn expect(&self, arguments: Value) -> Verdict {
        let request = Request::parse("expect", arguments).unwrap();
        let Request::Expect(expect) = &request else { unreachable!() };
        let step = std::pin::pin!(step::run(self, &request, expect.call(self)));
        let Poll::Ready(outcome) = step.poll(&mut Context::from_waker(Waker::noop())) else {
            panic!("nothing here waits");
        };
        match outcome {
            Ok(_) => Verdict::Pass,
            Err(failure) if failure.error_type == ErrorType::ExpectationFailed => Verdict::Fail,
            Err(failure) if failure.error_type == ErrorType::Inconclusive => Verdict::Error,
            Err(failure) => panic!("{failure}"),
        }
    }

    fn index_of(&self, cursor: Seq) -> usize {
        self.events.partition_point(|event| event.seq < cursor)
    }
}

struct Reader<'a> {
    bench: &'a Scripted,
    cursor: Seq,
}

#[async_trait]
impl EventReader for Reader<'_> {
    fn cursor(&self) -> Seq {
        self.cursor
    }

    async fn next(&mut self, end: Seq) -> Result<Option<&[Event]>, Failure> {
        let first = self.bench.index_of(self.cursor);
        let last = self.bench.index_of(end).clamp(first, first + self.bench.batch);
        let batch = &self.bench.events[first..last];
        self.cursor = batch.last().map_or(self.cursor, Event::end);
        Ok((!batch.is_empty()).then_some(batch))
    }
}

#[async_trait]
impl TimelineView for Scripted {
    fn now(&self) -> MonoTime {
        *self.now.lock()
    }

    fn started(&self) -> MonoTime {
        at(0)
    }

    fn wall_offset(&self) -> WallOffset {
        WallOffset::default()
    }

    fn end(&self) -> Seq {
        let arrived = self.arrivals.partition_point(|&arrival| arrival <= self.now());
        self.events[..arrived].last().map_or(Seq::FIRST, Event::end)
    }

    async fn settle(&self) -> Result<Seq, Failure> {
        Ok(self.end())
    }

    async fn settle_sources(&self, sources: &[Name]) -> Result<Seq, Failure> {
        if !sources.is_empty() && self.stall.contains(&self.now()) {
            self.go_on_to(self.stall.end);
        }
        Ok(self.end())
    }

    async fn wait_for_event(&self, cursor: Seq, deadline: MonoTime) -> bool {
        let next = self.arrivals.get(self.index_of(cursor)).filter(|&&next| next <= deadline);
        self.go_on_to(next.copied().unwrap_or(deadline));
        next.is_some()
    }

    fn open_gaps(&self) -> Vec<Event> {
        Vec::new()
    }

    async fn position_at(&self, time: MonoTime, latest: Seq) -> Result<Seq, Failure> {
        let first = self.events.iter().find(|event| event.time >= time);
        Ok(first.map_or(latest, |event| event.seq.min(latest)))
    }

    async fn reader(&self, start: Start, _: Seq) -> Result<Box<dyn EventReader + '_>, Failure> {
        let Start::Cursor(cursor) = start else { panic!("a step has no start of {start:?}") };
        Ok(Box::new(Reader { bench: self, cursor }))
    }
}

/// An expectation only reads, so it reaches none of the methods that drive.
#[async_trait]
impl Bench for Scripted {
    fn rig(&self) -> &RigFile {
        &RIG
    }

    fn check_access(&self) -> Result<(), Failure> {
        Ok(())
    }

    fn anchors(&self) -> &Anchors {
        &self.anchors
    }

    fn lens(&self) -> Option<&Lens> {
        None
    }

    fn resource(&self) -> &Name {
        unreachable!()
    }

    fn cursor(&self) -> Seq {
        unreachable!()
    }

    fn counters(&self) -> &Counters {
        unreachable!()
    }

    fn bus<'a>(&'a self, _: &'a Name) -> Result<Box<dyn Bus + 'a>, Failure> {
        unreachable!()
    }

    async fn port<'a>(&'a self, _: &'a Name) -> Result<Box<dyn Port + 'a>, Failure> {
        unreachable!()
    }

    async fn read_channel(&self, _: &Name) -> Result<Readback, Failure> {
        unreachable!()
    }

    async fn set_channel(&self, _: &ChannelSet, _: ChannelValue) -> Result<Readback, Failure> {
        unreachable!()
    }

    fn cyclic_messages(&self, _: &Name) -> Vec<CyclicMessage> {
        unreachable!()
    }

    async fn change_restbus(
        &self,
        _: &Name,
        _: String,
        _: &[PlannedMessage<'_>],
    ) -> Result<JobId, Failure> {
        unreachable!()
    }

    async fn stop_message(&self, _: &Name, _: CanId) {
        unreachable!()
    }

    async fn inject(&self, _: Injection<'_>) -> Result<JobId, Failure> {
        unreachable!()
    }

    fn device_faults(&self) -> Vec<JobStatus> {
        unreachable!()
    }

    async fn clear_device_faults(&self, _: DeviceFaults<'_>) -> Result<Vec<JobId>, Failure> {
        unreachable!()
    }

    async fn stop_jobs(&self, _: &(dyn Fn(JobInfo) -> bool + Sync)) -> Vec<JobId> {
        unreachable!()
    }

    async fn take_ecu_turn(&self, _: &Name, _: Duration) -> Option<Turn> {
        unreachable!()
    }

    fn keep_session(&self, _: &Name, _: Session) -> Result<JobId, Failure> {
        unreachable!()
    }
}
