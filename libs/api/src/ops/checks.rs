//! Checks of arguments that many operations share.

use std::ops::RangeInclusive;
use std::time::Duration;

use rigd_base::values::Span;
use rigd_base::{Failure, limits};

use crate::moment::Bounds;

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

pub fn check_bytes(what: &str, text: Option<&str>, limit: usize) -> Result<(), Failure> {
    check_at_most(&format!("the length of {what}"), text.map_or(0, str::len), limit)
}

pub fn check_wait(what: &str, wait: Option<Span>) -> Result<(), Failure> {
    check_at_most(what, wait.unwrap_or_default(), Span(limits::WAIT))
}

pub fn check_one_start<T, U>(since: Option<T>, cursor: Option<U>) -> Result<(), Failure> {
    refuse_if(
        since.is_some() && cursor.is_some(),
        "`since` and `cursor` both say where to start",
        "give only one: `cursor` to go on from an earlier result, or `since` to look back",
    )
}

pub fn check_names(names: impl IntoIterator<Item: AsRef<str>>) -> Result<(), Failure> {
    let longest = names.into_iter().map(|name| name.as_ref().chars().count()).max().unwrap_or(0);
    check_at_most("the length of a name", longest, limits::LABEL_CHARACTERS)
}

pub fn check_time(what: &str, time: Span, most: Duration) -> Result<(), Failure> {
    let least = Span(limits::SHORTEST_PERIOD);
    let most = Span(most);
    if (least..=most).contains(&time) {
        return Ok(());
    }
    Err(Failure::invalid_argument(
        format!("{what} is {time}, not from {least} to {most}"),
        "give a time with its unit, such as \"100ms\": a bare number is seconds",
    ))
}

pub fn check_within(
    what: &str,
    value: Option<f64>,
    range: RangeInclusive<f64>,
) -> Result<(), Failure> {
    match value {
        Some(value) if !range.contains(&value) => Err(Failure::invalid_argument(
            format!("{what} is {value:?}"),
            format!("give {} to {}", range.start(), range.end()),
        )),
        _ => Ok(()),
    }
}

/// Checks the name of a suite that is to be written, which also names its files.
pub fn check_suite_name(name: &str, example: &str) -> Result<(), Failure> {
    let name = name.trim();
    check_at_most("the length of `suite_name`", name.len(), 64)?;
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_- ".contains(letter);
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Failure::invalid_argument(
        format!("`suite_name` is {name:?}, and must be of letters, digits, `_` and `-`"),
        format!("give a name such as {example:?}; `output_dir` names the folder"),
    ))
}

pub fn refuse_if(is_wrong: bool, summary: &str, remedy: &str) -> Result<(), Failure> {
    if is_wrong { Err(Failure::invalid_argument(summary, remedy)) } else { Ok(()) }
}

/// `waits` says whether the call is to go on beyond the present.
pub fn check_bounds(since: Option<Span>, bounds: Bounds, waits: bool) -> Result<(), Failure> {
    let has_two_starts = since.is_some() && bounds.from.is_some();
    refuse_if(has_two_starts, "`since` and `from` both say where to start", "give only one")?;
    refuse_if(
        waits && bounds.to.is_some(),
        "a span with `to` lies in the past",
        "leave out `to`, or do not wait",
    )
}
