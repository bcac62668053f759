use std::fs;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Command;

use rigd_testkit::{Daemon, Process, column, float, hilctl, items, run};
use serde_json::json;
use tempfile::TempDir;

use crate::mcp::serve;
use crate::{QUIET_RIG, Words, assert_fails, json};

/// A user who has no ssh, so that no host is ever tried.
struct User(TempDir);

impl User {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with_file(text: impl AsRef<[u8]>) -> Self {
        let user = Self::new();
        fs::create_dir_all(user.file().parent().unwrap()).unwrap();
        fs::write(user.file(), text).unwrap();
        user
    }

    fn file(&self) -> PathBuf {
        self.0.path().join(".config/rigd/benches.toml")
    }

    fn text(&self) -> String {
        fs::read_to_string(self.file()).unwrap()
    }

    fn hilctl(&self, line: &str) -> Command {
        let mut command = hilctl();
        command.env_clear().env("HOME", self.0.path()).env("PATH", "/nonexistent").words(line);
        command
    }

    fn names(&self) -> serde_json::Value {
        let listing = json(&run(&mut self.hilctl("rigs list --json")).success());
        column(items(&listing["rigs"]), "name")
    }
}

#[test]
fn a_bench_is_added_used_and_removed() {
    let (user, daemon) = (User::new(), Daemon::start(QUIET_RIG));
    let said = |line| run(&mut user.hilctl(line)).success();
    assert!(said("rigs list").starts_with("No bench is registered"));
    let mut add = user.hilctl("rigs add desk.1 --socket rigd.sock");
    run(add.current_dir(daemon.bench.folder())).success();
    assert!(said("--ssh desk.1 status").starts_with("quiet"));
    let table = said("rigs list");
    assert!(table.contains("desk.1  connected") && table.contains("can0 can1 echo"), "{table}");
    for (line, message) in [
        ("rigs add desk.1 pi@bench", "already"),
        ("rigs add other", "needs an ssh host"),
        ("rigs add other -- -V", "is not a host"),
        ("rigs remove desk1", "did you mean `desk.1`?"),
    ] {
        assert_fails(&run(&mut user.hilctl(line)), 2, message);
    }
    said("rigs remove desk.1");
    assert_eq!(user.text(), "");
}

#[test]
fn the_tools_show_each_bench_with_its_state() {
    let (user, mut daemon) = (User::new(), Daemon::start(QUIET_RIG));
    let mute = daemon.bench.path("mute.sock");
    let _listener = UnixListener::bind(&mute).unwrap();
    run(user.hilctl("rigs add desk --socket").arg(daemon.bench.socket())).success();
    run(user.hilctl("rigs add mute --socket").arg(&mute)).success();
    let (mut client, _server) = serve(user.hilctl("mcp --socket").arg(daemon.bench.socket()));

    let listing = client.ok("list_rigs", json!({}));
    let [desk, mute] = items(&listing["rigs"]) else { panic!("{listing}") };
    assert_eq!(desk["extra_meta"]["can_interfaces"], json!(["can0", "can1"]));
    assert_eq!(desk["version"], rigd_base::VERSION);
    assert!(float(&desk["last_seen_at"]) >= float(&desk["created_at"]));
    assert_eq!(mute["problem"]["error_type"], "timeout");
    assert!(mute["connected"] == false && mute["last_seen_at"].is_null(), "{mute}");

    let current = client.ok("get_rig_config", json!({}));
    assert_eq!(current["rig_name"], "desk");
    assert_eq!(current["hardware_summary"]["uart_ports"], json!(["echo", "locked"]));
    daemon.process.terminate();
    let gone = client.ok("get_rig_config", json!({"rig_name": "desk"}));
    assert!(gone["connected"] == false && gone["hardware_summary"].is_null(), "{gone}");
    assert!(float(&gone["last_seen_at"]) >= float(&desk["created_at"]));
    client.fails("get_rig_config", json!({"rig_name": "pi@bench"}), "invalid_argument");
}

#[test]
fn the_daemon_neither_lists_nor_serves_them() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    assert!(!client.tools().contains(&"list_rigs".to_owned()));
    let refusal = client.fails("list_rigs", json!({}), "unknown_tool");
    assert_eq!(refusal["summary"], "list_rigs is a tool of hilctl, not of rigd");
}

#[test]
fn a_change_keeps_the_rest_of_the_file_as_it_was_typed() {
    let before = "# Mine\r\na = { ssh = 'a' }\r\nb.ssh = 'b'\r\n\r\n";
    let table = "[c] # upstairs\r\nssh = 'c'\r\nsocket = '/s'\r\n";
    let after = "# Down\r\n[d]\r\nssh = 'd' # slow\r\n";
    let user = User::with_file(format!("\u{feff}{before}{table}{after}"));
    let change = |line| run(&mut user.hilctl(line)).success();
    change("rigs remove c");
    assert_eq!(user.text(), format!("{before}{after}"));
    change("rigs add e pi@e");
    assert!(user.text().starts_with(&format!("{before}{after}\r\n[e]\r\nssh = \"pi@e\"\r\n")));
    change("rigs remove a");
    change("rigs remove b");
    assert_eq!(user.names(), json!(["d", "e"]));
}

#[test]
fn benches_that_are_added_at_once_are_all_kept() {
    let user = User::new();
    let names = ["a", "b", "c", "d", "e", "f"];
    for mut add in names.map(|name| Process::spawn(user.hilctl("rigs add").args([name, "host"]))) {
        add.finish().success();
    }
    assert_eq!(user.names(), json!(names));
}

#[test]
fn a_bad_file_is_named_with_its_line_and_left_alone() {
    let many: String = (0..65).map(|number| format!("b{number}.ssh = 'host'\n")).collect();
    for (text, message) in [
        ("[a]\nssh = '-V'", "line 2: \"-V\" is not a host"),
        ("[a]\nhost = 'a'", "line 2: unknown field `host`"),
        ("[a]\nsocket = 'relative'", "line 1: a bench needs"),
        ("a = 'host'", "a table such as"),
        (&many, "the limit is 64 benches"),
        (&"#".repeat(70_000), "the limit is 65536 bytes"),
    ] {
        let user = User::with_file(text);
        for line in ["rigs list", "rigs add z host", "call list_rigs", "--ssh a status"] {
            assert_fails(&run(&mut user.hilctl(line)), 2, message);
        }
        assert_eq!(user.text(), text);
    }
}
