//! `hilctl check`

use std::path::{Path, PathBuf};
use std::process::Command;

use rigd_api::rig::{RigFile, RigFileError};
use rigd_api::text::{counted, printable};
use rigd_api::{Failure, Reply};
use rigd_signals::Warning;
use serde_json::json;

use crate::error::{Error, Result};
use crate::{output, private_rig};

const EXAMPLES: &str = "\
Examples:
  hilctl check bench.toml
  hilctl --json check bench.toml";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The rig file
    file: PathBuf,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let rig = RigFile::load(&args.file).map_err(refusal)?;
    if !rig.target.is_empty() {
        check_targets(&args.file)?;
    }
    let mut summary = format!(
        "{} is valid: rig {} has {} and {}",
        args.file.display(),
        rig.name,
        counted(rig.can.len(), "bus"),
        counted(rig.uart.len(), "port"),
    );
    let messages = rig.catalog.messages(None).count();
    if messages > 0 {
        let (messages, warnings) =
            (counted(messages, "message"), counted(rig.warnings.len(), "warning"));
        summary += &format!("; its DBCs give {messages} and {warnings}");
    }
    if json {
        let warning = |Warning { path, line, message }: &Warning| json!({"file": path.to_string_lossy(), "line": line, "message": message});
        let warnings: Vec<_> = rig.warnings.iter().map(warning).collect();
        output::print_json(&Reply::success(&json!({"summary": summary, "warnings": warnings})))
    } else {
        rig.warnings.iter().for_each(|warning| output::warn(&warning.to_string()));
        output::print(&printable(&summary))
    }
}

/// Only rigd has the list of chips.
fn check_targets(file: &Path) -> Result<()> {
    let mut rigd = Command::new(private_rig::program());
    match rigd.env("RIGD_LOG", "error").args(["--check", "--rig"]).arg(file).output() {
        Ok(checked) if checked.status.success() => Ok(()),
        Ok(checked) => {
            let said = String::from_utf8_lossy(&checked.stderr);
            let summary = said.trim().replace("rigd: ", &format!("{}: ", file.display()));
            Err(Error::input(summary, "docs/flashing.md describes a target"))
        }
        Err(_) => {
            output::warn("chips and protected ranges were not checked: that needs rigd");
            Ok(())
        }
    }
}

pub fn refusal(error: RigFileError) -> Failure {
    let failure =
        Failure::invalid_argument(error.to_string(), "docs/rig-file.md describes the rig file");
    let RigFileError::Mistakes { mistakes, .. } = error else { return failure };
    let mistakes: Vec<_> = mistakes
        .into_iter()
        .map(|mistake| json!({"line": mistake.line, "message": mistake.message}))
        .collect();
    failure.with_details(&json!({"mistakes": mistakes}))
}
