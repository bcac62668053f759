//! A scan whose ends are given as times.

use std::time::Duration;

use rigd_api::moment::Bounds;
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_frames::Name;
use rigd_judge::stretch::Stretch;

use super::{MOST_GAPS, Scan};
use crate::past::{Past, Recorded};
use crate::timeline::TimelineView;

impl<'a> Scan<'a> {
    /// As [`Self::begin`] from `usual`, unless there are `bounds`.
    pub async fn between(
        timeline: &'a dyn TimelineView,
        resources: &'a [Name],
        bounds: Bounds,
        usual: Start,
        wait: Option<Span>,
    ) -> Result<Self, Failure> {
        if bounds == Bounds::default() {
            return Self::begin(timeline, resources, usual, wait).await;
        }
        let back = if let Start::Recent(back) = usual { Some(back) } else { None };
        let stretch = Recorded(timeline).locate(bounds, back, resources).await?;
        match bounds.to {
            Some(_) => Self::over(timeline, resources, &stretch).await,
            None => Self::begin(timeline, resources, Start::Cursor(stretch.from.seq), wait).await,
        }
    }

    pub async fn over(
        timeline: &'a dyn TimelineView,
        resources: &'a [Name],
        stretch: &Stretch,
    ) -> Result<Self, Failure> {
        let mut later_gaps = Recorded(timeline).gaps(resources, stretch.to, Duration::ZERO).await?;
        later_gaps.retain(|gap| gap.seq >= stretch.to.seq && stretch.has_gap(gap));
        later_gaps.truncate(MOST_GAPS);
        let scan = Self::begin(timeline, resources, Start::Cursor(stretch.from.seq), None).await?;
        Ok(Self { end: stretch.to.seq, later_gaps, ..scan })
    }
}
