//! The commands that work on log files.

pub mod convert;
pub mod decode;

use super::Runnable;
use crate::prelude::*;

/// A pipe holds 64 KiB, and a write of more than that would wait for the reader each time.
const BUFFER_BYTES: usize = 48 << 10;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Decode a CAN log into signals with a DBC, with no daemon
    Decode(decode::Args),
    /// Convert a CAN log to another format, with no daemon
    Convert(convert::Args),
}

impl Runnable for Command {
    async fn run(self, _: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Decode(args) => decode::run(&args, json),
            Self::Convert(args) => convert::run(&args, json),
        }
    }

    fn prints_json_result(&self, _: bool) -> bool {
        false
    }
}
