//! The events of one capture, over as many connections as it takes.

mod trigger;

use std::ops::Range;
use std::time::{Duration, Instant};

use rigd_api::ops::{CaptureExport, RigStatus};
use rigd_api::stream::{Fired, Follow, Start};
use rigd_base::progress::{Progress, Reporter};
use rigd_base::values::{IdFilter, Span};
use rigd_base::{Backoff, ErrorType, Failure};
use rigd_frames::{Body, Event, MonoTime, Name, Seq};
use tokio::time::{sleep, timeout};

pub use self::trigger::Trigger;
use crate::{Bench, Connection, EventStream};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A feed of the past reports its progress once it has taken so long.
const LONG: Duration = Duration::from_millis(250);

pub struct Feed {
    bench: Bench,
    request: Follow,
    until: Option<Seq>,
    ids: Vec<IdFilter>,
    /// This is no earlier than the moment from which the daemon counted the request's duration.
    began: Instant,
    stream: EventStream,
    end: Option<End>,
    /// Until this has fired, there are no events, and the request says where and how long to look.
    trigger: Option<Trigger>,
    /// This is set once the trigger has fired.
    fired: Option<Fired>,
    /// The positions that were left when it first reported its progress.
    to_read: Option<Range<Seq>>,
}

impl Feed {
    pub async fn start(
        bench: &Bench,
        request: Follow,
        trigger: Option<Trigger>,
    ) -> Result<Self, Failure> {
        Self::start_until(bench, request, None, &[], trigger).await
    }

    /// With `until`, the request starts at a cursor, and stops short of that position in the past.
    /// It then has only the frames with `ids`, unless there are none.
    pub async fn start_until(
        bench: &Bench,
        request: Follow,
        until: Option<Seq>,
        ids: &[IdFilter],
        trigger: Option<Trigger>,
    ) -> Result<Self, Failure> {
        let stream =
            open(bench.connect().await?, trigger.as_ref(), request.clone(), until, ids).await?;
        let (bench, began) = (bench.clone(), Instant::now());
        Ok(Self {
            bench,
            request,
            until,
            ids: ids.to_vec(),
            began,
            stream,
            end: None,
            trigger,
            fired: None,
            to_read: None,
        })
    }

    pub fn resources(&self) -> &[Name] {
        &self.stream.resources
    }

    pub const fn cursor(&self) -> Seq {
        self.stream.cursor
    }

    /// Gives what [`EventStream::next`] gives.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        self.await_trigger().await?;
        self.report_progress().await?;
        let mut events = self.stream.next().await?;
        if let Some((events, fired)) = events.as_mut().zip(self.fired.as_ref()) {
            events.retain(|event| fired.window.covers(event));
        }
        if let Some((events, end)) = events.as_mut().zip(self.end.as_mut()) {
            events.retain(|event| end.admits(event));
        }
        Ok(events)
    }

    async fn report_progress(&mut self) -> Result<(), Failure> {
        let reporter = Reporter::current();
        let is_of_the_past = self.request.duration == Some(Duration::ZERO);
        if !(is_of_the_past && reporter.is_watched() && self.began.elapsed() > LONG) {
            return Ok(());
        }
        let cursor = self.cursor();
        let all = match (self.to_read.clone(), self.until) {
            (Some(all), _) => all,
            (None, Some(end)) => cursor..end,
            (None, None) => cursor..self.bench.call(&RigStatus {}).await?.cursor,
        };
        let [done, total] = [cursor, all.end].map(|seq| seq.0.saturating_sub(all.start.0));
        reporter.report(Progress { stage: "reading".to_owned(), done, total: Some(total) });
        self.to_read = Some(all);
        Ok(())
    }

    /// Turns into a feed of the trigger's window. If this is cancelled or fails after the firing,
    /// resuming completes it.
    async fn await_trigger(&mut self) -> Result<(), Failure> {
        let Some(trigger) = &mut self.trigger else { return Ok(()) };
        while let Some(gaps) = self.stream.next().await? {
            trigger.add_gaps(gaps);
        }
        let fired =
            self.stream.fired.take().filter(|fired| self.until.is_none_or(|end| fired.seq < end));
        let fired = fired.ok_or_else(|| trigger.never_fired())?;
        (trigger.on_fired)(&fired);
        self.request.duration = Some(fired.left);
        self.began = Instant::now();
        self.stream.cursor = fired.start;
        self.trigger = None;
        self.until = fired.end;
        self.fired = Some(fired);
        self.end = None;
        self.resume(None).await
    }

    /// Goes on from the cursor, but only as far as the present.
    pub async fn catch_up(&mut self) -> Result<(), Failure> {
        self.resume(Some(Duration::ZERO)).await
    }

    /// Tries for `limit` to go on from the cursor. It is safe to cancel.
    pub async fn reconnect(&mut self, lost: Failure, limit: Duration) -> Result<(), Failure> {
        let mut latest = None;
        let attempts = async {
            let mut backoff = Backoff::new(FIRST_PAUSE, LONGEST_PAUSE);
            loop {
                sleep(backoff.next_delay()).await;
                match self.resume(None).await {
                    Err(failure) if is_transient(&failure) => latest = Some(failure.summary),
                    outcome => return outcome,
                }
            }
        };
        let outcome = timeout(limit, attempts).await;
        outcome.unwrap_or_else(|_| {
            let why = latest.unwrap_or("no answer".into());
            Err(lost.or_cause(format!("gave up reconnecting after {}: {why}", Span(limit))))
        })
    }

    async fn resume(&mut self, at_most: Option<Duration>) -> Result<(), Failure> {
        let connection = self.bench.connect().await?;
        let left = self.request.duration.map(|all| all.saturating_sub(self.began.elapsed()));
        if left == Some(Duration::ZERO)
            && self.end.is_none()
            && self.fired.is_none()
            && self.until.is_none()
        {
            self.end = Some(self.find_end().await?);
        }
        let rest = self.part(Start::Cursor(self.cursor()), at_most.or(left));
        let stream = open(connection, self.trigger.as_ref(), rest, self.until, &self.ids).await?;
        if stream.timeline != self.stream.timeline {
            return Err(Failure::new(
                ErrorType::HistoryReplaced,
                "rigd is back with another history, so the capture cannot go on without a hole",
                "its state folder was replaced, or the link now leads to another bench",
            ));
        }
        self.stream = stream;
        Ok(())
    }

    /// The time ran out while we were away. A stream cannot be told to stop in the past, but one
    /// that is told to begin there says which position that is.
    async fn find_end(&mut self) -> Result<End, Failure> {
        let connection = self.bench.connect().await?;
        let ago = self.began.elapsed().saturating_sub(self.request.duration.unwrap_or_default());
        let stream = connection.follow(self.part(Start::Since(ago), Some(Duration::ZERO))).await?;
        Ok(End { cursor: stream.cursor, time: MonoTime::MAX })
    }

    fn part(&self, start: Start, duration: Option<Duration>) -> Follow {
        Follow { resources: self.request.resources.clone(), start, duration }
    }
}

async fn open(
    connection: Connection,
    trigger: Option<&Trigger>,
    follow: Follow,
    until: Option<Seq>,
    ids: &[IdFilter],
) -> Result<EventStream, Failure> {
    match (trigger, follow.start, until) {
        (Some(trigger), ..) => connection.watch(trigger.watch(follow)).await,
        (None, Start::Cursor(cursor), Some(end)) => {
            let (cursor, resources) = (Some(cursor.min(end)), follow.resources);
            connection
                .export(&CaptureExport {
                    cursor,
                    end_cursor: until,
                    resources,
                    ids: ids.to_vec(),
                    ..Default::default()
                })
                .await
        }
        (None, ..) => connection.follow(follow).await,
    }
}

/// Says whether trying again could help.
pub const fn is_transient(failure: &Failure) -> bool {
    matches!(
        failure.error_type,
        ErrorType::TunnelDropped
            | ErrorType::SshFailed
            | ErrorType::DaemonUnreachable
            | ErrorType::TooManyClients
    )
}

/// This says where a capture was to stop.
struct End {
    cursor: Seq,
    /// This is the time of the first event at or after `cursor`, once that has come.
    time: MonoTime,
}

impl End {
    fn admits(&mut self, event: &Event) -> bool {
        if event.seq < self.cursor {
            return true;
        }
        self.time = self.time.min(event.time);
        // A gap is often recorded later than it began.
        matches!(&event.body, Body::Gap(gap) if gap.from < self.time)
    }
}

#[cfg(test)]
mod tests {
    use rigd_frames::{Gap, GapCause, Origin, WallOffset};

    use super::*;

    #[test]
    fn past_the_end_only_a_gap_that_began_before_it_counts() {
        let text = || Body::Uart { bytes: vec![0], origin: Origin::Device };
        let gap = |from| {
            let from = MonoTime::from_micros(from);
            Body::Gap(Gap { cause: GapCause::Unplugged, from, to: None, lost: None })
        };
        let mut end = End { cursor: Seq(10), time: MonoTime::MAX };
        let admitted =
            [(9, text()), (10, text()), (11, gap(9)), (12, gap(11))].map(|(at, body)| {
                end.admits(&Event {
                    seq: Seq(at),
                    time: MonoTime::from_micros(at.try_into().unwrap()),
                    wall_offset: WallOffset::default(),
                    resource: Name::rig(),
                    body,
                })
            });
        assert_eq!(admitted, [true, false, true, false]);
    }
}
