//! The transmit thread of one bus, and the jobs that send through it.

use std::sync::Arc;

use rigd_base::{ErrorType, Failure};
use rigd_bus::restbus::PlannedMessage;
use rigd_frames::{CanId, MonoTime, Name};
use rt_core::{Clock, Schedule, Transmitter};
use tokio::sync::oneshot;

use super::group::{Group, Member};
use super::sending::Sending;
use super::{Applied, reloaded};
use crate::hw::{Bus, Setup, scheduling_of};

pub struct Lane {
    pub bus: Arc<Bus>,
    pub transmitter: Transmitter<Sending>,
    pub groups: Vec<Arc<Group>>,
}

impl Lane {
    pub fn start(setup: &Setup, name: &Name, clock: &Clock) -> Result<Self, Failure> {
        let (bus, scheduling) = (setup.bus(name)?, scheduling_of(&setup.file, name));
        let sending = Sending::through(bus.driver.outlet());
        let spawned = Transmitter::spawn(name, sending, scheduling, clock.clone());
        let transmitter = spawned.map_err(|error| {
            let summary = format!("cannot start the transmit thread of {name}: {error}");
            Failure::new(ErrorType::BusUnavailable, summary, "raise the limit on rigd's tasks")
        })?;
        Ok(Self { bus: Arc::clone(bus), transmitter, groups: Vec::new() })
    }

    /// The messages of the jobs that have not been told to stop.
    pub fn members(&self) -> impl Iterator<Item = (&Arc<Group>, &Member)> {
        let running = self.groups.iter().filter(|group| !group.stop.is_cancelled());
        running.flat_map(|group| group.sending().map(move |member| (group, member)))
    }

    pub fn member(&self, id: CanId) -> Option<(&Arc<Group>, &Member)> {
        self.members().find(|(_, member)| member.message.id == id)
    }

    /// The future gives the time of the change, once the thread has made it and all before it.
    pub fn change<F>(&self, change: F) -> oneshot::Receiver<MonoTime>
    where
        F: FnOnce(&mut Sending, MonoTime) + Send + 'static,
    {
        let (done, made) = oneshot::channel();
        self.transmitter.change(move |sending, now| {
            change(sending, now);
            let _ = done.send(now);
        });
        made
    }

    /// Changes those of `wanted` that are being sent, and has `start_job` make a job of the others.
    pub fn apply(
        &mut self,
        wanted: &[PlannedMessage<'_>],
        start_job: impl FnOnce(Vec<Member>) -> Result<Arc<Group>, Failure>,
    ) -> Result<Applied, Failure> {
        let mut new = Vec::new();
        let mut changes = Vec::new();
        let mut job = None;
        for request in wanted {
            match self.member(request.message.id) {
                None => new.push(request),
                Some((_, member)) if member.message != *request.message => return Err(reloaded()),
                Some((group, member)) => {
                    job.get_or_insert(group.job);
                    changes.push((Arc::clone(&member.key), request.change()));
                }
            }
        }
        let mut senders = Vec::new();
        if !new.is_empty() {
            let group = start_job(new.iter().map(|wanted| Member::of(wanted)).collect())?;
            self.groups.push(Arc::clone(&group));
            job = Some(group.job);
            for (member, request) in group.members.iter().zip(&new) {
                let sender = request.sender(MonoTime::default());
                senders.push((Arc::clone(&member.key), sender, request.offset));
            }
        }
        for request in wanted.iter().filter(|request| request.period_is_given) {
            if let Some((_, member)) = self.member(request.message.id) {
                *member.period.lock() = request.period;
            }
        }
        let made = self.change(move |sending, now| {
            for (key, change) in changes {
                if let Some(sender) = sending.sender(&key) {
                    change.apply_to(sender, now);
                }
            }
            for (key, mut sender, offset) in senders {
                sender.restart(now + offset);
                sending.add(key, sender);
            }
            // The next change would take the place of an event that has not been sent.
            sending.send_due(now);
        });
        Ok(Applied { job: job.expect("a plan is never empty"), made })
    }
}
