//! From `[ecu.NAME]` to a [`Model`], with every mistake on the way.

mod names;

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::values::Span;
use rigd_base::{Written, limits, suggest};
use rigd_frames::Name;
use rigd_signals::Signal;

use self::names::{BUILT_IN, Names};
use crate::expression::{Expression, Slot, Template};
use crate::file::RigFile;
use crate::model::{Assignment, Command, Console, Keyed, Line, Model, Occasion, Output};
use crate::tables::{CommandConfig, ConsoleConfig, EcuConfig, OutputConfig};

const USUAL_STEP: Duration = Duration::from_millis(10);
const USUAL_BOOT_TIME: Duration = Duration::from_millis(10);
const UNKNOWN_COMMAND: &str = "unknown command {command}";
/// Seeking the nearest names for each is slow in a large DBC.
const MOST_MISTAKES: usize = 20;

/// The keys that lead to a mistake from the ECU's table, and what is wrong.
pub type Mistake = (Vec<String>, String);

struct Compiler<'a> {
    names: Names<'a>,
    mistakes: Vec<Mistake>,
    /// The number of terms in all expressions so far.
    terms: usize,
}

/// `step` and the other times of `config` must have been checked.
pub fn compile(name: &Name, config: &EcuConfig, rig: &RigFile) -> Result<Model, Vec<Mistake>> {
    let (bus, step) = (config.bus_in(rig), config.step.map_or(USUAL_STEP, |step| step.0));
    let mut compiler =
        Compiler { names: Names::new(rig, bus, step), mistakes: Vec::new(), terms: 0 };
    compiler.declare_state(config);
    for (typed, input) in &config.input {
        let found =
            compiler.at(&["input", typed], |names| names.message_on(input.bus.as_ref(), typed));
        let Some(Keyed { parsed: found, .. }) = found else { continue };
        compiler.names.elsewhere.extend(input.bus.as_ref().map(|_| found));
        let index = compiler.names.input(found);
        if let Some(Span(timeout)) = input.timeout {
            compiler.names.inputs[index].timeout = Some(timeout);
        }
    }
    let state = config.state.iter().filter_map(|(name, written)| {
        Some((compiler.names.state[name.as_str()], compiler.expression(&["state", name], written)?))
    });
    let state = Vec::from_iter(state);
    let state = compiler.in_order(state);
    let outputs = config.output.iter().filter_map(|(typed, output)| compiler.output(typed, output));
    let outputs = outputs.collect();
    let sleep = config.sleep.as_ref().and_then(|sleep| compiler.expression(&["sleep"], sleep));
    let console = config.console.as_ref().and_then(|console| compiler.console(console, rig));
    let trouble_codes = config.uds.iter().flat_map(|uds| &uds.dtcs).filter_map(|(code, dtc)| {
        let keys = ["uds", "dtcs", &code.to_string(), "when"];
        Some((*code, compiler.expression(&keys, dtc.when.as_ref()?)?))
    });
    let trouble_codes = trouble_codes.collect();
    if compiler.terms > limits::ECU_TERMS {
        let most = limits::ECU_TERMS;
        compiler.report(&[], format!("its expressions have over {most} terms, which is the limit"));
    }
    if !compiler.mistakes.is_empty() {
        return Err(compiler.mistakes);
    }
    let Names { initial, channels, inputs, delays, .. } = compiler.names;
    Ok(Model {
        name: name.clone(),
        bus: bus.cloned(),
        boot_time: config.boot_time.map_or(USUAL_BOOT_TIME, |time| time.0),
        step,
        initial,
        channels,
        inputs,
        state,
        delays,
        outputs,
        sleep,
        console,
        trouble_codes,
    })
}

impl<'a> Compiler<'a> {
    fn report(&mut self, keys: &[&str], problem: String) {
        self.mistakes.push((keys.iter().map(|&key| key.to_owned()).collect(), problem));
    }

    fn at<T>(
        &mut self,
        keys: &[&str],
        read: impl FnOnce(&mut Names<'a>) -> Result<T, String>,
    ) -> Option<Keyed<T>> {
        if self.mistakes.len() >= MOST_MISTAKES || self.terms > limits::ECU_TERMS {
            return None;
        }
        self.names.key = keys.join(".");
        let delays = self.names.delays.len();
        let parsed = read(&mut self.names).map_err(|problem| self.report(keys, problem)).ok()?;
        for delay in &self.names.delays[delays..] {
            delay.value.parsed.walk(&mut |_| self.terms += 1);
        }
        Some(Keyed { key: self.names.key.clone(), parsed })
    }

    fn expression(&mut self, keys: &[&str], written: &Written) -> Option<Keyed<Expression>> {
        let expression = self.at(keys, |names| Expression::parse(&written.0, names))?;
        expression.parsed.walk(&mut |_| self.terms += 1);
        Some(expression)
    }

    fn template(&mut self, keys: &[&str], text: &str, answer: bool) -> Option<Keyed<Template>> {
        let template = self.at(keys, |names| Template::parse(text, answer, names))?;
        self.terms += template.parsed.0.len();
        Some(template)
    }

    /// A name that is only under `initial` is a parameter, which a command can set.
    fn declare_state(&mut self, config: &'a EcuConfig) {
        let computed = config.state.keys().map(|name| ("state", name));
        let given = config.initial.keys().filter(|name| !config.state.contains_key(*name));
        for (table, name) in computed.chain(given.map(|name| ("initial", name))) {
            let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let reserved = ["true", "false", "command", "arguments"];
            let initial = config.initial.get(name).copied().unwrap_or(0.0);
            if !is_word {
                self.report(&[table, name], "use letters, digits and `_`, a letter first".into());
            } else if BUILT_IN.contains(&&**name)
                || reserved.contains(&&**name)
                || name.parse::<f64>().is_ok()
            {
                self.report(&[table, name], "this name is built in; choose another".into());
            } else if !initial.is_finite() {
                self.report(&["initial", name], "give a finite number".into());
            }
            self.names.declare(name, initial);
        }
    }

    fn in_order(&mut self, mut waiting: Vec<Assignment>) -> Vec<Assignment> {
        let awaited = |waiting: &[Assignment], index: usize| {
            let mut first = None;
            waiting[index].1.parsed.walk(&mut |term| {
                let is_term = |(slot, _): &(Slot, _)| *term == Expression::Slot(*slot);
                first = first
                    .or_else(|| waiting.iter().position(is_term).filter(|&other| other != index));
            });
            first
        };
        let (mut ordered, mut path) = (Vec::new(), Vec::new());
        while !waiting.is_empty() {
            let index = path.last().copied().unwrap_or(0);
            match awaited(&waiting, index) {
                None => {
                    ordered.push(waiting.remove(index));
                    path.pop();
                    path.iter_mut().for_each(|other| *other -= usize::from(*other > index));
                }
                Some(next) if path.contains(&next) => {
                    let [this, other] =
                        [index, next].map(|at| &waiting[at].1.key["state.".len()..]);
                    let problem =
                        format!("it and `{other}` need each other; use previous({other})");
                    self.report(&["state", this], problem);
                    break;
                }
                Some(next) => path.push(next),
            }
        }
        ordered
    }

    fn output(&mut self, typed: &str, config: &'a OutputConfig) -> Option<Output> {
        let found = self.at(&["output", typed], |names| {
            let found = names.message_on(config.bus.as_ref(), typed)?;
            found.message.encode(&[]).map_err(|error| error.to_string())?;
            Ok(found)
        });
        let found = found?.parsed;
        let timing = self.at(&["output", typed], |names| match (&config.on, config.period) {
            (Some(_), Some(_)) => Err("an answer has no `period`; remove that or `on`".to_owned()),
            (Some(request), None) => {
                let request = names.message(request)?;
                Ok((Occasion::Request(names.input(request)), limits::SHORTEST_PERIOD))
            }
            // A condition can come true at every other step.
            (None, None) if config.when.is_some() => Ok((Occasion::Event, 2 * names.step)),
            (None, period) => {
                let period = period.map(|period| period.0).or(found.message.cycle_time);
                let period = period.filter(|&period| period >= limits::SHORTEST_PERIOD);
                let missing =
                    "the DBC gives it no cycle time, so it needs a `period`, `on` or `when`";
                Ok((Occasion::Period, period.ok_or(missing)?))
            }
        });
        let (occasion, period) = timing?.parsed;
        let when = config.when.as_ref();
        let when = when.and_then(|when| self.expression(&["output", typed, "when"], when));
        let signals = config.signals.iter().filter_map(|(name, written)| {
            let keys = ["output", typed, "signals", name];
            let signal =
                self.at(&keys, |_| found.signal(name).map_err(|failure| failure.summary))?.parsed;
            let written = label_of(signal.signal, written, &self.names.state);
            Some((signal.index, self.expression(&keys, &written)?))
        });
        let signals = signals.collect();
        let (bus, message) = (found.bus.clone(), found.message.clone());
        Some(Output { bus, message, occasion, when, period, offset: config.offset.0, signals })
    }

    fn console(&mut self, config: &ConsoleConfig, rig: &RigFile) -> Option<Console> {
        let lines = config.lines.iter().enumerate().filter_map(|(index, line)| {
            let index = index.to_string();
            let keys = |key| ["console", "lines", &index, key];
            let when = line.when.as_ref().and_then(|when| self.expression(&keys("when"), when));
            let text = self.template(&keys("text"), &line.text, false)?;
            Some(Line { text, when, every: line.every.map(|every| every.0) })
        });
        let lines = lines.collect();
        let commands = config.commands.iter();
        let commands = commands
            .filter_map(|(word, command)| Some((word.clone(), self.command(word, command)?)));
        let commands = commands.collect();
        let unknown = config.unknown.as_deref().unwrap_or(UNKNOWN_COMMAND);
        let unknown = self.template(&["console", "unknown"], unknown, true);
        Some(Console {
            boot: self.template(&["console", "boot"], &config.boot, false)?,
            port: config.port_in(rig)?.clone(),
            prompt: config.prompt.clone(),
            lines,
            commands,
            unknown: Command { text: unknown?, set: Vec::new(), reset: false },
        })
    }

    fn command(&mut self, word: &str, config: &CommandConfig) -> Option<Command> {
        let set = config.set.iter().filter_map(|(name, written)| {
            let keys = ["console", "commands", word, "set", name];
            let slot = self.at(&keys, |names| {
                let guess = || suggest::did_you_mean(name, names.state.keys().copied());
                let slot = names.state.get(name.as_str()).copied();
                slot.ok_or_else(|| format!("the ECU has no state `{name}`{}", guess()))
            });
            Some((slot?.parsed, self.expression(&keys, written)?))
        });
        let set = set.collect();
        let text = self.template(&["console", "commands", word, "text"], &config.text, true)?;
        Some(Command { text, set, reset: config.reset })
    }
}

/// A signal can be given a label of its value table, unless a state has that name.
fn label_of(signal: &Signal, written: &Written, state: &BTreeMap<&str, Slot>) -> Written {
    let text = written.0.trim();
    let is_taken =
        state.contains_key(text) || BUILT_IN.contains(&text) || text.parse::<f64>().is_ok();
    match signal.values_called(text)[..] {
        [value] if !is_taken => Written(value.to_string()),
        _ => written.clone(),
    }
}
