//! What was sent against what came, and the spread of times.

use std::collections::HashMap;

use rigd_base::text::counted;
use rigd_frames::MonoTime;
use serde::Serialize;

/// A frame or a record of text, by its number.
#[derive(Clone, Copy, Debug)]
pub struct Numbered {
    pub number: u64,
    pub time: MonoTime,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Delivery {
    pub sent: u64,
    pub lost: u64,
    /// How many came twice, or damaged.
    pub extra: u64,
    /// How many came after one that was sent later.
    pub out_of_order: u64,
    /// How many gaps rigd recorded meanwhile.
    pub gaps: u64,
}

impl Delivery {
    /// Adds one part of the test, in which the numbers that were sent do not fall.
    pub(super) fn add(&mut self, sent: &[Numbered], received: &[Numbered]) {
        let mut awaited = HashMap::<u64, u64>::new();
        sent.iter().for_each(|item| *awaited.entry(item.number).or_default() += 1);
        let mut highest = 0;
        for item in received {
            match awaited.get_mut(&item.number) {
                Some(count @ 1..) => {
                    *count -= 1;
                    self.out_of_order += u64::from(item.number < highest);
                    highest = highest.max(item.number);
                }
                _ => self.extra += 1,
            }
        }
        self.sent += sent.len() as u64;
        self.lost += awaited.values().sum::<u64>();
    }

    pub(super) fn faults(&self) -> Option<String> {
        let faults = [
            (self.lost, format!("{} of {} lost", self.lost, self.sent)),
            (self.extra, format!("{} doubled or damaged", self.extra)),
            (self.out_of_order, format!("{} out of order", self.out_of_order)),
            (self.gaps, counted(self.gaps, "gap")),
        ];
        let faults =
            Vec::from_iter(faults.into_iter().filter(|fault| fault.0 > 0).map(|fault| fault.1));
        (!faults.is_empty()).then(|| faults.join(", "))
    }
}

/// Times in seconds, which may be negative. Percentiles are by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub min: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

impl Spread {
    /// Returns `None` if there are no times.
    pub(super) fn of_micros(mut micros: Vec<i64>) -> Option<Self> {
        micros.sort_unstable();
        let rank = |percent: usize| {
            let index = (micros.len() * percent).div_ceil(100).saturating_sub(1);
            micros.get(index).map(|&time| time as f64 / 1e6)
        };
        Some(Self { min: rank(0)?, p50: rank(50)?, p99: rank(99)?, max: rank(100)? })
    }

    /// How far each of the times is from their median.
    pub(super) fn of_deviations(mut micros: Vec<i64>) -> Option<Self> {
        micros.sort_unstable();
        let median = *micros.get(micros.len().saturating_sub(1) / 2)?;
        Self::of_micros(micros.iter().map(|time| (time - median).abs()).collect())
    }
}

/// The microseconds from each item that was sent to the same one received.
pub fn delays(sent: &[Numbered], received: &[Numbered]) -> Vec<i64> {
    let sent: HashMap<_, _> = sent.iter().map(|item| (item.number, item.time)).collect();
    let delay = |item: &Numbered| Some(item.time.as_micros() - sent.get(&item.number)?.as_micros());
    received.iter().filter_map(delay).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(numbers: &[u64]) -> Vec<Numbered> {
        let at = |(time, &number)| Numbered { number, time: MonoTime::from_micros(time) };
        (0..).zip(numbers).map(at).collect()
    }

    #[test]
    fn loss_doubles_and_disorder_are_told_apart() {
        let mut delivery = Delivery::default();
        delivery.add(&numbered(&[7, 7, 7]), &numbered(&[7, 7, 7]));
        assert_eq!(delivery.faults(), None);
        delivery.add(&numbered(&[1, 2, 3, 4, 5]), &numbered(&[1, 3, 2, 3, 99, 5]));
        assert_eq!(delivery, Delivery { sent: 8, lost: 1, extra: 2, out_of_order: 1, gaps: 0 });
        assert_eq!(delays(&numbered(&[1, 2, 3]), &numbered(&[3, 9, 1])), [-2, 2]);
    }

    #[test]
    fn jitter_leaves_a_constant_offset_out() {
        let jitter = Spread::of_deviations(vec![500, 490, 530]).unwrap();
        assert_eq!((jitter.min, jitter.max), (0.0, 30e-6));
        assert_eq!(Spread::of_micros(Vec::new()), None);
    }
}
