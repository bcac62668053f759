//! Finding out what a device does when its inputs change, and writing that down as tests.
//! It drives nothing: it gives the probes to run, and is shown their results.

mod choosing;
mod edges;
mod pinning;
mod probe;
mod walks;

use std::time::Duration;

use rigd_base::contract::SignalMatch;
use rigd_frames::Name;
use rigd_signals::catalog::{Catalog, FoundMessage};
use rigd_signals::{RawType, Signal};

pub use self::choosing::telling;
pub use self::edges::Edges;
pub use self::pinning::Margins;
pub use self::probe::{Reading, Seen};
pub use self::walks::Walk;
use crate::facts::Facts;
use crate::ranges;

/// So many inputs are tried, and so many outputs. The others are left for review.
pub const MOST_SIGNALS: usize = rigd_base::limits::TRACES;
/// A signal with no more values than this is tried at each.
const FEW_VALUES: f64 = 8.0;
const MOST_LABELS: usize = 16;

/// A signal of the component, as the rig has it.
#[derive(Clone, Debug)]
pub struct Port {
    /// The name, as `Message.Signal`.
    pub name: String,
    pub message: String,
    /// The bus is given only if several buses have the message.
    pub bus: Option<Name>,
    pub signal: Signal,
    cycle: Option<Duration>,
    /// Whether the analysis was not sure that the code means this signal.
    is_doubtful: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Device {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The channel that must be switched on first.
    pub rail: Option<String>,
    /// Signals that cannot be tested, each with the reason.
    pub left_out: Vec<(String, String)>,
}

/// Rounds away the noise of binary fractions: 0.3, not 0.30000000000000004.
fn tidy(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}

impl Port {
    /// The nearest value that both its range and its field allow.
    fn nearest(&self, value: f64) -> f64 {
        let range = self.signal.range.as_ref();
        let value = range.map_or(value, |range| value.max(*range.start()).min(*range.end()));
        if self.is_float() {
            return tidy(value);
        }
        let [lowest, highest] = self.signal.extremes();
        let value = value.max(lowest).min(highest);
        let value = tidy(ranges::nearest(&self.signal, value).unwrap_or(value));
        let step = self.signal.factor.abs();
        // The end of a range may lie between two steps.
        tidy(match range {
            Some(range) if value > *range.end() => value - step,
            Some(range) if value < *range.start() => value + step,
            _ => value,
        })
    }

    pub fn range(&self) -> [f64; 2] {
        /// This bounds a float or a wide field with no range. Up to here, `tidy` loses no step.
        const LARGE: f64 = 1e10;
        [self.nearest(-LARGE), self.nearest(LARGE)]
    }

    /// All its values, if they stand for states and not for amounts.
    fn states(&self) -> Option<Vec<f64>> {
        let [least, most] = self.range();
        let factor = self.signal.factor;
        let steps = ((most - least) / factor.abs()).round();
        let labelled = ranges::labelled(&self.signal).map(|(value, _)| tidy(value));
        let labelled = Vec::from_iter(labelled.filter(|value| (least..=most).contains(value)));
        if self.is_float() {
            None
        } else if steps < FEW_VALUES {
            let state = |step| tidy(least + f64::from(step) * factor.abs());
            Some((0..=steps as u8).map(state).collect())
        } else {
            let are_states = labelled.len() > 1 && ranges::is_enumeration(&self.signal);
            are_states.then(|| labelled.into_iter().take(MOST_LABELS).collect())
        }
    }

    const fn is_float(&self) -> bool {
        matches!(self.signal.raw_type, RawType::Float | RawType::Double)
    }

    /// The values that it is tried at, from the least.
    fn levels(&self) -> Vec<f64> {
        let [least, most] = self.range();
        let quarters =
            (0..=4).map(|quarter| self.nearest(least + (most - least) * f64::from(quarter) / 4.0));
        self.states().unwrap_or_else(|| quarters.collect())
    }

    /// A counter or a checksum is the rig's to fill in, and says nothing of behaviour.
    fn is_protection(&self) -> bool {
        ranges::looks_like_protection(&self.signal)
    }
}

impl Device {
    pub fn new((inputs, outputs): (&[SignalMatch], &[SignalMatch]), facts: &Facts) -> Self {
        let mut device = Self::default();
        let catalog = &facts.catalog;
        for matched in outputs {
            let port = device.find(matched, catalog, device.outputs.len());
            device.outputs.extend(port);
        }
        for matched in inputs {
            let Some(port) = device.find(matched, catalog, device.inputs.len()) else { continue };
            let is_own = device.outputs.iter().any(|output| output.message == port.message);
            if is_own || facts.ecus.iter().any(|ecu| ecu.sends.contains(&port.message)) {
                let sender = if is_own { "the component" } else { "a virtual ECU" };
                let why = format!("{sender} sends {}, so the rig cannot set it", port.message);
                device.left_out.push((port.name, why));
            } else if !port.is_protection() {
                device.inputs.push(port);
            }
        }
        let rail = device.outputs.first().and_then(|port| facts.rail_of(&port.message));
        device.rail =
            rail.filter(|rail| !rail.is_on_when_safe).map(|rail| format!("{}.on", rail.name));
        device
    }

    fn find(&mut self, matched: &SignalMatch, catalog: &Catalog, taken: usize) -> Option<Port> {
        let on_buses =
            catalog.databases().map(|(bus, _)| catalog.signal(Some(bus), &matched.signal));
        let found = Vec::from_iter(on_buses.flatten());
        let why = match found.first() {
            None => "it is in no DBC of the rig".to_owned(),
            Some(_) if taken >= MOST_SIGNALS => format!("only {MOST_SIGNALS} each way are tried"),
            Some(first) => {
                let FoundMessage { bus, message, .. } = first.owner;
                let named =
                    catalog.messages(None).filter(|other| other.message.name == message.name);
                return Some(Port {
                    name: first.to_string(),
                    message: message.name.clone(),
                    bus: (named.count() > 1).then(|| bus.clone()),
                    signal: first.signal.clone(),
                    cycle: message.cycle_time,
                    is_doubtful: matched.review_required,
                });
            }
        };
        self.left_out.push((matched.signal.clone(), why));
        None
    }

    /// Leaves out the outputs that did not come, or did not keep still, while the inputs did.
    pub fn keep_steady_outputs(&mut self, at_rest: &Seen) {
        let mut readings = at_rest.readings[0].iter();
        self.outputs.retain(|port| {
            let why = match readings.next() {
                Some(Reading::Unsteady) => "it changes while the inputs stay as they are",
                Some(Reading::Silent) if port.cycle.is_some() => "the device did not send it",
                _ => return true,
            };
            if !port.is_protection() {
                self.left_out.push((port.name.clone(), why.to_owned()));
            }
            false
        });
    }
}

/// The first port of each message, with its index.
fn one_a_message(ports: &[Port]) -> impl Iterator<Item = (usize, &Port)> {
    let is_first = |&(place, port): &(usize, &Port)| {
        ports[..place].iter().all(|earlier| earlier.message != port.message)
    };
    ports.iter().enumerate().filter(is_first)
}
