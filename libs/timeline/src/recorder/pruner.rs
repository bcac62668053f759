//! Making room in the recording, at the cost of the resources that take the most of it.
//!
//! The work comes in steps of about one chunk, so that the recorder can do it between its syncs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;

use rigd_base::file::AtomicFile;
use rigd_frames::{Name, Seq};
use rigd_logfiles::recording::{Recording, Writer};

use super::shares::Shares;
use crate::archive::{Archive, Segment, sound_chunk};
use crate::thinning::Thinner;

/// A segment of less than this share of the usual size takes in what is left of the next one.
const SMALL: u64 = 8;

pub(super) struct Pruner {
    archive: Arc<Archive>,
    about: BTreeMap<String, String>,
    /// A segment that has been rewritten has another size, and so is not found here.
    shares: BTreeMap<Segment, Shares>,
    rewrite: Option<Rewrite>,
}

/// One or two neighbouring segments on their way to being one thinned segment.
struct Rewrite {
    segments: Vec<Segment>,
    unread: VecDeque<Recording>,
    chunk: usize,
    thinner: Thinner,
    writer: Writer<BufWriter<File>>,
    file: AtomicFile,
}

impl Pruner {
    pub fn new(archive: Arc<Archive>, rig_name: &str) -> Self {
        let about = [("rig".to_owned(), rig_name.to_owned())].into();
        Self { archive, about, shares: BTreeMap::new(), rewrite: None }
    }

    /// Drops the work that is under way, whose segments may be about to change.
    pub fn start_over(&mut self) {
        self.rewrite = None;
    }

    /// Does a little towards making room, and returns false if nothing can go. The segment that is
    /// `open` is left alone. A segment usually has `segment_bytes`.
    pub fn step(&mut self, open: Option<Seq>, segment_bytes: u64) -> io::Result<bool> {
        let mut closed = self.archive.segments();
        closed.retain(|segment| Some(segment.first) != open);
        let Some(oldest) = closed.first() else { return Ok(false) };
        let went_on = match self.rewrite.take() {
            Some(rewrite) => self.go_on(rewrite),
            None => self.begin(&closed, segment_bytes),
        };
        // On a full disk nothing can be rewritten until something has been deleted.
        let warn = |error: &io::Error| log::warn!("cannot thin the recording: {error}");
        if !went_on.inspect_err(warn).unwrap_or(false) {
            self.archive.delete(oldest)?;
        }
        Ok(true)
    }

    /// Returns false if thinning would not help.
    fn begin(&mut self, closed: &[Segment], segment_bytes: u64) -> io::Result<bool> {
        self.shares.retain(|segment, _| closed.binary_search(segment).is_ok());
        if let Some(segment) = closed.iter().find(|segment| !self.shares.contains_key(segment)) {
            match self.archive.recording(segment.first)? {
                Some(recording) => {
                    self.shares.insert(*segment, Shares::of(&recording, segment.bytes)?);
                }
                None => self.archive.delete(segment)?,
            }
            return Ok(true);
        }
        let mut total = Shares::default();
        self.shares.values().for_each(|shares| total.add(shares));
        let Some(dropped) = total.over_their_share() else { return Ok(false) };
        let Some(last) = self.shares.values().position(|shares| shares.is_much_of(&dropped)) else {
            return Ok(false);
        };
        let joins = last > 0 && closed[last - 1].bytes < segment_bytes / SMALL;
        self.rewrite = Some(self.rewrite_of(&closed[last - usize::from(joins)..=last], dropped)?);
        Ok(true)
    }

    fn rewrite_of(&self, segments: &[Segment], dropped: BTreeSet<Name>) -> io::Result<Rewrite> {
        let opened =
            segments.iter().filter_map(|segment| self.archive.recording(segment.first).transpose());
        let file = AtomicFile::create(&self.archive.path(segments[0].first))?;
        Ok(Rewrite {
            segments: segments.to_vec(),
            unread: opened.collect::<io::Result<_>>()?,
            chunk: 0,
            thinner: Thinner::without(dropped),
            writer: Writer::new(BufWriter::new(file.file().try_clone()?), self.about.clone())?,
            file,
        })
    }

    /// Returns false if the rewrite has come out no smaller.
    fn go_on(&mut self, mut rewrite: Rewrite) -> io::Result<bool> {
        let Some(recording) = rewrite.unread.front() else { return self.finish(rewrite) };
        if rewrite.chunk == recording.chunks() {
            rewrite.unread.pop_front();
            rewrite.chunk = 0;
        } else {
            let events = sound_chunk(recording, rewrite.chunk)?.unwrap_or_default();
            rewrite.chunk += 1;
            if let Some(block) = rewrite.thinner.add(events) {
                rewrite.writer.write_chunk(&block)?;
            }
        }
        self.rewrite = Some(rewrite);
        Ok(true)
    }

    fn finish(&self, rewrite: Rewrite) -> io::Result<bool> {
        let Rewrite { segments, mut thinner, mut writer, file, .. } = rewrite;
        writer.write_chunk(&thinner.finish().unwrap_or_default())?;
        writer.finish()?;
        let is_smaller =
            file.file().metadata()?.len() < segments.iter().map(|segment| segment.bytes).sum();
        if is_smaller {
            self.archive.replace(&segments, file)?;
        }
        Ok(is_smaller)
    }
}
