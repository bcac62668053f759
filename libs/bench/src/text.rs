//! Reading a port's text up to a pattern, or up to a pause.

use std::ops::{ControlFlow, RangeInclusive};
use std::time::Duration;

use rigd_api::ops::{UartRead, UartText};
use rigd_api::view::{GapView, caveats};
use rigd_base::pattern::Pattern;
use rigd_base::text::{counted, shortened};
use rigd_base::values::Span;
use rigd_base::work::{off_thread, stoppable};
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::{MonoTime, Name, Seq};
use rigd_judge::quiet::{PAUSE, Quiet};
use rigd_judge::until::{Match, Received, text_in};

use crate::scan::{Scan, Stop};
use crate::timeline::TimelineView;

pub const DEFAULT_BYTES: usize = 16_384;
pub const DEFAULT_WAIT: Span = Span(Duration::from_secs(5));
/// A match that more bytes could change counts after this time, even if the port talks on.
const LONGEST_DOUBT: Duration = Duration::from_millis(500);
/// A shell echoes a command at once, and may take a while to answer it.
const END_OF_ANSWER: Duration = Duration::from_millis(250);

/// A pattern can be costly, and must not hold up other calls.
pub async fn compile(pattern: &str) -> Result<Pattern, Failure> {
    let pattern = pattern.to_owned();
    off_thread(move || Pattern::new("`until`", &pattern)).await
}

pub fn result_of(
    received: &Received,
    gaps: Vec<GapView>,
    truncated: bool,
    cursor: Seq,
) -> UartText {
    let bytes = received.bytes();
    UartText {
        summary: String::new(),
        text: String::from_utf8_lossy(bytes).into_owned(),
        hex: str::from_utf8(bytes).is_err().then(|| hex::encode(bytes)),
        matched_at: None,
        gaps,
        truncated,
        cursor,
    }
}

/// Gathers text until `pattern` has matched for certain. The error says why there is no match.
async fn search(
    scan: &mut Scan<'_>,
    mut received: Received,
    pattern: &Pattern,
    in_time: &RangeInclusive<MonoTime>,
) -> Result<(Received, Result<Match, Stop>), Failure> {
    let mut searched = 0;
    let mut found: Option<Match> = None;
    let mut quiet = None;
    loop {
        let stop = scan
            .step(&mut |event| {
                // Later bytes only settle a match that is in doubt.
                if in_time.contains(&event.time) || found.is_some() {
                    received.add(event, text_in(event));
                }
                ControlFlow::Continue(())
            })
            .await?;
        // The recording is searched in large steps, so that the overlap between them costs little.
        let new = received.bytes().len() - searched;
        if new >= limits::RESULT_BYTES || (new > 0 && stop.is_some()) {
            let pattern = pattern.clone();
            let searching = move || Ok((received.search(&pattern), received));
            (found, received) = stoppable("the search", searching).await?;
            if found.is_none() {
                received.keep_last(limits::RESULT_BYTES);
                quiet = None;
            }
            searched = received.bytes().len();
        }
        if let Some(certain) = found.filter(|found| !found.is_open_ended) {
            return Ok((received, Ok(certain)));
        }
        let Some(stop) = stop else { continue };
        let goes_on = match (stop, found) {
            (Stop::Early, _) => false,
            (Stop::CaughtUp, None) => scan.wait().await?,
            (Stop::CaughtUp, Some(_)) => {
                let quiet = quiet.get_or_insert(Quiet::after(scan.now()).at_most(LONGEST_DOUBT));
                scan.wait_for_quiet(quiet).await?
            }
        };
        if !goes_on {
            return Ok((received, found.ok_or(stop)));
        }
    }
}

/// Of `request`, only `wait` and `limit` count.
pub async fn read_until(
    mut scan: Scan<'_>,
    port: &Name,
    received: Received,
    request: &UartRead,
    pattern: &Pattern,
    in_time: RangeInclusive<MonoTime>,
) -> Result<UartText, Failure> {
    let (mut received, found) = search(&mut scan, received, pattern, &in_time).await?;
    let matched_at = found.map(|found| {
        let (cursor, time) = received.end_with(found);
        scan.cursor = cursor;
        time.as_secs_f64()
    });
    let is_silent = received.bytes().is_empty();
    received.keep_last(request.limit.unwrap_or(DEFAULT_BYTES));
    let result = result_of(&received, scan.gaps(), received.is_cut(), scan.cursor);
    let mut caveats = caveats(&result.gaps, false);
    if received.is_cut() {
        let shown = counted(received.bytes().len(), "byte");
        caveats += &format!("; only the last {shown} are shown");
    }
    let until = shortened(pattern.as_str(), 80);
    let (when, cause) = match matched_at {
        Ok(time) => {
            let summary = format!("{port} sent {until:?}{caveats}");
            return Ok(UartText { summary, matched_at: Some(time), ..result });
        }
        Err(Stop::Early) => (
            "before more gaps than one result holds".to_owned(),
            "call again with `cursor` to look further",
        ),
        Err(Stop::CaughtUp) => (
            format!("within {}", request.wait.unwrap_or(DEFAULT_WAIT)),
            if is_silent {
                "it sent nothing at all: check its power, the wiring and `baud`"
            } else {
                "it said something else: see `text`, and mind that `until` is a regular expression"
            },
        ),
    };
    let summary = format!("{port} did not send {until:?} {when}{caveats}");
    let failure = match result.gaps.is_empty() {
        true => Failure::new(ErrorType::Timeout, summary, cause),
        false => {
            Failure::new(ErrorType::Inconclusive, summary, "it may have come in a gap; see `gaps`")
        }
    };
    Err(failure.with_details(&result))
}

/// Reads until `port` has spoken and then paused, or else until `deadline`.
pub async fn read_until_pause(
    timeline: &dyn TimelineView,
    mut scan: Scan<'_>,
    port: &Name,
    deadline: MonoTime,
) -> Result<UartText, Failure> {
    let (mut received, mut due) = (Received::default(), deadline);
    loop {
        let stop = scan
            .run(&mut |event| {
                received.add(event, text_in(event));
                if !text_in(event).is_empty() {
                    due = deadline.min(event.time + END_OF_ANSWER);
                }
                ControlFlow::Continue(())
            })
            .await?;
        received.keep_last(DEFAULT_BYTES);
        if stop == Stop::Early || due <= scan.complete_until() {
            break;
        }
        timeline.sleep_until(due.min(timeline.now() + PAUSE)).await;
        scan.catch_up_with(std::slice::from_ref(port)).await?;
    }
    let result = result_of(&received, scan.gaps(), received.is_cut(), scan.cursor);
    let more = if received.is_cut() { "more than " } else { "" };
    let bytes = counted(received.bytes().len(), "byte");
    let summary = format!("{port} sent {more}{bytes}{}", caveats(&result.gaps, false));
    Ok(UartText { summary, ..result })
}
