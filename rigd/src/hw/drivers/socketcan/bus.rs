//! The side of an interface that calls use, and what it shares with the source.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use nix::errno::Errno;
use parking_lot::Mutex;
use rigd_api::ops::{BusLink, BusState, Confirmation, Problem, Shortfall};
use rigd_base::{ErrorType, Failure};
use rigd_bus::echoes::Acknowledgement;
use rigd_frames::{CanFrame, MonoTime};
use rt_core::can::Sender;

use super::backlog::{Backlog, Withdrawing};
use super::outlet::Lender;
use super::reset::NotReset;
use crate::hw::drivers::{CanBus, DriverContext, Outlet, Withdrawal};

#[derive(Default)]
pub struct Shared {
    pub link: BusLink,
    pub sender: Option<Sender>,
    pub lender: Arc<Lender>,
    pub shortfalls: Vec<Shortfall>,
    pub backlog: Backlog,
    /// The source carries this out, and then takes it.
    pub withdrawing: Option<Withdrawing>,
    /// Why the latest withdrawal has left frames behind.
    pub not_withdrawn: Option<NotReset>,
}

impl Shared {
    /// How many frames calls and the transmit thread have queued.
    pub fn queued(&self) -> u64 {
        self.lender.queued.load(SeqCst)
    }

    /// The kernel has emptied the queues.
    pub fn discard(&mut self, now: MonoTime) {
        let queued = self.queued();
        self.backlog.discard(queued, now);
    }
}

pub struct Bus {
    pub shared: Arc<Mutex<Shared>>,
    pub context: DriverContext,
}

impl CanBus for Bus {
    fn link(&self) -> BusLink {
        let shared = self.shared.lock();
        BusLink { unacknowledged: shared.backlog.is_unacknowledged(), ..shared.link.clone() }
    }

    fn shortfalls(&self) -> Vec<Shortfall> {
        self.shared.lock().shortfalls.clone()
    }

    fn outlet(&self) -> Box<dyn Outlet> {
        self.shared.lock().lender.outlet()
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        let Shared { link, sender, lender, .. } = &mut *self.shared.lock();
        let unavailable = |what: String, remedy: &str| {
            let bus_off = link.state == BusState::BusOff;
            let error_type = if bus_off { ErrorType::BusOff } else { ErrorType::BusUnavailable };
            Err(Failure::new(error_type, what, remedy))
        };
        let interface = link.interface.as_deref().unwrap_or_default();
        match (&link.problem, sender.as_mut()) {
            (Some(Problem { what, remedy }), _) => unavailable(what.clone(), remedy),
            (None, None) => unavailable(format!("{interface} is being opened"), "try again"),
            (None, Some(sender)) => match lender.send(sender, frame) {
                Ok(()) => Ok(true),
                Err(Errno::EAGAIN | Errno::ENOBUFS) => Ok(false),
                Err(errno) => unavailable(
                    format!("cannot send on {interface}: {}", errno.desc()),
                    "the interface has just gone down or away; see rig_status",
                ),
            },
        }
    }

    fn acknowledgement(&self, echoed: MonoTime) -> Acknowledgement {
        self.shared.lock().backlog.acknowledgement(echoed)
    }

    fn withdraw(&self) {
        let DriverContext { name, ecus, clock, .. } = &self.context;
        let has_ecus = ecus.use_interface_of(name);
        let mut shared = self.shared.lock();
        let (link, queued) = (&shared.link, shared.queued());
        // Only a controller that echoes can show that it still holds a frame.
        let can_hold = link.state != BusState::Up && link.sees.sends != Confirmation::Queue;
        // The frames of virtual ECUs are not counted, so only errors show that they are stuck.
        let is_used = has_ecus || shared.backlog.is_used(queued);
        let may_hold = can_hold && is_used && shared.sender.is_some();
        shared.not_withdrawn = None;
        if may_hold {
            shared.withdrawing = Some(Withdrawing::new(queued, clock.now()));
        }
    }

    fn withdrawal(&self) -> Withdrawal {
        let shared = self.shared.lock();
        match &shared.not_withdrawn {
            _ if shared.withdrawing.is_some() => Withdrawal::UnderWay,
            None => Withdrawal::Complete,
            Some(NotReset::Forbidden) => Withdrawal::Forbidden,
            Some(NotReset::Failed(reason)) => {
                let interface = shared.link.interface.as_deref().unwrap_or_default();
                let set = format!("sudo ip link set {interface}");
                Withdrawal::Failed(Failure::new(
                    ErrorType::SendUnconfirmed,
                    format!(
                        "frames that nobody has acknowledged are still queued on {interface}, \
                         because rigd cannot reset the link ({reason})"
                    ),
                    format!("`{set} down && {set} up` before the device is switched on"),
                ))
            }
        }
    }
}
