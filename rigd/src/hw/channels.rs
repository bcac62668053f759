//! The devices that have channels: power rails, GPIO lines, test adapters and instruments.
//!
//! Each has a task of its own, the [`worker`], which carries orders out one at a time. An order that
//! has begun is finished and recorded even if its caller has gone, so the timeline stays true.

mod adapter;
mod gpio;
mod instrument;
mod switch;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::{JobId, Problem};
use rigd_api::rig::{
    AdapterConfig, Channel, InstrumentConfig, RigFile, SwitchConfig, SwitchDriver,
};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{ChannelValue, Name};
use rigd_timeline::Notes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use self::worker::Worker;
use crate::hw::ecus::Ecus;

type Done<T> = oneshot::Sender<Result<T, Failure>>;

/// What the hardware side of a device does.
trait Driver: Send + 'static {
    /// Makes it usable if it is not.
    fn open(&mut self) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// False before [`Self::open`], and once the device has been lost with all that was set.
    fn is_open(&self) -> bool {
        true
    }

    /// Returns the value that the channel has now.
    fn set(
        &mut self,
        channel: &Channel,
        value: ChannelValue,
    ) -> impl Future<Output = Result<ChannelValue, Failure>> + Send;

    /// As [`Self::set`], with the caller's unit for a channel that the rig file gives none.
    fn set_in(
        &mut self,
        channel: &Channel,
        value: ChannelValue,
        _unit: Option<String>,
    ) -> impl Future<Output = Result<ChannelValue, Failure>> + Send {
        self.set(channel, value)
    }

    /// The unit of the value that it returned last, if the device or the caller named one.
    fn last_unit(&self) -> Option<String> {
        None
    }

    /// `None` if it cannot be measured.
    fn read(
        &mut self,
        channel: &Channel,
    ) -> impl Future<Output = Result<Option<ChannelValue>, Failure>> + Send;

    fn inject(&mut self, _fault: &Faults) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    fn clear(&mut self, _faults: &Faults) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// How often it is read unasked, if it is.
    fn watch_period(&self, _channel: &Channel) -> Option<Duration> {
        None
    }

    /// Finds out whether it still answers.
    fn greet(&mut self) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    fn identity(&self) -> Option<String> {
        None
    }

    /// What stays wrong however well other calls go.
    fn standing_error(&self) -> Option<&Failure> {
        None
    }

    /// Waits for what happens unasked. Safe to cancel.
    fn news(&mut self) -> impl Future<Output = News> + Send {
        std::future::pending()
    }

    fn close(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

enum News {
    /// Its only channel has a new value. The edges that were `missed` came before it.
    Changed {
        value: ChannelValue,
        missed: u64,
    },
    Lost(Failure),
}

/// Selects faults of an adapter. What is left out selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Faults {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct ActiveFault {
    pub job: JobId,
    pub fault: Name,
    pub channel: Option<Name>,
    pub ends: Option<Instant>,
    /// `None` for a fault that an adapter applies.
    pub hold: Option<Hold>,
}

/// A channel that rigd keeps at a value, whatever it is set to meanwhile.
#[derive(Clone, Debug)]
pub struct Hold {
    /// Its full name.
    pub channel: Name,
    pub value: ChannelValue,
    /// What it goes back to: its value before, or what it has been set to since.
    pub restore: ChannelValue,
}

/// What is known of a device.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// By the channel's full name.
    pub values: BTreeMap<Name, ChannelValue>,
    pub faults: Vec<ActiveFault>,
    pub problem: Option<Problem>,
    /// What an instrument that is connected has answered to `*IDN?`.
    pub identity: Option<String>,
}

/// A value, and its unit as far as the device or the caller has named it.
pub type Reading = (ChannelValue, Option<String>);

enum Order {
    Set { channel: Name, value: ChannelValue, unit: Option<String>, done: Done<Reading> },
    Read { channel: Name, by_onlooker: bool, done: Done<Reading> },
    Inject { fault: Name, channel: Option<Name>, duration: Option<Duration>, done: Done<JobId> },
    Hold { fault: Name, hold: Hold, duration: Duration, done: Done<JobId> },
    Clear { faults: Faults, done: Done<Vec<JobId>> },
    Greet { done: Done<()> },
}

/// How far a device is brought to rest. This goes ahead of the orders that wait, and voids them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// Its faults end, and its channels stay as they are.
    JobsStopped,
    Safe,
    /// Safe, and then let go of.
    Closed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeviceConfig {
    Rail(SwitchConfig),
    Line(SwitchConfig),
    Adapter(AdapterConfig),
    Instrument(InstrumentConfig),
}

impl DeviceConfig {
    pub fn all_in(file: &RigFile) -> BTreeMap<Name, Self> {
        let rails = file.power.iter().map(|(name, it)| (name.clone(), Self::Rail(it.clone())));
        let lines = file.gpio.iter().map(|(name, it)| (name.clone(), Self::Line(it.clone())));
        let adapters =
            file.adapter.iter().map(|(name, it)| (name.clone(), Self::Adapter(it.clone())));
        let instruments =
            file.instrument.iter().map(|(name, it)| (name.clone(), Self::Instrument(it.clone())));
        rails.chain(lines).chain(adapters).chain(instruments).collect()
    }
}

pub struct Device {
    pub config: DeviceConfig,
    name: Name,
    state: Arc<Mutex<State>>,
    orders: mpsc::UnboundedSender<Order>,
    rests: mpsc::UnboundedSender<(Rest, Done<()>)>,
}

impl Device {
    /// Nothing is touched before the first order. With no `notes`, nothing is recorded.
    pub fn start(
        name: &Name,
        config: DeviceConfig,
        file: &RigFile,
        notes: Option<Notes>,
        ecus: Option<Ecus>,
    ) -> Self {
        let own = file.channels.iter().filter(|(_, channel)| channel.device == *name);
        let channels = own.clone().map(|(name, channel)| (name.clone(), channel.clone())).collect();
        let (orders, ordered) = mpsc::unbounded_channel();
        let (rests, rested) = mpsc::unbounded_channel();
        let state = Arc::default();
        let worker =
            Worker::new(name, channels, Arc::clone(&state), notes, ecus.clone(), ordered, rested);
        match &config {
            DeviceConfig::Adapter(it) => tokio::spawn(worker.run(adapter::Adapter::new(name, it))),
            DeviceConfig::Instrument(it) if it.is_virtual() => {
                tokio::spawn(worker.run(instrument::Virtual { config: it.clone(), ecus }))
            }
            DeviceConfig::Instrument(it) => {
                let channels = own.map(|(_, channel)| channel.clone()).collect();
                tokio::spawn(worker.run(instrument::Scpi::new(name, it, channels)))
            }
            DeviceConfig::Rail(it) | DeviceConfig::Line(it) => match it.driver {
                SwitchDriver::Gpio => tokio::spawn(worker.run(gpio::Line::new(name, it))),
                SwitchDriver::Command => tokio::spawn(worker.run(switch::Commands(it.clone()))),
                SwitchDriver::Virtual => tokio::spawn(worker.run(switch::Virtual)),
            },
        };
        Self { config, name: name.clone(), state, orders, rests }
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub async fn set(
        &self,
        channel: Name,
        value: ChannelValue,
        unit: Option<String>,
    ) -> Result<Reading, Failure> {
        self.order(|done| Order::Set { channel, value, unit, done }).await
    }

    /// An onlooker is a caller who has not shown the token of the lease that is held.
    pub async fn read(&self, channel: Name, by_onlooker: bool) -> Result<Reading, Failure> {
        self.order(|done| Order::Read { channel, by_onlooker, done }).await
    }

    pub async fn inject(
        &self,
        fault: Name,
        channel: Option<Name>,
        duration: Option<Duration>,
    ) -> Result<JobId, Failure> {
        self.order(|done| Order::Inject { fault, channel, duration, done }).await
    }

    pub async fn hold(
        &self,
        fault: Name,
        hold: Hold,
        duration: Duration,
    ) -> Result<JobId, Failure> {
        self.order(|done| Order::Hold { fault, hold, duration, done }).await
    }

    pub async fn clear(&self, faults: Faults) -> Result<Vec<JobId>, Failure> {
        self.order(|done| Order::Clear { faults, done }).await
    }

    /// Brings its state up to date with whether it answers.
    pub async fn greet(&self) -> Result<(), Failure> {
        self.order(|done| Order::Greet { done }).await
    }

    /// The order is given at once, and stands even if the future is dropped.
    pub fn rest(&self, rest: Rest) -> impl Future<Output = Result<(), Failure>> + use<> {
        let (done, rested) = oneshot::channel();
        let _ = self.rests.send((rest, done));
        // A device that has been closed was made safe then.
        async { rested.await.unwrap_or(Ok(())) }
    }

    async fn order<T>(&self, order: impl FnOnce(Done<T>) -> Order) -> Result<T, Failure> {
        let (done, outcome) = oneshot::channel();
        let _ = self.orders.send(order(done));
        outcome.await.unwrap_or_else(|_| {
            Err(Failure::new(
                ErrorType::Interrupted,
                format!("{} was brought to rest before the call's turn came", self.name),
                "a lease began or ended, the safe state was forced, or the rig file was reloaded",
            ))
        })
    }
}
