//! `hilctl mcp-config`

mod client;
mod json;
mod toml;

use std::io;

use rigd_api::DEFAULT_SOCKET;
use rigd_base::file::read_bytes;
use rigd_base::text::inert_json;
use rigd_base::values::Size;
use rigd_client::Endpoint;
use rigd_project::{files, rig_file};
use rigd_rigfile::DEMO;

use self::client::Client;
use crate::bench_args::Choice;
use crate::prelude::*;

/// Claude Code keeps history in its file, which can take tens of megabytes.
const LARGEST_FILE: Size = Size::mebibytes(64);

/// Clients wait a minute or two for a call, and a verification can take far longer. This is the
/// most that Cline takes.
const CALL_TIMEOUT_SECONDS: u32 = 3600;

const EXAMPLES: &str = "\
Examples:
  hilctl mcp-config cursor                                    Print the entry
  hilctl --ssh pi@bench mcp-config codex --merge              Add it to ~/.codex/config.toml
  hilctl --rig demo mcp-config claude-code --merge --file .mcp.json";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the MCP client to connect.
    #[arg(ignore_case = true)]
    client: Client,

    /// Put the entry into the client's file, and keep all else that is there.
    #[arg(long)]
    merge: bool,

    /// Merge into this file, such as a project's, and not the user's own.
    #[arg(long, value_name = "FILE", requires = "merge")]
    file: Option<PathBuf>,

    /// Have the client call this server by this name.
    #[arg(long, default_value = "bench", value_parser = server_name)]
    name: String,
}

/// Clients put it in front of each tool's name, and refuse those that are dotted or long.
fn server_name(name: &str) -> Result<String, &'static str> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let is_valid = (1..=20).contains(&name.len()) && name.bytes().all(allowed);
    is_valid.then(|| name.to_owned()).ok_or("use 1 to 20 letters, digits, '_' or '-'")
}

#[derive(Clone, PartialEq, Eq)]
enum Field {
    Text(String),
    List(Vec<String>),
}

/// The keys that we set in the client's `section.name`. Any others there are the user's.
struct Entry {
    section: &'static str,
    name: String,
    fields: Vec<(&'static str, Field)>,
    /// The key for how long the client waits for a call. A value that the user has set stays.
    timeout_key: Option<&'static str>,
}

impl Entry {
    /// Says whether the entry of our name, whose keys `old` gives, is an earlier one of ours. What
    /// it will lose is told.
    fn may_replace(&self, old: impl Fn(&str) -> Option<Field>) -> Result<(), String> {
        let command = old("command");
        let is_ours = self.fields.iter().any(|(_, field)| Some(field) == command.as_ref());
        let program = match &command {
            Some(Field::Text(program)) => Some(program),
            Some(Field::List(words)) => words.first(),
            None => None,
        };
        if is_ours || program.is_some_and(|program| Path::new(program).ends_with("hilctl")) {
            for (key, new) in &self.fields {
                if let Some(Field::List(words)) = old(key).filter(|old| old != new) {
                    output::warn(&format!(
                        "`{}` had the {key} `{}`; --name keeps both entries",
                        self.name,
                        words.join(" ")
                    ));
                }
            }
            return Ok(());
        }
        Err(format!("`{}` is another server there; choose a name with --name", self.name))
    }

    fn uses_ssh(&self) -> bool {
        let has_option = |words: &[String]| words.iter().any(|word| word == "--ssh");
        self.fields
            .iter()
            .any(|(_, field)| matches!(field, Field::List(words) if has_option(words)))
    }
}

pub fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    // A client that was started from the desktop has neither the shell's PATH nor its folder.
    let program =
        std::env::current_exe().map_err(|cause| Error::io("cannot find hilctl", cause))?;
    let entry = args.client.entry(&args.name, absolute(&program)?, arguments(bench)?);
    let merged = if args.client == Client::Codex { toml::merged } else { json::merged };
    let file = args.file.or_else(|| args.client.file());
    if !args.merge {
        let text = merged("", &entry).expect("an empty file takes any entry");
        if json {
            let file = file.as_deref().map(Path::to_string_lossy);
            let result = json!({"summary": "nothing was written", "file": file, "text": text});
            return output::print_json(&Reply::success(&result));
        }
        if let Some(file) = file {
            output::remark(&format!("--merge adds this to {}:", file.display()));
        }
        return output::print(&inert_json(text.trim()));
    }

    let file =
        file.ok_or_else(|| Error::input("there is no home folder", "name the file with --file"))?;
    let untouched = |cause: String| {
        Error::input(
            format!("{} was left as it is: {cause}", file.display()),
            "mend that, or leave out --merge and add the printed entry by hand",
        )
    };
    let old = read(&file).map_err(|cause| untouched(cause.to_string()))?;
    let (mark, body) = old.split_at(old.len() - old.trim_start_matches('\u{feff}').len());
    let new = mark.to_owned() + &merged(body, &entry).map_err(untouched)?;
    let changed = new != old;
    let summary = if changed {
        // Other servers' entries will hold secrets.
        files::write_text(&file, &new, 0o600).map_err(|cause| untouched(cause.to_string()))?;
        format!("wrote `{}` to {}; restart the client", entry.name, file.display())
    } else {
        format!("{} has this `{}` already", file.display(), entry.name)
    };
    let result = json!({"summary": summary, "file": file.to_string_lossy(), "changed": changed});
    output::print_result(&result, [summary], json)
}

/// Gives the arguments with which `hilctl mcp` reaches the same bench as this command would.
fn arguments(bench: BenchArgs) -> Result<Vec<String>> {
    if let Choice::Lab(file) = bench.choice()? {
        bench.open()?;
        let named = bench.lab_bench()?.map(|name| ["--bench".to_owned(), name.to_string()]);
        let named = named.or(bench.on.map(|on| ["--on".to_owned(), on.to_string()]));
        let words = ["--lab".to_owned(), absolute(&file)?].into_iter();
        return Ok(words.chain(named.into_iter().flatten()).chain(["mcp".to_owned()]).collect());
    }
    let host = bench.ssh.clone();
    let far_socket = bench.socket.clone();
    let rig = bench.rig.clone();
    let state = bench.state.as_deref().map(absolute).transpose()?;
    let options = match (bench.endpoint()?, host, rig) {
        // A registered name stays a name, so that the entry follows the bench if it moves.
        (endpoint, Some(host), _) => {
            let socket = match endpoint {
                Some(Endpoint::Socket(_)) => far_socket.as_deref().map(absolute).transpose()?,
                _ => far_socket.map(|socket| socket.to_string_lossy().into_owned()),
            };
            let host = ("--ssh", host.as_str().to_owned());
            [host].into_iter().chain(socket.map(|socket| ("--socket", socket))).collect()
        }
        (_, _, Some(rig)) if rig.as_os_str() == DEMO => vec![("--rig", DEMO.to_owned())],
        (_, _, Some(rig)) => {
            rig_file::load_trusted(&rig)?;
            vec![("--rig", absolute(&rig)?)]
        }
        (Some(Endpoint::Socket(socket)), ..) if socket != Path::new(DEFAULT_SOCKET) => {
            vec![("--socket", absolute(&socket)?)]
        }
        _ => Vec::new(),
    };
    let options = options.into_iter().chain(state.map(|state| ("--state", state)));
    let words = options.flat_map(|(option, value)| [option.to_owned(), value]);
    Ok(words.chain(["mcp".to_owned()]).collect())
}

fn absolute(path: &Path) -> Result<String> {
    let refuse = |cause: &str| {
        Error::input(
            format!("the path {:?} cannot go into a client's settings: {cause}", path.display()),
            "move or rename it",
        )
    };
    let path = std::path::absolute(path).map_err(|cause| refuse(&cause.to_string()))?;
    path.into_os_string().into_string().map_err(|_| refuse("it is not UTF-8"))
}

/// A file that does not exist is empty. Its text is not decoded by a guess, since all of it but
/// our entry has to be written back byte for byte.
fn read(path: &Path) -> io::Result<String> {
    match files::regular(path).and_then(|path| read_bytes(path, LARGEST_FILE.0)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => String::from_utf8(read?).map_err(|_| io::Error::other("it is not UTF-8")),
    }
}
