//! Making room in the recording, at the cost of the resources that take the most of it.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use rigd_frames::Seq;

use super::rewrite::Rewrite;
use super::shares::Shares;
use crate::archive::{Archive, Segment};

/// A segment of less than this share of the usual size takes in what is left of the next one.
const SMALL: u64 = 8;

pub(super) struct Pruner {
    archive: Arc<Archive>,
    rig_name: String,
    /// A segment that has been rewritten has another size, and so is not found here.
    shares: BTreeMap<Segment, Shares>,
    rewrite: Option<Rewrite>,
}

impl Pruner {
    pub fn new(archive: Arc<Archive>, rig_name: &str) -> Self {
        Self { archive, rig_name: rig_name.to_owned(), shares: BTreeMap::new(), rewrite: None }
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
        let segments = &closed[last - usize::from(joins)..=last];
        self.rewrite = Some(Rewrite::thinning(&self.archive, segments, dropped, &self.rig_name)?);
        Ok(true)
    }

    /// Returns false if the rewrite has come out no smaller.
    fn go_on(&mut self, mut rewrite: Rewrite) -> io::Result<bool> {
        if !rewrite.step()? {
            return rewrite.finish(&self.archive);
        }
        self.rewrite = Some(rewrite);
        Ok(true)
    }
}
