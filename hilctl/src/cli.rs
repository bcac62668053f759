//! The command line. Each command is declared in its group's module, and its arguments in its own.

use clap::Parser;

use crate::bench_args::BenchArgs;
use crate::commands::{Command, Runnable, agents};

pub const TERMINAL_WIDTH: usize = 100;

const EXAMPLES: &str = "\
Examples:
  hilctl --rig demo capture can0         Try it on a built-in virtual rig
  hilctl status                          See the buses and ports of this bench
  hilctl capture can0 --since 10s        Look back ten seconds, then follow
  hilctl send can0 123#DEADBEEF          Send a frame
  hilctl console console                 Talk to the serial port named `console`
  hilctl --ssh pi@bench capture can0     Reach a bench from another machine

`hilctl help COMMAND` shows the options of a command, with examples.
Exit status: 0 done, 1 failed or refused, 2 wrong usage or input,
3 the bench was busy, unreachable or lost.";

/// Capture and drive the CAN buses and serial ports of a test bench, through rigd
#[derive(Debug, Parser)]
#[command(name = "hilctl", version, after_help = EXAMPLES, max_term_width = TERMINAL_WIDTH)]
pub struct Cli {
    #[command(flatten, next_help_heading = "Global options")]
    pub(crate) bench: BenchArgs,

    /// Print results as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    pub(crate) json: bool,

    #[command(subcommand)]
    pub(crate) command: Command,
}

impl Cli {
    /// Says whether messages are to name tools and arguments, and not commands and flags.
    pub(crate) const fn speaks_to_a_program(&self) -> bool {
        use agents::Command::{Call, Mcp};
        self.json || matches!(self.command, Command::Agents(Mcp(_) | Call(_)))
    }

    /// Says whether stdout gets one JSON result, which may be a failure.
    pub fn prints_json_result(&self) -> bool {
        self.command.prints_json_result(self.json)
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::output::terms::COMMANDS;

    #[test]
    fn each_tool_that_has_a_command_is_paired_with_one_that_exists() {
        let root = Cli::command();
        for (tool, command) in COMMANDS {
            assert_eq!(rigd_api::ops::Tool::named(tool).unwrap().spec.name, *tool);
            let found =
                command.split(' ').try_fold(&root, |parent, name| parent.find_subcommand(name));
            assert!(found.is_some(), "{command}");
        }
    }

    #[test]
    fn every_command_has_examples() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("Examples:"), "{}", command.get_name());
        }
    }
}
