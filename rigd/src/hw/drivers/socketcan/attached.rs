//! Opening the sockets on an interface, and setting it up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rigd_api::ops::{BusLink, Confirmation, Problem, Timestamps};
use rigd_rigfile::{CanConfig, ReceivePath};
use rt_core::can::{Options, Received, Sender, interface};
use rt_core::{Receiver, SharedTime};
use socketcan::CanInterface;

use super::counters::Counters;
use super::identity::Identity;
use super::{monitor, settings};
use crate::hw::drivers::DriverContext;
use crate::hw::drivers::kernel::{Recovery, Stamps};
use crate::hw::problem::problem;

/// The sockets on one incarnation of the interface.
pub struct Attached {
    pub index: u32,
    pub identity: Identity,
    pub receiver: Receiver<Received>,
    pub counters: Counters,
    pub discarded: SharedTime,
    receive: ReceivePath,
    buffer_frames: usize,
    /// Older drivers stamp frames without saying so, and then only a frame shows it.
    promises_stamps: bool,
    has_stamps: Arc<AtomicBool>,
    /// Why the rig file's settings could not be applied.
    unconfigured: Option<String>,
}

/// One sender is for calls, and the other for the transmit thread.
pub type Attempt = Result<(Attached, [Sender; 2]), Problem>;

pub fn attach(index: u32, config: &CanConfig, context: &DriverContext) -> Attempt {
    let name = config.interface(&context.name);
    if monitor::is_can(name) == Some(false) {
        return Err(problem(
            format!("{name} is not a CAN interface"),
            "set `interface` in the rig file to one that `ip link show type can` lists",
        ));
    }
    let netlink = CanInterface::open_iface(index);
    let identity = Identity::of(name, netlink.details().ok().as_ref());
    let traits = identity.traits;
    let path = config.receive.or(context.requires_ring.then_some(ReceivePath::PacketRing));
    let promises_stamps = path != Some(ReceivePath::PacketRing)
        && (interface::has_controller_stamps(name)
            || (traits.stamps == Stamps::OnRequest && interface::request_controller_stamps(name)));
    // A packet ring has no controller's stamps. And on a driver that does not echo, it would take
    // another program's queued frame for a device's.
    let ring_serves =
        !promises_stamps && traits.stamps != Stamps::Unasked && traits.sends != Confirmation::Queue;
    let options = Options {
        packet_ring: path.map_or(ring_serves, |path| path == ReceivePath::PacketRing),
        driver_echoes: identity.echoes,
        restart_discards: identity.has_controller && traits.recovery != Recovery::Firmware,
        buffer_frames: config.buffer_frames.unwrap_or(CanConfig::DEFAULT_BUFFER_FRAMES),
        scheduling: context.scheduling,
    };
    let counters = Counters::open(name, context.clock.now());
    // The sockets come first, so that they see the first frame after the link is brought up.
    let opened =
        rt_core::can::open(&context.name, index, options, &context.clock).map_err(|error| {
            problem(
                format!("cannot open a CAN socket on {name}: {error}"),
                "`sudo modprobe can_raw`, and check that no sandbox forbids AF_CAN",
            )
        })?;
    let attached = Attached {
        index,
        receiver: opened.receiver,
        counters,
        discarded: opened.discarded,
        receive: if opened.packet_ring { ReceivePath::PacketRing } else { ReceivePath::Recvmmsg },
        buffer_frames: opened.buffer_frames,
        promises_stamps,
        has_stamps: opened.controller_stamps,
        unconfigured: settings::apply(&netlink, &identity, config).err(),
        identity,
    };
    Ok((attached, [opened.sender, opened.cyclic_sender]))
}

impl Attached {
    /// Adds to what netlink says of the interface.
    pub fn describe(&self, link: &mut BusLink) {
        link.receive = Some(self.receive);
        link.buffer_frames = Some(self.buffer_frames);
        link.controller_overflows = self.counters.overflows();
        if self.promises_stamps || self.has_stamps.load(Ordering::Relaxed) {
            link.sees.timestamps = Timestamps::Controller;
        }
        if let Some((problem, reason)) = link.problem.as_mut().zip(self.unconfigured.as_ref()) {
            problem.what += &format!(", and rigd could not set it up ({reason})");
        }
    }
}
