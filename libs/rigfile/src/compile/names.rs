//! What the names in one ECU's expressions stand for. Each gets a slot when it is first used.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::time::Duration;

use rigd_base::{limits, suggest};
use rigd_frames::Name;
use rigd_signals::catalog::FoundMessage;

use crate::expression::{Expression, Flag, Scope, Slot};
use crate::file::RigFile;
use crate::model::{Delay, Input, Keyed, TIME};

pub const BUILT_IN: [&str; 3] = ["time", "dt", "pi"];
/// An input with no `timeout` of its own may miss this many cycles.
const CYCLES_TO_TIMEOUT: u32 = 10;

pub struct Names<'a> {
    rig: &'a RigFile,
    bus: Option<&'a Name>,
    pub step: Duration,
    /// The key of the expression that is being read.
    pub key: String,
    pub initial: Vec<f64>,
    pub state: BTreeMap<&'a str, Slot>,
    pub channels: BTreeMap<Name, Slot>,
    pub inputs: Vec<Input>,
    /// The inputs that name a bus of their own.
    pub elsewhere: Vec<FoundMessage<'a>>,
    pub delays: Vec<Delay>,
}

fn new_slot(initial: &mut Vec<f64>, value: f64) -> Slot {
    initial.push(if value.is_finite() { value } else { 0.0 });
    Slot(initial.len() - 1)
}

impl<'a> Names<'a> {
    pub fn new(rig: &'a RigFile, bus: Option<&'a Name>, step: Duration) -> Self {
        Self {
            rig,
            bus,
            step,
            key: String::new(),
            initial: vec![0.0],
            state: BTreeMap::new(),
            channels: BTreeMap::new(),
            inputs: Vec::new(),
            elsewhere: Vec::new(),
            delays: Vec::new(),
        }
    }

    pub fn declare(&mut self, name: &'a str, initial: f64) {
        self.state.insert(name, new_slot(&mut self.initial, initial));
    }

    /// The message that the ECU hears by this name.
    pub fn message(&self, typed: &str) -> Result<FoundMessage<'a>, String> {
        let named =
            self.elsewhere.iter().find(|found| found.message.name.eq_ignore_ascii_case(typed));
        named.map_or_else(|| self.message_on(None, typed), |&found| Ok(found))
    }

    /// With no `bus`, it is sought on the ECU's own.
    pub fn message_on(
        &self,
        bus: Option<&'a Name>,
        typed: &str,
    ) -> Result<FoundMessage<'a>, String> {
        let bus = bus.or(self.bus).ok_or("this needs `bus`, to say which bus the ECU is on")?;
        let found = self.rig.catalog.message(Some(bus), typed);
        found.map_err(|failure| match self.rig.catalog.of(bus) {
            Some(_) => failure.summary,
            None => format!("{bus} has no DBC; add `dbc = [\"FILE.dbc\"]` under [can.{bus}]"),
        })
    }

    /// The index of `message` in `inputs`, to which it is added if it is new.
    pub fn input(&mut self, FoundMessage { bus, message, .. }: FoundMessage<'_>) -> usize {
        let is_it = |input: &Input| input.message.id == message.id && input.bus == *bus;
        self.inputs.iter().position(is_it).unwrap_or_else(|| {
            let timeout = message.cycle_time.map(|cycle| cycle.saturating_mul(CYCLES_TO_TIMEOUT));
            let (bus, message) = (bus.clone(), message.clone());
            self.inputs.push(Input {
                bus,
                message,
                timeout,
                signals: BTreeMap::new(),
                flags: vec![],
            });
            self.inputs.len() - 1
        })
    }

    fn unknown(&self, name: &str) -> String {
        let messages = self.bus.into_iter().flat_map(|bus| self.rig.catalog.messages(Some(bus)));
        let signals =
            messages.chain(self.elsewhere.iter().copied()).flat_map(FoundMessage::signals);
        let plain = self.state.keys().copied().chain(BUILT_IN);
        let plain = plain.chain(self.rig.channels.keys().map(|channel| &**channel));
        // What it might have been typed as, and how it must be. Of two as near, the later leads.
        let signals = signals.map(|found| {
            let typed =
                if name.contains('.') { found.to_string() } else { found.signal.name.clone() };
            (typed, found.to_string())
        });
        let known = signals.chain(plain.map(|plain| (plain.to_owned(), plain.to_owned())));
        let nearest = suggest::ranked(name, known, |(typed, _)| typed.clone());
        let guesses = Vec::from_iter(nearest.iter().take(3).map(|(_, full)| format!("`{full}`")));
        let problem = format!("`{name}` is no state, channel or Message.Signal on this ECU's bus");
        match guesses.as_slice() {
            [] => problem,
            guesses => format!("{problem}; did you mean {}?", guesses.join(", ")),
        }
    }
}

impl Scope for Names<'_> {
    fn value(&mut self, name: &str) -> Result<Expression, String> {
        match (name, self.state.get(name)) {
            (_, Some(&slot)) => return Ok(Expression::Slot(slot)),
            ("time", _) => return Ok(Expression::Slot(TIME)),
            ("dt", _) => return Ok(Expression::Number(self.step.as_secs_f64())),
            ("pi", _) => return Ok(Expression::Number(PI)),
            _ => {}
        }
        if let Some((channel, _)) = self.rig.channels.get_key_value(name) {
            let slot = self.channels.entry(channel.clone());
            return Ok(Expression::Slot(*slot.or_insert_with(|| new_slot(&mut self.initial, 0.0))));
        }
        let found = match name.split_once('.').map(|(message, _)| self.message(message)) {
            Some(Err(why)) if self.bus.and_then(|bus| self.rig.catalog.of(bus)).is_none() => {
                return Err(format!("`{name}` is no channel, and as a signal: {why}"));
            }
            found => found.and_then(|message| message.ok()?.signal(name).ok()),
        };
        let found = found.ok_or_else(|| self.unknown(name))?;
        let (input, start) = (self.input(found.owner), found.signal.start_value().as_f64());
        let slot = self.inputs[input].signals.entry(found.index);
        Ok(Expression::Slot(*slot.or_insert_with(|| new_slot(&mut self.initial, start))))
    }

    fn flag(&mut self, flag: Flag, message: &str) -> Result<Slot, String> {
        let input = self.input(self.message(message)?);
        let flags = &mut self.inputs[input].flags;
        if let Some(&(_, slot)) = flags.iter().find(|(known, _)| *known == flag) {
            return Ok(slot);
        }
        let slot = new_slot(&mut self.initial, 0.0);
        flags.push((flag, slot));
        Ok(slot)
    }

    fn delayed(&mut self, value: Expression, by: Option<Duration>) -> Result<Slot, String> {
        if by.is_some_and(|by| by.is_zero()) {
            return Ok(match value {
                Expression::Slot(slot) => slot,
                _ => return Err("this delay is 0; leave it out".to_owned()),
            });
        }
        let steps = by.map_or(1, |by| by.as_nanos().div_ceil(self.step.as_nanos()));
        let taken: usize = self.delays.iter().map(|delay| delay.steps).sum();
        let steps =
            usize::try_from(steps).ok().filter(|&steps| steps <= limits::DELAY_STEPS - taken);
        let steps = steps.ok_or_else(|| {
            let most = limits::DELAY_STEPS;
            format!("an ECU's delays span at most {most} steps together; lengthen `step`")
        })?;
        let slot = new_slot(&mut self.initial, 0.0);
        let value = Keyed { key: self.key.clone(), parsed: value };
        self.delays.push(Delay { value, steps, slot });
        Ok(slot)
    }
}
