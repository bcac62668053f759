use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    hilctl::run(hilctl::cli::Cli::parse())
}
