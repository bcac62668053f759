//! How a command's failure is told, and the exit status that follows.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use rigd_api::runs::leaves_no_verdict;
use rigd_base::{ErrorType, Reply};
use rigd_project::Error;

use super::{messages, results, terms};

pub const FAILED: u8 = 1;
const WRONG_INPUT: u8 = 2;
/// The bench was busy, unreachable or lost, so trying again may give another answer.
pub const NO_VERDICT: u8 = 3;

/// Tells the user. With `as_result`, a failure also goes to stdout as a tool's result would.
pub fn report(error: Error, as_result: bool) -> ExitCode {
    match error {
        Error::ClosedPipe => ExitCode::SUCCESS,
        Error::Exit(status) => status.into(),
        Error::Local(message) => {
            messages::error(&message, &[]);
            FAILED.into()
        }
        Error::Failure(failure) => {
            let status = status_of(failure.error_type);
            // On a terminal the two would say the same thing twice.
            if !(as_result && io::stdout().is_terminal()) {
                let summary = match status {
                    WRONG_INPUT => &terms::refusal(&failure.summary),
                    _ => &failure.summary,
                };
                messages::error(summary, &failure.likely_causes);
            }
            if as_result {
                let _ = results::print_json(&Reply::from(*failure));
            }
            status.into()
        }
    }
}

const fn status_of(error_type: ErrorType) -> u8 {
    match error_type {
        ErrorType::InvalidArgument | ErrorType::UnknownTool | ErrorType::UnknownResource => {
            WRONG_INPUT
        }
        ErrorType::ArtifactNotFound | ErrorType::ArtifactInvalid => WRONG_INPUT,
        ErrorType::SymbolNotFound | ErrorType::SymbolAmbiguous => WRONG_INPUT,
        ErrorType::SuiteInvalid => WRONG_INPUT,
        _ if leaves_no_verdict(error_type) => NO_VERDICT,
        _ => FAILED,
    }
}
