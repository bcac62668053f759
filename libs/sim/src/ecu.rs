//! One virtual ECU: it boots, hears frames and keys, computes its state, and sends and prints.

mod console;
mod diagnostics;
mod input;
mod memory;
mod output;

use std::sync::Arc;

use rigd_api::ops::{EcuState, Problem};
use rigd_base::text::counted;
use rigd_bus::cyclic::Cyclic;
use rigd_diag::UdsConfig;
use rigd_frames::{CanFrame, CanId, MonoTime, Name};
use rigd_rigfile::RigFile;
use rigd_rigfile::model::{Model, Occasion};
use rigd_signals::protect::Protection;

use self::console::Terminal;
use self::diagnostics::Diagnostics;
use self::input::Listener;
use self::memory::{ExpressionFailure, Memory};
use self::output::Sender;
use crate::rail::{Channels, Rail};

/// What an ECU gives out at one moment.
#[derive(Default)]
pub struct Emitted {
    /// Each frame comes after the index of its output.
    pub outputs: Vec<(usize, CanFrame)>,
    /// Diagnostic answers, which go onto the ECU's own bus.
    pub frames: Vec<CanFrame>,
    pub text: Vec<u8>,
}

/// All that the rig file says of an ECU. One whose design is unchanged lives through a reload.
#[derive(Clone, PartialEq)]
pub struct Design {
    model: Arc<Model>,
    rail: Rail,
    /// The protections of its inputs, and then those of its outputs.
    protections: Vec<Protection>,
    uds: Option<UdsConfig>,
}

impl Design {
    pub fn is_same(ecu: &Name, before: &RigFile, after: &RigFile) -> bool {
        let design = |rig: &RigFile| rig.models.get(ecu).map(|model| Self::of(model, rig));
        design(before) == design(after)
    }

    pub fn of(model: &Arc<Model>, rig: &RigFile) -> Self {
        let config = &rig.ecu[&model.name];
        let inputs = model.inputs.iter().map(|input| (&input.bus, &input.message));
        let messages =
            inputs.chain(model.outputs.iter().map(|output| (&output.bus, &output.message)));
        Self {
            model: Arc::clone(model),
            rail: Rail::of(config),
            protections: messages.map(|(bus, message)| rig.protection(bus, message)).collect(),
            uds: config.uds.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Off,
    Booting { until: MonoTime },
    Running { next_step: MonoTime },
}

pub struct Ecu {
    design: Design,
    phase: Phase,
    memory: Memory,
    listeners: Vec<Listener>,
    senders: Vec<Sender>,
    is_asleep: bool,
    terminal: Terminal,
    diagnostics: Option<Diagnostics>,
}

impl Ecu {
    /// If it has power, it is taken to have had it for its boot time already.
    pub fn new(design: Design, channels: &Channels, now: MonoTime) -> Self {
        let model = &design.model;
        let (of_inputs, of_outputs) = design.protections.split_at(model.inputs.len());
        let senders = model.outputs.iter().zip(of_outputs);
        let senders = senders.map(|(output, protection)| Sender::new(output, protection.clone()));
        let mut ecu = Self {
            phase: Phase::Off,
            memory: Memory::new(model),
            listeners: of_inputs.iter().cloned().map(Listener::new).collect(),
            senders: senders.collect(),
            is_asleep: false,
            terminal: Terminal::default(),
            diagnostics: design.uds.as_ref().map(Diagnostics::new),
            design,
        };
        ecu.follow(channels, now - ecu.design.model.boot_time);
        ecu
    }

    pub const fn design(&self) -> &Design {
        &self.design
    }

    pub fn model(&self) -> &Model {
        &self.design.model
    }

    pub const fn state(&self) -> EcuState {
        match self.phase {
            Phase::Off => EcuState::Off,
            Phase::Booting { .. } => EcuState::Booting,
            Phase::Running { .. } if self.is_asleep => EcuState::Asleep,
            Phase::Running { .. } => EcuState::Running,
        }
    }

    /// What has last gone wrong in its expressions since it booted.
    pub fn problem(&self) -> Option<Problem> {
        let ExpressionFailure { key, what, uptime, count } = self.memory.last_failure.as_ref()?;
        let (name, seconds) = (&self.model().name, uptime.as_secs_f64());
        Some(Problem {
            what: format!(
                "ecu.{name}.{key} failed {seconds:.3} s after the boot, the last of {}: {what}",
                counted(*count, "failure")
            ),
            remedy: "guard it with if() or clamp() in the rig file; meanwhile it keeps its last \
                     value, or stays at the end of its range"
                .to_owned(),
        })
    }

    pub fn sender(&mut self, bus: &Name, id: CanId) -> Option<&mut Cyclic> {
        let mut outputs = self.design.model.outputs.iter();
        let index = outputs.position(|output| output.message.id == id && output.bus == *bus)?;
        Some(&mut self.senders[index].cyclic)
    }

    /// Its diagnostic side, for requests that do not come over a bus.
    pub fn server(&mut self) -> Option<&mut rigd_diag::Server> {
        Some(&mut self.diagnostics.as_mut()?.server)
    }

    /// Takes in a change of any channel.
    pub fn follow(&mut self, channels: &Channels, now: MonoTime) {
        self.memory.see(&self.design.model, channels);
        match (self.design.rail.feeds(channels), self.phase) {
            (false, _) => self.phase = Phase::Off,
            (true, Phase::Off) => self.reset(now),
            (true, _) => {}
        }
    }

    pub fn hear(&mut self, bus: &Name, frame: &CanFrame, now: MonoTime) {
        if !matches!(self.phase, Phase::Running { .. }) {
            return;
        }
        let inputs = &self.design.model.inputs;
        let index =
            inputs.iter().position(|input| input.message.id == frame.id() && input.bus == *bus);
        if let Some(index) = index
            && self.listeners[index].hear(&inputs[index], frame, now, &mut self.memory.slots)
            && !self.is_asleep
        {
            self.answer(index, now);
        }
        let is_addressable = !self.is_asleep && self.design.model.bus.as_ref() == Some(bus);
        if let Some(diagnostics) = self.diagnostics.as_mut().filter(|_| is_addressable) {
            diagnostics.hear(frame, now);
        }
    }

    fn answer(&mut self, input: usize, now: MonoTime) {
        for index in 0..self.senders.len() {
            if self.design.model.outputs[index].occasion == Occasion::Request(input) {
                self.update_clock(now);
                self.senders[index].answer(
                    &self.design.model.outputs[index],
                    &mut self.memory,
                    now,
                );
            }
        }
    }

    /// Returns the echo, and the answers to the commands that `keys` complete.
    pub fn type_in(&mut self, keys: &[u8], now: MonoTime) -> Vec<u8> {
        let (model, mut text) = (Arc::clone(&self.design.model), Vec::new());
        if let Some(console) = model.console.as_ref().filter(|_| self.state() == EcuState::Running)
        {
            self.update_clock(now);
            if self.terminal.type_in(console, keys, &mut self.memory, &mut text) {
                self.reset(now);
            }
        }
        text
    }

    /// Returns [`MonoTime::MAX`] while it is off.
    pub fn next_due(&self) -> MonoTime {
        match self.phase {
            Phase::Off => MonoTime::MAX,
            Phase::Booting { until } => until,
            Phase::Running { next_step } => {
                let answer = self.diagnostics.as_ref().and_then(Diagnostics::next_due);
                let sends = self.senders.iter().map(|sender| sender.cyclic.next_due());
                sends.chain(answer).fold(next_step, Ord::min)
            }
        }
    }

    /// Does what is due at `now`, which must be [`Self::next_due`].
    pub fn run(&mut self, now: MonoTime, emitted: &mut Emitted) {
        let has_booted = self.state() == EcuState::Booting;
        if has_booted {
            self.boot(now);
        }
        self.update_clock(now);
        let Self { design: Design { model, .. }, memory, .. } = self;
        if matches!(self.phase, Phase::Running { next_step } if next_step <= now) {
            self.phase = Phase::Running { next_step: now + model.step };
            memory.step(model);
            if let Some(asleep) = model.sleep.as_ref().and_then(|sleep| memory.evaluate(sleep)) {
                self.is_asleep = asleep != 0.0;
            }
            for (sender, output) in self.senders.iter_mut().zip(&model.outputs) {
                if self.is_asleep { sender.fall_silent() } else { sender.step(output, memory, now) }
            }
            if let Some(console) = &model.console {
                if has_booted {
                    self.terminal = Terminal::boot(console, memory, &mut emitted.text);
                }
                self.terminal.step(console, memory, &mut emitted.text);
            }
            if let Some(diagnostics) = &mut self.diagnostics {
                diagnostics.step(&model.trouble_codes, memory);
            }
            memory.end_step(model);
            self.listeners.iter_mut().for_each(Listener::end_step);
        }
        for (index, (sender, output)) in self.senders.iter_mut().zip(&model.outputs).enumerate() {
            emitted
                .outputs
                .extend(sender.take_due(output, memory, now).map(|frame| (index, frame)));
        }
        if self.diagnostics.as_mut().is_some_and(|server| server.answer(now, &mut emitted.frames)) {
            self.reset(now);
        }
    }

    fn reset(&mut self, now: MonoTime) {
        self.phase = Phase::Booting { until: now + self.design.model.boot_time };
    }

    fn boot(&mut self, now: MonoTime) {
        let model = &self.design.model;
        self.phase = Phase::Running { next_step: now };
        self.memory.boot(model, now);
        self.listeners.iter_mut().for_each(Listener::boot);
        self.senders.iter_mut().for_each(Sender::boot);
        self.is_asleep = false;
        if let Some(diagnostics) = &mut self.diagnostics {
            diagnostics.server.restart();
        }
    }

    /// Brings up to date what changes with time alone.
    fn update_clock(&mut self, now: MonoTime) {
        let uptime = self.memory.set_time(now);
        for (listener, input) in self.listeners.iter().zip(&self.design.model.inputs) {
            listener.show(input, now, uptime, &mut self.memory.slots);
        }
    }
}
