//! The commands that share and reach benches.

pub mod lease;
pub mod queue;
pub mod relay;
pub mod rigs;

use super::Runnable;
use crate::prelude::*;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Reserve the bench while a command runs, or show or break its lease
    Lease(lease::Args),
    /// Force the safe state, whoever holds the lease, and keep the rig there
    #[command(after_help = lease::STOP_EXAMPLES)]
    Stop,
    /// Let clients drive again after a stop
    #[command(after_help = lease::RESUME_EXAMPLES)]
    Resume,
    /// Keep benches by name, for --ssh and for agents to list
    Rigs(rigs::Args),
    /// List the runs that wait for a bench of a lab, and why
    #[command(after_help = queue::QUEUE_EXAMPLES)]
    Queue,
    /// Have a lab give a bench no more work, or return it to the pool
    Drain(queue::DrainArgs),
    /// Join stdin and stdout to rigd, as the forced command of an SSH key
    Relay(relay::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Lease(args) if args.breaks() => {
                lease::run(args, &bench.open_named()?, json).await
            }
            Self::Lease(args) => lease::run(args, &bench.open()?, json).await,
            Self::Queue => queue::list(&bench.open()?, json).await,
            Self::Drain(args) => queue::drain(args, &bench.open()?, json).await,
            Self::Stop => lease::stop(&bench.open_named()?, json).await,
            Self::Resume => lease::resume(&bench.open_named()?, json).await,
            Self::Rigs(args) => rigs::run(args, bench, json).await,
            Self::Relay(args) => relay::run(args, &bench.open()?).await,
        }
    }

    fn prints_json_result(&self, json: bool) -> bool {
        match self {
            Self::Lease(args) => json && !args.runs_command(),
            Self::Stop | Self::Resume | Self::Rigs(_) | Self::Queue | Self::Drain(_) => json,
            Self::Relay(_) => false,
        }
    }
}
