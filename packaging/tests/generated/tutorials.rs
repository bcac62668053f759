//! Follows the README and the tutorials as a reader would. `docs/developing/testing.md` says how a
//! page's code blocks are read.

use std::ops::Range;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;
use rigd_testkit::{Process, binary, run, wait_until, workspace};
use tempfile::TempDir;

#[test]
fn the_tutorial_works() {
    follow("docs/start/tutorial.md");
}

#[test]
fn a_dbc_leads_to_a_first_test() {
    follow("docs/start/first-test-from-a-dbc.md");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn firmware_leads_to_a_first_test() {
    follow("docs/start/first-test-from-firmware.md");
}

#[test]
fn the_readme_works_on_the_demo_rig() {
    let reader = Reader::new();
    let rigs = workspace().join("rigs");
    run(Command::new("cp").arg("-R").arg(rigs).arg(reader.folder.path())).success();
    let blocks = code_blocks("README.md");
    let first = blocks[0].text.strip_prefix("cargo build --release && target/release/").unwrap();
    let captured = run(&mut reader.shell(first)).success();
    assert!(captured.contains(") can0 100#") && captured.contains(") console "), "{captured}");

    let lines = blocks.iter().flat_map(|block| block.text.lines());
    let commands: Vec<_> = lines.filter(|line| line.starts_with("hilctl --rig demo ")).collect();
    assert!(commands.len() >= 3, "{commands:?}");
    for command in commands {
        let printed = run(&mut reader.shell(command)).success();
        assert!(!printed.is_empty(), "{command}");
    }
}

#[test]
fn output_that_differs_from_the_page_is_noticed() {
    let printed = "PASS  boots  0.31 s\n(1767225600.010212) can0 100#01\napp 1.0 ready\n";
    let shows = |page: &str| first_missing(&page.lines().collect::<Vec<_>>(), printed).is_none();
    assert!(shows("PASS boots 12 ms\n(1.000000) can0 100#…\n…\napp 1.0 ready"));
    for page in ["FAIL boots 0.31 s", "PASS", "app 2.0 ready", "app 1.0 ready\nPASS …"] {
        assert!(!shows(page), "{page}");
    }
}

struct CodeBlock {
    language: String,
    /// The file that the reader is told to save it as.
    file: Option<String>,
    text: String,
}

fn code_blocks(page: &str) -> Vec<CodeBlock> {
    let markdown = fs::read_to_string(workspace().join(page)).unwrap();
    let save_as = Regex::new(r"\bas\s`([^`]+)`:\s*\z").unwrap();
    let block = |(event, range): (Event, Range<usize>)| {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else {
            return None;
        };
        let file = save_as.captures(&markdown[..range.start]).map(|found| found[1].to_owned());
        let (_, text) = markdown[range].trim_end_matches('`').split_once('\n')?;
        Some(CodeBlock { language: language.to_string(), file, text: text.to_owned() })
    };
    Parser::new(&markdown).into_offset_iter().filter_map(block).collect()
}

fn follow(page: &str) {
    let mut reader = Reader::new();
    let mut lines_compared = 0;
    for block in code_blocks(page) {
        if let Some(file) = &block.file {
            fs::write(reader.folder.path().join(file), &block.text).unwrap();
        } else if block.language == "console" {
            let session = block.text.strip_prefix("$ ").expect("a session begins with a command");
            for exchange in session.split("\n$ ") {
                let mut lines = exchange.lines();
                let command = lines.next().unwrap();
                let shown: Vec<_> = lines.collect();
                reader.enter(command, &shown);
                lines_compared += shown.len();
            }
        }
    }
    assert!(lines_compared >= 10, "{page} shows only {lines_compared} lines of output");
}

/// Somebody who has installed the programs, and has a shell in an empty folder.
struct Reader {
    /// What runs in the second terminal. It comes first, so that it ends before its folder goes.
    second_terminal: Option<Process>,
    exports: String,
    folder: TempDir,
}

impl Reader {
    fn new() -> Self {
        Self { second_terminal: None, exports: String::new(), folder: TempDir::new().unwrap() }
    }

    fn shell(&self, command: &str) -> Command {
        let programs = binary("hilctl");
        let path =
            format!("{}:{}", programs.parent().unwrap().display(), env::var("PATH").unwrap());
        let folder = self.folder.path();
        let mut shell = Command::new("bash");
        shell.current_dir(folder).env_clear().env("PATH", path).env("HOME", folder);
        // A command that names no rig must not reach a real bench on the developer's computer.
        shell.env("RIGD_SOCKET", folder.join("no-daemon.sock"));
        shell.env("RIGS", workspace().join("rigs"));
        shell.args(["-o", "pipefail", "-c", &format!("{}exec 2>&1\n{command}", self.exports)]);
        shell
    }

    /// Runs one command of a page, and compares what it prints with the lines `shown`.
    fn enter(&mut self, command: &str, shown: &[&str]) {
        if command.starts_with("export ") {
            self.exports += &format!("{command}\n");
        } else if command.ends_with("# leave it running") {
            assert!(!shown.is_empty(), "nothing shows that `{command}` has started");
            let mut process = Process::spawn(&mut self.shell(&format!("exec {command}")));
            wait_until(&format!("`{command}` to print {shown:?}"), || {
                assert!(process.is_running(), "`{command}` ended: {}", process.stdout());
                first_missing(shown, &process.stdout()).is_none()
            });
            self.second_terminal = Some(process);
        } else {
            let status = command.split_once("# exits with ");
            let status = status.map_or(0, |(_, status)| status.parse().unwrap());
            let finished = run(&mut self.shell(command));
            let printed = finished.stdout;
            assert_eq!(finished.code, Some(status), "`{command}` printed:\n{printed}");
            if let Some(line) = first_missing(shown, &printed) {
                panic!("the page shows `{line}`, but `{command}` printed:\n{printed}");
            }
        }
    }
}

/// The first of the lines `shown` that is not among those `printed`, in this order.
fn first_missing<'a>(shown: &[&'a str], printed: &str) -> Option<&'a str> {
    let mut printed = printed.lines().map(without_times);
    let mut shown = shown.iter().copied().filter(|line| !["", "…"].contains(&line.trim()));
    shown.find(|line| {
        let pattern = regex::escape(&without_times(line)).replace('…', ".*");
        let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
        !printed.any(|line| pattern.is_match(&line))
    })
}

/// Times differ from run to run, and the padding of columns differs with them.
fn without_times(line: &str) -> String {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\d+\.\d{6}\b|\d+(\.\d+)? (µs|ms|s)\b|\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap()
    });
    TIME.replace_all(line, "TIME").split_whitespace().collect::<Vec<_>>().join(" ")
}
