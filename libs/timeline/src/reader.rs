//! The one way to read the timeline: from disk, then from memory, with every hole made a gap.

use std::ops::{Deref, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rigd_base::progress::{Progress, Reporter};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, MonoTime, Selection, Seq};
use rigd_logfiles::recording::Extent;
use tokio::sync::Semaphore;

use crate::archive::{Archive, Bookmark, Found};
use crate::gaps::not_kept_before;
use crate::memory::Block;
use crate::query::{Lens, Query, StartAt};
use crate::thinning::entered_at;
use crate::timeline::Timeline;

/// A batch holds about this many frames or bytes. A call gives way only between batches, and a
/// pattern can take a tenth of a millisecond for each byte.
const BATCH_POSITIONS: u64 = 512;
/// A reader reports its progress once it has waited so long for the disk.
const LONG: Duration = Duration::from_millis(250);
/// Each read of the disk holds a chunk in memory and a core busy.
static DISK_READS: Semaphore = Semaphore::const_new(2);

/// Some events, in order. A batch is never empty.
pub struct Batch {
    block: Block,
    range: Range<usize>,
    is_selected: bool,
}

impl Batch {
    fn of(events: Vec<Event>) -> Self {
        Self { range: 0..events.len(), block: Arc::new(events), is_selected: false }
    }
}

impl Deref for Batch {
    type Target = [Event];

    #[inline]
    fn deref(&self) -> &[Event] {
        &self.block[self.range.clone()]
    }
}

/// A block of memory, or what was [`Found`] on disk, which may be no events at all.
#[derive(Clone)]
struct Stretch {
    block: Block,
    extent: Extent,
    is_selected: bool,
}

impl Stretch {
    fn whole(block: Block) -> Self {
        Self { extent: Extent::of(&block[0], &block[block.len() - 1]), block, is_selected: false }
    }

    /// Returns a thinned block with the gaps that a reader would miss by joining it at `cursor`.
    fn entered_at(&self, cursor: Seq) -> Option<Self> {
        let block = entered_at(&self.block, cursor).filter(|_| !self.is_selected)?;
        Some(Self { block: Arc::new(block), ..*self })
    }
}

impl From<Found> for Stretch {
    fn from(Found { events, extent, is_selected }: Found) -> Self {
        Self { block: Arc::new(events), extent, is_selected }
    }
}

pub struct Reader<'a> {
    timeline: &'a Timeline,
    query: Query,
    start: Seq,
    cursor: Seq,
    on_disk_for: Duration,
    /// The time up to which the reader has seen everything, if that is known.
    seen_until: Option<MonoTime>,
    /// A block that memory does not have in this form, and that is not used up.
    loaded: Option<Stretch>,
    bookmark: Bookmark,
    lens: Option<Box<dyn Lens>>,
    /// Whether the lens has seen what came before the first event.
    is_primed: bool,
    /// The time of the start, until it has been compared with the beginning of the recording.
    unaccounted: Option<MonoTime>,
}

impl Timeline {
    /// Makes a reader of what `query` selects, as `lens` shows it.
    pub async fn reader(
        &self,
        query: Query,
        lens: Option<Box<dyn Lens>>,
    ) -> Result<Reader<'_>, Failure> {
        let start_time = match query.start {
            StartAt::Now => Some(self.clock.now()),
            StartAt::Cursor(_) => None,
            StartAt::Time(time) => Some(time),
            StartAt::Ago(span) => Some(self.clock.now() - span),
            StartAt::Started => Some(self.started),
        };
        let cursor = match (query.start, start_time) {
            (StartAt::Cursor(cursor), _) => self.check_cursor(cursor)?,
            (StartAt::Now, _) | (_, None) => query.present,
            (_, Some(time)) => self.position_at(time, query.present).await?,
        };
        let may_be_earlier = query.accounts_for_all_time && cursor == Seq::FIRST;
        Ok(Reader {
            unaccounted: start_time.filter(|_| may_be_earlier),
            timeline: self,
            query,
            start: cursor,
            cursor,
            on_disk_for: Duration::ZERO,
            seen_until: start_time.map(|time| time.max(MonoTime::default())),
            loaded: None,
            bookmark: Bookmark::default(),
            lens,
            is_primed: false,
        })
    }

    /// Refuses a cursor that this timeline cannot have given out.
    pub fn check_cursor(&self, cursor: Seq) -> Result<Seq, Failure> {
        if cursor <= self.end() {
            return Ok(cursor);
        }
        Err(Failure::invalid_argument(
            format!("cursor {cursor} is past the end of the timeline, {}", self.end()),
            "it is from another rig or state folder; use `since`, or rig_status's cursor",
        ))
    }

    /// Finds the first position at or after `time`, but none later than `latest`.
    pub async fn position_at(&self, time: MonoTime, latest: Seq) -> Result<Seq, Failure> {
        let time = time.max(MonoTime::default());
        let (in_memory, memory_start) = {
            let memory = self.memory().lock();
            (memory.position_at(time), memory.start())
        };
        let cursor = match in_memory {
            Some(cursor) => cursor,
            None if memory_start == Seq::FIRST => Seq::FIRST,
            None => self.on_disk(move |archive| archive.position_at(time)).await?,
        };
        Ok(cursor.min(latest))
    }

    /// Shows `lens` as much as it needs of what came before `first`.
    async fn prime(&self, lens: &mut dyn Lens, first: &Event) -> Result<(), Failure> {
        if lens.look_back().is_zero() {
            return Ok(());
        }
        let query = Query::new(StartAt::Time(first.time - lens.look_back()), first.seq);
        let mut reader = self.reader(query, None).await?;
        while let Some(batch) = reader.next_recorded(first.seq).await? {
            batch.to_vec().retain_mut(|event| lens.see(event));
        }
        Ok(())
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Archive) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let archive = Arc::clone(&self.archive);
        self.disk.run(&DISK_READS, move || Ok(read(&archive))).await?.map_err(|error| {
            Failure::new(
                ErrorType::RecorderFailed,
                format!("cannot read the recording: {error}"),
                "the disk that holds the state folder is failing; recent history still reads",
            )
        })
    }
}

impl Reader<'_> {
    /// So many positions take under a second to search, even with no index. A stream that must show
    /// signs of life reads no further at once.
    pub const STRIDE: u64 = 1 << 21;

    /// The position from which this reader goes on.
    pub const fn cursor(&self) -> Seq {
        self.cursor
    }

    /// From here on it gives only what `selection` selects, and unpacks nothing else.
    pub fn narrow(&mut self, selection: Selection) {
        (self.query.selection, self.loaded, self.bookmark) = (selection, None, Bookmark::default());
    }

    /// The next events before `end`, or `None` if there are none yet.
    pub async fn next(&mut self, end: Seq) -> Result<Option<Batch>, Failure> {
        if let Some(from) = self.unaccounted.take()
            && let Some(gap) = self.before_recording(from).await?
        {
            return Ok(Some(Batch::of(vec![gap])));
        }
        loop {
            let Some(batch) = self.next_recorded(end).await? else { return Ok(None) };
            if let Some(lens) = self.lens.as_deref_mut().filter(|_| !self.is_primed) {
                Box::pin(self.timeline.prime(lens, &batch[0])).await?;
                self.is_primed = true;
            }
            if let Some(selected) = self.select(batch) {
                return Ok(Some(selected));
            }
        }
    }

    /// The gap from `from` until the rig first recorded anything, which no event stands for.
    async fn before_recording(&mut self, from: MonoTime) -> Result<Option<Event>, Failure> {
        let Timeline { started, clock, .. } = self.timeline;
        let began = match self.next_stretch(Seq::FIRST).await?.map(|stretch| stretch.extent) {
            // What is no longer kept has a gap of its own.
            Some(extent) if extent.first > Seq::FIRST => return Ok(None),
            extent => extent.map_or(*started, |extent| extent.first_time.min(*started)),
        };
        Ok((from < began).then(|| Event::before_recording(from, began, clock.wall_offset())))
    }

    /// Applies the lens and the query. Events are copied only if either could change the batch.
    fn select(&mut self, batch: Batch) -> Option<Batch> {
        let query = &self.query;
        let selected = match &mut self.lens {
            None if query.selects_all(&batch, batch.is_selected) => return Some(batch),
            None => batch.iter().filter(|event| query.selects(event)).cloned().collect(),
            Some(lens) => {
                let mut events = batch.to_vec();
                events.retain_mut(|event| lens.see(event) && query.selects(event));
                events
            }
        };
        (!selected.is_empty()).then(|| Batch::of(selected))
    }

    async fn next_recorded(&mut self, end: Seq) -> Result<Option<Batch>, Failure> {
        while self.cursor < end {
            // A long scan must leave turns for other clients.
            rigd_base::work::give_way().await?;
            let Some(stretch) = self.next_stretch(end).await? else { break };
            let (extent, cursor) = (stretch.extent, self.cursor);
            // A hole inside a block is explained by that block's own gaps.
            let after_hole = extent.first > cursor;
            if after_hole && self.seen_until.is_none() {
                self.seen_until =
                    self.timeline.on_disk(move |archive| archive.time_before(cursor)).await?;
            }
            let batch = if after_hole && !self.accounts_for_hole(&stretch) {
                Some(Batch::of(vec![not_kept_before(self.seen_until.unwrap_or_default(), extent)]))
            } else {
                self.batch_from(stretch, end)
            };
            if let Some(batch) = batch {
                let last = &batch[batch.len() - 1];
                (self.cursor, self.seen_until) = (last.end(), Some(last.time));
                return Ok(Some(batch));
            }
            self.cursor = end.min(extent.end);
            if extent.end <= end {
                self.seen_until = Some(extent.last_time);
            }
        }
        Ok(None)
    }

    /// Returns `None` if the stretch has no more events before `end`.
    fn batch_from(&mut self, stretch: Stretch, end: Seq) -> Option<Batch> {
        let Stretch { block, extent, is_selected } = &stretch;
        let first = block.partition_point(|event| event.end() <= self.cursor);
        let next = block.get(first)?;
        if next.seq < self.cursor {
            return Some(Batch::of(vec![next.from_cursor(self.cursor)?]));
        }
        // A gap comes after the hole that it explains, which `end` may lie in.
        let after_hole =
            extent.first > self.cursor || (!is_selected && matches!(next.body, Body::Gap(_)));
        if next.seq >= end && !after_hole {
            return None;
        }
        let mut positions = next.body.positions();
        let fitting = block[first + 1..].iter().take_while(|event| {
            let fits = event.seq < end && positions < BATCH_POSITIONS;
            positions += event.body.positions();
            fits
        });
        let range = first..first + 1 + fitting.count();
        let batch = Batch { block: Arc::clone(block), range, is_selected: *is_selected };
        if block.get(batch.range.end).is_some_and(|event| event.seq < end) {
            self.loaded = Some(stretch);
        }
        Some(batch)
    }

    /// Whether the first event after a hole is a gap that covers it.
    fn accounts_for_hole(&self, after: &Stretch) -> bool {
        let Some(Event { seq, resource, body: Body::Gap(gap), .. }) = after.block.first() else {
            return false;
        };
        *seq == after.extent.first
            && resource.is_rig()
            && self.seen_until.is_some_and(|seen| seen >= gap.from)
    }

    /// The first stretch that reaches beyond the cursor.
    async fn next_stretch(&mut self, end: Seq) -> Result<Option<Stretch>, Failure> {
        let cursor = self.cursor;
        let used_up = self.loaded.take_if(|stretch| stretch.extent.end <= cursor);
        if self.loaded.is_some() {
            return Ok(self.loaded.clone());
        }
        let in_memory = self.timeline.memory().lock().blocks_from(cursor).next().cloned();
        let in_memory = in_memory.map(Stretch::whole);
        let memory_start = in_memory.as_ref().map(|stretch| stretch.extent.first);
        let mut on_disk = None;
        if memory_start.is_none_or(|start| start > cursor) {
            // Fresh pages from the system would cost more than the events that are put in them.
            let spare = used_up.and_then(|stretch| Arc::into_inner(stretch.block));
            on_disk = self.read_disk(end, spare.unwrap_or_default()).await?;
            on_disk.take_if(|found| memory_start.is_some_and(|start| start <= found.extent.first));
        }
        self.loaded = match on_disk.map(Stretch::from) {
            Some(stretch) => stretch.entered_at(cursor).or(Some(stretch)),
            None => {
                self.bookmark = Bookmark::default();
                in_memory.as_ref().and_then(|stretch| stretch.entered_at(cursor))
            }
        };
        Ok(self.loaded.clone().or(in_memory))
    }

    async fn read_disk(&mut self, end: Seq, spare: Vec<Event>) -> Result<Option<Found>, Failure> {
        if self.on_disk_for > LONG {
            let done = self.cursor.0 - self.start.0;
            let total = Some(end.0.saturating_sub(self.start.0).max(done));
            Reporter::current().report(Progress { stage: "reading".to_owned(), done, total });
        }
        rigd_base::work::make_room().await?;
        // A lens is shown every event.
        let selection =
            if self.lens.is_some() { Selection::all() } else { self.query.selection.clone() };
        let (span, mut bookmark) = (self.cursor..end, std::mem::take(&mut self.bookmark));
        let read = move |archive: &Archive| {
            Ok((archive.read_from(span, &selection, &mut bookmark, spare)?, bookmark))
        };
        let began = Instant::now();
        let (found, bookmark) = self.timeline.on_disk(read).await?;
        self.bookmark = bookmark;
        self.on_disk_for += began.elapsed();
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use rigd_frames::{Name, Origin};

    use super::*;
    use crate::ledger::LedgerFile;

    /// Hides the second event that it is shown.
    struct HideSecond {
        seen: usize,
    }

    impl Lens for HideSecond {
        fn look_back(&self) -> Duration {
            Duration::from_secs(60)
        }

        fn see(&mut self, _: &mut Event) -> bool {
            self.seen += 1;
            self.seen != 2
        }
    }

    #[tokio::test]
    async fn a_query_selects_from_what_a_lens_has_seen_from_the_start() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = LedgerFile::lock(folder.path()).unwrap();
        let recordings = folder.path().join("recordings");
        let timeline = Timeline::start(ledger, recordings, 1 << 20, |_, _| {}).unwrap();
        let [wanted, other] = ["wanted", "other"].map(|name| name.parse::<Name>().unwrap());
        for resource in [&other, &wanted, &other, &Name::rig(), &wanted, &other] {
            let body = Body::Uart { bytes: vec![0], origin: Origin::Device };
            timeline.notes.note(resource.clone(), body).await;
        }
        let end = timeline.end();
        let offsets = async |resources: &[Name], lens: Option<Box<dyn Lens>>| {
            let query = Query::new(StartAt::Cursor(Seq::FIRST.advanced(1)), end).of(resources);
            let mut reader = timeline.reader(query, lens).await.unwrap();
            let mut offsets = Vec::new();
            while let Some(batch) = reader.next(end).await.unwrap() {
                offsets.extend(batch.iter().map(|event| event.seq.0 - Seq::FIRST.0));
            }
            assert_eq!(reader.cursor(), end);
            offsets
        };
        let only_wanted = [wanted];
        assert_eq!(offsets(&[], None).await, [1, 2, 3, 4, 5]);
        assert_eq!(offsets(&only_wanted, None).await, [1, 3, 4]);
        assert_eq!(offsets(&only_wanted, Some(Box::new(HideSecond { seen: 0 }))).await, [3, 4]);
        timeline.stop();
    }
}
