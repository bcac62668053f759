//! `uart_read`.

use rigd_api::ops::{UartRead, UartText};
use rigd_api::view::unfinished_character;
use rigd_bench::starts;
use rigd_bench::text::{DEFAULT_BYTES, DEFAULT_WAIT, compile, read_until, result_of};
use rigd_frames::{MonoTime, WallTime};
use rigd_judge::until::{Received, text_in};

use super::prelude::*;

const LOOK_BACK: Duration = Duration::from_secs(10);

impl Answer for UartRead {
    async fn answer(&self, call: &Call<'_>) -> Result<UartText, Failure> {
        let name = &self.port_in(&call.setup.file)?;
        let port = call.setup.port(name)?;
        let (timeline, ports) = (LiveBench::reading(call), std::slice::from_ref(name));
        let (now, anchors) = (timeline.now(), call.anchors);
        let start = scan::start_of(self.since, self.cursor, false, LOOK_BACK);
        let Some(until) = &self.until else {
            let start = scan::within_test(start, anchors.test_start(), now);
            return read_some(Scan::begin(&timeline, ports, start, self.wait).await?, name, self)
                .await;
        };
        let (pattern, wait) = (compile(until).await?, self.wait.unwrap_or(DEFAULT_WAIT));
        // Otherwise the prompt from before a command would pass for its answer.
        let is_open = matches!(start, Start::Recent(_));
        let own = anchors.unread_text(name, LOOK_BACK, now).filter(|_| is_open);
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
                let before = starts::byte_before(&timeline, name, cursor).await?;
                received = Received::after(before);
            }
            starts::check_text_is_new(&timeline, cursor, name, &pattern).await?;
        }
        // A client that has paused has used up so much of its time.
        let deadline = own.map_or(now, |own| own.counts_from) + wait.0;
        let in_time = own.map_or(MonoTime::MIN, |own| own.time)..=deadline;
        let scan = Scan::begin(&timeline, ports, start, Some(Span(deadline.since(now)))).await?;
        match (read_until(scan, name, received, self, &pattern, in_time).await, own) {
            (Ok(read), _) => {
                anchors.read_text(name, read.cursor);
                Ok(read)
            }
            (Err(failure), Some(own)) if own.counts_from < now => {
                Err(anchors.explain_pause(own.counts_from, failure))
            }
            (Err(failure), _) => Err(failure),
        }
    }
}

async fn read_some(
    mut scan: Scan<'_>,
    port: &Name,
    request: &UartRead,
) -> Result<UartText, Failure> {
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
    let summary = format!("{found} from {port}{}", caveats(&gaps, truncated));
    Ok(UartText { summary, ..result_of(&received, gaps, truncated, cursor) })
}
