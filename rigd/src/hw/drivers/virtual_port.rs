//! A serial port that exists only in this process. A virtual ECU may have its console on it.

use rigd_api::ops::{PortState, Problem};
use rigd_base::Failure;
use rigd_frames::Name;
use rigd_rigfile::UartConfig;
use rigd_timeline::Source;

use super::{DriverContext, UartPort};
use crate::hw::ecus::Ecus;

struct Port {
    name: Name,
    loopback: bool,
    ecus: Ecus,
}

pub fn open(config: &UartConfig, context: DriverContext) -> (Box<dyn UartPort>, Box<dyn Source>) {
    let DriverContext { name, ecus, .. } = context;
    let line = ecus.connect(&name);
    (Box::new(Port { name, loopback: config.loopback, ecus }), line)
}

impl UartPort for Port {
    fn state(&self) -> (PortState, Option<Problem>) {
        (PortState::Open, None)
    }

    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure> {
        Ok(self.ecus.write(&self.name, bytes, self.loopback))
    }
}
