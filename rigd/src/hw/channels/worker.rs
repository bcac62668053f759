//! The task of one device. It keeps the device's state, and puts every change on the timeline.

mod faults;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::Problem;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, ChannelChange, ChannelValue, Gap, GapCause, MonoTime, Name, Origin};
use rigd_rigfile::{Channel, RigFile};
use rigd_timeline::Notes;
use rt_core::uart::Switching;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until};

use super::{Device, DeviceConfig, Done, Driver, Faults, News, Order, Reading, Rest, State};
use crate::hw::ecus::Ecus;
use crate::hw::problem::log_change;
use crate::hw::retry::Retry;

pub(super) struct Worker {
    name: Name,
    driver: Box<dyn Driver>,
    channels: BTreeMap<Name, Channel>,
    state: Arc<Mutex<State>>,
    notes: Option<Notes>,
    /// Virtual ECUs run on rails, and can read any channel.
    ecus: Option<Ecus>,
    switching: Switching,
    orders: UnboundedReceiver<Order>,
    rests: UnboundedReceiver<(Rest, Done<()>)>,
    is_wanted_safe: tokio::sync::watch::Sender<bool>,
    /// Reads that were waiting when a rest went ahead of them.
    overtaken: VecDeque<Order>,
    /// Since when the device has been lost.
    outage: Option<MonoTime>,
    /// When the device last told of a change by itself. What it has missed came after that.
    last_news: Option<MonoTime>,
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

impl Device {
    /// Starts its task. Nothing is touched before the first order. With no `notes`, nothing is
    /// recorded.
    pub fn start(
        name: &Name,
        config: DeviceConfig,
        file: &RigFile,
        notes: Option<Notes>,
        ecus: Option<Ecus>,
        switching: Switching,
    ) -> Self {
        let mut channels = file.channels.clone();
        channels.retain(|_, channel| channel.device == *name);
        let (order_sender, orders) = unbounded_channel();
        let (rest_sender, rests) = unbounded_channel();
        let (is_wanted_safe, for_driver) = tokio::sync::watch::channel(false);
        let worker = Worker {
            name: name.clone(),
            driver: config.driver(
                name,
                channels.values().cloned().collect(),
                ecus.clone(),
                for_driver,
            ),
            channels,
            state: Arc::default(),
            notes,
            ecus,
            switching,
            orders,
            rests,
            is_wanted_safe: is_wanted_safe.clone(),
            overtaken: VecDeque::new(),
            outage: None,
            last_news: None,
            retry: None,
            driven: false,
            untold: None,
            onlooker_told: false,
            not_safe: None,
        };
        let state = Arc::clone(&worker.state);
        tokio::spawn(worker.run());
        Self {
            config,
            name: name.clone(),
            state,
            orders: order_sender,
            rests: rest_sender,
            is_wanted_safe,
            is_closed: false.into(),
        }
    }
}

impl Worker {
    async fn run(mut self) {
        let mut watch = self.next_watch();
        loop {
            let first_end = self.state.lock().faults.iter().filter_map(|fault| fault.ends).min();
            // Once a client has set it again, the safe state would come as a surprise.
            let is_due = !self.driver.is_open() || (self.not_safe.is_some() && !self.driven);
            let retry = self.retry.as_ref().filter(|_| is_due).map(|retry| retry.due);
            tokio::select! {
                biased;
                rest = self.rests.recv() => {
                    let Some((rest, done)) = rest else { return self.driver.close().await };
                    let outcome = self.rest(rest).await;
                    let _ = done.send(outcome);
                    if rest == Rest::Closed {
                        return;
                    }
                }
                () = until(first_end) => self.end_due_fault().await,
                () = until(watch), if self.driver.is_open() => {
                    self.watch().await;
                    watch = self.next_watch();
                }
                () = async {}, if !self.overtaken.is_empty() => {
                    let order = self.overtaken.pop_front().expect("it is not empty");
                    self.carry_out(order).await;
                }
                Some(order) = self.orders.recv() => self.carry_out(order).await,
                news = self.driver.news() => self.take_news(news),
                () = until(retry) => {
                    let outcome = self.make_safe().await;
                    drop(self.track(outcome));
                }
            }
        }
    }

    async fn rest(&mut self, rest: Rest) -> Result<(), Failure> {
        while let Ok(order) = self.orders.try_recv() {
            self.overtaken.extend(matches!(order, Order::Read { .. }).then_some(order));
        }
        self.untold = None;
        if rest != Rest::JobsStopped {
            self.is_wanted_safe.send_replace(false);
        }
        let outcome = match rest {
            Rest::JobsStopped if self.not_safe.is_some() => self.make_safe().await,
            Rest::JobsStopped if self.state.lock().faults.is_empty() => return Ok(()),
            Rest::JobsStopped => self.clear_unasked(&Faults::default()).await,
            Rest::Safe | Rest::Closed => self.make_safe().await,
        };
        let outcome = self.track(outcome);
        if rest == Rest::Closed {
            self.end_outage();
            self.driver.close().await;
        }
        outcome
    }

    async fn carry_out(&mut self, order: Order) {
        match order {
            Order::Set { channel, wanted, done } => {
                let set = async |this: &mut Self| {
                    this.driven = true;
                    if let Some(held) = this.set_after_hold(&channel, wanted.0) {
                        return Ok((held, None));
                    }
                    Ok((this.set(&channel, wanted).await?, this.driver.last_unit()))
                };
                self.answer(false, done, set).await;
            }
            Order::Read { channel, by_onlooker, done } => {
                let read = async |this: &mut Self| {
                    Ok((this.read(&channel).await?, this.driver.last_unit()))
                };
                self.answer(by_onlooker, done, read).await;
            }
            Order::Inject { fault, channel, duration, done } => {
                self.answer(false, done, async |this| this.inject(fault, channel, duration).await)
                    .await;
            }
            Order::Hold { fault, hold, duration, done } => {
                self.answer(false, done, async |this| this.hold(fault, hold, duration).await).await;
            }
            Order::Clear { faults, done } => {
                self.answer(false, done, async |this| this.clear_asked(&faults).await).await;
            }
            Order::Greet { done } => drop(done.send(self.greet().await)),
        }
    }

    /// What an onlooker is told of a loss, the lease's holder has yet to learn.
    async fn answer<T>(
        &mut self,
        by_onlooker: bool,
        done: Done<T>,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>,
    ) {
        if done.is_closed() {
            return;
        }
        let untold = if !by_onlooker {
            self.untold.take()
        } else if self.untold.is_some() && !self.onlooker_told {
            self.onlooker_told = true;
            self.untold.clone()
        } else {
            None
        };
        if let Some(loss) = untold {
            return drop(done.send(Err(loss)));
        }
        let reopened = if self.driver.is_open() { Ok(()) } else { self.make_safe().await };
        let outcome = if let Some(failure) = reopened.err().filter(|_| !self.driver.is_open()) {
            Err(failure)
        } else if done.is_closed() {
            return;
        } else {
            work(self).await
        };
        if let Some(loss) = outcome.as_ref().err().filter(|_| !self.driver.is_open())
            && (by_onlooker || done.is_closed())
        {
            self.keep_for_next_call(loss.clone());
            self.onlooker_told = by_onlooker;
        }
        let _ = done.send(self.track(outcome));
    }

    /// Opens the device if need be. An output that fails does not keep the others from their turn.
    async fn make_safe(&mut self) -> Result<(), Failure> {
        if self.driven && self.driver.is_open() && self.driver.needs_restart() {
            // If this fails, it is tried again after the restart.
            let _ = self.clear_unasked(&Faults::default()).await;
            self.driver.close().await;
            self.state.lock().values.clear();
        }
        self.driver.open().await?;
        self.end_outage();
        self.last_news = self.last_news.or(self.notes.as_ref().map(|notes| notes.clock.now()));
        self.driven = false;
        self.drop_holds();
        let mut outcome = self.clear_unasked(&Faults::default()).await;
        self.state.lock().identity = self.driver.identity();
        let mut channels = Vec::from_iter(self.channels.clone());
        // An output goes off before its settings change, and comes on after them.
        channels.sort_by_key(|(_, channel)| match channel.safe {
            Some(ChannelValue::Switch(false)) => 0,
            Some(ChannelValue::Switch(true)) => 2,
            _ => 1,
        });
        for (name, channel) in channels {
            if !self.driver.is_open() {
                break;
            }
            let done = match channel.safe {
                Some(safe) => self.set(&name, (safe, None)).await.map(drop),
                None if channel.part.is_none() => self.read(&name).await.map(drop),
                None => Ok(()),
            };
            outcome = outcome.and(done);
        }
        self.not_safe = outcome.clone().err().filter(|_| self.driver.is_open());
        if self.not_safe.is_some() {
            self.retry.get_or_insert_default().failed();
        }
        outcome
    }

    async fn set(&mut self, name: &Name, wanted: Reading) -> Result<ChannelValue, Failure> {
        let is_change = self.state.lock().values.get(name) != Some(&wanted.0);
        let _switch = match (wanted.0, &self.notes) {
            (ChannelValue::Switch(on), Some(notes)) if is_change => {
                Some(self.switching.begin(on, &notes.clock))
            }
            _ => None,
        };
        let outcome = self.driver.set(&self.channels[name], wanted).await;
        match outcome {
            Ok(value) => self.record(name, value, Origin::Rig),
            Err(_) => drop(self.state.lock().values.remove(name)),
        }
        outcome
    }

    async fn read(&mut self, name: &Name) -> Result<ChannelValue, Failure> {
        let measured = self.driver.read(&self.channels[name]).await?;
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

    fn take_news(&mut self, news: News) {
        match news {
            News::Changed { value, missed } => {
                let now = self.notes.as_ref().map(|notes| notes.clock.now());
                let before = std::mem::replace(&mut self.last_news, now).or(now);
                if let Some(from) = before.filter(|_| missed > 0) {
                    let cause = GapCause::SocketOverflow;
                    self.note_gap(Gap { cause, from, to: now, lost: Some(missed) });
                }
                self.record(&self.name, value, Origin::Device);
            }
            News::Lost(loss) => drop(self.track_unasked(Err(loss))),
        }
    }

    fn keep_for_next_call(&mut self, mut loss: Failure) {
        loss.summary += "; its values and faults were lost, and this call was not carried out";
        if self.driven {
            (self.untold, self.onlooker_told) = (Some(loss), false);
        }
    }

    /// Notes what `outcome` says of the device's health.
    fn track<T>(&mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        let failure = self.driver.standing_error().or(outcome.as_ref().err());
        let problem = failure.or(self.not_safe.as_ref()).map(Problem::from);
        let before = std::mem::replace(&mut self.state.lock().problem, problem.clone());
        log_change(&self.name, before.as_ref(), problem.as_ref());
        if !self.driver.is_open() {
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

    /// As [`Self::track`], for what no call has asked for: the next call is told of a loss.
    fn track_unasked(&mut self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        if let Some(loss) = outcome.as_ref().err().filter(|_| !self.driver.is_open()) {
            self.keep_for_next_call(loss.clone());
        }
        self.track(outcome)
    }

    fn end_outage(&mut self) {
        if let Some((notes, from)) = self.notes.as_ref().zip(self.outage.take()) {
            let to = Some(notes.clock.now());
            self.note_gap(Gap { cause: GapCause::Unplugged, from, to, lost: None });
        }
    }

    /// Notes the gap on the device, and on each of its channels for those who read only that.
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
