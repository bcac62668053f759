//! Buses and ports that exist only in this process. They have no thread: the ECUs are asked what
//! is due.

use std::sync::Arc;

use rigd_api::ops::{BusLink, BusState, PortSight, PortState, Problem};
use rigd_base::Failure;
use rigd_frames::CanFrame;
use rigd_rigfile::{CanConfig, UartConfig};

use super::{CanBus, DriverContext, Offer, Outlet, SendCounts, UartPort, configured_link};

#[derive(Clone)]
pub struct VirtualLink<Config>(pub Config, pub DriverContext);

impl CanBus for VirtualLink<CanConfig> {
    fn link(&self) -> BusLink {
        let Self(config, _) = self;
        BusLink {
            state: BusState::Up,
            sample_point: config.sample_point,
            data_sample_point: config.data_sample_point,
            ..configured_link(config, config.wants_fd() != Some(false))
        }
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        let Self(_, context) = self;
        Ok(context.ecus.send(&context.name, frame))
    }

    fn outlet(&self) -> Box<dyn Outlet> {
        Box::new(self.clone())
    }
}

impl Outlet for VirtualLink<CanConfig> {
    fn offer(&mut self, frame: &CanFrame, _: &Arc<SendCounts>) -> Offer {
        if self.try_send(frame) == Ok(true) { Offer::Taken } else { Offer::QueueFull }
    }
}

impl UartPort for VirtualLink<UartConfig> {
    fn state(&self) -> (PortState, Option<Problem>) {
        (PortState::Open, None)
    }

    fn sight(&self) -> (Option<String>, PortSight) {
        (None, PortSight::default())
    }

    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure> {
        let Self(config, context) = self;
        Ok(context.ecus.write(&context.name, bytes, config.loopback))
    }
}
