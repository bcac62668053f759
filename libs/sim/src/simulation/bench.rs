//! A simulation as the bench of one call.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rigd_api::ops::{BusLink, BusState, ChannelSet, JobId, JobStatus};
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_bench::lens::Lens;
use rigd_bench::{
    Bench, Bus, CyclicMessage, DeviceFaults, EventReader, Injection, JobInfo, Port, Readback,
    SentCount, TimelineView, Turn,
};
use rigd_bus::counters::Counters;
use rigd_bus::restbus::PlannedMessage;
use rigd_diag::uds;
use rigd_frames::{CanFrame, CanId, ChannelValue, Event, MonoTime, Name, Seq, WallOffset};
use rigd_judge::anchors::Anchors;
use rigd_rigfile::{ResourceKind, RigFile};

use super::jobs::{RestbusMessage, Session};
use super::{Shared, Simulation, send};

/// A reader copies this many events at a time. Most readers want only the first few.
const BATCH: usize = 32;

/// Only [`TimelineView::wait_for_event`] ever waits. Whoever polls the call then moves the clock.
pub(super) struct SimulatedBench<'call, 'rig> {
    /// Nobody contends for this lock. It lets a call's future be `Send`, as a live one must be.
    pub simulation: Mutex<&'call mut Simulation<'rig>>,
    pub rig: &'rig RigFile,
    pub shared: Arc<Shared>,
    pub resource: &'call Name,
    pub cursor: Seq,
    /// The time until which the call is waiting.
    pub deadline: Mutex<MonoTime>,
}

#[async_trait]
impl TimelineView for SimulatedBench<'_, '_> {
    fn now(&self) -> MonoTime {
        self.simulation.lock().now()
    }

    fn started(&self) -> MonoTime {
        MonoTime::default()
    }

    fn wall_offset(&self) -> WallOffset {
        WallOffset::default()
    }

    fn end(&self) -> Seq {
        self.simulation.lock().end()
    }

    async fn settle(&self) -> Result<Seq, Failure> {
        Ok(self.end())
    }

    async fn wait_for_event(&self, cursor: Seq, deadline: MonoTime) -> bool {
        *self.deadline.lock() = deadline;
        std::future::poll_fn(|_| {
            let has_come = self.end() > cursor;
            if has_come || self.now() >= deadline { Poll::Ready(has_come) } else { Poll::Pending }
        })
        .await
    }

    fn open_gaps(&self) -> Vec<Event> {
        Vec::new()
    }

    async fn position_at(&self, time: MonoTime, latest: Seq) -> Result<Seq, Failure> {
        Ok(self.simulation.lock().timeline.position_at(time).min(latest))
    }

    async fn reader(
        &self,
        start: Start,
        present: Seq,
    ) -> Result<Box<dyn EventReader + '_>, Failure> {
        let cursor = match start {
            Start::Now => present,
            Start::Cursor(cursor) => cursor.min(present),
            Start::Since(span) | Start::Recent(span) => {
                self.position_at(self.now() - span, present).await?
            }
            Start::DaemonStart => Seq::FIRST,
        };
        let before_recording = match start {
            Start::Since(span) if self.now() - span < self.started() => {
                Some(Event::before_recording(self.now() - span, self.started(), self.wall_offset()))
            }
            _ => None,
        };
        Ok(Box::new(Reader { bench: self, cursor, before_recording, batch: Vec::new() }))
    }
}

struct Reader<'a, 'call, 'rig> {
    bench: &'a SimulatedBench<'call, 'rig>,
    cursor: Seq,
    before_recording: Option<Event>,
    batch: Vec<Event>,
}

#[async_trait]
impl EventReader for Reader<'_, '_, '_> {
    fn cursor(&self) -> Seq {
        self.cursor
    }

    async fn next(&mut self, end: Seq) -> Result<Option<&[Event]>, Failure> {
        if let Some(gap) = self.before_recording.take() {
            self.batch = vec![gap];
            return Ok(Some(&self.batch));
        } else if self.cursor >= end {
            return Ok(None);
        }
        let (timeline, cursor) = (&self.bench.simulation.lock().timeline, self.cursor);
        let events = timeline.gap_at(cursor).into_iter().chain(timeline.events_from(cursor));
        let events = events.take_while(|event| event.seq < end).take(BATCH);
        self.batch.clear();
        self.batch.extend(events.filter_map(|event| event.from_cursor(cursor)));
        self.cursor = self.batch.last().map_or(end, Event::end);
        Ok((!self.batch.is_empty()).then_some(&self.batch))
    }
}

#[async_trait]
impl Bench for SimulatedBench<'_, '_> {
    fn rig(&self) -> &RigFile {
        self.rig
    }

    fn resource(&self) -> &Name {
        self.resource
    }

    fn cursor(&self) -> Seq {
        self.cursor
    }

    fn check_access(&self) -> Result<(), Failure> {
        Ok(())
    }

    fn anchors(&self) -> &Anchors {
        &self.shared.anchors
    }

    fn counters(&self) -> &Counters {
        &self.shared.counters
    }

    fn lens(&self) -> Option<&Lens> {
        self.shared.lens.as_ref()
    }

    fn bus<'a>(&'a self, name: &'a Name) -> Result<Box<dyn Bus + 'a>, Failure> {
        if !self.rig.can.contains_key(name) {
            return Err(self.rig.unknown(name, Some(ResourceKind::Can)));
        }
        Ok(Box::new(Wire { bench: self, name }))
    }

    async fn port<'a>(&'a self, name: &'a Name) -> Result<Box<dyn Port + 'a>, Failure> {
        if !self.rig.uart.contains_key(name) {
            return Err(self.rig.unknown(name, Some(ResourceKind::Uart)));
        }
        Ok(Box::new(Wire { bench: self, name }))
    }

    async fn read_channel(&self, name: &Name) -> Result<Readback, Failure> {
        let (channel, simulation) = (self.rig.channel(name)?, self.simulation.lock());
        let values = simulation.network.channels();
        let value = match channel.read_only {
            true => values.computed(name)?,
            false => values.get(name).unwrap_or(channel.at_rest()),
        };
        Ok((value, None))
    }

    async fn set_channel(
        &self,
        call: &ChannelSet,
        value: ChannelValue,
    ) -> Result<Readback, Failure> {
        self.simulation.lock().set_channel(&call.channel, value);
        self.read_channel(&call.channel).await
    }

    fn cyclic_messages(&self, bus: &Name) -> Vec<CyclicMessage> {
        let jobs = &self.simulation.lock().jobs;
        let on_bus = jobs.restbus.iter().filter(|message| message.bus == *bus);
        let describe = |RestbusMessage { job, sender, .. }: &RestbusMessage| CyclicMessage {
            id: sender.message().id,
            period: sender.period(),
            job: *job,
        };
        on_bus.map(describe).collect()
    }

    async fn change_restbus(
        &self,
        bus: &Name,
        _: String,
        messages: &[PlannedMessage<'_>],
    ) -> Result<JobId, Failure> {
        Ok(self.simulation.lock().change_restbus(bus, messages).expect("a plan is never empty"))
    }

    async fn stop_message(&self, bus: &Name, id: CanId) {
        self.simulation.lock().stop_sending(|message| message.is(bus, id));
    }

    async fn inject(&self, injection: Injection<'_>) -> Result<JobId, Failure> {
        match injection {
            Injection::Message(disturbance) => self.simulation.lock().disturb(disturbance),
            Injection::Channel(hold) => self.simulation.lock().hold_channel(hold),
            // A rig that has an adapter is not simulated.
            Injection::Adapter { adapter, .. } => Err(self.rig.unknown(adapter, None)),
        }
    }

    fn device_faults(&self) -> Vec<JobStatus> {
        self.simulation.lock().held_channels()
    }

    async fn clear_device_faults(&self, chosen: DeviceFaults<'_>) -> Result<Vec<JobId>, Failure> {
        Ok(self.simulation.lock().release_channels(chosen))
    }

    async fn stop_jobs(&self, is_chosen: &(dyn Fn(JobInfo) -> bool + Sync)) -> Vec<JobId> {
        self.simulation.lock().stop_jobs(is_chosen)
    }

    /// There is one call at a time, so only the session's tester-presents have to wait for its end.
    async fn take_ecu_turn(&self, ecu: &Name, _: Duration) -> Option<Turn> {
        // No tester-present may go out in the middle of a request.
        if let Some(session) = self.simulation.lock().jobs.sessions.get_mut(ecu) {
            session.due = None;
        }
        Some(Box::new(()))
    }

    /// The session begins paused, since the request that entered it has not ended.
    fn keep_session(&self, ecu: &Name, _: uds::Session) -> Result<JobId, Failure> {
        let jobs = &mut self.simulation.lock().jobs;
        let job = jobs.new_id();
        jobs.sessions.insert(ecu.clone(), Session::paused(job));
        Ok(job)
    }
}

/// A virtual bus or port, which takes everything at once.
struct Wire<'a, 'call, 'rig> {
    bench: &'a SimulatedBench<'call, 'rig>,
    name: &'a Name,
}

#[async_trait]
impl Bus for Wire<'_, '_, '_> {
    fn link(&self) -> BusLink {
        let fd = self.bench.rig.can[self.name].wants_fd() != Some(false);
        BusLink { state: BusState::Up, fd, ..BusLink::default() }
    }

    fn echo_timeout(&self) -> Option<Duration> {
        None
    }

    async fn take_turn(&mut self, _: Duration) -> bool {
        true
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        let Simulation { network, timeline, .. } = &mut **self.bench.simulation.lock();
        send(network, timeline, self.name, *frame);
        Ok(true)
    }

    fn take_send_failure(&self) -> Option<Failure> {
        None
    }

    fn withdraw(&self) {}

    fn cyclic_count(&self, _: CanId) -> Option<SentCount> {
        None
    }
}

impl Port for Wire<'_, '_, '_> {
    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure> {
        self.bench.simulation.lock().write(self.name, bytes);
        Ok(bytes.len())
    }
}
