//! The command-line client of rigd. It is a library so that manuals and completions can be made
//! from [`cli::Cli`].

mod analyze;
mod author;
mod benches;
mod browser;
pub mod cli;
mod commands;
mod connection;
mod dbcs;
mod destination;
mod error;
mod hardci;
mod lease;
mod litmus;
mod local_paths;
mod local_socket;
mod log_input;
mod output;
mod private_rig;
mod products;
mod project;
mod reports;
mod resource;
mod roots;
mod shell;
mod signals;
mod ssh;
mod suites;
mod tables;
mod target;
mod tools;
mod upload;
mod user_file;
mod verify;
mod yaml;

use std::process::ExitCode;

use crate::cli::Cli;
use crate::error::Error;

/// Carries the command out, and reports how it ended.
pub fn run(cli: Cli) -> ExitCode {
    let failure_is_result = cli.command.prints_json_result(cli.json);
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::io("cannot start", cause))
        .and_then(|runtime| {
            let outcome = runtime.block_on(commands::run(cli));
            // A read of stdin cannot be cancelled, so waiting for it could take for ever.
            runtime.shutdown_background();
            outcome
        });
    outcome.map_or_else(|error| error.report(failure_is_result), |()| ExitCode::SUCCESS)
}
