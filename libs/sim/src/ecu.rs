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
use rigd_rigfile::model::Model;
use rigd_signals::Message;
use rigd_signals::protect::Protection;

use self::console::Terminal;
use self::diagnostics::Diagnostics;
use self::input::Listener;
use self::memory::{ExpressionFailure, Memory};
use crate::rail::{Channels, Rail};

/// What an ECU gives out at one moment.
#[derive(Default)]
pub struct Emitted {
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
        let protection = |message: &Message| {
            model.bus.as_ref().map(|bus| rig.protection(bus, message)).unwrap_or_default()
        };
        let inputs = model.inputs.iter().map(|input| &input.message);
        let messages = inputs.chain(model.outputs.iter().map(|output| &output.message));
        Self {
            model: Arc::clone(model),
            rail: Rail::of(config),
            protections: messages.map(protection).collect(),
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
    senders: Vec<Cyclic>,
    terminal: Terminal,
    diagnostics: Option<Diagnostics>,
}

impl Ecu {
    /// If it has power, it is taken to have had it for its boot time already.
    pub fn new(design: Design, channels: &Channels, now: MonoTime) -> Self {
        let model = &design.model;
        let (of_inputs, of_outputs) = design.protections.split_at(model.inputs.len());
        let senders = model.outputs.iter().zip(of_outputs).map(|(output, protection)| {
            Cyclic::new(&output.message, protection.clone(), output.period, now)
                .expect("the rig file's check has encoded it")
        });
        let mut ecu = Self {
            phase: Phase::Off,
            memory: Memory::new(model),
            listeners: of_inputs.iter().cloned().map(Listener::new).collect(),
            senders: senders.collect(),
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

    pub fn sender(&mut self, id: CanId) -> Option<&mut Cyclic> {
        self.senders.iter_mut().find(|sender| sender.message().id == id)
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

    pub fn hear(&mut self, frame: &CanFrame, now: MonoTime) {
        if self.state() != EcuState::Running {
            return;
        }
        for (listener, input) in self.listeners.iter_mut().zip(&self.design.model.inputs) {
            listener.hear(input, frame, now, &mut self.memory.slots);
        }
        if let Some(diagnostics) = &mut self.diagnostics {
            diagnostics.hear(frame, now);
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
                self.senders.iter().map(Cyclic::next_due).chain(answer).fold(next_step, Ord::min)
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
        for (sender, output) in self.senders.iter_mut().zip(&model.outputs) {
            if sender.next_due() <= now {
                output::fill(sender, output, memory);
                emitted.frames.extend(sender.take_due(now));
            }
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
        for (sender, output) in self.senders.iter_mut().zip(&model.outputs) {
            sender.restart(now + output.offset);
        }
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
