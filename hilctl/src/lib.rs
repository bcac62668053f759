//! The command-line client of rigd: arguments and printing, over `rigd-client` and `rigd-project`.
//! It is a library so that manuals and completions can be made from [`command`] and [`groups`].

mod agent_lease;
mod bench_args;
mod browser;
pub mod cli;
mod commands;
mod dbcs;
mod help;
mod log_input;
mod output;
mod output_format;
mod parsers;
mod prelude;
mod project;
mod source;

use std::process::ExitCode;

use clap::FromArgMatches;
use rigd_project::Error;

use crate::cli::Cli;
use crate::commands::Runnable;
pub use crate::help::{Group, command, groups};

/// Carries out the command in this process's arguments, and reports how it ended.
pub fn run() -> ExitCode {
    let (mut command, matches) = help::parse();
    let cli =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit());
    if !cli.speaks_to_a_program() {
        output::terms::use_command_line_terms(command, &matches);
    }
    let failure_is_result = cli.prints_json_result();
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::io("cannot start", cause))
        .and_then(|runtime| {
            let outcome = runtime.block_on(cli.command.run(cli.bench, cli.json));
            // A read of stdin cannot be cancelled, so waiting for it could take for ever.
            runtime.shutdown_background();
            outcome
        });
    outcome.map_or_else(|error| output::report(error, failure_is_result), |()| ExitCode::SUCCESS)
}
