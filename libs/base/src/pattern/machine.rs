//! Runs a pattern's automaton one byte at a time, so that no byte is looked at twice.
//!
//! The regex crate searches only whole texts, and its resumable DFA gives up at a `\b` beside text
//! that is not ASCII. This is Pike's algorithm on that crate's NFA.

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;

/// A match that is under way: its state, and where in the text it began.
type Thread = (StateID, usize);

#[derive(Clone, Debug)]
pub(super) struct Machine {
    nfa: NFA,
    /// The threads that have taken the latest byte, in the order of their priority.
    threads: Vec<Thread>,
    /// The states that [`Self::follow`] has reached from those, each of which takes a byte.
    takers: Vec<Thread>,
    /// For each state, the latest round of `follow` that has reached it.
    reached: Vec<u64>,
    round: u64,
    stack: Vec<StateID>,
}

fn after(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
        State::Sparse(transitions) => transitions.matches_byte(byte),
        State::Dense(transitions) => transitions.matches_byte(byte),
        _ => None,
    }
}

impl Machine {
    pub fn new(nfa: NFA) -> Self {
        let reached = vec![0; nfa.states().len()];
        Self { nfa, threads: Vec::new(), takers: Vec::new(), reached, round: 0, stack: Vec::new() }
    }

    /// For each byte, whether a match can begin at it.
    pub fn first_bytes(mut self) -> [bool; 256] {
        let can_be_empty = self.follow(Some(0), &|_| true).is_some();
        let takes =
            |byte| self.takers.iter().any(|&(id, _)| after(self.nfa.state(id), byte).is_some());
        std::array::from_fn(|byte| can_be_empty || takes(byte as u8))
    }

    pub const fn is_idle(&self) -> bool {
        self.threads.is_empty()
    }

    /// Whether [`Self::follow`] has found a way on that it prefers to its match.
    pub const fn can_go_on(&self) -> bool {
        !self.takers.is_empty()
    }

    pub fn clear(&mut self) {
        self.threads.clear();
    }

    /// Takes note that the first `count` bytes of the text have been let go.
    pub fn shift(&mut self, count: usize) {
        self.threads.iter_mut().for_each(|(_, start)| *start = start.saturating_sub(count));
    }

    /// Follows the threads as far as they get without a byte, and a new one that starts at `begin`.
    /// `holds` tells which assertions are true here. Returns the start of a match that ends here.
    pub fn follow(&mut self, begin: Option<usize>, holds: &dyn Fn(Look) -> bool) -> Option<usize> {
        self.takers.clear();
        self.round += 1;
        let new = begin.map(|start| (self.nfa.start_anchored(), start));
        for (first, start) in self.threads.iter().copied().chain(new) {
            self.stack.push(first);
            while let Some(id) = self.stack.pop() {
                if std::mem::replace(&mut self.reached[id.as_usize()], self.round) == self.round {
                    continue;
                }
                match self.nfa.state(id) {
                    State::ByteRange { .. } | State::Sparse(_) | State::Dense(_) => {
                        self.takers.push((id, start));
                    }
                    State::Look { look, next } if holds(*look) => self.stack.push(*next),
                    State::Union { alternates } => self.stack.extend(alternates.iter().rev()),
                    State::BinaryUnion { alt1, alt2 } => self.stack.extend([*alt2, *alt1]),
                    State::Capture { next, .. } => self.stack.push(*next),
                    State::Look { .. } | State::Fail => {}
                    State::Match { .. } => {
                        self.stack.clear();
                        return Some(start);
                    }
                }
            }
        }
        None
    }

    /// Gives `byte` to the states that [`Self::follow`] has reached.
    pub fn take(&mut self, byte: u8) {
        self.threads.clear();
        for &(id, start) in &self.takers {
            if let Some(next) = after(self.nfa.state(id), byte) {
                self.threads.push((next, start));
            }
        }
    }
}
