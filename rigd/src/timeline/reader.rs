//! The one way to read the timeline: from disk, then from memory, with every hole made a gap.

use std::ops::{Deref, Range};
use std::sync::Arc;

use rigd_api::stream::Start;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};
use rigd_sim::lens::Lens;
use tokio::sync::Semaphore;

use super::{Block, Timeline};
use crate::control::trial;
use crate::recorder::{Archive, Bookmark};

/// Each read of the disk holds a chunk in memory and a core busy.
static DISK_READS: Semaphore = Semaphore::const_new(2);

/// Some events in order; never empty.
pub struct Batch {
    block: Block,
    range: Range<usize>,
}

impl Batch {
    fn of(event: Event) -> Self {
        Self { block: Arc::new(vec![event]), range: 0..1 }
    }
}

impl Deref for Batch {
    type Target = [Event];

    fn deref(&self) -> &[Event] {
        &self.block[self.range.clone()]
    }
}

pub struct Reader<'a> {
    timeline: &'a Timeline,
    cursor: Seq,
    /// The time up to which the reader has seen everything, if that is known.
    seen_until: Option<MonoTime>,
    /// A block that was read from disk and is not used up.
    loaded: Option<Block>,
    bookmark: Bookmark,
    /// In a trial.
    lens: Option<Box<Lens>>,
    /// Whether the lens has seen what came before the first event.
    is_primed: bool,
}

impl Timeline {
    /// `now` is the settled end of the timeline.
    pub async fn reader(&self, start: Start, now: Seq) -> Result<Reader<'_>, Failure> {
        let (cursor, seen_until) = match start {
            Start::Now => (now, Some(self.clock.now())),
            Start::Cursor(cursor) if cursor > self.end() => {
                return Err(Failure::invalid_argument(
                    format!("cursor {cursor} is past the end of the timeline, {}", self.end()),
                    "it is from another rig or state folder; use `since`, or rig_status's cursor",
                ));
            }
            Start::Cursor(cursor) => (cursor, None),
            Start::Since(span) => return self.reader_at(self.clock.now() - span, now).await,
        };
        Ok(self.reader_from(cursor, seen_until))
    }

    /// Starts at the first event at or after `time`, but no later than at `latest`.
    pub async fn reader_at(&self, time: MonoTime, latest: Seq) -> Result<Reader<'_>, Failure> {
        let time = time.max(MonoTime::default());
        let (in_memory, memory_start) = {
            let memory = self.memory.lock();
            (memory.position_at(time), memory.start())
        };
        let cursor = match in_memory {
            Some(cursor) => cursor,
            None if memory_start == Seq::FIRST => Seq::FIRST,
            None => self.on_disk(move |archive| archive.position_at(time)).await?,
        };
        Ok(self.reader_from(cursor.min(latest), Some(time)))
    }

    fn reader_from(&self, cursor: Seq, seen_until: Option<MonoTime>) -> Reader<'_> {
        let (lens, bookmark) = (trial::lens().map(Box::new), Bookmark::default());
        Reader {
            timeline: self,
            cursor,
            seen_until,
            loaded: None,
            bookmark,
            lens,
            is_primed: false,
        }
    }

    /// Shows `lens` as much as it needs of what came before `first`.
    async fn primed(&self, mut lens: Lens, first: &Event) -> Result<Lens, Failure> {
        if !lens.look_back().is_zero() {
            let mut reader = self.reader_at(first.time - lens.look_back(), first.seq).await?;
            while let Some(batch) = reader.next_recorded(first.seq).await? {
                batch.to_vec().retain_mut(|event| lens.see(event));
            }
        }
        Ok(lens)
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Archive) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let permit = DISK_READS.acquire().await;
        let archive = Arc::clone(&self.archive);
        let read = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            read(&archive)
        });
        read.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
            Failure::new(
                ErrorType::RecorderFailed,
                format!("cannot read the recording: {error}"),
                "the disk that holds the state folder is failing; recent history still reads",
            )
        })
    }
}

impl Reader<'_> {
    /// The position of the next event that this reader gives.
    pub const fn cursor(&self) -> Seq {
        self.cursor
    }

    /// The next events before `end`, or `None` if there are none yet.
    pub async fn next(&mut self, end: Seq) -> Result<Option<Batch>, Failure> {
        loop {
            let Some(batch) = self.next_recorded(end).await? else { return Ok(None) };
            let Some(lens) = &mut self.lens else { return Ok(Some(batch)) };
            if !self.is_primed {
                **lens = Box::pin(self.timeline.primed(Lens::clone(lens), &batch[0])).await?;
                self.is_primed = true;
            }
            let mut seen = batch.to_vec();
            seen.retain_mut(|event| lens.see(event));
            if !seen.is_empty() {
                return Ok(Some(Batch { range: 0..seen.len(), block: Arc::new(seen) }));
            }
        }
    }

    async fn next_recorded(&mut self, end: Seq) -> Result<Option<Batch>, Failure> {
        if self.cursor >= end {
            return Ok(None);
        }
        // A long scan must leave turns for other clients.
        tokio::task::coop::consume_budget().await;
        let Some(block) = self.next_block().await? else { return Ok(None) };
        let first = block.partition_point(|event| event.end() <= self.cursor);
        let next = &block[first];
        if next.seq > self.cursor && self.seen_until.is_none() {
            let cursor = self.cursor;
            self.seen_until =
                self.timeline.on_disk(move |archive| archive.time_before(cursor)).await?;
        }
        let batch = if next.seq > self.cursor && !self.accounts_for_hole(next) {
            Batch::of(not_kept(self.seen_until.unwrap_or_default(), next))
        } else if let Some(rest) = next.from_cursor(self.cursor).filter(|_| next.seq < self.cursor)
        {
            Batch::of(rest)
        } else {
            let range = first..block.partition_point(|event| event.seq < end).max(first + 1);
            Batch { block, range }
        };
        let last = &batch[batch.len() - 1];
        (self.cursor, self.seen_until) = (last.end(), Some(last.time));
        Ok(Some(batch))
    }

    /// Whether `next`, the first event after a hole, is a gap that covers it.
    fn accounts_for_hole(&self, next: &Event) -> bool {
        let Body::Gap(gap) = &next.body else { return false };
        next.resource.is_rig() && self.seen_until.is_some_and(|seen| seen >= gap.from)
    }

    /// The first block that has anything at or after the cursor.
    async fn next_block(&mut self) -> Result<Option<Block>, Failure> {
        let cursor = self.cursor;
        self.loaded.take_if(|block| block[block.len() - 1].end() <= cursor);
        if self.loaded.is_some() {
            return Ok(self.loaded.clone());
        }
        let in_memory = self.timeline.memory.lock().blocks_from(cursor).next().cloned();
        if in_memory.as_ref().is_some_and(|block| block[0].seq <= cursor) {
            self.bookmark = Bookmark::default();
            return Ok(in_memory);
        }
        let mut bookmark = std::mem::take(&mut self.bookmark);
        let read =
            move |archive: &Archive| Ok((archive.read_from(cursor, &mut bookmark)?, bookmark));
        let (on_disk, bookmark) = self.timeline.on_disk(read).await?;
        self.bookmark = bookmark;
        self.loaded = on_disk
            .filter(|events| in_memory.as_ref().is_none_or(|block| events[0].seq < block[0].seq))
            .map(Arc::new);
        Ok(self.loaded.clone().or(in_memory))
    }
}

/// The gap that stands for the missing positions before `next`. It takes the last of them.
pub(crate) fn not_kept(from: MonoTime, next: &Event) -> Event {
    let gap = Gap {
        cause: GapCause::NotKept,
        from: from.min(next.time),
        to: Some(next.time),
        lost: None,
    };
    Event {
        seq: Seq(next.seq.0 - 1),
        time: next.time,
        wall_offset: next.wall_offset,
        resource: Name::rig(),
        body: Body::Gap(gap),
    }
}
