//! The recent end of the timeline.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};

use crate::thinning::Thinner;

/// Memory may grow to this many times its budget while the recorder is slow.
const OVERDRAFT: u64 = 3;
const RECENT_GAPS: usize = 32;
const RECENT_LOSSES: usize = 8;
/// Losses that are closer together than this are told as one.
const ONE_LOSS: Duration = Duration::from_secs(5);

/// The events of an unbroken range of positions, or what thinning left of them. It is never empty.
pub(crate) type Block = Arc<Vec<Event>>;

pub struct Memory {
    blocks: VecDeque<(Block, Size)>,
    bytes: u64,
    /// How much of `bytes` is what ports have carried.
    port_bytes: u64,
    budget: u64,
    end: Seq,
    pub(crate) open_gaps: Vec<Event>,
    recent_gaps: VecDeque<Event>,
    recorder: Option<RecorderHold>,
    /// What is before this position is on disk, or in the recorder's hands.
    taken: Seq,
    /// Whether everything is meant to reach the disk, so that it is a loss if something does not.
    is_recorded: bool,
    /// The gaps for the latest losses, and the number of all.
    recent_losses: VecDeque<Event>,
    losses: u64,
    /// Everything before this time is on the timeline.
    pub complete: MonoTime,
}

/// What a block costs, in bytes.
#[derive(Clone, Copy)]
struct Size {
    all: u64,
    of_ports: u64,
    has_gaps: bool,
}

impl Size {
    fn of(events: &[Event]) -> Self {
        // A block costs its own allocations too, which matters on a quiet bus.
        let mut size =
            Self { all: (size_of_val(events) + 96) as u64, of_ports: 0, has_gaps: false };
        for event in events.iter().filter(|event| !matches!(event.body, Body::Can { .. })) {
            size.has_gaps |= matches!(event.body, Body::Gap(_));
            size.all += match &event.body {
                Body::Can { .. } | Body::ClockStep { .. } | Body::Gap(_) => 0,
                Body::Uart { bytes, .. } => {
                    size.of_ports += (size_of::<Event>() + bytes.capacity() + 32) as u64;
                    bytes.capacity() as u64 + 32
                }
                Body::Action(action) => action.arguments.len() as u64 + 512,
                Body::Channel(_) => 96,
                Body::Doip { bytes, .. } => bytes.capacity() as u64 + 32,
                Body::Target(noticed) => noticed.summary.len() as u64 + 64,
            };
        }
        size
    }
}

struct RecorderHold {
    /// What is at or after this position has not been written yet.
    cursor: Seq,
    new_bytes: u64,
    wake: Sender<()>,
}

impl Memory {
    pub(crate) const fn new(end: Seq, budget: u64) -> Self {
        Self {
            blocks: VecDeque::new(),
            bytes: 0,
            port_bytes: 0,
            budget,
            end,
            open_gaps: Vec::new(),
            recent_gaps: VecDeque::new(),
            recorder: None,
            taken: end,
            is_recorded: false,
            recent_losses: VecDeque::new(),
            losses: 0,
            complete: MonoTime::MIN,
        }
    }

    pub const fn set_budget(&mut self, budget: u64) {
        self.budget = budget;
    }

    /// Moves the events to fresh allocations. Those that were made amid a burst of calls lie far
    /// apart, and each keeps a page from going back to the system.
    pub fn repack(memory: &Mutex<Self>) {
        let old = Vec::from_iter(memory.lock().blocks.iter().map(|(block, _)| Arc::clone(block)));
        // All are copied before any is freed, or the copies would take the same scattered places.
        let copy = |block: &Block| (Arc::as_ptr(block), Arc::new(block.to_vec()));
        let mut copies = BTreeMap::from_iter(old.iter().map(copy));
        for (block, _) in &mut memory.lock().blocks {
            if let Some(copy) = copies.remove(&Arc::as_ptr(block)) {
                *block = copy;
            }
        }
    }

    pub(crate) fn append(&mut self, events: Vec<Event>) {
        let Some(last) = events.last() else { return };
        self.end = last.end();
        let size = self.count(&events);
        if size.has_gaps {
            events.iter().for_each(|event| self.remember_gap(event));
        }
        self.blocks.push_back((Arc::new(events), size));
        if let Some(hold) = &mut self.recorder {
            hold.new_bytes += size.all;
            if hold.new_bytes > self.budget / 2 {
                let _ = hold.wake.try_send(());
            }
        }
        self.evict();
    }

    fn count(&mut self, events: &[Event]) -> Size {
        let size = Size::of(events);
        self.bytes += size.all;
        self.port_bytes += size.of_ports;
        size
    }

    fn pop_oldest(&mut self) -> Option<Block> {
        let (block, size) = self.blocks.pop_front()?;
        self.bytes -= size.all;
        self.port_bytes -= size.of_ports;
        Some(block)
    }

    fn evict(&mut self) {
        while self.bytes > self.budget && self.blocks.len() > 1 {
            let end = end_of(&self.blocks[0].0);
            let is_held = self.recorder.as_ref().is_some_and(|hold| hold.cursor < end);
            if is_held && self.bytes <= OVERDRAFT * self.budget {
                break;
            }
            let is_only_copy = end > self.taken;
            if is_only_copy && self.port_bytes > self.bytes / 2 {
                self.thin_oldest();
            } else if let Some(block) = self.pop_oldest().filter(|_| is_only_copy) {
                self.note_loss(Name::rig(), block[0].time, &block[block.len() - 1]);
            }
        }
    }

    /// Frees an eighth of memory at the cost of the chattiest ports, so that they push out nothing else.
    fn thin_oldest(&mut self) {
        let (ports, goal) = (self.chattiest_ports(), self.port_bytes - self.bytes / 8);
        let (mut thinner, mut thinned) = (Thinner::without(ports.clone()), Vec::new());
        // What is kept of other ports counts too, once it is put back.
        let mut kept_of_ports = 0;
        while self.port_bytes + kept_of_ports > goal
            && let Some(block) = self.pop_oldest()
        {
            for event in block.iter().filter(|event| matches!(event.body, Body::Uart { .. })) {
                if ports.contains(&event.resource) {
                    self.note_loss(event.resource.clone(), event.time, event);
                } else {
                    kept_of_ports += Size::of(std::slice::from_ref(event)).of_ports;
                }
            }
            thinned.extend(thinner.add(Arc::unwrap_or_clone(block)));
        }
        thinned.extend(thinner.finish());
        for events in thinned.into_iter().rev() {
            let size = self.count(&events);
            self.blocks.push_front((Arc::new(events), size));
        }
    }

    /// The ports that take at least half as much memory as the one that takes the most.
    fn chattiest_ports(&self) -> BTreeSet<Name> {
        let mut bytes = BTreeMap::<&Name, u64>::new();
        for event in self.blocks.iter().flat_map(|(block, _)| block.iter()) {
            if matches!(event.body, Body::Uart { .. }) {
                *bytes.entry(&event.resource).or_default() +=
                    Size::of(std::slice::from_ref(event)).of_ports;
            }
        }
        let most = bytes.values().copied().max().unwrap_or(0);
        bytes
            .into_iter()
            .filter(|&(_, own)| own >= most / 2)
            .map(|(port, _)| port.clone())
            .collect()
    }

    /// Notes that what `resource` had from `from` until the event `last` will never be recorded.
    fn note_loss(&mut self, resource: Name, from: MonoTime, last: &Event) {
        if !self.is_recorded {
            return;
        }
        let earlier = self.recent_losses.iter_mut().rfind(|loss| loss.resource == resource);
        if let Some(Event { body: Body::Gap(gap), .. }) = earlier
            && gap.to.is_some_and(|to| from.since(to) < ONE_LOSS)
        {
            gap.to = gap.to.max(Some(last.time));
            return;
        }
        if self.recent_losses.len() == RECENT_LOSSES {
            self.recent_losses.pop_front();
        }
        let gap = Gap { cause: GapCause::NotKept, from, to: Some(last.time), lost: None };
        self.recent_losses.push_back(Event { resource, body: Body::Gap(gap), ..*last });
        self.losses += 1;
    }

    /// Returns how often history has left memory unrecorded, and whose it was the last time.
    pub fn losses(&self) -> (u64, Option<Name>) {
        (self.losses, self.recent_losses.back().map(|loss| loss.resource.clone()))
    }

    #[inline]
    fn remember_gap(&mut self, event: &Event) {
        let Body::Gap(gap) = &event.body else { return };
        self.open_gaps.retain(|open| {
            let same_cause = matches!(open.body, Body::Gap(opened) if opened.cause == gap.cause);
            !(same_cause && open.resource == event.resource)
        });
        if gap.to.is_none() {
            self.open_gaps.push(event.clone());
        } else {
            if self.recent_gaps.len() == RECENT_GAPS {
                self.recent_gaps.pop_front();
            }
            self.recent_gaps.push_back(event.clone());
        }
    }

    /// The latest losses of the recorder, the latest gaps that are over, and then those that are not.
    pub fn gaps(&self) -> impl Iterator<Item = &Event> {
        self.recent_losses.iter().chain(&self.recent_gaps).chain(&self.open_gaps)
    }

    /// Keeps what is at or after `cursor` for the recorder, and wakes it when that becomes much.
    pub(crate) fn hold_for_recorder(&mut self, cursor: Seq, wake: &Sender<()>) {
        let new_bytes = self.blocks.iter().rev().take_while(|(block, _)| end_of(block) > cursor);
        let new_bytes = new_bytes.map(|(_, size)| size.all).sum();
        self.is_recorded = true;
        self.recorder = Some(RecorderHold { cursor, new_bytes, wake: wake.clone() });
        // On a quiet rig no new event would end the overdraft.
        self.evict();
    }

    /// Hands the recorder the blocks that hold anything at or after `cursor`.
    pub(crate) fn take_for_recorder(&mut self, cursor: Seq) -> Vec<Block> {
        self.taken = self.end;
        self.blocks_from(cursor).cloned().collect()
    }

    /// Says that the disk has only what is before `cursor`, which reaches up to the time `since`.
    pub(crate) fn recorder_failed(&mut self, cursor: Seq, since: MonoTime) {
        (self.recorder, self.taken, self.is_recorded) = (None, cursor, true);
        if let Some((oldest, _)) = self.blocks.front().filter(|(block, _)| block[0].seq > cursor) {
            self.note_loss(Name::rig(), since, &oldest[0].clone());
        }
    }

    pub(crate) fn record_nothing(&mut self) {
        (self.recorder, self.is_recorded) = (None, false);
    }

    /// The size of the events that are held.
    pub const fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The oldest position in memory.
    pub fn start(&self) -> Seq {
        self.blocks.front().map_or(self.end, |(block, _)| block[0].seq)
    }

    pub const fn end(&self) -> Seq {
        self.end
    }

    /// The blocks that hold anything at or after `cursor`.
    pub(crate) fn blocks_from(&self, cursor: Seq) -> impl Iterator<Item = &Block> {
        let first = self.blocks.partition_point(|(block, _)| end_of(block) <= cursor);
        self.blocks.range(first..).map(|(block, _)| block)
    }

    /// The first position at or after `time`, or `None` if that may be older than memory.
    pub(crate) fn position_at(&self, time: MonoTime) -> Option<Seq> {
        let index = self.blocks.partition_point(|(block, _)| block[0].time < time);
        let (block, _) = &self.blocks[index.checked_sub(1)?];
        block.iter().take_while(|event| event.time < time).last().map(Event::end)
    }
}

fn end_of(block: &Block) -> Seq {
    block[block.len() - 1].end()
}
