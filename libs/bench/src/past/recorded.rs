//! The past of a bench.

use std::ops::ControlFlow;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::moment::Exact;
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_frames::stored::Schema;
use rigd_frames::{Body, Event, GapCause, MonoTime, Name, Selection, Seq, WallTime};
use rigd_judge::stretch::{Place, Stretch, keep_gap};
use rigd_logfiles::Zone;

use super::source::{Extent, Past, Visitor};
use crate::timeline::TimelineView;

pub struct Recorded<'a>(pub &'a dyn TimelineView);

impl Recorded<'_> {
    async fn event_at(&self, cursor: Seq, end: Seq) -> Result<Option<Event>, Failure> {
        let mut reader = self.0.reader(Start::Cursor(cursor), end).await?;
        Ok(reader.next(end).await?.map(|batch| batch[0].clone()))
    }

    async fn place_at(&self, time: MonoTime, last: Place) -> Result<Place, Failure> {
        let seq = self.0.position_at(time, last.seq).await?;
        let event = self.event_at(seq, last.seq).await?;
        Ok(Place { seq, time, wall_offset: event.map_or(last.wall_offset, |it| it.wall_offset) })
    }

    /// Where the wall clock last showed `wall`, or else where it was stepped over that time.
    async fn place_showing(&self, wall: WallTime, extent: &Extent) -> Result<Place, Failure> {
        let Extent { first, last, .. } = *extent;
        let guess = self.place_at(last.wall_offset.to_mono(wall), last).await?;
        if guess.wall_time() == wall && guess.time <= last.time {
            return Ok(guess);
        }
        // The offset changes at a step of the clock, and at the gap with which the daemon starts.
        let mut changes = vec![Place { time: MonoTime::MIN, ..first }];
        let mut note = |event: &Event| {
            if changes.last().is_some_and(|latest| latest.wall_offset != event.wall_offset) {
                changes.push(Place::of(event));
            }
            ControlFlow::Continue(())
        };
        let (steps, all) = (
            Selection::all().kinds(&[Schema::Clock]),
            Stretch { from: first, to: last, asked_from: None },
        );
        self.read(steps, &all, Duration::ZERO, &mut note).await?;
        let ends = changes.iter().skip(1).chain([&last]);
        let reaching = changes.iter().zip(ends).filter_map(|(change, end)| {
            let time = change.wall_offset.to_mono(wall);
            (time < end.time)
                .then_some((time >= change.time, Place { time: time.max(change.time), ..*change }))
        });
        let reaching = Vec::from_iter(reaching);
        let Some(&(_, place)) =
            reaching.iter().rfind(|(has_shown, _)| *has_shown).or(reaching.first())
        else {
            return Ok(Place { time: last.wall_offset.to_mono(wall), ..last });
        };
        Ok(Place { seq: self.0.position_at(place.time, last.seq).await?, ..place })
    }
}

#[async_trait]
impl Past for Recorded<'_> {
    fn zone(&self) -> Zone {
        Zone::local()
    }

    async fn extent(&self, resources: &[Name]) -> Result<Extent, Failure> {
        let (time, wall_offset) = (self.0.now(), self.0.wall_offset());
        let last = Place { seq: self.0.settle_sources(resources).await?, time, wall_offset };
        let event = self.event_at(Seq::FIRST, last.seq).await?;
        let is_pruned = event.as_ref().is_some_and(
            |event| matches!(event.body, Body::Gap(gap) if gap.cause == GapCause::NotKept),
        );
        let first = event.as_ref().map_or(last, Place::of);
        let time = if is_pruned { first.time } else { first.time.min(self.0.started()) };
        let first = Place { seq: Seq::FIRST, time, ..first };
        Ok(Extent { first, last, is_pruned, is_live: true })
    }

    async fn place(&self, moment: Exact, extent: &Extent) -> Result<Place, Failure> {
        let last = extent.last;
        match moment {
            Exact::Ago(span) => self.place_at(last.time - span, last).await,
            Exact::At(wall) => self.place_showing(wall, extent).await,
            Exact::Cursor(seq) => {
                let event = self.event_at(seq, last.seq).await?;
                let mut place = event.as_ref().map_or(last, Place::of);
                // Such a gap stands for all the positions and all the time before it.
                if let Some(Event { body: Body::Gap(gap), .. }) = event
                    && matches!(gap.cause, GapCause::NotKept | GapCause::DaemonDown)
                {
                    place.time = gap.from;
                }
                Ok(Place { seq: seq.min(last.seq), time: place.time.min(last.time), ..place })
            }
        }
    }

    async fn gaps(
        &self,
        resources: &[Name],
        from: Place,
        lead: Duration,
    ) -> Result<Vec<Event>, Failure> {
        // An outage is recorded when it ends, which may be at any time up to the present.
        let selection = Selection::of(resources).kinds(&[]);
        let mut gaps = self.0.open_gaps();
        gaps.retain(|outage| selection.selects(outage));
        let onwards = Stretch { from, to: Place { seq: self.0.end(), ..from }, asked_from: None };
        let mut keep = |event: &Event| {
            keep_gap(&mut gaps, event);
            ControlFlow::Continue(())
        };
        self.read(selection, &onwards, lead, &mut keep).await?;
        Ok(gaps)
    }

    async fn read(
        &self,
        selection: Selection,
        Stretch { from, to, .. }: &Stretch,
        lead: Duration,
        visit: &mut Visitor<'_>,
    ) -> Result<(), Failure> {
        let start = self.0.position_at(from.time - lead, from.seq).await?;
        let mut reader = self.0.reader(Start::Cursor(start), to.seq).await?;
        let is_narrow = reader.narrow(&selection);
        while let Some(batch) = reader.next(to.seq).await? {
            let mut selected = batch.iter().filter(|event| is_narrow || selection.selects(event));
            if selected.try_for_each(&mut *visit).is_break() {
                break;
            }
        }
        Ok(())
    }
}
