//! `hilctl import`

use rigd_peers::import::{self, Draft};
use rigd_project::files;

use crate::prelude::*;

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

    /// Let the channels of HardCI's adapters be set with no bounds. The safe state then restarts
    /// the adapter
    #[arg(long)]
    unbounded: bool,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let Args { file, output: rig, force, .. } = args;
    let options = import::Options { all_virtual: args.all_virtual, unbounded: args.unbounded };
    let rig = rig.as_deref().filter(|rig| rig.as_os_str() != "-");
    if let Some(rig) = rig {
        check_destination(rig, file, *force)?;
    }
    let Draft { text, lost, notes, next } = import::convert(file, rig, options)?;
    let remarks = format!(
        "{} lost, {}",
        counted(lost.len(), "restriction"),
        counted(notes.len(), "other difference")
    );
    let summary = match rig {
        Some(rig) => {
            files::write_chosen(rig, &text, 0o644, "name a file that you may write, or use sudo")?;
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

fn check_destination(rig: &Path, source: &Path, force: bool) -> Result<()> {
    let is_source =
        rig.canonicalize().is_ok_and(|rig| source.canonicalize().is_ok_and(|source| source == rig));
    let (problem, remedy) = if is_source {
        ("is the file to import", "name another, such as rig.toml")
    } else if rig.symlink_metadata().is_ok() && !force {
        ("exists already", "name another file, or add --force to replace it")
    } else {
        return Ok(());
    };
    Err(Error::input(format!("{} {problem}", rig.display()), remedy))
}
