//! What is wrong with a device, for the status and the log.

use rigd_api::ops::Problem;

pub fn problem(what: impl Into<String>, remedy: impl Into<String>) -> Problem {
    Problem { what: what.into(), remedy: remedy.into() }
}

/// Logs a problem when it is new, and not at every retry.
pub fn log_change(resource: &str, before: Option<&Problem>, now: Option<&Problem>) {
    if before == now {
        return;
    }
    match now {
        Some(Problem { what, remedy }) => log::warn!(resource; "{resource}: {what}; {remedy}"),
        None => log::info!(resource; "{resource} is working"),
    }
}
