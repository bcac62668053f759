//! The values that an ECU's expressions read, and what becomes of an expression that fails.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_frames::MonoTime;
use rigd_rigfile::expression::{Expression, Template};
use rigd_rigfile::model::{Keyed, Model, TIME};

use crate::rail::Channels;

pub struct ExpressionFailure {
    /// The expression's key in the ECU's table.
    pub key: String,
    pub what: String,
    pub uptime: Duration,
    /// The number of failures of all keys.
    pub count: u64,
}

#[derive(Default)]
pub struct Memory {
    pub slots: Vec<f64>,
    pub last_failure: Option<ExpressionFailure>,
    /// For each delay, the values that have yet to come out of it.
    pending: Vec<VecDeque<f64>>,
    booted: MonoTime,
    now: MonoTime,
}

impl Memory {
    pub fn new(model: &Model) -> Self {
        Self { slots: model.initial.clone(), ..Self::default() }
    }

    pub fn see(&mut self, model: &Model, channels: &Channels) {
        for (name, slot) in &model.channels {
            self.slots[slot.0] = channels.number(name);
        }
    }

    pub fn boot(&mut self, model: &Model, now: MonoTime) {
        let before = std::mem::replace(self, Self { booted: now, now, ..Self::new(model) });
        for slot in model.channels.values() {
            self.slots[slot.0] = before.slots[slot.0];
        }
        for delay in &model.delays {
            let at_boot = delay.value.parsed.evaluate(&self.slots).unwrap_or_default();
            self.slots[delay.slot.0] = at_boot;
            self.pending.push(vec![at_boot; delay.steps].into());
        }
    }

    /// Returns the time since the boot.
    pub fn set_time(&mut self, now: MonoTime) -> Duration {
        self.now = now;
        self.slots[TIME.0] = self.uptime().as_secs_f64();
        self.uptime()
    }

    pub fn uptime(&self) -> Duration {
        self.now.since(self.booted)
    }

    pub fn step(&mut self, model: &Model) {
        for (delay, pending) in model.delays.iter().zip(&mut self.pending) {
            self.slots[delay.slot.0] = pending.pop_front().unwrap_or_default();
        }
        for (slot, expression) in &model.state {
            if let Some(value) = self.evaluate(expression) {
                self.slots[slot.0] = value;
            }
        }
    }

    pub fn end_step(&mut self, model: &Model) {
        for (index, delay) in model.delays.iter().enumerate() {
            let value = self.evaluate(&delay.value).or(self.pending[index].back().copied());
            self.pending[index].push_back(value.unwrap_or(self.slots[delay.slot.0]));
        }
    }

    pub fn evaluate(&mut self, expression: &Keyed<Expression>) -> Option<f64> {
        let outcome = expression.parsed.evaluate(&self.slots);
        outcome.inspect_err(|why| self.report(&expression.key, why)).ok()
    }

    pub fn print(&mut self, template: &Keyed<Template>, typed: [&str; 2], to: &mut Vec<u8>) {
        let mut text = String::new();
        if let Err(why) = template.parsed.write(&mut text, &self.slots, typed) {
            self.report(&template.key, why);
        }
        to.extend(text.bytes());
    }

    pub fn report(&mut self, key: &str, why: impl ToString) {
        let (key, what) = (key.to_owned(), why.to_string());
        let count = self.last_failure.as_ref().map_or(0, |earlier| earlier.count) + 1;
        self.last_failure = Some(ExpressionFailure { key, what, uptime: self.uptime(), count });
    }
}
