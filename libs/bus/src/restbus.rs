//! What `sim_start`, `signal_set` and a fault on a message mean, by the rig file and its DBCs.

mod effects;
mod levels;
mod selftest;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rigd_api::ops::{SignalSet, SimStart};
use rigd_api::requirement::ecus_addressed_by;
use rigd_base::Failure;
use rigd_base::text::printable;
use rigd_frames::{CanId, FrameFormat, MonoTime, Name};
use rigd_rigfile::RigFile;
use rigd_rigfile::restbus::Declared;
use rigd_signals::Message;
use rigd_signals::catalog::FoundMessage;
use rigd_signals::protect::Protection;

pub use self::effects::effect_of;
use crate::cyclic::{Cyclic, Level};

/// The period of a message that is asked for by name and has no cycle time.
const DEFAULT_PERIOD: Duration = Duration::from_millis(100);
/// The first frames of a call are spread over this time at most.
const LONGEST_OFFSET: Duration = Duration::from_millis(100);

/// One message that is to be sent.
pub struct PlannedMessage<'a> {
    pub message: &'a Message,
    pub protection: Protection,
    pub declared: Declared,
    pub period: Duration,
    /// Whether the call gave the period, which then holds for a message that is being sent too.
    pub period_is_given: bool,
    /// The time from the start to its first frame, so that the messages are not all due at once.
    pub offset: Duration,
    pub levels: Vec<(usize, Level)>,
}

impl PlannedMessage<'_> {
    pub fn sender(&self, start: MonoTime) -> Cyclic {
        let first = start + self.offset;
        let mut sender = Cyclic::new(self.message, self.protection.clone(), self.period, first)
            .expect("a plan has only messages that can be encoded");
        sender.declare(&self.declared);
        if self.period_is_given {
            sender.set_period(self.period, first);
        }
        for (signal, level) in &self.levels {
            sender.set(*signal, level.clone());
        }
        sender
    }

    pub const fn is_event(&self) -> bool {
        self.declared.event_frames.is_some() && !self.period_is_given
    }

    pub fn change(&self) -> Change {
        Change { period: self.period_is_given.then_some(self.period), levels: self.levels.clone() }
    }
}

/// The period of each message, once `messages` have been added to those that are `running`.
pub fn periods_with(
    mut running: HashMap<CanId, Duration>,
    messages: &[PlannedMessage<'_>],
) -> HashMap<CanId, Duration> {
    for planned in messages {
        if planned.period_is_given || !running.contains_key(&planned.message.id) {
            running.insert(planned.message.id, planned.period);
        }
    }
    running
}

/// What a call does to a message that is being sent already.
pub struct Change {
    period: Option<Duration>,
    levels: Vec<(usize, Level)>,
}

impl Change {
    pub fn apply_to(self, sender: &mut Cyclic, now: MonoTime) {
        if let Some(period) = self.period {
            sender.set_period(period, now);
        }
        for (signal, level) in self.levels {
            sender.set(signal, level);
        }
        sender.trigger(now);
    }
}

pub struct Plan<'a> {
    /// There is at least one.
    pub messages: Vec<PlannedMessage<'a>>,
    /// Why each of the others is not sent, by the message's name.
    pub skipped: BTreeMap<String, String>,
}

/// Why the rig cannot send a message.
struct Obstacle {
    reason: String,
    remedy: &'static str,
}

/// The virtual ECU that sends `message` on `bus`.
pub fn virtual_sender<'a>(rig: &'a RigFile, bus: &Name, message: &Message) -> Option<&'a Name> {
    rig.models.iter().find(|(_, model)| model.sends(bus, message.id)).map(|(name, _)| name)
}

/// Plans what the restbus sends on one bus.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub rig: &'a RigFile,
    pub bus: &'a Name,
    pub carries_fd: bool,
}

impl<'a> Planner<'a> {
    /// With no link to ask, a bus is taken to carry FD unless the rig file rules that out.
    pub fn as_configured(rig: &'a RigFile, bus: &'a Name) -> Self {
        let carries_fd = rig.can.get(bus).is_none_or(|bus| bus.wants_fd() != Some(false));
        Self { rig, bus, carries_fd }
    }

    pub fn start(self, request: &SimStart) -> Result<Plan<'a>, Failure> {
        let period = request.period.map(|period| period.0);
        if request.message.as_deref() == Some(SimStart::SELFTEST) && request.signals.is_empty() {
            let messages = vec![selftest::planned(period.unwrap_or(DEFAULT_PERIOD))];
            return Ok(Plan { messages, skipped: BTreeMap::new() });
        }
        let named = request.message.as_ref();
        let named = named.map(|name| self.rig.catalog.message(Some(self.bus), name)).transpose()?;
        let mut plan = match named {
            Some(found) => {
                Plan { messages: vec![self.single(found, period)?], skipped: BTreeMap::new() }
            }
            None => self.several(&request.messages_of_nodes(self.rig, self.bus)?, period)?,
        };
        for (name, stimulus) in &request.signals {
            let found = match named {
                Some(message) => message.signal(name)?,
                None => self.rig.catalog.signal(Some(self.bus), name)?,
            };
            let id = found.owner.message.id;
            let owner = plan.messages.iter_mut().find(|planned| planned.message.id == id);
            let owner = owner.ok_or_else(|| {
                Failure::invalid_argument(
                    format!("{found} is in none of the messages that this call sends"),
                    "leave it out of `signals`",
                )
            })?;
            owner.levels.push((found.index, levels::level_of(found, &owner.protection, stimulus)?));
        }
        plan.messages.iter().try_for_each(levels::check_together)?;
        Ok(plan)
    }

    /// The messages that are sent without being asked for.
    pub fn autostart(self) -> Vec<PlannedMessage<'a>> {
        let all = self.rig.catalog.messages(Some(self.bus)).map(|found| found.message);
        let chosen = Vec::from_iter(all.filter(|it| self.rig.restbus(self.bus, it).autostart));
        self.several(&chosen, None).map(|plan| plan.messages).unwrap_or_default()
    }

    pub fn set(self, request: &SignalSet) -> Result<PlannedMessage<'a>, Failure> {
        let found = self.rig.catalog.signal(Some(self.bus), &request.signal)?;
        let mut planned = self.single(found.owner, None)?;
        let level = levels::level_of(found, &planned.protection, &request.value)?;
        planned.levels.push((found.index, level));
        levels::check_together(&planned)?;
        Ok(planned)
    }

    fn single(
        self,
        found: FoundMessage<'a>,
        period: Option<Duration>,
    ) -> Result<PlannedMessage<'a>, Failure> {
        self.plan(found.message, period, Some(DEFAULT_PERIOD)).map_err(|obstacle| {
            let summary =
                format!("the rig cannot send {}: {}", found.message.name, obstacle.reason);
            Failure::invalid_argument(printable(&summary), obstacle.remedy)
        })
    }

    fn several(
        self,
        chosen: &[&'a Message],
        period: Option<Duration>,
    ) -> Result<Plan<'a>, Failure> {
        let mut plan = Plan { messages: Vec::new(), skipped: BTreeMap::new() };
        let mut first_obstacle = None;
        for message in chosen {
            let planned = match ecus_addressed_by(self.rig, self.bus, message.id).next() {
                Some(ecu) => Err(Obstacle {
                    reason: format!("{ecu} takes it for a diagnostic request"),
                    remedy: "send requests with uds_request",
                }),
                None => self.plan(message, period, None),
            };
            match planned {
                Ok(planned) => plan.messages.push(planned),
                Err(Obstacle { reason, remedy }) => {
                    first_obstacle.get_or_insert((format!("{}: {reason}", message.name), remedy));
                    plan.skipped.insert(message.name.clone(), reason);
                }
            }
        }
        if plan.messages.is_empty() {
            let none_chosen = ("every message is of a node under test".into(), "name fewer nodes");
            let (reason, remedy) = first_obstacle.unwrap_or(none_chosen);
            let summary = format!("there is nothing to send on {} ({reason})", self.bus);
            return Err(Failure::invalid_argument(printable(&summary), remedy));
        }
        let count = plan.messages.len() as u32;
        for (place, planned) in (0..).zip(&mut plan.messages) {
            planned.offset = planned.period.min(LONGEST_OFFSET) * place / count;
        }
        Ok(plan)
    }

    fn plan(
        self,
        message: &'a Message,
        given: Option<Duration>,
        fallback: Option<Duration>,
    ) -> Result<PlannedMessage<'a>, Obstacle> {
        let refuse = |reason, remedy| Err(Obstacle { reason, remedy });
        if let Some(ecu) = virtual_sender(self.rig, self.bus, message) {
            let remedy = "set its inputs instead, or hold a signal with the fault stuck_signal";
            return refuse(format!("the virtual ECU {ecu} sends it"), remedy);
        }
        if let Err(error) = message.encode(&[]) {
            return refuse(error.to_string(), "mend the DBC");
        }
        if matches!(message.format, FrameFormat::Fd { .. }) && !self.carries_fd {
            let remedy = "mend the DBC, or set `fd = true` and `data_bitrate` for the bus";
            let reason = "it is an FD frame, and the bus carries classic CAN only";
            return refuse(reason.into(), remedy);
        }
        let declared = self.rig.restbus(self.bus, message);
        if declared.event_frames.is_some() && fallback.is_none() {
            return refuse("it is an event message".into(), "set one of its signals");
        }
        let Some(period) = given.or(declared.period).or(fallback) else {
            return refuse("the DBC gives it no cycle time".into(), "give a `period`");
        };
        Ok(PlannedMessage {
            message,
            protection: self.rig.protection(self.bus, message),
            declared,
            period,
            period_is_given: given.is_some(),
            offset: Duration::ZERO,
            levels: Vec::new(),
        })
    }
}
