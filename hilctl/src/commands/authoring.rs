//! The commands that write tests.

pub mod analyze;
pub mod author;
pub mod generate;
pub mod schema;

use super::Runnable;
use crate::prelude::*;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write a suite from the DBC and the rig
    Generate(generate::Args),
    /// Write a suite from a component's source, once it passes and has been seen to fail
    Author(author::Args),
    /// Find the signals that a C or C++ component reads and writes
    Analyze(analyze::Args),
    /// List what a run never exercised of a component's signals
    Gaps(generate::GapsArgs),
    /// Print the JSON Schema of suites, rig files or specifications, for an editor
    Schema(schema::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Generate(args) => generate::run(args, bench, json).await,
            Self::Author(args) => author::run(args, bench, json).await,
            Self::Analyze(args) => analyze::run(args, bench, json).await,
            Self::Gaps(args) => generate::gaps(args, &bench.open()?, json).await,
            Self::Schema(args) => schema::run(&args),
        }
    }

    fn prints_json_result(&self, json: bool) -> bool {
        json && !matches!(self, Self::Schema(_))
    }
}
