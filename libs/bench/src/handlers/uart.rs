//! `uart_write`.

use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{UartRead, UartText, UartWrite, UartWritten};
use rigd_api::stream::Start;
use rigd_base::pattern::Pattern;
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::MonoTime;
use rigd_judge::until::Received;

use crate::bench::Bench;
use crate::handler::Handler;
use crate::scan::Scan;
use crate::text;

const DEFAULT_TIMEOUT: Span = Span(Duration::from_secs(2));
const RETRY: Duration = Duration::from_millis(2);

#[async_trait]
impl Handler for UartWrite {
    async fn run(&self, bench: &dyn Bench) -> Result<UartWritten, Failure> {
        let (name, bytes) = (bench.resource(), self.bytes()?);
        // A pattern with a mistake must be refused before the command has gone out.
        let pattern = match &self.until {
            Some(until) => Some(text::compile(until).await?),
            None => None,
        };
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let port = bench.port(name).await?;
        let mut written = 0;
        let mut progressed = bench.now();
        let outcome = loop {
            let taken = match port.try_write(&bytes[written..]) {
                Ok(taken) => taken,
                Err(failure) => break Err(failure),
            };
            written += taken;
            let now = bench.now();
            if written == bytes.len() {
                break Ok(());
            } else if taken > 0 {
                progressed = now;
            } else if now.since(progressed) < timeout.0 {
                bench.sleep_until(now + RETRY).await;
            } else {
                let all = counted(bytes.len(), "byte");
                break Err(Failure::new(
                    ErrorType::SendQueueFull,
                    format!("{name} took {written} of {all}, then none for {timeout}"),
                    "flow control holds the line, or the far end does not read",
                ));
            }
        };
        drop(port);
        let summary = format!("wrote {} to {name}", counted(written, "byte"));
        let cursor = bench.cursor();
        let result = UartWritten { summary, written, text: None, gaps: Vec::new(), cursor };
        outcome.map_err(|failure| failure.with_details(&result))?;
        if !self.reads_answer() {
            return Ok(result);
        }
        match read_answer(bench, pattern, self.wait).await {
            Ok(UartText { summary, text, gaps, .. }) => {
                let summary = format!("{}, and {summary}", result.summary);
                Ok(UartWritten { summary, text: Some(text), gaps, ..result })
            }
            Err(failure) => {
                let summary = format!("{}, but {}", result.summary, failure.summary);
                Err(Failure { summary, ..failure }.with_details(&result))
            }
        }
    }
}

async fn read_answer(
    bench: &dyn Bench,
    pattern: Option<Pattern>,
    wait: Option<Span>,
) -> Result<UartText, Failure> {
    let (port, wait) = (bench.resource(), wait.unwrap_or(text::DEFAULT_WAIT));
    let (start, deadline) = (Start::Cursor(bench.cursor()), bench.now() + wait.0);
    let scan = Scan::begin(bench, std::slice::from_ref(port), start, Some(wait)).await?;
    let Some(pattern) = pattern else {
        return text::read_until_pause(bench, scan, port, deadline).await;
    };
    let (read, in_time) =
        (UartRead { wait: Some(wait), ..UartRead::default() }, MonoTime::MIN..=deadline);
    text::read_until(scan, port, Received::default(), &read, &pattern, in_time).await
}
