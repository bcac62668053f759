//! A Linux CAN interface, followed as it goes down and up, vanishes and returns.

mod counters;
mod monitor;
mod outlet;
mod settings;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use nix::errno::Errno;
use nix::net::if_::if_nametoindex;
use parking_lot::Mutex;
use rigd_api::ops::{BusLink, BusState, Problem, Shortfall};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{CanFrame, GapCause, MonoTime};
use rigd_rigfile::{CanConfig, ReceivePath};
use rigd_timeline::gaps::Outage;
use rigd_timeline::rings::{self, BusErrors};
use rigd_timeline::{Arrivals, Poll, Source};
use rt_core::Receiver;
use rt_core::can::{Options, Received, Sender};
use socketcan::CanInterface;

use self::counters::Counters;
pub use self::monitor::{LinkMonitor, can_interfaces};
use self::outlet::Lender;
pub use self::settings::link_of;
use super::reopener::Reopener;
use super::{CanBus, DriverContext, Outlet, tuning};
use crate::hw::problem::{log_change, problem};

/// The kernel announces changes of a link. This is for error counters, and for a missed message.
const INSPECT_EVERY: Duration = Duration::from_secs(5);
/// How fresh the state is while somebody asks or the bus has errors.
const INSPECT_SOON: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Shared {
    link: BusLink,
    sender: Option<Sender>,
    lender: Arc<Lender>,
    shortfalls: Vec<Shortfall>,
}

struct Bus(Arc<Mutex<Shared>>);

impl CanBus for Bus {
    fn link(&self) -> BusLink {
        self.0.lock().link.clone()
    }

    fn shortfalls(&self) -> Vec<Shortfall> {
        self.0.lock().shortfalls.clone()
    }

    fn outlet(&self) -> Box<dyn Outlet> {
        self.0.lock().lender.outlet()
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        let Shared { link, sender, .. } = &mut *self.0.lock();
        let unavailable = |what: String, remedy: &str| {
            let bus_off = link.state == BusState::BusOff;
            let error_type = if bus_off { ErrorType::BusOff } else { ErrorType::BusUnavailable };
            Err(Failure::new(error_type, what, remedy))
        };
        let interface = link.interface.as_deref().unwrap_or_default();
        match (&link.problem, sender.as_mut()) {
            (Some(Problem { what, remedy }), _) => unavailable(what.clone(), remedy),
            (None, None) => unavailable(format!("{interface} is being opened"), "try again"),
            (None, Some(sender)) => match sender.try_send(frame) {
                Ok(()) => Ok(true),
                Err(Errno::EAGAIN | Errno::ENOBUFS) => Ok(false),
                Err(errno) => unavailable(
                    format!("cannot send on {interface}: {}", errno.desc()),
                    "the interface has just gone down or away; see rig_status",
                ),
            },
        }
    }
}

/// The sockets on one incarnation of the interface.
struct Attached {
    index: u32,
    receiver: Receiver<Received>,
    counters: Counters,
    receive: ReceivePath,
    buffer_frames: usize,
    /// Why the rig file's settings could not be applied.
    unconfigured: Option<String>,
}

struct InterfaceSource {
    config: CanConfig,
    context: DriverContext,
    interface: String,
    shared: Arc<Mutex<Shared>>,
    monitor: LinkMonitor,
    attached: Option<Attached>,
    reopener: Reopener<(Attached, [Sender; 2])>,
    /// Why an interface that exists is not attached.
    unattached: Option<Problem>,
    outage: Outage,
    last_poll: MonoTime,
    inspected: MonoTime,
    /// Whether the state should be looked at again soon.
    unsettled: bool,
}

pub fn open(config: &CanConfig, context: DriverContext) -> (Box<dyn CanBus>, Box<dyn Source>) {
    let shared = Arc::new(Mutex::default());
    let mut source = InterfaceSource {
        interface: config.interface(&context.name).to_owned(),
        config: config.clone(),
        shared: Arc::clone(&shared),
        monitor: LinkMonitor::default(),
        attached: None,
        reopener: Reopener::new(),
        unattached: None,
        outage: Outage::default(),
        last_poll: context.clock.now(),
        inspected: MonoTime::MIN,
        unsettled: true,
        context,
    };
    if let Ok(index) = if_nametoindex(source.interface.as_str()) {
        source.adopt(attach(index, config, &source.context));
    }
    // What our own set-up did to the link is no outage.
    source.monitor = LinkMonitor::open();
    (Box::new(Bus(shared)), Box::new(source))
}

fn attach(
    index: u32,
    config: &CanConfig,
    context: &DriverContext,
) -> Result<(Attached, [Sender; 2]), Problem> {
    let interface = config.interface(&context.name);
    if monitor::is_can(interface) == Some(false) {
        return Err(problem(
            format!("{interface} is not a CAN interface"),
            "set `interface` in the rig file to one that `ip link show type can` lists",
        ));
    }
    let driver_echoes = monitor::has_flag(interface, libc::IFF_ECHO);
    // A controller that does not echo, as slcan, queues frames that a packet ring would then take
    // for a device's.
    let ring_tells_origins = || {
        let details = CanInterface::open_iface(index).details();
        driver_echoes || !details.is_ok_and(|details| settings::has_controller(&details))
    };
    let options = Options {
        packet_ring: config
            .receive
            .map_or_else(ring_tells_origins, |path| path == ReceivePath::PacketRing),
        driver_echoes,
        buffer_frames: config.buffer_frames.unwrap_or(CanConfig::DEFAULT_BUFFER_FRAMES),
        scheduling: context.scheduling,
    };
    let counters = Counters::open(interface, context.clock.now());
    // The sockets come first, so that they see the first frame after the link is brought up.
    let opened =
        rt_core::can::open(&context.name, index, options, &context.clock).map_err(|error| {
            problem(
                format!("cannot open a CAN socket on {interface}: {error}"),
                "`sudo modprobe can_raw`, and check that no sandbox forbids AF_CAN",
            )
        })?;
    let attached = Attached {
        index,
        receiver: opened.receiver,
        counters,
        receive: if opened.packet_ring { ReceivePath::PacketRing } else { ReceivePath::Recvmmsg },
        buffer_frames: opened.buffer_frames,
        unconfigured: settings::apply(&CanInterface::open_iface(index), config).err(),
    };
    Ok((attached, [opened.sender, opened.cyclic_sender]))
}

impl InterfaceSource {
    fn adopt(&mut self, outcome: Result<(Attached, [Sender; 2]), Problem>) {
        match outcome {
            Ok((attached, [sender, cyclic])) => {
                let wanted = self.config.buffer_frames.unwrap_or(CanConfig::DEFAULT_BUFFER_FRAMES);
                let mut shared = self.shared.lock();
                shared.shortfalls =
                    tuning::shortfalls(attached.receiver.refusals(), &self.context, wanted);
                shared.sender = Some(sender);
                shared.lender.replace(Some(cyclic));
                (self.attached, self.unattached) = (Some(attached), None);
            }
            Err(problem) => self.unattached = Some(problem),
        }
    }

    fn detach(&mut self, now: MonoTime, arrivals: &mut Arrivals) {
        let Some(mut attached) = self.attached.take() else { return };
        self.shared.lock().sender = None;
        self.shared.lock().lender.replace(None);
        rings::finish_can(attached.receiver, arrivals);
        attached.counters.check(now, arrivals);
    }

    /// Looks at the interface, and reopens it if it is another than the one that is attached.
    fn inspect(&mut self, now: MonoTime, arrivals: &mut Arrivals) {
        self.inspected = now;
        let index = if_nametoindex(self.interface.as_str()).ok();
        let stale = |attached: &Attached| {
            Some(attached.index) != index || attached.receiver.failure().is_some()
        };
        if self.attached.as_ref().is_some_and(stale) {
            self.detach(now, arrivals);
        }
        let details = index.and_then(|index| CanInterface::open_iface(index).details().ok());
        let mut link = settings::link_of(&self.interface, details.as_ref(), &self.config);
        if let Some(attached) = &self.attached {
            link.receive = Some(attached.receive);
            link.buffer_frames = Some(attached.buffer_frames);
            link.controller_overflows = attached.counters.overflows();
            if let Some((problem, reason)) =
                link.problem.as_mut().zip(attached.unconfigured.as_ref())
            {
                problem.what += &format!(", and rigd could not set it up ({reason})");
            }
        } else if let Some(index) = index {
            // Whoever waits for the bus to be up must not send before it is recorded.
            link.state = BusState::Absent;
            let opening =
                || problem(format!("{} is being opened", self.interface), "wait a moment");
            link.problem = Some(self.unattached.clone().unwrap_or_else(opening));
            if self.reopener.is_due(now) {
                let (config, context) = (self.config.clone(), self.context.clone());
                self.reopener.begin(now, move || attach(index, &config, &context));
            }
        }
        let cause = match self.attached.as_ref().map_or(BusState::Absent, |_| link.state) {
            BusState::Absent => Some(GapCause::Unplugged),
            BusState::Down => Some(GapCause::InterfaceDown),
            BusState::BusOff => Some(GapCause::BusOff),
            _ => None,
        };
        self.outage.set(cause, self.last_poll, now, arrivals);
        self.unsettled =
            link.state == BusState::BusOff || (index.is_some() && self.attached.is_none());
        let mut shared = self.shared.lock();
        log_change(&self.context.name, shared.link.problem.as_ref(), link.problem.as_ref());
        shared.lender.usable.store(link.problem.is_none(), Ordering::SeqCst);
        shared.link = link;
    }
}

impl Source for InterfaceSource {
    fn poll(&mut self, Poll { now, urgent }: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let first = arrivals.len();
        let mut changed = self.reopener.outcome().map(|outcome| self.adopt(outcome)).is_some();
        let (mut complete, mut errors) = (now, BusErrors::default());
        if let Some(attached) = &mut self.attached {
            if urgent {
                attached.receiver.hurry();
            }
            (complete, errors) = rings::drain_can(&mut attached.receiver, arrivals);
            self.unsettled |= errors.any;
            if urgent || attached.counters.is_due(now) {
                changed |= attached.counters.check(now, arrivals);
            }
            changed |= attached.receiver.failure().is_some();
        }
        // Both can be over before the link is looked at, and would then leave no trace.
        let news = self.monitor.news(self.attached.as_ref().map(|attached| attached.index));
        let is_controller = || self.shared.lock().link.state != BusState::Up;
        if let Some(time) = errors.bus_off.filter(|_| is_controller()) {
            self.outage.set(Some(GapCause::BusOff), time, now, arrivals);
            changed = true;
        }
        if news.went_away {
            self.detach(now, arrivals);
        } else if news.went_down {
            self.outage.set(Some(GapCause::InterfaceDown), self.last_poll, now, arrivals);
        }
        let interval = if urgent || self.unsettled { INSPECT_SOON } else { INSPECT_EVERY };
        if changed || news.any || now.since(self.inspected) >= interval {
            self.inspect(now, arrivals);
        }
        self.last_poll = now;
        self.context.ecus.claim(&self.context.name, arrivals, first);
        complete
    }

    fn finish(mut self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals) {
        let first = arrivals.len();
        self.detach(now, arrivals);
        self.outage.set(None, now, now, arrivals);
        self.context.ecus.claim(&self.context.name, arrivals, first);
    }
}
