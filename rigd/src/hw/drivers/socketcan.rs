//! A Linux CAN interface, followed as it goes down and up, vanishes and returns.

mod attached;
mod backlog;
mod bus;
mod counters;
mod flood;
mod identity;
mod link;
mod monitor;
mod outlet;
mod reset;
mod settings;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use nix::net::if_::if_nametoindex;
use parking_lot::Mutex;
use rigd_api::ops::{BusState, Problem};
use rigd_bus::echoes::Acknowledgement;
use rigd_frames::{GapCause, MonoTime};
use rigd_rigfile::CanConfig;
use rigd_timeline::gaps::Outage;
use rigd_timeline::rings::{self, BusErrors};
use rigd_timeline::{Arrivals, Poll, Source};
use rt_core::can::Sender;
use socketcan::CanInterface;

use self::attached::{Attached, Attempt, attach};
use self::bus::{Bus, Shared};
use self::flood::Flood;
pub use self::link::link_of;
pub use self::monitor::{LinkMonitor, can_interfaces};
use self::reset::{LinkReset, NotReset};
use super::kernel::Recovery;
use super::reopener::Reopener;
use super::{CanBus, DriverContext, tuning};
use crate::hw::problem::{log_change, problem};

/// The kernel announces changes of a link. This is for error counters, and for a missed message.
const INSPECT_EVERY: Duration = Duration::from_secs(5);
/// How fresh the state is while somebody asks or the bus has errors.
const INSPECT_SOON: Duration = Duration::from_millis(100);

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
    flood: Flood,
    reset: Option<LinkReset>,
    /// The delay after which rigd ends a bus-off, where the kernel does not.
    restart_delay: Option<Duration>,
    bus_off_since: Option<MonoTime>,
    last_poll: MonoTime,
    inspected: MonoTime,
    /// Whether the state should be looked at again soon.
    unsettled: bool,
}

pub fn open(config: &CanConfig, context: DriverContext) -> (Box<dyn CanBus>, Box<dyn Source>) {
    let shared = Arc::new(Mutex::default());
    let bus = Bus { shared: Arc::clone(&shared), context: context.clone() };
    let mut source = InterfaceSource {
        interface: config.interface(&context.name).to_owned(),
        config: config.clone(),
        shared,
        monitor: LinkMonitor::default(),
        attached: None,
        reopener: Reopener::new(),
        unattached: None,
        outage: Outage::default(),
        flood: Flood::default(),
        reset: None,
        restart_delay: None,
        bus_off_since: None,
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
    (Box::new(bus), Box::new(source))
}

impl InterfaceSource {
    fn adopt(&mut self, outcome: Attempt) {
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
        let mut shared = self.shared.lock();
        (shared.sender, shared.withdrawing) = (None, None);
        shared.lender.replace(None);
        shared.discard(now);
        drop(shared);
        let first = arrivals.len();
        rings::finish_can(attached.receiver, arrivals);
        self.flood.thin_out(arrivals, first);
        self.flood.finish(now, arrivals);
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
        let (interface, details, config) = (&self.interface, details.as_ref(), &self.config);
        let mut link = match &self.attached {
            Some(attached) => link::described(interface, details, &attached.identity, config),
            None => link_of(interface, details, config),
        };
        if let Some(attached) = &self.attached {
            attached.describe(&mut link);
            let delay =
                details.and_then(|found| link::restart_by_reset(found, &attached.identity, config));
            self.restart_delay = delay.map(|ms| Duration::from_millis(ms.into()));
        } else if let Some(index) = index {
            // Whoever waits for the bus to be up must not send before it is recorded.
            link.state = BusState::Absent;
            let opening = || problem(format!("{interface} is being opened"), "wait a moment");
            link.problem = Some(self.unattached.clone().unwrap_or_else(opening));
            if self.reopener.is_due(now) {
                let (config, context) = (config.clone(), self.context.clone());
                self.reopener.begin(now, move || attach(index, &config, &context));
            }
        }
        let cause = match self.attached.as_ref().map_or(BusState::Absent, |_| link.state) {
            BusState::Absent => Some(GapCause::Unplugged),
            BusState::Down => Some(GapCause::InterfaceDown),
            BusState::BusOff => Some(GapCause::BusOff),
            _ => None,
        };
        if cause == Some(GapCause::BusOff) {
            self.bus_off_since.get_or_insert(now);
        }
        self.outage.set(cause, self.last_poll, now, arrivals);
        self.unsettled =
            link.state == BusState::BusOff || (index.is_some() && self.attached.is_none());
        link.merged_error_frames = self.flood.merged;
        let mut shared = self.shared.lock();
        log_change(&self.context.name, shared.link.problem.as_ref(), link.problem.as_ref());
        for new in link.warnings.iter().filter(|new| !shared.link.warnings.contains(new)) {
            log_change(&self.context.name, None, Some(new));
        }
        shared.lender.usable.store(link.problem.is_none(), Ordering::SeqCst);
        shared.backlog.describe(link.sees.sends, link.bitrate);
        shared.link = link;
    }

    /// Returns the time before which nothing more will come, and what error frames there were.
    fn receive(&mut self, poll: Poll, arrivals: &mut Arrivals) -> (MonoTime, BusErrors) {
        let Some(attached) = &mut self.attached else { return (poll.now, BusErrors::default()) };
        if poll.urgent {
            attached.receiver.hurry();
        }
        let first = arrivals.len();
        let (complete, errors) = rings::drain_can(&mut attached.receiver, arrivals);
        let mut shared = self.shared.lock();
        if attached.identity.has_controller {
            let queued = shared.queued();
            shared.backlog.observe(arrivals.range(first..), queued, complete);
        }
        if errors.any {
            self.flood.thin_out(arrivals, first);
            shared.link.merged_error_frames = self.flood.merged;
        }
        self.flood.report(poll, complete, arrivals);
        (complete, errors)
    }

    /// Returns why the link is to be reset now, if it is.
    fn reason_to_reset(&mut self, now: MonoTime) -> Option<&'static str> {
        let recovery = self.attached.as_ref()?.identity.traits.recovery;
        let shared = &mut *self.shared.lock();
        let delay = self.restart_delay;
        let is_due = |since: &mut MonoTime| now.since(*since) >= delay.unwrap_or_default();
        if self.bus_off_since.take_if(is_due).is_some()
            && delay.is_some()
            && (shared.link.state == BusState::BusOff || recovery == Recovery::LinkReset)
        {
            return Some("to rejoin the bus after a bus-off");
        }
        if shared.link.state == BusState::BusOff && shared.link.restart_ms == Some(0) {
            // The controller is meant to stay off, and whatever restarts it discards its frames.
            shared.withdrawing = None;
        }
        match shared.backlog.outlook(shared.withdrawing.as_mut()?) {
            Acknowledgement::Missing => return Some("to discard frames that nobody acknowledges"),
            Acknowledgement::Given => shared.withdrawing = None,
            Acknowledgement::Awaited => {}
        }
        None
    }

    fn begin_reset(&mut self, reason: &str, now: MonoTime, arrivals: &mut Arrivals) {
        let Some(Attached { index, discarded, .. }) = &self.attached else { return };
        // A frame that is queued now would be discarded with the old ones.
        self.shared.lock().lender.held.store(true, Ordering::SeqCst);
        let clock = self.context.clock.clone();
        match LinkReset::begin(*index, &self.config, discarded.clone(), clock) {
            Ok(reset) => {
                let resource = &*self.context.name;
                log::info!(resource; "{resource}: resetting {} {reason}", self.interface);
                self.outage.set(Some(GapCause::InterfaceDown), now, now, arrivals);
                self.reset = Some(reset);
            }
            Err(refusal) => self.end_reset(Err(refusal)),
        }
    }

    fn end_reset(&self, outcome: Result<(), NotReset>) {
        let mut shared = self.shared.lock();
        if outcome.is_ok() {
            shared.discard(
                self.attached.as_ref().map_or(MonoTime::MIN, |attached| attached.discarded.get()),
            );
        }
        if shared.withdrawing.take().is_some() {
            shared.not_withdrawn = outcome.err();
        }
        shared.lender.held.store(false, Ordering::SeqCst);
    }
}

impl Source for InterfaceSource {
    fn poll(&mut self, poll: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let (Poll { now, urgent }, first) = (poll, arrivals.len());
        let mut changed = self.reopener.outcome().map(|outcome| self.adopt(outcome)).is_some();
        let ended_reset = self.reset.take_if(|reset| reset.is_finished()).map(LinkReset::finish);
        let (complete, errors) = self.receive(poll, arrivals);
        self.unsettled |= errors.any;
        if let Some(attached) = &mut self.attached {
            if urgent || attached.counters.is_due(now) {
                changed |= attached.counters.check(now, arrivals);
            }
            changed |= attached.receiver.failure().is_some();
        }
        // While the link is being reset, its state is no news, and asking for it would block.
        if self.reset.is_none() {
            // Both can be over before the link is looked at, and would then leave no trace.
            let news = self.monitor.news(self.attached.as_ref().map(|attached| attached.index));
            let is_controller = self.shared.lock().link.state != BusState::Up;
            if let Some(time) = errors.bus_off.filter(|_| is_controller) {
                self.outage.set(Some(GapCause::BusOff), time, now, arrivals);
                self.bus_off_since.get_or_insert(time);
                changed = true;
            }
            if news.went_away {
                self.detach(now, arrivals);
            } else if news.went_down {
                self.outage.set(Some(GapCause::InterfaceDown), self.last_poll, now, arrivals);
                self.shared.lock().discard(now);
            }
            changed |= news.any || ended_reset.is_some();
            let interval = if urgent || self.unsettled { INSPECT_SOON } else { INSPECT_EVERY };
            if changed || now.since(self.inspected) >= interval {
                self.inspect(now, arrivals);
            }
            if let Some(outcome) = ended_reset {
                self.end_reset(outcome);
            } else if let Some(reason) = self.reason_to_reset(now) {
                self.begin_reset(reason, now, arrivals);
            }
        }
        self.last_poll = now;
        self.context.ecus.claim(&self.context.name, arrivals, first);
        complete
    }

    fn finish(mut self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals) {
        // The process may end next, and must not leave the link down.
        if let Some(reset) = self.reset.take() {
            self.end_reset(reset.finish());
        }
        let first = arrivals.len();
        self.detach(now, arrivals);
        self.outage.set(None, now, now, arrivals);
        self.context.ecus.claim(&self.context.name, arrivals, first);
    }
}
