//! A folder for each group of commands that `--help` shows. A command only takes arguments, calls
//! a library and prints.

pub mod agents;
pub mod authoring;
pub mod drive;
pub mod firmware;
pub mod logs;
pub mod observe;
pub mod results;
pub mod setup;
pub mod sharing;
pub mod testing;

use clap::Subcommand;
use rigd_project::Result;

use crate::bench_args::BenchArgs;

/// The commands of one group.
pub trait Runnable {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()>;

    /// Whether stdout gets one JSON result, which may be a failure.
    fn prints_json_result(&self, json: bool) -> bool {
        json
    }
}

/// A group's heading in the help, and whether a command's name is one of the group's.
pub type Heading = (&'static str, fn(&str) -> bool);

/// A command exists only as a variant of a group's enum, so none can be left out of the help.
macro_rules! groups {
    ($($variant:ident($group:ty) = $heading:literal,)*) => {
        #[derive(Debug, Subcommand)]
        pub enum Command {
            $(#[command(flatten)] $variant($group),)*
        }

        pub const GROUPS: &[Heading] = &[$(($heading, <$group>::has_subcommand)),*];

        impl Runnable for Command {
            async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
                match self {
                    $(Self::$variant(command) => Box::pin(command.run(bench, json)).await,)*
                }
            }

            fn prints_json_result(&self, json: bool) -> bool {
                match self {
                    $(Self::$variant(command) => command.prints_json_result(json),)*
                }
            }
        }
    };
}

groups! {
    Observe(observe::Command) = "Watch and record",
    Drive(drive::Command) = "Drive the device",
    Firmware(firmware::Command) = "Flash and debug",
    Testing(testing::Command) = "Test",
    Results(results::Command) = "Read results",
    Logs(logs::Command) = "Work on log files",
    Authoring(authoring::Command) = "Write tests",
    Sharing(sharing::Command) = "Share and reach benches",
    Agents(agents::Command) = "Connect agents and scripts",
    Setup(setup::Command) = "Set up",
}
