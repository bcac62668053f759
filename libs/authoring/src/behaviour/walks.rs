//! Which values of the inputs are tried, and the steps that apply them.

use serde_json::{Map, json};

use super::{Device, Port, one_a_message};
use crate::suite::{Step, number};

/// How long a device may take to speak after its rail comes on.
const BOOT_TIMEOUT: &str = "5s";

/// One input goes through several values, and the others stay.
#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    /// A value for each input.
    pub(super) base: Vec<f64>,
    pub(super) input: usize,
    /// `None` stops the input's message.
    pub(super) values: Vec<Option<f64>>,
}

impl Walk {
    pub(super) fn is_a_loss(&self) -> bool {
        self.values.contains(&None)
    }

    /// Makes the walk go back to where it began.
    pub(super) fn and_back(mut self) -> Self {
        self.values.push(self.values[0]);
        self
    }
}

impl Device {
    fn at_start(&self) -> Vec<f64> {
        self.inputs.iter().map(|port| port.nearest(port.signal.start_value().as_f64())).collect()
    }

    /// Many outputs answer one input only while the others are away from rest.
    fn at_work(&self) -> Vec<f64> {
        let away = |(port, start): (&Port, f64)| match port.states() {
            Some(states) => states.into_iter().find(|&state| state != start).unwrap_or(start),
            None => port.levels()[3],
        };
        self.inputs.iter().zip(self.at_start()).map(away).collect()
    }

    /// The walk that leaves every input at its start value.
    pub fn rest(&self) -> Walk {
        let base = self.at_start();
        Walk { values: vec![Some(base.first().copied().unwrap_or_default())], base, input: 0 }
    }

    pub(super) fn sweep(&self, base: &[f64], input: usize) -> Walk {
        let values = self.inputs[input].levels().into_iter().map(Some).collect();
        Walk { base: base.to_vec(), input, values }
    }

    /// Takes each input through its levels, with the others at rest and with them at work.
    pub fn first_sweeps(&self) -> Vec<Walk> {
        let mut bases = vec![self.at_start()];
        bases.extend((self.inputs.len() > 1).then(|| self.at_work()));
        let inputs = 0..self.inputs.len();
        bases.iter().flat_map(|base| inputs.clone().map(|input| self.sweep(base, input))).collect()
    }

    fn start(&self, walk: &Walk, of: &Port, value: f64) -> Step {
        let mut signals = Map::new();
        for (input, port) in
            self.inputs.iter().enumerate().filter(|(_, port)| port.message == of.message)
        {
            // A frame carries one page, which must be that of the input that is being tried.
            if input == walk.input {
                signals.insert(port.signal.name.clone(), number(value));
            } else if port.signal.selector.is_none() {
                signals.insert(port.signal.name.clone(), number(walk.base[input]));
            }
        }
        Step::call("sim_start", json!({"message": of.message, "bus": of.bus, "signals": signals}))
    }

    /// What takes the device to a point of `walk`, from the point before.
    pub(super) fn stimulus(&self, walk: &Walk, point: usize) -> Vec<Step> {
        let before = point.checked_sub(1).map(|point| walk.values[point]);
        let port = || &self.inputs[walk.input];
        match (before, walk.values[point]) {
            (_, None) => vec![Step::stop(&port().message, port().bus.as_ref())],
            (None, Some(value)) => {
                let starts =
                    one_a_message(&self.inputs).map(|(_, first)| self.start(walk, first, value));
                self.powering().into_iter().chain(starts).collect()
            }
            (Some(None), Some(value)) => vec![self.start(walk, port(), value)],
            (Some(_), Some(value)) => {
                let set = json!({"signal": port().name, "bus": port().bus, "value": number(value)});
                vec![Step::call("signal_set", set)]
            }
        }
    }

    fn powering(&self) -> Vec<Step> {
        let Some(rail) = &self.rail else { return Vec::new() };
        let speaks = self.outputs.iter().find(|port| port.cycle.is_some());
        let speaks = speaks.map(|port| {
            Step::expect(json!({"message": port.message, "bus": port.bus, "within": BOOT_TIMEOUT}))
        });
        let on = Step::call("channel_set", json!({"channel": rail, "value": true}));
        [on].into_iter().chain(speaks).collect()
    }
}
