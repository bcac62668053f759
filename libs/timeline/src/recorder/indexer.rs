//! Giving an index to the segments that lack one: those of format 1, those that a crash left open,
//! and those whose index is damaged.

use std::io;
use std::sync::Arc;

use rigd_frames::Seq;

use super::rewrite::Rewrite;
use crate::archive::{Archive, Segment};

pub(super) struct Indexer {
    archive: Arc<Archive>,
    /// The segments that have not been looked at. The newest come first, as they are read the most.
    unchecked: Vec<Seq>,
    current: Option<(Segment, Rewrite)>,
    indexed: usize,
}

impl Indexer {
    pub fn new(archive: Arc<Archive>) -> Self {
        let unchecked = archive.segments().iter().map(|segment| segment.first).collect();
        Self { archive, unchecked, current: None, indexed: 0 }
    }

    /// Has a segment looked at that was closed without an index.
    pub fn check(&mut self, segment: Seq) {
        self.unchecked.push(segment);
    }

    /// Does a little, and returns false if nothing is left. The segment that is `open` is left alone.
    pub fn step(&mut self, open: Option<Seq>) -> bool {
        let next = self.current.as_ref().map(|(segment, _)| segment.first);
        let Some(first) = next.or_else(|| self.unchecked.pop()) else {
            if self.indexed > 0 {
                log::info!("indexed the recording; segments written again: {}", self.indexed);
                self.indexed = 0;
            }
            return false;
        };
        let now = self.archive.segment(first).filter(|_| open != Some(first));
        if let Err(error) = self.go_on(first, now) {
            let path = self.archive.path(first);
            log::warn!("cannot index {}: {error}; it reads as before", path.display());
        }
        true
    }

    fn go_on(&mut self, first: Seq, now: Option<Segment>) -> io::Result<()> {
        match (self.current.take(), now) {
            (_, None) => {}
            (None, Some(now)) => {
                self.current = Rewrite::indexing(&self.archive, now)?.map(|rewrite| (now, rewrite));
            }
            // It was thinned meanwhile.
            (Some((segment, _)), Some(now)) if segment != now => self.check(first),
            (Some((segment, mut rewrite)), Some(_)) => {
                if rewrite.step()? {
                    self.current = Some((segment, rewrite));
                } else {
                    self.indexed += usize::from(rewrite.finish(&self.archive)?);
                }
            }
        }
        Ok(())
    }
}
