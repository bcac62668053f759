//! An ECU's UDS server, at the pace of a bus and with its trouble codes tied to the model.

use std::time::Duration;

use rigd_diag::isotp::Endpoint;
use rigd_diag::uds::Dtc;
use rigd_diag::{Server, UdsConfig};
use rigd_frames::{CanFrame, CanId, MonoTime};
use rigd_rigfile::expression::Expression;
use rigd_rigfile::model::Keyed;

use super::memory::Memory;

/// About one frame at 500 kbit/s. With none, two ECUs could answer each other for ever in no time.
const PAUSE: Duration = Duration::from_micros(250);

pub struct Diagnostics {
    pub server: Server,
    request_id: CanId,
    functional: Option<Endpoint>,
    not_before: MonoTime,
}

impl Diagnostics {
    pub fn new(config: &UdsConfig) -> Self {
        Self {
            server: Server::new(config),
            request_id: config.ids()[0],
            functional: config
                .functional()
                .filter(|&functional| functional != config.endpoints()[0]),
            not_before: MonoTime::MIN,
        }
    }

    pub fn hear(&mut self, frame: &CanFrame, now: MonoTime) {
        let functional = self.functional.and_then(|endpoint| endpoint.single(frame));
        let is_request = frame.id() == self.request_id || functional.is_some();
        if is_request && self.next_due().is_none_or(|due| due > now + PAUSE) {
            self.not_before = now + PAUSE;
        }
        match functional {
            Some(request) => self.server.receive_request(request, true, now),
            None => self.server.receive(frame, now),
        }
    }

    pub fn step(&mut self, codes: &[(Dtc, Keyed<Expression>)], memory: &mut Memory) {
        for (code, when) in codes {
            if let Some(failing) = memory.evaluate(when) {
                self.server.report(*code, failing != 0.0);
            }
        }
    }

    pub fn next_due(&self) -> Option<MonoTime> {
        self.server.next_due().map(|due| due.max(self.not_before))
    }

    /// Returns whether the ECU has to reset now.
    pub fn answer(&mut self, now: MonoTime, frames: &mut Vec<CanFrame>) -> bool {
        if self.next_due().is_some_and(|due| due <= now) {
            self.not_before = now + PAUSE;
            frames.extend(self.server.poll(now));
        }
        self.server.take_reset()
    }
}
