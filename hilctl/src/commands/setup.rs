//! The commands that set a bench or a project up.

pub mod doctor;
pub mod import;
pub mod init;
pub mod selftest;

use super::Runnable;
use crate::prelude::*;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write a commented rig file for the hardware of this computer, or lay out a test project
    Init(init::Args),
    /// Turn HardCI's config, CruciHiL's rig or Litmus's station into a rig file, and say what differs
    Import(import::Args),
    /// Check the set-up, and give the command that mends each fault
    #[command(after_help = doctor::EXAMPLES)]
    Doctor,
    /// Measure the bench's own loss, order and timing, on two wired buses or a looped-back port
    Selftest(selftest::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Init(args) => init::run(&args, &bench, json),
            Self::Import(args) => import::run(&args, json),
            Self::Doctor => doctor::run(bench, json).await,
            Self::Selftest(args) => selftest::run(args, bench.open()?, json).await,
        }
    }
}
