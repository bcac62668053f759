//! The folder of segments. Each is named for its first position, so that finding one opens no file.

use std::fs::{self, File};
use std::io::ErrorKind::{InvalidData, NotFound};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use rigd_base::file::AtomicFile;
use rigd_frames::{Event, MonoTime, Seq};
use rigd_logfiles::recording::{self, Recording};

use crate::disk::OnDisk;
use crate::store::{self, Item, Store, Usage};

/// A segment that is no longer than this has only a header.
const HEADER_BYTES: u64 = 4096;

pub struct Archive {
    segments: Store<Segment>,
    /// How often segments have been replaced. A reader holds this, so as not to look for an event in
    /// one segment while it moves to another.
    replacements: RwLock<u64>,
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
    segment: Seq,
    recording: Recording,
    chunk: usize,
}

impl Archive {
    /// Lists the segments, and repairs those that a crash left torn. Other files are left alone.
    pub fn open(folder: PathBuf) -> Self {
        let archive = Self { segments: Store::new(folder), replacements: RwLock::default() };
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

    pub fn delete(&self, segment: &Segment) -> io::Result<()> {
        self.segments.delete(segment)
    }

    /// Puts `file` in the place of the first of some neighbouring segments, and deletes the others.
    pub fn replace(&self, segments: &[Segment], file: AtomicFile) -> io::Result<()> {
        let (first, bytes) = (segments[0].first, file.file().metadata()?.len());
        // Readers need not wait for this, which is the slow part of the commit.
        file.file().sync_all()?;
        let mut replacements = self.replacements.write();
        *replacements += 1;
        file.commit()?;
        self.set_size(first, bytes);
        none_if(NotFound, fs::remove_file(self.remains(first)))?;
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
                Some(remains) if fs::metadata(&path)?.len() > HEADER_BYTES => {
                    fs::rename(&path, remains)
                }
                _ => fs::remove_file(&path),
            }
        });
        if let Err(error) = none_if(NotFound, mended) {
            log::warn!("cannot repair {}: {error}; it reads as far as it is whole", path.display());
        }
        let size = |path| fs::metadata(path).map(|file| file.len());
        match size(path) {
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
        let is_before = |event: &Event| event.time < time;
        let names = self.names();
        let found = last_where(names.len(), |index| {
            let Some(recording) = self.recording(names[index])? else { return Ok(None) };
            Ok(next_sound(&recording, 0)?.map(|(_, events)| is_before(&events[0])))
        })?;
        let Some(recording) =
            found.map(|index| self.recording(names[index])).transpose()?.flatten()
        else {
            return Ok(Seq::FIRST);
        };
        let chunk = chunk_where(&recording, is_before)?;
        Ok(next_sound(&recording, chunk)?.map_or(Seq::FIRST, |(_, events)| {
            events
                .iter()
                .take_while(|event| is_before(event))
                .last()
                .map_or(events[0].seq, Event::end)
        }))
    }

    /// The first sound chunk that has anything at or after `cursor`.
    pub fn read_from(
        &self,
        cursor: Seq,
        bookmark: &mut Bookmark,
    ) -> io::Result<Option<Vec<Event>>> {
        let replacements = self.replacements.read();
        let marked = bookmark.place.take().filter(|_| bookmark.replacements == *replacements);
        let mut place = match marked {
            Some(place) => Some(place.into_inner()),
            None => self.find(cursor)?,
        };
        while let Some(mut here) = place {
            // This is asked before the rescan, because a segment that has a successor has stopped growing.
            let successor = self.segment_after(Bound::Excluded(here.segment));
            here.recording.rescan()?;
            while let Some((chunk, events)) = next_sound(&here.recording, here.chunk)? {
                here.chunk = chunk + 1;
                if events[events.len() - 1].end() > cursor {
                    *bookmark =
                        Bookmark { place: Some(OnDisk::new(here)), replacements: *replacements };
                    return Ok(Some(events));
                }
            }
            place = self.first_readable(successor)?;
        }
        Ok(None)
    }

    /// The time of the last recorded event before `cursor`.
    pub fn time_before(&self, cursor: Seq) -> io::Result<Option<MonoTime>> {
        let _unchanged = self.replacements.read();
        let Some(place) = self.find(Seq(cursor.0.saturating_sub(1)))? else { return Ok(None) };
        let events = next_sound(&place.recording, place.chunk)?.unwrap_or_default().1;
        Ok(events.iter().rfind(|event| event.seq < cursor).map(|event| event.time))
    }

    fn find(&self, cursor: Seq) -> io::Result<Option<Place>> {
        let holder = self.segments.items().range(..=cursor).next_back().map(|(&first, _)| first);
        let segment = holder.or_else(|| self.segment_after(Bound::Unbounded));
        let Some(mut place) = self.first_readable(segment)? else { return Ok(None) };
        place.chunk = chunk_where(&place.recording, |event| event.seq <= cursor)?;
        Ok(Some(place))
    }

    fn segment_after(&self, bound: Bound<Seq>) -> Option<Seq> {
        self.segments.items().range((bound, Bound::Unbounded)).next().map(|(&first, _)| first)
    }

    fn first_readable(&self, mut from: Option<Seq>) -> io::Result<Option<Place>> {
        while let Some(segment) = from {
            if let Some(recording) = self.recording(segment)? {
                return Ok(Some(Place { segment, recording, chunk: 0 }));
            }
            from = self.segment_after(Bound::Excluded(segment));
        }
        Ok(None)
    }
}

/// Returns the events of a chunk, unless it is damaged or has none.
pub fn sound_chunk(recording: &Recording, chunk: usize) -> io::Result<Option<Vec<Event>>> {
    Ok(none_if(InvalidData, recording.read(chunk))?.filter(|events| !events.is_empty()))
}

/// The first chunk from `first` on that is sound and has events, with its index.
fn next_sound(recording: &Recording, first: usize) -> io::Result<Option<(usize, Vec<Event>)>> {
    for chunk in first..recording.chunks() {
        if let Some(events) = sound_chunk(recording, chunk)? {
            return Ok(Some((chunk, events)));
        }
    }
    Ok(None)
}

/// The last chunk whose first event passes `test`, or the first chunk.
fn chunk_where(recording: &Recording, test: impl Fn(&Event) -> bool) -> io::Result<usize> {
    let found = last_where(recording.chunks(), |chunk| {
        Ok(sound_chunk(recording, chunk)?.map(|events| test(&events[0])))
    })?;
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
fn none_if<T>(kind: ErrorKind, result: io::Result<T>) -> io::Result<Option<T>> {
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
