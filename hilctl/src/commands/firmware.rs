//! The commands that flash and debug.

pub mod debug;
pub mod flash;
pub mod gdb;

use super::Runnable;
use crate::prelude::*;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Flash firmware, start it, and optionally wait for its banner
    Flash(flash::FlashArgs),
    /// Reset the chip through its debug probe
    Reset(flash::ResetArgs),
    /// Check that the debug probe and the chip answer
    Probe(flash::ProbeArgs),
    /// Halt, step and inspect the firmware, or find out where it crashed
    Debug(debug::Args),
    /// Serve gdb or an editor's debugger, on a port of this computer
    Gdb(gdb::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Flash(args) => flash::flash(args, &bench.open()?, json).await,
            Self::Reset(args) => flash::reset(args, &bench.open()?, json).await,
            Self::Probe(args) => flash::probe(args, &bench.open()?, json).await,
            Self::Gdb(args) => gdb::run(args, &bench.open()?, json).await,
            Self::Debug(args) => debug::run(args, &bench.open()?, json).await,
        }
    }
}
