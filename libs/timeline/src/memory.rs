//! The recent end of the timeline.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_channel::Sender;
use rigd_frames::{Body, Event, MonoTime, Seq};

/// Memory may grow to this many times its budget while the recorder is slow.
const OVERDRAFT: u64 = 3;
const RECENT_GAPS: usize = 32;

/// Events with consecutive positions. A block is never empty.
pub(crate) type Block = Arc<Vec<Event>>;

pub struct Memory {
    /// Each block is kept with its size in bytes.
    blocks: VecDeque<(Block, u64)>,
    bytes: u64,
    budget: u64,
    end: Seq,
    pub(crate) open_gaps: Vec<Event>,
    recent_gaps: VecDeque<Event>,
    recorder: Option<RecorderHold>,
    /// Everything before this time is on the timeline.
    pub complete: MonoTime,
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
            budget,
            end,
            open_gaps: Vec::new(),
            recent_gaps: VecDeque::new(),
            recorder: None,
            complete: MonoTime::MIN,
        }
    }

    pub const fn set_budget(&mut self, budget: u64) {
        self.budget = budget;
    }

    pub(crate) fn append(&mut self, events: Vec<Event>) {
        let Some(last) = events.last() else { return };
        self.end = last.end();
        // A block costs its own allocations too, which matters on a quiet bus.
        let mut bytes = (size_of::<Event>() * events.capacity() + 96) as u64;
        for event in &events {
            bytes += match &event.body {
                Body::Can { .. } | Body::ClockStep { .. } => 0,
                Body::Uart { bytes, .. } => bytes.capacity() as u64 + 32,
                Body::Action(action) => action.arguments.len() as u64 + 512,
                Body::Channel(_) => 96,
                Body::Gap(_) => {
                    self.remember_gap(event);
                    0
                }
            };
        }
        self.blocks.push_back((Arc::new(events), bytes));
        self.bytes += bytes;
        if let Some(hold) = &mut self.recorder {
            hold.new_bytes += bytes;
            if hold.new_bytes > self.budget / 2 {
                let _ = hold.wake.try_send(());
            }
        }
        self.evict();
    }

    fn evict(&mut self) {
        while self.bytes > self.budget && self.blocks.len() > 1 {
            let (oldest, bytes) = &self.blocks[0];
            let unrecorded =
                self.recorder.as_ref().is_some_and(|hold| hold.cursor < end_of(oldest));
            if unrecorded && self.bytes <= OVERDRAFT * self.budget {
                break;
            }
            self.bytes -= bytes;
            self.blocks.pop_front();
        }
    }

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

    /// The latest gaps that are over, then those that are not.
    pub fn gaps(&self) -> impl Iterator<Item = &Event> {
        self.recent_gaps.iter().chain(&self.open_gaps)
    }

    /// Keeps what is at or after `cursor` for the recorder, and wakes it when that becomes much.
    pub(crate) fn hold_for_recorder(&mut self, cursor: Seq, wake: &Sender<()>) {
        let new_bytes = self.blocks.iter().rev().take_while(|(block, _)| end_of(block) > cursor);
        let new_bytes = new_bytes.map(|(_, bytes)| bytes).sum();
        self.recorder = Some(RecorderHold { cursor, new_bytes, wake: wake.clone() });
    }

    pub(crate) fn release_for_recorder(&mut self) {
        self.recorder = None;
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
        Some(block.iter().find(|event| event.time >= time).map_or(end_of(block), |event| event.seq))
    }
}

fn end_of(block: &Block) -> Seq {
    block[block.len() - 1].end()
}
