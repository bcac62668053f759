//! Faults in a simulation. As on a live rig, each begins and ends on the timeline.

use std::time::Duration;

use rigd_api::catalog::FoundMessage;
use rigd_api::ops::{ChannelFault, FaultClear, FaultInject, JobId, Operation};
use rigd_base::{ErrorType, Failure};
use rigd_bus::cyclic::Cyclic;
use rigd_bus::fault::{Effect, Fault, already_held};
use rigd_frames::{Action, Body, CanId, ChannelValue, MonoTime, Name, Outcome};

use super::{Simulation, find};

pub(super) struct Applied {
    job: JobId,
    pub name: &'static str,
    pub until: MonoTime,
    /// A bus or a channel.
    pub resource: Name,
    on: Subject,
}

enum Subject {
    Message(CanId),
    Channel { restore: ChannelValue },
}

impl Applied {
    /// What `channel` goes back to, if this fault holds it.
    pub fn restores(&mut self, channel: &Name) -> Option<&mut ChannelValue> {
        match &mut self.on {
            Subject::Channel { restore } if self.resource == *channel => Some(restore),
            _ => None,
        }
    }
}

impl Simulation<'_> {
    /// The restbus or a virtual ECU must be sending `message`.
    pub fn inject(
        &mut self,
        message: &str,
        effect: Effect,
        duration: Duration,
    ) -> Result<JobId, Failure> {
        self.inject_on(self.rig.catalog.message(None, message)?, effect, duration)
    }

    pub(super) fn inject_on(
        &mut self,
        FoundMessage { bus, message, .. }: FoundMessage<'_>,
        effect: Effect,
        duration: Duration,
    ) -> Result<JobId, Failure> {
        let (job, until) = (JobId(self.last_job + 1), self.now() + duration);
        let refuse = |problem: &str, remedy| {
            Failure::new(ErrorType::NotSupported, format!("{} {problem}", message.name), remedy)
        };
        let sender = self.sender(bus, message.id);
        let sender = sender.ok_or_else(|| refuse("is not being sent", "start it first"))?;
        let protection = sender.protection();
        let (fault, fits) = match effect {
            Effect::Dropout => ("dropout", true),
            Effect::Delay(_) => ("delay", true),
            Effect::Stuck { signal, .. } => ("stuck_signal", signal < message.signals.len()),
            Effect::BitNoise { signal, .. } => ("bit_noise", signal < Some(message.signals.len())),
            Effect::BitErrors { .. } => ("bit_noise", true),
            Effect::WrongChecksum => ("wrong_checksum", protection.checksum_signal().is_some()),
            Effect::FrozenCounter => ("frozen_counter", protection.counter_signal().is_some()),
        };
        if !fits {
            let remedy = "it lacks that signal, or the rig file declares no counter or checksum";
            return Err(refuse(&format!("cannot have the fault {fault}"), remedy));
        }
        sender.inject(Fault { job, effect, until });
        let about = format!(r#""message":"{}""#, message.name);
        Ok(self.begin(fault, bus, Subject::Message(message.id), duration, &about))
    }

    /// Keeps a channel at `value`: a power cycle, a voltage drop or a stuck line.
    pub fn hold(
        &mut self,
        fault: ChannelFault,
        channel: &str,
        value: ChannelValue,
        duration: Duration,
    ) -> Result<JobId, Failure> {
        let (name, channel) = find("channel", channel, &self.rig.channels)?;
        let value = channel.admit(value)?;
        if let Some(earlier) = self.faults.iter().find(|it| it.resource == *name) {
            return Err(already_held(name, earlier.name));
        }
        let restore = self.network.channels().get(name).unwrap_or(channel.at_rest());
        let about = format!(r#""channel":"{name}","value":"{value}""#);
        let job = self.begin(fault.name(), name, Subject::Channel { restore }, duration, &about);
        self.drive(name, value);
        Ok(job)
    }

    /// Ends a fault before its time.
    pub fn clear(&mut self, job: JobId) {
        self.end_faults(|fault| fault.job == job);
    }

    fn sender(&mut self, bus: &Name, id: CanId) -> Option<&mut Cyclic> {
        match self.position_of(bus, id) {
            Some(index) => Some(&mut self.restbus[index].1),
            None => self.network.sender(bus, id),
        }
    }

    /// `about` is members of a JSON object.
    fn begin(
        &mut self,
        name: &'static str,
        resource: &Name,
        on: Subject,
        duration: Duration,
        about: &str,
    ) -> JobId {
        let (job, until, seconds) = (self.new_job(), self.now() + duration, duration.as_secs_f64());
        let arguments =
            format!(r#"{{"fault":"{name}",{about},"duration":{seconds},"job":{}}}"#, job.0);
        self.note(resource, FaultInject::SPEC.name, arguments);
        self.faults.push(Applied { job, name, until, resource: resource.clone(), on });
        job
    }

    pub(super) fn end_faults(&mut self, over: impl Fn(&Applied) -> bool) -> Vec<JobId> {
        let ended = Vec::from_iter(self.faults.extract_if(.., |fault| over(fault)));
        let jobs = ended.iter().map(|fault| fault.job).collect();
        for Applied { job, resource, on, .. } in ended {
            self.note(&resource, FaultClear::SPEC.name, format!(r#"{{"job":{}}}"#, job.0));
            match on {
                Subject::Message(id) => {
                    self.sender(&resource, id).into_iter().for_each(|it| it.clear(job))
                }
                Subject::Channel { restore } => self.drive(&resource, restore),
            }
        }
        jobs
    }

    pub(super) fn note(&mut self, resource: &Name, tool: &str, arguments: String) {
        let (tool, caller) = (tool.to_owned(), "simulation".to_owned());
        let action = Action { tool, caller, arguments, outcome: Outcome::Allowed };
        self.timeline.add(self.now(), resource, Body::Action(action.into()));
    }
}
