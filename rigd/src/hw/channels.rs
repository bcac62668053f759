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
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rigd_api::ops::{JobId, Problem};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::{AdapterConfig, Channel, InstrumentConfig, RigFile, SwitchConfig, SwitchDriver};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;

use crate::hw::ecus::Ecus;

const ON: ChannelValue = ChannelValue::Switch(true);
const OFF: ChannelValue = ChannelValue::Switch(false);

type Done<T> = oneshot::Sender<Result<T, Failure>>;

/// What the hardware side of a device does.
#[async_trait]
trait Driver: Send + Sync {
    /// Makes the device usable if it is not.
    async fn open(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// This is false before [`Self::open`], and once the device has been lost with all that was set.
    fn is_open(&self) -> bool {
        true
    }

    /// Returns the value that the channel has now. The wanted unit is the caller's, for a channel
    /// to which the rig file gives none.
    async fn set(&mut self, channel: &Channel, wanted: Reading) -> Result<ChannelValue, Failure>;

    /// The unit of the value that it returned last, if the device or the caller named one.
    fn last_unit(&self) -> Option<String> {
        None
    }

    /// Returns `None` if the channel cannot be measured.
    async fn read(&mut self, channel: &Channel) -> Result<Option<ChannelValue>, Failure>;

    async fn inject(&mut self, _fault: &Faults) -> Result<(), Failure> {
        Ok(())
    }

    async fn clear(&mut self, _faults: &Faults) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether only a restart makes it safe, because some of its channels have no safe value.
    fn needs_restart(&self) -> bool {
        false
    }

    /// How often the channel is read unasked, if it is.
    fn watch_period(&self, _channel: &Channel) -> Option<Duration> {
        None
    }

    /// Finds out whether the device still answers.
    async fn greet(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    fn identity(&self) -> Option<String> {
        None
    }

    /// What stays wrong however well other calls go.
    fn standing_error(&self) -> Option<&Failure> {
        None
    }

    /// Waits for what happens unasked. It is safe to cancel.
    async fn news(&mut self) -> News {
        std::future::pending().await
    }

    async fn close(&mut self) {}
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
    /// Only this one of them ends, although the adapter may take the rest to mean more.
    #[serde(skip)]
    pub job: Option<JobId>,
}

#[derive(Clone, Debug)]
pub struct ActiveFault {
    pub job: JobId,
    pub fault: Name,
    pub channel: Option<Name>,
    pub ends: Option<Instant>,
    /// This is `None` for a fault that an adapter applies.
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
    /// The values, by their channels' full names.
    pub values: BTreeMap<Name, ChannelValue>,
    pub faults: Vec<ActiveFault>,
    pub problem: Option<Problem>,
    /// What an instrument that is connected has answered to `*IDN?`.
    pub identity: Option<String>,
}

/// A value, and its unit as far as the device or the caller has named it.
pub type Reading = (ChannelValue, Option<String>);

enum Order {
    Set { channel: Name, wanted: Reading, done: Done<Reading> },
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
        let mut all = BTreeMap::new();
        let mut add = |name: &Name, config| drop(all.insert(name.clone(), config));
        file.power.iter().for_each(|(name, rail)| add(name, Self::Rail(rail.clone())));
        file.gpio.iter().for_each(|(name, line)| add(name, Self::Line(line.clone())));
        file.adapter.iter().for_each(|(name, table)| add(name, Self::Adapter(table.clone())));
        file.instrument.iter().for_each(|(name, table)| add(name, Self::Instrument(table.clone())));
        all
    }

    fn driver(
        &self,
        name: &Name,
        channels: Vec<Channel>,
        ecus: Option<Ecus>,
        is_wanted_safe: watch::Receiver<bool>,
    ) -> Box<dyn Driver> {
        match self {
            Self::Adapter(config) => Box::new(adapter::Adapter::new(name, config)),
            Self::Instrument(config) if config.is_virtual() => {
                Box::new(instrument::Virtual { config: Some(config.clone()), ecus })
            }
            Self::Instrument(config) => Box::new(instrument::Scpi::new(name, config, channels)),
            Self::Rail(config) | Self::Line(config) => match config.driver {
                SwitchDriver::Gpio => Box::new(gpio::Line::new(name, config)),
                SwitchDriver::Command => {
                    Box::new(switch::Commands { config: config.clone(), is_wanted_safe })
                }
                SwitchDriver::Virtual => Box::new(instrument::Virtual::default()),
            },
        }
    }
}

pub struct Device {
    pub config: DeviceConfig,
    name: Name,
    state: Arc<Mutex<State>>,
    orders: mpsc::UnboundedSender<Order>,
    rests: mpsc::UnboundedSender<(Rest, Done<()>)>,
    /// This is true from an order to be safe until the worker takes that order up.
    is_wanted_safe: watch::Sender<bool>,
    is_closed: AtomicBool,
}

impl Device {
    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub async fn set(&self, channel: Name, wanted: Reading) -> Result<Reading, Failure> {
        self.order(|done| Order::Set { channel, wanted, done }).await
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
        if rest != Rest::JobsStopped {
            self.is_wanted_safe.send_replace(true);
        }
        let _ = self.rests.send((rest, done));
        // A device that has been closed was made safe then.
        let unanswered = if self.is_closed.fetch_or(rest == Rest::Closed, Ordering::SeqCst) {
            Ok(())
        } else {
            Err(Failure::new(
                ErrorType::SafeStateFailed,
                format!("the driver of {} has ended", self.name),
                "this is a fault in rigd; make the device safe by hand, and restart rigd",
            ))
        };
        async { rested.await.unwrap_or(unanswered) }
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
