//! The course of one signal through a test: its thinned samples, and where it stayed away.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_api::runs::{Hole, Trace, TracePoint, ValueLabel};
use rigd_base::limits;
use rigd_frames::{ChannelValue, Event, MonoTime, Name, Pdu, WallTime};
use rigd_rigfile::RigFile;
use rigd_signals::catalog::FoundSignal;
use rigd_signals::thinning::{Sample, Thinner};
use rigd_signals::{Message, Pace, Signal, Value};

/// A trace has so many samples, unless another number is asked for.
pub const POINTS: usize = 200;
const MOST_HOLES: usize = 50;
const MOST_LABELS: usize = 64;

/// What one sender made of the signal.
struct Course {
    thinner: Thinner,
    pace: Pace,
    is_declared_cyclic: bool,
    first_heard: Option<MonoTime>,
    /// When each began, and when it ended.
    holes: Vec<(MonoTime, MonoTime)>,
}

impl Course {
    fn new(message: &Message, signal: &Signal, points: usize) -> Self {
        let pace = Pace::new(message.cycle_time, message.pages_around(signal));
        Self::at(pace, message.cycle_time.is_some(), points)
    }

    const fn at(pace: Pace, is_declared_cyclic: bool, points: usize) -> Self {
        let thinner = Thinner::new(points);
        Self { thinner, pace, is_declared_cyclic, first_heard: None, holes: Vec::new() }
    }

    /// The test began `since` before `event`.
    fn add(&mut self, event: &Event, value: Value, since: Duration) {
        let time = WallTime::from_micros(since.as_micros() as i64);
        self.thinner.push(Sample { seq: event.seq, time, value });
        self.hear(event.time);
    }

    fn into_trace(
        self,
        name: String,
        bus: Name,
        signal: &Signal,
        (began, ended): (MonoTime, MonoTime),
    ) -> Trace {
        let (holes, total_samples) = (self.holes(began, ended), self.thinner.count());
        let samples = self.thinner.finish();
        let labels = labels_of(signal, &samples);
        // A quantity often has names for a few values, such as "not available".
        let has_only_names = !labels.is_empty()
            && samples.iter().all(|sample| signal.label_of(sample.value).is_some());
        let point = |Sample { time, value, .. }| TracePoint {
            t: time.as_secs_f64(),
            value: Some(value.as_f64()).filter(|number| number.is_finite()),
        };
        Trace {
            signal: name,
            bus,
            unit: signal.unit.clone(),
            samples: samples.into_iter().map(point).collect(),
            total_samples,
            is_state: has_only_names || signal.bit_length() == 1,
            labels,
            holes,
        }
    }

    /// What is sent only when it changes is never due.
    fn is_too_long(&self, pause: Duration) -> bool {
        self.pace.longest_pause().is_some_and(|longest| pause > longest)
            && (self.is_declared_cyclic || self.pace.is_steady())
    }

    fn hear(&mut self, time: MonoTime) {
        if let Some(last) = self.pace.last_heard().filter(|&at| self.is_too_long(time.since(at))) {
            self.holes.push((last, time));
        }
        if self.holes.len() > MOST_HOLES {
            self.holes.sort_by_key(|&(from, until)| std::cmp::Reverse(until.since(from)));
            self.holes.pop();
        }
        self.first_heard.get_or_insert(time);
        self.pace.hear(time);
    }

    fn holes(&self, began: MonoTime, ended: MonoTime) -> Vec<Hole> {
        let seconds = |time: MonoTime| time.since(began).as_secs_f64();
        let leading = self.first_heard.filter(|first| self.is_too_long(first.since(began)));
        let closed = leading.map(|first| (began, first)).into_iter().chain(self.holes.clone());
        let mut holes = Vec::from_iter(
            closed.map(|(from, until)| Hole { t: seconds(from), until: Some(seconds(until)) }),
        );
        let last = self.pace.last_heard().unwrap_or(began);
        if self.is_too_long(ended.since(last)) {
            holes.push(Hole { t: seconds(last), until: None });
        }
        holes.sort_by(|a, b| a.t.total_cmp(&b.t));
        holes
    }
}

pub struct Traced {
    pub name: String,
    pub bus: Name,
    /// The message's index in its bus's database.
    pub message: usize,
    signal: usize,
    /// The J1939 address whose frames it takes, if its name gives one.
    source: Option<u8>,
    /// Each J1939 sender has a trace of its own.
    courses: BTreeMap<Option<u8>, Course>,
    points: usize,
}

impl Traced {
    pub fn of(found: &FoundSignal<'_>, points: usize) -> Self {
        Self {
            name: found.to_string(),
            bus: found.owner.bus.clone(),
            message: found.owner.index(),
            signal: found.index,
            source: found.owner.source,
            courses: BTreeMap::new(),
            points,
        }
    }

    /// `pdu` is what `event` carries, a frame of `message`. The test began `since` before it.
    pub fn observe(&mut self, message: &Message, event: &Event, pdu: Pdu<'_>, since: Duration) {
        let source = message.source_of(pdu.id);
        if let Some(value) = message.decode_signal(self.signal, pdu.data)
            && (self.source.is_none() || self.source == source)
        {
            let begin = || Course::new(message, &message.signals[self.signal], self.points);
            self.courses.entry(source).or_insert_with(begin).add(event, value, since);
        }
    }

    /// There is a trace even if nothing came.
    pub fn finish(mut self, message: &Message, began: MonoTime, ended: MonoTime) -> Vec<Trace> {
        let signal = &message.signals[self.signal];
        if self.courses.is_empty() {
            self.courses.insert(None, Course::new(message, signal, self.points));
        }
        let has_several = self.courses.len() > 1;
        let traces = self.courses.into_iter().take(limits::TRACES).map(|(source, course)| {
            let mut name = self.name.clone();
            name.extend(source.filter(|_| has_several).map(|source| format!("@{source:#04x}")));
            course.into_trace(name, self.bus.clone(), signal, (began, ended))
        });
        traces.collect()
    }
}

/// The same for a variable of the firmware.
pub struct TracedChannel {
    pub name: Name,
    signal: Signal,
    course: Course,
}

impl TracedChannel {
    pub fn of(name: &str, rig: &RigFile, points: usize) -> Option<Self> {
        let sampled = rig.sampled(name)?;
        Some(Self::new(name.parse().ok()?, sampled.unit.as_deref(), Some(sampled.period()), points))
    }

    pub fn new(name: Name, unit: Option<&str>, period: Option<Duration>, points: usize) -> Self {
        let course = Course::at(Pace::new(period, 1), period.is_some(), points);
        Self { signal: Signal::of_channel(&name, unit), name, course }
    }

    pub fn observe(&mut self, event: &Event, value: ChannelValue, since: Duration) {
        self.course.add(event, Value::Float(value.as_number()), since);
    }

    pub fn finish(self, began: MonoTime, ended: MonoTime) -> Trace {
        self.course.into_trace(self.name.to_string(), self.name, &self.signal, (began, ended))
    }
}

/// A table that is too long to keep gives only the names of the values that came.
fn labels_of(signal: &Signal, samples: &[Sample]) -> Vec<ValueLabel> {
    let came =
        |name: &str| samples.iter().any(|sample| signal.label_of(sample.value) == Some(name));
    let is_short = signal.choices.len() <= MOST_LABELS;
    let kept = signal.choices.iter().filter(|(_, name)| is_short || came(name)).take(MOST_LABELS);
    let label = |(raw, name): &(i128, String)| ValueLabel {
        value: (*raw as f64).mul_add(signal.factor, signal.offset),
        label: name.clone(),
    };
    kept.map(label).collect()
}
