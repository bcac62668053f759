//! The transmit thread of one bus, and the jobs that send through it.

use std::collections::HashMap;
use std::sync::Arc;

use rigd_base::{Failure, limits};
use rigd_bus::restbus::Wanted;
use rigd_frames::{CanId, MonoTime, Name};
use rt_core::Transmitter;
use tokio::sync::oneshot;

use super::group::{Group, Member};
use super::sending::Sending;
use super::{Applied, reloaded};
use crate::hw::Bus;

pub struct Lane {
    pub bus: Arc<Bus>,
    pub transmitter: Transmitter<Sending>,
    pub groups: Vec<Arc<Group>>,
}

impl Lane {
    pub fn member(&self, id: CanId) -> Option<(&Arc<Group>, &Member)> {
        let running = self.groups.iter().filter(|group| !group.stop.is_cancelled());
        running
            .flat_map(|group| group.sending().map(move |member| (group, member)))
            .find(|(_, member)| member.message.id == id)
    }

    /// The future ends once the thread has made the change, and all before it.
    pub fn change<F>(&self, change: F) -> oneshot::Receiver<()>
    where
        F: FnOnce(&mut Sending, MonoTime) + Send + 'static,
    {
        let (done, made) = oneshot::channel();
        self.transmitter.change(move |sending, now| {
            change(sending, now);
            let _ = done.send(());
        });
        made
    }

    /// Changes those of `wanted` that are being sent, and has `start_job` make a job of the others.
    pub fn apply(
        &mut self,
        wanted: &[Wanted<'_>],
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
                    job.get_or_insert(group.job());
                    let period = request.period_is_given.then_some(request.period);
                    changes.push((Arc::clone(&member.key), period, request.levels.clone()));
                }
            }
        }
        let mut senders = Vec::new();
        if !new.is_empty() {
            let group = start_job(new.iter().map(|wanted| Member::of(wanted)).collect())?;
            self.groups.push(Arc::clone(&group));
            job = Some(group.job());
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
            for (key, period, levels) in changes {
                let Some(sender) = sending.sender(&key) else { continue };
                if let Some(period) = period {
                    sender.set_period(period, now);
                }
                for (signal, level) in levels {
                    sender.set(signal, level);
                }
            }
            for (key, mut sender, offset) in senders {
                sender.restart(now + offset);
                sending.add(key, sender);
            }
        });
        Ok(Applied { job: job.expect("a plan is never empty"), started: new.len(), made })
    }
}

/// A real-time thread that is given more than any bus can carry would starve the rest.
pub fn check_load(lane: Option<&Lane>, bus: &Name, wanted: &[Wanted<'_>]) -> Result<(), Failure> {
    let members = lane.iter().flat_map(|lane| &lane.groups).flat_map(|group| group.sending());
    let mut periods: HashMap<_, _> =
        members.map(|member| (member.message.id, *member.period.lock())).collect();
    for request in wanted {
        if request.period_is_given || !periods.contains_key(&request.message.id) {
            periods.insert(request.message.id, request.period);
        }
    }
    let rate = periods.values().map(|period| period.as_secs_f64().recip()).sum::<f64>().round();
    let count = periods.len();
    let (most, fastest) = (limits::CYCLIC_MESSAGES, limits::CYCLIC_RATE);
    if count <= most && rate <= f64::from(fastest) {
        return Ok(());
    }
    Err(Failure::invalid_argument(
        format!(
            "{bus} would carry {count} cyclic messages and {rate} frames a second; the limits are \
             {most} and {fastest}"
        ),
        "send fewer messages, or give a longer `period`",
    ))
}
