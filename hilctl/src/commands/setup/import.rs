//! `hilctl import`

pub mod crucihil;
mod draft;
mod hardci;
pub mod litmus;
mod yaml;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rigd_api::rig::{RigFile, RigFileError};
use rigd_base::text::{counted, printable};
use rigd_base::values::Size;
use rigd_base::{Reply, limits};
use rigd_project::{Error, Result, files};
use serde_json::json;

use self::draft::Draft;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  hilctl import .hardci/config.yaml -o rig.toml    Write a rig file, and say what differs
  hilctl import .hardci/config.yaml                Only print it
  hilctl import rigs/bench.toml -o rig.toml        The same for a rig of CruciHiL
  hilctl import stations/a.yaml -o rig.toml        The same for a station of Litmus";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// HardCI's config.yaml, CruciHiL's rig TOML, or Litmus's station file
    file: PathBuf,

    /// The rig file to write [default: standard output]
    #[arg(short, long, value_name = "RIG")]
    output: Option<PathBuf>,

    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    force: bool,

    /// Make every instrument of a station virtual, as `mock: true` does
    #[arg(long = "virtual")]
    all_virtual: bool,
}

pub fn run(Args { file, output: rig, force, all_virtual }: &Args, json: bool) -> Result<()> {
    let rig = rig.as_deref().filter(|rig| rig.as_os_str() != "-");
    if let Some(rig) = rig {
        check_destination(rig, file, *force)?;
    }
    let Draft { text, lost, notes, next } = match read(file)? {
        source if litmus::is_meant_by(&source) => {
            litmus::convert(&source, file, rig, *all_virtual)?
        }
        _ if *all_virtual => {
            let summary = format!("{} is not a station file of Litmus's", file.display());
            return Err(Error::input(summary, "leave out --virtual"));
        }
        source if crucihil::is_meant_by(&source, file) => crucihil::convert(&source, file, rig)?,
        source => hardci::convert(&source, file, rig)?,
    };
    check(&text, file, rig)?;
    let remarks = format!(
        "{} lost, {}",
        counted(lost.len(), "restriction"),
        counted(notes.len(), "other difference")
    );
    let summary = match rig {
        Some(rig) => {
            files::write_text(rig, &text, 0o644).map_err(|cause| {
                Error::input(
                    format!("cannot write {}: {cause}", rig.display()),
                    "name a file that you may write, or use sudo",
                )
            })?;
            format!("wrote {}: {remarks}", rig.display())
        }
        None => format!("converted {}: {remarks}", file.display()),
    };
    lost.iter().for_each(|lost| output::warn(&format!("restriction lost: {lost}")));
    notes.iter().for_each(|note| output::note(&format!("note: {note}")));
    if json {
        output::print_json(&Reply::success(&json!({
            "summary": summary,
            "lost_restrictions": lost,
            "notes": notes,
            "next": next,
            "text": text,
        })))
    } else if rig.is_some() {
        let next: Vec<String> = next.iter().map(|step| printable(step)).collect();
        output::print(&format!(
            "{}\nRead its comments. Then:\n  {}",
            printable(&summary),
            next.join("\n  ")
        ))
    } else {
        output::print(text.trim_end())
    }
}

/// Fails as its import would.
pub fn check_station(file: &Path) -> Result<()> {
    check(&litmus::convert(&read(file)?, file, None, false)?.text, file, None)
}

fn check_destination(rig: &Path, source: &Path, force: bool) -> Result<()> {
    let (problem, remedy) = if rig.symlink_metadata().is_err() {
        return Ok(());
    } else if rig.canonicalize().is_ok_and(|rig| source.canonicalize().is_ok_and(|it| it == rig)) {
        ("is the file to import", "name another, such as rig.toml")
    } else if force {
        return Ok(());
    } else {
        ("exists already", "name another file, or add --force to replace it")
    };
    Err(Error::input(format!("{} {problem}", rig.display()), remedy))
}

fn read(path: &Path) -> Result<String> {
    let refuse = |cause: String| {
        Error::input(
            format!("cannot read {}: {cause}", path.display()),
            "name the config, such as .hardci/config.yaml",
        )
    };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::RIG_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| refuse(cause.to_string()))?;
    if bytes.len() as u64 > limits::RIG_FILE_BYTES {
        return Err(refuse(format!("it is over {}", Size(limits::RIG_FILE_BYTES))));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        // A path or an argument would otherwise change unseen.
        (text, _, true) => {
            let line = 1 + text.lines().take_while(|line| !line.contains('\u{fffd}')).count();
            Err(refuse(format!("line {line} is not UTF-8; save the file as that")))
        }
    }
}

/// A value can be valid where it came from, and past a limit of ours.
fn check(text: &str, source: &Path, rig: Option<&Path>) -> Result<()> {
    let problems = match RigFile::parse(text, rig.unwrap_or(Path::new("rig.toml"))) {
        _ if text.len() as u64 > limits::RIG_FILE_BYTES => vec!["it would be too large".to_owned()],
        Ok(_) => return Ok(()),
        Err(RigFileError::Mistakes { mistakes, .. }) => {
            mistakes.into_iter().map(|mistake| mistake.message).collect()
        }
        Err(other) => vec![other.to_string()],
    };
    let line = |problem| format!("{} gives no valid rig file: {problem}", source.display());
    Err(Error::input(
        problems.iter().map(line).collect::<Vec<_>>().join("\n"),
        "change that in the config, and import it again",
    ))
}
