//! What an ssh has written to its stderr.

use std::time::Duration;

use rigd_base::text::printable;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::watch;
use tokio::time::timeout;

/// Only the end is kept. This much holds all of ssh's warning about a changed host key.
const KEPT_BYTES: usize = 2048;

#[derive(Clone)]
pub struct StderrTail(watch::Receiver<Vec<u8>>);

impl StderrTail {
    /// ssh has ended when `lifeline` closes, or with none when `stderr` does. A `ProxyCommand` on a
    /// dead link outlives its ssh, and keeps their stderr open.
    pub fn read_from(mut stderr: ChildStderr, lifeline: Option<ChildStdout>) -> Self {
        let (kept, receiver) = watch::channel(Vec::new());
        tokio::spawn(async move {
            let read = async {
                let mut chunk = [0; KEPT_BYTES];
                while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
                    kept.send_modify(|kept| {
                        kept.extend(&chunk[..count]);
                        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
                    });
                }
            };
            let Some(mut lifeline) = lifeline else { return read.await };
            tokio::select! {
                biased;
                () = read => drop(lifeline.read_u8().await),
                _ = lifeline.read_u8() => {}
            }
        });
        Self(receiver)
    }

    /// Gives all of it on one line, or `None` if ssh has said nothing.
    pub fn text(&self) -> Option<String> {
        let said = String::from_utf8_lossy(&self.0.borrow()).into_owned();
        // ssh draws boxes with `@`, and a relay begins as hilctl's own errors do.
        let tidy = |line| str::trim_matches(line, ['@', ' ', '\r']).trim_start_matches("error: ");
        // A relay's remedies are for somebody at the bench.
        let is_remedy = |line: &str| line.starts_with("  - ");
        let lines: Vec<&str> = said
            .lines()
            .filter(|line| !is_remedy(line))
            .map(tidy)
            .filter(|line| !line.is_empty())
            .collect();
        (!lines.is_empty()).then(|| printable(&lines.join(" ")))
    }

    pub fn has_ended(&self) -> bool {
        self.0.has_changed().is_err()
    }

    pub async fn ends_within(&mut self, limit: Duration) -> bool {
        timeout(limit, async { while self.0.changed().await.is_ok() {} }).await.is_ok()
    }
}
