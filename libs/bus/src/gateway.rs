//! What a gateway does with the frames that it hears. A *side* is an index of its two buses.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::JobId;
use rigd_base::text::counted;
use rigd_frames::{CanFrame, MonoTime, Name};
use rigd_rigfile::RigFile;
use rigd_rigfile::rewrite::edit_data;
use rigd_rigfile::routing::Routing;
use rigd_signals::Message;
use rigd_signals::catalog::FoundMessage;
use rigd_signals::protect::Protection;

use crate::fault::{Effect, Fault};

/// So many frames may wait for their delay to pass.
const MOST_WAITING: usize = 100_000;
/// One frame that is heard on each side in turn, so often and so quickly, is going round a loop.
const LOOP_TURNS: u32 = 32;
const LOOP_TURN: Duration = Duration::from_millis(5);
/// Ids share this many places in the search for loops.
const TRACKS: usize = 251;

pub struct Gateway {
    routing: Arc<Routing>,
    started: MonoTime,
    /// In the order of their times.
    waiting: VecDeque<Waiting>,
    faults: Vec<Disturbance>,
    tracks: Vec<Option<Track>>,
    pub tally: Tally,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub passed: u64,
    /// Frames that the rig file or a fault has kept back.
    pub dropped: u64,
    /// Frames that should have passed.
    pub lost: u64,
    /// Why the last of those did not.
    pub cause: Option<String>,
}

impl Tally {
    pub fn loss(&self, gateway: &Name) -> Option<String> {
        let (frames, cause) = (counted(self.lost, "frame"), self.cause.as_ref()?);
        Some(format!("gateway {gateway} has lost {frames}: {cause}"))
    }
}

struct Waiting {
    due: MonoTime,
    to: usize,
    frame: CanFrame,
    /// The fault that delays it, with which it ends.
    fault: Option<Fault>,
}

struct Disturbance {
    fault: Fault,
    message: Message,
    protection: Protection,
    /// The side to which it keeps, if it does.
    onto: Option<usize>,
    frames: u64,
    /// What the signal or the counter was in the first frame.
    held: Option<u64>,
}

#[derive(Clone, Copy)]
struct Track {
    frame: CanFrame,
    side: usize,
    time: MonoTime,
    turns: u32,
}

impl Gateway {
    pub fn new(routing: &Arc<Routing>, now: MonoTime) -> Self {
        Self {
            routing: Arc::clone(routing),
            started: now,
            waiting: VecDeque::new(),
            faults: Vec::new(),
            tracks: vec![None; TRACKS],
            tally: Tally::default(),
        }
    }

    pub const fn routing(&self) -> &Arc<Routing> {
        &self.routing
    }

    /// Takes a frame that it has not sent itself.
    pub fn hear(&mut self, side: usize, frame: &CanFrame, now: MonoTime) {
        if !self.routing.listens_on(side) {
            return;
        }
        match self.route(side, frame, now) {
            Ok(Some(waiting)) => {
                let place = self.waiting.partition_point(|other| other.due <= waiting.due);
                self.waiting.insert(place, waiting);
            }
            Ok(None) => self.tally.dropped += 1,
            Err(cause) => (self.tally.lost, self.tally.cause) = (self.tally.lost + 1, Some(cause)),
        }
    }

    /// Returns [`MonoTime::MAX`] if no frame waits.
    pub fn next_due(&self) -> MonoTime {
        self.waiting.front().map_or(MonoTime::MAX, |waiting| waiting.due)
    }

    /// The next frame that is due at `now`, after the side on which it is to go out.
    pub fn take_due(&mut self, now: MonoTime) -> Option<(usize, CanFrame)> {
        let Waiting { to, frame, .. } = self.waiting.pop_front_if(|waiting| waiting.due <= now)?;
        self.tally.passed += 1;
        Some((to, frame))
    }

    /// Takes the fault if the message passes here. On a bus that has
    /// several gateways, each disturbs only what it sends onto that bus, so no frame is hit twice.
    pub fn inject(&mut self, rig: &RigFile, found: FoundMessage<'_>, fault: Fault) {
        let passing = Vec::from_iter(rig.gateways_passing(found.bus, found.message.id));
        if passing.contains(&&*self.routing) {
            self.faults.push(Disturbance {
                fault,
                message: found.message.clone(),
                protection: rig.protection_across(&self.routing.buses, found.message),
                onto: self.routing.side_of(found.bus).filter(|_| passing.len() > 1),
                frames: 0,
                held: None,
            });
        }
    }

    pub fn clear(&mut self, job: JobId) {
        self.faults.retain(|active| active.fault.job != job);
        self.drop_waiting(|waiting| waiting.fault.is_some_and(|fault| fault.job == job));
    }

    /// Gives up the frames that wait.
    pub fn discard(&mut self) {
        self.drop_waiting(|_| true);
    }

    fn drop_waiting(&mut self, is_chosen: impl Fn(&Waiting) -> bool) {
        let before = self.waiting.len();
        self.waiting.retain(|waiting| !is_chosen(waiting));
        self.tally.dropped += (before - self.waiting.len()) as u64;
    }

    /// Returns `None` for a frame that is meant not to pass, and fails for one that cannot.
    fn route(
        &mut self,
        side: usize,
        heard: &CanFrame,
        now: MonoTime,
    ) -> Result<Option<Waiting>, String> {
        let (id, to) = (heard.id(), 1 - side);
        if !self.routing.passes(id) {
            return Ok(None);
        } else if self.is_in_a_loop(side, heard, now) {
            return Err(format!("id {id} went round a loop, so something else joins these buses"));
        } else if heard.is_fd() && !self.routing.carries_fd[to] {
            return Err(format!("id {id} is FD, and {} is not", self.routing.buses[to]));
        } else if self.waiting.len() >= MOST_WAITING {
            return Err(format!("{MOST_WAITING} frames were being delayed, which is the limit"));
        }
        let (Routing { rewrites, delays, delay, .. }, listed) =
            (&*self.routing, self.routing.listed_ids(id));
        let frame = match listed.iter().find_map(|id| rewrites.get(id)) {
            Some(rewrite) => rewrite.apply(heard, now.since(self.started))?,
            None => *heard,
        };
        let due = now + *listed.iter().find_map(|id| delays.get(id)).unwrap_or(delay);
        Ok(self.disturb(Waiting { due, to, frame, fault: None }, now))
    }

    fn is_in_a_loop(&mut self, side: usize, frame: &CanFrame, now: MonoTime) -> bool {
        let track = &mut self.tracks[frame.id().number() as usize % TRACKS];
        let before = track.filter(|it| it.frame == *frame && now.since(it.time) <= LOOP_TURN);
        let turns = before.map_or(0, |it| it.turns.saturating_add(u32::from(it.side != side)));
        *track = Some(Track { frame: *frame, side, time: now, turns });
        turns >= LOOP_TURNS
    }

    fn disturb(&mut self, mut waiting: Waiting, now: MonoTime) -> Option<Waiting> {
        let (to, undelayed) = (waiting.to, waiting.due);
        let listed = self.routing.listed_ids(waiting.frame.id());
        let applies = |active: &&mut Disturbance| {
            let is_this_way = active.onto.is_none_or(|onto| onto == to);
            listed.contains(&active.message.id) && is_this_way && active.fault.until > now
        };
        for active in self.faults.iter_mut().filter(applies) {
            match active.fault.effect {
                Effect::Dropout => return None,
                Effect::Delay(delay) if undelayed + delay >= active.fault.until => return None,
                Effect::Delay(delay) => {
                    waiting.due = waiting.due.max(undelayed + delay);
                    waiting.fault = Some(active.fault);
                }
                _ => waiting.frame = active.change(&waiting.frame),
            }
        }
        Some(waiting)
    }
}

impl Disturbance {
    fn change(&mut self, frame: &CanFrame) -> CanFrame {
        let Self { fault: Fault { effect, .. }, message, protection, frames, held, .. } = self;
        let is_mended = matches!(effect, Effect::Stuck { .. } | Effect::FrozenCounter);
        let unprotected = Protection::default();
        let mending = if is_mended { &*protection } else { &unprotected };
        let Ok(changed) = edit_data::<Infallible>(frame, mending, |data| {
            match *effect {
                Effect::Stuck { signal, bits } if message.decode_signal(signal, data).is_some() => {
                    let signal = &message.signals[signal];
                    *held = held.or(bits).or(signal.read_bits(data));
                    held.iter().for_each(|&bits| signal.write_bits(data, bits));
                }
                Effect::FrozenCounter => {
                    *held = held.or(protection.counter_in(data));
                    held.iter().for_each(|&counter| protection.write_counter(data, counter));
                }
                Effect::WrongChecksum => {
                    protection.write_checksum(data);
                    protection.spoil_checksum(data);
                }
                noise => noise.add_noise(message, *frames, data),
            }
            Ok(())
        });
        *frames += 1;
        changed
    }
}
