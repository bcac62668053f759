//! Findings in groups, in bounded memory.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rigd_api::ops::{Finding, FindingExample, FindingKind};
use rigd_base::limits;
use rigd_base::text::printable;
use rigd_frames::{CanFrame, CanId, MonoTime, WallTime};
use rigd_signals::Database;

const EXAMPLES: usize = 3;
/// A loss can be noticed well after it happened, as when a controller's counters are read.
const HOLD: Duration = Duration::from_secs(30);
const MOST_HELD: usize = 1 << 16;

/// What cases are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: FindingKind,
    pub id: Option<CanId>,
    /// The message's index in the database.
    pub message: Option<usize>,
    pub signal: Option<usize>,
}

impl Key {
    pub const fn bare(kind: FindingKind) -> Self {
        Self { kind, id: None, message: None, signal: None }
    }
}

pub fn example(stamp: WallTime, frame: Option<&CanFrame>, what: &str) -> FindingExample {
    let data = frame.map(|frame| hex::encode(frame.data()));
    FindingExample { timestamp: stamp.as_secs_f64(), what: printable(what), data }
}

/// A case that frames which were lost between `from` and `to` would explain.
pub struct Suspect {
    pub key: Key,
    pub from: MonoTime,
    pub to: MonoTime,
    pub example: FindingExample,
}

#[derive(Default)]
pub struct Findings {
    ignored: Vec<FindingKind>,
    groups: BTreeMap<Key, (u64, Vec<FindingExample>)>,
    held: VecDeque<Suspect>,
}

impl Findings {
    pub fn ignoring(kinds: &[FindingKind]) -> Self {
        let ignored = FindingKind::ALL.into_iter().filter(|kind| kinds.contains(kind));
        Self { ignored: ignored.collect(), ..Self::default() }
    }

    pub fn add(&mut self, key: Key, example: impl FnOnce() -> FindingExample) {
        if self.ignored.contains(&key.kind) {
            return;
        }
        // A flood of unknown ids must leave room for what is wrong with known ones.
        let room = limits::AUDIT_FINDINGS / if key.kind == FindingKind::UnknownId { 2 } else { 1 };
        let fits = self.groups.len() < room || self.groups.contains_key(&key);
        let key = if fits { key } else { Key::bare(key.kind) };
        let (count, examples) = self.groups.entry(key).or_default();
        *count += 1;
        if examples.len() < EXAMPLES {
            examples.push(example());
        }
    }

    /// It counts unless a gap turns up that excuses it.
    pub fn suspect(&mut self, suspect: Suspect) {
        let old = |held: &Suspect| suspect.to.since(held.to) > HOLD;
        while self.held.len() >= MOST_HELD || self.held.front().is_some_and(old) {
            self.confirm_oldest();
        }
        self.held.push_back(suspect);
    }

    fn confirm_oldest(&mut self) {
        if let Some(Suspect { key, example, .. }) = self.held.pop_front() {
            self.add(key, || example);
        }
    }

    pub fn excuse(&mut self, from: MonoTime, to: MonoTime) {
        let mut recent = self.held.split_off(self.held.partition_point(|held| held.to < from));
        recent.retain(|held| held.from > to);
        self.held.append(&mut recent);
    }

    /// The findings are ordered by kind, and then by id.
    pub fn finish(mut self, database: &Database) -> Vec<Finding> {
        while !self.held.is_empty() {
            self.confirm_oldest();
        }
        let findings = self.groups.into_iter().map(|(key, (count, examples))| {
            let message = key.message.map(|index| &database.messages()[index]);
            let signal = message.zip(key.signal).map(|(message, index)| &message.signals[index]);
            Finding {
                kind: key.kind,
                id: key.id.map(CanId::number),
                extended: key.id.is_some_and(CanId::is_extended),
                message: message.map(|message| message.name.clone()),
                signal: signal.map(|signal| signal.name.clone()),
                count,
                examples,
            }
        });
        findings.collect()
    }
}
