//! The page of the command line, from clap's definitions of the programs.

use clap::{Arg, Command, Parser};
use hilctl::cli::Cli;

use super::markdown::{code, fill, list, paragraphs, table};
use crate::programs;

const TEMPLATE: &str = include_str!("command-line.md");

pub fn page() -> String {
    let program = programs::hilctl();
    let groups = hilctl::groups();
    // Only a command of the finished command line knows its whole name and its usage.
    let commands = |group: &hilctl::Group| -> Vec<&Command> {
        let names = group.commands.iter().map(Command::get_name);
        names.filter_map(|name| program.find_subcommand(name)).collect()
    };
    let index_row = |group: &hilctl::Group| {
        [group.heading.to_owned(), list(commands(group).into_iter().map(link))]
    };
    let section = |group: &hilctl::Group| {
        let commands = commands(group).into_iter().map(|command| command_section(command, "###"));
        format!("## {}\n\n{}", group.heading, paragraphs(commands))
    };
    fill(TEMPLATE, &|placeholder| match placeholder {
        "index" => Some(table(["Job", "Commands"], groups.iter().map(index_row))),
        "globals" => Some(arguments(program.get_arguments())),
        "json" => {
            Some(list(program.get_subcommands().filter(|command| prints_json(command)).map(link)))
        }
        "groups" => Some(paragraphs(groups.iter().map(section))),
        "rigd" => Some(describe(&programs::rigd())),
        "riglab" => Some(command_section(&programs::riglab(), "##")),
        _ => None,
    })
}

/// The program answers this for a whole command line, so the shortest start of an example that
/// parses is put to it.
fn prints_json(command: &Command) -> bool {
    let name = command.get_name();
    let examples = examples(command).join(" ");
    let words = examples.split([' ', '"', '\\']).filter(|word| !["", "--json"].contains(word));
    let words = words.skip_while(|word| *word != name);
    let line: Vec<_> = ["hilctl", "--json"].into_iter().chain(words).collect();
    let parsed = (3..=line.len()).find_map(|length| Cli::try_parse_from(&line[..length]).ok());
    parsed.unwrap_or_else(|| panic!("no example of `hilctl {name}` parses")).prints_json_result()
}

/// The lines that end the command's help, without their heading and indent.
fn examples(command: &Command) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.trim_start_matches("Examples:\n").lines();
    lines.map(|line| line.strip_prefix("  ").unwrap_or(line).to_owned()).collect()
}

fn link(command: &Command) -> String {
    format!("[`{0}`](#hilctl-{0})", command.get_name())
}

fn command_section(command: &Command, level: &str) -> String {
    let heading = format!("{level} {}", code(command.get_bin_name().unwrap_or_default()));
    let below = command.get_subcommands().filter(|below| !below.is_hide_set());
    let below = below.map(|below| command_section(below, &format!("{level}#")));
    paragraphs([heading, describe(command)].into_iter().chain(below))
}

fn describe(command: &Command) -> String {
    let about = command.get_long_about().or(command.get_about());
    let usage = command.clone().render_usage().to_string();
    let usage = usage.trim_start_matches("Usage:").lines().map(|form| code(form.trim()));
    let aliases = list(command.get_all_aliases().map(code));
    let examples = examples(command);
    paragraphs([
        about.map(sentence).unwrap_or_default(),
        if examples.is_empty() {
            String::new()
        } else {
            format!("```text\n{}\n```", examples.join("\n"))
        },
        format!("Usage: {}", usage.collect::<Vec<_>>().join(" or ")),
        if aliases.is_empty() { aliases } else { format!("Other names: {aliases}") },
        arguments(command.get_arguments().filter(|argument| !argument.is_global_set())),
    ])
}

fn arguments<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let is_shown = |argument: &&Arg| {
        !argument.is_hide_set() && !["help", "version"].contains(&argument.get_id().as_str())
    };
    table(["Argument", "Meaning"], arguments.filter(is_shown).map(argument_row))
}

fn argument_row(argument: &Arg) -> [String; 2] {
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    let names = short.map(|short| code(format!("-{short}"))).into_iter().chain([code(argument)]);
    let help = argument.get_long_help().or(argument.get_help());
    let mut meaning = help.map(sentence).unwrap_or_default();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values = values.iter().filter(|value| !value.is_hide_set()).map(|value| {
            let help = value.get_help().map(|help| format!(" ({help})"));
            code(value.get_name()) + &help.unwrap_or_default()
        });
        let defaults = argument.get_default_values().iter().map(|value| code(value.display()));
        for (label, words) in [("Values", list(values)), ("Default", list(defaults))] {
            if !words.is_empty() {
                meaning += &format!(" {label}: {words}.");
            }
        }
    }
    [list(names), meaning]
}

/// clap leaves the full stop off a doc comment.
fn sentence(text: &clap::builder::StyledStr) -> String {
    format!("{}.", text.to_string().trim_end_matches('.'))
}
