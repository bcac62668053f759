//! A test adapter: a bridge that sets and measures values, and applies faults.

use async_trait::async_trait;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::{AdapterConfig, Channel, PROGRAM_TIMEOUT};
use serde_json::{Value, json};

use super::instrument::reply::{NoReading, OVERLOAD};
use super::{Driver, Faults, News, Reading};
use crate::hw::bridge::{self, Answer, Bridge};

pub struct Adapter {
    name: Name,
    config: AdapterConfig,
    bridge: Option<Bridge>,
    last_unit: Option<String>,
}

/// An adapter may round to its steps: by 2% of the value, or by 1% of the channel's range if that
/// is no more than rounding to a whole number.
fn is_as_asked(channel: &Channel, wanted: ChannelValue, found: ChannelValue) -> bool {
    let [wanted, found] = [wanted, found].map(ChannelValue::as_number);
    let range = channel.min.zip(channel.max).map_or(0.0, |(min, max)| max - min);
    (wanted - found).abs() <= (wanted.abs() * 0.02).max((range * 0.01).min(0.5))
}

impl Adapter {
    pub fn new(name: &Name, config: &AdapterConfig) -> Self {
        Self { name: name.clone(), config: config.clone(), bridge: None, last_unit: None }
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Answer, Failure> {
        self.open().await?;
        let outcome = self.bridge.as_mut().expect("it is open").call(method, params).await;
        if outcome.as_ref().is_err_and(bridge::is_fatal) {
            self.bridge = None;
        }
        outcome
    }

    /// Calls `method`, and returns the value in its answer, or else `usual`.
    async fn value_from(
        &mut self,
        method: &str,
        params: Value,
        channel: &Channel,
        usual: Option<ChannelValue>,
    ) -> Result<ChannelValue, Failure> {
        let asked = params["unit"].clone();
        let answer = self.call(method, params).await?;
        let unit = answer.get("unit").and_then(Value::as_str).or(asked.as_str());
        self.last_unit = unit.map(|unit| printable(&shortened(unit, 32)));
        let value = match answer.get("value") {
            None | Some(Value::Null) => usual,
            Some(Value::Bool(on)) if channel.unit.is_none() => Some(ChannelValue::Switch(*on)),
            Some(other) => other.as_f64().map(ChannelValue::Number),
        };
        let units = channel.unit.as_deref().zip(answer.get("unit").and_then(Value::as_str));
        let problem = match (value, units) {
            (_, Some((ours, theirs))) if ours != theirs => {
                let theirs = printable(&shortened(theirs, 32));
                format!("gives {channel} in {theirs}, but the rig file says {ours}")
            }
            (Some(value), _) => return Ok(value),
            (None, _) => format!("answered `{method}` with no number in `value`"),
        };
        Err(self.bridge.take().expect("it has just answered").reject(&problem).await)
    }
}

#[async_trait]
impl Driver for Adapter {
    async fn open(&mut self) -> Result<(), Failure> {
        if self.bridge.is_none() {
            let AdapterConfig { command, timeout, channels, faults, .. } = &self.config;
            let settings = json!({"channels": Vec::from_iter(channels.keys()), "faults": faults});
            let timeout = timeout.unwrap_or(PROGRAM_TIMEOUT);
            self.bridge = Some(Bridge::open(&self.name, command, timeout, settings).await?);
        }
        Ok(())
    }

    fn is_open(&self) -> bool {
        self.bridge.is_some()
    }

    fn needs_restart(&self) -> bool {
        let mut settings = self.config.channels.values().filter(|channel| !channel.read_only);
        self.config.unbounded && settings.any(|channel| channel.safe.is_none())
    }

    fn last_unit(&self) -> Option<String> {
        self.last_unit.clone()
    }

    async fn set(&mut self, channel: &Channel, wanted: Reading) -> Result<ChannelValue, Failure> {
        let (value, unit) = wanted;
        let mut params = json!({"channel": channel.part, "value": value});
        if let Some(unit) = channel.unit.as_ref().or(unit.as_ref()) {
            params["unit"] = unit.as_str().into();
        }
        let found = self.value_from("set_value", params, channel, Some(value)).await?;
        if !is_as_asked(channel, value, found) {
            return Err(Failure::new(
                ErrorType::InstrumentError,
                format!("{channel} was to be set to {value}, and its adapter set {found}"),
                "the adapter cannot reach that value; give the channel its true `min` and `max`",
            ));
        }
        Ok(found)
    }

    async fn read(&mut self, channel: &Channel) -> Result<Option<ChannelValue>, Failure> {
        let params = json!({"channel": channel.part});
        match self.value_from("measure", params, channel, None).await? {
            // An adapter often hands on what a meter has told it.
            ChannelValue::Number(number) if number.abs() >= OVERLOAD => {
                Err(NoReading::Overload.failure(channel, "measure", &format!("{number:e}")))
            }
            value => Ok(Some(value)),
        }
    }

    async fn inject(&mut self, fault: &Faults) -> Result<(), Failure> {
        self.call("inject_fault", json!(fault)).await.map(drop)
    }

    async fn clear(&mut self, faults: &Faults) -> Result<(), Failure> {
        // It hears only of its own faults, and need not know the method if it has none.
        let is_meant = |own: &Name| faults.fault.as_ref().is_none_or(|fault| fault == own);
        if !self.config.faults.iter().any(is_meant) {
            return Ok(());
        }
        self.call("clear_fault", json!(faults)).await.map(drop)
    }

    async fn news(&mut self) -> News {
        let Some(bridge) = &mut self.bridge else { return std::future::pending().await };
        let failure = bridge.ended().await;
        self.bridge = None;
        News::Lost(failure)
    }

    async fn close(&mut self) {
        if let Some(bridge) = self.bridge.take() {
            bridge.close().await;
        }
    }
}
