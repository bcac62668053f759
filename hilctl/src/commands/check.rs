//! `hilctl check`

use std::path::PathBuf;

use rigd_api::rig::{RigFile, RigFileError};
use rigd_api::text::{counted, printable};
use rigd_api::{Failure, Reply};
use rigd_signals::Warning;
use serde_json::json;

use crate::error::Result;
use crate::output;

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
