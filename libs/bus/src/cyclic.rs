//! The sender of one cyclic message: values, encoding, counter and checksum, faults, and when each
//! frame is due. Making a frame allocates nothing, so a real-time thread can do it.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::ops::{JobId, Waveform};
use rigd_frames::{CanFrame, MonoTime};
use rigd_rigfile::restbus::Declared;
use rigd_signals::protect::Protection;
use rigd_signals::{EncodeError, Message, Page};

use crate::fault::{Effect, Fault};
use crate::wave::value_at;

#[derive(Clone, Debug, PartialEq)]
pub enum Level {
    /// The bits that `Signal::bits_for` gives.
    Bits(u64),
    Wave(Waveform),
}

#[derive(Clone, Debug)]
struct PlayingWave {
    signal: usize,
    wave: Waveform,
    /// The time of the first frame that it was in.
    since: Option<MonoTime>,
    frames: u64,
}

#[derive(Clone, Debug)]
struct ActiveFault {
    fault: Fault,
    frames: u64,
}

#[derive(Clone, Debug)]
pub struct Cyclic {
    message: Message,
    protection: Protection,
    period: Duration,
    slot: MonoTime,
    /// The present bits of each signal.
    bits: Vec<u64>,
    /// The signals in the order in which they were set: where two overlap, the later wins.
    order: Vec<usize>,
    waves: Vec<PlayingWave>,
    /// The pages that are sent in turn, from the next.
    pages: VecDeque<Page>,
    /// How many frames an event gives, if the message is not cyclic, and how many are still due.
    event: Option<(u32, u32)>,
    /// The counter of the last frame.
    counter: Option<u64>,
    faults: Vec<ActiveFault>,
    delayed: VecDeque<(MonoTime, CanFrame)>,
    missed: u64,
}

impl Cyclic {
    /// Its signals have their start values, and its first frame is due at `first`.
    pub fn new(
        message: &Message,
        protection: Protection,
        period: Duration,
        first: MonoTime,
    ) -> Result<Self, EncodeError> {
        message.encode(&[])?;
        Ok(Self {
            bits: message.signals.iter().map(|signal| signal.start_bits()).collect(),
            order: (0..message.signals.len()).collect(),
            message: message.clone(),
            protection,
            period: period.max(Duration::from_micros(1)),
            slot: first,
            waves: Vec::new(),
            pages: VecDeque::new(),
            event: None,
            counter: None,
            faults: Vec::new(),
            delayed: VecDeque::new(),
            missed: 0,
        })
    }

    /// Takes the start values, the pages and the kind of sending from the rig file.
    pub fn declare(&mut self, declared: &Declared) {
        for &(signal, bits) in &declared.values {
            self.set(signal, Level::Bits(bits));
        }
        self.pages = declared.pages.iter().cloned().collect();
        self.event = declared.event_frames.map(|frames| (frames, frames));
    }

    /// An event message is sent now. A cyclic one keeps its pace.
    pub fn trigger(&mut self, now: MonoTime) {
        if let Some((frames, left)) = &mut self.event {
            (*left, self.slot) = (*frames, now);
        }
    }

    pub const fn message(&self) -> &Message {
        &self.message
    }

    pub const fn period(&self) -> Duration {
        self.period
    }

    /// Sends that were left out because nobody asked for them within a period of their time.
    pub const fn missed(&self) -> u64 {
        self.missed
    }

    /// The level holds from the next frame on, which stays due when it was. Multiplexers change to
    /// select it, unless the pages come in turn. Setting a multiplexer ends that.
    pub fn set(&mut self, signal: usize, level: Level) {
        if self.pages.iter().flatten().any(|&(multiplexer, _)| multiplexer == signal) {
            self.pages.clear();
        }
        let waves = &mut self.waves;
        self.message
            .select(signal, &mut self.bits, |changed| waves.retain(|wave| wave.signal != changed));
        waves.retain(|wave| wave.signal != signal);
        if let Some(position) = self.order.iter().position(|&index| index == signal) {
            self.order[position..].rotate_left(1);
        }
        match level {
            Level::Bits(bits) => self.bits[signal] = bits,
            Level::Wave(wave) => waves.push(PlayingWave { signal, wave, since: None, frames: 0 }),
        }
    }

    /// As [`Self::set`], with the nearest value that the signal can have.
    pub fn set_number(&mut self, signal: usize, number: f64) {
        self.set(signal, Level::Bits(self.message.signals[signal].saturated_bits(number)));
    }

    /// Begins again as after a power cycle, with the counter at 0. Values and faults stay.
    pub fn restart(&mut self, first: MonoTime) {
        (self.slot, self.counter) = (first, None);
        self.delayed.clear();
    }

    /// The next frame is due at `time`, which is [`MonoTime::MAX`] for none. The counter goes on.
    pub const fn reschedule(&mut self, time: MonoTime) {
        self.slot = time;
    }

    /// The frame that is due next keeps its time, unless that is more than the new period away.
    /// An event message becomes cyclic.
    pub fn set_period(&mut self, period: Duration, now: MonoTime) {
        self.event = None;
        self.period = period.max(Duration::from_micros(1));
        self.slot = self.slot.min(now + self.period);
        self.make_room_for_delay();
    }

    pub fn inject(&mut self, mut fault: Fault) {
        if let Effect::Stuck { signal, bits } = &mut fault.effect {
            let stuck = self.faults.iter().rev().find_map(|active| match active.fault.effect {
                Effect::Stuck { signal: other, bits } if other == *signal => bits,
                _ => None,
            });
            bits.get_or_insert(stuck.unwrap_or(self.bits[*signal]));
        }
        self.faults.push(ActiveFault { fault, frames: 0 });
        self.make_room_for_delay();
    }

    pub fn clear(&mut self, job: JobId) {
        self.end_faults(|fault| fault.job == job);
    }

    /// When [`Self::take_due`] has something to do next.
    pub fn next_due(&self) -> MonoTime {
        self.delayed.front().map_or(self.slot, |&(due, _)| due.min(self.slot))
    }

    /// Does what is due at `now`, which gives no frame if a fault holds it back. Call it until
    /// [`Self::next_due`] is past `now`.
    ///
    /// Of several sends that are overdue only the last is made, so a stall does not end in a burst.
    /// To get every frame, as on a simulated clock, pass [`Self::next_due`] as `now`.
    pub fn take_due(&mut self, now: MonoTime) -> Option<CanFrame> {
        self.end_faults(|fault| fault.until <= now);
        if self.slot > now {
            return self.take_delayed(now);
        }
        if self.event.is_some() {
            // An event that is late is still sent whole.
            self.slot = now;
        }
        let overdue = (now.since(self.slot).as_nanos() / self.period.as_nanos()) as u64;
        self.missed += overdue;
        let slot = self.slot + Duration::from_nanos(self.period.as_nanos() as u64 * overdue);
        self.slot = slot + self.period;
        if let Some((_, left)) = &mut self.event {
            *left = left.saturating_sub(1);
            self.slot = if *left == 0 { MonoTime::MAX } else { self.slot };
        }
        let frame = self.make(slot).filter(|_| !self.has_fault(Effect::Dropout))?;
        let Some(delay) = self.delay() else { return Some(frame) };
        self.delayed.push_back((slot + delay, frame));
        self.take_delayed(now)
    }

    fn take_delayed(&mut self, now: MonoTime) -> Option<CanFrame> {
        let mut last = None;
        while let Some((_, frame)) = self.delayed.pop_front_if(|(due, _)| *due <= now) {
            self.missed += u64::from(last.replace(frame).is_some());
        }
        last
    }

    fn end_faults(&mut self, over: impl Fn(&Fault) -> bool) {
        let delay = self.delay();
        self.faults.retain(|active| !over(&active.fault));
        if self.delay() != delay {
            self.delayed.clear();
        }
    }

    fn has_fault(&self, effect: Effect) -> bool {
        self.faults.iter().any(|active| active.fault.effect == effect)
    }

    fn delay(&self) -> Option<Duration> {
        let delays = self.faults.iter().filter_map(|active| match active.fault.effect {
            Effect::Delay(delay) => Some(delay),
            _ => None,
        });
        delays.max()
    }

    fn make_room_for_delay(&mut self) {
        if let Some(delay) = self.delay() {
            self.delayed.reserve((delay.as_nanos() / self.period.as_nanos()) as usize + 2);
        }
    }

    /// Waves go by the time at which a frame is due, so that jitter does not show in the values.
    fn make(&mut self, slot: MonoTime) -> Option<CanFrame> {
        let signals = &self.message.signals;
        for playing in &mut self.waves {
            let elapsed = slot.since(*playing.since.get_or_insert(slot));
            let number = value_at(&playing.wave, elapsed, playing.frames);
            self.bits[playing.signal] = signals[playing.signal].saturated_bits(number);
            playing.frames += 1;
        }
        if let Some(page) = self.pages.pop_front() {
            page.iter().for_each(|&(multiplexer, bits)| self.bits[multiplexer] = bits);
            self.pages.push_back(page);
        }
        let mut buffer = [self.message.unused_byte(); CanFrame::MAX_LEN];
        let data = buffer.get_mut(..self.message.frame_len())?;
        self.message.pack(&self.bits, self.order.iter().copied(), data);
        for active in &self.faults {
            if let Effect::Stuck { signal, bits: Some(stuck) } = active.fault.effect {
                let wanted = std::mem::replace(&mut self.bits[signal], stuck);
                self.message.pack(&self.bits, [signal], data);
                self.bits[signal] = wanted;
            }
        }
        let counter = match self.counter {
            Some(last) if self.has_fault(Effect::FrozenCounter) => last,
            Some(last) => self.protection.counter_after(last),
            None => 0,
        };
        self.counter = Some(counter);
        self.protection.apply(data, counter);
        if self.has_fault(Effect::WrongChecksum) {
            self.protection.spoil_checksum(data);
        }
        for active in &mut self.faults {
            active.fault.effect.add_noise(&self.message, active.frames, data);
            active.frames += 1;
        }
        CanFrame::new(self.message.id, self.message.format, data).ok()
    }
}
