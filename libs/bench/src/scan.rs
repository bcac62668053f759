//! What the reading tools share: where to start, what to select, waiting, and gaps.

mod between;
mod lead_in;
mod page;

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::stream::Start;
use rigd_api::view::GapView;
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_frames::{Body, Event, MonoTime, Name, Origin, Selection, Seq};
use rigd_judge::quiet::Quiet;
use rigd_judge::start::StartPoint;

pub use self::lead_in::lead_in;
pub use self::page::{DEFAULT_ITEMS, Page};
use crate::timeline::{EventReader, TimelineView};

/// A read stops at this many gaps, as it does at its limit of frames.
const MOST_GAPS: usize = 1000;

/// With neither `since` nor `cursor`, a read looks `back`, or only ahead if it waits.
pub fn start_of(since: Option<Span>, cursor: Option<Seq>, waits: bool, back: Duration) -> Start {
    match (since, cursor) {
        (_, Some(cursor)) => Start::Cursor(cursor),
        (Some(Span(since)), None) => Start::Since(since),
        (None, None) if waits => Start::Now,
        (None, None) => Start::Recent(back),
    }
}

/// Keeps a read that names no start from passing on what an earlier test has left.
pub fn within_test(start: Start, test: Option<StartPoint>, now: MonoTime) -> Start {
    match (start, test) {
        (Start::Recent(back), Some(test)) if now - back < test.time => Start::Cursor(test.cursor),
        _ => start,
    }
}

/// Why [`Scan::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    CaughtUp,
    /// The visitor or a limit ended it, and there is more.
    Early,
}

/// A visitor ends a scan by breaking with the cursor to go on from.
type Visitor<'a> = dyn FnMut(&Event) -> ControlFlow<Seq> + Send + 'a;

/// One call's walk along the timeline.
pub struct Scan<'a> {
    timeline: &'a dyn TimelineView,
    reader: Box<dyn EventReader + 'a>,
    /// An empty list selects all resources.
    resources: &'a [Name],
    /// What is selected, if the reader gives more than that.
    filter: Option<Selection>,
    end: Seq,
    /// All that happened up to this time lies before `end`.
    complete_until: MonoTime,
    /// The position after the last event that was visited or passed over.
    pub cursor: Seq,
    gaps: Vec<Event>,
    /// The gaps before `end` that were recorded only after it.
    pub later_gaps: Vec<Event>,
    /// When a device last sent bytes, among the events that were visited.
    last_text: MonoTime,
    deadline: Option<MonoTime>,
}

fn is_selected(resources: &[Name], event: &Event) -> bool {
    resources.is_empty() || resources.iter().any(|name| event.concerns(name))
}

impl<'a> Scan<'a> {
    /// A read that reaches back before the rig's first recording has lost nothing, and has no gap.
    pub async fn begin(
        timeline: &'a dyn TimelineView,
        resources: &'a [Name],
        start: Start,
        wait: Option<Span>,
    ) -> Result<Self, Failure> {
        let start = if let Start::Since(back) = start { Start::Recent(back) } else { start };
        Self::begin_for_verdict(timeline, resources, start, wait).await
    }

    /// A verdict cannot vouch for the time before the rig's first recording, so that is a gap.
    pub async fn begin_for_verdict(
        timeline: &'a dyn TimelineView,
        resources: &'a [Name],
        start: Start,
        wait: Option<Span>,
    ) -> Result<Self, Failure> {
        let now = timeline.now();
        // What begins now has no past for a source to answer for.
        let asked = if start == Start::Now { &[] } else { resources };
        let end = timeline.settle_sources(asked).await?;
        let reader = timeline.reader(start, end).await?;
        let scan = Self {
            timeline,
            filter: None,
            cursor: reader.cursor(),
            reader,
            resources,
            end,
            complete_until: now,
            gaps: Vec::new(),
            later_gaps: Vec::new(),
            last_text: MonoTime::MIN,
            deadline: wait.filter(|wait| !wait.0.is_zero()).map(|wait| now + wait.0),
        };
        Ok(scan.only(Selection::of(resources)))
    }

    /// Visits only these events of its resources. Others are not even unpacked.
    #[must_use]
    pub fn only(mut self, selection: Selection) -> Self {
        self.filter = (!self.reader.narrow(&selection)).then_some(selection);
        self
    }

    pub fn now(&self) -> MonoTime {
        self.timeline.now()
    }

    /// Once the scan has caught up, it has visited all that happened until this time.
    pub const fn complete_until(&self) -> MonoTime {
        self.complete_until
    }

    /// Shows `visit` each event up to the present. A scan that `visit` ends cannot be run again.
    pub async fn run(&mut self, visit: &mut Visitor<'_>) -> Result<Stop, Failure> {
        loop {
            if let Some(stop) = self.step(visit).await? {
                return Ok(stop);
            }
        }
    }

    /// As [`Self::run`], but for one batch of events. `None` says that there is more.
    pub async fn step(&mut self, visit: &mut Visitor<'_>) -> Result<Option<Stop>, Failure> {
        let Some(batch) = self.reader.next(self.end).await? else {
            self.cursor = self.cursor.max(self.reader.cursor());
            return Ok(Some(Stop::CaughtUp));
        };
        for event in batch {
            if self.gaps.len() == MOST_GAPS {
                return Ok(Some(Stop::Early));
            }
            if self.filter.as_ref().is_none_or(|selection| selection.selects(event)) {
                if let ControlFlow::Break(cursor) = visit(event) {
                    self.cursor = cursor;
                    return Ok(Some(Stop::Early));
                }
                match event.body {
                    Body::Gap(_) => self.gaps.push(event.clone()),
                    Body::Uart { origin: Origin::Device, .. } => self.last_text = event.time,
                    _ => {}
                }
            }
            // The gap before the recording is the one event that an empty timeline can give.
            if self.end > Seq::FIRST {
                self.cursor = event.end();
            }
        }
        Ok(None)
    }

    /// Waits for more to run over. Returns false once the time is up and all of it has been seen.
    pub async fn wait(&mut self) -> Result<bool, Failure> {
        let Some(deadline) = self.deadline else { return Ok(false) };
        let has_time = self.timeline.now() < deadline;
        if has_time && self.timeline.wait_for_event(self.end, deadline).await {
            self.end = self.timeline.end();
        } else {
            self.deadline = None;
            self.catch_up_with(self.resources).await?;
        }
        Ok(true)
    }

    /// Waits until the port may have fallen quiet, whatever the deadline, and takes in what came
    /// meanwhile. Returns false once it has been quiet. The scan must have caught up.
    pub async fn wait_for_quiet(&mut self, quiet: &mut Quiet) -> Result<bool, Failure> {
        quiet.hear(self.last_text);
        if quiet.due() <= self.complete_until {
            return Ok(false);
        }
        self.timeline.sleep_until(quiet.due()).await;
        self.catch_up_with(self.resources).await?;
        Ok(true)
    }

    /// Takes in all that has come by `time`, or sooner if there is an event.
    pub async fn catch_up_by(&mut self, time: MonoTime) -> Result<(), Failure> {
        self.timeline.wait_for_event(self.end, time).await;
        self.catch_up().await
    }

    /// Takes in all that has come by now.
    pub async fn catch_up(&mut self) -> Result<(), Failure> {
        self.catch_up_with(&[]).await
    }

    /// As [`Self::catch_up`], once each of `sources` has answered for the present.
    pub async fn catch_up_with(&mut self, sources: &[Name]) -> Result<(), Failure> {
        let now = self.timeline.now();
        self.end = self.timeline.settle_sources(sources).await?;
        self.complete_until = now;
        Ok(())
    }

    /// Runs and waits until `visit` has found something or the time is up.
    pub async fn collect<T: Send>(
        &mut self,
        found: &mut Vec<T>,
        mut visit: impl FnMut(&mut Vec<T>, &Event) -> ControlFlow<Seq> + Send,
    ) -> Result<Stop, Failure> {
        loop {
            let stop = self.run(&mut |event| visit(found, event)).await?;
            if stop == Stop::Early || !found.is_empty() || !self.wait().await? {
                return Ok(stop);
            }
        }
    }

    /// The gaps that were passed, and the outages that began earlier and have not ended.
    pub fn gaps(&self) -> Vec<GapView> {
        let was_seen = |outage: &Event| self.gaps.iter().any(|gap| gap.seq == outage.seq);
        let mut outages = self.timeline.open_gaps();
        outages.retain(|outage| is_selected(self.resources, outage) && !was_seen(outage));
        let was_passed = |gap: &&Event| gap.seq < self.cursor || gap.seq == Seq::FIRST;
        GapView::all_in(outages.iter().chain(&self.gaps).filter(was_passed).chain(&self.later_gaps))
    }
}
