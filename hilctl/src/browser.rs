//! Showing a page in the user's browser.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use crate::prelude::*;

/// An opener that has not failed by then is the browser itself, which stays.
const START_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn show(name: &str, page: &str) -> Result<()> {
    let path = write(name, page).map_err(|cause| Error::io("cannot use $TMPDIR", cause))?;
    output::note(&format!("Wrote {}", path.display()));
    open(&path.to_string_lossy()).await
}

/// Opens a file or an address.
pub async fn open(place: &str) -> Result<()> {
    let mut commands = users_browsers(place);
    if commands.is_empty() {
        commands = open::commands(place);
    }
    let mut problems = Vec::new();
    for command in commands {
        let program = command.get_program().display().to_string();
        match start(command).await {
            Ok(()) => return Ok(()),
            Err(cause) => problems.push(format!("{program}: {cause}")),
        }
    }
    let problems = problems.join("; ");
    Err(Error::Local(format!("no browser started ({problems}); set $BROWSER, or open {place}")))
}

/// The file stays, since a browser reads it after we have gone.
fn write(name: &str, page: &str) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix(name).suffix(".html").tempfile()?;
    file.write_all(page.as_bytes())?;
    std::path::absolute(file.keep()?.1)
}

/// $BROWSER lists commands with colons between, each with `%s` or else the place at its end.
fn users_browsers(place: &str) -> Vec<Command> {
    let command = |line: &str| {
        let is_program = Path::new(line).is_file();
        let words = if is_program { vec![line] } else { line.split_whitespace().collect() };
        let (program, arguments) = words.split_first()?;
        let mut command = Command::new(program);
        command.args(arguments.iter().map(|word| word.replace("%s", place)));
        command.args((!line.contains("%s")).then_some(place));
        Some(command)
    };
    std::env::var("BROWSER").unwrap_or_default().split(':').filter_map(command).collect()
}

async fn start(mut command: Command) -> io::Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = tokio::process::Command::from(command).spawn()?;
    match tokio::time::timeout(START_TIMEOUT, child.wait()).await {
        Ok(Ok(status)) if !status.success() => {
            Err(io::Error::other(format!("it ended with {status}")))
        }
        _ => Ok(()),
    }
}
