//! The commands that test.

pub mod audit;
pub mod check;
pub mod expect;
pub mod matching;
pub mod measure;
pub mod run;
pub mod schedule;
pub mod specs;
pub mod verify;

use super::Runnable;
use crate::prelude::*;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run test suites, show their results, and write reports
    Run(run::Args),
    /// Judge a signal, a message or a serial port by recorded timestamps
    Expect(expect::Args),
    /// Read a channel or a signal, and judge it against a limit or a specification
    Measure(measure::Args),
    /// Check a bus or a log against its DBC
    Audit(audit::Args),
    /// Check a rig file, suites or specifications for mistakes, without driving anything
    Check(check::Args),
    /// Prove that a suite can fail: run it under mutations, and score what it catches
    Verify(verify::Args),
    /// Run suites by the clock
    Schedule(schedule::Args),
    /// List, print or save the specifications of the project's products
    #[command(aliases = ["spec", "specifications", "products"])]
    Specs(specs::Args),
    /// Find the channel for each characteristic of a product, and say what the rig lacks
    Match(matching::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Run(args) => run::run(args, bench, json).await,
            Self::Expect(args) => expect::run(args, bench, json).await,
            Self::Measure(args) => measure::run(args, &bench.open()?, json).await,
            Self::Audit(args) => audit::run(args, bench, json).await,
            Self::Check(args) => check::run(&args, bench, json).await,
            Self::Verify(args) => verify::run(args, bench, json).await,
            Self::Schedule(args) => schedule::run(args, &bench.open()?, json).await,
            Self::Specs(args) => specs::run(args, json),
            Self::Match(args) => matching::run(args, &bench.open()?, json).await,
        }
    }
}
