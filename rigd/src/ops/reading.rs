//! What the reading tools share: where to start, waiting, the limit on scanning, and gaps.

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::view::GapView;
pub use rigd_api::view::caveats;
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::{Body, Event, Name, Seq};
use rigd_timeline::{Query, Reader, StartAt, Timeline};
use tokio::time::Instant;

use crate::gate::trial;

pub const DEFAULT_ITEMS: usize = 200;
/// A read stops at this many gaps, as it does at its limit of frames.
const MOST_GAPS: usize = 1000;

/// With neither `since` nor `cursor`, a read looks `back`, or only ahead if it waits.
pub fn start_of(since: Option<Span>, cursor: Option<Seq>, waits: bool, back: Duration) -> StartAt {
    match (since, cursor) {
        (_, Some(cursor)) => StartAt::Cursor(cursor),
        (Some(Span(since)), None) => StartAt::Ago(since),
        (None, None) if waits => StartAt::Now,
        (None, None) => StartAt::Ago(back),
    }
}

/// Why [`Scan::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    CaughtUp,
    /// The visitor or a limit ended it, and there is more.
    Early,
}

/// One call's walk along the timeline.
pub struct Scan<'a> {
    timeline: &'a Timeline,
    reader: Reader<'a>,
    /// Empty means all.
    resources: &'a [Name],
    end: Seq,
    /// The position after the last event that was visited.
    pub cursor: Seq,
    scanned: usize,
    gaps: Vec<Event>,
    deadline: Option<Instant>,
}

impl<'a> Scan<'a> {
    pub async fn begin(
        timeline: &'a Timeline,
        resources: &'a [Name],
        start: StartAt,
        wait: Option<Span>,
    ) -> Result<Self, Failure> {
        let deadline = wait.filter(|wait| !wait.0.is_zero()).map(|wait| Instant::now() + wait.0);
        let end = timeline.settle().await?;
        let reader = timeline.reader(Query::new(start, end), trial::reader_lens()).await?;
        let cursor = reader.cursor();
        Ok(Self {
            timeline,
            reader,
            resources,
            end,
            cursor,
            scanned: 0,
            gaps: Vec::new(),
            deadline,
        })
    }

    fn concerns(&self, event: &Event) -> bool {
        self.resources.is_empty() || self.resources.iter().any(|name| event.concerns(name))
    }

    /// Shows `visit` each event up to the present. To stop, it breaks with the cursor to go on
    /// from; the scan cannot be run again after that.
    pub async fn run(
        &mut self,
        mut visit: impl FnMut(&Event) -> ControlFlow<Seq>,
    ) -> Result<Stop, Failure> {
        loop {
            if let Some(stop) = self.step(&mut visit).await? {
                return Ok(stop);
            }
        }
    }

    /// As [`Self::run`], but for one batch of events. `None` says that there is more.
    pub async fn step(
        &mut self,
        mut visit: impl FnMut(&Event) -> ControlFlow<Seq>,
    ) -> Result<Option<Stop>, Failure> {
        let Some(batch) = self.reader.next(self.end).await? else {
            return Ok(Some(Stop::CaughtUp));
        };
        for event in batch.iter() {
            if self.scanned == limits::SCAN_EVENTS || self.gaps.len() == MOST_GAPS {
                return Ok(Some(Stop::Early));
            }
            self.scanned += 1;
            if self.concerns(event) {
                if let ControlFlow::Break(cursor) = visit(event) {
                    self.cursor = cursor;
                    return Ok(Some(Stop::Early));
                }
                if matches!(event.body, Body::Gap(_)) {
                    self.gaps.push(event.clone());
                }
            }
            self.cursor = event.end();
        }
        Ok(None)
    }

    /// Waits for more to run over. Returns false once the time is up and all of it has been seen.
    pub async fn wait(&mut self) -> Result<bool, Failure> {
        let Some(deadline) = self.deadline else { return Ok(false) };
        // Only history counts against the limit: the bus sets the pace of what comes live.
        self.scanned = 0;
        let grown = self.timeline.grown_past(self.end);
        if Instant::now() < deadline && tokio::time::timeout_at(deadline, grown).await.is_ok() {
            self.end = self.timeline.end();
        } else {
            self.deadline = None;
            self.end = self.timeline.settle().await?;
        }
        Ok(true)
    }

    /// Lets `pause` go by, whatever the deadline, and takes in what came meanwhile.
    pub async fn linger(&mut self, pause: Duration) -> Result<(), Failure> {
        tokio::time::sleep(pause).await;
        self.end = self.timeline.settle().await?;
        Ok(())
    }

    /// Takes in all that has come by now.
    pub async fn catch_up(&mut self) -> Result<(), Failure> {
        self.scanned = 0;
        self.end = self.timeline.settle().await?;
        Ok(())
    }

    /// Runs and waits until `visit` has found something or the time is up.
    pub async fn collect<T>(
        &mut self,
        found: &mut Vec<T>,
        mut visit: impl FnMut(&mut Vec<T>, &Event) -> ControlFlow<Seq>,
    ) -> Result<Stop, Failure> {
        loop {
            let stop = self.run(|event| visit(found, event)).await?;
            if stop == Stop::Early || !found.is_empty() || !self.wait().await? {
                return Ok(stop);
            }
        }
    }

    /// The gaps that were passed, and the outages that began earlier and have not ended.
    pub fn gaps(&self) -> Vec<GapView> {
        let seen = |open: &Event| self.gaps.iter().any(|gap| gap.seq == open.seq);
        let mut open = self.timeline.open_gaps();
        open.retain(|open| self.concerns(open) && open.seq < self.cursor && !seen(open));
        GapView::all_in(open.iter().chain(self.gaps.iter().filter(|gap| gap.seq < self.cursor)))
    }
}
