//! Messages on standard error.

use std::io::{self, IsTerminal, Write};

use rigd_base::text::printable;

use super::style::{BAD, DOUBTFUL};
use super::terms;

pub fn error(summary: &str, remedies: &[String]) {
    for line in summary.lines() {
        message(&format!("{BAD}error:{BAD:#} "), line);
    }
    for remedy in remedies {
        message("  - ", &terms::remedy(remedy));
    }
}

pub fn warn(text: &str) {
    message(&format!("{DOUBTFUL}warning:{DOUBTFUL:#} "), text);
}

pub fn warn_each(warnings: impl IntoIterator<Item = impl ToString>) {
    warnings.into_iter().for_each(|warning| warn(&warning.to_string()));
}

/// Says what a script may need to hear as well.
pub fn note(text: &str) {
    message("", text);
}

/// Says what only a person needs to hear, so only on a terminal.
pub fn remark(text: &str) {
    if io::stderr().is_terminal() {
        note(text);
    }
}

fn message(prefix: &str, text: &str) {
    // `console` may have the terminal in raw mode, where a line feed does not return the carriage.
    let end = if io::stderr().is_terminal() { "\r\n" } else { "\n" };
    let line = format!("{prefix}{}{end}", printable(text));
    // With stderr gone there is nobody left to tell.
    let _ = anstream::stderr().lock().write_all(line.as_bytes());
}
