//! The load of a bus over time.

use std::num::NonZeroU32;
use std::time::Duration;

use rigd_api::ops::{BusStats, LoadStep};
use rigd_frames::wire::WireBits;
use rigd_frames::{CanFrame, FrameFormat, MonoTime, Name};
use rigd_judge::stretch::{Blind, Stretch};

const MOST_STEPS: u32 = 60;
/// In a shorter step, one frame more or less would look like a peak.
const SHORTEST_STEP: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub struct Bitrates {
    nominal: NonZeroU32,
    data: NonZeroU32,
}

impl Bitrates {
    pub fn new(bitrate: Option<u32>, data_bitrate: Option<u32>) -> Option<Self> {
        let nominal = NonZeroU32::new(bitrate?)?;
        Some(Self { nominal, data: data_bitrate.and_then(NonZeroU32::new).unwrap_or(nominal) })
    }
}

#[derive(Clone, Copy, Default)]
struct Step {
    frames: u64,
    busy_seconds: f64,
}

pub(super) struct Load {
    stretch: Stretch,
    bitrates: Option<Bitrates>,
    step_micros: i64,
    steps: Vec<Step>,
    error_frames: u64,
}

impl Load {
    pub fn new(stretch: Stretch, bitrates: Option<Bitrates>) -> Self {
        let micros = stretch.length().as_micros();
        let count = (micros / SHORTEST_STEP.as_micros()).clamp(1, MOST_STEPS.into());
        let step_micros = micros.div_ceil(count).max(1) as i64;
        let steps = vec![Step::default(); count as usize];
        Self { stretch, bitrates, step_micros, steps, error_frames: 0 }
    }

    pub fn add(&mut self, time: MonoTime, frame: &CanFrame) {
        if frame.format() == FrameFormat::Error {
            self.error_frames += 1;
            return;
        }
        let elapsed = time.as_micros().saturating_sub(self.stretch.from.time.as_micros()).max(0);
        let index = ((elapsed / self.step_micros) as usize).min(self.steps.len() - 1);
        let step = &mut self.steps[index];
        step.frames += 1;
        if let Some(Bitrates { nominal, data }) = self.bitrates {
            step.busy_seconds += WireBits::of(frame).seconds(nominal, data);
        }
    }

    pub fn finish(self, bus: Name, blind: &Blind) -> BusStats {
        let length = Duration::from_micros(self.step_micros as u64);
        let rounded = |percent: f64| (percent * 100.0).round() / 100.0;
        let is_known = self.bitrates.is_some() && !self.stretch.length().is_zero();
        let load = Vec::from_iter(self.steps.iter().zip(0..).map(|(step, index)| {
            let from = self.stretch.from.time + length * index;
            LoadStep {
                from: self.stretch.from.wall_offset.to_wall(from).as_secs_f64(),
                frames: step.frames,
                percent: is_known
                    .then(|| rounded(100.0 * step.busy_seconds / length.as_secs_f64())),
                gap: blind.lies_between(from, (from + length).min(self.stretch.to.time)),
            }
        }));
        let whole =
            Vec::from_iter(load.iter().filter(|step| !step.gap).filter_map(|step| step.percent));
        BusStats {
            bus,
            frames: self.steps.iter().map(|step| step.frames).sum(),
            error_frames: self.error_frames,
            load_percent: (!whole.is_empty())
                .then(|| rounded(whole.iter().sum::<f64>() / whole.len() as f64)),
            peak_percent: load.iter().filter_map(|step| step.percent).reduce(f64::max),
            load,
        }
    }
}
