//! The folder of segments. Each is named for its first position, so that finding one opens no file.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind::{InvalidData, NotFound};
use std::io::{self, ErrorKind};
use std::ops::{Bound, Range};
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use rigd_base::file::AtomicFile;
use rigd_frames::{Event, MonoTime, Selection, Seq};
use rigd_logfiles::recording::{self, Extent, Plan, Recording};

use crate::disk::OnDisk;
use crate::store::{self, Item, Store, Usage};
use crate::thinning::{bytes_of, is_marker};

/// A segment that is no longer than this has only a header.
const HEADER_BYTES: u64 = 4096;
/// A read goes on through chunks until it has found about so much. Each takes a change of thread.
const READ_BYTES: u64 = 1 << 20;

pub struct Archive {
    segments: Store<Segment>,
    /// How often segments have been replaced. A reader holds this, so as not to look for an event in
    /// one segment while it moves to another.
    replacements: RwLock<u64>,
    /// The segments in whose damage a time was looked for. Such a time has only the position at which
    /// the damage begins, so every reader must meet a hole there, even if its own columns are sound.
    damaged: RwLock<BTreeSet<Seq>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Segment {
    pub first: Seq,
    pub bytes: u64,
}

impl Item for Segment {
    type Key = Seq;

    fn key(&self) -> Seq {
        self.first
    }

    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn files(&self) -> Vec<String> {
        vec![remains_name(self.first), segment_name(self.first)]
    }
}

fn segment_name(first: Seq) -> String {
    format!("{:016}.mcap", first.0)
}

/// This file holds what repair cut off a segment. It goes when the segment does.
fn remains_name(first: Seq) -> String {
    format!("{:016}.torn", first.0)
}

/// Where a reader got to, so that reading on needs no search.
#[derive(Default)]
pub struct Bookmark {
    place: Option<OnDisk<Place>>,
    replacements: u64,
}

struct Place {
    /// The one that came next when this was opened. If there was none, this may have grown since.
    successor: Option<Seq>,
    recording: Recording,
    plan: Plan,
    /// Whether the plan leaves anything out.
    is_narrow: bool,
    chunk: usize,
}

/// The events of a stretch of positions that has no hole but those which they explain.
pub struct Found {
    pub events: Vec<Event>,
    pub extent: Extent,
    /// Whether it has only the selected events. Otherwise it has all.
    pub is_selected: bool,
}

impl Place {
    /// Reads the next sound chunk that has anything in `span` or after it, and those that follow it
    /// while little is selected. Takes `events` to put them in.
    fn read(&mut self, span: &Range<Seq>, events: &mut Vec<Event>) -> io::Result<Option<Found>> {
        while self.chunk < self.recording.chunks() {
            events.clear();
            let Some(mut extent) = self.add_chunk(events)?.filter(|read| read.end > span.start)
            else {
                continue;
            };
            // Whoever joins a thinned chunk midway must be able to find its holes.
            let is_selected =
                self.is_narrow && !(extent.first < span.start && events.iter().any(is_marker));
            if is_selected {
                extent = self.add_following(extent, span.end, events)?;
            } else if self.is_narrow {
                let Some(all) = sound_chunk(&self.recording, self.chunk - 1)? else { continue };
                (extent, *events) = (Extent::of(&all[0], &all[all.len() - 1]), all);
                if extent.end <= span.start {
                    continue;
                }
            }
            return Ok(Some(Found { events: std::mem::take(events), extent, is_selected }));
        }
        Ok(None)
    }

    fn add_chunk(&mut self, events: &mut Vec<Event>) -> io::Result<Option<Extent>> {
        self.chunk += 1;
        none_if(InvalidData, self.recording.read_into(self.chunk - 1, &self.plan, events))
    }

    fn add_following(
        &mut self,
        mut extent: Extent,
        end: Seq,
        events: &mut Vec<Event>,
    ) -> io::Result<Extent> {
        let (mut counted, mut bytes) = (0, 0);
        loop {
            let size = |event| size_of::<Event>() as u64 + bytes_of(event);
            bytes += events[counted..].iter().map(size).sum::<u64>();
            counted = events.len();
            let next = self.recording.listed_extent(self.chunk);
            let follows = next.is_some_and(|next| next.first == extent.end && next.first < end);
            if !follows || bytes >= READ_BYTES {
                return Ok(extent);
            }
            extent = self.add_chunk(events)?.map_or(extent, |next| extent.until(next));
        }
    }
}

impl Archive {
    /// Lists the segments, and repairs those that a crash left torn. Other files are left alone.
    pub fn open(folder: PathBuf) -> Self {
        let (replacements, damaged) = Default::default();
        let archive = Self { segments: Store::new(folder), replacements, damaged };
        for (name, _) in store::list_files(archive.folder()) {
            let first = name.strip_suffix(".mcap").and_then(|stem| stem.parse().ok()).map(Seq);
            if let Some(first) = first.filter(|&first| segment_name(first) == name) {
                archive.mend(first, Some(&archive.remains(first)));
            } else if name.starts_with(".rigd-") && name.ends_with(".partial") {
                // A crash has cut short the replacing of a segment.
                let _ = fs::remove_file(archive.folder().join(name));
            }
        }
        archive
    }

    pub fn folder(&self) -> &Path {
        self.segments.folder()
    }

    pub fn path(&self, segment: Seq) -> PathBuf {
        self.folder().join(segment_name(segment))
    }

    fn remains(&self, segment: Seq) -> PathBuf {
        self.folder().join(remains_name(segment))
    }

    pub fn usage(&self) -> Usage {
        self.segments.usage()
    }

    pub fn begin_segment(&self, first: Seq) -> io::Result<File> {
        let file = self.segments.create(&self.path(first))?;
        self.set_size(first, 0);
        Ok(file)
    }

    pub fn set_size(&self, first: Seq, bytes: u64) {
        self.segments.insert(Segment { first, bytes });
    }

    /// Lists the segments, the oldest first.
    pub fn segments(&self) -> Vec<Segment> {
        self.segments.items().values().copied().collect()
    }

    pub fn segment(&self, first: Seq) -> Option<Segment> {
        self.segments.items().get(&first).copied()
    }

    pub fn delete_remains(&self, segment: Seq) -> io::Result<()> {
        none_if(NotFound, fs::remove_file(self.remains(segment))).map(drop)
    }

    pub fn delete(&self, segment: &Segment) -> io::Result<()> {
        self.segments.delete(segment)
    }

    /// Puts `file` in the place of the first of some neighbouring segments, and deletes the others.
    pub fn replace(&self, segments: &[Segment], file: AtomicFile) -> io::Result<()> {
        let first = segments[0].first;
        // Readers need not wait for this, which is the slow part of the commit.
        file.file().sync_all()?;
        let mut replacements = self.replacements.write();
        *replacements += 1;
        file.commit()?;
        self.measure(first);
        // No power cut may keep the deletions and undo the renaming.
        File::open(self.folder())?.sync_all()?;
        segments[1..].iter().try_for_each(|segment| self.delete(segment))
    }

    /// Makes the newest segment whole after a failed write, and returns the last event on disk.
    pub fn mend_newest(&self) -> Option<Event> {
        let newest = *self.segments.items().last_key_value()?.0;
        self.mend(newest, None);
        self.last_event()
    }

    fn mend(&self, segment: Seq, remains: Option<&Path>) {
        let path = self.path(segment);
        let mended = recording::is_finished(&path).and_then(|finished| {
            if finished {
                return Ok(());
            }
            if recording::repair(&path, remains)? {
                log::info!("repaired {}, which was not closed", path.display());
                return Ok(());
            }
            // A header alone holds no events. Anything longer is kept for a person to look at.
            match remains {
                Some(remains) if !recording::is_unused(&File::open(&path)?, HEADER_BYTES)? => {
                    fs::rename(&path, remains)
                }
                _ => fs::remove_file(&path),
            }
        });
        if let Err(error) = none_if(NotFound, mended) {
            log::warn!("cannot repair {}: {error}; it reads as far as it is whole", path.display());
        }
        self.measure(segment);
    }

    fn measure(&self, segment: Seq) {
        let size = |path| fs::metadata(path).map(|file| file.len());
        match size(self.path(segment)) {
            Ok(bytes) => self.set_size(segment, bytes + size(self.remains(segment)).unwrap_or(0)),
            Err(_) => self.segments.forget(&segment),
        }
    }

    fn names(&self) -> Vec<Seq> {
        self.segments.items().keys().copied().collect()
    }

    pub fn last_event(&self) -> Option<Event> {
        self.names().into_iter().rev().find_map(|segment| {
            let recording = self.recording(segment).ok()??;
            (0..recording.chunks()).rev().find_map(|chunk| recording.read(chunk).ok()?.pop())
        })
    }

    /// Returns `None` if it was deleted meanwhile, or is no recording. To a reader, both are a hole.
    pub fn recording(&self, segment: Seq) -> io::Result<Option<Recording>> {
        Ok(none_if(InvalidData, none_if(NotFound, Recording::open(&self.path(segment))))?.flatten())
    }

    /// The first position at or after `time`. If that is before the recording, a reader from
    /// [`Seq::FIRST`] finds out whether anything is missing.
    pub fn position_at(&self, time: MonoTime) -> io::Result<Seq> {
        let _unchanged = self.replacements.read();
        let begins_before = |extent: Extent| extent.first_time < time;
        let names = self.names();
        let found = last_where(names.len(), |index| {
            let Some(recording) = self.recording(names[index])? else { return Ok(None) };
            let mut extents = (0..recording.chunks()).map(|chunk| extent_of(&recording, chunk));
            Ok(extents.find_map(Result::transpose).transpose()?.map(begins_before))
        })?;
        let Some(segment) = found.map(|index| names[index]) else { return Ok(Seq::FIRST) };
        let Some(recording) = self.recording(segment)? else { return Ok(Seq::FIRST) };
        let chunk = chunk_where(&recording, begins_before)?;
        let events = last_sound(&recording, chunk)?.unwrap_or_default();
        let sound_until = events.last().map_or(segment, Event::end);
        if recording.listed_extent(chunk).is_some_and(|listed| listed.end > sound_until) {
            self.damaged.write().insert(segment);
        }
        let before = events.iter().take_while(|event| event.time < time).last();
        Ok(before.map(Event::end).or(events.first().map(|event| event.seq)).unwrap_or(segment))
    }

    /// Reads from the first sound chunk that has anything in `span` or after it. `spare` lends its
    /// allocation, and `bookmark` must have been used with no other selection.
    pub fn read_from(
        &self,
        span: Range<Seq>,
        selection: &Selection,
        bookmark: &mut Bookmark,
        mut spare: Vec<Event>,
    ) -> io::Result<Option<Found>> {
        let replacements = self.replacements.read();
        let marked = bookmark.place.take().filter(|_| bookmark.replacements == *replacements);
        let mut read_on = |mut place: Option<Place>| -> io::Result<Option<Found>> {
            while let Some(mut here) = place {
                if let Some(found) = here.read(&span, &mut spare)? {
                    *bookmark =
                        Bookmark { place: Some(OnDisk::new(here)), replacements: *replacements };
                    return Ok(Some(found));
                }
                place = self.first_readable(here.successor, selection)?;
            }
            Ok(None)
        };
        match read_on(marked.map(OnDisk::into_inner))? {
            Some(found) => Ok(Some(found)),
            None => read_on(self.find(span.start, selection)?),
        }
    }

    /// The time of the last recorded event before `cursor`.
    pub fn time_before(&self, cursor: Seq) -> io::Result<Option<MonoTime>> {
        let _unchanged = self.replacements.read();
        let Some(place) = self.find(Seq(cursor.0.saturating_sub(1)), &Selection::all())? else {
            return Ok(None);
        };
        let events = last_sound(&place.recording, place.chunk)?.unwrap_or_default();
        Ok(events.iter().rfind(|event| event.seq < cursor).map(|event| event.time))
    }

    fn find(&self, cursor: Seq, selection: &Selection) -> io::Result<Option<Place>> {
        let holder = self.segments.items().range(..=cursor).next_back().map(|(&first, _)| first);
        let segment = holder.or_else(|| self.segment_after(Bound::Unbounded));
        let Some(mut place) = self.first_readable(segment, selection)? else { return Ok(None) };
        place.chunk = chunk_where(&place.recording, |extent| extent.first <= cursor)?;
        Ok(Some(place))
    }

    fn segment_after(&self, bound: Bound<Seq>) -> Option<Seq> {
        self.segments.items().range((bound, Bound::Unbounded)).next().map(|(&first, _)| first)
    }

    fn first_readable(
        &self,
        mut from: Option<Seq>,
        selection: &Selection,
    ) -> io::Result<Option<Place>> {
        while let Some(segment) = from {
            // This is asked first, because a segment that has a successor has stopped growing.
            let successor = self.segment_after(Bound::Excluded(segment));
            if let Some(recording) = self.recording(segment)? {
                // A chunk of format 1 can have a hole inside, which only all its events show.
                let is_narrow = recording.has_columns() && !self.damaged.read().contains(&segment);
                let all = Selection::all();
                let plan = recording.plan(if is_narrow { selection } else { &all });
                return Ok(Some(Place { successor, recording, plan, is_narrow, chunk: 0 }));
            }
            from = successor;
        }
        Ok(None)
    }
}

/// Returns the events of a chunk, unless it is damaged or has none.
pub fn sound_chunk(recording: &Recording, chunk: usize) -> io::Result<Option<Vec<Event>>> {
    Ok(none_if(InvalidData, recording.read(chunk))?.filter(|events| !events.is_empty()))
}

/// The events of the last chunk up to `last` that is sound.
fn last_sound(recording: &Recording, last: usize) -> io::Result<Option<Vec<Event>>> {
    let mut chunks = (0..recording.chunks().min(last + 1)).rev();
    chunks.find_map(|chunk| sound_chunk(recording, chunk).transpose()).transpose()
}

fn extent_of(recording: &Recording, chunk: usize) -> io::Result<Option<Extent>> {
    if let Some(listed) = recording.listed_extent(chunk) {
        return Ok(Some(listed));
    }
    let events = sound_chunk(recording, chunk)?;
    Ok(events.map(|events| Extent::of(&events[0], &events[events.len() - 1])))
}

/// The last chunk that passes `test`, or the first chunk.
fn chunk_where(recording: &Recording, test: impl Fn(Extent) -> bool) -> io::Result<usize> {
    let found =
        last_where(recording.chunks(), |chunk| Ok(extent_of(recording, chunk)?.map(&test)))?;
    Ok(found.unwrap_or(0))
}

/// A binary search for the last index that passes `test`, which gives `None` for what is unreadable.
fn last_where(
    count: usize,
    test: impl Fn(usize) -> io::Result<Option<bool>>,
) -> io::Result<Option<usize>> {
    let (mut low, mut high, mut found) = (0, count, None);
    while low < high {
        let middle = low.midpoint(high);
        let mut readable = (middle..high).filter_map(|index| {
            test(index).transpose().map(|passes| passes.map(|passes| (index, passes)))
        });
        match readable.next().transpose()? {
            Some((index, true)) => (found, low) = (Some(index), index + 1),
            _ => high = middle,
        }
    }
    Ok(found)
}

/// A file that is missing and data that is damaged are both holes to a reader, and no errors.
pub fn none_if<T>(kind: ErrorKind, result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind() == kind { Ok(None) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_steps_over_what_is_unreadable() {
        for damaged in 0..1 << 7 {
            for passing in 0..=7 {
                let test = |index: usize| (damaged >> index & 1 == 0).then_some(index < passing);
                let expected = (0..7).rev().find(|&index| test(index) == Some(true));
                assert_eq!(last_where(7, |index| Ok(test(index))).unwrap(), expected);
            }
        }
    }
}
