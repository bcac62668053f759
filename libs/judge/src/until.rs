//! The text that a read of a port has gathered, and the search for its `until`.

use std::time::Duration;

use rigd_api::view::unfinished_character;
use rigd_base::pattern::{Pattern, Search};
use rigd_frames::{Body, Event, MonoTime, Origin, Seq, WallTime};

use crate::quiet::PAUSE;

/// How long the rest of a character is waited for.
const CHARACTER_TIMEOUT: Duration = Duration::from_secs(5);

/// Received bytes, with where each came from.
#[derive(Default)]
pub struct Received {
    bytes: Vec<u8>,
    runs: Vec<Run>,
    is_cut: bool,
    search: Option<Search>,
    /// How many of `bytes` the search has been given.
    searched: usize,
    /// The offsets among the other bytes at which some are missing.
    gaps: Vec<usize>,
    /// The byte before the first and its time, if the text goes on from that.
    lead_up: Option<(u8, MonoTime)>,
}

/// The bytes of one event, which begin at `offset`.
#[derive(Clone, Copy)]
struct Run {
    offset: usize,
    seq: Seq,
    time: WallTime,
}

#[derive(Clone, Copy, Debug)]
pub struct Match {
    end: usize,
    /// Whether bytes that are still to come could change it, as they can for `OK$` or `\d+`.
    pub is_open_ended: bool,
}

/// What a device has sent in `event`.
pub fn text_in(event: &Event) -> &[u8] {
    match &event.body {
        Body::Uart { bytes, origin: Origin::Device } => bytes,
        _ => &[],
    }
}

/// As [`text_in`], but only what lies before `end`.
pub fn text_before(event: &Event, end: Seq) -> &[u8] {
    let (bytes, count) = (text_in(event), end.0.saturating_sub(event.seq.0));
    &bytes[..count.min(bytes.len() as u64) as usize]
}

impl Received {
    /// For a read that goes on where another has ended, which may be in the middle of a line.
    pub fn after(lead_up: Option<(u8, MonoTime)>) -> Self {
        Self { lead_up, ..Self::default() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether bytes were let go from the front.
    pub const fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// `bytes` are the start of the text in `event`.
    pub fn add(&mut self, event: &Event, bytes: &[u8]) {
        if matches!(event.body, Body::Gap(_)) {
            self.gaps.push(self.bytes.len());
        } else if !bytes.is_empty() {
            let offset = self.bytes.len();
            self.lead_up.take_if(|(_, last)| offset == 0 && event.time.since(*last) >= PAUSE);
            self.runs.push(Run { offset, seq: event.seq, time: event.wall_time() });
            self.bytes.extend_from_slice(bytes);
        }
    }

    /// The position and time of the byte at `offset`.
    fn place(&self, offset: usize) -> (Seq, WallTime) {
        let run = self.runs[self.runs.partition_point(|run| run.offset <= offset) - 1];
        (run.seq.advanced((offset - run.offset) as u64), run.time)
    }

    /// Lets go of all but the last `count` bytes, and of a character that this cuts through.
    pub fn keep_last(&mut self, count: usize) {
        let excess = self.bytes.len().saturating_sub(count);
        if excess == 0 {
            return;
        }
        let is_continuation = |byte: &&u8| **byte & 0xc0 == 0x80;
        let excess =
            excess + self.bytes[excess..].iter().take(3).take_while(is_continuation).count();
        let (seq, time) = self.place(excess);
        self.runs.retain(|run| run.offset > excess);
        self.runs.iter_mut().for_each(|run| run.offset -= excess);
        self.runs.insert(0, Run { offset: 0, seq, time });
        self.bytes.drain(..excess);
        self.is_cut = true;
        for offset in self.gaps.iter_mut().chain([&mut self.searched]) {
            *offset = offset.saturating_sub(excess);
        }
    }

    /// Leaves a character whose rest has not come for the next read. Returns where that starts.
    /// `has_more` says that the read stopped before the present.
    pub fn hold_back_unfinished(&mut self, has_more: bool, now: WallTime) -> Option<Seq> {
        let whole = self.bytes.len() - unfinished_character(&self.bytes);
        let is_binary = |c: char| c.is_control() && !"\r\n\t\x08\x1b".contains(c);
        // Binary data can end like that for good, and so can a device that was reset.
        let is_text =
            str::from_utf8(&self.bytes[..whole]).is_ok_and(|text| !text.contains(is_binary));
        let (seq, time) = (whole < self.bytes.len() && is_text).then(|| self.place(whole))?;
        let age = (now.as_secs_f64() - time.as_secs_f64()).abs();
        let is_held = if has_more { whole > 0 } else { age < CHARACTER_TIMEOUT.as_secs_f64() };
        is_held.then(|| {
            self.bytes.truncate(whole);
            seq
        })
    }

    /// Finds the first match, as a terminal shows the text. It looks only at what is new, so
    /// `pattern` must always be the same.
    pub fn search(&mut self, pattern: &Pattern) -> Option<Match> {
        let search = self.search.get_or_insert_with(|| Search::new(pattern.clone()));
        if let Some((byte, _)) = self.lead_up.take() {
            search.lead_up(&[byte]);
            search.use_up();
        }
        let gaps = std::mem::take(&mut self.gaps).into_iter().map(|offset| (offset, true));
        for (until, is_gap) in gaps.chain([(self.bytes.len(), false)]) {
            let found = search.add(&self.bytes[self.searched..until]);
            self.searched = until;
            if let Some(found) = found.filter(|found| !(is_gap && found.is_doubtful)) {
                let is_open_ended = found.is_open_ended && !is_gap;
                return Some(Match { end: until.saturating_sub(found.bytes_after), is_open_ended });
            } else if is_gap {
                search.note_gap();
            }
        }
        None
    }

    /// Lets go of what came after a match. Returns the position after it, and its last byte's time.
    pub fn end_with(&mut self, Match { end, .. }: Match) -> (Seq, WallTime) {
        let (seq, time) = self.place(end.saturating_sub(1));
        self.bytes.truncate(end);
        (seq.advanced(end.min(1) as u64), time)
    }
}
