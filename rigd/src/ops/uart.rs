use std::ops::ControlFlow;
use std::time::Duration;

use regex::bytes::Regex;
use rigd_api::ops::{UartRead, UartText, UartWrite, UartWritten};
use rigd_api::view::{GapView, unfinished_character};
use rigd_base::text::{counted, shortened};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::{Body, Event, Origin, Seq, WallTime};
use rigd_timeline::StartAt;
use tokio::time::{Instant, sleep};

use super::handler::{Answer, Call};
use super::reading::{self, Scan, Stop};
use crate::control::Control;
use crate::gate::Permit;
use crate::hw::Setup;

const LOOK_BACK: Duration = Duration::from_secs(10);
const DEFAULT_BYTES: usize = 16_384;
const DEFAULT_WAIT: Span = Span(Duration::from_secs(5));
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(2);
/// How long the rest of a character is waited for.
const CHARACTER_PATIENCE: Duration = Duration::from_secs(5);
/// A match that more bytes could change counts once the port has been quiet for this long, or has
/// talked on for that many such pauses.
const QUIET: Duration = Duration::from_millis(50);
const MOST_PAUSES: u32 = 10;

/// Received bytes, with where each came from.
#[derive(Default)]
struct Received {
    bytes: Vec<u8>,
    /// The offset of each run of `bytes`, its position and its time.
    runs: Vec<(usize, Seq, WallTime)>,
    /// Whether bytes were let go from the front.
    cut: bool,
}

impl Received {
    fn of(event: &Event) -> &[u8] {
        match &event.body {
            Body::Uart { bytes, origin: Origin::Device } => bytes,
            _ => &[],
        }
    }

    fn add(&mut self, event: &Event, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.runs.push((self.bytes.len(), event.seq, event.wall_time()));
            self.bytes.extend_from_slice(bytes);
        }
    }

    /// The position and time of the byte at `offset`.
    fn place(&self, offset: usize) -> (Seq, WallTime) {
        let (start, seq, time) = self.runs[self.runs.partition_point(|run| run.0 <= offset) - 1];
        (seq.advanced((offset - start) as u64), time)
    }

    /// Lets go of all but the last `count` bytes, and of a character that this cuts through.
    fn keep_last(&mut self, count: usize) {
        let Some(excess) = self.bytes.len().checked_sub(count).filter(|&excess| excess > 0) else {
            return;
        };
        let is_continuation = |byte: &&u8| **byte & 0xc0 == 0x80;
        let excess =
            excess + self.bytes[excess..].iter().take(3).take_while(is_continuation).count();
        let (seq, time) = self.place(excess);
        self.runs
            .retain_mut(|run| run.0.checked_sub(excess + 1).map(|rest| run.0 = rest + 1).is_some());
        self.runs.insert(0, (0, seq, time));
        self.bytes.drain(..excess);
        self.cut = true;
    }

    /// Leaves a character whose rest has not come for the next read. Returns where that starts.
    fn hold_back_unfinished(&mut self, stop: Stop) -> Option<Seq> {
        let whole = self.bytes.len() - unfinished_character(&self.bytes);
        let is_binary = |c: char| c.is_control() && !"\r\n\t\x08\x1b".contains(c);
        // Binary data can end like that for good, and so can a device that was reset.
        let is_text =
            str::from_utf8(&self.bytes[..whole]).is_ok_and(|text| !text.contains(is_binary));
        let (seq, time) = (whole < self.bytes.len() && is_text).then(|| self.place(whole))?;
        let is_fresh = (WallTime::now().as_secs_f64() - time.as_secs_f64()).abs()
            < CHARACTER_PATIENCE.as_secs_f64();
        let hold = if stop == Stop::Early { whole > 0 } else { is_fresh };
        hold.then(|| {
            self.bytes.truncate(whole);
            seq
        })
    }

    /// Where the first match ends, and whether bytes that are still to come could change that, as
    /// they can for `OK$` or `\d+`.
    fn search(&mut self, pattern: &Regex) -> Option<(usize, bool)> {
        let end = pattern.find(&self.bytes)?.end();
        let open_ended = end == self.bytes.len()
            && b"a0".iter().any(|&next| {
                self.bytes.push(next);
                let differs = pattern.find(&self.bytes).map(|found| found.end()) != Some(end);
                self.bytes.pop();
                differs
            });
        Some((end, open_ended))
    }

    fn into_result(
        self,
        summary: String,
        gaps: Vec<GapView>,
        truncated: bool,
        cursor: Seq,
    ) -> UartText {
        let text = String::from_utf8_lossy(&self.bytes).into_owned();
        let hex = str::from_utf8(&self.bytes).is_err().then(|| hex::encode(&self.bytes));
        UartText { summary, text, hex, matched_at: None, gaps, truncated, cursor }
    }
}

impl Answer for UartRead {
    async fn answer(&self, call: &Call<'_>) -> Result<UartText, Failure> {
        read(call.control, call.setup, self).await
    }
}

pub async fn read(
    control: &Control,
    setup: &Setup,
    request: &UartRead,
) -> Result<UartText, Failure> {
    let UartRead { port: name, since, cursor, until, wait, limit } = request;
    let port = setup.port(name)?;
    let limit = limit.unwrap_or(DEFAULT_BYTES);
    let mut start = reading::start_of(*since, *cursor, false, LOOK_BACK);
    let resources = std::slice::from_ref(name);
    let Some(until) = until else {
        return read_some(
            Scan::begin(&control.hw.timeline, resources, start, *wait).await?,
            request,
            limit,
        )
        .await;
    };
    let pattern = compile(until).await?;
    // Otherwise the prompt from before a command would pass for its answer.
    let last_write = *port.last_driven.lock();
    if let Some((written, time)) = last_write.filter(|_| since.is_none() && cursor.is_none())
        && control.hw.timeline.clock.now().since(time) < LOOK_BACK
    {
        start = StartAt::Cursor(written);
    }
    let scan =
        Scan::begin(&control.hw.timeline, resources, start, wait.or(Some(DEFAULT_WAIT))).await?;
    read_until(scan, request, pattern, limit).await
}

pub(super) async fn compile(pattern: &str) -> Result<Regex, Failure> {
    let pattern = pattern.to_owned();
    off_thread(move || rigd_base::pattern::compile("`until`", &pattern)).await
}

/// A pattern can be costly, and must not hold up other calls.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("a panic ends the process")
}

async fn read_some(
    mut scan: Scan<'_>,
    request: &UartRead,
    limit: usize,
) -> Result<UartText, Failure> {
    let mut received = Received::default();
    let stop = loop {
        let stop = scan.run(|event| {
            let bytes = Received::of(event);
            let fitting = bytes.len().min(limit - received.bytes.len());
            received.add(event, &bytes[..fitting]);
            if fitting < bytes.len() {
                return ControlFlow::Break(event.seq.advanced(fitting as u64));
            }
            ControlFlow::Continue(())
        });
        let stop = stop.await?;
        let has_text = received.bytes.len() > unfinished_character(&received.bytes);
        if stop == Stop::Early || has_text || !scan.wait().await? {
            break stop;
        }
    };
    let (gaps, truncated) = (scan.gaps(), stop == Stop::Early);
    let cursor = received.hold_back_unfinished(stop).unwrap_or(scan.cursor);
    let found = match received.bytes.len() {
        0 => "nothing".to_owned(),
        count => counted(count, "byte"),
    };
    let summary = format!("{found} from {}{}", request.port, reading::caveats(&gaps, truncated));
    Ok(received.into_result(summary, gaps, truncated, cursor))
}

async fn read_until(
    mut scan: Scan<'_>,
    request: &UartRead,
    pattern: Regex,
    limit: usize,
) -> Result<UartText, Failure> {
    let (mut received, mut searched) = (Received::default(), 0);
    let (mut found, mut pauses) = (None, 0);
    let stop = loop {
        let stop = scan.step(|event| {
            received.add(event, Received::of(event));
            ControlFlow::Continue(())
        });
        let stop = stop.await?;
        // History is searched in large steps, so that the overlap between them costs little.
        let new = received.bytes.len() - searched;
        if new >= limits::RESULT_BYTES || (new > 0 && stop.is_some()) {
            let pattern = pattern.clone();
            let outcome;
            (outcome, received) = off_thread(move || (received.search(&pattern), received)).await;
            found = outcome.map(|(end, _)| end);
            if found.is_none() {
                received.keep_last(limits::RESULT_BYTES);
            }
            searched = received.bytes.len();
            if outcome.is_some_and(|(_, open_ended)| open_ended)
                && pauses < MOST_PAUSES
                && stop != Some(Stop::Early)
            {
                pauses += 1;
                scan.linger(QUIET).await?;
                continue;
            }
        }
        if found.is_some() && (stop.is_some() || pauses == 0) {
            break stop;
        }
        if stop == Some(Stop::Early) || (stop.is_some() && !scan.wait().await?) {
            break stop;
        }
    };
    let (port, until) = (&request.port, shortened(pattern.as_str(), 80));
    let mut cursor = scan.cursor;
    let mut matched_at = None;
    if let Some(end) = found {
        let (seq, time) = received.place(end.saturating_sub(1));
        (cursor, matched_at) = (seq.advanced(end.min(1) as u64), Some(time.as_secs_f64()));
        received.bytes.truncate(end);
        scan.cursor = cursor;
    }
    let silent = received.bytes.is_empty();
    received.keep_last(limit);
    let (gaps, cut) = (scan.gaps(), received.cut);
    let mut caveats = reading::caveats(&gaps, false);
    if cut {
        caveats += &format!("; only the last {} are shown", counted(received.bytes.len(), "byte"));
    }
    if found.is_some() {
        let summary = format!("{port} sent {until:?}{caveats}");
        return Ok(UartText { matched_at, ..received.into_result(summary, gaps, cut, cursor) });
    }
    let (when, cause) = match stop {
        Some(Stop::Early) => (
            "in as much history as one call looks through".to_owned(),
            "call again with `cursor` to look further",
        ),
        _ => (
            format!("within {}", request.wait.unwrap_or(DEFAULT_WAIT)),
            if silent {
                "it sent nothing at all: check its power, the wiring and `baud`"
            } else {
                "it said something else: see `text`, and mind that `until` is a regular expression"
            },
        ),
    };
    let summary = format!("{port} did not send {until:?} {when}{caveats}");
    let so_far = received.into_result(String::new(), gaps, cut, cursor);
    Err(Failure::new(ErrorType::Timeout, summary, cause).with_details(&so_far))
}

pub(super) async fn write(
    setup: &Setup,
    request: &UartWrite,
    permit: &Permit<'_>,
) -> Result<UartWritten, Failure> {
    let Permit { control, cursor, .. } = *permit;
    let (name, bytes) = (&request.port, request.bytes()?);
    let port = setup.port(name)?;
    let patience = request.timeout.map_or(DEFAULT_TIMEOUT, |Span(timeout)| timeout);
    let _turn = port.turn.lock().await;
    *port.last_driven.lock() = Some((cursor, control.hw.timeline.clock.now()));
    let (mut written, mut progressed) = (0, Instant::now());
    let outcome = loop {
        match permit.still_holds().and_then(|()| port.driver.try_write(&bytes[written..])) {
            Ok(count) if written + count == bytes.len() => {
                written += count;
                break Ok(());
            }
            Ok(0) if progressed.elapsed() >= patience => {
                break Err(Failure::new(
                    ErrorType::SendQueueFull,
                    format!(
                        "{name} took {written} of {}, then none for {}",
                        counted(bytes.len(), "byte"),
                        Span(patience)
                    ),
                    "flow control holds the line, or the far end does not read",
                ));
            }
            Ok(0) => sleep(RETRY).await,
            Ok(count) => (written, progressed) = (written + count, Instant::now()),
            Err(failure) => break Err(failure),
        }
    };
    let result = UartWritten {
        summary: format!("wrote {} to {name}", counted(written, "byte")),
        written,
        cursor,
    };
    outcome.map_err(|failure| failure.with_details(&result)).map(|()| result)
}
