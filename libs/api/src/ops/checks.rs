//! Checks of arguments that many operations share.

use rigd_base::values::Span;
use rigd_base::{Failure, limits};

pub fn check_at_most<T: PartialOrd + std::fmt::Display>(
    what: &str,
    value: T,
    limit: T,
) -> Result<(), Failure> {
    if value <= limit {
        return Ok(());
    }
    Err(Failure::invalid_argument(
        format!("{what} is {value}, and the limit is {limit}"),
        "ask for less, and call again for the rest",
    ))
}

pub fn check_count<T>(what: &str, count: Option<T>, limit: T) -> Result<(), Failure>
where
    T: PartialOrd + std::fmt::Display + From<u8>,
{
    match count {
        Some(count) if count == T::from(0) => Err(Failure::invalid_argument(
            format!("{what} is 0"),
            format!("give 1 to {limit}, or leave it out"),
        )),
        Some(count) => check_at_most(what, count, limit),
        None => Ok(()),
    }
}

pub fn check_wait(what: &str, wait: Option<Span>) -> Result<(), Failure> {
    check_at_most(what, wait.unwrap_or_default(), Span(limits::WAIT))
}

pub fn check_one_start<T, U>(since: Option<T>, cursor: Option<U>) -> Result<(), Failure> {
    if since.is_some() && cursor.is_some() {
        return Err(Failure::invalid_argument(
            "`since` and `cursor` both say where to start",
            "give only one: `cursor` to go on from an earlier result, or `since` to look back",
        ));
    }
    Ok(())
}
