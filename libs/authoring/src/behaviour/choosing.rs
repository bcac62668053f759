//! Which walks to try after the first sweeps, and which of all to keep as tests.

use std::collections::BTreeSet;

use super::{Device, Seen, Walk, one_a_message};

impl Device {
    /// These walks start at the point of `sweeps` where the most outputs were away from rest. They
    /// try once more each input that has had no effect, and the loss of each message.
    pub fn further_walks(&self, at_rest: &Seen, sweeps: &[Seen]) -> Vec<Walk> {
        let points = sweeps.iter().flat_map(|seen| {
            seen.walk.values.iter().zip(&seen.readings).map(move |(value, readings)| {
                let pairs = readings.iter().zip(&at_rest.readings[0]);
                (pairs.filter(|(now, then)| now.differs_from(then)).count(), &seen.walk, *value)
            })
        });
        let Some((_, walk, Some(value))) = points.max_by_key(|&(count, ..)| count) else {
            return Vec::new();
        };
        let mut base = walk.base.clone();
        base[walk.input] = value;
        let has_effect = |input: &usize| {
            sweeps.iter().any(|seen| seen.walk.input == *input && !seen.moved().is_empty())
        };
        let idle = (0..self.inputs.len()).filter(|input| !has_effect(input));
        let loss =
            |(input, _)| Walk { base: base.clone(), input, values: vec![Some(base[input]), None] };
        let cyclic = one_a_message(&self.inputs).filter(|(_, port)| port.cycle.is_some());
        idle.map(|input| self.sweep(&base, input)).chain(cyclic.map(loss)).collect()
    }
}

/// The fewest of `all` that show each effect of an input on an output, the richest first.
pub fn telling(mut all: Vec<Seen>) -> Vec<Seen> {
    all.sort_by_cached_key(|seen| {
        let variety: usize = seen.moved().into_iter().map(|output| seen.variety(output)).sum();
        (seen.walk.is_a_loss(), seen.walk.input, std::cmp::Reverse(variety))
    });
    let mut shown = BTreeSet::new();
    all.retain(|seen| {
        let (cause, before) = ((seen.walk.is_a_loss(), seen.walk.input), shown.len());
        shown.extend(seen.moved().into_iter().map(|output| (cause, output)));
        shown.len() > before
    });
    all
}
