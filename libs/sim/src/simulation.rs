//! A fresh instance of a virtual rig, with its own clock and timeline. It has one thread and never
//! waits, so the same calls give the same events, as fast as they can be computed.

mod calls;
mod faults;
mod fitness;

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_api::catalog::FoundMessage;
use rigd_api::diagnosis::Heard;
use rigd_api::ops::{EcuState, JobId};
use rigd_api::rig::RigFile;
use rigd_api::uds::service;
use rigd_base::{ErrorType, Failure, suggest};
use rigd_bench::lens::Lens;
use rigd_bus::cyclic::{Cyclic, Level};
use rigd_bus::protect::NextCounters;
use rigd_bus::restbus::{Planner, Wanted};
use rigd_diag::{Exchange, Outcome};
use rigd_frames::{
    Body, CanFrame, CanId, ChannelChange, ChannelValue, Event, MonoTime, Name, Origin, Seq,
    WallOffset,
};
use rigd_signals::Setting;

pub use self::calls::is_simulated;
use self::faults::Applied;
pub use self::fitness::check as check_fitness;
use crate::network::Network;

/// Its clock starts at 0, which is also its wall time. It drives nothing real, so it asks for no
/// permission. What is done to it happens at [`Self::now`].
pub struct Simulation<'a> {
    rig: &'a RigFile,
    network: Network,
    restbus: Vec<(Name, Cyclic)>,
    faults: Vec<Applied>,
    /// When each ECU whose session is kept alive gets its next tester-present.
    sessions: BTreeMap<Name, MonoTime>,
    counters: NextCounters,
    last_job: u64,
    timeline: Timeline,
}

#[derive(Default)]
struct Timeline {
    events: Vec<Event>,
    next: Seq,
    /// It is nobody's recording, so a mutation can apply as events are added.
    lens: Option<Lens>,
}

impl Timeline {
    fn add(&mut self, time: MonoTime, resource: &Name, body: Body) {
        let (wall_offset, resource) = (WallOffset::default(), resource.clone());
        let mut event = Event { seq: self.next, time, wall_offset, resource, body };
        if self.lens.as_mut().is_none_or(|lens| lens.see(&mut event)) {
            self.next = event.end();
            self.events.push(event);
        }
    }
}

fn find<'a, T>(
    noun: &str,
    name: &str,
    all: &'a BTreeMap<Name, T>,
) -> Result<(&'a Name, &'a T), Failure> {
    all.get_key_value(name).ok_or_else(|| {
        let guess = suggest::did_you_mean(name, all.keys().map(|name| &**name));
        let summary = format!("the rig has no {noun} `{name}`{guess}");
        Failure::new(ErrorType::UnknownResource, summary, "see the rig file")
    })
}

impl<'a> Simulation<'a> {
    /// It begins in the safe state. A rig that has anything outside this process is refused.
    pub fn new(rig: &'a RigFile) -> Result<Self, Failure> {
        fitness::check(rig)?;
        let (network, restbus, faults, sessions, counters, last_job, timeline) = Default::default();
        let mut simulation =
            Self { rig, network, restbus, faults, sessions, counters, last_job, timeline };
        simulation.network.configure(rig);
        for (name, safe) in rig.channels.iter().filter_map(|(name, it)| Some((name, it.safe?))) {
            simulation.drive(name, safe);
        }
        Ok(simulation)
    }

    /// The devices go on as they are, and only seem different.
    pub fn look_through(&mut self, lens: Lens) {
        self.timeline.lens = Some(lens);
    }

    pub const fn now(&self) -> MonoTime {
        self.network.now()
    }

    pub const fn network(&self) -> &Network {
        &self.network
    }

    /// The position that the next event will get.
    pub const fn end(&self) -> Seq {
        self.timeline.next
    }

    /// When something happens next.
    pub fn next_due(&self) -> MonoTime {
        self.own_next_due().unwrap_or(MonoTime::MAX).min(self.network.next_due())
    }

    fn own_next_due(&self) -> Option<MonoTime> {
        let sends = self.restbus.iter().map(|(_, sender)| sender.next_due());
        sends
            .chain(self.faults.iter().map(|it| it.until))
            .chain(self.sessions.values().copied())
            .min()
    }

    const fn new_job(&mut self) -> JobId {
        self.last_job += 1;
        JobId(self.last_job)
    }

    pub fn run_until_booted(&mut self) {
        self.run_until(self.now());
        while self.network.ecus().iter().any(|ecu| ecu.state() == EcuState::Booting) {
            self.run_until(self.next_due());
        }
    }

    /// Those that have not been taken, in order of time.
    pub fn events(&self) -> &[Event] {
        &self.timeline.events
    }

    /// A long run has to take them now and then, or it fills the memory.
    pub fn take_events(&mut self) -> std::vec::Drain<'_, Event> {
        self.timeline.events.drain(..)
    }

    pub fn run_for(&mut self, duration: Duration) {
        self.run_until(self.now() + duration);
    }

    /// All that is due at `end` itself is done too.
    pub fn run_until(&mut self, end: MonoTime) {
        loop {
            let due = self.own_next_due().filter(|&due| due <= end);
            let timeline = &mut self.timeline;
            self.network.advance(due.unwrap_or(end), |time, to, body| timeline.add(time, to, body));
            let Some(now) = due else { return };
            self.end_faults(|fault| fault.until <= now);
            for (bus, sender) in self.restbus.iter_mut().filter(|(_, it)| it.next_due() <= now) {
                if let Some(frame) = sender.take_due(now) {
                    self.timeline.add(now, bus, Body::Can { frame, origin: Origin::Rig });
                    self.network.hear(bus, &frame);
                }
            }
            self.keep_sessions(now);
        }
    }

    fn keep_sessions(&mut self, now: MonoTime) {
        for (ecu, due) in self.sessions.iter_mut().filter(|(_, due)| **due <= now) {
            let config = &self.rig.uds[ecu];
            *due = now + config.tester_present.0;
            let mut exchange =
                Exchange::new(config, &[service::TESTER_PRESENT, 0], now, config.p2.0);
            if let Some((bus, frame)) = config.bus.as_ref().zip(exchange.poll(now)) {
                self.timeline.add(now, bus, Body::Can { frame, origin: Origin::Rig });
                self.network.hear(bus, &frame);
            }
        }
    }

    pub fn send(&mut self, bus: &str, frame: CanFrame) -> Result<(), Failure> {
        let (bus, _) = find("bus", bus, &self.rig.can)?;
        self.timeline.add(self.now(), bus, Body::Can { frame, origin: Origin::Rig });
        self.network.hear(bus, &frame);
        Ok(())
    }

    pub fn write(&mut self, port: &str, bytes: &[u8]) -> Result<(), Failure> {
        let (port, config) = find("port", port, &self.rig.uart)?;
        let answer =
            if config.loopback { bytes.to_vec() } else { self.network.type_in(port, bytes) };
        for (bytes, origin) in [(bytes.to_vec(), Origin::Rig), (answer, Origin::Device)] {
            if !bytes.is_empty() {
                self.timeline.add(self.now(), port, Body::Uart { bytes, origin });
            }
        }
        Ok(())
    }

    /// A channel that a fault holds gets the value when that ends.
    pub fn set_channel(&mut self, channel: &str, value: ChannelValue) -> Result<(), Failure> {
        let (name, channel) = find("channel", channel, &self.rig.channels)?;
        let value = channel.admit(value)?;
        match self.faults.iter_mut().find_map(|fault| fault.restores(name)) {
            Some(restore) => *restore = value,
            None => self.drive(name, value),
        }
        Ok(())
    }

    fn drive(&mut self, name: &Name, value: ChannelValue) {
        let watched = self.rig.formulas.iter().filter(|it| it.watched).map(|it| &it.channel);
        let before = Vec::from_iter(watched.map(|it| (it, self.network.channels().get(it))));
        self.record(name, value, Origin::Rig);
        self.network.set_channel(name, value);
        for (reading, was) in before {
            if let Some(now) = self.network.channels().get(reading).filter(|&it| Some(it) != was) {
                self.record(reading, now, Origin::Device);
            }
        }
    }

    fn record(&mut self, name: &Name, value: ChannelValue, origin: Origin) {
        let change = ChannelChange { value, unit: self.rig.channels[name].unit.clone(), origin };
        self.timeline.add(self.now(), name, Body::Channel(change.into()));
    }

    /// Sends `message` from now on, at `period` or else its cycle time. Gives its sender.
    pub fn start(
        &mut self,
        message: &str,
        period: Option<Duration>,
    ) -> Result<&mut Cyclic, Failure> {
        let found = self.rig.catalog.message(None, message)?;
        self.sender_started(found, period)
    }

    /// Starts its message if need be. For a wave, use the sender that [`Self::start`] gives.
    pub fn set_signal(&mut self, signal: &str, value: Setting<'_>) -> Result<(), Failure> {
        let found = self.rig.catalog.signal(None, signal)?;
        let bits = found.signal.bits_for(value);
        let bits = bits.map_err(|why| Failure::invalid_argument(why.to_string(), "see the DBC"))?;
        self.sender_started(found.owner, None)?.set(found.index, Level::Bits(bits));
        Ok(())
    }

    fn position_of(&self, bus: &Name, id: CanId) -> Option<usize> {
        self.restbus.iter().position(|(on, sender)| on == bus && sender.message().id == id)
    }

    fn sender_started(
        &mut self,
        found: FoundMessage<'a>,
        period: Option<Duration>,
    ) -> Result<&mut Cyclic, Failure> {
        let plan = self.planner(found.bus).single(found, period)?;
        let index = self.apply(found.bus, &plan.wanted[0]);
        Ok(&mut self.restbus[index].1)
    }

    fn planner(&self, bus: &'a Name) -> Planner<'a> {
        Planner { rig: self.rig, bus, carries_fd: self.rig.can[bus].wants_fd() != Some(false) }
    }

    /// Returns the place of its sender in the restbus.
    fn apply(&mut self, bus: &Name, wanted: &Wanted<'_>) -> usize {
        let Some(index) = self.position_of(bus, wanted.message.id) else {
            self.restbus.push((bus.clone(), wanted.sender(self.now())));
            return self.restbus.len() - 1;
        };
        let (_, sender) = &mut self.restbus[index];
        if wanted.period_is_given {
            sender.set_period(wanted.period, self.network.now());
        }
        wanted.levels.iter().for_each(|(signal, level)| sender.set(*signal, level.clone()));
        index
    }

    /// Sends a UDS request, and runs until it has an outcome or `limit` has passed.
    pub fn request(&mut self, ecu: &str, data: &[u8], limit: Duration) -> Result<Outcome, Failure> {
        self.exchange(ecu, data, limit).map(|heard| heard.outcome)
    }

    fn exchange(&mut self, ecu: &str, data: &[u8], limit: Duration) -> Result<Heard, Failure> {
        let (_, config) = find("ECU with UDS", ecu, &self.rig.uds)?;
        let bus = config.bus.as_deref().unwrap_or_default();
        if data.is_empty() {
            return Err(Failure::invalid_argument("the request is empty", "begin with a service"));
        }
        let mut exchange = Exchange::new(config, data, self.now(), limit);
        loop {
            while let Some(frame) = exchange.poll(self.now()) {
                self.send(bus, frame)?;
                exchange.confirm(self.now());
            }
            if let Some(outcome) = exchange.outcome() {
                return Ok(Heard::of(&exchange, outcome.clone(), Vec::new()));
            }
            let seen = self.events().len();
            self.run_until(exchange.next_due().min(self.network.next_due()));
            for event in self.events()[seen..].iter().filter(|event| &*event.resource == bus) {
                if let Body::Can { frame, .. } = &event.body {
                    exchange.receive(frame, event.time);
                }
            }
        }
    }
}
