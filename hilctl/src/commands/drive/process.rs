//! `hilctl process`

use rigd_api::ops::{ProcessStart, ProcessStop};

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl process start logger    Start it, after what it needs, and wait until it is ready
  hilctl capture logger          Follow its output
  hilctl process stop            Stop them all";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This says whether to start or to stop it.
    #[arg(ignore_case = true)]
    action: Action,

    /// This is a [process] of the rig file [default: the only one to start, or all to stop]
    process: Option<Name>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Action {
    Start,
    Stop,
}

pub async fn run(Args { action, process }: Args, bench: &Bench, json: bool) -> Result<()> {
    let mut connection = bench.connect().await?;
    let reply = match action {
        Action::Start => connection.call_untyped(&ProcessStart { process }).await,
        Action::Stop => connection.call_untyped(&ProcessStop { process }).await,
    };
    output::print_reply(&reply?, json)
}
