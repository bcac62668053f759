//! How a command fails, and the exit status that follows.

use std::fmt;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use rigd_base::{ErrorType, Failure, Reply};

use crate::output;

const FAILED: u8 = 1;
const WRONG_INPUT: u8 = 2;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// From the daemon, or of a kind that a tool could give.
    Failure(Box<Failure>),
    /// What went wrong on this side, in a sentence.
    Local(String),
    /// Whoever read our output has seen enough, as `head` does.
    ClosedPipe,
    /// A command of the user's has ended with this status, and has spoken for itself.
    Exit(u8),
}

impl Error {
    pub fn input(summary: impl Into<String>, remedy: impl Into<String>) -> Self {
        Failure::invalid_argument(summary, remedy).into()
    }

    pub fn io(what: &str, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Local(format!("{what}: {cause}")),
        }
    }

    /// Tells the user. With `as_result`, a failure also goes to stdout as a tool's result would.
    pub fn report(self, as_result: bool) -> ExitCode {
        match self {
            Self::ClosedPipe => ExitCode::SUCCESS,
            Self::Exit(status) => status.into(),
            Self::Local(message) => {
                output::error(&message, &[]);
                FAILED.into()
            }
            Self::Failure(failure) => {
                let status = status_of(failure.error_type);
                // On a terminal the two would say the same thing twice.
                if !(as_result && io::stdout().is_terminal()) {
                    output::error(&failure.summary, &failure.likely_causes);
                }
                if as_result {
                    let _ = output::print_json(&Reply::from(*failure));
                }
                status.into()
            }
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
        _ => FAILED,
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failure(failure) => failure.fmt(f),
            Self::Local(message) => message.fmt(f),
            Self::ClosedPipe => f.write_str("the reader has closed the pipe"),
            Self::Exit(status) => write!(f, "exit status {status}"),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Failure(Box::new(failure))
    }
}
