//! A sampled variable compared with a number.

use std::cmp::Ordering;
use std::time::Duration;

use rigd_base::Failure;
use rigd_frames::{ChannelValue, Name};

use super::words::{comparison, malformed};
use crate::file::RigFile;

#[derive(Clone, Debug)]
pub struct Sampled {
    pub period: Duration,
    pub unit: String,
    accepted: &'static [Ordering],
    reference: f64,
}

impl Sampled {
    /// Other channels are recorded only when they are set or read, so nothing tells how they were
    /// in between.
    pub(super) fn parse(rig: &RigFile, channel: &Name, test: &str) -> Result<Self, Failure> {
        let refuse = |why: &str| malformed(&format!("{channel} {test}"), why);
        let sampled = rig.sampled(channel).ok_or_else(|| {
            refuse("it is no sampled variable, and `hilctl history` lists its changes")
        })?;
        let unit = rig.channel(channel)?.unit.clone().unwrap_or_default();
        let (accepted, operand) = comparison(channel, test)?;
        let number = |text: &str| text.parse::<ChannelValue>().ok();
        let reference = number(operand).or_else(|| number(operand.strip_suffix(&*unit)?));
        let reference = reference
            .ok_or_else(|| refuse("a variable is compared with a number, true or false"))?;
        Ok(Self { period: sampled.period(), unit, accepted, reference: reference.as_number() })
    }

    /// A scale, or a float of 32 bits, leaves a value slightly beside the number that it stands for.
    pub fn holds_for(&self, value: f64) -> bool {
        let is_equal = (value - self.reference).abs() <= value.abs() * 4.0 * f64::EPSILON
            || (value.fract() != 0.0 && value == f64::from(self.reference as f32));
        let ordering = if is_equal { Ordering::Equal } else { value.total_cmp(&self.reference) };
        self.accepted.contains(&ordering)
    }
}
