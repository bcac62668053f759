//! Writes the man pages and shell completions from the programs' own command lines.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::Resettable;
use clap::{Command, CommandFactory, Parser};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

/// Writes the man pages and shell completions of rigd and hilctl.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The folder to fill, laid out like /usr/share
    share: PathBuf,
}

fn main() -> Result<()> {
    let Options { share } = Options::parse();
    for program in [rigd::process::cli::Options::command(), hilctl::cli::Cli::command()] {
        let name = program.get_name().to_owned();
        let mut program = program.bin_name(name).disable_help_subcommand(true);
        program.build();
        write_pages(&program, &share)?;
        write_completions(&program, &share)?;
    }
    Ok(())
}

/// One page for the command, and one for each below it.
fn write_pages(command: &Command, share: &Path) -> Result<()> {
    let man = Man::new(command.clone().after_help(Resettable::Reset))
        .source(concat!("rigd ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page)?;
    if let Some(help) = command.get_after_help() {
        examples(&help.to_string()).to_writer(&mut page)?;
    }
    write(&share.join("man/man1").join(man.get_filename()), &page)?;
    command
        .get_subcommands()
        .filter(|below| !below.is_hide_set())
        .try_for_each(|below| write_pages(below, share))
}

/// clap_mangen would fill these lines into one paragraph.
fn examples(help: &str) -> Roff {
    let mut section = Roff::new();
    section.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in help.lines().filter(|line| *line != "Examples:") {
        section.text([roman(line)]);
    }
    section.control("fi", []);
    section
}

fn write_completions(program: &Command, share: &Path) -> Result<()> {
    let name = program.get_name();
    for (shell, path) in [
        (Shell::Bash, format!("bash-completion/completions/{name}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
        (Shell::Zsh, format!("zsh/site-functions/_{name}")),
    ] {
        let mut script = Vec::new();
        shell.try_generate(program, &mut script)?;
        write(&share.join(path), &script)?;
    }
    Ok(())
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().expect("every file is in a folder"))
        .and_then(|()| fs::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}
