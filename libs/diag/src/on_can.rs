//! UDS over ISO-TP, as a [`UdsConfig`] sets it up.

use std::time::Duration;

use rigd_frames::{CanFrame, FrameFormat, MonoTime};

use crate::config::UdsConfig;
use crate::dialogue::Dialogue;
use crate::isotp::{IsoTp, Link, ReceiveError, SendError};
use crate::transport::Transport;
use crate::uds::{self, SESSION_TIMEOUT, Services, Timeouts};

pub type Exchange = uds::Exchange<IsoTp>;
pub type Outcome = uds::Outcome<SendError, ReceiveError>;
pub type Server = uds::Server<IsoTp>;

impl Link {
    pub fn tester(config: &UdsConfig) -> Self {
        let [sends_on, listens_on] = config.ids();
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
        let timeouts = Timeouts { p2: config.p2.0, p2_star: config.p2_star.0, total: limit };
        Self::over(IsoTp::new(Link::tester(config)), request, now, timeouts)
    }
}

impl Dialogue for Exchange {
    fn hears(&self, frame: &CanFrame) -> bool {
        self.transport().hears(frame)
    }

    fn hears_only_answers(&self) -> bool {
        true
    }

    fn receive(&mut self, frame: &CanFrame, time: MonoTime) {
        Self::receive(self, frame, time);
    }

    fn overhear(&mut self, frame: &CanFrame) {
        if frame.id() == self.transport().link().sends_on {
            Self::overhear(self, frame);
        }
    }

    fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        Self::poll(self, now)
    }

    fn confirm(&mut self, time: MonoTime) {
        Self::confirm(self, time);
    }

    fn next_due(&self) -> MonoTime {
        Self::next_due(self)
    }

    fn is_over(&self) -> bool {
        self.outcome().is_some()
    }
}

impl Server {
    pub fn new(config: &UdsConfig) -> Self {
        let services = Services::new(&config.dids, &config.dtcs);
        let timeout = config.session_timeout.map_or(SESSION_TIMEOUT, |span| span.0);
        Self::over(IsoTp::new(Link::ecu(config)), services, config.answers.clone(), timeout)
    }
}
