//! The man pages and shell completions of the programs.

use anyhow::Result;
use clap::Command;
use clap::builder::Resettable;
use clap_complete::{Generator, Shell};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::programs;

/// Gives each file's path below `/usr/share`, and its text.
pub fn files() -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for program in [programs::rigd(), programs::hilctl(), programs::riglab()] {
        add_pages(&program, &mut files)?;
        add_completions(&program, &mut files)?;
    }
    Ok(files)
}

/// Adds one page for the command, and one for each command below it.
fn add_pages(command: &Command, files: &mut Vec<(String, String)>) -> Result<()> {
    let man = Man::new(command.clone().after_help(Resettable::Reset))
        .source(concat!("rigd ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page)?;
    if let Some(help) = command.get_after_help() {
        examples(&help.to_string()).to_writer(&mut page)?;
    }
    files.push((format!("man/man1/{}", man.get_filename()), String::from_utf8(page)?));
    command
        .get_subcommands()
        .filter(|below| !below.is_hide_set())
        .try_for_each(|below| add_pages(below, files))
}

/// The examples are written here, because clap_mangen would fill their lines into one paragraph.
fn examples(help: &str) -> Roff {
    let mut section = Roff::new();
    section.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in help.lines().filter(|line| *line != "Examples:") {
        section.text([roman(line)]);
    }
    section.control("fi", []);
    section
}

fn add_completions(program: &Command, files: &mut Vec<(String, String)>) -> Result<()> {
    let name = program.get_name();
    for (shell, path) in [
        (Shell::Bash, format!("bash-completion/completions/{name}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
        (Shell::Zsh, format!("zsh/site-functions/_{name}")),
    ] {
        let mut script = Vec::new();
        shell.try_generate(program, &mut script)?;
        files.push((path, String::from_utf8(script)?));
    }
    Ok(())
}
