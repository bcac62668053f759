//! What a recording and a log have in common, and finding a span of time in either.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::moment::{Bounds, Exact};
use rigd_api::ops::{BusLink, LocatedSpan};
use rigd_api::view::GapView;
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_frames::{Event, Name, Selection, WallTime};
use rigd_judge::stretch::{Place, Stretch};
use rigd_logfiles::Zone;
use rigd_rigfile::RigFile;

const MOST_GAPS: usize = 1000;

pub type Visitor<'a> = dyn FnMut(&Event) -> ControlFlow<()> + Send + 'a;

/// All that there is to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub first: Place,
    /// This is the present, or the end of a log.
    pub last: Place,
    /// Whether there was more before `first`, which is no longer kept.
    pub is_pruned: bool,
    pub is_live: bool,
}

#[async_trait]
pub trait Past: Sync {
    /// The zone in which a time of day is meant.
    fn zone(&self) -> Zone;

    /// It waits until `resources` have answered for the present.
    async fn extent(&self, resources: &[Name]) -> Result<Extent, Failure>;

    /// The time of the result may lie outside `extent`, and its position does not.
    async fn place(&self, moment: Exact, extent: &Extent) -> Result<Place, Failure>;

    /// At least the gaps of `resources` that reach `lead` before `from` or later, wherever they
    /// were recorded. A [`Self::read`] can meet [more](rigd_judge::stretch::keep_further_gap).
    async fn gaps(
        &self,
        resources: &[Name],
        from: Place,
        lead: Duration,
    ) -> Result<Vec<Event>, Failure>;

    /// Shows `visit` the selected events of `stretch`, and at least those of `lead` before it.
    async fn read(
        &self,
        selection: Selection,
        stretch: &Stretch,
        lead: Duration,
        visit: &mut Visitor<'_>,
    ) -> Result<(), Failure>;

    /// With no `from`, it begins the `usual` time before its end, or else with all there is.
    async fn locate(
        &self,
        bounds: Bounds,
        usual: Option<Duration>,
        resources: &[Name],
    ) -> Result<Stretch, Failure> {
        let extent @ Extent { first, last, .. } = self.extent(resources).await?;
        let earliest = if extent.is_live { WallTime::default() } else { first.wall_time() };
        let (from, to) = bounds.exact(earliest..=last.wall_time(), &self.zone())?;
        let to = match to {
            None | Some(Exact::Ago(Duration::ZERO)) => last,
            Some(to) => Some(self.place(to, &extent).await?)
                .filter(|to| to.time <= last.time)
                .unwrap_or(last),
        };
        let usual = usual.map(|usual| Exact::Ago(last.time.since(to.time) + usual));
        let asked = match from.or(usual) {
            Some(from) => self.place(from, &extent).await?,
            None => first,
        };
        // What has been pruned is a gap to whoever asks for its time.
        let has_lost = extent.is_pruned && asked.time < first.time && bounds != Bounds::default();
        let ending =
            if extent.is_live { "is still to come" } else { "is after the end of the log" };
        if asked.time > last.time {
            let summary = format!("the start, at {}, {ending}", self.in_words(asked));
            return Err(Failure::invalid_argument(
                summary,
                format!("start before {}", self.in_words(last)),
            ));
        } else if bounds.to.is_some() && to.time <= first.time && !has_lost {
            let summary = format!("there is nothing from before {}", self.in_words(first));
            return Err(Failure::invalid_argument(summary, "check the day and the time zone"));
        } else if from.is_some() && (asked.time > to.time || asked.seq > to.seq) {
            return Err(Bounds::reversed());
        }
        let is_early = asked.time < first.time && !has_lost;
        let start = if is_early { first } else { asked };
        Ok(Stretch {
            from: start,
            to,
            asked_from: (is_early && from.is_some()).then(|| asked.wall_time()),
        })
    }

    /// The date and the time of day, or else the seconds of a log that counts from its start.
    fn in_words(&self, place: Place) -> String {
        self.zone().in_words(place.wall_time(), "%F %T")
    }

    fn span_in_words(&self, stretch: &Stretch) -> String {
        let length = Span(Duration::from_millis(stretch.length().as_millis() as u64));
        let note =
            if stretch.asked_from.is_some() { ", before which nothing was recorded" } else { "" };
        format!("{length} from {}{note}", self.in_words(stretch.from))
    }

    async fn locate_span(&self, bounds: Bounds) -> Result<LocatedSpan, Failure> {
        let stretch @ Stretch { from, to, .. } = self.locate(bounds, None, &[]).await?;
        Ok(LocatedSpan {
            summary: self.span_in_words(&stretch),
            from: from.timestamp(),
            to: to.timestamp(),
            cursor: from.seq,
            end_cursor: to.seq,
        })
    }
}

/// A past, with what is known about its buses.
pub struct Source<'a> {
    pub past: &'a dyn Past,
    pub rig: &'a RigFile,
    /// A log has none.
    pub links: BTreeMap<Name, BusLink>,
}

/// Those of `gaps` that lie in `stretch`, as a result lists them.
pub fn listed(gaps: &[Event], stretch: &Stretch) -> Vec<GapView> {
    GapView::all_in(gaps.iter().filter(|gap| stretch.has_gap(gap)).take(MOST_GAPS))
}
