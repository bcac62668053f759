//! Showing a page in the user's browser.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::error::{Error, Result};
use crate::output;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// An opener that has not failed by then is the browser itself, which stays.
const PATIENCE: Duration = Duration::from_secs(2);

/// The page's file stays, since a browser reads it after we have gone.
pub async fn show(name: &str, page: &str) -> Result<()> {
    let write = || -> io::Result<_> {
        let mut file = tempfile::Builder::new().prefix(name).suffix(".html").tempfile()?;
        file.write_all(page.as_bytes())?;
        std::path::absolute(file.keep()?.1)
    };
    let path = write().map_err(|cause| Error::io("cannot use $TMPDIR", cause))?;
    output::note(&format!("Wrote {}", path.display()));
    // $BROWSER lists commands with colons between, each with `%s` or else the file at its end.
    let named = std::env::var("BROWSER").unwrap_or_default();
    let mut commands = Vec::from_iter(named.split(':').filter(|it| !it.trim().is_empty()));
    if commands.is_empty() {
        commands.push(OPENER);
    }
    let mut problems = Vec::new();
    for command in commands {
        match start(command, &path).await {
            Ok(()) => return Ok(()),
            Err(cause) => problems.push(format!("{command}: {cause}")),
        }
    }
    let (problems, path) = (problems.join("; "), path.display());
    Err(Error::Local(format!("no browser started ({problems}); set $BROWSER, or open {path}")))
}

async fn start(line: &str, path: &Path) -> io::Result<()> {
    let is_program = Path::new(line).is_file();
    let words = if is_program { vec![line] } else { line.split_whitespace().collect() };
    let mut command = Command::new(words[0]);
    command.args(words[1..].iter().map(|word| word.replace("%s", &path.to_string_lossy())));
    command.args((!line.contains("%s")).then_some(path));
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    match tokio::time::timeout(PATIENCE, child.wait()).await {
        Ok(Ok(status)) if !status.success() => {
            Err(io::Error::other(format!("it ended with {status}")))
        }
        _ => Ok(()),
    }
}
