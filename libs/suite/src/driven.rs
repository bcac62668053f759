//! What a run's calls have left in force on the rig, and the calls that take it back.

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::ops::{
    ChannelSet, JobId, JobStop, ProcessStart, ProcessStop, Request, SimStart, Stimulus,
};
use rigd_base::Reply;
use rigd_base::values::Span;
use rigd_bus::restbus::Planner;
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::RigFile;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A message that the restbus sends.
#[derive(Clone, Debug, Default, PartialEq)]
struct Cyclic {
    job: Option<JobId>,
    period: Option<Span>,
    /// The signals that do not have their start values.
    signals: BTreeMap<String, Stimulus>,
}

/// All that differs from the safe state, as far as calls have brought that about.
#[derive(Clone, Debug, Default)]
pub struct Driven {
    /// How many driving calls there have been, whether their effects last or not.
    calls: u64,
    channels: BTreeMap<Name, ChannelValue>,
    /// The messages, by their bus and name.
    messages: BTreeMap<(Name, String), Cyclic>,
    processes: BTreeSet<Name>,
    /// Faults, replays and tester-presents. They may have ended by themselves.
    other_jobs: BTreeSet<JobId>,
}

fn field<T: DeserializeOwned + Default>(reply: &Value, key: &str) -> T {
    T::deserialize(&reply[key]).unwrap_or_default()
}

pub fn set_channel(channel: &Name, value: ChannelValue) -> Request {
    Request::ChannelSet(ChannelSet { channel: channel.clone(), value, unit: None })
}

impl Driven {
    /// What a run starts from. The jobs of the messages that start by themselves are not known.
    pub fn at_start(rig: &RigFile) -> Self {
        let mut driven = Self::default();
        for bus in rig.can.keys() {
            for planned in Planner::as_configured(rig, bus).autostart() {
                driven.message(bus, &planned.message.name, None);
            }
        }
        driven
    }

    pub fn note(&mut self, rig: &RigFile, request: &Request, reply: &Reply) {
        if !request.spec().drives() {
            return;
        }
        self.calls += 1;
        let Some(resource) = request.resource_in(rig).ok().filter(|_| reply.is_ok()) else {
            return;
        };
        let reply = reply.clone().into_json();
        let job: Option<JobId> = field(&reply, "job");
        match request {
            Request::ChannelSet(set) => {
                let admitted = rig.channel(&resource).and_then(|channel| set.value_for(channel));
                self.channels.insert(resource, admitted.unwrap_or(set.value));
            }
            Request::SignalSet(set) => {
                self.set_signal(rig, &resource, &set.signal, &set.value, job)
            }
            Request::SimStart(start) => {
                self.start_messages(
                    rig,
                    &resource,
                    start,
                    &field::<Vec<_>>(&reply, "messages"),
                    job,
                );
            }
            Request::ProcessStart(_) => {
                self.processes.extend(field::<Vec<Name>>(&reply, "started"))
            }
            Request::ProcessStop(stop) => {
                self.processes.retain(|name| stop.process.as_ref().is_some_and(|one| one != name));
            }
            Request::JobStop(stop) => self.stop_jobs(rig, stop),
            _ => self.other_jobs.extend(job),
        }
    }

    fn message(&mut self, bus: &Name, name: &str, job: Option<JobId>) -> &mut Cyclic {
        let new = || Cyclic { job, ..Cyclic::default() };
        self.messages.entry((bus.clone(), name.to_owned())).or_insert_with(new)
    }

    fn set_signal(
        &mut self,
        rig: &RigFile,
        bus: &Name,
        typed: &str,
        value: &Stimulus,
        job: Option<JobId>,
    ) {
        if let Ok(found) = rig.catalog.signal(Some(bus), typed) {
            let cyclic = self.message(bus, &found.owner.message.name, job);
            cyclic.signals.insert(found.to_string(), value.clone());
        }
    }

    fn start_messages(
        &mut self,
        rig: &RigFile,
        bus: &Name,
        start: &SimStart,
        messages: &[String],
        job: Option<JobId>,
    ) {
        for message in messages {
            let cyclic = self.message(bus, message, job);
            cyclic.period = start.period.or(cyclic.period);
        }
        for (typed, value) in &start.signals {
            // A bare name may be that of a signal of other messages too.
            let mut qualified = messages.iter().map(|message| format!("{message}.{typed}"));
            let qualified = qualified.find(|name| rig.catalog.signal(Some(bus), name).is_ok());
            self.set_signal(rig, bus, qualified.as_ref().unwrap_or(typed), value, job);
        }
    }

    fn stop_jobs(&mut self, rig: &RigFile, stop: &JobStop) {
        if let Some(typed) = &stop.message {
            if let Ok(found) = rig.catalog.message(stop.bus.as_ref(), typed) {
                self.messages.remove(&(found.bus.clone(), found.message.name.clone()));
            }
        } else if let Some(job) = stop.job {
            let is_known = self.other_jobs.remove(&job)
                || self.messages.values().any(|cyclic| cyclic.job == Some(job));
            self.messages.retain(|_, cyclic| cyclic.job != is_known.then_some(job));
        } else {
            self.messages.clear();
            self.processes.clear();
            self.other_jobs.clear();
        }
    }

    pub const fn has_driven_since(&self, earlier: &Self) -> bool {
        self.calls > earlier.calls
    }

    /// The value that a channel was set to, or else has in the safe state.
    pub fn value_of(&self, rig: &RigFile, channel: &Name) -> Option<ChannelValue> {
        self.channels.get(channel).copied().or(rig.channels.get(channel)?.safe)
    }

    /// The calls that stop the faults, replays and tester-presents which began after `earlier`.
    /// Each fails if its job has ended by itself.
    pub fn stops_since(&self, earlier: &Self) -> Vec<Request> {
        let stop = |&job| Request::JobStop(JobStop { job: Some(job), ..JobStop::default() });
        self.other_jobs.difference(&earlier.other_jobs).map(stop).collect()
    }

    /// The calls that bring the messages, processes and channels back to `earlier`. A channel that
    /// had neither been set nor has a safe value stays as it is.
    pub fn back_to(&self, earlier: &Self, rig: &RigFile) -> Vec<Request> {
        let mut calls = Vec::new();
        for (key @ (bus, name), cyclic) in &self.messages {
            if earlier.messages.get(key) != Some(cyclic) {
                let (bus, message) = (Some(bus.clone()), Some(name.clone()));
                calls.push(Request::JobStop(JobStop { job: None, message, bus }));
            }
        }
        for process in self.processes.difference(&earlier.processes).cloned().map(Some) {
            calls.push(Request::ProcessStop(ProcessStop { process }));
        }
        for (channel, &value) in &self.channels {
            let before = earlier.value_of(rig, channel).filter(|&before| before != value);
            calls.extend(before.map(|before| set_channel(channel, before)));
        }
        for process in earlier.processes.difference(&self.processes).cloned().map(Some) {
            calls.push(Request::ProcessStart(ProcessStart { process }));
        }
        for (key @ (bus, name), cyclic) in &earlier.messages {
            if self.messages.get(key) != Some(cyclic) {
                calls.push(Request::SimStart(SimStart {
                    message: Some(name.clone()),
                    bus: Some(bus.clone()),
                    period: cyclic.period,
                    signals: cyclic.signals.clone(),
                    ..SimStart::default()
                }));
            }
        }
        calls
    }
}
