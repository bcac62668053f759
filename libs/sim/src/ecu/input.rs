//! A message that an ECU receives. Only a frame that is accepted changes its signals and its age.

use std::time::Duration;

use rigd_frames::{CanFrame, FrameFormat, MonoTime};
use rigd_rigfile::expression::Flag;
use rigd_rigfile::model::Input;
use rigd_signals::protect::Protection;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rejection {
    Short,
    Checksum,
    Counter,
}

#[derive(Default)]
pub struct Listener {
    protection: Protection,
    accepted: Option<MonoTime>,
    /// The last frame's counter and time, if its checksum was right.
    counter: Option<(u64, MonoTime)>,
    latest_rejection: Option<Rejection>,
    /// This lets a step see a bad frame even if a good one has followed it.
    rejection_in_step: Option<Rejection>,
    rejected: u64,
}

impl Listener {
    pub fn new(protection: Protection) -> Self {
        Self { protection, ..Self::default() }
    }

    pub fn boot(&mut self) {
        *self = Self::new(std::mem::take(&mut self.protection));
    }

    pub const fn end_step(&mut self) {
        self.rejection_in_step = None;
    }

    /// Returns whether it has accepted the frame.
    pub fn hear(
        &mut self,
        input: &Input,
        frame: &CanFrame,
        now: MonoTime,
        slots: &mut [f64],
    ) -> bool {
        let has_data = !matches!(frame.format(), FrameFormat::Remote | FrameFormat::Error);
        if frame.id() != input.message.id || !has_data {
            return false;
        }
        self.latest_rejection = self.rejection_of(input, frame.data(), now);
        if self.latest_rejection.is_some() {
            self.rejection_in_step = self.latest_rejection;
            self.rejected += 1;
            return false;
        }
        self.accepted = Some(now);
        for (&index, slot) in &input.signals {
            let value =
                input.message.decode_signal(index, frame.data()).map(|value| value.as_f64());
            slots[slot.0] = value.filter(|value| value.is_finite()).unwrap_or(slots[slot.0]);
        }
        true
    }

    /// After a silence or an unreadable frame, the counter may have any value.
    fn rejection_of(&mut self, input: &Input, data: &[u8], now: MonoTime) -> Option<Rejection> {
        let is_recent = |&(_, time): &_| input.timeout.is_none_or(|most| now.since(time) <= most);
        let before = self.counter.take().filter(is_recent);
        if data.len() < input.message.len {
            return Some(Rejection::Short);
        } else if self.protection.verify(data).is_err() {
            return Some(Rejection::Checksum);
        }
        let counter = self.protection.counter_in(data)?;
        self.counter = Some((counter, now));
        (self.protection.counter_after(before?.0) != counter).then_some(Rejection::Counter)
    }

    pub fn show(&self, input: &Input, now: MonoTime, uptime: Duration, slots: &mut [f64]) {
        let age = self.accepted.map_or(uptime, |time| now.since(time));
        let timed_out = input.timeout.is_some_and(|timeout| age > timeout);
        let rejections = [self.latest_rejection, self.rejection_in_step];
        for (flag, slot) in &input.flags {
            slots[slot.0] = match flag {
                Flag::Age => age.as_secs_f64(),
                Flag::Heard => self.accepted.is_some().into(),
                Flag::Valid => {
                    (self.accepted.is_some() && !timed_out && rejections == [None; 2]).into()
                }
                Flag::TimedOut => timed_out.into(),
                Flag::BadChecksum => rejections.contains(&Some(Rejection::Checksum)).into(),
                Flag::BadCounter => rejections.contains(&Some(Rejection::Counter)).into(),
                Flag::Rejected => self.rejected as f64,
            };
        }
    }
}
