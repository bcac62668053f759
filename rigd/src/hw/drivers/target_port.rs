//! A port with no device of its own: an RTT channel, the UART of a virtual MCU, or the output of a
//! helper process.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rigd_api::ops::{PortState, Problem};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Gap, GapCause, MonoTime, Origin};
use rigd_timeline::gaps::Outage;
use rigd_timeline::{Arrival, Arrivals, Poll, Source};
use rt_core::Clock;

use super::UartPort;
use crate::hw::problem::problem;

/// The most that one turn of the pump takes from QEMU, which waits while its socket is full.
const SOCKET_BYTES: usize = 4096;
/// RTT that is not read for this long has a gap, so that a probe which hangs is not taken for
/// silence.
const STALL: Duration = Duration::from_secs(3);

/// What the target's thread shares with the port's users and with the pump.
#[derive(Clone)]
pub struct TargetLine {
    state: Arc<Mutex<State>>,
    clock: Clock,
}

#[derive(Default)]
struct State {
    arrivals: Arrivals,
    outage: Outage,
    is_out: bool,
    /// Why it is out, or why it is of no use although nothing is lost.
    problem: Option<Problem>,
    /// Up to when nothing is known to be missing.
    worked: MonoTime,
    /// When a read of RTT began that has not ended.
    reading_since: Option<MonoTime>,
    /// When the latest read of RTT began that has ended. It is `None` while none is to follow.
    read_until: Option<MonoTime>,
    socket: Option<UnixStream>,
    /// What waits to go into an RTT ring, and how much that ring can take.
    outgoing: Vec<u8>,
    room: usize,
}

impl State {
    fn add(&mut self, time: MonoTime, bytes: &[u8], origin: Origin) {
        if !bytes.is_empty() {
            let body = Body::Uart { bytes: bytes.to_vec(), origin };
            self.arrivals.push_back(Arrival { time, body });
        }
    }

    fn read_socket(&mut self, now: MonoTime) {
        let mut bytes = [0; SOCKET_BYTES];
        match self.socket.as_mut().map(|socket| socket.read(&mut bytes)) {
            Some(Ok(count @ 1..)) => self.add(now, &bytes[..count], Origin::Device),
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            // QEMU has ended. The target's thread finds out why.
            Some(_) => return self.set_out(true, now),
            None => return,
        }
        self.worked = now;
    }

    fn set_out(&mut self, is_out: bool, now: MonoTime) {
        self.is_out = is_out;
        if is_out {
            (self.socket, self.room) = (None, 0);
            self.outgoing.clear();
        }
        let cause = is_out.then_some(GapCause::Unplugged);
        self.outage.set(cause, self.worked, now, &mut self.arrivals);
    }
}

impl TargetLine {
    pub fn new(clock: Clock) -> Self {
        let state = State { worked: clock.now(), ..State::default() };
        Self { state: Arc::new(Mutex::new(state)), clock }
    }

    pub fn open(&self) -> (Box<dyn UartPort>, Box<dyn Source>) {
        (Box::new(self.clone()), Box::new(self.clone()))
    }

    /// The time is read under the lock, so that arrivals are in order.
    fn lock(&self) -> (MutexGuard<'_, State>, MonoTime) {
        (self.state.lock(), self.clock.now())
    }

    /// Begins a gap, which lasts until the line works again.
    pub fn fail(&self, problem: Problem) {
        let (mut state, now) = self.lock();
        state.read_socket(now);
        state.set_out(true, now);
        (state.problem, state.reading_since) = (Some(problem), None);
        state.read_until = None;
    }

    /// `socket` must not block.
    pub fn connect(&self, socket: UnixStream) {
        self.works(None);
        self.state.lock().socket = Some(socket);
    }

    /// [`Self::works`] or [`Self::fail`] must follow.
    pub fn begin_reading(&self) {
        let (mut state, now) = self.lock();
        state.reading_since = Some(now);
        state.read_until.get_or_insert(now);
    }

    /// All that there was to read has been read. With no [`Self::begin_reading`] before it, this says
    /// that the core is held, as for a flash, so that nothing is missed until the next read.
    pub fn works(&self, problem: Option<Problem>) {
        let (mut state, now) = self.lock();
        state.set_out(false, now);
        state.read_until = state.reading_since.take();
        (state.problem, state.worked) = (problem, now);
    }

    pub fn receive(&self, bytes: &[u8]) {
        let (mut state, now) = self.lock();
        state.add(now, bytes, Origin::Device);
    }

    /// Bytes may have been lost since the line last worked.
    pub fn lose(&self, cause: GapCause) {
        let (mut state, now) = self.lock();
        let gap = Gap { cause, from: state.worked, to: Some(now), lost: None };
        state.arrivals.push_back(Arrival::of_gap(gap));
    }

    pub fn outgoing(&self) -> Vec<u8> {
        self.state.lock().outgoing.clone()
    }

    /// `count` of the outgoing bytes are in the ring, which has `room` for more.
    pub fn sent(&self, count: usize, room: usize) {
        let mut state = self.state.lock();
        let count = count.min(state.outgoing.len());
        state.outgoing.drain(..count);
        state.room = room;
    }
}

impl UartPort for TargetLine {
    fn state(&self) -> (PortState, Option<Problem>) {
        let state = self.state.lock();
        (if state.is_out { PortState::Unavailable } else { PortState::Open }, state.problem.clone())
    }

    fn feed(&self, bytes: &[u8]) {
        self.receive(bytes);
    }

    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure> {
        let (mut state, now) = self.lock();
        if let Some(Problem { what, remedy }) = state.problem.as_ref().filter(|_| state.room == 0) {
            return Err(Failure::new(ErrorType::PortUnavailable, what, remedy));
        }
        let count = match &mut state.socket {
            Some(socket) => socket.write(bytes).unwrap_or(0),
            None => {
                let count = bytes.len().min(state.room.saturating_sub(state.outgoing.len()));
                state.outgoing.extend(&bytes[..count]);
                count
            }
        };
        state.add(now, &bytes[..count], Origin::Rig);
        Ok(count)
    }
}

impl Source for TargetLine {
    fn poll(&mut self, poll: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let (mut state, now) = self.lock();
        state.read_socket(now);
        if state.read_until.take_if(|until| now.since(*until) >= STALL).is_some() {
            state.reading_since = None;
            let remedy = "if it does not recover, unplug it and plug it in again";
            (state.is_out, state.problem) = (true, Some(problem("the probe hangs", remedy)));
        }
        // A reload may have finished an earlier source of this line in the middle of an outage.
        let is_out = state.is_out;
        state.set_out(is_out, now);
        arrivals.append(&mut state.arrivals);
        poll.now
    }

    fn answered(&self) -> MonoTime {
        self.state.lock().read_until.unwrap_or(MonoTime::MAX)
    }

    fn finish(self: Box<Self>, _: MonoTime, arrivals: &mut Arrivals) {
        let (mut state, now) = self.lock();
        state.read_socket(now);
        arrivals.append(&mut state.arrivals);
        state.outage.set(None, now, now, arrivals);
    }
}
