//! A suite that drives the inputs and judges nothing, and what its traces show.

use std::time::Duration;

use rigd_api::runs::{Attempt, TestResult};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use serde_json::{Value, json};

use super::{Device, Port, Walk, tidy};
use crate::suite::Step;

/// An output must keep still after this share of the time that it is watched.
const SETTLING: f64 = 0.6;
/// An output may waver by this share of its range and still count as steady.
const NOISE: f64 = 0.02;
/// An output may differ from what was seen by this share of its value.
const TOLERANCE: f64 = 0.01;
/// A timeout takes longer to show than a response.
const LOSS_WINDOWS: u32 = 4;

/// What an output did at one point of a walk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Steady(Band),
    Unsteady,
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    /// Both bounds include the tolerance.
    pub(super) least: f64,
    pub(super) most: f64,
    /// The time from the stimulus until the output was within them for good.
    pub(super) settles: Duration,
    /// Whether it was within them earlier, and left again.
    pub(super) swings: bool,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub walk: Walk,
    /// The readings by point, and then by output.
    pub(super) readings: Vec<Vec<Reading>>,
}

impl Reading {
    pub(super) const fn band(&self) -> Option<Band> {
        if let Self::Steady(band) = self { Some(*band) } else { None }
    }

    pub(super) fn differs_from(&self, other: &Self) -> bool {
        self.band().zip(other.band()).is_some_and(|(a, b)| a.most < b.least || b.most < a.least)
    }

    /// `samples` are seconds from the stimulus, with values.
    fn of(port: &Port, samples: &[(f64, f64)], window: f64) -> Self {
        let late = samples.iter().filter(|(time, _)| *time >= SETTLING * window);
        let mut tail = Vec::from_iter(late.map(|&(_, value)| value));
        if tail.is_empty() && port.cycle.is_none() {
            tail.extend(samples.last().map(|&(_, value)| value));
        }
        let Some(least) = tail.iter().copied().reduce(f64::min) else { return Self::Silent };
        let most = tail.iter().copied().fold(least, f64::max);
        let [lowest, highest] = port.range();
        let spread = most - least;
        let is_a_state = port.states().is_some();
        let drifts = tail.is_sorted() || tail.iter().rev().is_sorted();
        let wavers_too_much = is_a_state || drifts || spread > NOISE * (highest - lowest);
        if !tail.iter().all(|value| value.is_finite()) || (spread > 0.0 && wavers_too_much) {
            return Self::Unsteady;
        }
        let step = port.signal.factor.abs() * if port.is_float() { 1e-3 } else { 1.0 };
        let steps = (spread.max(TOLERANCE * least.abs().max(most.abs())) / step).round();
        // A whole number with no unit, such as a gear or a code, is wrong when it is off by one.
        let is_a_count = port.signal.is_integer() && port.signal.unit.is_empty();
        let fewest_steps = if is_a_count { 0.0 } else { 1.0 };
        let margin = if is_a_state { 0.0 } else { step * steps.max(fewest_steps) };
        let least = tidy((least - margin).max(lowest.min(least)));
        let most = tidy((most + margin).min(highest.max(most)));
        let is_inside = |&(_, value): &(f64, f64)| (least..=most).contains(&tidy(value));
        let settled =
            samples.iter().rposition(|sample| !is_inside(sample)).map_or(0, |last| last + 1);
        let settles = samples.get(settled).map_or(window, |&(time, _)| time.max(0.0));
        let swings = samples[..settled].iter().any(is_inside);
        Self::Steady(Band { least, most, settles: Duration::from_secs_f64(settles), swings })
    }
}

impl Seen {
    /// How many values an output took.
    pub(super) fn variety(&self, output: usize) -> usize {
        let mut distinct = Vec::<Reading>::new();
        let readings = self.readings.iter().map(|readings| readings[output]);
        for reading in readings.filter(|reading| reading.band().is_some()) {
            if distinct.iter().all(|other| other.differs_from(&reading)) {
                distinct.push(reading);
            }
        }
        distinct.len()
    }

    /// The outputs that answered.
    pub(super) fn moved(&self) -> Vec<usize> {
        (0..self.readings[0].len()).filter(|&output| self.variety(output) > 1).collect()
    }
}

fn as_json(step: Step) -> Value {
    match step {
        Step::Call { tool, arguments } => json!({tool: arguments}),
        Step::Sleep(time) => json!({"sleep": Span(time)}),
    }
}

impl Device {
    /// Whether a longer look could show more.
    pub fn was_hasty(&self, seen: &Seen) -> bool {
        let is_open = |(reading, port): (&Reading, &Port)| match reading {
            Reading::Steady(_) => false,
            Reading::Unsteady => true,
            Reading::Silent => port.cycle.is_some(),
        };
        seen.readings.iter().any(|readings| readings.iter().zip(&self.outputs).any(is_open))
    }

    /// A manifest with a test for each point of `walks`, which watches for `window` at least.
    pub fn probe(&self, walks: &[Walk], window: Duration, dbcs: &[String]) -> String {
        let slowest =
            |ports: &[Port]| ports.iter().filter_map(|port| port.cycle).max().unwrap_or_default();
        let window = window.max(slowest(&self.outputs) * 6 + slowest(&self.inputs) * 2);
        let record = Vec::from_iter(self.outputs.iter().map(|port| &port.name));
        let points =
            walks.iter().flat_map(|walk| (0..walk.values.len()).map(move |point| (walk, point)));
        let tests = points.enumerate().map(|(place, (walk, point))| {
            let window = window * if walk.values[point].is_none() { LOSS_WINDOWS } else { 1 };
            let mut steps = self.stimulus(walk, point);
            steps.push(Step::Sleep(window));
            // A test that asserts nothing is not run. What this one says is not looked at.
            let Port { message, bus, .. } = &self.outputs[0];
            steps.push(Step::expect(json!({"message": message, "bus": bus, "within": "1ms"})));
            json!({
                "id": format!("probe_{place}"),
                "timeout": Span(window + Duration::from_secs(30)),
                "record": {"signals": record},
                "steps": Vec::from_iter(steps.into_iter().map(as_json)),
            })
        });
        let mut manifest = json!({"suite": {"name": "probe"}, "tests": Vec::from_iter(tests)});
        if !dbcs.is_empty() {
            manifest["definitions"] = json!({"can_dbc": dbcs});
        }
        format!("{manifest:#}")
    }

    /// Reads what the outputs did from the `results` of [`Self::probe`].
    pub fn read(&self, walks: &[Walk], results: &[TestResult]) -> Result<Vec<Seen>, Failure> {
        let mut results = results.iter();
        let mut next = || {
            let result = results.next();
            let readings = result.and_then(|result| self.readings_in(result.attempts.last()?));
            readings.ok_or_else(|| {
                let why = result
                    .and_then(|result| result.reason.as_deref())
                    .unwrap_or("the run was cut short");
                let summary = format!("the inputs could not be driven: {why}");
                let cause =
                    "the rig file must grant `can_write` on their bus, and the device must be up";
                Failure::new(ErrorType::AuthoringFailed, summary, cause)
            })
        };
        let seen = |walk: &Walk| {
            let readings = walk.values.iter().map(|_| next()).collect::<Result<_, _>>()?;
            Ok(Seen { walk: walk.clone(), readings })
        };
        walks.iter().map(seen).collect()
    }

    fn readings_in(&self, attempt: &Attempt) -> Option<Vec<Reading>> {
        let watch = attempt.steps.iter().find(|step| step.tool == "sleep" && step.ok)?;
        let reading = |port: &Port| {
            if !attempt.evidence.gaps.is_empty() {
                return Reading::Unsteady;
            }
            let trace = attempt.evidence.traces.iter().find(|trace| {
                trace.signal == port.name && port.bus.as_ref().is_none_or(|bus| *bus == trace.bus)
            });
            let samples = trace.into_iter().flat_map(|trace| &trace.samples);
            let samples =
                samples.map(|sample| (sample.t - watch.t, sample.value.unwrap_or(f64::NAN)));
            Reading::of(port, &Vec::from_iter(samples), watch.duration)
        };
        Some(self.outputs.iter().map(reading).collect())
    }
}
