//! Searching the lines of a port in the recorded timeline.

use std::collections::VecDeque;

use regex::bytes::Regex;
use rigd_api::ops::{ConsoleMatch, ConsoleMatches, SearchConsole};
use rigd_base::pattern;
use rigd_base::work::{checkpoint, stoppable};
use rigd_frames::Origin;
use rigd_history::{Counts, excerpt};
use rigd_rigfile::ResourceKind;

use crate::ops::prelude::*;

const DEFAULT_MATCHES: usize = 20;
/// A longer line is searched in pieces.
const LINE_BYTES: usize = 64 << 10;
/// How much text is gathered before it is searched.
const BATCH_BYTES: usize = 256 << 10;

struct Line {
    timestamp: f64,
    cursor: Seq,
    bytes: Vec<u8>,
}

struct Search {
    pattern: Regex,
    limit: usize,
    unfinished: Option<Line>,
    searched: u64,
    count: u64,
    counts: Counts,
    matches: VecDeque<ConsoleMatch>,
}

impl Search {
    fn see(&mut self, event: &Event) {
        // What stands on the two sides of a gap may not have been one line.
        let Body::Uart { bytes, .. } = &event.body else { return self.end_line() };
        let (timestamp, mut cursor) = (event.wall_time().as_secs_f64(), event.seq);
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let line = self.unfinished.get_or_insert(Line { timestamp, cursor, bytes: Vec::new() });
            line.bytes.extend(piece);
            if piece.ends_with(b"\n") || line.bytes.len() >= LINE_BYTES {
                self.end_line();
            }
            cursor = cursor.advanced(piece.len() as u64);
        }
    }

    fn end_line(&mut self) {
        let Some(Line { timestamp, cursor, bytes }) = self.unfinished.take() else { return };
        checkpoint();
        self.searched += 1;
        // A pattern may also name an escape sequence or a carriage return.
        let bytes = Some(pattern::shown(&bytes))
            .filter(|shown| self.pattern.is_match(shown))
            .unwrap_or(bytes);
        let Some(text) = excerpt(&self.pattern, &bytes) else { return };
        self.count += 1;
        self.counts.add_match(&self.pattern, &bytes);
        if self.matches.len() == self.limit {
            self.matches.pop_front();
        }
        let text = text.trim_end().to_owned();
        self.matches.push_back(ConsoleMatch { timestamp, cursor, text });
    }
}

impl Answer for SearchConsole {
    async fn answer(&self, call: &Call<'_>) -> Result<ConsoleMatches, Failure> {
        let ports = [call.setup.file.named_or_only(self.port.as_ref(), ResourceKind::Uart)?];
        let typed = self.pattern.clone();
        let mut search = Search {
            pattern: off_thread(move || pattern::compile("`pattern`", &typed)).await?,
            limit: self.limit.unwrap_or(DEFAULT_MATCHES),
            unfinished: None,
            searched: 0,
            count: 0,
            counts: Counts::default(),
            matches: VecDeque::new(),
        };
        let start = match self.since {
            Some(since) => Start::Since(since.0),
            None => Start::Cursor(self.cursor.unwrap_or(Seq::FIRST)),
        };
        let timeline = LiveBench::reading(call);
        let mut scan = Scan::begin(&timeline, &ports, start, None).await?;
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        let stop = loop {
            let mut gather = |event: &Event| {
                match &event.body {
                    Body::Uart { bytes, origin: Origin::Device } => batch_bytes += bytes.len() + 64,
                    Body::Gap(_) => {}
                    _ => return ControlFlow::Continue(()),
                }
                batch.push(event.clone());
                ControlFlow::Continue(())
            };
            let stop = scan.step(&mut gather).await?;
            if stop.is_some() || batch_bytes > BATCH_BYTES {
                batch_bytes = 0;
                let events = std::mem::take(&mut batch);
                search = stoppable("the search", move || {
                    events.iter().for_each(|event| search.see(event));
                    Ok(search)
                })
                .await?;
            }
            if let Some(stop) = stop {
                break stop;
            }
        };
        // A line that the limit cut in two is left to the next call, unless it is all there was.
        let truncated = stop == Stop::Early;
        let cut = search.unfinished.take_if(|_| truncated && search.searched > 0);
        search.end_line();

        let (Search { searched, count, counts, matches, .. }, [port]) = (search, ports.clone());
        let gaps = scan.gaps();
        let cursor = cut.map_or(scan.cursor, |line| line.cursor);
        let found = if count == 0 { "no match".to_owned() } else { counted(count, "match") };
        let mut summary = format!("{found} in {} of {port}", counted(searched, "line"));
        if count > matches.len() as u64 {
            summary += &format!("; the last {} are listed", matches.len());
        }
        summary += &caveats(&gaps, truncated);
        let (counts, matches) = (counts.largest(), matches.into());
        Ok(ConsoleMatches {
            summary,
            port,
            count,
            searched,
            counts,
            matches,
            gaps,
            truncated,
            cursor,
        })
    }
}
