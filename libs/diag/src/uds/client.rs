//! The tester's side of one request.

use std::time::Duration;

use rigd_frames::MonoTime;

use super::nrc::Nrc;
use super::service::{self, NEGATIVE, POSITIVE, READ_DATA, SUPPRESS};
use crate::transport::{Event, Transport};

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// How long the ECU may take to begin its answer.
    pub p2: Duration,
    /// How long it may take after a response-pending.
    pub p2_star: Duration,
    /// How long the whole exchange may take, however often the ECU asks for more time.
    pub total: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome<SendError, ReceiveError> {
    /// The whole answer, from its service byte on.
    Positive(Vec<u8>),
    Negative(Nrc),
    /// The request asked for no positive response, and no negative one came within P2.
    Suppressed,
    /// No answer began within P2, or within P2* of a response-pending.
    Silence,
    /// The time for the whole exchange ran out.
    OutOfTime,
    /// Another tester asked for the same service meanwhile, so an answer could be to either.
    Contested,
    NotSent(SendError),
    NotReceived(ReceiveError),
}

type OutcomeOver<T> = Outcome<<T as Transport>::SendError, <T as Transport>::ReceiveError>;

#[derive(Clone, Debug)]
pub struct Exchange<T: Transport> {
    transport: T,
    request: Vec<u8>,
    timeouts: Timeouts,
    deadline: MonoTime,
    /// The end of the request, and later the time of the last response-pending. It is `None`
    /// while the request is being sent.
    waiting_since: Option<MonoTime>,
    /// Whether the frame that `poll` gave last was the request's last.
    just_sent: bool,
    sent_at: MonoTime,
    latency: Option<Duration>,
    pending: u32,
    unrelated: u32,
    outcome: Option<OutcomeOver<T>>,
}

impl<T: Transport> Exchange<T> {
    pub fn over(mut transport: T, request: &[u8], now: MonoTime, timeouts: Timeouts) -> Self {
        transport.send(request.to_vec(), now);
        let mut exchange = Self {
            transport,
            request: request.to_vec(),
            timeouts,
            deadline: now + timeouts.total,
            waiting_since: None,
            just_sent: false,
            sent_at: now,
            latency: None,
            pending: 0,
            unrelated: 0,
            outcome: None,
        };
        exchange.take_events(now);
        exchange
    }

    pub const fn transport(&self) -> &T {
        &self.transport
    }

    /// Takes a frame that came at `time`.
    pub fn receive(&mut self, frame: &T::Frame, time: MonoTime) {
        self.expire(time);
        if self.outcome.is_none() {
            self.transport.receive(frame, time);
            self.take_events(time);
        }
    }

    /// Takes a frame that another tester sent to the ECU.
    pub fn overhear(&mut self, frame: &T::Frame) {
        let service =
            self.transport.first_byte(frame).filter(|&byte| byte != service::TESTER_PRESENT);
        if service.is_some_and(|service| self.request.starts_with(&[service])) {
            self.end(Outcome::Contested);
        }
    }

    /// The next frame to send, if one is due. Every frame up to `now` must have been received.
    pub fn poll(&mut self, now: MonoTime) -> Option<T::Frame> {
        self.expire(now);
        match &self.outcome {
            None => {}
            Some(Outcome::NotReceived(error)) if T::tells_sender(error) => {}
            Some(_) => return None,
        }
        let frame = self.transport.poll(now);
        self.just_sent &= frame.is_none();
        self.take_events(now);
        frame
    }

    /// Tells that the frame which `poll` gave last went out only at `time`.
    pub fn confirm(&mut self, time: MonoTime) {
        self.transport.confirm(time);
        if self.just_sent {
            (self.waiting_since, self.sent_at) = (Some(time), time);
        }
    }

    pub fn next_due(&self) -> MonoTime {
        let waits = [self.transport.next_due(), self.answer_due()];
        waits.into_iter().flatten().fold(self.deadline, MonoTime::min)
    }

    pub fn outcome(&self) -> Option<&OutcomeOver<T>> {
        self.outcome.as_ref()
    }

    /// The time from the request's last frame to the answer's.
    pub fn latency(&self) -> Option<Duration> {
        self.latency
    }

    /// How often the ECU has said response-pending.
    pub fn pending(&self) -> u32 {
        self.pending
    }

    /// How many messages came that were no answer to this request.
    pub fn unrelated(&self) -> u32 {
        self.unrelated
    }

    /// P2 ends with an answer's first frame, so it does not run while a message is arriving.
    fn answer_due(&self) -> Option<MonoTime> {
        let wait = if self.pending > 0 { self.timeouts.p2_star } else { self.timeouts.p2 };
        self.waiting_since.filter(|_| !self.transport.is_receiving()).map(|since| since + wait)
    }

    fn expire(&mut self, now: MonoTime) {
        if self.answer_due().is_some_and(|due| due <= now.min(self.deadline)) {
            // After a response-pending the ECU owes an answer, even one that was to be suppressed.
            let unasked = self.pending == 0 && service::suppresses_response(&self.request);
            self.end(if unasked { Outcome::Suppressed } else { Outcome::Silence });
        } else if self.deadline <= now {
            self.end(Outcome::OutOfTime);
        }
    }

    fn end(&mut self, outcome: OutcomeOver<T>) {
        self.outcome.get_or_insert(outcome);
    }

    fn answered(&mut self, outcome: OutcomeOver<T>, time: MonoTime) {
        self.latency = Some(time.since(self.sent_at));
        self.end(outcome);
    }

    fn take_events(&mut self, time: MonoTime) {
        while let Some(event) = self.transport.next_event() {
            let asked = self.waiting_since.is_some();
            match event {
                Event::Sent => {
                    (self.waiting_since, self.sent_at, self.just_sent) = (Some(time), time, true);
                }
                Event::NotSent(error) => self.end(Outcome::NotSent(error)),
                Event::Received(message) if asked => self.take_message(message, time),
                Event::NotReceived(error, part) if asked && may_answer(&self.request, &part) => {
                    self.end(Outcome::NotReceived(error));
                }
                Event::Received(_) | Event::NotReceived(..) => self.unrelated += 1,
            }
        }
    }

    fn take_message(&mut self, message: Vec<u8>, time: MonoTime) {
        if let [NEGATIVE, service, code, ..] = message[..]
            && service == self.request[0]
        {
            if Nrc(code) == Nrc::RESPONSE_PENDING {
                self.pending += 1;
                self.waiting_since = Some(time);
            } else {
                self.answered(Outcome::Negative(Nrc(code)), time);
            }
        } else if message.len() > echoed(&self.request) && may_answer(&self.request, &message) {
            self.answered(Outcome::Positive(message), time);
        } else {
            self.unrelated += 1;
        }
    }
}

/// How many bytes after the service a positive response repeats from `request`.
fn echoed(request: &[u8]) -> usize {
    let count = match request[0] {
        0x31 => 3,
        READ_DATA | 0x24 | 0x2e | 0x2f => 2,
        0x01 | 0x02 | 0x09 | 0x36 | 0x38 => 1,
        service => service::has_sub_function(service).into(),
    };
    count.min(request.len() - 1)
}

/// Whether a message that begins with `start` can be the positive response to `request`.
fn may_answer(request: &[u8], start: &[u8]) -> bool {
    let (service, parameters) = (request[0], &request[1..]);
    let Some(echo) = start.strip_prefix(&[service.wrapping_add(POSITIVE)]) else { return false };
    if service == READ_DATA && parameters.len() > 2 {
        // An ECU leaves out the identifiers that it does not have.
        return parameters.chunks(2).any(|did| echo.starts_with(did));
    }
    let ignored =
        |place| if place == 0 && service::has_sub_function(service) { SUPPRESS } else { 0 };
    let mut pairs = parameters[..echoed(request)].iter().zip(echo).enumerate();
    pairs.all(|(place, (asked, echoed))| (asked ^ echoed) & !ignored(place) == 0)
}
