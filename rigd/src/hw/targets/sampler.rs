//! Reading variables through the probe while the core runs.
//!
//! An address holds only for the firmware that it was looked up in. So nothing is sampled until the
//! flash has been compared with the ELF, and that is done again whenever it may have changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rigd_api::ops::ArtifactId;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::program::quoted;
use rigd_firmware::variables::{Scalar, Variable};
use rigd_firmware::{Format, Image, Segment};
use rigd_frames::{ChannelValue, Name};
use rigd_probe::Memory;
use rigd_probe::probe_rs::Error;
use tokio::runtime::Handle;

use super::Facts;
use super::sampled::{SampledChannel, no_sample};
use crate::hw::artifacts::Artifact;
use crate::hw::debug::inspector::{self, Question, Wanted};
use crate::hw::debug::is_on_chip;

/// The inspector may be waiting for this very thread, on behalf of a call.
const LOOK_UP_TIMEOUT: Duration = Duration::from_secs(20);
/// How often a look-up that was cut short, or a comparison that has failed, is tried again.
const RETRY: Duration = Duration::from_secs(2);
/// So much of the code is compared with each sample, which notices a bootloader's update.
const SENTINEL_BYTES: usize = 16;
const TORN_READS: usize = 3;

/// Where a channel's variable is.
#[derive(Clone, Copy)]
struct Place {
    address: u64,
    size: u64,
    scalar: Scalar,
}

/// What one ELF says of the channels.
struct Plan {
    elf: ArtifactId,
    /// The largest segment. Others may be settings that the firmware itself changes.
    code: Segment,
    places: BTreeMap<Name, Result<Place, Failure>>,
    is_on_chip: bool,
}

pub(super) struct Sampler {
    facts: Arc<Facts>,
    plan: Option<Plan>,
    /// Why the latest attempt to plan or to compare has failed, and when that was.
    setback: Option<(ArtifactId, Failure, Instant)>,
    due: BTreeMap<Name, Instant>,
}

impl Sampler {
    pub fn new(facts: &Arc<Facts>) -> Self {
        let due = facts.sampled.keys().map(|name| (name.clone(), Instant::now())).collect();
        Self { facts: Arc::clone(facts), plan: None, setback: None, due }
    }

    /// The ELF that the variables are looked up in.
    pub fn elf(&self) -> Result<Artifact, Failure> {
        let name = &self.facts.name;
        if !self.facts.chip()?.can_be_watched() {
            let summary = format!("the memory of {name} cannot be read while its core runs");
            return Err(no_sample(summary, "sampling needs a Cortex-M"));
        }
        self.facts.carried.artifact().filter(|elf| elf.format == Format::Elf).ok_or_else(|| {
            let summary = format!("rigd does not have the ELF of the firmware on {name}");
            no_sample(summary, "flash the ELF through rigd, with its debug information")
        })
    }

    pub fn is_wanted(&self) -> bool {
        !self.due.is_empty() && self.elf().is_ok()
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.due.values().min().copied()
    }

    pub fn make_due(&mut self, channel: &Name) {
        self.due.entry(channel.clone()).and_modify(|due| *due = Instant::now());
    }

    /// The first samples come a period from now, when the start-up code has set the variables.
    pub fn restart(&mut self) {
        for (name, channel) in &self.facts.sampled {
            channel.release();
            self.due.insert(name.clone(), Instant::now() + channel.config.period());
        }
    }

    /// The channels that are due, which are then not due for a period.
    pub fn take_due(&mut self) -> Vec<Name> {
        let (now, mut taken) = (Instant::now(), Vec::new());
        for (name, due) in self.due.iter_mut().filter(|(_, due)| **due <= now) {
            let period = self.facts.sampled[name].config.period();
            *due = Some(*due + period).filter(|&next| next > now).unwrap_or(now + period);
            taken.push(name.clone());
        }
        taken
    }

    /// The chip was out of sight, and anything may have been flashed meanwhile.
    pub fn distrust(&mut self) {
        self.plan.iter_mut().for_each(|plan| plan.is_on_chip = false);
    }

    /// This counts even if the probe is back before the next sample is due.
    pub fn lose(&mut self, failure: &Failure) {
        self.distrust();
        self.facts.sampled.values().for_each(|channel| channel.fail(failure.clone()));
    }

    /// Looks the variables up and compares the flash, unless that has been done. The outer error
    /// is the probe's.
    pub fn prepare(&mut self, memory: &mut dyn Memory) -> Result<Result<(), Failure>, Error> {
        let elf = match self.elf() {
            Ok(elf) => elf,
            Err(failure) => return Ok(Err(failure)),
        };
        self.setback.take_if(|(of, _, when)| *of != elf.id || when.elapsed() > RETRY);
        if let Some((_, failure, _)) = &self.setback {
            return Ok(Err(failure.clone()));
        }
        let plan = self.plan.take().filter(|plan| plan.elf == elf.id);
        let failure = match plan.map_or_else(|| Plan::new(&self.facts, &elf), Ok) {
            Ok(plan) => {
                let plan = self.plan.insert(plan);
                plan.is_on_chip = plan.has_its_sentinel(memory)?
                    && (plan.is_on_chip || is_on_chip(memory, &plan.code)?);
                if plan.is_on_chip {
                    return Ok(Ok(()));
                }
                no_sample(
                    format!("the flash differs from {}, so its variables may have moved", elf.name),
                    "a bootloader or another tool has changed it; flash the ELF through rigd",
                )
            }
            Err(failure) => failure,
        };
        self.setback = Some((elf.id, failure.clone(), Instant::now()));
        Ok(Err(failure))
    }

    /// It must have been [prepared](Self::prepare).
    pub fn sample(&self, memory: &mut dyn Memory, name: &Name) -> Result<(), Error> {
        let (channel, began) = (&self.facts.sampled[name], Instant::now());
        match self.plan.as_ref().map(|plan| &plan.places[name]) {
            Some(Ok(place)) => match place.read(memory)? {
                Some(number) => record(channel, number, began.elapsed()),
                None => channel.fail(no_sample(
                    "the variable changes faster than its words can be read",
                    "sample a variable of at most 32 bits",
                )),
            },
            Some(Err(failure)) => channel.fail(failure.clone()),
            None => {}
        }
        Ok(())
    }
}

fn record(channel: &SampledChannel, number: f64, took: Duration) {
    // Rounding to 15 digits makes 3 × 0.1 come out as 0.3.
    let scaled = |scale: f64| format!("{:.14e}", number * scale).parse().unwrap_or(f64::NAN);
    match ChannelValue::try_from(channel.config.scale.map_or(number, scaled)) {
        Ok(value) => channel.add(value, took),
        Err(_) => channel.fail(no_sample(
            "the variable is NaN or infinite",
            "the firmware has computed that; debug_read_symbol shows it",
        )),
    }
}

impl Plan {
    fn new(facts: &Facts, elf: &Artifact) -> Result<Self, Failure> {
        let image = Image::parse(&elf.read()?, elf.format, None);
        let segments = image.map_err(|problem| elf.refusal(&problem))?.segments.into_iter();
        let code = segments.max_by_key(|segment| segment.data.len()).expect("an image has one");
        let mut places = BTreeMap::new();
        for (name, channel) in &facts.sampled {
            let wanted = Wanted::Location(channel.config.variable.clone());
            let question = Question::Variables(facts.looking(), wanted);
            let asking = tokio::time::timeout(LOOK_UP_TIMEOUT, inspector::ask(elf, &question));
            let found: Result<Variable, Failure> =
                Handle::current().block_on(asking).map_err(|_| {
                    no_sample(
                        "its variable could not be looked up in time",
                        "the bench is overloaded",
                    )
                })?;
            channel
                .set_labels(found.as_ref().map(|found| found.labels.clone()).unwrap_or_default());
            match found {
                Err(failure) if failure.error_type == ErrorType::DebugInfoUnreadable => {
                    return Err(failure);
                }
                found => places.insert(name.clone(), found.and_then(|found| Place::of(&found))),
            };
        }
        Ok(Self { elf: elf.id, code, places, is_on_chip: false })
    }

    fn has_its_sentinel(&self, memory: &mut dyn Memory) -> Result<bool, Error> {
        let data = self.code.data.iter().take(SENTINEL_BYTES).copied().collect();
        is_on_chip(memory, &Segment { address: self.code.address, data })
    }
}

impl Place {
    fn of(variable: &Variable) -> Result<Self, Failure> {
        let Variable { name, address, size, scalar, kind, .. } = variable;
        let refusal = |what: &str, remedy| no_sample(format!("{} {what}", quoted(name)), remedy);
        let scalar = scalar.ok_or_else(|| refusal("is no number", "sample one of its members"))?;
        let address = address.ok_or_else(|| refusal("is not in memory", "make it `volatile`"))?;
        // Whole words are read, which would touch the neighbours of a smaller register.
        if kind.is_none() && *size != 4 {
            return Err(refusal(
                "is a register of other than 32 bits",
                "read it in a debug session",
            ));
        }
        Ok(Self { address, size: *size, scalar })
    }

    /// A word is read in one access. A longer number counts once its upper words have stood still
    /// over two reads, and so while its lowest was read.
    fn read(self, memory: &mut dyn Memory) -> Result<Option<f64>, Error> {
        let skipped = (self.address % 4) as usize;
        let mut read = || {
            let mut words = vec![0; (skipped + self.size as usize).div_ceil(4)];
            memory.read_words(self.address - skipped as u64, &mut words).map(|()| words)
        };
        let mut words = read()?;
        for _ in 0..TORN_READS {
            let before = words.clone();
            if words.len() > 1 {
                words = read()?;
            }
            if words[1..] == before[1..] {
                let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
                return Ok(Some(self.scalar.number(&bytes[skipped..])));
            }
        }
        Ok(None)
    }
}
