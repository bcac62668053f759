//! `hilctl queue` and `hilctl drain`

use rigd_api::ops::{DrainBench, GetLabStatus, WaitingRun};
use rigd_base::json::word;

use crate::prelude::*;

pub const QUEUE_EXAMPLES: &str = "\
Examples:
  hilctl --lab ann.lab queue    List the runs that wait for a bench, and why";

const DRAIN_EXAMPLES: &str = "\
Examples:
  hilctl --lab ann.lab drain b2 --reason 'new probe'
  hilctl --lab ann.lab drain b2 --undo";

#[derive(Debug, clap::Args)]
#[command(after_help = DRAIN_EXAMPLES)]
pub struct DrainArgs {
    /// This is the bench's name in the lab.
    name: Name,

    /// Tell this to those who wait for it.
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    /// Return it to the pool.
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
}

pub async fn list(bench: &Bench, json: bool) -> Result<()> {
    let status = bench.leader()?.call(&GetLabStatus { limit: Some(limits::LISTED) }).await?;
    let row = |run: &WaitingRun| {
        [
            run.run_id.map(|id| id.to_string()),
            Some(run.user.to_string()),
            Some(run.suite_name.clone()).filter(|name| !name.is_empty()),
            Some(word(&run.priority)),
            Some(Span(Duration::from_secs(run.waited as u64)).to_string()),
            Some(run.why.clone()),
        ]
        .map(Cell::or_dash)
    };
    let headings = ["RUN", "USER", "SUITE", "PRIORITY", "WAITED", "WHY"];
    let queue = table(headings, status.queue.iter().map(row));
    output::print_table(&Reply::success(&status), &queue, json)
}

pub async fn drain(args: DrainArgs, bench: &Bench, json: bool) -> Result<()> {
    let request = DrainBench { bench: args.name, drained: Some(!args.undo), reason: args.reason };
    output::print_reply(&bench.leader()?.call_untyped(&request).await?, json)
}
