//! The events of a span, as they come from a bench or from a log.

use std::time::Duration;

use rigd_api::moment::{Bounds, Exact, Moment};
use rigd_api::ops::LocatedSpan;
use rigd_api::stream::{Fired, Follow, Interval, Start};
use rigd_base::values::IdFilter;
use rigd_bench::past::{Log, Past};
use rigd_client::feed::{Feed, Trigger};
use rigd_frames::{Body, Event, Selection};
use rigd_judge::stretch::Stretch;
use rigd_judge::trigger::Detector;
use rigd_rigfile::condition::Condition;

use super::Source;
use crate::prelude::*;

const BATCH: usize = 4096;

type Logged<'a> = Box<dyn Iterator<Item = Result<Event, Failure>> + 'a>;

pub enum Events<'a> {
    Feed(Box<Feed>),
    Log { resources: Vec<Name>, events: Logged<'a> },
}

impl Source {
    /// Gives what `usual` asks for, as far as `bounds` do not say otherwise. With a `trigger`, that
    /// is where its condition is looked for, and the events are those of its window.
    /// Frames that are not among `ids` may be left out, unless there are none.
    pub async fn events(
        &self,
        bounds: Bounds,
        mut usual: Follow,
        ids: &[IdFilter],
        trigger: Option<Trigger>,
    ) -> Result<Events<'_>> {
        let bench = match self {
            Self::Bench(bench, _) => bench,
            Self::Log(log) => return of_log(log, bounds, usual.resources, trigger).await,
        };
        // Only a stream of the past can leave frames out, and that needs its end.
        let is_narrow =
            !ids.is_empty() && trigger.is_none() && usual.duration == Some(Duration::ZERO);
        if is_narrow && let Some(span) = self.locate_past(bounds).await? {
            let (usual, end) =
                (Follow { start: Start::Cursor(span.cursor), ..usual }, Some(span.end_cursor));
            return Ok(Events::Feed(Box::new(
                Feed::start_until(bench, usual, end, ids, None).await?,
            )));
        }
        let mut end = None;
        match self.asking(bounds)? {
            Bounds { from: None, to: None } => {}
            Bounds { from: None, to: Some(_) } => {
                return Err(Error::input("--to needs a start", "add --from or --since"));
            }
            Bounds { from: Some(Moment::Exact(Exact::Ago(span))), to: None } => {
                usual.start = Start::Since(span)
            }
            Bounds { from: Some(Moment::Exact(Exact::Cursor(cursor))), to: None } => {
                usual.start = Start::Cursor(cursor)
            }
            bounds => {
                let span = self.locate(bounds).await?;
                usual.start = Start::Cursor(span.cursor);
                let ahead = seconds_ahead(bounds, &span);
                if ahead > 0.0 {
                    usual.duration = usual.duration.or(Some(Duration::from_secs_f64(ahead)));
                } else if bounds.to.is_some() {
                    (usual.duration, end) = (Some(Duration::ZERO), Some(span.end_cursor));
                }
            }
        }
        Ok(Events::Feed(Box::new(Feed::start_until(bench, usual, end, ids, trigger).await?)))
    }

    /// Returns the span of `bounds`, if they give a start and do not reach into the future.
    pub async fn locate_past(&self, bounds: Bounds) -> Result<Option<LocatedSpan>> {
        if bounds.from.is_none() {
            return Ok(None);
        }
        let (bounds, span) = (self.asking(bounds)?, self.locate(bounds).await?);
        Ok(Some(span).filter(|span| seconds_ahead(bounds, span) <= 0.0))
    }
}

/// How far `bounds` reach beyond `span`, which ends at the present at the latest.
fn seconds_ahead(bounds: Bounds, span: &LocatedSpan) -> f64 {
    match bounds.to {
        Some(Moment::Exact(Exact::At(to))) => to.as_secs_f64() - span.to,
        _ => 0.0,
    }
}

async fn of_log(
    log: &Log,
    bounds: Bounds,
    named: Vec<Name>,
    trigger: Option<Trigger>,
) -> Result<Events<'_>> {
    let all = Vec::from_iter(log.rig.resources().map(|(name, _)| name.clone()));
    if let Some(name) = named.iter().find(|name| !all.contains(name)) {
        let remedy =
            format!("it has: {}", Vec::from_iter(all.iter().map(|name| &**name)).join(", "));
        let summary = format!("the log has no bus or port `{name}`");
        return Err(Failure::new(ErrorType::UnknownResource, summary, remedy).into());
    }
    let mut stretch = log.locate(bounds, None, &[]).await?;
    if let Some(trigger) = trigger {
        let window = first_window(log, stretch, trigger)?;
        let extent = log.extent(&[]).await?;
        let ago = |time| Some(Moment::Exact(Exact::Ago(extent.last.time.since(time))));
        let to = ago(window.to() + Duration::from_micros(1));
        stretch = log.locate(Bounds { from: ago(window.from()), to }, None, &[]).await?;
    }
    let events = Box::new(log.events(Selection::of(&named), stretch)?);
    Ok(Events::Log { resources: if named.is_empty() { all } else { named }, events })
}

fn first_window(log: &Log, stretch: Stretch, mut trigger: Trigger) -> Result<Interval> {
    let condition = Condition::parse(&trigger.condition, &log.rig)?;
    let mut events = log.events(condition.selection(), stretch)?;
    let (mut detector, mut firings) = (Detector::new(condition), Vec::new());
    detector.advance(stretch.from, &mut firings);
    while firings.is_empty() {
        let Some(event) = events.next().transpose()? else {
            detector.advance(stretch.to, &mut firings);
            detector.finish(&mut firings);
            break;
        };
        detector.see(&event, &mut firings);
        if matches!(event.body, Body::Gap(_)) {
            trigger.add_gaps(vec![event]);
        }
    }
    let firing = firings.into_iter().next().ok_or_else(|| trigger.never_fired())?;
    let window = Interval::around(firing.time, trigger.pre, trigger.post);
    (trigger.on_fired)(&Fired {
        on: firing.on,
        seq: firing.seq,
        wall_micros: firing.wall_offset.to_wall(firing.time).as_micros(),
        window,
        start: stretch.from.seq,
        left: Duration::ZERO,
        end: None,
    });
    Ok(window)
}

impl Events<'_> {
    pub fn resources(&self) -> &[Name] {
        match self {
            Self::Feed(feed) => feed.resources(),
            Self::Log { resources, .. } => resources,
        }
    }

    /// Gives the next events, which may be none, or `None` at the end. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        match self {
            Self::Feed(feed) => feed.next().await,
            Self::Log { events, .. } => {
                // Keys and signals get their turn.
                tokio::task::yield_now().await;
                let batch: Vec<Event> = events.take(BATCH).collect::<Result<_, _>>()?;
                Ok((!batch.is_empty()).then_some(batch))
            }
        }
    }
}
