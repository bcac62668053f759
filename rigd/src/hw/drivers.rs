//! Buses and ports, real and virtual. Each has a side that sends, and a [`Source`] that receives.

mod can_bridge;
mod outlet;
mod reopener;
pub mod serial;
mod socketcan;
mod target_port;
mod tuning;
mod virtual_link;

use std::time::Duration;

use rigd_api::ops::{BusLink, PortState, Problem, Shortfall};
use rigd_base::Failure;
use rigd_frames::{CanFrame, Name};
use rigd_rigfile::{CanConfig, CanDriver, UartConfig, UartDriver};
use rigd_timeline::Source;
use rt_core::{Clock, Scheduling};

pub use self::outlet::{Offer, Outlet, Receipt, SendCounts};
pub use self::socketcan::{LinkMonitor, can_interfaces, link_of};
pub use self::target_port::TargetLine;
use self::virtual_link::VirtualLink;
use crate::hw::ecus::Ecus;

/// What a driver is given besides its own table of the rig file.
#[derive(Clone)]
pub struct DriverContext {
    pub name: Name,
    pub clock: Clock,
    pub scheduling: Scheduling,
    pub ecus: Ecus,
    /// The far end of a port that exists only through a target.
    pub line: Option<TargetLine>,
}

pub trait CanBus: Send + Sync {
    fn link(&self) -> BusLink;

    fn shortfalls(&self) -> Vec<Shortfall> {
        Vec::new()
    }

    /// Returns false if the queue is full. A frame reaches the timeline once it has been on the bus.
    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure>;

    /// What a transmit thread sends through.
    fn outlet(&self) -> Box<dyn Outlet>;

    /// Why frames that were queued will not go out, once that is known.
    fn take_send_failure(&self) -> Option<Failure> {
        None
    }

    /// Drops the frames that are queued, if they have not left rigd.
    fn withdraw(&self) {}

    /// How long it can take to know whether a frame has gone out, if this driver is slow.
    fn send_timeout(&self) -> Option<Duration> {
        None
    }
}

pub trait UartPort: Send + Sync {
    fn state(&self) -> (PortState, Option<Problem>);

    fn shortfalls(&self) -> Vec<Shortfall> {
        Vec::new()
    }

    /// Returns how many bytes were taken, and puts those on the timeline.
    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure>;

    /// Takes what the far end has sent, on a port that reads no device itself.
    fn feed(&self, _bytes: &[u8]) {}
}

/// A device that is absent or broken is no error here: it is a gap, until it works. This may block.
pub fn open_bus(config: &CanConfig, context: DriverContext) -> (Box<dyn CanBus>, Box<dyn Source>) {
    match config.driver {
        CanDriver::Socketcan => socketcan::open(config, context),
        CanDriver::Virtual => {
            let source = context.ecus.connect(&context.name);
            (Box::new(VirtualLink(config.clone(), context)), source)
        }
        CanDriver::Bridge => can_bridge::open(config, context),
    }
}

/// As with [`open_bus`], a port that is absent or broken is a gap. This may block.
pub fn open_port(
    config: &UartConfig,
    context: DriverContext,
) -> (Box<dyn UartPort>, Box<dyn Source>) {
    match (&context.line, config.driver) {
        (Some(line), _) => line.open(),
        (None, UartDriver::Serial) => serial::open(config, context),
        (None, UartDriver::Virtual) => {
            let source = context.ecus.connect(&context.name);
            (Box::new(VirtualLink(config.clone(), context)), source)
        }
        (None, UartDriver::Process) => TargetLine::new(context.clock).open(),
        (None, UartDriver::Rtt) => unreachable!("the rig file's check gives it a target"),
    }
}

/// Describes a bus that has no controller to ask, by what the rig file says of it.
fn configured_link(config: &CanConfig, fd: bool) -> BusLink {
    BusLink {
        bitrate: config.bitrate,
        data_bitrate: config.data_bitrate,
        fd,
        listen_only: config.listen_only == Some(true),
        ..BusLink::default()
    }
}
