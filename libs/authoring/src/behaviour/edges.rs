//! Finding where between two levels of an input an output jumps, by halving.

use super::{Device, Reading, Seen, Walk};

/// One walk has at most so many edges looked for.
const MOST_EDGES: usize = 4;

struct Edge {
    walk: usize,
    output: usize,
    /// Two values of the input: the output is `before` at the first, and not at the second.
    between: [f64; 2],
    before: Reading,
}

pub struct Edges<'a> {
    device: &'a Device,
    walks: Vec<Walk>,
    edges: Vec<Edge>,
}

impl<'a> Edges<'a> {
    pub fn among(device: &'a Device, all: &[Seen]) -> Self {
        let mut edges = Vec::new();
        for (walk, seen) in all.iter().enumerate() {
            if seen.walk.is_a_loss() || device.inputs[seen.walk.input].states().is_some() {
                continue;
            }
            let jumps = |&output: &usize| {
                device.outputs[output].states().is_some() || seen.variety(output) == 2
            };
            let outputs = Vec::from_iter(seen.moved().into_iter().filter(jumps));
            let pairs = seen.walk.values.windows(2).zip(seen.readings.windows(2));
            let found = pairs.flat_map(|(values, readings)| {
                outputs.iter().filter_map(move |&output| {
                    let (before, after) = (readings[0][output], readings[1][output]);
                    let edge = Edge { walk, output, between: [values[0]?, values[1]?], before };
                    before.differs_from(&after).then_some(edge)
                })
            });
            edges.extend(found.take(MOST_EDGES));
        }
        Self { device, walks: all.iter().map(|seen| seen.walk.clone()).collect(), edges }
    }

    fn middle(&self, edge: &Edge) -> Option<Walk> {
        let (walk, [low, high]) = (&self.walks[edge.walk], edge.between);
        let middle = self.device.inputs[walk.input].nearest(f64::midpoint(low, high));
        (low < middle && middle < high).then(|| Walk { values: vec![Some(middle)], ..walk.clone() })
    }

    /// What to try next. There is nothing once each edge is one step wide.
    pub fn middles(&self) -> Vec<Walk> {
        let mut middles = Vec::from_iter(self.edges.iter().filter_map(|edge| self.middle(edge)));
        middles.dedup();
        middles
    }

    pub fn narrow(&mut self, middles: &[Seen]) {
        for place in 0..self.edges.len() {
            let middle = self.middle(&self.edges[place]);
            let Some(seen) = middles.iter().find(|seen| Some(&seen.walk) == middle.as_ref()) else {
                continue;
            };
            let edge = &mut self.edges[place];
            let has_jumped = seen.readings[0][edge.output].differs_from(&edge.before);
            let side = &mut edge.between[usize::from(has_jumped)];
            *side = seen.walk.values[0].unwrap_or(*side);
        }
    }

    /// The walks with both sides of each edge among their values, and the way back.
    pub fn into_walks(mut self) -> Vec<Walk> {
        for edge in &self.edges {
            let values = &mut self.walks[edge.walk].values;
            values.extend(edge.between.map(Some));
            values.sort_by(|a, b| a.unwrap_or_default().total_cmp(&b.unwrap_or_default()));
            values.dedup();
        }
        self.walks.into_iter().map(Walk::and_back).collect()
    }
}
