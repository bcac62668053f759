//! `uart_write`.

use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{UartWrite, UartWritten};
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};

use crate::bench::Bench;
use crate::handler::Handler;

const DEFAULT_TIMEOUT: Span = Span(Duration::from_secs(2));
const RETRY: Duration = Duration::from_millis(2);

#[async_trait]
impl Handler for UartWrite {
    async fn run(&self, bench: &dyn Bench) -> Result<UartWritten, Failure> {
        let (name, bytes) = (&self.port, self.bytes()?);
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
        let summary = format!("wrote {} to {name}", counted(written, "byte"));
        let result = UartWritten { summary, written, cursor: bench.cursor() };
        outcome.map_err(|failure| failure.with_details(&result)).map(|()| result)
    }
}
