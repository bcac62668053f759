//! The task of one device. It keeps the device's state, and puts every change on the timeline.

mod faults;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::Problem;
use rigd_api::rig::Channel;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, ChannelChange, ChannelValue, Gap, GapCause, MonoTime, Name, Origin};
use rigd_timeline::Notes;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::{Done, Driver, Faults, News, Order, Rest, State};
use crate::hw::ecus::Ecus;
use crate::hw::problem::log_change;
use crate::hw::retry::Retry;

pub(super) struct Worker {
    name: Name,
    channels: BTreeMap<Name, Channel>,
    state: Arc<Mutex<State>>,
    notes: Option<Notes>,
    /// They run on rails, and read any channel.
    ecus: Option<Ecus>,
    orders: UnboundedReceiver<Order>,
    rests: UnboundedReceiver<(Rest, Done<()>)>,
    /// Reads that were waiting when a rest went ahead of them.
    overtaken: VecDeque<Order>,
    /// Since when the device has been lost.
    outage: Option<MonoTime>,
    retry: Option<Retry>,
    /// Whether a client has changed anything since the safe state.
    driven: bool,
    /// A loss of what was set, of which whoever set it has not been told yet.
    untold: Option<Failure>,
    /// Whether a read has been told of it that may not have been the holder's.
    onlooker_told: bool,
    /// Why the latest attempt to make it safe has failed.
    not_safe: Option<Failure>,
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

impl Worker {
    pub fn new(
        name: &Name,
        channels: BTreeMap<Name, Channel>,
        state: Arc<Mutex<State>>,
        notes: Option<Notes>,
        ecus: Option<Ecus>,
        orders: UnboundedReceiver<Order>,
        rests: UnboundedReceiver<(Rest, Done<()>)>,
    ) -> Self {
        let (name, overtaken) = (name.clone(), VecDeque::new());
        let (outage, retry, driven, untold) = (None, None, false, None);
        Self {
            name,
            channels,
            state,
            notes,
            ecus,
            orders,
            rests,
            overtaken,
            outage,
            retry,
            driven,
            untold,
            onlooker_told: false,
            not_safe: None,
        }
    }

    pub async fn run(mut self, mut driver: impl Driver) {
        let driver = &mut driver;
        let mut watch = self.next_watch(driver);
        loop {
            let first_end = self.state.lock().faults.iter().filter_map(|fault| fault.ends).min();
            // Once a client has set it again, the safe state would come as a surprise.
            let is_due = !driver.is_open() || (self.not_safe.is_some() && !self.driven);
            let retry = self.retry.as_ref().filter(|_| is_due).map(|retry| retry.due);
            tokio::select! {
                biased;
                rest = self.rests.recv() => {
                    let Some((rest, done)) = rest else { return driver.close().await };
                    let outcome = self.rest(driver, rest).await;
                    let _ = done.send(outcome);
                    if rest == Rest::Closed {
                        return;
                    }
                }
                () = until(first_end) => self.end_due_fault(driver).await,
                () = until(watch), if driver.is_open() => {
                    self.watch(driver).await;
                    watch = self.next_watch(driver);
                }
                () = async {}, if !self.overtaken.is_empty() => {
                    let order = self.overtaken.pop_front().expect("it is not empty");
                    self.obey(driver, order).await;
                }
                Some(order) = self.orders.recv() => self.obey(driver, order).await,
                news = driver.news() => self.hear(driver, news),
                () = until(retry) => {
                    let outcome = self.make_safe(driver).await;
                    drop(self.track(driver, outcome));
                }
            }
        }
    }

    async fn rest(&mut self, driver: &mut impl Driver, rest: Rest) -> Result<(), Failure> {
        while let Ok(order) = self.orders.try_recv() {
            self.overtaken.extend(matches!(order, Order::Read { .. }).then_some(order));
        }
        self.untold = None;
        let outcome = match rest {
            Rest::JobsStopped if self.not_safe.is_some() => self.make_safe(driver).await,
            Rest::JobsStopped if self.state.lock().faults.is_empty() => return Ok(()),
            Rest::JobsStopped => self.clear_unasked(driver, &Faults::default()).await,
            Rest::Safe | Rest::Closed => self.make_safe(driver).await,
        };
        let outcome = self.track(driver, outcome);
        if rest == Rest::Closed {
            self.end_outage();
            driver.close().await;
        }
        outcome
    }

    async fn obey(&mut self, driver: &mut impl Driver, order: Order) {
        match order {
            Order::Set { channel, value, unit, done } => {
                self.answer(driver, done, async |this, driver| {
                    this.driven = true;
                    if let Some(held) = this.set_after_hold(&channel, value) {
                        return Ok((held, None));
                    }
                    Ok((this.set(driver, &channel, value, unit).await?, driver.last_unit()))
                })
                .await;
            }
            Order::Read { channel, by_onlooker, done } => {
                self.answer_for(by_onlooker, driver, done, async |this, driver| {
                    Ok((this.read(driver, &channel).await?, driver.last_unit()))
                })
                .await;
            }
            Order::Inject { fault, channel, duration, done } => {
                self.answer(driver, done, async |this, driver| {
                    this.inject(driver, fault, channel, duration).await
                })
                .await;
            }
            Order::Hold { fault, hold, duration, done } => {
                self.answer(driver, done, async |this, driver| {
                    this.hold(driver, fault, hold, duration).await
                })
                .await;
            }
            Order::Greet { done } => drop(done.send(self.greet(driver).await)),
            Order::Clear { faults, done } => {
                self.answer(driver, done, async |this, driver| this.clear(driver, &faults).await)
                    .await;
            }
        }
    }

    async fn answer<T, D: Driver>(
        &mut self,
        driver: &mut D,
        done: Done<T>,
        work: impl AsyncFnOnce(&mut Self, &mut D) -> Result<T, Failure>,
    ) {
        self.answer_for(false, driver, done, work).await;
    }

    /// What an onlooker is told of a loss, the lease's holder has yet to learn.
    async fn answer_for<T, D: Driver>(
        &mut self,
        by_onlooker: bool,
        driver: &mut D,
        done: Done<T>,
        work: impl AsyncFnOnce(&mut Self, &mut D) -> Result<T, Failure>,
    ) {
        if done.is_closed() {
            return;
        }
        let untold = match by_onlooker {
            true => {
                self.untold.clone().filter(|_| !std::mem::replace(&mut self.onlooker_told, true))
            }
            false => self.untold.take(),
        };
        if let Some(loss) = untold {
            return drop(done.send(Err(loss)));
        }
        let reopened = if driver.is_open() { Ok(()) } else { self.make_safe(driver).await };
        let outcome = match reopened {
            Err(failure) if !driver.is_open() => Err(failure),
            _ if done.is_closed() => return,
            _ => work(self, driver).await,
        };
        if let Some(loss) = outcome.as_ref().err().filter(|_| !driver.is_open())
            && (by_onlooker || done.is_closed())
        {
            self.keep_for_next_call(loss.clone());
            self.onlooker_told = by_onlooker;
        }
        let _ = done.send(self.track(driver, outcome));
    }

    /// Opens the device if need be. An output that fails does not keep the others from their turn.
    async fn make_safe(&mut self, driver: &mut impl Driver) -> Result<(), Failure> {
        driver.open().await?;
        self.end_outage();
        self.driven = false;
        self.drop_holds();
        let mut outcome = self.clear_unasked(driver, &Faults::default()).await;
        self.state.lock().identity = driver.identity();
        let mut channels = Vec::from_iter(self.channels.clone());
        // An output goes off before its settings change, and comes on after them.
        channels.sort_by_key(|(_, channel)| match channel.safe {
            Some(ChannelValue::Switch(false)) => 0,
            Some(ChannelValue::Switch(true)) => 2,
            _ => 1,
        });
        for (name, channel) in channels {
            let done = match channel.safe {
                _ if !driver.is_open() => break,
                Some(safe) => self.set(driver, &name, safe, None).await.map(drop),
                None if channel.part.is_none() => self.read(driver, &name).await.map(drop),
                None => Ok(()),
            };
            outcome = outcome.and(done);
        }
        self.not_safe = outcome.clone().err().filter(|_| driver.is_open());
        if self.not_safe.is_some() {
            self.retry.get_or_insert_default().failed();
        }
        outcome
    }

    async fn set(
        &mut self,
        driver: &mut impl Driver,
        name: &Name,
        value: ChannelValue,
        unit: Option<String>,
    ) -> Result<ChannelValue, Failure> {
        let outcome = driver.set_in(&self.channels[name], value, unit).await;
        match outcome {
            Ok(value) => self.record(name, value, Origin::Rig),
            Err(_) => drop(self.state.lock().values.remove(name)),
        }
        outcome
    }

    async fn read(
        &mut self,
        driver: &mut impl Driver,
        name: &Name,
    ) -> Result<ChannelValue, Failure> {
        let measured = driver.read(&self.channels[name]).await?;
        let known = self.state.lock().values.get(name).copied();
        if let Some(value) = measured.filter(|&value| Some(value) != known) {
            self.record(name, value, Origin::Device);
        }
        measured.or(known).ok_or_else(|| {
            Failure::new(
                ErrorType::ValueUnknown,
                format!("{name} cannot be measured, and the last attempt to set it failed"),
                "set it again, or give it a `status` program in the rig file",
            )
        })
    }

    fn hear(&mut self, driver: &impl Driver, news: News) {
        match news {
            News::Changed { value, missed } => {
                if let Some(notes) = self.notes.as_ref().filter(|_| missed > 0) {
                    let (cause, now) = (GapCause::SocketOverflow, notes.clock.now());
                    self.note_gap(Gap { cause, from: now, to: Some(now), lost: Some(missed) });
                }
                self.record(&self.name, value, Origin::Device);
            }
            News::Lost(loss) => {
                drop(self.track::<()>(driver, Err(loss.clone())));
                self.keep_for_next_call(loss);
            }
        }
    }

    fn keep_for_next_call(&mut self, mut loss: Failure) {
        loss.summary += "; its values and faults were lost, and this call was not carried out";
        if self.driven {
            (self.untold, self.onlooker_told) = (Some(loss), false);
        }
    }

    /// Notes what `outcome` says of the device's health.
    fn track<T>(
        &mut self,
        driver: &impl Driver,
        outcome: Result<T, Failure>,
    ) -> Result<T, Failure> {
        let failure = driver.standing_error().or(outcome.as_ref().err());
        let problem = failure.or(self.not_safe.as_ref()).map(Problem::from);
        let before = std::mem::replace(&mut self.state.lock().problem, problem.clone());
        log_change(&self.name, before.as_ref(), problem.as_ref());
        if !driver.is_open() {
            self.not_safe = None;
            *self.state.lock() = State { problem, ..State::default() };
            self.retry.get_or_insert_default().failed();
            if let Some(notes) = self.notes.as_ref().filter(|_| self.outage.is_none()) {
                let from = *self.outage.insert(notes.clock.now());
                self.note_gap(Gap { cause: GapCause::Unplugged, from, to: None, lost: None });
            }
        }
        outcome
    }

    fn end_outage(&mut self) {
        if let Some((notes, from)) = self.notes.as_ref().zip(self.outage.take()) {
            let to = Some(notes.clock.now());
            self.note_gap(Gap { cause: GapCause::Unplugged, from, to, lost: None });
        }
    }

    /// On the device, and on each of its channels for those who read only that.
    fn note_gap(&self, gap: Gap) {
        let Some(notes) = &self.notes else { return };
        let is_adapter = self.channels.values().all(|channel| !channel.is_switch);
        for name in self.channels.keys().chain(is_adapter.then_some(&self.name)) {
            drop(notes.note(name.clone(), Body::Gap(gap)));
        }
    }

    fn record(&self, name: &Name, value: ChannelValue, origin: Origin) {
        self.state.lock().values.insert(name.clone(), value);
        self.ecus.iter().for_each(|ecus| ecus.set_channel(name, value));
        let change = ChannelChange { value, unit: self.channels[name].unit.clone(), origin };
        if let Some(notes) = &self.notes {
            drop(notes.note(name.clone(), Body::Channel(change.into())));
        }
    }
}
