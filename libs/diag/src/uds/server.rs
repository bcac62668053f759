//! The diagnostic side of a virtual ECU.

mod config;
mod programming;
mod services;

use std::time::Duration;

use rigd_frames::MonoTime;

pub use self::config::{DidConfig, DtcConfig, FixedAnswer, FlashConfig, SecurityConfig};
pub use self::programming::Programming;
pub use self::services::Services;
use super::identifiers::{Dtc, Session};
use super::nrc::Nrc;
use super::service::{self, NEGATIVE};
use crate::transport::{Event, Transport};

/// The standard's P2 and P2* for a server, which this one announces and keeps to.
const P2: Duration = Duration::from_millis(50);
const P2_STAR: Duration = Duration::from_secs(5);
const PENDING_PERIOD: Duration = Duration::from_secs(2);
/// How long a session lasts without a request (S3), unless the rig file says otherwise.
pub const SESSION_TIMEOUT: Duration = Duration::from_secs(5);

/// An answer that takes time.
#[derive(Clone, Debug)]
struct Work {
    service: u8,
    response: Vec<u8>,
    ready: MonoTime,
    next_pending: MonoTime,
}

#[derive(Clone, Debug)]
pub struct Server<T> {
    transport: T,
    services: Services,
    answers: Vec<FixedAnswer>,
    work: Option<Work>,
    session_timeout: Duration,
    /// The end of the last request or answer.
    last_active: MonoTime,
    /// The answers that wait to be taken, if they do not go through the transport.
    outbox: Option<Vec<Vec<u8>>>,
}

impl<T: Transport> Server<T> {
    pub fn over(
        transport: T,
        services: Services,
        answers: Vec<FixedAnswer>,
        session_timeout: Duration,
    ) -> Self {
        Self {
            transport,
            services,
            answers,
            work: None,
            session_timeout,
            last_active: MonoTime::MIN,
            outbox: None,
        }
    }

    /// It neither hears nor sends frames, and its answers are for [`Self::take_answers`].
    #[must_use]
    pub fn without_frames(self) -> Self {
        Self { outbox: Some(Vec::new()), ..self }
    }

    pub fn take_answers(&mut self) -> Vec<Vec<u8>> {
        self.outbox.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Takes any frame that came at `time`, for this ECU or not.
    pub fn receive(&mut self, frame: &T::Frame, time: MonoTime) {
        if self.outbox.is_none() && self.transport.hears(frame) {
            self.expire_session(time);
            self.transport.receive(frame, time);
            self.take_events(time);
        }
    }

    /// Takes a request that has come whole, and not through the transport.
    pub fn receive_request(&mut self, request: &[u8], is_functional: bool, time: MonoTime) {
        if !request.is_empty() && !self.transport.is_sending() {
            self.expire_session(time);
            self.serve(request, is_functional, time);
        }
    }

    fn expire_session(&mut self, now: MonoTime) {
        let idle = self.work.is_none() && self.transport.next_due().is_none();
        if idle && now.since(self.last_active) >= self.session_timeout {
            self.services.enter(Session::DEFAULT);
        }
    }

    /// The next frame to send, if one is due. Call it until it gives `None`.
    pub fn poll(&mut self, now: MonoTime) -> Option<T::Frame> {
        if !self.transport.is_sending() {
            if let Some(done) = self.work.take_if(|work| work.ready <= now) {
                self.respond(done.response, now);
            } else if let Some(work) = self.work.as_mut().filter(|work| work.next_pending <= now) {
                work.next_pending = now + PENDING_PERIOD;
                let pending = negative(work.service, Nrc::RESPONSE_PENDING);
                self.respond(pending, now);
            }
        }
        let frame = self.transport.poll(now);
        self.take_events(now);
        frame
    }

    pub fn next_due(&self) -> Option<MonoTime> {
        let work = self.work.as_ref().filter(|_| !self.transport.is_sending());
        let work = work.map(|work| work.ready.min(work.next_pending));
        let reset =
            (self.services.reset_asked && !self.transport.is_sending()).then_some(self.last_active);
        [work, reset, self.transport.next_due()].into_iter().flatten().min()
    }

    /// Returns true once after an ECUReset has been answered. The ECU should then boot again.
    pub fn take_reset(&mut self) -> bool {
        !self.transport.is_sending() && std::mem::take(&mut self.services.reset_asked)
    }

    /// Does what a reset or a loss of power does. Written identifiers and trouble codes are kept.
    pub fn restart(&mut self) {
        self.transport.reset();
        self.work = None;
        self.services.restart();
    }

    /// Says whether the test behind a trouble code fails now. The code stays stored until cleared.
    pub fn report(&mut self, code: Dtc, failing: bool) {
        self.services.report(code, failing);
    }

    fn take_events(&mut self, time: MonoTime) {
        while let Some(event) = self.transport.next_event() {
            self.last_active = time;
            if let Event::Received(request) = event {
                self.serve(&request, false, time);
            }
        }
    }

    fn serve(&mut self, request: &[u8], is_functional: bool, now: MonoTime) {
        let (service, suppress) = (request[0], service::suppresses_response(request));
        if self.work.is_some() {
            if !(service == service::TESTER_PRESENT && suppress) {
                self.respond(negative(service, Nrc::BUSY), now);
            }
            return;
        }
        let mut plain = request.to_vec();
        if suppress {
            plain[1] &= !service::SUPPRESS;
        }
        let fixed = self.answers.iter().find(|answer| plain.starts_with(&answer.request.0));
        let (mut response, delay) = match fixed {
            Some(answer) => (answer.response.0.clone(), answer.delay.0),
            None => {
                let response = self.services.answer(&plain);
                (response.unwrap_or_else(|code| negative(service, code)), Duration::ZERO)
            }
        };
        // Once an ECU has said response-pending it must answer, suppressed or not.
        let says_pending = delay > P2;
        if suppress && !says_pending && response.first() != Some(&NEGATIVE) {
            response.clear();
        }
        if let [NEGATIVE, _, code] = response[..]
            && is_functional
            && !says_pending
            && Nrc(code).is_kept_from_functional()
        {
            response.clear();
        }
        if delay.is_zero() {
            self.respond(response, now);
        } else {
            let next_pending = if says_pending { now } else { MonoTime::MAX };
            self.work = Some(Work { service, response, ready: now + delay, next_pending });
        }
    }

    fn respond(&mut self, response: Vec<u8>, now: MonoTime) {
        self.last_active = now;
        match &mut self.outbox {
            _ if response.is_empty() => {}
            Some(outbox) => outbox.push(response),
            None => self.transport.send(response, now),
        }
    }
}

fn negative(service: u8, code: Nrc) -> Vec<u8> {
    vec![NEGATIVE, service, code.0]
}
