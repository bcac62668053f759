//! `capture_export` and `list_captures`.

mod history;
mod kept;

use std::io;

use rigd_api::moment::Bounds;
use rigd_api::ops::{Base64, CaptureExport, Exported};
use rigd_api::view::{EventView, GapView};
use rigd_bench::past::{Past, Recorded};
use rigd_frames::Selection;
use rigd_logfiles::{Format, Writer, Zone};

use self::history::History;
use self::kept::Kept;
use super::prelude::*;
use crate::runs::Captures;

const DEFAULT_EVENTS: usize = 1000;
const MOST_GAPS: usize = 1000;

enum Source<'a> {
    History(Box<History<'a>>),
    Kept(Box<Kept>),
}

/// What one result may still hold.
struct Room {
    events: usize,
    serial_bytes: usize,
}

/// The events of one export, and the count of what they were.
pub struct Export<'a> {
    source: Source<'a>,
    selection: Selection,
    room: Option<Room>,
    gaps: Vec<Event>,
    result: Exported,
}

impl<'a> Export<'a> {
    /// With a `limit` of events, it stops where one result is full.
    pub async fn begin(
        control: &'a Arc<Control>,
        captures: &Arc<Captures>,
        setup: &Setup,
        request: &CaptureExport,
        limit: Option<usize>,
    ) -> Result<Self, Failure> {
        let mut result = Exported::default();
        let source = if let Some(typed) = &request.capture {
            let kept = Kept::open(control, captures, typed, request).await?;
            (result.capture, result.cursor) = (Some(kept.id().to_owned()), kept.start);
            Source::Kept(Box::new(kept))
        } else {
            let request = with_cursors(request, &LiveBench::of(control, setup)).await?;
            let history = History::open(&control.hw.timeline, setup, &request).await?;
            (result.cursor, result.end_cursor) = (history.start, Some(history.end));
            Source::History(Box::new(history))
        };
        let room = limit.map(|events| Room { events, serial_bytes: limits::RESULT_BYTES });
        Ok(Self { source, selection: request.selection(), room, gaps: Vec::new(), result })
    }

    pub const fn cursor(&self) -> Seq {
        self.result.cursor
    }

    /// Returns the next events, which may be none, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        if self.result.truncated {
            return Ok(None);
        }
        let events = match &mut self.source {
            Source::History(history) => history.next().await?,
            Source::Kept(kept) => kept.next().await?,
        };
        let Some(mut events) = events else { return Ok(None) };
        events.retain(|event| !self.result.truncated && self.admit(event));
        Ok(Some(events))
    }

    fn admit(&mut self, event: &Event) -> bool {
        let wanted = self.selection.selects(event);
        let serial_bytes = if let Body::Uart { bytes, .. } = &event.body { bytes.len() } else { 0 };
        // A gap can be recorded outside the stretch that it speaks of.
        let end = self.result.end_cursor.unwrap_or(Seq(u64::MAX));
        if (self.result.cursor..end).contains(&event.seq) {
            if let Some(room) = &mut self.room {
                let full = room.events == 0 || room.serial_bytes == 0;
                if wanted && full {
                    self.result.truncated = true;
                    return false;
                }
                if wanted {
                    room.events -= 1;
                    room.serial_bytes = room.serial_bytes.saturating_sub(serial_bytes);
                }
            }
            self.result.cursor = event.end();
        }
        if wanted {
            self.result.frames += u64::from(matches!(event.body, Body::Can { .. }));
            self.result.serial_bytes += serial_bytes as u64;
            // An outage takes two events.
            if matches!(event.body, Body::Gap(_)) && self.gaps.len() < 2 * MOST_GAPS {
                self.gaps.push(event.clone());
            }
        }
        wanted
    }

    /// Returns the result, without the fields that only the log's writer knows.
    pub fn finish(self) -> Exported {
        let Self { mut result, gaps, .. } = self;
        result.gaps = GapView::all_in(&gaps);
        result.gaps.truncate(MOST_GAPS);
        if let Some(end) = result.end_cursor.filter(|_| !result.truncated) {
            result.cursor = end;
        }
        result
    }
}

/// Turns `from` and `to` into positions.
async fn with_cursors(
    request: &CaptureExport,
    timeline: &dyn TimelineView,
) -> Result<CaptureExport, Failure> {
    let CaptureExport { since, from, to, cursor, end_cursor, .. } = *request;
    let bounds = Bounds::of(from, to, since, cursor);
    if bounds == Bounds::default() {
        return Ok(request.clone());
    }
    let stretch =
        Recorded(timeline).locate(bounds, Some(history::LOOK_BACK), &request.resources).await?;
    let end_cursor = end_cursor.or(to.map(|_| stretch.to.seq));
    Ok(CaptureExport { since: None, cursor: Some(stretch.from.seq), end_cursor, ..request.clone() })
}

impl Answer for CaptureExport {
    async fn answer(&self, call: &Call<'_>) -> Result<Exported, Failure> {
        if self.path.is_some() {
            return Err(Failure::invalid_argument(
                "rigd writes no file for a client, so it takes no `path`",
                "call through `hilctl mcp` or `hilctl call`, or leave `path` out to get the log in the result",
            ));
        }
        let limit = self.limit.unwrap_or(DEFAULT_EVENTS);
        let mut export =
            Export::begin(call.control, &call.runs.captures, call.setup, self, Some(limit)).await?;
        let mut events = Vec::new();
        while let Some(more) = export.next().await? {
            events.extend(more);
        }
        let format = self.format.unwrap_or_default();
        let mut result = Exported { format, ..export.finish() };
        let log = off_thread(move || encode(format, &events)).await.map_err(|error| {
            let summary = format!("this stretch cannot be written as {format}: {error}");
            Failure::invalid_argument(summary, "mcap and jsonl can hold anything")
        })?;
        result.bytes = log.len() as u64;
        if format.is_binary() {
            result.content_base64 = Some(Base64(log).to_string());
        } else {
            result.content = Some(String::from_utf8_lossy(&log).into_owned());
        }
        result.summarize(matches!(format, Format::Jsonl | Format::Mcap));
        Ok(result)
    }
}

fn encode(format: Format, events: &[Event]) -> io::Result<Vec<u8>> {
    let mut log = Vec::new();
    if format == Format::Jsonl {
        // The lines are those that `hilctl capture` writes, with serial text.
        let data = |event: &&Event| matches!(event.body, Body::Can { .. } | Body::Uart { .. });
        for event in events.iter().filter(data) {
            serde_json::to_writer(&mut log, &EventView::from(event))?;
            log.push(b'\n');
        }
        return Ok(log);
    }
    let mut writer = Writer::new(format, Zone::default(), &mut log)?;
    events.iter().try_for_each(|event| writer.write_event(event, &mut log))?;
    let header = writer.finish(&mut log)?.final_header.unwrap_or_default();
    log[..header.len()].copy_from_slice(&header);
    Ok(log)
}
