//! The folder of segments. Each is named for its first position, so that finding one opens no file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rigd_frames::{Event, MonoTime, Seq};
use rigd_logfiles::recording::{self, Recording};

pub struct Archive {
    folder: PathBuf,
    /// The size of each segment, by its first position.
    segments: Mutex<BTreeMap<Seq, u64>>,
}

/// Where a reader got to, so that reading on needs no search.
#[derive(Default)]
pub struct Bookmark(Option<Place>);

struct Place {
    segment: Seq,
    recording: Recording,
    chunk: usize,
}

impl Archive {
    /// Lists the segments, and repairs those that a crash left torn. Other files are left alone.
    pub fn open(folder: PathBuf) -> Self {
        let archive = Self { folder, segments: Mutex::default() };
        for entry in fs::read_dir(&archive.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let first = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok()).map(Seq);
            if let Some(first) = first.filter(|&first| archive.path(first) == path) {
                archive.mend(first, Some(&archive.remains(first)));
            }
        }
        archive
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, segment: Seq) -> PathBuf {
        self.folder.join(format!("{:016}.mcap", segment.0))
    }

    /// What repair cut off a segment. It goes when the segment does.
    fn remains(&self, segment: Seq) -> PathBuf {
        self.path(segment).with_extension("torn")
    }

    /// The number of segments, and their bytes.
    pub fn size(&self) -> (usize, u64) {
        let segments = self.segments.lock();
        (segments.len(), segments.values().sum())
    }

    pub(super) fn begin_segment(&self, first: Seq) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.path(first))?;
        self.segments.lock().insert(first, 0);
        File::open(&self.folder)?.sync_all()?;
        Ok(file)
    }

    pub(super) fn set_newest_size(&self, bytes: u64) {
        if let Some(mut newest) = self.segments.lock().last_entry() {
            newest.insert(bytes);
        }
    }

    /// Deletes the oldest segments until the rest fit in `bytes`.
    pub(super) fn shrink_to(&self, bytes: u64, newest_is_open: bool) -> io::Result<()> {
        loop {
            let (count, total) = self.size();
            if total <= bytes || count <= usize::from(newest_is_open) {
                return Ok(());
            }
            let Some((oldest, _)) = self.segments.lock().pop_first() else { return Ok(()) };
            for path in [self.remains(oldest), self.path(oldest)] {
                missing_as_none(fs::remove_file(path))?;
            }
        }
    }

    /// After a failed write: makes the newest segment whole, and returns the last event on disk.
    pub(super) fn mend_newest(&self) -> Option<Event> {
        let newest = *self.segments.lock().last_key_value()?.0;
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
                Some(remains) if fs::metadata(&path)?.len() > 4096 => fs::rename(&path, remains),
                _ => fs::remove_file(&path),
            }
        });
        if let Err(error) = missing_as_none(mended) {
            log::warn!("cannot repair {}: {error}; it reads as far as it is whole", path.display());
        }
        let size = |path| fs::metadata(path).map(|file| file.len());
        match size(path) {
            Ok(bytes) => {
                let bytes = bytes + size(self.remains(segment)).unwrap_or(0);
                self.segments.lock().insert(segment, bytes)
            }
            Err(_) => self.segments.lock().remove(&segment),
        };
    }

    fn names(&self) -> Vec<Seq> {
        self.segments.lock().keys().copied().collect()
    }

    pub fn last_event(&self) -> Option<Event> {
        self.names().into_iter().rev().find_map(|segment| {
            let recording = self.recording(segment).ok()??;
            (0..recording.chunks()).rev().find_map(|chunk| recording.read(chunk).ok()?.pop())
        })
    }

    /// `None` if it was deleted meanwhile, or is no recording: to a reader, both are a hole.
    fn recording(&self, segment: Seq) -> io::Result<Option<Recording>> {
        Ok(damage_as_none(missing_as_none(Recording::open(&self.path(segment))))?.flatten())
    }

    /// The first position at or after `time`. If that is before the recording, a reader from
    /// [`Seq::FIRST`] finds out whether anything is missing.
    pub fn position_at(&self, time: MonoTime) -> io::Result<Seq> {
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
            let later = events.iter().find(|event| !is_before(event));
            later.map_or(events[events.len() - 1].end(), |event| event.seq)
        }))
    }

    /// The first sound chunk that has anything at or after `cursor`.
    pub fn read_from(
        &self,
        cursor: Seq,
        bookmark: &mut Bookmark,
    ) -> io::Result<Option<Vec<Event>>> {
        let mut place = match bookmark.0.take() {
            Some(place) => Some(place),
            None => self.find(cursor)?,
        };
        while let Some(mut here) = place {
            // Asked first: a segment that has a successor has stopped growing.
            let successor = self.segment_after(Bound::Excluded(here.segment));
            here.recording.rescan()?;
            while let Some((chunk, events)) = next_sound(&here.recording, here.chunk)? {
                here.chunk = chunk + 1;
                if events[events.len() - 1].end() > cursor {
                    bookmark.0 = Some(here);
                    return Ok(Some(events));
                }
            }
            place = self.first_readable(successor)?;
        }
        Ok(None)
    }

    /// The time of the last recorded event before `cursor`.
    pub fn time_before(&self, cursor: Seq) -> io::Result<Option<MonoTime>> {
        let Some(place) = self.find(Seq(cursor.0.saturating_sub(1)))? else { return Ok(None) };
        let events = next_sound(&place.recording, place.chunk)?.unwrap_or_default().1;
        Ok(events.iter().rfind(|event| event.seq < cursor).map(|event| event.time))
    }

    fn find(&self, cursor: Seq) -> io::Result<Option<Place>> {
        let holder = self.segments.lock().range(..=cursor).next_back().map(|(&first, _)| first);
        let segment = holder.or_else(|| self.segment_after(Bound::Unbounded));
        let Some(mut place) = self.first_readable(segment)? else { return Ok(None) };
        place.chunk = chunk_where(&place.recording, |event| event.seq <= cursor)?;
        Ok(Some(place))
    }

    fn segment_after(&self, bound: Bound<Seq>) -> Option<Seq> {
        self.segments.lock().range((bound, Bound::Unbounded)).next().map(|(&first, _)| first)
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

/// The first chunk from `first` on that is sound and has events, with its index.
fn next_sound(recording: &Recording, first: usize) -> io::Result<Option<(usize, Vec<Event>)>> {
    for chunk in first..recording.chunks() {
        if let Some(events) = damage_as_none(recording.read(chunk))?.filter(|all| !all.is_empty()) {
            return Ok(Some((chunk, events)));
        }
    }
    Ok(None)
}

/// The last chunk whose first event passes `test`, or the first chunk.
fn chunk_where(recording: &Recording, test: impl Fn(&Event) -> bool) -> io::Result<usize> {
    let found = last_where(recording.chunks(), |chunk| {
        Ok(damage_as_none(recording.read(chunk))?.and_then(|events| events.first().map(&test)))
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

fn none_if<T>(kind: ErrorKind, result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind() == kind { Ok(None) } else { Err(error) })
}

fn missing_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    none_if(ErrorKind::NotFound, result)
}

fn damage_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    none_if(ErrorKind::InvalidData, result)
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
