//! A mutation as a reader sees it. It changes what is read, and never what was recorded or sent.

mod garbling;

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::mutation::{Mutation, MutationParams, MutationType};
use rigd_api::ops::{FaultInject, Operation, UdsRequest};
use rigd_base::{Failure, limits};
use rigd_diag::Outcome;
use rigd_diag::uds::{Dtc, service};
use rigd_frames::{Body, CanFrame, ChannelValue, Event, MonoTime, Name, Origin};
use rigd_rigfile::{Channel, RigFile};
use rigd_signals::Message;
use rigd_signals::catalog::{Catalog, FoundMessage};
use rigd_signals::protect::Protection;

/// How long before a delay a frame is still looked for.
const SLOWEST_CYCLE: Duration = Duration::from_secs(2);
/// One frame in so many is skipped, which changes both the mean period and the longest.
const SKIPPED_ONE_IN: u64 = 3;

#[derive(Clone, Debug)]
enum Change {
    /// A glitch has a period and a length in `sometimes`.
    Signal { index: usize, bits: u64, sometimes: Option<(Duration, Duration)> },
    Delay {
        by: Duration,
        is_a_devices: bool,
        /// What came before this is not delayed into the trial.
        began: MonoTime,
        earlier: VecDeque<(MonoTime, CanFrame)>,
    },
    /// `counter` is that of the last frame that was shown.
    Skip { frames: u64, counter: Option<u64> },
}

#[derive(Clone, Debug)]
enum Effect {
    Dead,
    OnMessage {
        bus: Name,
        catalog: Catalog,
        index: usize,
        protection: Box<Protection>,
        change: Change,
    },
    OnChannel(Name, f64),
    Withhold(String),
    WrongText,
    WrongAnswer {
        request: Vec<u8>,
        added: Option<Dtc>,
    },
}

/// Each reader has one of its own, and shows it the events in order.
#[derive(Clone, Debug)]
pub struct Lens {
    effect: Effect,
    own: bool,
}

fn required<T: Clone>(value: &Option<T>, key: &str) -> Result<T, Failure> {
    let missing =
        || Failure::invalid_argument(format!("this mutation needs `params.{key}`"), "add it");
    value.clone().ok_or_else(missing)
}

fn time(seconds: Option<f64>, key: &str) -> Result<Duration, Failure> {
    let time = Duration::try_from_secs_f64(required(&seconds, key)?).ok();
    let allowed = Duration::from_micros(1)..=limits::LONGEST_PERIOD;
    time.filter(|time| allowed.contains(time)).ok_or_else(|| {
        let summary = format!("`params.{key}` is not above 0 and at most an hour");
        Failure::invalid_argument(summary, "give it in seconds")
    })
}

fn on_message(rig: &RigFile, found: FoundMessage<'_>, change: Change) -> Effect {
    Effect::OnMessage {
        bus: found.bus.clone(),
        catalog: rig.catalog.clone(),
        index: found.index(),
        protection: rig.protection(found.bus, found.message).into(),
        change,
    }
}

impl Change {
    /// Returns `None` if the frame is not seen at all.
    fn apply(
        &mut self,
        frame: CanFrame,
        now: MonoTime,
        message: &Message,
        protection: &Protection,
    ) -> Option<CanFrame> {
        match self {
            Self::Signal { index, bits, sometimes } => {
                let is_on = sometimes.is_none_or(|(period, length)| {
                    now.as_micros().rem_euclid(period.as_micros() as i64)
                        < length.as_micros() as i64
                });
                if !is_on || message.decode_signal(*index, frame.data()).is_none() {
                    return Some(frame);
                }
                let mut data = frame.data().to_vec();
                message.signals[*index].write_bits(&mut data, *bits);
                // Firmware that computes a wrong value still signs it properly.
                if protection.checksum_signal() != Some(*index) {
                    protection.write_checksum(&mut data);
                }
                CanFrame::new(frame.id(), frame.format(), &data).ok()
            }
            Self::Delay { began, .. } if now < *began => Some(frame),
            Self::Delay { by, is_a_devices, began, earlier } => {
                earlier.push_back((now, frame));
                let is_old = |&(time, _): &(MonoTime, CanFrame)| time + *by <= now;
                while earlier.get(1).is_some_and(is_old) {
                    earlier.pop_front();
                }
                // A trial has no past. A device's cyclic message is taken to have been as it began.
                let has_always_been = |&(time, _): &(MonoTime, CanFrame)| {
                    *is_a_devices && message.cycle_time.is_some() && time < *began + SLOWEST_CYCLE
                };
                let is_shown = |held: &&_| is_old(held) || has_always_been(held);
                let &(time, shown) = earlier.front().filter(is_shown)?;
                // Slow firmware has old values in frames that still count and are signed properly.
                let mut data = shown.data().to_vec();
                if let Some(counter) = protection.counter_in(frame.data()) {
                    protection.apply(&mut data, counter);
                }
                let shown = CanFrame::new(shown.id(), shown.format(), &data).unwrap_or(shown);
                (now.since(time) <= *by + SLOWEST_CYCLE).then_some(shown)
            }
            Self::Skip { frames, counter } => {
                *frames += 1;
                if *frames % SKIPPED_ONE_IN == 0 {
                    return None;
                }
                // Firmware that misses a cycle does not count it either.
                let next = counter.map(|last| protection.counter_after(last));
                *counter = next.or(protection.counter_in(frame.data()));
                let mut data = frame.data().to_vec();
                if let Some(counter) = *counter {
                    protection.apply(&mut data, counter);
                }
                CanFrame::new(frame.id(), frame.format(), &data).ok()
            }
        }
    }
}

impl Lens {
    pub fn new(mutation: &Mutation, rig: &RigFile) -> Result<Self, Failure> {
        let MutationParams { bus, message, signal, channel, value, own, .. } = &mutation.params;
        let MutationParams { delay_s, period_s, length_s, fault_type, .. } = &mutation.params;
        let on_signal = |sometimes| {
            let found = rig.catalog.received_signal(bus.as_ref(), &required(signal, "signal")?)?;
            let bits = found.signal.nearest_bits(required(value, "value")?);
            let change = Change::Signal { index: found.index, bits, sometimes };
            Ok::<_, Failure>(on_message(rig, found.owner, change))
        };
        let named_message = || rig.catalog.message(bus.as_ref(), &required(message, "message")?);
        let effect = match (mutation.mutation_type, channel) {
            (MutationType::DeadDut, _) => Effect::Dead,
            (MutationType::StuckOutput | MutationType::OutOfTolerance, None) => on_signal(None)?,
            (MutationType::StuckOutput | MutationType::OutOfTolerance, Some(channel)) => {
                rig.channel(channel)?;
                Effect::OnChannel(channel.clone(), required(value, "value")?)
            }
            (MutationType::Glitch, _) => {
                on_signal(Some((time(*period_s, "period_s")?, time(*length_s, "length_s")?)))?
            }
            (MutationType::Latency, _) => {
                let found = named_message()?;
                let by = time(*delay_s, "delay_s")?;
                let (began, earlier) = (MonoTime::default(), VecDeque::new());
                on_message(rig, found, Change::Delay { by, is_a_devices: !own, began, earlier })
            }
            (MutationType::Fault, _) => Effect::Withhold(required(fault_type, "fault_type")?),
            (MutationType::WrongText, _) => Effect::WrongText,
            (MutationType::WrongAnswer, _) => Effect::WrongAnswer {
                request: required(&mutation.params.request, "request")?.0,
                added: mutation.params.dtc,
            },
            (MutationType::SkippedCycle, _) => {
                on_message(rig, named_message()?, Change::Skip { frames: 0, counter: None })
            }
        };
        Ok(Self { effect, own: *own })
    }

    /// The trial begins at `time`, on a timeline that has a past.
    #[must_use]
    pub fn beginning_at(mut self, time: MonoTime) -> Self {
        if let Effect::OnMessage { change: Change::Delay { began, .. }, .. } = &mut self.effect {
            *began = time;
        }
        self
    }

    /// Whether the device is to show no sign of itself at all.
    pub const fn is_dead(&self) -> bool {
        matches!(self.effect, Effect::Dead)
    }

    /// For how long before its first event a reader must have shown it the timeline.
    pub fn look_back(&self) -> Duration {
        match &self.effect {
            Effect::OnMessage { change: Change::Delay { by, .. }, .. } => *by + SLOWEST_CYCLE,
            _ => Duration::ZERO,
        }
    }

    /// Changes `event`, and returns whether it is still there. Its position and time stay.
    pub fn see(&mut self, event: &mut Event) -> bool {
        match (&mut self.effect, &mut event.body) {
            (_, Body::Can { origin: Origin::Rig, .. }) if !self.own => true,
            (Effect::Dead, Body::Can { .. } | Body::Uart { origin: Origin::Device, .. }) => false,
            (effect, Body::Channel(change)) if change.origin == Origin::Device => {
                match (effect, &mut change.value) {
                    (Effect::Dead, ChannelValue::Number(seen)) => *seen = 0.0,
                    (Effect::OnChannel(name, number), ChannelValue::Number(seen))
                        if event.resource == *name =>
                    {
                        *seen = *number;
                    }
                    _ => {}
                }
                true
            }
            (Effect::WrongText, Body::Uart { origin: Origin::Device, bytes }) => {
                bytes.iter_mut().for_each(|byte| *byte = garbling::garbled(*byte));
                true
            }
            (
                Effect::OnMessage { bus, catalog, index, protection, change },
                Body::Can { frame, origin },
            ) if event.resource == *bus => {
                let Some(database) = catalog.of(bus) else { return true };
                if frame.pdu(*origin).and_then(|pdu| database.index_of(pdu)) != Some(*index) {
                    return true;
                }
                let seen =
                    change.apply(*frame, event.time, &database.messages()[*index], protection);
                seen.map(|seen| *frame = seen).is_some()
            }
            _ => true,
        }
    }

    /// What a read of a channel gives.
    pub fn read(&self, name: &Name, channel: &Channel, value: ChannelValue) -> ChannelValue {
        let number = match &self.effect {
            Effect::Dead if channel.read_only => 0.0,
            Effect::OnChannel(mutated, number) if mutated == name => *number,
            _ => return value,
        };
        match value {
            // A switch has no value just outside a limit but its other state.
            ChannelValue::Switch(state) if number != 0.0 && number != 1.0 => {
                ChannelValue::Switch(!state)
            }
            _ if channel.is_switch => ChannelValue::Switch(number != 0.0),
            _ => ChannelValue::Number(number),
        }
    }

    /// What the ECU seems to have said to `asked`. A request that only prepares a test is spared.
    pub fn answer(&self, asked: &UdsRequest, outcome: Outcome) -> Outcome {
        match &self.effect {
            Effect::WrongAnswer { request, added }
                if *request == asked.bytes()
                    && (asked.judges()
                        || matches!(
                            request[..],
                            [service::READ_DATA | service::READ_DTCS, ..]
                        )) =>
            {
                garbling::wrong_answer(request, outcome, *added)
            }
            _ => outcome,
        }
    }

    /// Whether this call is to succeed and do nothing.
    pub fn withholds(&self, request: &FaultInject) -> bool {
        matches!(&self.effect, Effect::Withhold(fault) if **fault == *request.fault)
    }
}
