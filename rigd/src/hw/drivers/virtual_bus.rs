//! A bus that exists only in this process. It has no thread: its ECUs are asked what is due.

use rigd_api::ops::{BusLink, BusState};
use rigd_base::Failure;
use rigd_frames::{CanFrame, Name};
use rigd_rigfile::CanConfig;
use rigd_timeline::Source;

use super::{CanBus, DriverContext};
use crate::hw::ecus::Ecus;

struct Bus {
    name: Name,
    link: BusLink,
    ecus: Ecus,
}

pub fn open(config: &CanConfig, context: DriverContext) -> (Box<dyn CanBus>, Box<dyn Source>) {
    let link = BusLink {
        state: BusState::Up,
        bitrate: config.bitrate,
        data_bitrate: config.data_bitrate,
        sample_point: config.sample_point,
        data_sample_point: config.data_sample_point,
        fd: config.wants_fd() != Some(false),
        listen_only: config.listen_only == Some(true),
        ..BusLink::default()
    };
    let DriverContext { name, ecus, .. } = context;
    let wire = ecus.connect(&name);
    (Box::new(Bus { name, link, ecus }), wire)
}

impl CanBus for Bus {
    fn link(&self) -> BusLink {
        self.link.clone()
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        Ok(self.ecus.send(&self.name, frame))
    }
}
