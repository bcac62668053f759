//! Finding a pattern in a console's bytes as they come, in time that is linear in their number.

use std::ops::Range;

use super::compiled::Pattern;
use super::machine::Machine;
use super::terminal::Terminal;

/// So much of the text is kept to be quoted. A match may be longer.
const HELD_BYTES: usize = 4096;
/// A search may have run far past a match in the hope of a longer one. It goes back no further
/// than this to look for the next.
const LONGEST_REWIND: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// The matching text as it is shown. A very long one lacks its beginning.
    pub text: Vec<u8>,
    /// How many of all the bytes that were added come after it.
    pub bytes_after: usize,
    /// Whether the next byte could undo it, as `OKAY` does for `OK$`.
    pub is_doubtful: bool,
    /// Whether the next byte could undo it or make it longer, as it can for `\d+`.
    pub is_open_ended: bool,
}

#[derive(Clone, Debug)]
pub struct Search {
    pattern: Pattern,
    terminal: Terminal,
    machine: Machine,
    /// The latest text, as it is shown.
    text: Vec<u8>,
    /// For each byte of `text`, the value of `added` after it.
    ends: Vec<u64>,
    added: u64,
    /// The machine has taken the text before this index.
    at: usize,
    /// No match ends at or before this index any more.
    used: usize,
    /// The best match that ends before `at`.
    best: Option<Range<usize>>,
    /// Where the match that was last returned ends.
    returned: usize,
    /// The text before this index only [led up](Self::lead_up) to what is searched.
    first: usize,
}

fn begins_with_unfinished_character(bytes: &[u8]) -> bool {
    bytes.len() < 4
        && str::from_utf8(bytes)
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
}

impl Search {
    pub fn new(pattern: Pattern) -> Self {
        Self {
            machine: Machine::new(pattern.nfa.clone()),
            pattern,
            terminal: Terminal::default(),
            text: Vec::new(),
            ends: Vec::new(),
            added: 0,
            at: 0,
            used: 0,
            best: None,
            returned: 0,
            first: 0,
        }
    }

    pub fn pattern(&self) -> &str {
        self.pattern.as_str()
    }

    /// The latest text, as it is shown.
    pub fn latest_text(&self) -> &[u8] {
        &self.text[self.first..]
    }

    /// Takes bytes from before those that are searched. They decide whether a line or a word begins
    /// there, and a match may begin in them, but none ends in them.
    pub fn lead_up(&mut self, bytes: &[u8]) {
        let mut found = self.add(bytes);
        while found.is_some() {
            found = self.next_match();
        }
        self.first = self.text.len();
    }

    /// Takes the next byte for the start of a line, unless it may go on with a match.
    pub fn forget_lead_up(&mut self) {
        if self.machine.is_idle() {
            self.text.clear();
            self.ends.clear();
            self.restart_at(0);
            self.first = 0;
        }
    }

    /// Returns the first match in all that has been added and is not used up.
    pub fn add(&mut self, bytes: &[u8]) -> Option<Match> {
        self.let_go();
        for &byte in bytes {
            self.added += 1;
            let ends_a_line = byte == b'\n' && self.terminal.awaits_line_feed();
            let shown = if self.pattern.is_binary { Some(byte) } else { self.terminal.show(byte) };
            if let Some(shown) = shown {
                self.text.push(shown);
                self.ends.push(self.added);
            } else if let Some(end) = self.ends.last_mut().filter(|_| ends_a_line) {
                *end = self.added;
            }
        }
        self.find()
    }

    /// Uses up the match that was last returned, and returns the one after it.
    pub fn next_match(&mut self) -> Option<Match> {
        self.restart_at(self.returned.max(self.at.saturating_sub(LONGEST_REWIND)));
        self.find()
    }

    /// No match will use the bytes that have come so far.
    pub fn use_up(&mut self) {
        self.restart_at(self.text.len());
    }

    /// Bytes are missing here. What comes on the two sides makes neither one match nor one escape
    /// sequence.
    pub fn note_gap(&mut self) {
        self.use_up();
        self.terminal = Terminal::default();
    }

    fn restart_at(&mut self, index: usize) {
        self.machine.clear();
        (self.at, self.used, self.best) = (index, index, None);
    }

    fn let_go(&mut self) {
        let excess = self.at.saturating_sub(HELD_BYTES);
        if excess < HELD_BYTES {
            return;
        }
        self.text.drain(..excess);
        self.ends.drain(..excess);
        self.machine.shift(excess);
        let shifted = |index: usize| index.saturating_sub(excess);
        (self.at, self.used) = (shifted(self.at), shifted(self.used));
        self.first = shifted(self.first);
        self.best = self.best.take().map(|best| shifted(best.start)..shifted(best.end));
    }

    /// The match that ends at `at`, if the text were to end after `len` bytes.
    fn follow(&mut self, len: usize) -> Option<Range<usize>> {
        let (text, at) = (&self.text[..len], self.at);
        let looks = self.pattern.nfa.look_matcher();
        let begin = self.best.is_none().then_some(at);
        let start = self.machine.follow(begin, &|look| looks.matches(look, text, at))?;
        (at > self.used).then_some(start..at)
    }

    /// Runs the machine until its match cannot get better, or the text runs out.
    fn run(&mut self) {
        let needs_characters = self.pattern.nfa.look_set_any().contains_word_unicode();
        while let Some(&byte) = self.text.get(self.at) {
            let is_idle = self.machine.is_idle();
            if (is_idle && self.best.is_some())
                || (needs_characters && begins_with_unfinished_character(&self.text[self.at..]))
            {
                return;
            }
            if !is_idle || self.pattern.first_bytes[usize::from(byte)] {
                if self.at.is_multiple_of(256) {
                    crate::work::checkpoint();
                }
                self.best = self.follow(self.text.len()).or(self.best.take());
                self.machine.take(byte);
            }
            self.at += 1;
        }
    }

    fn find(&mut self) -> Option<Match> {
        self.run();
        // What ends here is tried twice: with a letter after it, and with nothing.
        let unread = self.text.len() - self.at;
        self.text.push(b'a');
        self.text.swap(self.at, self.at + unread);
        let outlasts_a_letter = self.follow(self.at + 1).is_some();
        self.text.swap(self.at, self.at + unread);
        self.text.pop();
        let at_the_end = self.follow(self.at).filter(|_| outlasts_a_letter || unread == 0);
        let is_doubtful = at_the_end.is_some() && !outlasts_a_letter && self.best.is_none();
        let is_open_ended = at_the_end.is_some()
            && (!outlasts_a_letter || self.machine.can_go_on() || self.terminal.awaits_line_feed());
        let place = at_the_end.or(self.best.clone())?;
        self.returned = place.end;
        let end = self.ends[place.end.saturating_sub(1)];
        let bytes_after = (self.added - end) as usize;
        Some(Match { text: self.text[place].to_vec(), bytes_after, is_doubtful, is_open_ended })
    }
}
