//! Buses and ports, real and virtual. Each has a side that sends, and a [`Source`] that receives.

mod can_bridge;
mod kernel;
mod outlet;
mod reopener;
pub mod serial;
mod socketcan;
mod target_port;
mod tuning;
mod virtual_link;

use std::time::Duration;

use rigd_api::ops::{BusLink, PortSight, PortState, Problem, Shortfall};
use rigd_base::{ErrorType, Failure};
use rigd_bus::echoes::Acknowledgement;
use rigd_frames::{CanFrame, MonoTime, Name};
use rigd_rigfile::{CanConfig, CanDriver, UartConfig, UartDriver};
use rigd_timeline::Source;
use rt_core::uart::Switching;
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
    /// Whether the rig file requires the packet ring on every bus.
    pub requires_ring: bool,
    pub switching: Switching,
    pub ecus: Ecus,
    /// The far end of a port that exists only through a target.
    pub line: Option<TargetLine>,
}

/// How far [`CanBus::withdraw`] has got.
pub enum Withdrawal {
    UnderWay,
    Complete,
    /// Frames stay queued, because the rig file forbids what would discard them.
    Forbidden,
    Failed(Failure),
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

    /// What has become of the frames whose last echo came at this time. It is given at once
    /// unless the adapter echoes a frame before it has been on the bus.
    fn acknowledgement(&self, _echoed: MonoTime) -> Acknowledgement {
        Acknowledgement::Given
    }

    /// Begins to get rid of the frames that are queued. Those that are on their way may go out.
    fn withdraw(&self) {}

    fn withdrawal(&self) -> Withdrawal {
        Withdrawal::Complete
    }

    /// How long it can take to know whether a frame has gone out, if this driver is slow.
    fn send_timeout(&self) -> Option<Duration> {
        None
    }
}

impl dyn CanBus {
    /// Does [`CanBus::withdraw`], and waits for its end. Returns whether no frame is left.
    pub async fn withdraw_all(&self) -> Result<bool, Failure> {
        const LOOK_EVERY: Duration = Duration::from_millis(2);
        const LONGEST: Duration = Duration::from_secs(10);
        self.withdraw();
        let deadline = tokio::time::Instant::now() + LONGEST;
        while tokio::time::Instant::now() < deadline {
            match self.withdrawal() {
                Withdrawal::UnderWay => tokio::time::sleep(LOOK_EVERY).await,
                Withdrawal::Complete => return Ok(true),
                Withdrawal::Forbidden => return Ok(false),
                Withdrawal::Failed(failure) => return Err(failure),
            }
        }
        let interface = self.link().interface.unwrap_or_default();
        Err(Failure::new(
            ErrorType::SendUnconfirmed,
            format!("frames may still be queued on {interface}, which does not answer"),
            "unplug the adapter before the device is switched on",
        ))
    }
}

pub trait UartPort: Send + Sync {
    fn state(&self) -> (PortState, Option<Problem>);

    /// The kernel's driver, and what can be known through it.
    fn sight(&self) -> (Option<String>, PortSight) {
        (None, PortSight::LOSSLESS)
    }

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
