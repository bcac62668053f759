//! A message that an ECU sends: when it does, and with which values.

use std::collections::VecDeque;

use rigd_bus::cyclic::{Cyclic, Level};
use rigd_frames::{CanFrame, MonoTime};
use rigd_rigfile::model::{Occasion, Output};
use rigd_signals::protect::Protection;
use rigd_signals::{SignalValue, Value};

use super::memory::Memory;

/// So many answers or events of one output may wait for their time.
const MOST_OWED: usize = 256;

pub struct Sender {
    pub cyclic: Cyclic,
    /// Whether the ECU was awake at the last step, and the output's condition held.
    is_active: bool,
    /// When each frame that has been called for is due, and the ECU's values at its cause.
    owed: VecDeque<(MonoTime, Vec<f64>)>,
}

impl Sender {
    pub fn new(output: &Output, protection: Protection) -> Self {
        let cyclic = Cyclic::new(&output.message, protection, output.period, MonoTime::MAX);
        let cyclic = cyclic.expect("the rig file's check has encoded it");
        Self { cyclic, is_active: false, owed: VecDeque::new() }
    }

    pub fn boot(&mut self) {
        self.fall_silent();
        self.cyclic.restart(MonoTime::MAX);
    }

    pub fn fall_silent(&mut self) {
        self.is_active = false;
        self.owed.clear();
        self.cyclic.reschedule(MonoTime::MAX);
    }

    /// Follows its condition, at a step of an ECU that is awake.
    pub fn step(&mut self, output: &Output, memory: &mut Memory, now: MonoTime) {
        let is_active = holds(output, memory).unwrap_or(self.is_active);
        match (output.occasion, std::mem::replace(&mut self.is_active, is_active), is_active) {
            (Occasion::Period, false, true) => self.cyclic.reschedule(now + output.offset),
            (Occasion::Period, true, false) => self.cyclic.reschedule(MonoTime::MAX),
            (Occasion::Event, false, true) => self.owe(now + output.offset, output, memory),
            _ => {}
        }
    }

    /// An answer takes time, so two ECUs that answer each other cannot stop the clock.
    pub fn answer(&mut self, output: &Output, memory: &mut Memory, now: MonoTime) {
        if holds(output, memory) == Some(true) {
            self.owe(now + output.offset.max(output.period), output, memory);
        }
    }

    fn owe(&mut self, due: MonoTime, output: &Output, memory: &mut Memory) {
        if self.owed.len() >= MOST_OWED {
            let key = format!("output.{}", output.message.name);
            return memory.report(&key, format!("{MOST_OWED} frames wait, so one was left out"));
        }
        let due = self.owed.back().map_or(due, |(last, _)| due.max(*last + output.period));
        self.owed.push_back((due, memory.slots.clone()));
        self.cyclic.reschedule(self.owed[0].0);
    }

    pub fn take_due(
        &mut self,
        output: &Output,
        memory: &mut Memory,
        now: MonoTime,
    ) -> Option<CanFrame> {
        if self.cyclic.next_due() > now {
            return None;
        } else if output.occasion == Occasion::Period {
            fill(&mut self.cyclic, output, memory);
            return self.cyclic.take_due(now);
        }
        if let Some((_, values)) = self.owed.pop_front_if(|(due, _)| *due <= now) {
            let present = std::mem::replace(&mut memory.slots, values);
            fill(&mut self.cyclic, output, memory);
            memory.slots = present;
        }
        let frame = self.cyclic.take_due(now);
        self.cyclic.reschedule(self.owed.front().map_or(MonoTime::MAX, |(due, _)| *due));
        frame
    }
}

fn holds(output: &Output, memory: &mut Memory) -> Option<bool> {
    output.when.as_ref().map_or(Some(true), |when| Some(memory.evaluate(when)? != 0.0))
}

/// A signal whose expression has no value stays as it was, and one out of range goes to its limit.
fn fill(sender: &mut Cyclic, output: &Output, memory: &mut Memory) {
    // Setting a signal selects its page, so a multiplexer goes after those that it selects.
    let signals = &output.message.signals;
    let depth = |index: usize| {
        let selector = |&index: &usize| Some(signals[index].selector.as_ref()?.multiplexer);
        std::iter::successors(selector(&index), selector).take(signals.len()).count()
    };
    let deepest = output.signals.iter().map(|(index, _)| depth(*index)).max().unwrap_or(0);
    let at = |level| output.signals.iter().filter(move |(index, _)| depth(*index) == level);
    for (index, expression) in (0..=deepest).rev().flat_map(at) {
        let Some(number) = memory.evaluate(expression) else { continue };
        let signal = &output.message.signals[*index];
        // "Not available" has a label, and usually lies outside the range.
        let labelled = || {
            let is_meant = |raw: i128| raw as f64 * signal.factor + signal.offset == number;
            let (_, label) = signal.choices.iter().find(|(raw, _)| is_meant(*raw))?;
            signal.bits_for(&SignalValue::Text(label.clone())).ok()
        };
        let bits = signal.bits_for_number(Value::Float(number));
        match bits.or_else(|error| labelled().ok_or(error)) {
            Ok(bits) => sender.set(*index, Level::Bits(bits)),
            Err(error) => {
                memory.report(&expression.key, error);
                sender.set_number(*index, number);
            }
        }
    }
}
