//! Messages in the terms of the command line.
//!
//! The daemon and the libraries word each message once, for an agent: they name tools, and put
//! arguments in backticks. A person types commands and flags, so those take their place here.
//!
//! Only remedies and the summaries of refusals come here. A result, a verdict or a warning may
//! quote a device or a file, so it is printed as it is. What the user typed is never replaced.

use std::sync::{LazyLock, OnceLock};

use clap::{Arg, ArgMatches, Command};
use regex::{Captures, Match, Regex};
use rigd_api::ops::{TOOLS, Tool};

/// These are the tools that messages name, each with the command that does the same. Any other
/// tool is reached by `hilctl call`.
pub const COMMANDS: &[(&str, &str)] = &[
    ("analyze_component", "analyze"),
    ("can_read", "capture"),
    ("cancel_run", "runs cancel"),
    ("channel_set", "channel"),
    ("debug_clear_breakpoints", "debug clear"),
    ("debug_halt", "debug halt"),
    ("debug_list_breakpoints", "debug breakpoints"),
    ("debug_set_breakpoint", "debug break"),
    ("debug_start", "debug start"),
    ("debug_symbol_info", "debug info"),
    ("delete_schedule", "schedule remove"),
    ("get_results", "report"),
    ("get_run_summary", "report"),
    ("lease_acquire", "lease"),
    ("list_captures", "triggers"),
    ("list_quarantine", "quarantine"),
    ("list_rigs", "rigs list"),
    ("list_runs", "runs"),
    ("list_schedules", "schedule"),
    ("list_signals", "signals"),
    ("rig_status", "status"),
    ("rig_stop", "stop"),
    ("run_test_suite", "run"),
    ("sim_start", "sim start"),
    ("uart_read", "capture"),
    ("verify_suite", "verify"),
];

/// These phrases name a result's field or an argument that has no flag of its own.
const PHRASES: &[(&str, &str)] = &[
    ("`boot.text`", "its text above"),
    ("see `gaps` and", "see the gaps in"),
    ("rig_status's cursor", "the cursor of an earlier result"),
    ("ELF as `artifact`, or through hilctl as `path`", "ELF, as in `hilctl debug start app.elf`"),
    ("lease_acquire's `wait`", "`hilctl lease --wait 10m -- COMMAND`"),
    (" as `lease`", " in $RIGD_LEASE"),
    ("`id` and `data` send any bytes", "a frame such as 123#DEADBEEF sends any bytes"),
    ("a `signal`, a `message`, an `id`,", "SIGNAL, a `message`,"),
    ("`equals`, `not_equals`,", "`equals`,"),
    ("`record_only` and `limit`", "`record_only` and a limit such as `low`"),
];

/// An argument's name often has one of these endings, which its flag leaves out.
const ENDINGS: [&str; 5] = ["_name", "_id", "_did", "_path", "_paths"];
const EXAMPLE_CALL: &str = "a call that works looks like ";

/// Matches quoted text, which is data, or else a backticked phrase or a word, with what leads to
/// it.
static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"[[:word:]/-]+(?:\.[[:word:]]+)*";
    let lead = r"(?-u:\b)(?:an?|call|key|mean|called) ";
    let term = format!(r#""(?:[^"\\]|\\.)*"|(?<lead>{lead})?(?:`(?<code>[^`]+)`|(?<word>{word}))"#);
    Regex::new(&term).expect("the pattern is valid")
});
/// A line that begins with a place is about the keys of that file, whatever they are called.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[^`]*(?:\.[[:alpha:]]+:[0-9]+|line [0-9]+:)").expect("the pattern is valid")
});
static TERMS: OnceLock<Terms> = OnceLock::new();

/// From now on, messages name the commands and flags of `root`, which has given `matches`.
pub fn use_command_line_terms(root: Command, matches: &ArgMatches) {
    TERMS.get_or_init(|| Terms::new(root, matches));
}

/// Gives a remedy as its reader should get it.
pub fn remedy(text: &str) -> String {
    TERMS.get().map_or_else(|| text.to_owned(), |terms| terms.remedy(text))
}

/// Gives the summary of a refusal as its reader should get it.
pub fn refusal(summary: &str) -> String {
    let Some(terms) = TERMS.get() else { return summary.to_owned() };
    Vec::from_iter(summary.lines().map(|line| terms.refusal(line))).join("\n")
}

/// This says which names in a text are the API's.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    Arguments,
    Tools,
    Both,
}

struct Terms {
    root: Command,
    /// These are the names of the command that is running, such as `sim start`.
    running: String,
    /// A message may repeat these values of the user's, which are never replaced.
    typed: Vec<String>,
}

impl Terms {
    fn new(root: Command, mut matches: &ArgMatches) -> Self {
        let mut names = Vec::new();
        let mut typed = Vec::new();
        let mut command = &root;
        while let Some((name, inner)) = matches.subcommand() {
            names.push(name);
            command = command.find_subcommand(name).unwrap_or(command);
            let ids = command.get_arguments().map(|argument| argument.get_id().as_str());
            let values = ids.filter_map(|id| inner.try_get_raw(id).ok()?).flatten();
            typed.extend(values.map(|value| value.to_string_lossy().into_owned()));
            matches = inner;
        }
        Self { running: names.join(" "), typed, root }
    }

    fn remedy(&self, text: &str) -> String {
        if text.starts_with(EXAMPLE_CALL) {
            let command = self.running.split(' ').next().unwrap_or_default();
            return format!("`hilctl {command} --help` has examples");
        }
        if PLACE.is_match(text) { self.mistake(text) } else { self.reword(text, Names::Both) }
    }

    fn refusal(&self, line: &str) -> String {
        if PLACE.is_match(line) {
            return self.mistake(line);
        }
        // A refusal may begin with its tool's name, which the user never typed. Any other bare word
        // may be a name or a label from the user's files.
        let is_tool =
            |name: &str| tool(name).is_some() && !self.typed.iter().any(|typed| typed == name);
        match line.split_once(' ') {
            Some((first, rest)) if first.strip_suffix(':').is_some_and(is_tool) => {
                self.reword(rest, Names::Arguments)
            }
            Some((first, _)) if is_tool(first) => self.reword(line, Names::Both),
            _ => self.reword(line, Names::Arguments),
        }
    }

    /// A mistake in a file may end in a remedy, in which the arguments are keys of that file.
    fn mistake(&self, line: &str) -> String {
        match line.rsplit_once("; ") {
            Some((mistake, remedy)) if remedy.split(' ').next().and_then(tool).is_some() => {
                format!("{mistake}; {}", self.reword(remedy, Names::Tools))
            }
            _ => line.to_owned(),
        }
    }

    fn reword(&self, text: &str, names: Names) -> String {
        let mut text = text.to_owned();
        for (phrase, shown) in PHRASES {
            if names != Names::Tools && !self.typed.iter().any(|typed| typed.contains(phrase)) {
                text = text.replace(phrase, shown);
            }
        }
        // An argument belongs to the tool that was named last, or else to the running command.
        let mut owner = self.running.as_str();
        let reworded = TERM.replace_all(&text, |term: &Captures<'_>| {
            let name = term.name("code").or_else(|| term.name("word"));
            name.filter(|&name| !self.was_typed(&text, name))
                .and_then(|_| self.reword_term(term, names, &mut owner))
                .unwrap_or_else(|| term[0].to_owned())
        });
        reworded.into_owned()
    }

    /// Tells whether `name` lies in a part of `text` that repeats a value of the user's.
    fn was_typed(&self, text: &str, name: Match<'_>) -> bool {
        let mut repeated = self.typed.iter().flat_map(|typed| text.match_indices(typed.as_str()));
        repeated.any(|(start, typed)| start <= name.start() && name.end() <= start + typed.len())
    }

    fn reword_term(&self, term: &Captures<'_>, names: Names, owner: &mut &str) -> Option<String> {
        let lead = term.name("lead").map_or("", |lead| lead.as_str());
        // These words lead to a name from the user's files.
        if matches!(lead, "key " | "mean " | "called ") {
            return None;
        }
        let name = match term.name("code").map(|code| code.as_str()) {
            // The other tools with plain names are also steps of a suite.
            Some("timeline") => "timeline",
            Some(_) if names == Names::Tools => return None,
            Some(code) => return self.flag_with_value(owner, code),
            None => Some(&term["word"]).filter(|word| word.contains('_'))?,
        };
        let name = tool(name).filter(|_| names != Names::Arguments)?.spec.name;
        // A word such as uart_write is more likely the key of the rig file.
        let mut permissions = TOOLS.iter().filter_map(|tool| tool.spec.permission);
        if permissions.any(|permission| permission.to_string() == name) {
            return None;
        }
        let lead = if lead == "call " { "run " } else { lead };
        let command = COMMANDS.iter().find(|(tool, _)| *tool == name).map(|&(_, command)| command);
        *owner = command.unwrap_or_default();
        Some(match command {
            Some(command) => format!("{lead}`hilctl {command}`"),
            None => format!("{lead}`hilctl call {name}`"),
        })
    }

    /// Turns `name` or `name: value` into what is typed for it after the command `owner`.
    fn flag_with_value(&self, owner: &str, code: &str) -> Option<String> {
        let (name, value) = code.split_once(": ").unwrap_or((code, "true"));
        let argument = self.argument(owner, name)?;
        let Some(flag) = argument.get_long() else {
            // The usage line shows most positional arguments under their own names already.
            let placeholder = argument.get_value_names()?.first()?;
            return (!placeholder.eq_ignore_ascii_case(name)).then(|| placeholder.to_string());
        };
        Some(match value {
            "true" => format!("--{flag}"),
            value => format!("--{flag} {value}"),
        })
    }

    /// Finds the option whose id, flag or alias is the argument's name.
    fn argument(&self, owner: &str, name: &str) -> Option<&Arg> {
        let commands = owner.split(' ').scan(&self.root, |command, name| {
            *command = command.find_subcommand(name)?;
            Some(*command)
        });
        let is_ours = |argument: &&Arg| {
            !self.root.get_arguments().any(|global| global.get_id() == argument.get_id())
        };
        let arguments: Vec<&Arg> =
            commands.flat_map(Command::get_arguments).filter(is_ours).collect();
        let shortened = ENDINGS.iter().filter_map(|ending| name.strip_suffix(ending));
        [name]
            .into_iter()
            .chain(shortened)
            .find_map(|name| arguments.iter().copied().find(|argument| is_called(argument, name)))
    }
}

fn is_called(argument: &Arg, name: &str) -> bool {
    let aliases = argument.get_all_aliases().unwrap_or_default();
    let mut flags = argument.get_long().into_iter().chain(aliases);
    argument.get_id() == name || flags.any(|flag| flag.replace('-', "_") == name)
}

fn tool(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.spec.name == name)
}
