//! The frames of one bus against its DBC, one at a time and in bounded memory.

mod content;
mod findings;
mod log;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rigd_api::ops::{Audited, BusAudit, FindingKind};
use rigd_base::text::{counted, printable, shortened};
use rigd_base::values::IdFilter;
use rigd_base::{Failure, limits, suggest};
use rigd_frames::{CanFrame, CanId, FrameFormat, MonoTime, Seq, WallOffset};
use rigd_signals::protect::Protection;
use rigd_signals::{Database, Message, Pace};

use self::findings::{Findings, Key, Suspect, example};
pub use self::log::LogFeed;
use crate::time_text::shown;

const DEFAULT_TOLERANCE: f64 = 50.0;

/// The latest frame of one id. A J1939 message has an id for each of its senders.
struct Track {
    message: usize,
    time: MonoTime,
    counter: Option<u64>,
    /// How often it has come, if the DBC gives it no cycle time.
    pace: Option<Box<Pace>>,
}

/// How an audit's input ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct End {
    /// Up to when the bus was watched, if that is past its last frame.
    pub time: Option<MonoTime>,
    pub cursor: Option<Seq>,
    /// Whether there is more from `cursor` on that should have been looked at.
    pub cut_short: bool,
}

pub struct Auditor<'a> {
    database: &'a Database,
    /// There is one for each message of the database.
    protections: Vec<Protection>,
    ids: &'a [IdFilter],
    nodes: Vec<&'a str>,
    /// The longest interval that is not late, in cycle times.
    stretch: f64,
    tracks: BTreeMap<CanId, Track>,
    findings: Findings,
    frames: u64,
    /// Frames whose id found no room in `tracks`.
    untracked: u64,
    /// The frames of the rig's own that were left out, and the messages among them.
    left_out: u64,
    sent_by_the_rig: BTreeSet<usize>,
    first: Option<MonoTime>,
    latest: MonoTime,
    offset: WallOffset,
    gaps: u64,
    /// The end of the latest gap. Nothing is known of the time before it.
    blind_until: MonoTime,
    /// The start of a gap that lasts until the next frame at most.
    outage: Option<MonoTime>,
}

impl<'a> Auditor<'a> {
    /// Of `rules`, this takes what is to be looked for. Where to look is the caller's matter.
    pub fn new(
        database: &'a Database,
        rules: &'a BusAudit,
        protection_of: impl Fn(&Message) -> Protection,
    ) -> Result<Self, Failure> {
        let senders = database.messages().iter().filter_map(|message| message.sender.as_deref());
        let nodes = rules.nodes.iter().map(|typed| {
            senders.clone().find(|node| node.eq_ignore_ascii_case(typed.trim())).ok_or_else(|| {
                let guess = suggest::did_you_mean(typed, senders.clone());
                let all = Vec::from_iter(BTreeSet::from_iter(senders.clone())).join(", ");
                Failure::invalid_argument(
                    printable(&format!("no message is sent by `{}`{guess}", shortened(typed, 64))),
                    printable(&format!("the DBC's senders are: {}", shortened(&all, 1000))),
                )
            })
        });
        Ok(Self {
            database,
            protections: database.messages().iter().map(protection_of).collect(),
            ids: &rules.ids,
            nodes: nodes.collect::<Result<_, _>>()?,
            stretch: 1.0 + rules.tolerance.unwrap_or(DEFAULT_TOLERANCE) / 100.0,
            tracks: BTreeMap::new(),
            findings: Findings::ignoring(&rules.ignore),
            frames: 0,
            untracked: 0,
            left_out: 0,
            sent_by_the_rig: BTreeSet::new(),
            first: None,
            latest: MonoTime::MIN,
            offset: WallOffset::default(),
            gaps: 0,
            blind_until: MonoTime::MIN,
            outage: None,
        })
    }

    /// The bus was watched from `time` on, which can be long before its first frame. That counts
    /// only if nodes are named: other devices on a bench come up when they like.
    pub fn watched_from(&mut self, time: MonoTime, offset: WallOffset) {
        if !self.nodes.is_empty() {
            (self.first, self.offset) = (Some(time), offset);
        }
    }

    /// Frames may be missing in this span, which may lie before frames that were shown already.
    pub fn gap(&mut self, from: MonoTime, to: Option<MonoTime>) {
        let closes = self.outage.take_if(|start| to.is_some() && *start == from).is_some();
        self.gaps += u64::from(!closes);
        self.findings.excuse(from, to.unwrap_or(MonoTime::MAX));
        match to {
            Some(to) => self.blind_until = self.blind_until.max(to),
            None => self.outage = Some(from),
        }
    }

    /// Takes a frame that the rig itself sent, which says nothing about a device.
    pub fn leave_out(&mut self, frame: &CanFrame) {
        self.left_out += u64::from(IdFilter::any_selects(self.ids, frame));
        self.sent_by_the_rig.extend(self.database.index_of_id(frame.id()));
    }

    pub fn frame(&mut self, time: MonoTime, offset: WallOffset, frame: &CanFrame) {
        let (id, stamp) = (frame.id(), offset.to_wall(time));
        self.first.get_or_insert(time);
        (self.latest, self.offset) = (self.latest.max(time), offset);
        if frame.format() == FrameFormat::Error {
            self.frames += 1;
            let what = || format!("error class {:#x}", id.number());
            let key = Key::bare(FindingKind::ErrorFrame);
            return self.findings.add(key, || example(stamp, Some(frame), &what()));
        }
        if self.outage.take().is_some() {
            self.blind_until = self.blind_until.max(time);
        }
        if !IdFilter::any_selects(self.ids, frame) {
            return;
        }
        self.frames += 1;
        let key = Key { id: Some(id), ..Key::bare(FindingKind::UnknownId) };
        let is_remote = frame.format() == FrameFormat::Remote;
        match self.database.index_of_id(id) {
            None => self.findings.add(key, || example(stamp, Some(frame), "not in the DBC")),
            Some(_) if is_remote => {}
            Some(index) => {
                let key = Key { message: Some(index), ..key };
                let rules = (&self.database.messages()[index], &self.protections[index]);
                content::check(&mut self.findings, key, rules, (stamp, frame));
                self.check_sequence(key, index, time, frame);
            }
        }
    }

    /// Compares a frame with the one before it.
    fn check_sequence(&mut self, key: Key, index: usize, time: MonoTime, frame: &CanFrame) {
        let (message, protection) = (&self.database.messages()[index], &self.protections[index]);
        if self.tracks.len() >= limits::AUDIT_IDS && !self.tracks.contains_key(&frame.id()) {
            self.untracked += 1;
            return;
        }
        let counter = protection.counter_in(frame.data());
        let pace = self.tracks.get_mut(&frame.id()).and_then(|track| track.pace.take());
        let mut pace = message.cycle_time.is_none().then(|| pace.unwrap_or_default());
        pace.iter_mut().for_each(|pace| pace.hear(time));
        let before = self.tracks.insert(frame.id(), Track { message: index, time, counter, pace });
        let since = before.as_ref().map(|before| before.time).or(self.first).unwrap_or(time);
        let (from, stamp) = (since.max(self.blind_until), self.offset.to_wall(time));
        let overdue = self.overdue(message, from, time);
        let mut suspect = |kind, signal, what: String| {
            let (key, example) = (Key { kind, signal, ..key }, example(stamp, Some(frame), &what));
            self.findings.suspect(Suspect { key, from, to: time, example });
        };
        if let Some(overdue) = overdue {
            let first = if before.is_some() { "" } else { "first " };
            suspect(FindingKind::Late, None, format!("{first}came after {overdue}"));
        }
        let last = before.and_then(|before| before.counter).filter(|_| since > self.blind_until);
        if let Some((last, found)) = last.zip(counter)
            && found != protection.counter_after(last)
        {
            let what =
                format!("{found} follows {last}, and should be {}", protection.counter_after(last));
            suspect(FindingKind::Counter, protection.counter_signal(), what);
        }
    }

    /// The end of a sentence, if that is too long a silence for `message`.
    fn overdue(&self, message: &Message, from: MonoTime, to: MonoTime) -> Option<String> {
        let (cycle, silence) = (cycle_of(message)?, to.since(from));
        let limit = (cycle.as_micros() as f64 * self.stretch).round();
        (silence.as_micros() as f64 > limit)
            .then(|| format!("{}; its cycle time is {}", shown(silence), shown(cycle)))
    }

    /// Finds the messages that have stopped or never came, and returns the nodes that sent nothing.
    fn check_silence(&mut self, first: MonoTime, end: MonoTime) -> BTreeSet<&'a str> {
        let messages = self.database.messages();
        let seen = BTreeSet::from_iter(self.tracks.values().map(|track| track.message));
        let mut present =
            BTreeSet::from_iter(seen.iter().map(|&index| messages[index].sender.as_deref()));
        let wanted = |message: &Message| IdFilter::any_selects(self.ids, &empty_frame(message.id));
        let is_required = |message: &Message| {
            message.sender.as_deref().is_some_and(|node| self.nodes.contains(&node))
        };
        let unseen = messages.iter().enumerate().filter(|(index, message)| {
            let has_a_stand_in = self.sent_by_the_rig.contains(index) && !is_required(message);
            self.untracked == 0 && !seen.contains(index) && wanted(message) && !has_a_stand_in
        });
        let unseen = Vec::from_iter(unseen);
        let silent = unseen.iter().filter(|(_, message)| cycle_of(message).is_some());
        let silent = silent.filter_map(|(_, message)| message.sender.as_deref());
        let silent = silent.filter(|&node| !present.contains(&Some(node))).collect();
        present.extend(self.nodes.iter().copied().map(Some));
        let never =
            unseen.iter().filter(|(_, message)| present.contains(&message.sender.as_deref()));
        let never = never.map(|&(index, message)| (message.id, index, first, "never came in"));
        let stopped =
            self.tracks.iter().map(|(&id, track)| (id, track.message, track.time, "stopped for"));
        for (id, index, since, how) in Vec::from_iter(never.chain(stopped)) {
            let from = since.max(self.blind_until);
            if let Some(overdue) = self.overdue(&messages[index], from, end) {
                let key =
                    Key { id: Some(id), message: Some(index), ..Key::bare(FindingKind::Missing) };
                let stamp = self.offset.to_wall(from);
                self.findings.add(key, || example(stamp, None, &format!("{how} {overdue}")));
            }
        }
        silent
    }

    /// Finds the messages with no cycle time in the DBC that came steadily, and then stopped.
    fn check_steady(&mut self, end: MonoTime) {
        for (&id, track) in &self.tracks {
            let Some(pace) = track.pace.as_ref().filter(|pace| pace.is_steady()) else { continue };
            let (from, period) =
                (track.time.max(self.blind_until), pace.period().unwrap_or_default());
            let silence = end.since(from);
            let is_tolerated = silence.as_secs_f64() <= period.as_secs_f64() * self.stretch;
            if silence > pace.longest_pause_so_far() && !is_tolerated {
                let key = Key::bare(FindingKind::Missing);
                let key = Key { id: Some(id), message: Some(track.message), ..key };
                let what =
                    format!("stopped for {}; it had come every {}", shown(silence), shown(period));
                self.findings.add(key, || example(self.offset.to_wall(from), None, &what));
            }
        }
    }

    /// It succeeds only if all is clean. A failure has the same fields. `of` names the input.
    pub fn finish(
        mut self,
        of: &str,
        End { time, cursor, cut_short }: End,
    ) -> Result<Audited, Failure> {
        let end = time.unwrap_or(self.latest).max(self.latest);
        let first = self.first.unwrap_or(end);
        let seen_until = self.outage.map_or(end, |start| start.min(end));
        let silent = self.check_silence(first, seen_until);
        self.check_steady(seen_until);
        let seen = BTreeSet::from_iter(self.tracks.values().map(|track| track.message));
        let protected =
            seen.iter().filter(|&&index| self.protections[index] != Protection::default());
        let heard =
            seen.iter().filter_map(|&index| self.database.messages()[index].sender.as_deref());
        let unheard = self.nodes.iter().find(|&&node| !heard.clone().any(|sender| sender == node));
        let unjudged = match (self.untracked, unheard) {
            (0, None) => {
                let mut messages = seen.iter().map(|&index| &self.database.messages()[index]);
                messages.find_map(content::doubt_in).map(|doubt| printable(doubt))
            }
            (0, Some(node)) => Some(printable(&format!("{node} was to be there"))),
            (frames, _) => Some(format!(
                "the timing of {} was not judged, as they have more than {} ids",
                counted(frames, "frame"),
                limits::AUDIT_IDS
            )),
        };
        let unjudged =
            cut_short.then(|| "there is more: call again with `cursor`".to_owned()).or(unjudged);
        let audited = Audited {
            summary: String::new(),
            frames: self.frames,
            duration: end.since(first).as_secs_f64(),
            messages: seen.len() as u64,
            protected: protected.count() as u64,
            findings: self.findings.finish(self.database),
            silent_nodes: silent.into_iter().map(str::to_owned).collect(),
            gaps: self.gaps,
            cursor,
        };
        verdict::judge(audited, of, unjudged, self.left_out)
    }
}

/// A long J1939 message goes in the frames of a transport protocol, and never shows under its id.
fn cycle_of(message: &Message) -> Option<Duration> {
    message.cycle_time.filter(|_| message.len <= 8 || message.format != FrameFormat::Classic)
}

fn empty_frame(id: CanId) -> CanFrame {
    CanFrame::new(id, FrameFormat::Classic, &[]).expect("it has no data")
}
