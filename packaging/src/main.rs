//! Writes all that is generated from the programs' own declarations.
//!
//! The generators are in a crate of their own so that neither program carries them.

mod man;
mod programs;
mod python;
mod reference;
mod typescript;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use rigd_rigfile::RigFile;

/// Writes the man pages and shell completions of the programs, or a checkout's generated files.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The folder to fill, which is laid out like /usr/share
    folder: PathBuf,

    /// The folder is a checkout: rewrite its reference pages, JSON Schemas, Python client and script types
    #[arg(long)]
    update: bool,
}

fn main() -> Result<()> {
    let Options { folder, update } = Options::parse();
    let files = if update { checkout_files() } else { man::files()? };
    files.iter().try_for_each(|(path, text)| write(&folder.join(path), text))
}

/// Gives each file's path in the checkout, and its text.
fn checkout_files() -> Vec<(String, String)> {
    let rig = RigFile::schema();
    let suite = rigd_suite::schema::suite();
    let product = rigd_suite::manifest::product::schema();
    let files = [
        ("docs/reference/command-line.md", reference::command_line::page()),
        ("docs/reference/rig-file.md", reference::rig_file::page(&rig)),
        ("docs/reference/suites.md", reference::suites::page(&suite)),
        ("docs/reference/tools.md", reference::tools::page()),
        ("python/src/rigd/tools.py", python::source()),
        ("schemas/product.json", format!("{product:#}\n")),
        ("schemas/rig.json", format!("{rig:#}\n")),
        ("schemas/suite.json", format!("{suite:#}\n")),
        ("web/page/tools.d.ts", typescript::source()),
    ];
    files.map(|(path, text)| (path.to_owned(), text)).into()
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().expect("every file is in a folder"))
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}
