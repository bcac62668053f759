//! `hilctl --help`, with the commands under their headings.

use std::fmt::Write;

use clap::builder::StyledStr;
use clap::{ArgMatches, CommandFactory};

use crate::cli::{Cli, TERMINAL_WIDTH};
use crate::commands::{GROUPS, Heading};

/// The commands that serve one job.
pub struct Group {
    pub heading: &'static str,
    pub commands: Vec<clap::Command>,
}

/// Parses this process's arguments, or exits with the help or the mistake.
pub fn parse() -> (clap::Command, ArgMatches) {
    // Laying the list out takes longer than parsing, so it is done only when it may be shown.
    let mut plain = Cli::command();
    match plain.try_get_matches_from_mut(std::env::args_os()) {
        Ok(matches) => (plain, matches),
        Err(error) => command().try_get_matches().err().unwrap_or(error).exit(),
    }
}

/// The whole command line.
pub fn command() -> clap::Command {
    let cli = Cli::command();
    let header = *cli.get_styles().get_header();
    // clap has only one heading for all commands, so its template gets a list that is ready made.
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (heading, is_member) in GROUPS {
        let members = cli.get_subcommands().filter(|command| is_member(command.get_name()));
        let _ = writeln!(template, "{}", listing(heading, members).ansi());
    }
    let _ = write!(template, "{header}Options:{header:#}\n{{options}}{{after-help}}");
    cli.help_template(template)
}

/// The groups in the order of the help, everyday ones first.
pub fn groups() -> Vec<Group> {
    let cli = command();
    let group = |&(heading, is_member): &Heading| {
        let members = cli.get_subcommands().filter(|command| is_member(command.get_name()));
        Group { heading, commands: members.cloned().collect() }
    };
    GROUPS.iter().map(group).collect()
}

/// Has clap lay out one group, so that it is styled and wrapped as the rest of the help is.
fn listing<'a>(
    heading: &'static str,
    members: impl Iterator<Item = &'a clap::Command>,
) -> StyledStr {
    clap::Command::new("hilctl")
        .subcommands(members.cloned())
        .subcommand_help_heading(heading)
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .max_term_width(TERMINAL_WIDTH)
        .help_template("{all-args}")
        .render_help()
}
