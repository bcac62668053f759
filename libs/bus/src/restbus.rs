//! What `sim_start`, `signal_set` and a fault on a message mean, by the rig file and its DBCs.

mod choice;
mod effects;
mod levels;

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_api::catalog::FoundMessage;
use rigd_api::ops::{SignalSet, SimStart};
use rigd_api::rig::RigFile;
use rigd_base::text::printable;
use rigd_base::{Failure, limits};
use rigd_frames::{FrameFormat, MonoTime, Name};
use rigd_signals::Message;

pub use self::choice::bus_of;
pub use self::effects::{effect_of, faulted_message};
use crate::cyclic::{Cyclic, Level};
use crate::protect::Protection;

/// For a message that is asked for by name and has no cycle time.
pub const USUAL_PERIOD: Duration = Duration::from_millis(100);
/// The first frames of a call are spread over this time at most.
const LONGEST_OFFSET: Duration = Duration::from_millis(100);

/// One message that is to be sent.
pub struct Wanted<'a> {
    pub message: &'a Message,
    pub protection: Protection,
    pub period: Duration,
    /// Whether the call gave the period, which then holds for a message that is being sent too.
    pub period_is_given: bool,
    /// From the start to its first frame, so that the messages are not all due at once.
    pub offset: Duration,
    pub levels: Vec<(usize, Level)>,
}

impl Wanted<'_> {
    pub fn sender(&self, start: MonoTime) -> Cyclic {
        let first = start + self.offset;
        let mut sender = Cyclic::new(self.message, self.protection.clone(), self.period, first)
            .expect("a plan has only messages that can be encoded");
        self.levels.iter().for_each(|(signal, level)| sender.set(*signal, level.clone()));
        sender
    }
}

pub struct Plan<'a> {
    /// Never empty.
    pub wanted: Vec<Wanted<'a>>,
    /// The reason, by the message's name.
    pub skipped: BTreeMap<String, String>,
}

/// The virtual ECU that sends `message` on `bus`.
pub fn virtual_sender<'a>(rig: &'a RigFile, bus: &Name, message: &Message) -> Option<&'a Name> {
    let mut on_bus = rig.models.iter().filter(|(_, model)| model.bus.as_ref() == Some(bus));
    let sender = on_bus.find(|(_, it)| it.outputs.iter().any(|it| it.message.id == message.id));
    sender.map(|(name, _)| name)
}

/// For `job_stop`.
pub fn check_stoppable(rig: &RigFile, found: FoundMessage<'_>) -> Result<(), Failure> {
    let Some(ecu) = virtual_sender(rig, found.bus, found.message) else { return Ok(()) };
    Err(Failure::new(
        rigd_base::ErrorType::NotSupported,
        format!("{} is sent by the virtual ECU {ecu}, and is no job", found.message.name),
        "the fault `dropout` silences it for a time",
    ))
}

/// A bus of a rig, to plan for.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub rig: &'a RigFile,
    pub bus: &'a Name,
    pub carries_fd: bool,
}

impl<'a> Planner<'a> {
    pub fn start(self, request: &SimStart) -> Result<Plan<'a>, Failure> {
        let period = request.period.map(|period| period.0);
        let mut plan = match &request.message {
            Some(name) => self.single(self.rig.catalog.message(Some(self.bus), name)?, period)?,
            None => self.several(&choice::of_nodes(self.rig, self.bus, request)?, period)?,
        };
        for (name, stimulus) in &request.signals {
            let found = match &request.message {
                Some(message) => self.rig.catalog.message(Some(self.bus), message)?.signal(name)?,
                None => self.rig.catalog.signal(Some(self.bus), name)?,
            };
            let owner = plan.wanted.iter_mut().find(|it| it.message.id == found.owner.message.id);
            let owner = owner.ok_or_else(|| {
                Failure::invalid_argument(
                    format!("{found} is in none of the messages that this call sends"),
                    "leave it out of `signals`",
                )
            })?;
            owner.levels.push((found.index, levels::level_of(found, &owner.protection, stimulus)?));
        }
        plan.wanted.iter().try_for_each(levels::check_together)?;
        Ok(plan)
    }

    pub fn set(self, request: &SignalSet) -> Result<Plan<'a>, Failure> {
        let found = self.rig.catalog.signal(Some(self.bus), &request.signal)?;
        let mut plan = self.single(found.owner, None)?;
        let owner = &mut plan.wanted[0];
        let level = levels::level_of(found, &owner.protection, &request.value)?;
        owner.levels.push((found.index, level));
        levels::check_together(owner)?;
        Ok(plan)
    }

    pub fn single(
        self,
        found: FoundMessage<'a>,
        period: Option<Duration>,
    ) -> Result<Plan<'a>, Failure> {
        let wanted = self.wanted(found.message, period, Some(USUAL_PERIOD));
        let wanted = wanted.map_err(|(reason, remedy)| {
            let summary = format!("the rig cannot send {}: {reason}", found.message.name);
            Failure::invalid_argument(printable(&summary), remedy)
        })?;
        Ok(Plan { wanted: vec![wanted], skipped: BTreeMap::new() })
    }

    fn several(
        self,
        messages: &[&'a Message],
        period: Option<Duration>,
    ) -> Result<Plan<'a>, Failure> {
        let (mut wanted, mut skipped, mut remedies) = (Vec::new(), BTreeMap::new(), Vec::new());
        for message in messages {
            match self.wanted(message, period, None) {
                Ok(it) => wanted.push(it),
                Err((reason, remedy)) => {
                    remedies.push((format!("{}: {reason}", message.name), remedy));
                    skipped.insert(message.name.clone(), reason);
                }
            }
        }
        if wanted.is_empty() {
            let all = ("every message is of a node under test".to_owned(), "name fewer nodes");
            let (reason, remedy) = remedies.into_iter().next().unwrap_or(all);
            let summary = format!("there is nothing to send on {} ({reason})", self.bus);
            return Err(Failure::invalid_argument(printable(&summary), remedy));
        }
        let count = wanted.len() as u32;
        for (place, it) in (0..).zip(&mut wanted) {
            it.offset = it.period.min(LONGEST_OFFSET) * place / count;
        }
        Ok(Plan { wanted, skipped })
    }

    /// The error is a reason and its remedy.
    fn wanted(
        self,
        message: &'a Message,
        given: Option<Duration>,
        fallback: Option<Duration>,
    ) -> Result<Wanted<'a>, (String, &'static str)> {
        if let Some(ecu) = virtual_sender(self.rig, self.bus, message) {
            let remedy = "set its inputs instead, or hold a signal with the fault stuck_signal";
            return Err((format!("the virtual ECU {ecu} sends it"), remedy));
        }
        message.encode(&[]).map_err(|error| (error.to_string(), "mend the DBC"))?;
        if matches!(message.format, FrameFormat::Fd { .. }) && !self.carries_fd {
            let remedy = "mend the DBC, or set `fd = true` and `data_bitrate` for the bus";
            return Err(("it is an FD frame, and the bus carries classic CAN only".into(), remedy));
        }
        let allowed = limits::SHORTEST_PERIOD..=limits::LONGEST_PERIOD;
        let period = given.or(message.cycle_time.filter(|it| allowed.contains(it))).or(fallback);
        let no_period = || ("the DBC gives it no cycle time".to_owned(), "give a `period`");
        Ok(Wanted {
            message,
            protection: Protection::declared(self.rig, self.bus, message),
            period: period.ok_or_else(no_period)?,
            period_is_given: given.is_some(),
            offset: Duration::ZERO,
            levels: Vec::new(),
        })
    }
}
