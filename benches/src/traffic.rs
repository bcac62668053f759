//! The frames of a real drive, and the check that a recording holds them.

use std::env;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rigd_frames::{Body, CanFrame, Event};
use rigd_logfiles::recording::Recording;
use rigd_logfiles::{Item, ReadOptions, Reader};

/// Together they are longer than any chunk of a recording.
const DISTINCT_LAPS: u8 = 8;

pub fn corpus(file: &str) -> anyhow::Result<PathBuf> {
    let corpus = env::var_os("RIGD_CORPUS")
        .with_context(|| format!("set RIGD_CORPUS to the folder that holds {file}"))?;
    Ok(Path::new(&corpus).join(file))
}

pub fn drive_log() -> anyhow::Result<PathBuf> {
    corpus("logs/vehicle_drive.log")
}

/// Frames, each with the time since the one before.
#[derive(Clone)]
pub struct Traffic(Vec<(Duration, CanFrame)>);

impl Traffic {
    /// The drive as it was logged.
    pub fn drive() -> anyhow::Result<Self> {
        let path = drive_log()?;
        let reader = Reader::open(&path, ReadOptions::default())
            .with_context(|| format!("cannot read {}", path.display()))?;
        let mut lines = Vec::new();
        for item in reader {
            match item? {
                Item::Frame(record) => lines.push(record),
                Item::Warning(warning) => {
                    ensure!(!warning.lost_data(), "{}: {warning}", path.display())
                }
            }
        }
        let mut before = lines.first().context("the drive has no frames")?.time;
        let steps = lines.iter().map(|line| {
            let step =
                line.time.as_micros() - std::mem::replace(&mut before, line.time).as_micros();
            Ok((Duration::from_micros(step.try_into()?), line.frame))
        });
        steps.collect::<anyhow::Result<_>>().map(Self)
    }

    /// The drive for runs that outlast it. Plain repeats would be easy work for a compressor, so
    /// each lap has other bytes and steps. Multiplying by an odd number keeps their entropy.
    pub fn laps() -> anyhow::Result<Self> {
        let drive = Self::drive()?;
        let mut laps = Vec::new();
        for lap in 0..DISTINCT_LAPS {
            for (step, frame) in &drive.0 {
                let data: Vec<u8> =
                    frame.data().iter().map(|byte| byte.wrapping_mul(2 * lap + 1)).collect();
                let frame = CanFrame::with_dlc(frame.id(), frame.format(), frame.dlc(), &data)?;
                laps.push((*step + Duration::from_micros(lap.into()), frame));
            }
        }
        Ok(Self(laps))
    }

    /// The same frames, with random bytes for their data.
    pub fn noisy(mut self) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        for (index, (_, frame)) in self.0.iter_mut().enumerate() {
            *frame = frame.with_words(&[hasher.hash_one(index)]);
        }
        self
    }

    /// The same frames, slowed down or sped up to so many a second.
    pub fn at_rate(mut self, rate: f64) -> Self {
        let factor = self.len() as f64 / rate / self.duration(self.len()).as_secs_f64();
        for (step, _) in &mut self.0 {
            *step = Duration::from_micros((step.as_micros() as f64 * factor).round() as u64);
        }
        self
    }

    pub fn evenly(self, step: Duration) -> Self {
        Self(self.0.into_iter().map(|(_, frame)| (step, frame)).collect())
    }

    pub const fn len(&self) -> usize {
        self.0.len()
    }

    /// After the last frame it begins again.
    pub fn get(&self, index: usize) -> &(Duration, CanFrame) {
        &self.0[index % self.0.len()]
    }

    pub fn duration(&self, frames: usize) -> Duration {
        (0..frames).map(|index| self.get(index).0).sum()
    }

    /// Fails unless `segments` hold the first `frames` frames for each of `buses`, in order, and
    /// nothing else.
    pub fn check_recording(
        &self,
        segments: &[PathBuf],
        buses: &[&str],
        frames: usize,
    ) -> anyhow::Result<()> {
        let mut counts = vec![0; buses.len()];
        for_each_event(segments, |event| {
            let bus = buses.iter().position(|&bus| bus == &*event.resource);
            let (Some(bus), Body::Can { frame, .. }) = (bus, &event.body) else {
                bail!("the recording holds {event:?}");
            };
            ensure!(*frame == self.get(counts[bus]).1, "frame {} is {event:?}", counts[bus]);
            counts[bus] += 1;
            Ok(())
        })?;
        ensure!(counts.iter().all(|&n| n == frames), "{counts:?} of {frames} frames were recorded");
        Ok(())
    }
}

pub fn for_each_event(
    segments: &[PathBuf],
    mut visit: impl FnMut(&Event) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    for segment in segments {
        let recording = Recording::open(segment)?;
        ensure!(recording.is_complete(), "{} is torn", segment.display());
        for chunk in 0..recording.chunks() {
            recording.read(chunk)?.iter().try_for_each(&mut visit)?;
        }
    }
    Ok(())
}
