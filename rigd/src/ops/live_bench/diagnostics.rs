//! What diagnostics need of the live rig besides a bus: DoIP, and the key program.

use std::time::Duration;

use async_trait::async_trait;
use rigd_base::text::printable;
use rigd_base::values::{Hex, Span};
use rigd_base::{ErrorType, Failure};
use rigd_bench::DoipLink;
use rigd_rigfile::Program;
use tokio::io::AsyncReadExt;

use super::LiveBench;
use crate::hw::child::Child;
use crate::hw::doip::Link;

const KEY_TIMEOUT: Span = Span(Duration::from_secs(10));
/// A key program may print this much, which is ample for a signature.
const KEY_TEXT_BYTES: u64 = 16 << 10;

pub struct LiveLink<'a> {
    pub bench: &'a LiveBench<'a>,
    pub link: Link,
}

#[async_trait]
impl DoipLink for LiveLink<'_> {
    fn send(&mut self, target: u16, request: &[u8]) -> Result<(), Failure> {
        self.bench.check_write().map(|()| self.link.send(target, request))
    }

    async fn receive(&mut self, timeout: Duration) -> Result<Option<(u16, Vec<u8>)>, Failure> {
        self.link.receive(timeout).await
    }
}

/// A failure shows neither the program's arguments nor its output, since either may hold a secret.
pub async fn key_for(program: &Program, level: u8, seed: &[u8]) -> Result<Vec<u8>, Failure> {
    let failure = |what: String| {
        Failure::new(
            ErrorType::CommandFailed,
            format!("the key program `{}` {what}", printable(&program.name)),
            "it gets the level and the seed as its last two arguments, and must print the key in hex",
        )
    };
    let mut asked = program.clone();
    asked.arguments.extend([level.to_string(), Hex(seed.to_vec()).to_string()]);
    let (mut child, _, stdout) =
        Child::spawn_piped(&asked).map_err(|cause| failure(format!("cannot be run: {cause}")))?;
    let mut printed = Vec::new();
    let running = async {
        stdout.take(KEY_TEXT_BYTES + 1).read_to_end(&mut printed).await?;
        child.wait().await
    };
    let problem = match tokio::time::timeout(KEY_TIMEOUT.0, running).await {
        Ok(Ok(status)) if status.success() => {
            match String::from_utf8_lossy(&printed).trim().parse() {
                Ok(Hex(key)) if !key.is_empty() && printed.len() as u64 <= KEY_TEXT_BYTES => {
                    return Ok(key);
                }
                _ => "printed no key".to_owned(),
            }
        }
        Ok(Ok(status)) => format!("failed ({status})"),
        Ok(Err(cause)) => format!("cannot be run: {cause}"),
        Err(_) => format!("had not ended after {KEY_TIMEOUT}"),
    };
    Err(child.explain(failure(problem)))
}
