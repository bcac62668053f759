//! Finding a pattern in bytes that come a few at a time.

use regex::bytes::Regex;

/// The longest match that is sure to be found across reads.
const HELD_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Search {
    pattern: Regex,
    /// The latest bytes. Those before `start` are used up, and stay to tell `^` and `\b` the truth.
    held: Vec<u8>,
    start: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Found {
    /// The first match that the new bytes completed.
    pub certain: Option<Vec<u8>>,
    /// How many of the new bytes come after `certain`.
    pub bytes_after: usize,
    /// A match that the next byte could undo, as `OKAY` does for `OK$`.
    pub doubtful: Option<Vec<u8>>,
}

impl Search {
    pub const fn new(pattern: Regex) -> Self {
        Self { pattern, held: Vec::new(), start: 0 }
    }

    pub fn pattern(&self) -> &str {
        self.pattern.as_str()
    }

    /// The latest bytes.
    pub fn held(&self) -> &[u8] {
        &self.held
    }

    pub fn add(&mut self, bytes: &[u8]) -> Found {
        if let Some(excess) = self.held.len().checked_sub(HELD_BYTES + 1) {
            self.held.drain(..excess);
            self.start = self.start.saturating_sub(excess).max(1);
        }
        self.held.extend_from_slice(bytes);
        let mut found = Found::default();
        while self.start < self.held.len()
            && let Some(place) = self.pattern.find_at(&self.held, self.start).map(|hit| hit.range())
        {
            if place.end == self.held.len() && !self.outlasts_next_byte() {
                found.doubtful = Some(self.held[place].to_vec());
                break;
            }
            self.start = place.end.max(self.start + 1);
            if found.certain.is_none() {
                found.bytes_after = (self.held.len() - place.end).min(bytes.len());
                found.certain = Some(self.held[place].to_vec());
            }
        }
        found
    }

    fn outlasts_next_byte(&mut self) -> bool {
        b"a0".iter().all(|&next| {
            self.held.push(next);
            let matches = self.pattern.is_match_at(&self.held, self.start);
            self.held.pop();
            matches
        })
    }

    /// No match will use the bytes that have come so far.
    pub const fn use_up(&mut self) {
        self.start = self.held.len();
    }
}
