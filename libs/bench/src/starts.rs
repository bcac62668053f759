//! Finding on the timeline where judging begins.

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::moment::{Bounds, Moment};
use rigd_api::ops::{Expect, ExpectKind};
use rigd_base::pattern::Pattern;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{MonoTime, Name, Seq};
use rigd_judge::expect::Expectation;
use rigd_judge::recurrence::{self, Recurrence};
use rigd_judge::start::{StartPoint, StimulusSearch};
use rigd_judge::stretch::Stretch;
use rigd_judge::until::text_before;

use crate::bench::Bench;
use crate::past::{Past, Recorded};
use crate::timeline::visit_from;

/// Outside a test, a stimulus that is older than this is taken to be done with.
pub const RECENT: Duration = Duration::from_secs(10);

/// Where an expectation begins that is asked now.
pub async fn of_expectation(
    bench: &dyn Bench,
    request: &Expect,
    expectation: &Expectation,
) -> Result<StartPoint, Failure> {
    let start = asked_or_anchored(bench, request, expectation).await?;
    if bench.anchors().unseen_restart_at(start.cursor).is_some() {
        for subject in expectation.subjects() {
            let Some(typed) = subject.pattern() else { continue };
            let pattern = Pattern::new("`pattern`", typed)?;
            check_text_is_new(bench, start.cursor, &subject.resource, &pattern).await?;
        }
    }
    Ok(start)
}

async fn asked_or_anchored(
    bench: &dyn Bench,
    request: &Expect,
    expectation: &Expectation,
) -> Result<StartPoint, Failure> {
    let (end, now) = (bench.end(), bench.now());
    if let Some(cursor) = request.cursor {
        return at_cursor(bench, cursor).await;
    } else if let Some(Span(since)) = request.since {
        let cursor = bench.position_at(now - since, bench.settle().await?).await?;
        return Ok(StartPoint::at(cursor, now - since));
    } else if let Some(from) = request.from {
        return at_moment(bench, from).await;
    }
    let Some(anchor) = bench.anchors().anchor_of(expectation, now) else {
        return Ok(StartPoint::at(end, now));
    };
    let exact = refined(bench, anchor).await?;
    let forbids_text = expectation.kind() == ExpectKind::Never
        && expectation.first_deadline().is_none()
        && expectation.subject().pattern().is_some();
    Ok(expectation.start_from(if forbids_text { anchor } else { exact }, now))
}

async fn at_moment(bench: &dyn Bench, from: Moment) -> Result<StartPoint, Failure> {
    let recorded = Recorded(bench);
    let Stretch { from, asked_from, .. } =
        recorded.locate(Bounds { from: Some(from), to: None }, None, &[]).await?;
    if asked_from.is_some() {
        let summary =
            format!("cannot judge, since nothing was recorded before {}", recorded.in_words(from));
        return Err(Failure::new(ErrorType::Inconclusive, summary, "start later"));
    }
    Ok(StartPoint::at(from.seq, from.time))
}

/// Where judging from a cursor that a caller names begins.
pub async fn at_cursor(bench: &dyn Bench, cursor: Seq) -> Result<StartPoint, Failure> {
    search(bench, cursor, bench.anchors().at_cursor(cursor)).await
}

/// Gives the start of a driving call the time of its own frame, bytes or change.
pub async fn refined(bench: &dyn Bench, start: StartPoint) -> Result<StartPoint, Failure> {
    match bench.anchors().is_of_a_call(start) {
        true => search(bench, start.cursor, Some(start)).await,
        false => Ok(start),
    }
}

async fn search(
    bench: &dyn Bench,
    cursor: Seq,
    known: Option<StartPoint>,
) -> Result<StartPoint, Failure> {
    let mut search = StimulusSearch::new(cursor, known, bench.now());
    visit_from(bench, cursor, &mut |event| search.observe(event)).await?;
    Ok(search.start())
}

/// The byte that `port` sent just before `cursor` and its time, unless a stimulus lies between.
pub async fn byte_before(
    bench: &dyn Bench,
    port: &Name,
    cursor: Seq,
) -> Result<Option<(u8, MonoTime)>, Failure> {
    let mut found = None;
    if bench.anchors().latest_stimulus().is_some_and(|stimulus| stimulus.cursor < cursor) {
        visit_from(bench, Seq(cursor.0 - 1), &mut |event| {
            let last = text_before(event, cursor).last().filter(|_| event.resource == *port);
            found = last.map(|&byte| (byte, event.time));
            ControlFlow::Break(())
        })
        .await?;
    }
    Ok(found)
}

/// Fails if a match of `pattern` after `cursor` may be from before the restart that began there.
pub async fn check_text_is_new(
    bench: &dyn Bench,
    cursor: Seq,
    port: &Name,
    pattern: &Pattern,
) -> Result<(), Failure> {
    let Some(command) = bench.anchors().unseen_restart_at(cursor) else { return Ok(()) };
    let first = bench.position_at(command - recurrence::LOOK_BACK, cursor).await?;
    let mut recurrence = Recurrence::new(port.clone(), pattern.clone());
    visit_from(bench, first, &mut |event| {
        if event.seq >= cursor {
            return ControlFlow::Break(());
        }
        recurrence.observe(event);
        ControlFlow::Continue(())
    })
    .await?;
    recurrence.check(command)
}
