//! The thread that merges every source into the timeline, in order of time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;
use rigd_frames::{Body, Event, Gap, MonoTime, Name, Seq, WallOffset};
use tokio::sync::{oneshot, watch};

use crate::ledger::Ledger;
use crate::memory::Memory;
use crate::source::{Arrival, Arrivals, Poll, Source};
use crate::tally::{Counts, Tally};

const TURN: Duration = Duration::from_millis(20);
/// The pump turns this often while a caller waits for the present.
const URGENT_TURN: Duration = Duration::from_micros(300);
/// After something was driven, its effects are looked for this often and this long.
const EAGER_TURN: Duration = Duration::from_millis(2);
const EAGER_FOR: Duration = Duration::from_millis(50);
/// How long one source that has stopped reporting may hold up the others.
const HOLD: Duration = Duration::from_millis(250);
const BLOCK_EVENTS: usize = 1024;
/// A bus that is overloaded can have a gap in every turn.
const GAP_LOG_PAUSE: Duration = Duration::from_secs(1);

pub(crate) enum Order {
    Attach { resource: Name, source: Box<dyn Source>, tally: Tally },
    Detach { resource: Name, done: oneshot::Sender<()> },
    Note(Note),
    Settle(Settling),
    Stop,
}

/// A caller that waits until all that has arrived by `time` is on the timeline.
pub(crate) struct Settling {
    pub time: MonoTime,
    /// The sources that must also have answered for that time.
    pub sources: Vec<Name>,
    pub done: oneshot::Sender<Seq>,
}

struct Lane {
    resource: Name,
    /// This is `None` once the source is finished. The lane stays until its arrivals are merged.
    source: Option<Box<dyn Source>>,
    arrivals: Arrivals,
    complete: MonoTime,
    answered: MonoTime,
    /// How long the pump has run while `complete` stood still.
    waited: Duration,
    counts: Counts,
    tally: Tally,
    gap_logged: MonoTime,
}

impl Lane {
    fn finish(&mut self, now: MonoTime) {
        if let Some(source) = self.source.take() {
            source.finish(now, &mut self.arrivals);
            (self.complete, self.answered) = (MonoTime::MAX, MonoTime::MAX);
        }
    }
}

pub(crate) struct Note {
    pub resource: Name,
    pub arrival: Arrival,
    pub done: Option<oneshot::Sender<Seq>>,
}

pub(crate) struct Pump {
    ledger: Ledger,
    memory: Arc<Mutex<Memory>>,
    announce: watch::Sender<Seq>,
    log_gap: fn(&Event, &Gap),
    lanes: Vec<Lane>,
    notes: VecDeque<Note>,
    settling: Vec<Settling>,
    /// Answers that must wait until their events can be read.
    noted: Vec<(Seq, oneshot::Sender<Seq>)>,
    next: Seq,
    /// The offset of the latest event.
    offset: WallOffset,
    /// The offset that the clock showed last. Events get it once its step is on the timeline.
    latest_offset: WallOffset,
    last_turn: MonoTime,
    eager_until: MonoTime,
}

impl Pump {
    pub fn new(
        ledger: Ledger,
        memory: Arc<Mutex<Memory>>,
        announce: watch::Sender<Seq>,
        log_gap: fn(&Event, &Gap),
    ) -> Self {
        let offset = ledger.clock.wall_offset();
        Self {
            next: ledger.first_seq,
            last_turn: ledger.clock.now(),
            ledger,
            memory,
            announce,
            log_gap,
            lanes: Vec::new(),
            notes: VecDeque::new(),
            settling: Vec::new(),
            noted: Vec::new(),
            offset,
            latest_offset: offset,
            eager_until: MonoTime::MIN,
        }
    }

    pub fn run(mut self, orders: &Receiver<Order>) {
        let mut pause = TURN;
        'running: loop {
            let first = match orders.recv_timeout(pause) {
                Ok(order) => Some(order),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            for order in first.into_iter().chain(orders.try_iter()) {
                if matches!(order, Order::Stop) {
                    break 'running;
                }
                self.carry_out(order);
            }
            pause = self.turn();
        }
        let now = self.ledger.clock.now();
        self.lanes.iter_mut().for_each(|lane| lane.finish(now));
        self.merge(MonoTime::MAX, now);
        self.ledger.close(self.next, now);
    }

    fn carry_out(&mut self, order: Order) {
        let now = self.ledger.clock.now();
        match order {
            Order::Attach { resource, source, tally } => self.lanes.push(Lane {
                resource,
                source: Some(source),
                arrivals: Arrivals::new(),
                complete: MonoTime::MIN,
                answered: MonoTime::MIN,
                waited: Duration::ZERO,
                counts: Counts::default(),
                tally,
                gap_logged: MonoTime::MIN,
            }),
            Order::Detach { resource, done } => {
                let lanes = self.lanes.iter_mut().filter(|lane| lane.resource == resource);
                lanes.for_each(|lane| lane.finish(now));
                let _ = done.send(());
            }
            Order::Note(note) => {
                self.eager_until = now + EAGER_FOR;
                self.notes.push_back(note);
            }
            Order::Settle(settling) => self.settling.push(settling),
            Order::Stop => {}
        }
    }

    /// Returns how long to pause.
    fn turn(&mut self) -> Duration {
        let now = self.ledger.clock.now();
        // If the whole process stood still, the sources are not to blame for that time.
        let elapsed = now.since(std::mem::replace(&mut self.last_turn, now)).min(TURN);
        self.watch_wall_clock(now);
        self.settling.retain(|settling| !settling.done.is_closed());
        let awaited = !self.settling.is_empty() || !self.notes.is_empty();
        let poll = Poll { now, urgent: awaited || now < self.eager_until };
        for lane in &mut self.lanes {
            let Some(source) = &mut lane.source else { continue };
            lane.answered = source.answered();
            let complete = source.poll(poll, &mut lane.arrivals);
            lane.waited =
                if complete > lane.complete { Duration::ZERO } else { lane.waited + elapsed };
            lane.complete = lane.complete.max(complete);
        }
        let earliest = |longest_wait| {
            let lanes = self.lanes.iter().filter(|lane| lane.waited <= longest_wait);
            lanes.map(|lane| lane.complete).fold(now, MonoTime::min)
        };
        let complete = earliest(Duration::MAX);
        self.merge(earliest(HOLD), complete);
        self.lanes.retain(|lane| lane.source.is_some() || !lane.arrivals.is_empty());
        self.ledger.reserve_beyond(self.next);
        if !self.settling.is_empty() {
            self.answer_settled(complete);
        }
        let stalled = self.lanes.iter().any(|lane| lane.waited > HOLD);
        if stalled {
            TURN
        } else if !self.settling.is_empty() || !self.notes.is_empty() {
            URGENT_TURN
        } else if now < self.eager_until {
            EAGER_TURN
        } else {
            TURN
        }
    }

    fn answer_settled(&mut self, complete: MonoTime) {
        // A gap has the time at which it was noticed, but it speaks of the time before.
        let unmerged = self.lanes.iter().flat_map(|lane| &lane.arrivals);
        let gap_starts = unmerged.filter_map(|arrival| match &arrival.body {
            Body::Gap(gap) => Some(gap.from),
            _ => None,
        });
        let known = gap_starts.fold(complete, MonoTime::min);
        let is_settled = |Settling { time, sources, .. }: &mut Settling| {
            let mut asked = self.lanes.iter().filter(|lane| sources.contains(&lane.resource));
            *time <= known && asked.all(|lane| lane.answered >= *time)
        };
        for Settling { done, .. } in self.settling.extract_if(.., is_settled) {
            let _ = done.send(self.next);
        }
    }

    fn watch_wall_clock(&mut self, now: MonoTime) {
        let before = std::mem::replace(&mut self.latest_offset, self.ledger.clock.wall_offset());
        if before != self.latest_offset {
            log::warn!(
                "the wall clock was stepped by {:+.6} s",
                self.latest_offset.step_seconds_from(before)
            );
            let arrival = Arrival { time: now, body: Body::ClockStep { before } };
            self.notes.push_back(Note { resource: Name::rig(), arrival, done: None });
        }
    }

    /// Moves all that arrived up to `until` into memory.
    fn merge(&mut self, until: MonoTime, complete: MonoTime) {
        loop {
            let waiting: usize = self.lanes.iter().map(|lane| lane.arrivals.len()).sum();
            let mut events = Vec::with_capacity((waiting + self.notes.len()).min(BLOCK_EVENTS));
            while events.len() < BLOCK_EVENTS && self.take_run(until, &mut events) {}
            let last = events.len() < BLOCK_EVENTS;
            events.shrink_to_fit();
            let mut memory = self.memory.lock();
            memory.append(events);
            if last {
                memory.complete = complete;
                break;
            }
        }
        self.lanes.iter().for_each(|lane| lane.tally.set(lane.counts));
        self.announce.send_if_modified(|end| std::mem::replace(end, self.next) != self.next);
        for (seq, done) in self.noted.drain(..) {
            let _ = done.send(seq);
        }
    }

    /// Takes from whoever has the earliest arrival, until somebody else has. Returns false if
    /// nothing is due.
    fn take_run(&mut self, until: MonoTime, events: &mut Vec<Event>) -> bool {
        let note_time = self.notes.front().map(|note| note.arrival.time).filter(|&at| at <= until);
        let (mut earliest, mut limit) = (None, note_time.unwrap_or(until));
        for (index, lane) in self.lanes.iter().enumerate() {
            let Some(&Arrival { time, .. }) = lane.arrivals.front() else { continue };
            match earliest {
                Some((_, first)) if time >= first => limit = limit.min(time),
                Some((_, first)) => (earliest, limit) = (Some((index, time)), limit.min(first)),
                None => earliest = Some((index, time)),
            }
        }
        match earliest.filter(|&(_, time)| time <= limit) {
            Some((index, _)) => self.take_from_lane(index, limit, events),
            None if note_time.is_some() => self.take_note(events),
            None => return false,
        }
        true
    }

    fn take_from_lane(&mut self, index: usize, limit: MonoTime, events: &mut Vec<Event>) {
        let lane = &mut self.lanes[index];
        while events.len() < BLOCK_EVENTS
            && let Some(Arrival { time, body }) =
                lane.arrivals.pop_front_if(|next| next.time <= limit)
        {
            let resource = lane.resource.clone();
            events.push(Event { seq: self.next, time, wall_offset: self.offset, resource, body });
            // Looking at the body before it is in place would take it apart in registers.
            let event = &events[events.len() - 1];
            self.next = event.end();
            lane.counts.add(&event.body);
            if let Body::Gap(gap) = &event.body
                && (gap.cause.is_outage() || time.since(lane.gap_logged) >= GAP_LOG_PAUSE)
            {
                lane.gap_logged = time;
                (self.log_gap)(event, gap);
            }
        }
    }

    fn take_note(&mut self, events: &mut Vec<Event>) {
        let Some(Note { resource, arrival: Arrival { time, body }, done }) = self.notes.pop_front()
        else {
            return;
        };
        if matches!(body, Body::ClockStep { .. }) {
            self.offset = self.latest_offset;
        }
        self.noted.extend(done.map(|done| (self.next, done)));
        let event = Event { seq: self.next, time, wall_offset: self.offset, resource, body };
        self.next = event.end();
        events.push(event);
    }
}
