//! A stretch of the timeline, with the gaps that touch it wherever they were recorded.

use std::time::Duration;

use rigd_api::ops::CaptureExport;
use rigd_base::Failure;
use rigd_frames::{Body, Event, MonoTime, Name, Selection, Seq};
use rigd_timeline::{Query, Reader, StartAt, Timeline};

use crate::hw::Setup;

pub const LOOK_BACK: Duration = Duration::from_secs(10);
/// A loss that is no outage is noticed within this time.
const NOTICED_WITHIN: Duration = Duration::from_secs(2);
/// So many events after the end are looked at. After that, only gaps are looked for.
const MOST_BEYOND: usize = 100_000;

pub struct History<'a> {
    timeline: &'a Timeline,
    reader: Reader<'a>,
    pub start: Seq,
    pub end: Seq,
    present: Seq,
    /// The time at `end`, unless that is the present.
    end_time: Option<MonoTime>,
    earlier_gaps: Vec<Event>,
    /// The resources that have not shown since the end that they were being recorded. An outage
    /// that spans the whole stretch is recorded only after it.
    in_doubt: Vec<Name>,
    scanned_beyond: usize,
    done: bool,
}

impl<'a> History<'a> {
    pub async fn open(
        timeline: &'a Timeline,
        setup: &Setup,
        request: &CaptureExport,
    ) -> Result<Self, Failure> {
        let mut in_doubt = request.resources.clone();
        in_doubt.iter().try_for_each(|name| setup.kind_of(name).map(drop))?;
        if in_doubt.is_empty() {
            in_doubt.extend(setup.file.resources().map(|(name, _)| name.clone()));
        }
        let now = timeline.clock.now();
        let present = timeline.settle_sources(&in_doubt).await?;
        let end_time = request.end.map(|ago| now - ago.0);
        let end = match (request.end_cursor, end_time) {
            (Some(end), _) => timeline.check_cursor(end)?,
            (None, Some(time)) => timeline.position_at(time, present).await?,
            (None, None) => present,
        };
        let end_time = match end_time {
            Some(time) => Some(time),
            None => {
                let mut after =
                    timeline.reader(Query::new(StartAt::Cursor(end), end), None).await?;
                after.next(present).await?.map(|batch| batch[0].time)
            }
        };
        let start = match (request.cursor, request.since) {
            (Some(cursor), _) => StartAt::Cursor(cursor),
            (None, Some(since)) => StartAt::Time(now - since.0),
            (None, None) if request.end_cursor.is_none() => {
                StartAt::Time(end_time.unwrap_or(now) - LOOK_BACK)
            }
            (None, None) => {
                let summary = "`end_cursor` needs a start";
                return Err(Failure::invalid_argument(summary, "add `cursor` or `since`"));
            }
        };
        let reader = timeline
            .reader(Query::new(start, present).selecting(request.selection()), None)
            .await?;
        let start = reader.cursor();
        if start > end && (request.end.is_some() || request.end_cursor.is_some()) {
            return Err(Failure::invalid_argument(
                format!("the end, at position {end}, is before the start, at {start}"),
                "start earlier, or end later",
            ));
        }
        let mut earlier_gaps = timeline.open_gaps();
        earlier_gaps.retain(|gap| gap.seq < start);
        Ok(Self {
            timeline,
            reader,
            start,
            end: end.max(start),
            present: present.max(end),
            end_time,
            earlier_gaps,
            in_doubt,
            scanned_beyond: 0,
            done: false,
        })
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        if self.done {
            return Ok(None);
        }
        let mut events = std::mem::take(&mut self.earlier_gaps);
        let limit = if self.in_doubt.is_empty() { self.end } else { self.present };
        if self.scanned_beyond >= MOST_BEYOND {
            self.reader.narrow(Selection::of(&self.in_doubt).kinds(&[]));
            self.scanned_beyond = 0;
        }
        let stride = limit.min(self.reader.cursor().advanced(Reader::STRIDE));
        let Some(batch) = self.reader.next(stride).await? else {
            if (stride..limit).contains(&self.reader.cursor()) {
                return Ok(Some(events));
            }
            self.done = true;
            // Where looking on stopped short of the present, memory still knows the latest gaps.
            let unread = self.reader.cursor()..self.present;
            let mut latest: Vec<Event> = self.timeline.memory().lock().gaps().cloned().collect();
            latest.retain(|gap| unread.contains(&gap.seq) && self.began_in_time(gap));
            latest.sort_by_key(|gap| gap.seq);
            events.extend(latest);
            return Ok(Some(events));
        };
        for event in batch.iter() {
            if event.seq < self.end {
                let mut event = event.clone();
                if let Body::Uart { bytes, .. } = &mut event.body {
                    bytes.truncate(usize::try_from(self.end.0 - event.seq.0).unwrap_or(usize::MAX));
                }
                events.push(event);
                continue;
            }
            self.scanned_beyond += 1;
            let end_time = self.end_time.unwrap_or(event.time);
            if self.began_in_time(event) {
                events.push(event.clone());
            } else if event.time > end_time + NOTICED_WITHIN
                && matches!(event.body, Body::Can { .. } | Body::Uart { .. })
            {
                self.in_doubt.retain(|name| *name != event.resource);
            }
        }
        Ok(Some(events))
    }

    fn began_in_time(&self, event: &Event) -> bool {
        matches!(&event.body, Body::Gap(gap) if self.end_time.is_some_and(|end| gap.from < end))
    }
}
