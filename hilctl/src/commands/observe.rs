//! The commands that watch and record.

pub mod capture;
pub mod console;
pub mod find;
pub mod plot;
pub mod signals;
pub mod stats;
pub mod status;
pub mod triggers;
pub mod ui;
pub mod watch;

use super::Runnable;
use crate::prelude::*;

const STATUS_EXAMPLES: &str = "\
Examples:
  hilctl status
  hilctl --json status | jq '.buses[].bus_load_percent'";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the buses, ports and recorder, and any problem with its remedy
    #[command(after_help = STATUS_EXAMPLES)]
    Status,
    /// Print or save CAN frames and serial text, live or from the recording
    Capture(capture::Args),
    /// Show a live table of CAN ids with cycle times, changing bytes and signals
    Watch(watch::Args),
    /// Open a live page of the buses, the recording, the runs and the lab in your browser
    Ui(ui::Args),
    /// Use a serial port as a terminal; Ctrl-] leaves
    Console(console::Args),
    /// Find every time that a condition held, in the recording or a log
    Find(find::Args),
    /// Show each id's timing and changing bits, signals and load, or what differs between two spans
    Stats(stats::Args),
    /// Draw signals from a log or the recording to an SVG or HTML file
    Plot(plot::Args),
    /// List or search the signals in the DBCs of the bench, or in a file
    Signals(signals::Args),
    /// List the rig file's triggers and the captures that they kept, or fetch one
    Triggers(triggers::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Status => status::run(&bench.open()?, json).await,
            Self::Ui(args) => ui::run(args, bench).await,
            Self::Capture(args) => capture::run(args, bench, json).await,
            Self::Watch(args) => watch::run(&args, bench).await,
            Self::Console(args) => console::run(args, bench).await,
            Self::Find(args) => find::run(args, bench, json).await,
            Self::Stats(args) => stats::run(args, bench, json).await,
            Self::Plot(args) => plot::run(&args, bench).await,
            Self::Signals(args) => signals::run(args, bench, json).await,
            Self::Triggers(args) => triggers::run(args, &bench.open()?, json).await,
        }
    }

    fn prints_json_result(&self, json: bool) -> bool {
        match self {
            Self::Status | Self::Find(_) | Self::Stats(_) | Self::Signals(_) => json,
            Self::Triggers(args) => json && args.lists(),
            Self::Ui(_) => false,
            Self::Capture(_) | Self::Watch(_) | Self::Console(_) | Self::Plot(_) => false,
        }
    }
}
