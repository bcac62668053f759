//! A virtual ECU with every name resolved, ready to run. `docs/reference/virtual-ecus.md` has the rules.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_diag::uds::Dtc;
use rigd_frames::{CanId, Name};
use rigd_signals::Message;

use crate::expression::{Expression, Flag, Slot, Template};

/// Seconds since the end of the boot.
pub const TIME: Slot = Slot(0);

/// A state, with the expression that gives it its value.
pub type Assignment = (Slot, Keyed<Expression>);

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub name: Name,
    pub bus: Option<Name>,
    pub boot_time: Duration,
    pub step: Duration,
    /// What each slot holds at boot.
    pub initial: Vec<f64>,
    pub channels: BTreeMap<Name, Slot>,
    pub inputs: Vec<Input>,
    /// Each state comes after those that it reads.
    pub state: Vec<Assignment>,
    /// Each delay comes after those inside it.
    pub delays: Vec<Delay>,
    pub outputs: Vec<Output>,
    pub sleep: Option<Keyed<Expression>>,
    pub console: Option<Console>,
    /// Each code, with the condition under which its test fails.
    pub trouble_codes: Vec<(Dtc, Keyed<Expression>)>,
}

impl Model {
    /// Every bus that it hears or sends on. One may come several times.
    pub fn buses(&self) -> impl Iterator<Item = &Name> {
        let inputs = self.inputs.iter().map(|input| &input.bus);
        self.bus.iter().chain(inputs).chain(self.outputs.iter().map(|output| &output.bus))
    }

    pub fn sends(&self, bus: &Name, id: CanId) -> bool {
        self.outputs.iter().any(|output| output.message.id == id && output.bus == *bus)
    }
}

/// Something from the rig file, with its key there to report a failure by.
#[derive(Clone, Debug, PartialEq)]
pub struct Keyed<T> {
    pub key: String,
    pub parsed: T,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub bus: Name,
    pub message: Message,
    pub timeout: Option<Duration>,
    /// The slots of its signals, by their indices in the message.
    pub signals: BTreeMap<usize, Slot>,
    pub flags: Vec<(Flag, Slot)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delay {
    pub value: Keyed<Expression>,
    pub steps: usize,
    pub slot: Slot,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub bus: Name,
    pub message: Message,
    pub occasion: Occasion,
    pub when: Option<Keyed<Expression>>,
    /// The time between two frames, or the least of it if they do not come by the clock.
    pub period: Duration,
    pub offset: Duration,
    pub signals: Vec<(usize, Keyed<Expression>)>,
}

/// What has an output sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Period,
    /// Its condition becomes true.
    Event,
    /// The input at this index accepts a frame.
    Request(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Console {
    pub port: Name,
    pub boot: Keyed<Template>,
    pub prompt: String,
    pub lines: Vec<Line>,
    pub commands: BTreeMap<String, Command>,
    pub unknown: Command,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: Keyed<Template>,
    pub when: Option<Keyed<Expression>>,
    pub every: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub text: Keyed<Template>,
    pub set: Vec<Assignment>,
    pub reset: bool,
}

/// How a virtual instrument's reading follows from other channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub channel: Name,
    pub is_switch: bool,
    /// Whether its changes go onto the timeline unasked.
    pub watched: bool,
    pub expression: Expression,
    /// The channel in each slot.
    pub inputs: Vec<Name>,
}
