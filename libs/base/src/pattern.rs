//! The one way that a pattern for a device's text is compiled.

use regex::bytes::{Regex, RegexBuilder};

use crate::text::printable;
use crate::{Failure, limits};

const COMPILED_BYTES: usize = 1 << 20;

/// `what` names the pattern in a refusal. `^` and `$` match at each line, whatever its end.
pub fn compile(what: &str, pattern: &str) -> Result<Regex, Failure> {
    if pattern.len() > limits::PATTERN_BYTES {
        let summary = format!("{what} is longer than {} bytes", limits::PATTERN_BYTES);
        return Err(Failure::invalid_argument(summary, "shorten it"));
    }
    let mut builder = RegexBuilder::new(pattern);
    match builder.multi_line(true).crlf(true).size_limit(COMPILED_BYTES).build() {
        Ok(pattern) if pattern.is_match(b"") => Err(Failure::invalid_argument(
            format!("{what} matches when nothing has come at all, so it would judge nothing"),
            "give text that the device prints; if it is in a variable, that may be unset",
        )),
        Ok(pattern) => Ok(pattern),
        Err(error) => Err(Failure::invalid_argument(
            format!(
                "{what} is not a usable regular expression: {}",
                printable(error.to_string().lines().last().unwrap_or_default())
            ),
            r"to match one of .+*?()|[]{}^$\ itself, put a backslash before it",
        )),
    }
}
