//! `hilctl relay`

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rigd_api::ops::{Side, Spec, TOOLS, Tool};
use rigd_api::stream::OPENING;
use rigd_client::lease::Keeper;
use rigd_mcp::Listing;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Stdin};

use crate::agent_lease::AgentLease;
use crate::prelude::*;

const EXAMPLES: &str = r#"Examples:
  In ~/.ssh/authorized_keys on the bench, a key that reaches rigd and nothing else:
  restrict,command="hilctl relay --as agent" ssh-ed25519 AAAA...

With that key `hilctl --ssh HOST` works as usual, and `ssh -T HOST` is an MCP server that
takes the lease for its agent. [callers.agent] in the rig file can give the key fewer rights."#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Give the caller this name, for the audit trail and for [callers.NAME] in the rig file.
    #[arg(long = "as", value_name = "NAME")]
    caller: Name,

    #[command(flatten)]
    lease: AgentLease,
}

/// The command that the caller asked ssh for is never looked at.
pub async fn run(args: Args, bench: &Bench) -> Result<()> {
    if bench.connector().local_socket().is_none() {
        return Err(Error::input(
            "this command does not work through --ssh or --lab",
            "run it on the bench",
        ));
    }
    let bench = bench.introduced_as(args.caller.clone());
    let mut input = BufReader::new(tokio::io::stdin());
    let opening = input.fill_buf().await.map_err(|cause| Error::io("cannot read stdin", cause))?;
    if opening.first().is_none_or(|&first| first == OPENING) {
        return pass_on(&bench, input).await;
    }
    let serve = |bench, keeper| async move {
        tokio::select! {
            () = rigd_mcp::serve(Server { bench, keeper }, input, tokio::io::stdout()) => {}
            _ = tokio::task::spawn_blocking(wait_for_hang_up) => {}
        }
    };
    args.lease.during(bench, &format!("{} through hilctl relay", args.caller), serve).await
}

/// Serves the daemon's own tools. Those of hilctl would work on the files of the bench's account.
struct Server {
    bench: Bench,
    keeper: Arc<Keeper>,
}

impl Server {
    async fn served(&self) -> Option<Vec<&'static Tool>> {
        let names = self.bench.connect().await.ok()?.tools(Vec::new()).await.ok()?;
        Some(daemons_tools(|spec| names.iter().any(|name| name == spec.name)))
    }
}

fn daemons_tools(is_listed: impl Fn(&Spec) -> bool) -> Vec<&'static Tool> {
    TOOLS.iter().filter(|tool| tool.spec.side == Side::Daemon && is_listed(&tool.spec)).collect()
}

#[rigd_mcp::async_trait]
impl rigd_mcp::Backend for Server {
    fn meet(&self, client: &str) {
        self.keeper.meet(client);
    }

    async fn tools(&self) -> Vec<Listing> {
        // Some clients list only once, so with no daemon offer all that one might serve.
        let tools = self.served().await.unwrap_or_else(|| daemons_tools(|spec| spec.listed));
        Listing::abridge(&tools, |tool| (tool.request_schema)())
    }

    async fn tool_names(&self) -> Option<Vec<&'static str>> {
        Some(self.served().await?.iter().map(|tool| tool.spec.name).collect())
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        let call = async { self.bench.connect().await?.call_by_name(tool, &arguments).await };
        self.keeper.attend(async { call.await.unwrap_or_else(Reply::from) }).await
    }
}

/// Joins the hilctl at the other end to the daemon. That hilctl sees to the lease itself.
async fn pass_on(bench: &Bench, mut input: BufReader<Stdin>) -> Result<()> {
    let link = bench.connector().open().await?;
    let (mut answers, mut requests) = tokio::io::split(link.stream);
    let ask = async {
        let _ = tokio::io::copy(&mut input, &mut requests).await;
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
