//! `uart_read`.

use std::ops::RangeInclusive;

use rigd_api::ops::{UartRead, UartText};
use rigd_api::view::{GapView, unfinished_character};
use rigd_base::pattern::Pattern;
use rigd_base::text::shortened;
use rigd_bench::starts;
use rigd_frames::{MonoTime, WallTime};
use rigd_judge::quiet::Quiet;
use rigd_judge::until::{Match, Received, text_in};

use super::prelude::*;

const LOOK_BACK: Duration = Duration::from_secs(10);
const DEFAULT_BYTES: usize = 16_384;
const DEFAULT_WAIT: Span = Span(Duration::from_secs(5));
/// A match that more bytes could change counts after this time, even if the port talks on.
const LONGEST_DOUBT: Duration = Duration::from_millis(500);

impl Answer for UartRead {
    async fn answer(&self, call: &Call<'_>) -> Result<UartText, Failure> {
        let port = call.setup.port(&self.port)?;
        let (timeline, ports) = (LiveBench::reading(call), std::slice::from_ref(&self.port));
        let (now, anchors) = (timeline.now(), call.anchors);
        let start = scan::start_of(self.since, self.cursor, false, LOOK_BACK);
        let Some(until) = &self.until else {
            let start = scan::within_test(start, anchors.test_start(), now);
            return read_some(Scan::begin(&timeline, ports, start, self.wait).await?, self).await;
        };
        let (pattern, wait) = (compile(until).await?, self.wait.unwrap_or(DEFAULT_WAIT));
        // Otherwise the prompt from before a command would pass for its answer.
        let is_open = matches!(start, Start::Recent(_));
        let own = anchors.unread_text(&self.port, LOOK_BACK, now).filter(|_| is_open);
        let is_after_own =
            |cursor| own.is_none_or(|own| anchors.test_start().is_none() && own.cursor < cursor);
        let written = port.last_driven.lock().filter(|&(cursor, time)| {
            is_open && now.since(time) < LOOK_BACK && is_after_own(cursor)
        });
        let start = written
            .map(|(cursor, _)| cursor)
            .or(own.map(|own| own.cursor))
            .map_or(start, Start::Cursor);
        let mut received = Received::default();
        if let Start::Cursor(cursor) = start {
            if written.is_none() {
                let before = starts::byte_before(&timeline, &self.port, cursor).await?;
                received = Received::after(before);
            }
            starts::check_text_is_new(&timeline, cursor, &self.port, &pattern).await?;
        }
        // A client that has paused has used up so much of its time.
        let deadline = own.map_or(now, |own| own.counts_from) + wait.0;
        let in_time = own.map_or(MonoTime::MIN, |own| own.time)..=deadline;
        let scan = Scan::begin(&timeline, ports, start, Some(Span(deadline.since(now)))).await?;
        match (read_until(scan, received, self, &pattern, in_time).await, own) {
            (Ok(read), _) => {
                anchors.read_text(&self.port, read.cursor);
                Ok(read)
            }
            (Err(failure), Some(own)) if own.counts_from < now => {
                Err(anchors.explain_pause(own.counts_from, failure))
            }
            (Err(failure), _) => Err(failure),
        }
    }
}

/// A pattern can be costly, and must not hold up other calls.
pub(super) async fn compile(pattern: &str) -> Result<Pattern, Failure> {
    let pattern = pattern.to_owned();
    off_thread(move || Pattern::new("`until`", &pattern)).await
}

fn result_of(received: &Received, gaps: Vec<GapView>, truncated: bool, cursor: Seq) -> UartText {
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

async fn read_some(mut scan: Scan<'_>, request: &UartRead) -> Result<UartText, Failure> {
    let limit = request.limit.unwrap_or(DEFAULT_BYTES);
    let mut received = Received::default();
    let truncated = loop {
        let stop = scan
            .run(&mut |event| {
                let bytes = text_in(event);
                let fitting = bytes.len().min(limit - received.bytes().len());
                received.add(event, &bytes[..fitting]);
                if fitting < bytes.len() {
                    return ControlFlow::Break(event.seq.advanced(fitting as u64));
                }
                ControlFlow::Continue(())
            })
            .await?;
        let has_text = received.bytes().len() > unfinished_character(received.bytes());
        if stop == Stop::Early || has_text || !scan.wait().await? {
            break stop == Stop::Early;
        }
    };
    let gaps = scan.gaps();
    let cursor = received.hold_back_unfinished(truncated, WallTime::now()).unwrap_or(scan.cursor);
    let found = match received.bytes().len() {
        0 => "nothing".to_owned(),
        count => counted(count, "byte"),
    };
    let summary = format!("{found} from {}{}", request.port, caveats(&gaps, truncated));
    Ok(UartText { summary, ..result_of(&received, gaps, truncated, cursor) })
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
            (found, received) = rigd_base::work::stoppable("the search", searching).await?;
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

async fn read_until(
    mut scan: Scan<'_>,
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
    let (port, until) = (&request.port, shortened(pattern.as_str(), 80));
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
