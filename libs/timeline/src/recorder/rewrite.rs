//! Writing closed segments again, to thin them or to give them an index.
//!
//! The work comes in steps of one chunk, so that the recorder can do it between its syncs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::io;

use rigd_base::file::AtomicFile;
use rigd_frames::{Name, Selection};
use rigd_logfiles::recording::{ColumnWriter, Plan, Recording};

use crate::archive::{Archive, Segment, none_if};
use crate::thinning::{Thinner, is_marker};

/// The new file is synced in pieces, since one long sync would hold up those of the recorder.
const SYNC_BYTES: u64 = 1 << 20;

/// One or two neighbouring segments on their way to being one new segment.
pub(super) struct Rewrite {
    segments: Vec<Segment>,
    unread: VecDeque<(Recording, Plan)>,
    chunk: usize,
    /// There is none if all the events are to stay.
    thinner: Option<Thinner>,
    writer: ColumnWriter<File>,
    file: AtomicFile,
    synced: u64,
}

impl Rewrite {
    pub fn thinning(
        archive: &Archive,
        segments: &[Segment],
        dropped: BTreeSet<Name>,
        rig_name: &str,
    ) -> io::Result<Self> {
        let opened =
            segments.iter().filter_map(|segment| archive.recording(segment.first).transpose());
        let about = [("rig".to_owned(), rig_name.to_owned())].into();
        let rewrite = Self::new(archive, segments, opened.collect::<io::Result<_>>()?, about)?;
        Ok(Self { thinner: Some(Thinner::without(dropped)), ..rewrite })
    }

    /// Returns `None` if the segment has an index, or is no recording.
    pub fn indexing(archive: &Archive, segment: Segment) -> io::Result<Option<Self>> {
        let lacks_index = |recording: &Recording| recording.is_complete() && !recording.has_index();
        let Some(recording) = archive.recording(segment.first)?.filter(lacks_index) else {
            return Ok(None);
        };
        let about = recording.about()?;
        Self::new(archive, &[segment], vec![recording], about).map(Some)
    }

    fn new(
        archive: &Archive,
        segments: &[Segment],
        recordings: Vec<Recording>,
        about: BTreeMap<String, String>,
    ) -> io::Result<Self> {
        let file = AtomicFile::create(&archive.path(segments[0].first))?;
        let planned = |recording: Recording| {
            let plan = recording.plan(&Selection::all());
            (recording, plan)
        };
        Ok(Self {
            segments: segments.to_vec(),
            unread: recordings.into_iter().map(planned).collect(),
            chunk: 0,
            thinner: None,
            writer: ColumnWriter::new(file.file().try_clone()?, about)?,
            file,
            synced: 0,
        })
    }

    /// Copies one chunk. Returns false if none was left.
    pub fn step(&mut self) -> io::Result<bool> {
        let Some((recording, plan)) = self.unread.front() else { return Ok(false) };
        if self.chunk == recording.chunks() {
            self.unread.pop_front();
            self.chunk = 0;
            return Ok(true);
        }
        let mut events = Vec::new();
        let read = recording.read_into(self.chunk, plan, &mut events);
        let is_whole = none_if(io::ErrorKind::InvalidData, read)?
            .is_some_and(|extent| recording.is_all_of(self.chunk, extent));
        self.chunk += 1;
        match &mut self.thinner {
            Some(thinner) => self.writer.write_chunk(&thinner.add(events).unwrap_or_default())?,
            // What cannot be read is kept for a person to look at.
            None if !is_whole => return Err(io::Error::other("it has a damaged chunk")),
            None if events.iter().any(is_marker) => self.writer.write_chunk(&events)?,
            None => events.iter().try_for_each(|event| self.writer.write(event).map(drop))?,
        }
        let written = self.file.file().metadata()?.len();
        if written >= self.synced + SYNC_BYTES {
            self.file.file().sync_data()?;
            self.synced = written;
        }
        Ok(true)
    }

    /// Puts the new segment in place. Returns false, and does not, if thinning has gained nothing.
    pub fn finish(self, archive: &Archive) -> io::Result<bool> {
        let Self { segments, thinner, mut writer, file, .. } = self;
        let is_thinned = thinner.is_some();
        writer
            .write_chunk(&thinner.and_then(|mut thinner| thinner.finish()).unwrap_or_default())?;
        let bytes = writer.finish()?.metadata()?.len();
        if is_thinned {
            if bytes >= segments.iter().map(|segment| segment.bytes).sum() {
                return Ok(false);
            }
            archive.delete_remains(segments[0].first)?;
        }
        archive.replace(&segments, file)?;
        Ok(true)
    }
}
