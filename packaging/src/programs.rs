//! The command lines of the programs, finished so that each command knows its whole name.

use clap::{Command, CommandFactory};

pub fn rigd() -> Command {
    finished(rigd::process::cli::Options::command())
}

pub fn hilctl() -> Command {
    finished(hilctl::command())
}

pub fn riglab() -> Command {
    finished(riglab::cli::Cli::command())
}

fn finished(program: Command) -> Command {
    let name = program.get_name().to_owned();
    let mut program = program.bin_name(name).disable_help_subcommand(true);
    program.build();
    program
}
