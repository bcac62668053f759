//! What a run's tests have left unexercised of a signal.

use std::collections::BTreeSet;

use rigd_api::ops::{CoverageGap, CoverageGapKind, ProposedSuite, ProposedTest, SignalCoverage};
use rigd_base::contract::Direction;
use rigd_base::text::shortened;
use rigd_signals::Signal;

use crate::ranges;
use crate::suite::identifier;

/// More of a range than this, unreached at one end, counts as untested.
const TOLERATED: f64 = 0.2;
/// How far inside that end the proposed value lies.
const INSET: f64 = 0.1;
const MOST_UNSEEN: usize = 32;

/// One signal of a contract, and the values that it has had in tests.
pub struct Exercised<'a> {
    pub name: String,
    pub direction: Direction,
    /// The signal is `None` if no DBC has it.
    pub signal: Option<&'a Signal>,
    tested_by: Vec<String>,
    extremes: Option<(f64, f64)>,
    /// The bits of those values of its table that have not come yet.
    unseen: BTreeSet<u64>,
}

/// Minus zero is zero too.
fn key(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

impl<'a> Exercised<'a> {
    pub fn new(name: String, direction: Direction, signal: Option<&'a Signal>) -> Self {
        let unseen = signal.into_iter().flat_map(ranges::labelled).map(|(value, _)| key(value));
        Self {
            name,
            direction,
            signal,
            tested_by: Vec::new(),
            extremes: None,
            unseen: unseen.collect(),
        }
    }

    pub fn observe(&mut self, test: &str, value: f64) {
        if !value.is_finite() {
            return;
        }
        if !self.tested_by.iter().rev().any(|known| known == test) {
            self.tested_by.push(test.to_owned());
        }
        self.unseen.remove(&key(value));
        // "Not available" lies beyond the range, and says nothing of how much of that was reached.
        let is_special = self.signal.is_some_and(|signal| {
            ranges::ends(signal).is_some_and(|(least, most)| !(least..=most).contains(&value))
                && ranges::labelled(signal).any(|(labelled, _)| labelled == value)
        });
        if !is_special {
            let (least, most) = self.extremes.unwrap_or((value, value));
            self.extremes = Some((least.min(value), most.max(value)));
        }
    }

    pub fn has_unseen_labels(&self) -> bool {
        !self.unseen.is_empty()
    }

    pub fn coverage(&self) -> SignalCoverage {
        let range = self.signal.and_then(|signal| signal.range.as_ref());
        SignalCoverage {
            dbc_min: range.map(|range| *range.start()),
            dbc_max: range.map(|range| *range.end()),
            observed_min: self.extremes.map(|(least, _)| least),
            observed_max: self.extremes.map(|(_, most)| most),
            tested_by: self.tested_by.clone(),
        }
    }

    /// What is untested, each with the test that would cover it.
    pub fn gaps(&self) -> Vec<(CoverageGap, ProposedTest)> {
        let (name, ends) = (&self.name, self.signal.and_then(ranges::ends));
        let at = |share: f64| ends.map_or(1.0, |(least, most)| least + share * (most - least));
        let labels = Vec::from_iter(self.signal.into_iter().flat_map(ranges::labelled));
        let is_enumeration = self.signal.is_some_and(ranges::is_enumeration);
        if self.tested_by.is_empty() {
            let middle = labels.get(labels.len() / 2).filter(|_| is_enumeration);
            let value = middle.map_or(at(0.5), |&(value, _)| value);
            let detail = format!("no test set, judged or recorded {name}");
            return vec![self.gap(CoverageGapKind::Untested, detail, None, value)];
        }
        let mut gaps = Vec::new();
        // The ends of an enumeration are among its unseen values.
        if let Some(((least, most), (low, high))) =
            ends.zip(self.extremes).filter(|_| !is_enumeration)
        {
            for (kind, reached, unreached, sign, end, share) in [
                (CoverageGapKind::UpperRange, high, most - high, '>', "top", 1.0 - INSET),
                (CoverageGapKind::LowerRange, low, low - least, '<', "bottom", INSET),
            ] {
                let unreached = (unreached / (most - least)).min(1.0);
                if most > least && unreached > TOLERATED + 1e-9 {
                    let detail = format!(
                        "never tested {name} {sign} {reached}: the {end} {:.0}% of its DBC range \
                         [{least}, {most}] is unexercised",
                        100.0 * unreached
                    );
                    gaps.push(self.gap(kind, detail, Some(reached), at(share)));
                }
            }
        }
        let unseen = labels.iter().filter(|(value, _)| self.unseen.contains(&key(*value)));
        gaps.extend(unseen.take(MOST_UNSEEN).map(|&(value, label)| {
            let detail = format!("never saw {name} at {value} ({})", shortened(label, 80));
            let (gap, test) = self.gap(CoverageGapKind::UnseenValue, detail, Some(value), value);
            (CoverageGap { label: Some(label.to_owned()), ..gap }, test)
        }));
        gaps
    }

    fn gap(
        &self,
        kind: CoverageGapKind,
        detail: String,
        threshold: Option<f64>,
        value: f64,
    ) -> (CoverageGap, ProposedTest) {
        let signal = self.name.clone();
        let value = self.signal.and_then(|signal| ranges::nearest(signal, value)).unwrap_or(value);
        let description = match self.direction {
            Direction::Input => {
                format!("Set {signal} to {value} and verify the component's response")
            }
            Direction::Output => {
                format!("Bring {signal} to {value} through the component's inputs")
            }
        };
        // Each has a name of its own, so that all of them can be generated.
        let (mut stem, mut ending) =
            (identifier(&signal), identifier(&value.to_string().replace('-', "m")));
        stem.truncate(46);
        ending.truncate(12);
        let (suite_name, dbc_path) = (format!("gap_{stem}_{ending}"), None);
        let arguments = ProposedSuite { suite_name, description: description.clone(), dbc_path };
        (
            CoverageGap { signal: signal.clone(), kind, detail, threshold, label: None },
            ProposedTest { signal, value, description, generate_test_suite_args: arguments },
        )
    }
}
