//! What goes on in a simulation after the call that started it: the restbus, faults, and sessions
//! that are kept alive.

use std::collections::BTreeMap;

use rigd_api::ops::faults::already_held;
use rigd_api::ops::{FaultClear, FaultInject, JobId, JobKind, JobStatus, MessageFault, Operation};
use rigd_base::Failure;
use rigd_bench::handlers::uds::MOST_MISSES;
use rigd_bench::{ChannelHold, DeviceFaults, JobInfo, MessageDisturbance};
use rigd_bus::cyclic::Cyclic;
use rigd_bus::fault::Fault;
use rigd_bus::restbus::PlannedMessage;
use rigd_diag::Exchange;
use rigd_diag::uds::service;
use rigd_frames::{CanId, ChannelValue, Event, MonoTime, Name, Seq};
use serde_json::json;

use super::{Simulation, send};

#[derive(Default)]
pub struct Jobs {
    last_id: u64,
    pub restbus: Vec<RestbusMessage>,
    faults: Vec<ActiveFault>,
    /// The sessions that are kept alive, by the ECU's name.
    pub sessions: BTreeMap<Name, Session>,
}

pub struct RestbusMessage {
    pub job: JobId,
    pub bus: Name,
    pub sender: Cyclic,
}

struct ActiveFault {
    job: JobId,
    until: MonoTime,
    /// A bus or a channel.
    resource: Name,
    applied: Applied,
}

enum Applied {
    OnMessage { fault: MessageFault, id: CanId },
    OnChannel { fault: Name, restore: ChannelValue },
}

pub struct Session {
    pub job: JobId,
    /// When the next tester-present goes out. `None` in the middle of a request.
    pub due: Option<MonoTime>,
    /// The position of the tester-present whose answer has not been looked for yet.
    asked: Option<Seq>,
    /// How many in a row have gone unanswered.
    misses: u32,
}

impl Session {
    pub const fn paused(job: JobId) -> Self {
        Self { job, due: None, asked: None, misses: 0 }
    }
}

impl RestbusMessage {
    pub fn is(&self, bus: &Name, id: CanId) -> bool {
        self.sender.message().id == id && self.bus == *bus
    }
}

impl Jobs {
    pub const fn new_id(&mut self) -> JobId {
        self.last_id += 1;
        JobId(self.last_id)
    }

    pub fn next_due(&self) -> Option<MonoTime> {
        let sends = self.restbus.iter().map(|message| message.sender.next_due());
        let fault_ends = self.faults.iter().map(|fault| fault.until);
        let tester_presents = self.sessions.values().filter_map(|session| session.due);
        sends.chain(fault_ends).chain(tester_presents).min()
    }

    /// The fault that holds `channel`, and what the channel goes back to.
    fn hold_on(&mut self, channel: &Name) -> Option<(&Name, &mut ChannelValue)> {
        let active = self.faults.iter_mut().find(|active| active.resource == *channel)?;
        let Applied::OnChannel { fault, restore } = &mut active.applied else { return None };
        Some((fault, restore))
    }

    fn infos(&self) -> Vec<JobInfo> {
        let info = |id, kind, on: &Name, fault| JobInfo { id, kind, resource: on.clone(), fault };
        let mut jobs = Vec::new();
        for message in &self.restbus {
            jobs.push(info(message.job, JobKind::Restbus, &message.bus, None));
        }
        for (ecu, session) in &self.sessions {
            jobs.push(info(session.job, JobKind::TesterPresent, ecu, None));
        }
        for active in &self.faults {
            if let Applied::OnMessage { fault, .. } = active.applied {
                jobs.push(info(active.job, JobKind::Fault, &active.resource, Some(fault)));
            }
        }
        jobs
    }
}

impl Simulation<'_> {
    pub(super) fn run_due_jobs(&mut self, now: MonoTime) {
        self.end_faults(|fault| fault.until <= now);
        for RestbusMessage { bus, sender, .. } in &mut self.jobs.restbus {
            if sender.next_due() <= now
                && let Some(frame) = sender.take_due(now)
            {
                send(&mut self.network, &mut self.timeline, bus, frame);
            }
        }
        self.jobs.sessions.retain(|ecu, session| {
            if session.due.is_none_or(|due| due > now) {
                return true;
            }
            let config = &self.rig.uds[ecu];
            let Some(bus) = &config.bus else { return false };
            if let Some(asked) = session.asked.replace(self.timeline.end) {
                let [_, response_id] = config.ids();
                let is_answer = |event: &Event| {
                    event.resource == *bus && event.pdu().is_some_and(|pdu| pdu.id == response_id)
                };
                let has_answered = self.timeline.events_from(asked).iter().any(is_answer);
                session.misses = if has_answered { 0 } else { session.misses + 1 };
            }
            if session.misses == MOST_MISSES {
                return false;
            }
            session.due = Some(now + config.tester_present.0);
            let request = [service::TESTER_PRESENT, 0];
            if let Some(frame) = Exchange::new(config, &request, now, config.p2.0).poll(now) {
                send(&mut self.network, &mut self.timeline, bus, frame);
            }
            true
        });
    }

    /// Starts those of `messages` that are not being sent as one job, and changes the others.
    pub(super) fn change_restbus(
        &mut self,
        bus: &Name,
        messages: &[PlannedMessage<'_>],
    ) -> Option<JobId> {
        let (now, jobs) = (self.now(), &mut self.jobs);
        let (mut started, mut changed) = (None, None);
        for planned in messages {
            match jobs.restbus.iter_mut().find(|message| message.is(bus, planned.message.id)) {
                Some(RestbusMessage { job, sender, .. }) => {
                    changed.get_or_insert(*job);
                    planned.change().apply_to(sender, now);
                }
                None => {
                    let job = *started.get_or_insert_with(|| jobs.new_id());
                    let sender = planned.sender(now);
                    jobs.restbus.push(RestbusMessage { job, bus: bus.clone(), sender });
                }
            }
        }
        // No time passes between two calls, so the next event would take the place of this one.
        if messages.iter().any(PlannedMessage::is_event) {
            self.run_until(now);
        }
        started.or(changed)
    }

    pub(super) fn resume_sessions(&mut self) {
        let now = self.now();
        for (ecu, session) in &mut self.jobs.sessions {
            session.due.get_or_insert_with(|| now + self.rig.uds[ecu].tester_present.0);
        }
    }

    pub(super) fn stop_jobs(&mut self, is_chosen: &dyn Fn(JobInfo) -> bool) -> Vec<JobId> {
        let chosen = self.jobs.infos().into_iter().filter(|job| is_chosen(job.clone()));
        let mut ids = Vec::from_iter(chosen.map(|job| job.id));
        ids.sort();
        ids.dedup();
        self.end_faults(|fault| ids.contains(&fault.job));
        self.jobs.sessions.retain(|_, session| !ids.contains(&session.job));
        self.stop_sending(|message| ids.contains(&message.job));
        ids
    }

    /// The faults on a message end with it.
    pub(super) fn stop_sending(&mut self, is_chosen: impl Fn(&RestbusMessage) -> bool) {
        let stopped =
            Vec::from_iter(self.jobs.restbus.extract_if(.., |message| is_chosen(message)));
        self.end_faults(|active| {
            let Applied::OnMessage { id, .. } = active.applied else { return false };
            stopped.iter().any(|message| message.is(&active.resource, id))
        });
    }

    /// What sends the message for the restbus or for a virtual ECU.
    fn sender(&mut self, bus: &Name, id: CanId) -> Option<&mut Cyclic> {
        match self.jobs.restbus.iter_mut().find(|message| message.is(bus, id)) {
            Some(message) => Some(&mut message.sender),
            None => self.network.sender(bus, id),
        }
    }

    pub(super) fn disturb(&mut self, order: MessageDisturbance<'_>) -> Result<JobId, Failure> {
        let MessageDisturbance { fault, found, effect, duration, .. } = order;
        let (bus, id) = (found.bus, found.message.id);
        let (job, until) = (self.jobs.new_id(), self.now() + duration);
        let (rig, injected) = (self.rig, Fault { job, effect, until });
        if let Some(sender) = self.sender(bus, id) {
            sender.inject(injected);
        } else if rig.gateways_passing(bus, id).next().is_some() {
            self.network.gateways_mut().iter_mut().for_each(|it| it.inject(rig, found, injected));
        } else {
            return Err(order.not_being_sent());
        }
        let applied = Applied::OnMessage { fault, id };
        let arguments = json!({"fault": fault.name(), "message": found.message.name});
        self.begin_fault(ActiveFault { job, until, resource: bus.clone(), applied }, arguments);
        Ok(job)
    }

    /// A channel that a fault holds gets the value when that ends.
    pub(super) fn set_channel(&mut self, name: &Name, value: ChannelValue) {
        match self.jobs.hold_on(name) {
            Some((_, restore)) => *restore = value,
            None => self.drive(name, value),
        }
    }

    pub(super) fn hold_channel(&mut self, hold: ChannelHold<'_>) -> Result<JobId, Failure> {
        let ChannelHold { fault, channel, value, restore, duration } = hold;
        if let Some((earlier, _)) = self.jobs.hold_on(channel) {
            return Err(already_held(channel, earlier));
        }
        let arguments = json!({"fault": fault, "channel": channel, "value": value.to_string()});
        let applied = Applied::OnChannel { fault: fault.clone(), restore };
        let (job, until) = (self.jobs.new_id(), self.now() + duration);
        self.begin_fault(ActiveFault { job, until, resource: channel.clone(), applied }, arguments);
        self.drive(channel, value);
        Ok(job)
    }

    pub(super) fn held_channels(&self) -> Vec<JobStatus> {
        let describe = |active: &ActiveFault| {
            let Applied::OnChannel { fault, .. } = &active.applied else { return None };
            let channel = &self.rig.channels[&active.resource];
            Some(JobStatus {
                id: active.job,
                kind: JobKind::Fault,
                resource: channel.device.clone(),
                name: fault.to_string(),
                channel: channel.part.clone(),
                ends_in: Some(active.until.since(self.now()).as_secs_f64()),
            })
        };
        self.jobs.faults.iter().filter_map(describe).collect()
    }

    pub(super) fn release_channels(&mut self, chosen: DeviceFaults<'_>) -> Vec<JobId> {
        let held = self.held_channels().into_iter().filter(|job| {
            job.resource == *chosen.device
                && chosen.fault.is_none_or(|fault| **fault == *job.name)
                && (chosen.channel.is_none() || chosen.channel == job.channel.as_ref())
        });
        let ids = Vec::from_iter(held.map(|job| job.id));
        self.end_faults(|fault| ids.contains(&fault.job));
        ids
    }

    /// As on a live rig, each fault begins and ends on the timeline.
    fn begin_fault(&mut self, fault: ActiveFault, mut arguments: serde_json::Value) {
        arguments["duration"] = fault.until.since(self.now()).as_secs_f64().into();
        arguments["job"] = fault.job.0.into();
        self.audit(&fault.resource, FaultInject::SPEC.name, arguments.to_string());
        self.jobs.faults.push(fault);
    }

    fn end_faults(&mut self, is_over: impl Fn(&ActiveFault) -> bool) {
        let ended = Vec::from_iter(self.jobs.faults.extract_if(.., |fault| is_over(fault)));
        for ActiveFault { job, resource, applied, .. } in ended {
            self.audit(&resource, FaultClear::SPEC.name, json!({"job": job}).to_string());
            match applied {
                Applied::OnMessage { id, .. } => {
                    if let Some(sender) = self.sender(&resource, id) {
                        sender.clear(job);
                    }
                    self.network.gateways_mut().iter_mut().for_each(|gateway| gateway.clear(job));
                }
                Applied::OnChannel { restore, .. } => self.drive(&resource, restore),
            }
        }
    }
}
