//! `hilctl relay`

use std::io;
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rigd_api::stream::introduction;
use tokio::io::AsyncWriteExt;

use crate::prelude::*;

const EXAMPLES: &str = r#"Examples:
  In ~/.ssh/authorized_keys on the bench, a key that reaches rigd and nothing else:
  restrict,command="hilctl relay --as agent" ssh-ed25519 AAAA...

With that key `hilctl --ssh HOST` works as usual, and `ssh -T HOST` is an MCP server."#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Give the caller this name in the audit trail.
    #[arg(long = "as", value_name = "NAME")]
    caller: Name,
}

/// The caller's bytes are never looked at, and neither is the command that they asked ssh for.
pub async fn run(args: Args, bench: &Bench) -> Result<()> {
    if bench.connector().local_socket().is_none() {
        return Err(Error::input(
            "this command does not work through --ssh",
            "run it on the bench",
        ));
    }
    let link = bench.connector().open().await?;
    let (mut answers, mut requests) = tokio::io::split(link.stream);
    let ask = async {
        let _ = requests.write_all(&introduction(&args.caller)).await;
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut requests).await;
        // A caller that has only finished sending still gets its answers.
        let _ = requests.shutdown().await;
        let _ = tokio::task::spawn_blocking(wait_for_hang_up).await;
    };
    let mut stdout = tokio::io::stdout();
    tokio::select! {
        () = ask => Ok(()),
        copied = tokio::io::copy(&mut answers, &mut stdout) => {
            let flushed = stdout.flush().await;
            copied.and(flushed).map_err(|cause| Error::io("lost the connection to rigd", cause))
        }
    }
}

/// Returns once nobody reads stdout. Ending then cancels the calls that the caller has left
/// running.
fn wait_for_hang_up() {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(stdout.as_fd(), PollFlags::empty())];
    while poll(&mut watched, PollTimeout::NONE) == Err(Errno::EINTR) {}
}
