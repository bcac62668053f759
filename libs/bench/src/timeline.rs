//! A bench's clock and timeline, as one call sees them.

use std::ops::ControlFlow;

use async_trait::async_trait;
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_frames::{Event, MonoTime, Name, Selection, Seq, WallOffset};

#[async_trait]
pub trait TimelineView: Sync {
    fn now(&self) -> MonoTime;

    /// The time of the bench's latest start.
    fn started(&self) -> MonoTime;

    fn wall_offset(&self) -> WallOffset;

    /// The position that the next event will get. Events that have happened may still be missing.
    fn end(&self) -> Seq;

    /// Waits until all that has happened by now is on the timeline, and returns its end.
    async fn settle(&self) -> Result<Seq, Failure>;

    /// As [`Self::settle`], and each of `sources` has also answered for the present or has a gap.
    /// A verdict needs this, since a bridge or a probe hands its data over only when it is asked.
    async fn settle_sources(&self, _sources: &[Name]) -> Result<Seq, Failure> {
        self.settle().await
    }

    /// Has the restbus put on the timeline what it has failed to send up to now.
    async fn report_lost_sends(&self) {}

    /// Whether this helper process has been started and has not ended. A simulation has none.
    fn is_running(&self, _process: &Name) -> bool {
        false
    }

    /// Waits for an event at or after `cursor`. Returns false if `deadline` comes first.
    async fn wait_for_event(&self, cursor: Seq, deadline: MonoTime) -> bool;

    async fn sleep_until(&self, time: MonoTime) {
        self.wait_for_event(Seq(u64::MAX), time).await;
    }

    /// The opening events of the outages that have not ended.
    fn open_gaps(&self) -> Vec<Event>;

    /// The position of the first event at or after `time`, or `latest` if that is earlier.
    async fn position_at(&self, time: MonoTime, latest: Seq) -> Result<Seq, Failure>;

    /// `present` is the position that stands for now.
    async fn reader(
        &self,
        start: Start,
        present: Seq,
    ) -> Result<Box<dyn EventReader + '_>, Failure>;
}

/// Gives events in order. Whatever is no longer kept shows as a gap.
#[async_trait]
pub trait EventReader: Send {
    /// The position up to which it has read.
    fn cursor(&self) -> Seq;

    /// Asks for no more than `selection`. Returns whether it will indeed give nothing else.
    fn narrow(&mut self, _selection: &Selection) -> bool {
        false
    }

    /// The next events before `end`, of which there is at least one, or else `None`.
    async fn next(&mut self, end: Seq) -> Result<Option<&[Event]>, Failure>;
}

/// Shows `visit` the events from `cursor` up to the present. Returns whether it broke off.
pub async fn visit_from(
    timeline: &dyn TimelineView,
    cursor: Seq,
    visit: &mut (dyn FnMut(&Event) -> ControlFlow<()> + Send),
) -> Result<bool, Failure> {
    let end = timeline.settle().await?;
    let mut reader = timeline.reader(Start::Cursor(cursor), end).await?;
    while let Some(batch) = reader.next(end).await? {
        if batch.iter().try_for_each(&mut *visit).is_break() {
            return Ok(true);
        }
    }
    Ok(false)
}
