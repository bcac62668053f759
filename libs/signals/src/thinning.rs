//! Any number of values in bounded memory, with no peak lost.

use rigd_frames::{Seq, WallTime};

use crate::Value;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub seq: Seq,
    pub time: WallTime,
    pub value: Value,
}

/// The extremes of a stretch of consecutive samples.
#[derive(Clone, Copy)]
pub struct Extremes {
    pub least: Sample,
    pub greatest: Sample,
}

fn is_below(a: Value, b: Value) -> bool {
    match (a, b) {
        (Value::Unsigned(a), Value::Unsigned(b)) => a < b,
        (Value::Signed(a), Value::Signed(b)) => a < b,
        _ => a.as_f64() < b.as_f64(),
    }
}

impl Extremes {
    #[inline]
    fn take_in(&mut self, least: &Sample, greatest: &Sample) {
        let no_number = matches!(self.least.value, Value::Float(number) if number.is_nan());
        if no_number || is_below(least.value, self.least.value) {
            self.least = *least;
        }
        if no_number || is_below(self.greatest.value, greatest.value) {
            self.greatest = *greatest;
        }
    }

    fn merged(mut self, later: Self) -> Self {
        self.take_in(&later.least, &later.greatest);
        self
    }
}

pub struct Thinner {
    limit: usize,
    count: u64,
    /// The first `limit` samples, which are the answer if no more come.
    first: Vec<Sample>,
    last: Option<Sample>,
    stretches: Vec<Extremes>,
    /// Samples in a stretch. It doubles whenever there would be too many stretches.
    width: u64,
    /// How many more samples the last stretch takes.
    room: u64,
}

impl Thinner {
    /// `limit` is at least 4.
    pub const fn new(limit: usize) -> Self {
        Self {
            limit,
            count: 0,
            first: Vec::new(),
            last: None,
            stretches: Vec::new(),
            width: 1,
            room: 0,
        }
    }

    pub fn push(&mut self, sample: Sample) {
        if self.first.len() < self.limit {
            self.first.push(sample);
        }
        if self.room == 0 {
            self.make_room(sample);
        }
        if let Some(stretch) = self.stretches.last_mut() {
            stretch.take_in(&sample, &sample);
        }
        (self.count, self.room, self.last) = (self.count + 1, self.room - 1, Some(sample));
    }

    fn make_room(&mut self, sample: Sample) {
        if self.stretches.len() == (self.limit - 2) / 2 {
            let merged = |pair: &[Extremes]| pair[0].merged(pair[pair.len() - 1]);
            self.stretches = self.stretches.chunks(2).map(merged).collect();
            self.width *= 2;
        }
        self.room = self.width - self.count % self.width;
        if self.room == self.width {
            self.stretches.push(Extremes { least: sample, greatest: sample });
        }
    }

    pub const fn count(&self) -> u64 {
        self.count
    }

    pub fn extremes(&self) -> Option<Extremes> {
        self.stretches.iter().copied().reduce(Extremes::merged)
    }

    /// At most `limit` samples, in order.
    pub fn finish(mut self) -> Vec<Sample> {
        if self.count > self.limit as u64 {
            self.first.truncate(1);
            let extremes =
                self.stretches.iter().flat_map(|stretch| [stretch.least, stretch.greatest]);
            self.first.extend(extremes.chain(self.last));
            self.first.sort_by_key(|sample| sample.seq);
            self.first.dedup_by_key(|sample| sample.seq);
        }
        self.first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thinned(values: impl IntoIterator<Item = f64>, limit: usize) -> Vec<u64> {
        let mut thinner = Thinner::new(limit);
        for (seq, value) in (0..).zip(values) {
            let time = WallTime::from_micros(0);
            thinner.push(Sample { seq: Seq(seq), time, value: Value::Float(value) });
        }
        thinner.finish().iter().map(|sample| sample.seq.0).collect()
    }

    #[test]
    fn the_ends_and_a_spike_anywhere_survive_every_limit() {
        for (limit, count) in (4..12).flat_map(|limit| (1..70).map(move |count| (limit, count))) {
            for (spike, height) in (0..count).flat_map(|spike| [(spike, 9.0), (spike, -9.0)]) {
                let value = |at| if at == spike { height } else { (at % 3) as f64 };
                let kept = thinned((0..count).map(value), limit);
                assert!(kept.len() <= limit && kept.is_sorted());
                assert!([0, spike, count - 1].iter().all(|at| kept.contains(at)), "{kept:?}");
                assert!(count > limit as u64 || kept.len() as u64 == count);
            }
        }
    }

    #[test]
    fn a_nan_hides_no_peak() {
        assert_eq!(thinned([f64::NAN, 1.0, 7.0, f64::NAN, -7.0, 1.0, 1.0], 4), [0, 2, 4, 6]);
    }
}
