//! Results on standard output.

use std::io::{self, IsTerminal, Write};

use rigd_base::Reply;
use rigd_base::text::{inert_json, printable};
use rigd_project::{Error, Result};
use serde::Serialize;

pub const STDOUT_FAILED: &str = "cannot write to standard output";

/// Prints `text`, with its styles only on a terminal.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    writeln!(stdout, "{text}").map_err(|cause| Error::io(STDOUT_FAILED, cause))
}

/// Prints lines that may hold anything, with their control characters escaped.
pub fn print_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    lines.into_iter().try_for_each(|line| print(&printable(line.as_ref())))
}

/// Prints a result as JSON, or else these lines.
pub fn print_result(
    result: &impl Serialize,
    lines: impl IntoIterator<Item = impl AsRef<str>>,
    json: bool,
) -> Result<()> {
    if json { print_json(&Reply::success(result)) } else { print_lines(lines) }
}

/// Prints it indented for a person, and on one line for a program.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let write =
        if stdout.is_terminal() { serde_json::to_string_pretty } else { serde_json::to_string };
    let json = write(value).expect("results have only string keys");
    writeln!(stdout, "{}", inert_json(&json)).map_err(|cause| Error::io(STDOUT_FAILED, cause))
}

/// Prints all of the reply as JSON, or else its summary.
pub fn print_reply(reply: &Reply, json: bool) -> Result<()> {
    print_table(reply, "", json)
}

/// Prints all of the reply as JSON, or else the table above its summary.
pub fn print_table(reply: &Reply, table: &str, json: bool) -> Result<()> {
    if json {
        return print_json(reply);
    }
    let blank_line = if table.is_empty() { "" } else { "\n\n" };
    print(&format!("{table}{blank_line}{}", printable(reply.summary())))
}

/// Gives the word that JSON has for a state or a driver.
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant).unwrap_or_default().as_str().unwrap_or("-").to_owned()
}
