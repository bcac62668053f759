//! How work on this side fails.

use std::io;

use rigd_base::{ErrorType, Failure};
use serde_json::json;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This came from the daemon, or is of a kind that a tool could give.
    #[error("{0}")]
    Failure(Box<Failure>),
    /// This sentence says what went wrong on this side.
    #[error("{0}")]
    Local(String),
    /// Whoever read our output has seen enough, as `head` does.
    #[error("the reader has closed the pipe")]
    ClosedPipe,
    /// The outcome has been told already, and only this exit status is left to give.
    #[error("exit status {0}")]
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

    /// Gives the failure of a tool. A local error becomes one of `error_type`, with `remedy`.
    pub fn into_failure_as(self, error_type: ErrorType, remedy: &str) -> Failure {
        match self {
            Self::Failure(failure) => *failure,
            local => Failure::new(error_type, local.to_string(), remedy),
        }
    }

    /// Gives the failure of a tool that was running a suite.
    pub(crate) fn into_failure(self) -> Failure {
        self.into_failure_as(ErrorType::GateFailed, "`hilctl run` of the suite shows more")
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Failure(Box::new(failure))
    }
}

/// Adds the field `error`, which the callers of CruciHiL's tools look for.
pub(crate) fn with_error_field(failure: Failure) -> Failure {
    let error = json!({"error": failure.summary});
    failure.with_details(&error)
}
