//! A fresh instance of a virtual rig, with its own clock and timeline. It has one thread and never
//! waits, so the same calls give the same events, as fast as they can be computed.

mod bench;
mod calls;
mod fitness;
mod jobs;
mod timeline;

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::EcuState;
use rigd_base::{ErrorType, Failure};
use rigd_bench::lens::Lens;
use rigd_bus::counters::Counters;
use rigd_bus::restbus::Planner;
use rigd_frames::{
    Action, Body, CanFrame, ChannelChange, ChannelValue, Event, MonoTime, Name, Origin, Outcome,
    Seq,
};
use rigd_judge::anchors::{Anchors, Pace};
use rigd_judge::blame::SENDS_LOST;
use rigd_judge::start::StartPoint;
use rigd_rigfile::RigFile;
use rigd_rigfile::routing::Routing;

pub use self::calls::can_simulate;
pub use self::fitness::check as check_fitness;
use self::jobs::Jobs;
use self::timeline::Timeline;
use crate::network::Network;

/// The clock starts at 0, which is also the wall time. A simulation drives nothing real, so it
/// asks for no permission. What is done to it happens at [`Self::now`].
pub struct Simulation<'rig> {
    rig: &'rig RigFile,
    network: Network,
    jobs: Jobs,
    timeline: Timeline,
    /// How many lost frames of each gateway are on the timeline.
    reported_losses: Vec<u64>,
    shared: Arc<Shared>,
}

/// What a call uses while the clock moves on without it.
#[derive(Default)]
struct Shared {
    anchors: Anchors,
    counters: Counters,
    lens: Option<Lens>,
}

impl<'rig> Simulation<'rig> {
    /// It begins in the safe state. A rig that has anything outside this process is refused.
    pub fn new(rig: &'rig RigFile) -> Result<Self, Failure> {
        Self::mutated(rig, None)
    }

    /// With a `lens`, the devices go on as they are, and only seem different.
    pub fn mutated(rig: &'rig RigFile, lens: Option<Lens>) -> Result<Self, Failure> {
        fitness::check(rig)?;
        let mut simulation = Self {
            rig,
            network: Network::default(),
            jobs: Jobs::default(),
            timeline: Timeline::new(lens.clone()),
            reported_losses: vec![0; rig.routings.len()],
            shared: Arc::new(Shared { lens, ..Shared::default() }),
        };
        simulation.begin_test();
        simulation.network.configure(rig);
        for (name, channel) in &rig.channels {
            if let Some(safe) = channel.safe {
                simulation.drive(name, safe);
            }
        }
        for bus in rig.can.keys() {
            simulation.change_restbus(bus, &Planner::as_configured(rig, bus).autostart());
        }
        Ok(simulation)
    }

    pub const fn now(&self) -> MonoTime {
        self.network.now()
    }

    pub const fn network(&self) -> &Network {
        &self.network
    }

    pub fn anchors(&self) -> &Anchors {
        &self.shared.anchors
    }

    /// The position and the time that stand for now.
    pub const fn present(&self) -> StartPoint {
        StartPoint::at(self.end(), self.now())
    }

    /// No time passes between two calls, so a simulation is always in a test that rigd runs.
    pub fn begin_test(&self) {
        self.anchors().begin_test(self.present(), Pace::Runner);
    }

    /// The position that the next event will get.
    pub const fn end(&self) -> Seq {
        self.timeline.end
    }

    /// The events that are kept, in order of time.
    pub fn events(&self) -> &[Event] {
        &self.timeline.events
    }

    pub fn events_from(&self, cursor: Seq) -> &[Event] {
        self.timeline.events_from(cursor)
    }

    /// Removes all but the latest `kept` events. A long run has to do so now and then, or it fills
    /// the memory. A call that looks further back meets a gap.
    pub fn take_events_but(&mut self, kept: usize) -> std::vec::Drain<'_, Event> {
        self.timeline.take_all_but(kept)
    }

    pub fn take_events(&mut self) -> std::vec::Drain<'_, Event> {
        self.take_events_but(0)
    }

    /// When something happens next.
    fn next_due(&self) -> MonoTime {
        self.jobs.next_due().unwrap_or(MonoTime::MAX).min(self.network.next_due())
    }

    pub fn run_until_booted(&mut self) {
        self.run_until(self.now());
        while self.network.ecus().iter().any(|ecu| ecu.state() == EcuState::Booting) {
            self.run_until(self.next_due());
        }
    }

    pub fn run_for(&mut self, duration: Duration) {
        self.run_until(self.now() + duration);
    }

    /// All that is due at `end` itself is done too.
    pub fn run_until(&mut self, end: MonoTime) {
        loop {
            let due = self.jobs.next_due().filter(|&due| due <= end);
            let timeline = &mut self.timeline;
            self.network.advance(due.unwrap_or(end), |time, resource, body| {
                timeline.add(time, resource, body);
            });
            let Some(now) = due else { return self.report_losses() };
            self.run_due_jobs(now);
        }
    }

    /// A test must not blame the device for frames that a gateway has lost.
    fn report_losses(&mut self) {
        for (gateway, reported) in self.network.gateways().iter().zip(&mut self.reported_losses) {
            let (Routing { name, buses, .. }, tally) = (&**gateway.routing(), &gateway.tally);
            let refused = tally.lost - std::mem::replace(reported, tally.lost);
            let Some(summary) = tally.loss(name).filter(|_| refused > 0) else { continue };
            let error_type = ErrorType::SendUnconfirmed.name().into();
            let action = Action {
                tool: SENDS_LOST.to_owned(),
                caller: "simulation".to_owned(),
                arguments: serde_json::json!({"gateway": name, "refused": refused}).to_string(),
                outcome: Outcome::Failed { error_type, summary },
            };
            self.timeline.add(self.network.now(), &buses[1], Body::Action(action.into()));
        }
    }

    /// Sets a channel, and records it with the watched readings that change through it.
    fn drive(&mut self, name: &Name, value: ChannelValue) {
        let watched = self.rig.formulas.iter().filter(|formula| formula.watched);
        let watched = watched.map(|formula| &formula.channel);
        let before = Vec::from_iter(watched.map(|name| (name, self.network.channels().get(name))));
        self.record(name, value, Origin::Rig);
        self.network.set_channel(name, value);
        for (reading, old) in before {
            if let Some(new) = self.network.channels().get(reading).filter(|&new| Some(new) != old)
            {
                self.record(reading, new, Origin::Device);
            }
        }
    }

    fn record(&mut self, name: &Name, value: ChannelValue, origin: Origin) {
        let change = ChannelChange { value, unit: self.rig.channels[name].unit.clone(), origin };
        self.timeline.add(self.now(), name, Body::Channel(change.into()));
    }

    fn write(&mut self, port: &Name, bytes: &[u8]) {
        let answer = match self.rig.uart[port].loopback {
            true => bytes.to_vec(),
            false => self.network.type_in(port, bytes),
        };
        for (bytes, origin) in [(bytes.to_vec(), Origin::Rig), (answer, Origin::Device)] {
            if !bytes.is_empty() {
                self.timeline.add(self.now(), port, Body::Uart { bytes, origin });
            }
        }
    }

    /// Adds an entry to the audit trail. `arguments` is JSON.
    fn audit(&mut self, resource: &Name, tool: &str, arguments: String) {
        let (tool, caller) = (tool.to_owned(), "simulation".to_owned());
        let action = Action { tool, caller, arguments, outcome: Outcome::Allowed };
        self.timeline.add(self.now(), resource, Body::Action(action.into()));
    }
}

/// Puts a frame of the rig's on a bus.
fn send(network: &mut Network, timeline: &mut Timeline, bus: &Name, frame: CanFrame) {
    timeline.add(network.now(), bus, Body::Can { frame, origin: Origin::Rig });
    network.hear(bus, &frame);
}
