use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use rigd_testkit::{Finished, binary, hilctl, items, run, text};
use serde_json::json;
use tempfile::TempDir;

use crate::{QUIET_RIG, Words, assert_fails, json};

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// No variable is passed on that could lead to a real client's file.
    fn command(&self, line: &str) -> Command {
        let mut command = hilctl();
        command.env_clear().env("HOME", self.path("")).current_dir(self.path(""));
        command.arg("mcp-config").words(line);
        command
    }

    fn run(&self, line: &str) -> Finished {
        run(&mut self.command(line))
    }

    /// What merging makes of `before`, with HILCTL for the program. A second merge changes nothing.
    #[track_caller]
    fn merged(&self, line: &str, before: &str) -> String {
        self.write("file", before);
        let merge = || json(&self.run(&format!("{line} --json --merge --file file")).success());
        assert_eq!(merge()["changed"], true);
        let after = self.read("file");
        assert_eq!(merge()["changed"], false);
        assert_eq!(self.read("file"), after);
        after.replace(&program(), "HILCTL")
    }
}

fn program() -> String {
    binary("hilctl").canonicalize().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn each_client_gets_its_own_file_and_shape() {
    let plain = json!({"command": program(), "args": ["mcp"]});
    let typed = json!({"type": "stdio", "command": program(), "args": ["mcp"]});
    let patient = json!({"command": program(), "args": ["mcp"], "timeout": 3600});
    let local = json!({"type": "local", "command": [program(), "mcp"]});
    for (client, file, section, entry) in [
        ("claude-code", ".claude.json", "mcpServers", &typed),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers", &plain),
        ("Cursor", ".cursor/mcp.json", "mcpServers", &typed),
        ("vscode", ".config/Code/User/mcp.json", "servers", &typed),
        ("copilot", ".copilot/mcp-config.json", "mcpServers", &typed),
        ("cline", ".cline/data/settings/cline_mcp_settings.json", "mcpServers", &patient),
        ("opencode", ".config/opencode/opencode.json", "mcp", &local),
    ] {
        let (home, expected) = (Home::new(), json!({section: {"bench": entry}}));
        assert_eq!(json(&home.run(client).success()), expected);
        assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
        home.run(&format!("{client} --merge")).success();
        assert_eq!(json(&home.read(file)), expected);
    }
    let home = Home::new();
    home.run("codex --merge").success();
    let expected = format!(
        "[mcp_servers.bench]\ncommand = \"{}\"\nargs = [\"mcp\"]\ntool_timeout_sec = 3600\n",
        program()
    );
    assert_eq!(home.read(".codex/config.toml"), expected);
}

#[test]
fn a_file_that_is_kept_elsewhere_is_found() {
    let home = Home::new();
    let file_of =
        |command: &mut Command| json(&run(command.arg("--json")).success())["file"].take();
    let cline = "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json";
    for (client, file) in [("opencode", "opencode/opencode.jsonc"), ("cline", cline)] {
        home.write(&format!("xdg/{file}"), "{}");
        let found = file_of(home.command(client).env("XDG_CONFIG_HOME", home.path("xdg")));
        assert_eq!(found, json!(home.path("xdg").join(file)));
    }
    let found = file_of(home.command("codex").env("CODEX_HOME", home.path("codex")));
    assert_eq!(found, json!(home.path("codex/config.toml")));
}

#[test]
fn the_entry_reaches_the_same_bench_from_any_folder() {
    let home = Home::new();
    home.write("my.toml", QUIET_RIG);
    let entry = |command: &mut Command| json(&run(command).success())["mcpServers"]["bench"].take();
    let args = |line: &str| entry(home.command("cursor").words(line))["args"].take();
    assert_eq!(args("--socket a.sock"), json!(["--socket", home.path("a.sock"), "mcp"]));
    assert_eq!(args("--rig demo"), json!(["--rig", "demo", "mcp"]));
    assert_eq!(args("--ssh pi@bench"), json!(["--ssh", "pi@bench", "mcp"]));
    let from_variable = entry(home.command("cursor").env("RIGD_SOCKET", "b.sock"));
    assert_eq!(from_variable["args"][1], json!(home.path("b.sock")));
    assert_fails(&home.run("cursor --rig absent.toml"), 2, "cannot read the rig file");
    assert_fails(&home.run("cursor --rig demo --socket a.sock"), 2, "both say");
    assert_fails(&home.run("cursor --name a.b"), 2, "letters, digits");

    let entry = entry(&mut home.command("cursor --rig my.toml"));
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "rig_status"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"},
    }});
    home.write("requests", format!("{hello}\n{call}\n"));
    let mut server = Command::new(text(&entry["command"]));
    server.args(items(&entry["args"]).iter().map(text)).env_clear().current_dir("/");
    let answers = server.stdin(File::open(home.path("requests")).unwrap()).output().unwrap();
    assert!(String::from_utf8_lossy(&answers.stdout).contains("quiet: 2 buses"), "{answers:?}");
}

#[test]
fn json_keeps_its_entries_order_comments_and_line_ends() {
    let before = "\u{feff}// mine\n{\n\t\"servers\": {\n\t\t\"z\": {\"url\": \"http://z\"}, // last\n\t},\n\t\"a\": 1.50,\n}\n";
    let entry = "\t\t\"bench\": {\n\t\t\t\"type\": \"stdio\",\n\t\t\t\"command\": \"HILCTL\",\n\t\t\t\"args\": [\"mcp\"]\n\t\t},\n";
    let after = before.replace("// last\n", &format!("// last\n{entry}"));
    for end in ["\n", "\r\n"] {
        assert_eq!(
            Home::new().merged("vscode", &before.replace('\n', end)),
            after.replace('\n', end)
        );
    }
}

#[test]
fn toml_keeps_its_entries_order_comments_and_line_ends() {
    let before = "# mine\nmodel = 'x'\n\n[mcp_servers.z] # last\ncommand = 'z'\n\n[tui]\na = 1\n";
    let entry = "[mcp_servers.pi]\ncommand = \"HILCTL\"\nargs = [\"--ssh\", \"pi\", \"mcp\"]\nenv_vars = [\"SSH_AUTH_SOCK\"]\ntool_timeout_sec = 3600\n";
    let after = before.replace("[tui]", &format!("{entry}\n[tui]"));
    for end in ["\n", "\r\n"] {
        let merged = Home::new().merged("codex --ssh pi --name pi", &before.replace('\n', end));
        assert_eq!(merged, after.replace('\n', end));
    }
    for before in ["mcp_servers = { z = { command = 'z' } }\n", "mcp_servers.z.command = 'z'\n"] {
        let merged: toml_edit::DocumentMut = Home::new().merged("codex", before).parse().unwrap();
        let command = |name: &str| merged["mcp_servers"][name]["command"].as_str();
        assert_eq!([command("z"), command("bench")], [Some("z"), Some("HILCTL")]);
    }
}

#[test]
fn an_earlier_entry_is_updated_and_keeps_the_users_own_keys() {
    let before = r#"{"mcpServers": {"bench": {"command": "hilctl", /* why */ "args": ["mcp"], "autoApprove": ["can_read"], "timeout": 90}}}"#;
    assert_eq!(Home::new().merged("cline", before), before.replace("hilctl", "HILCTL"));
    let before = "[mcp_servers.bench]\ncommand = \"hilctl\" # why\nargs = ['mcp']\nenabled = false\ntool_timeout_sec = 90\n";
    assert_eq!(Home::new().merged("codex", before), before.replace("hilctl", "HILCTL"));
}

#[test]
fn a_file_in_the_shape_of_opencode_2_keeps_it() {
    let merged = json(&Home::new().merged("opencode", r#"{"mcp": {"servers": {}}}"#));
    let entry = json!({"type": "local", "command": ["HILCTL", "mcp"]});
    assert_eq!(merged, json!({"mcp": {"servers": {"bench": entry}}}));
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let home = Home::new();
    symlink("dotfiles/claude", home.path(".claude.json")).unwrap();
    let mode = || home.path("dotfiles/claude").metadata().unwrap().mode() & 0o777;
    let set_mode =
        |mode| fs::set_permissions(home.path(".claude.json"), Permissions::from_mode(mode));
    home.run("claude-code --merge").success();
    assert_eq!(mode(), 0o600);
    set_mode(0o664).unwrap();
    home.run("claude-code --merge --name second").success();
    assert!(home.path(".claude.json").is_symlink());
    assert_eq!(mode(), 0o664);
    assert_eq!(json(&home.read("dotfiles/claude"))["mcpServers"].as_object().unwrap().len(), 2);
    assert_eq!(fs::read_dir(home.path("dotfiles")).unwrap().count(), 1);
    set_mode(0o444).unwrap();
    assert_fails(&home.run("claude-code --merge --name third"), 2, "read-only");
}

#[test]
fn a_file_that_is_not_understood_is_left_alone() {
    let deep = "[".repeat(100_000);
    let deep_toml = format!("a = {deep}");
    let cases: [(&str, &[u8], &str); _] = [
        ("cursor", b"{\n\"a\": 1\n\"b\": 2}", "line 2"),
        ("cursor", b"[]", "does not hold a JSON object"),
        ("cursor", br#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
        ("cursor", br#"{"mcpServers": {}, "mcpServers": {}}"#, "twice"),
        ("cursor", br#"{"mcpServers": {"bench": {"url": "http://z"}}}"#, "--name"),
        ("cursor", b"\xff\xfe{\0}\0", "UTF-8"),
        ("cursor", deep.as_bytes(), "nesting"),
        ("codex", b"a = 1\nb =\n", "line 2"),
        ("codex", b"[[mcp_servers]]", "`mcp_servers` is not a table"),
        ("codex", b"mcp_servers.bench.command = 'npx'", "--name"),
        ("codex", deep_toml.as_bytes(), "line 1"),
    ];
    let home = Home::new();
    for (client, contents, cause) in cases {
        home.write("file", contents);
        assert_fails(&home.run(&format!("{client} --merge --file file")), 2, cause);
        assert_eq!(fs::read(home.path("file")).unwrap(), contents);
    }
    File::create(home.path("file")).unwrap().set_len(65 << 20).unwrap();
    assert_fails(&home.run("cursor --merge --file file"), 2, "larger than");
    assert_fails(&home.run("cursor --merge --file ."), 2, "not a regular file");
}
