//! Keeping a bounded number of events, from all over a span.

/// Up to so many are all kept. Of more, the first is kept from each of as many equal stretches.
const MOST: usize = 600;

pub struct Spread<T> {
    /// Each has the number of its stretch.
    kept: Vec<(usize, T)>,
    pub left_out: u64,
}

impl<T> Default for Spread<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), left_out: 0 }
    }
}

fn stretch_at(share: f64) -> usize {
    ((share * MOST as f64) as usize).min(MOST - 1)
}

impl<T> Spread<T> {
    /// Says whether an item would be left out. `share` is its place in the span, from 0 to 1.
    pub fn is_crowded_at(&self, share: f64) -> bool {
        self.left_out > 0 && self.kept.last().is_some_and(|(last, _)| *last >= stretch_at(share))
    }

    /// Items come in order of time.
    pub fn add(&mut self, share: f64, item: impl FnOnce() -> T) {
        if self.is_crowded_at(share) {
            self.left_out += 1;
            return;
        }
        self.kept.push((stretch_at(share), item()));
        if self.kept.len() > MOST {
            self.kept.dedup_by_key(|(stretch, _)| *stretch);
            self.left_out += (MOST + 1 - self.kept.len()) as u64;
        }
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.kept.into_iter().map(|(_, item)| item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(shares: impl Iterator<Item = f64>) -> (Vec<f64>, u64) {
        let mut spread = Spread::default();
        shares.for_each(|share| spread.add(share, || share));
        let left_out = spread.left_out;
        (spread.into_items().collect(), left_out)
    }

    #[test]
    fn a_flood_hides_no_lone_event_and_each_one_is_kept_or_counted() {
        let flood = |count| (0..count).map(|index| f64::from(index) * 1e-6);
        assert_eq!(spread(flood(600)), (flood(600).collect(), 0));
        let (kept, left_out) = spread(flood(100_000).chain([0.5, 1.0]));
        assert!(kept.len() <= MOST && kept.ends_with(&[0.5, 1.0]), "{kept:?}");
        assert_eq!(kept.len() as u64 + left_out, 100_002);
    }
}
