//! Writing results to stdout or a file, and messages to stderr.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use rigd_base::Reply;
use rigd_base::text::printable;
use serde::Serialize;

use crate::error::{Error, Result};

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

const STDOUT_FAILED: &str = "cannot write to standard output";

/// Prints `text`, with its styles only on a terminal.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    writeln!(stdout, "{text}").map_err(|cause| Error::io(STDOUT_FAILED, cause))
}

/// Indented for a person, and one line for a program.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let write =
        if stdout.is_terminal() { serde_json::to_string_pretty } else { serde_json::to_string };
    let json = write(value).expect("results have only string keys");
    writeln!(stdout, "{}", inert_json(&json)).map_err(|cause| Error::io(STDOUT_FAILED, cause))
}

/// All of it as JSON, or else its summary.
pub fn print_reply(reply: &Reply, json: bool) -> Result<()> {
    if json { print_json(reply) } else { print(&printable(reply.summary())) }
}

/// JSON need not escape the controls from DEL on, but some terminals obey them.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => inert.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => inert.push(character),
        }
    }
    inert
}

pub fn error(summary: &str, remedies: &[String]) {
    for line in summary.lines() {
        message(&format!("{BAD}error:{BAD:#} {}", printable(line)));
    }
    for remedy in remedies {
        message(&format!("  - {}", printable(remedy)));
    }
}

pub fn warn(text: &str) {
    message(&format!("{DOUBTFUL}warning:{DOUBTFUL:#} {}", printable(text)));
}

/// Says what a script may need to hear as well.
pub fn note(text: &str) {
    message(&printable(text));
}

/// Says what only a person needs to hear, so only on a terminal.
pub fn remark(text: &str) {
    if io::stderr().is_terminal() {
        message(&printable(text));
    }
}

fn message(line: &str) {
    // `console` may have the terminal in raw mode, where a line feed does not return the carriage.
    let end = if io::stderr().is_terminal() { "\r\n" } else { "\n" };
    // With stderr gone there is nobody left to tell.
    let _ = anstream::stderr().lock().write_all(format!("{line}{end}").as_bytes());
}

/// Where a stream of output goes. Another thread does the writing, so that a reader who has
/// stopped cannot keep us from hearing a signal.
pub struct Sink {
    file: Arc<File>,
    failed: String,
}

impl Sink {
    pub fn stdout() -> Result<Self> {
        let stdout = io::stdout().as_fd().try_clone_to_owned();
        let file = stdout.map_err(|cause| Error::io(STDOUT_FAILED, cause))?.into();
        Ok(Self { file: Arc::new(file), failed: STDOUT_FAILED.to_owned() })
    }

    pub async fn create(path: &Path) -> Result<Self> {
        let failed = format!("cannot write to {}", path.display());
        let path = path.to_owned();
        // Opening a FIFO waits for its reader.
        let file = off_thread(move || File::create(path)).await.map_err(|cause| {
            Error::input(format!("{failed}: {cause}"), "name a file in a folder that you may write")
        })?;
        Ok(Self { file: Arc::new(file), failed })
    }

    pub async fn write(&self, bytes: Vec<u8>) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let file = self.file.clone();
        let written = off_thread(move || (&*file).write_all(&bytes)).await;
        written.map_err(|cause| Error::io(&self.failed, cause))
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
