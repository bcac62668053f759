//! The command-line client of rigd: arguments and printing, over `rigd-client` and `rigd-project`.
//! It is a library so that manuals and completions can be made from [`cli::Cli`].

mod bench_args;
pub mod cli;
mod commands;
mod dbcs;
mod dispatch;
mod log_input;
mod output;
mod parsers;
mod project;

use std::process::ExitCode;

use rigd_project::Error;

use crate::cli::Cli;

/// Carries the command out, and reports how it ended.
pub fn run(cli: Cli) -> ExitCode {
    let failure_is_result = cli.command.prints_json_result(cli.json);
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::io("cannot start", cause))
        .and_then(|runtime| {
            let outcome = runtime.block_on(dispatch::run(cli));
            // A read of stdin cannot be cancelled, so waiting for it could take for ever.
            runtime.shutdown_background();
            outcome
        });
    outcome.map_or_else(|error| output::report(error, failure_is_result), |()| ExitCode::SUCCESS)
}
