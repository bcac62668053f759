//! The rig's channels as virtual ECUs see them, and whether an ECU has power.

use std::collections::BTreeMap;

use rigd_base::{ErrorType, Failure};
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::model::Formula;
use rigd_rigfile::{EcuConfig, RAIL_CHANNEL, RAIL_VOLTAGE, RigFile};

/// The last value of each channel that has had one.
#[derive(Clone, Debug, Default)]
pub struct Channels {
    values: BTreeMap<Name, ChannelValue>,
    formulas: Vec<Formula>,
}

impl Channels {
    /// Forgets those that `rig` does not have. New ones begin with their safe values.
    pub fn follow(&mut self, rig: &RigFile) {
        let known = |(name, channel): (&Name, &rigd_rigfile::Channel)| {
            Some((name.clone(), self.get(name).or(channel.safe)?))
        };
        self.values = rig.channels.iter().filter_map(known).collect();
        self.formulas.clone_from(&rig.formulas);
        self.compute();
    }

    pub fn get(&self, name: &str) -> Option<ChannelValue> {
        self.values.get(name).copied()
    }

    pub fn set(&mut self, name: &Name, value: ChannelValue) {
        self.values.insert(name.clone(), value);
        self.compute();
    }

    /// The reading of a virtual instrument, or why it has none.
    pub fn computed(&self, name: &str) -> Result<ChannelValue, Failure> {
        self.get(name).ok_or_else(|| {
            let formula = self.formulas.iter().find(|formula| &*formula.channel == name);
            let why = formula.and_then(|formula| self.evaluate(formula).err());
            let summary =
                format!("{name} has no value: {}", why.as_deref().unwrap_or("it is gone"));
            Failure::new(ErrorType::NoValue, summary, "see its `value` in the rig file")
        })
    }

    fn compute(&mut self) {
        for formula in &self.formulas {
            match self.evaluate(formula) {
                Ok(value) => self.values.insert(formula.channel.clone(), value),
                Err(_) => self.values.remove(&formula.channel),
            };
        }
    }

    fn evaluate(&self, formula: &Formula) -> Result<ChannelValue, String> {
        if let Some(unknown) = formula.inputs.iter().find(|input| self.get(input).is_none()) {
            return Err(format!("it needs {unknown}, which has none"));
        }
        let slots = Vec::from_iter(formula.inputs.iter().map(|input| self.number(input)));
        let number = formula.expression.evaluate(&slots).map_err(|why| why.to_string())?;
        Ok(match formula.is_switch {
            true => ChannelValue::Switch(number != 0.0),
            false => ChannelValue::Number(rigd_measure::tidy(number)),
        })
    }

    /// On is 1. Off is 0, and so is unknown.
    pub fn number(&self, name: &str) -> f64 {
        match self.get(name) {
            Some(ChannelValue::Number(number)) => number,
            switch => (switch == Some(ChannelValue::Switch(true))).into(),
        }
    }
}

/// What an ECU needs of its supply.
#[derive(Clone, Debug, PartialEq)]
pub struct Rail {
    /// The names of its switch and its voltage. `None` for an ECU that always has power.
    channels: Option<[String; 2]>,
    least: f64,
}

impl Rail {
    pub fn of(ecu: &EcuConfig) -> Self {
        let channels = |rail| [RAIL_CHANNEL, RAIL_VOLTAGE].map(|part| format!("{rail}.{part}"));
        let least = ecu.min_voltage.unwrap_or(f64::MIN_POSITIVE);
        Self { channels: ecu.power.as_ref().map(channels), least }
    }

    pub fn feeds(&self, channels: &Channels) -> bool {
        self.channels.as_ref().is_none_or(|[on, voltage]| {
            let is_enough =
                channels.get(voltage).is_none() || channels.number(voltage) >= self.least;
            channels.number(on) != 0.0 && is_enough
        })
    }
}
