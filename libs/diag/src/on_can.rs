//! UDS over ISO-TP, as a [`UdsConfig`] sets it up.

use std::time::Duration;

use rigd_frames::{CanFrame, FrameFormat, MonoTime};

use crate::config::UdsConfig;
use crate::dialogue::Dialogue;
use crate::isotp::{IsoTp, Link, ReceiveError, SendError};
use crate::transport::Transport;
use crate::uds::{self, Programming, SESSION_TIMEOUT, Services, Timeouts};

pub type Exchange = uds::Exchange<IsoTp>;
pub type Outcome = uds::Outcome<SendError, ReceiveError>;
pub type Server = uds::Server<IsoTp>;

impl Link {
    pub fn tester(config: &UdsConfig) -> Self {
        let [sends_on, listens_on] = config.endpoints();
        let fd = FrameFormat::Fd { brs: config.brs, esi: false };
        Self {
            sends_on,
            listens_on,
            format: if config.fd { fd } else { FrameFormat::Classic },
            padding: config.padding.0,
            block_size: config.block_size,
            st_min: config.st_min.0,
            timeout: config.frame_timeout.0,
        }
    }

    pub fn ecu(config: &UdsConfig) -> Self {
        let tester = Self::tester(config);
        Self { sends_on: tester.listens_on, listens_on: tester.sends_on, ..tester }
    }
}

impl Exchange {
    /// `limit` bounds the whole exchange, however often the ECU asks for more time.
    pub fn new(config: &UdsConfig, request: &[u8], now: MonoTime, limit: Duration) -> Self {
        Self::over(IsoTp::new(Link::tester(config)), request, now, Timeouts::of(config, limit))
    }
}

impl Timeouts {
    pub const fn of(config: &UdsConfig, total: Duration) -> Self {
        Self { p2: config.p2.0, p2_star: config.p2_star.0, total }
    }
}

/// One request, and an exchange with each ECU that it reaches.
pub struct Round {
    pub exchanges: Vec<Exchange>,
    /// The one frame of a functional request, until it has been handed out.
    functional: Option<CanFrame>,
    is_confirmed: bool,
}

impl Round {
    pub fn physical(exchange: Exchange) -> Self {
        Self { exchanges: vec![exchange], functional: None, is_confirmed: false }
    }

    /// `frame` stands in for the request of each of `exchanges`.
    pub fn functional(frame: CanFrame, exchanges: Vec<Exchange>) -> Self {
        Self { exchanges, functional: Some(frame), is_confirmed: false }
    }
}

impl Dialogue for Round {
    fn hears(&self, frame: &CanFrame) -> bool {
        self.exchanges.iter().any(|exchange| exchange.transport().hears(frame))
    }

    fn hears_only_answers(&self) -> bool {
        self.exchanges.len() == 1 || !self.is_confirmed
    }

    fn receive(&mut self, frame: &CanFrame, time: MonoTime) {
        self.exchanges.iter_mut().for_each(|exchange| exchange.receive(frame, time));
    }

    fn overhear(&mut self, frame: &CanFrame) {
        self.exchanges.iter_mut().for_each(|exchange| exchange.overhear(frame));
    }

    fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        if self.functional.is_some() {
            for exchange in &mut self.exchanges {
                exchange.poll(now);
            }
            return self.functional.take();
        }
        self.exchanges.iter_mut().find_map(|exchange| exchange.poll(now))
    }

    fn confirm(&mut self, time: MonoTime) {
        // One ECU's flow control must not give the others more time.
        if self.hears_only_answers() {
            self.exchanges.iter_mut().for_each(|exchange| exchange.confirm(time));
        }
        self.is_confirmed = true;
    }

    fn next_due(&self) -> MonoTime {
        let open = self.exchanges.iter().filter(|exchange| exchange.outcome().is_none());
        open.map(Exchange::next_due).fold(MonoTime::MAX, Ord::min)
    }

    fn is_over(&self) -> bool {
        self.exchanges.iter().all(|exchange| exchange.outcome().is_some())
    }
}

impl Server {
    pub fn new(config: &UdsConfig) -> Self {
        let programming = Programming::new(config.security.clone(), config.flash.clone());
        let services = Services::new(&config.dids, &config.dtcs, programming);
        let timeout = config.session_timeout.map_or(SESSION_TIMEOUT, |span| span.0);
        let transport = IsoTp::new(Link::ecu(config));
        let server = Self::over(transport, services, config.answers.clone(), timeout);
        if config.doip.is_some() { server.without_frames() } else { server }
    }
}
