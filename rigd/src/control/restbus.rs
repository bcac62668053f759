//! Cyclic sends. A bus has a transmit thread for as long as a job sends on it.

mod group;
mod lane;
mod sending;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures::future::{FutureExt, OptionFuture, join_all};
use parking_lot::Mutex;
use rigd_api::ops::{JobId, JobKind, Problem, RestbusStatus};
use rigd_base::{ErrorType, Failure};
use rigd_bench::CyclicMessage;
use rigd_bus::counters::Counters;
use rigd_bus::cyclic::Cyclic;
use rigd_bus::restbus::PlannedMessage;
use rigd_frames::{CanId, MonoTime, Name};
use rigd_judge::blame::SENDS_LOST;
use rigd_rigfile::{CanDriver, Permission, RigFile};
use rigd_signals::Message;
use rt_core::Schedule;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::group::{Group, Member, Totals};
use self::lane::Lane;
use self::sending::Key;
use super::jobs::{Job, Jobs};
use crate::hw::{Bus, Hardware, Setup, actions};

const REPORT_EVERY: Duration = Duration::from_secs(1);

pub struct Restbus {
    hw: Arc<Hardware>,
    jobs: Jobs,
    lanes: Mutex<BTreeMap<Name, Lane>>,
    pub counters: Counters,
    /// Whether rigd is stopping, so that nothing may start by itself any more.
    pub(super) is_closed: AtomicBool,
}

/// A message that is being sent.
#[derive(Clone)]
pub struct Running {
    group: Arc<Group>,
    pub counts: Key,
}

impl Running {
    /// The token is cancelled once its job is told to stop.
    pub fn stopping(&self) -> &CancellationToken {
        &self.group.stop
    }
}

pub struct Applied {
    /// The job of the messages that were started, or else the job of the first message.
    pub job: JobId,
    /// This gives the time from which each frame of the messages is as wanted.
    pub made: oneshot::Receiver<MonoTime>,
}

fn reloaded() -> Failure {
    Failure::new(ErrorType::Interrupted, "the rig file was reloaded", "call again")
}

impl Restbus {
    pub(super) fn new(hw: Arc<Hardware>, jobs: Jobs) -> Arc<Self> {
        let (lanes, counters, is_closed) = Default::default();
        Arc::new(Self { hw, jobs, lanes, counters, is_closed })
    }

    pub fn running(&self, bus: &Name, id: CanId) -> Option<Running> {
        let lanes = self.lanes.lock();
        let (group, member) = lanes.get(bus)?.member(id)?;
        Some(Running { group: Arc::clone(group), counts: Arc::clone(&member.key) })
    }

    pub fn messages_on(&self, bus: &Name) -> Vec<CyclicMessage> {
        let lanes = self.lanes.lock();
        let members = lanes.get(bus).into_iter().flat_map(Lane::members);
        let describe = |(group, member): (&Arc<Group>, &Member)| CyclicMessage {
            id: member.message.id,
            period: *member.period.lock(),
            job: group.job,
        };
        members.map(describe).collect()
    }

    /// As [`Self::running`], if what is sent has the same layout as `message`.
    pub fn sending(&self, bus: &Name, message: &Message) -> Option<Running> {
        let same =
            |running: &Running| running.group.sending().any(|member| member.message == *message);
        self.running(bus, message.id).filter(same)
    }

    /// The future ends once the change is made, or at once if the message is no longer sent.
    pub fn change<F>(&self, message: &Running, change: F) -> impl Future<Output = ()> + use<F>
    where
        F: FnOnce(&mut Cyclic, MonoTime) + Send + 'static,
    {
        let key = Arc::clone(&message.counts);
        let made = self.lanes.lock().get(&message.group.bus).map(|lane| {
            lane.change(move |sending, now| {
                if let Some(sender) = sending.sender(&key) {
                    change(sender, now);
                }
            })
        });
        OptionFuture::from(made).map(drop)
    }

    /// Returns once the message is no longer sent. The others of its job go on.
    pub async fn stop_only(&self, Running { group, counts }: Running) {
        if let Some(member) = group.members.iter().find(|member| Arc::ptr_eq(&member.key, &counts))
        {
            member.stopped.store(true, SeqCst);
        }
        let remove = |lane: &Lane| lane.change(move |sending, _| sending.remove(&counts));
        let removed = self.lanes.lock().get(&group.bus).map(remove);
        OptionFuture::from(removed).await;
    }

    /// Whether `job` sends a message that `file` describes differently, or not at all.
    pub fn is_outdated(&self, job: JobId, file: &RigFile) -> bool {
        let lanes = self.lanes.lock();
        let mut groups = lanes.values().flat_map(|lane| &lane.groups);
        groups.any(|group| group.job == job && !group.fits(file))
    }

    pub fn statuses(&self) -> Vec<RestbusStatus> {
        let lanes = self.lanes.lock();
        let groups =
            lanes.values().flat_map(|lane| lane.groups.iter().map(move |group| (lane, group)));
        let status = |(lane, group): (&Lane, &Arc<Group>)| {
            let totals @ Totals { sent, missed, refused, .. } = group.totals();
            let shortfall = totals.shortfall(&group.bus, &*lane.bus.driver);
            RestbusStatus {
                job: group.job,
                bus: group.bus.clone(),
                messages: group.sending().map(|member| member.message.name.clone()).collect(),
                sent,
                missed,
                refused,
                real_time: lane.transmitter.is_real_time(),
                problem: shortfall.as_ref().map(Problem::from),
            }
        };
        groups.map(status).collect()
    }

    /// Takes the messages of `group` off their thread, which ends with its last.
    fn remove(&self, group: &Arc<Group>) -> Option<oneshot::Receiver<MonoTime>> {
        let mut lanes = self.lanes.lock();
        let lane = lanes.get_mut(&group.bus)?;
        lane.groups.retain(|other| !Arc::ptr_eq(other, group));
        let keys = Vec::from_iter(group.members.iter().map(|member| Arc::clone(&member.key)));
        let removed =
            lane.change(move |sending, _| keys.iter().for_each(|key| sending.remove(key)));
        lanes.retain(|_, lane| !lane.groups.is_empty());
        Some(removed)
    }

    /// Starts those of `wanted` that are not being sent as one job called `title`, and changes the
    /// others in place.
    pub fn apply(
        self: &Arc<Self>,
        setup: &Setup,
        name: &Name,
        title: String,
        wanted: &[PlannedMessage<'_>],
    ) -> Result<Applied, Failure> {
        let (bus, mut lanes) = (setup.bus(name)?, self.lanes.lock());
        let start = || Lane::start(setup, name, &self.hw.timeline.clock);
        let mut lane = lanes.remove(name).map_or_else(start, Ok)?;
        let applied = if Arc::ptr_eq(&lane.bus, bus) {
            lane.apply(wanted, |members| self.start_job(name, bus, title, members))
        } else {
            Err(reloaded())
        };
        if !lane.groups.is_empty() {
            lanes.insert(name.clone(), lane);
        }
        applied
    }

    fn start_job(
        self: &Arc<Self>,
        name: &Name,
        bus: &Arc<Bus>,
        title: String,
        members: Vec<Member>,
    ) -> Result<Arc<Group>, Failure> {
        let job = Job::new(JobKind::Restbus, name.clone(), Permission::CanWrite, title);
        let mut made = None;
        self.jobs.start(job, |job, stop| {
            let reported = Mutex::default();
            let group = Arc::new(Group { bus: name.clone(), members, job, stop, reported });
            made = Some(Arc::clone(&group));
            Arc::clone(self).run(Arc::clone(bus), group)
        })?;
        Ok(made.expect("a job that starts has made its work"))
    }

    /// The job of a group reports what is lost, and when it is stopped takes its messages off the bus.
    async fn run(self: Arc<Self>, bus: Arc<Bus>, group: Arc<Group>) -> Result<(), Failure> {
        let mut outcome = Ok(());
        while timeout(REPORT_EVERY, group.stop.cancelled()).await.is_err() {
            self.report(&bus, &group);
            // It began while the rig file was being reloaded, and so was not stopped by that.
            let is_current =
                self.hw.setup().bus(&group.bus).is_ok_and(|now| Arc::ptr_eq(now, &bus));
            if !is_current {
                outcome = Err(reloaded());
                group.stop.cancel();
            }
        }
        OptionFuture::from(self.remove(&group)).await;
        let deadline = Instant::now() + bus.driver.send_timeout().unwrap_or_default();
        while group.sum(|counts| &counts.queued) > 0 && Instant::now() < deadline {
            sleep(Duration::from_millis(1)).await;
        }
        // What a device that is off has not acknowledged must not reach it in the next test.
        let is_last = !self.lanes.lock().contains_key(&group.bus);
        if is_last && bus.config.driver == CanDriver::Socketcan {
            let _ = bus.driver.withdraw_all().await;
        }
        self.report(&bus, &group);
        outcome
    }

    /// Puts on the timeline what has been lost up to now, even if the transmit threads have been
    /// standing still and do not know it yet.
    pub async fn catch_up(&self) {
        let turn = |lane: &Lane| {
            lane.change(|sending, now| {
                sending.send_due(now);
            })
        };
        let turns = Vec::from_iter(self.lanes.lock().values().map(turn));
        join_all(turns).await;
        self.report_all();
    }

    /// Puts on the timeline what is known to have been lost.
    pub fn report_all(&self) {
        self.hw.ecus.report_losses();
        for lane in self.lanes.lock().values() {
            lane.groups.iter().for_each(|group| self.report(&lane.bus, group));
        }
    }

    fn report(&self, bus: &Bus, group: &Group) {
        let news @ Totals { missed, stalls, refused, .. } = group.take_news();
        let Some(failure) = news.shortfall(&group.bus, &*bus.driver) else { return };
        let counts =
            json!({"job": group.job, "missed": missed, "stalls": stalls, "refused": refused});
        let audit = &self.jobs.audit;
        drop(actions::record_own(&audit.notes, &group.bus, SENDS_LOST, counts, Some(&failure)));
        // An ordinary thread misses a send now and then, which must not hide a call's failure.
        if refused > 0 {
            audit.last_error.set(&failure, None, self.hw.timeline.end());
        }
    }
}
