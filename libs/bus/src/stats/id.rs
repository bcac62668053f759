//! The timing, the bits and the signals of one id. A payload is looked into only when it changes.

use std::cmp::Ordering;
use std::time::Duration;

use rigd_api::ops::{IdStats, SignalStats};
use rigd_api::view::json_number;
use rigd_frames::{CanId, Event, MonoTime, Name, WallTime};
use rigd_judge::stretch::Blind;
use rigd_rigfile::RigFile;
use rigd_signals::protect::Protection;
use rigd_signals::{Message, Value};

#[derive(Clone, Copy, Default)]
struct SignalTally {
    count: u64,
    invalid: u64,
    range: Option<(Value, Value)>,
    sum: f64,
}

impl SignalTally {
    #[inline]
    fn add(&mut self, value: Option<Value>, times: u64) {
        let Some(value) = value else { return self.invalid += times };
        let (min, max) = self.range.get_or_insert((value, value));
        // Doubles decide most comparisons, and are too coarse only for the widest integers.
        if value.as_f64() <= min.as_f64() && value.compare(*min) == Some(Ordering::Less) {
            *min = value;
        } else if value.as_f64() >= max.as_f64() && value.compare(*max) == Some(Ordering::Greater) {
            *max = value;
        }
        self.count += times;
        self.sum += value.as_f64() * times as f64;
    }
}

#[derive(Default)]
pub(super) struct IdTally<'a> {
    message: Option<&'a Message>,
    protection: Protection,
    count: u64,
    first: WallTime,
    last: Option<(MonoTime, WallTime)>,
    intervals: u64,
    total: Duration,
    extremes: Option<(Duration, Duration)>,
    lengths: Option<[usize; 2]>,
    /// The latest value of each byte. The latest payload is the first `len` of them.
    bytes: Vec<u8>,
    len: usize,
    /// How many frames in a row have had that payload. They are not yet in `signals`.
    repeats: u64,
    flips: Vec<u32>,
    signals: Vec<SignalTally>,
}

impl<'a> IdTally<'a> {
    pub fn new(rig: &'a RigFile, bus: &Name, id: CanId) -> Self {
        let message = rig.catalog.of(bus).and_then(|it| Some(&it.messages()[it.index_of_id(id)?]));
        Self {
            message,
            protection: message.map(|message| rig.protection(bus, message)).unwrap_or_default(),
            signals: vec![SignalTally::default(); message.map_or(0, |it| it.signals.len())],
            ..Self::default()
        }
    }

    /// A remote frame has no `data`.
    #[inline]
    pub fn add(&mut self, event: &Event, data: Option<&[u8]>, blind: &Blind) {
        self.count += 1;
        match self.last.replace((event.time, event.wall_time())) {
            None => self.first = event.wall_time(),
            Some((before, _)) if blind.lies_between(before, event.time) => {}
            Some((before, _)) => {
                let interval = event.time.since(before);
                let (min, max) = self.extremes.unwrap_or((interval, interval));
                self.extremes = Some((min.min(interval), max.max(interval)));
                self.intervals += 1;
                self.total += interval;
            }
        }
        let Some(data) = data else { return };
        if self.lengths.is_none() || data != &self.bytes[..self.len] {
            self.change_to(data);
        }
        self.repeats += 1;
    }

    fn change_to(&mut self, data: &[u8]) {
        self.count_signals();
        let [least, most] = self.lengths.unwrap_or([data.len(); 2]);
        self.lengths = Some([least.min(data.len()), most.max(data.len())]);
        self.len = data.len();
        if let Some(further) = data.get(self.bytes.len()..) {
            self.bytes.extend(further);
            self.flips.resize(8 * data.len(), 0);
        }
        for ((old, &new), flips) in
            self.bytes.iter_mut().zip(data).zip(self.flips.chunks_exact_mut(8))
        {
            let changed = std::mem::replace(old, new) ^ new;
            for (bit, count) in flips.iter_mut().enumerate() {
                *count = count.saturating_add((changed >> bit & 1).into());
            }
        }
    }

    fn count_signals(&mut self) {
        let (data, times) = (&self.bytes[..self.len], std::mem::take(&mut self.repeats));
        let Some(message) = self.message.filter(|_| times > 0) else { return };
        let is_intact = self.protection.verify(data).is_ok();
        message.decode_valid(data, |index, value| {
            self.signals[index].add(value.filter(|_| is_intact), times);
        });
    }

    pub fn finish(mut self, bus: &Name, id: CanId) -> (IdStats, Vec<SignalStats>) {
        self.count_signals();
        let mask =
            |flips: &[u32]| flips.iter().rfold(0, |mask, &count| mask << 1 | u8::from(count > 0));
        let changing = Vec::from_iter(self.flips.chunks(8).map(mask));
        let constant = self.bytes.iter().zip(&changing).map(|(byte, changing)| byte & !changing);
        let stats = IdStats {
            bus: bus.clone(),
            id: id.number(),
            extended: id.is_extended(),
            message: self.message.map(|message| message.name.clone()),
            count: self.count,
            first: self.first.as_secs_f64(),
            last: self.last.unwrap_or_default().1.as_secs_f64(),
            period: self
                .extremes
                .map(|_| (self.total.as_micros() as f64 / self.intervals as f64).round() / 1e6),
            jitter: self.extremes.map(|(min, max)| (max - min).as_secs_f64()),
            min_interval: self.extremes.map(|(min, _)| min.as_secs_f64()),
            max_interval: self.extremes.map(|(_, max)| max.as_secs_f64()),
            lengths: self.lengths.unwrap_or_default(),
            constant: hex::encode(Vec::from_iter(constant)),
            changing: hex::encode(changing),
            flips: self.flips,
        };
        let Some(message) = self.message else { return (stats, Vec::new()) };
        let sender =
            message.source_of(id).map(|address| format!("@{address:#04x}")).unwrap_or_default();
        let seen = message.signals.iter().zip(self.signals).filter(|(signal, tally)| {
            tally.count + tally.invalid > 0 && message.doubt_about(signal).is_none()
        });
        let signals =
            seen.map(|(signal, SignalTally { count, invalid, range, sum })| SignalStats {
                bus: bus.clone(),
                name: format!("{}.{}{sender}", message.name, signal.name),
                unit: signal.unit.clone(),
                count,
                invalid,
                min: range.and_then(|(min, _)| json_number(signal.as_meant(min))),
                max: range.and_then(|(_, max)| json_number(signal.as_meant(max))),
                mean: range
                    .map(|(min, max)| (sum / count as f64).clamp(min.as_f64(), max.as_f64())),
            });
        (stats, signals.collect())
    }
}
