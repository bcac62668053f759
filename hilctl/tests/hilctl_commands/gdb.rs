//! Debian's gdb through `hilctl gdb`, and on a core dump.

use std::fs;
use std::io::{self, PipeWriter, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use rigd_testkit::{Daemon, Process, items, run, wait_for, wait_until, workspace};
use serde_json::json;

use crate::remote::sshd::{LOGINS, Remote};
use crate::{Words, assert_fails};

fn rig() -> String {
    fs::read_to_string(workspace().join("rigs/virtual-mcu-gdb.toml")).unwrap()
}

fn firmware(name: &str) -> PathBuf {
    workspace().join("rigs/virtual-mcu").join(name)
}

struct Server {
    process: Process,
    address: String,
}

impl Server {
    fn start(hilctl: &mut Command) -> Self {
        let process = Process::spawn(hilctl.words("gdb --port 0").arg(firmware("buggy.elf")));
        let address = wait_for("the server to listen", || {
            Some(process.stdout().strip_suffix('\n')?.rsplit(' ').next()?.to_owned())
        });
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        Self { process, address }
    }

    fn gdb(&self, elf: &str, commands: &str) -> Command {
        let connect = format!("set remotetimeout 60; target extended-remote {}", self.address);
        gdb(elf, &format!("{connect}; {commands}"))
    }
}

fn gdb(elf: &str, commands: &str) -> Command {
    let mut gdb = Command::new("gdb-multiarch");
    gdb.words("-nx -batch").arg(firmware(elf));
    gdb.args(commands.split(';').flat_map(|command| ["-ex", command.trim()]));
    gdb
}

/// A gdb that is given its commands one after the other.
struct Interactive {
    process: Process,
    input: PipeWriter,
}

impl Interactive {
    fn start(option: &str) -> Self {
        let (commands, input) = io::pipe().unwrap();
        let mut gdb = Command::new("gdb-multiarch");
        gdb.args(["-nx", option]).arg(firmware("buggy.elf"));
        let process = Process::spawn_with(&mut gdb, |gdb| {
            gdb.stdin(commands);
        });
        Self { process, input }
    }

    #[track_caller]
    fn ask(&mut self, command: &str, answer: &str) {
        let earlier = self.process.stdout().len();
        writeln!(self.input, "{command}").unwrap();
        wait_until(answer, || self.process.stdout()[earlier..].contains(answer));
    }
}

#[track_caller]
fn assert_prints(gdb: &mut Command, expected: &[&str]) {
    let finished = run(gdb);
    let mut rest = &finished.stdout[..];
    for text in expected {
        let Some((_, after)) = rest.split_once(text) else {
            panic!("no {text:?} in its place:\n{}\n{}", finished.stdout, finished.stderr);
        };
        rest = after;
    }
}

#[track_caller]
fn assert_runs_and_is_free(daemon: &Daemon) {
    daemon.wait_for_status("a free bench", |status| status["lease"].is_null());
    let cursor =
        daemon.ok("uart_write", json!({"port": "console", "text": "?\n"}))["cursor"].take();
    daemon.ok(
        "uart_read",
        json!({"port": "console", "cursor": cursor, "until": "ok", "wait": "50s"}),
    );
}

const SESSION: &str = "load; compare-sections; break tick; continue; next 2; print product; delete; \
    break factorial; continue; delete; step 3; finish; print factorial(5); \
    watch total; continue; delete; set var settings.limit = 7; print settings; \
    monitor reset; maintenance flush register-cache; backtrace; detach";
const TRANSCRIPT: &[&str] = &[
    "Transfer rate",
    "matched",
    "Breakpoint 1, tick ()",
    "$1 = 24",
    "Breakpoint 2, factorial (n=",
    "Value returned is $2 = 6",
    "$3 = 120",
    "Old value = 24\nNew value = 48",
    "tick () at",
    r#"$4 = {name = "kiln\000\000\000", limit = 7}"#,
    "#0  Reset_Handler ()",
    "detached",
];

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn gdb_loads_breaks_watches_steps_and_prints() {
    let daemon = Daemon::start(&rig());
    let mut server = Server::start(&mut daemon.hilctl());
    assert_prints(&mut server.gdb("buggy.elf", SESSION), TRANSCRIPT);
    assert_runs_and_is_free(&daemon);
    assert_eq!(daemon.status()["targets"][0]["firmware"]["name"], "buggy.elf");
    let audit = daemon.ok("timeline", json!({"cursor": 0, "kinds": ["action"], "limit": 10_000}));
    for tool in ["lease_acquire", "gdb_request", "flash_firmware", "reset_target"] {
        assert!(items(&audit["events"]).iter().any(|event| event["tool"] == tool), "{tool}");
    }

    let crash = [
        "SIGSEGV",
        "<signal handler called>",
        "read_sensor (channel=",
        "Breakpoint 1, Reset_Handler",
    ];
    let commands = "load; continue; backtrace; break Reset_Handler; run; backtrace";
    assert_prints(&mut server.gdb("fault.elf", commands), &crash);
    assert_eq!(daemon.status()["targets"][0]["firmware"]["name"], "gdb-load.hex");
    assert!(server.process.terminate().stderr.contains("buggy.elf is not what gdb loads"));
}

#[test]
#[ignore = "needs gdb-multiarch, qemu-system-arm and sshd"]
fn gdb_works_through_a_key_that_reaches_only_rigd() {
    let remote = Remote::start(&rig());
    let server = Server::start(&mut remote.hilctl(LOGINS[1]));
    assert_prints(&mut server.gdb("buggy.elf", SESSION), TRANSCRIPT);
    assert_runs_and_is_free(&remote.daemon);
}

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn however_gdb_goes_the_core_runs_and_the_bench_is_free() {
    let daemon = Daemon::start(&rig());
    run(daemon.hilctl().words("flash --until ready --wait 50s").arg(firmware("buggy.elf")))
        .success();
    let mut server = Server::start(&mut daemon.hilctl());
    let begin = || {
        let mut gdb = Interactive::start("-quiet");
        let connect =
            format!("set remotetimeout 60\ntarget remote {}\necho there\\n", server.address);
        gdb.ask(&connect, "there");
        gdb
    };

    let mut halted = begin();
    halted.ask("break tick\nwatch total\ncontinue\ncontinue", "New value");
    daemon.client().fails("reset_target", json!({}), "rig_leased");
    halted.process.kill();
    assert_runs_and_is_free(&daemon);

    let mut waiting = begin();
    waiting.ask("break obey\ncontinue", "Continuing.");
    waiting.process.kill();
    assert_runs_and_is_free(&daemon);

    let mut abandoned = begin();
    abandoned.ask("break tick\ncontinue", "Breakpoint 1, tick");
    server.process.terminate().success();
    assert_runs_and_is_free(&daemon);
}

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn an_editor_launches_through_the_machine_interface() {
    let daemon = Daemon::start(&rig());
    let server = Server::start(&mut daemon.hilctl());
    let mut gdb = Interactive::start("--interpreter=mi2");
    for (command, answer) in [
        ("-gdb-set mi-async on", "^done"),
        ("-gdb-set remotetimeout 60", "^done"),
        (&format!("-target-select remote {}", server.address), "^connected"),
        (r#"-interpreter-exec console "monitor reset halt""#, "^done"),
        ("-target-download", "^done"),
        ("-break-insert -t tick", "^done"),
        ("-exec-continue", r#"*stopped,reason="breakpoint-hit""#),
        ("-exec-next 2", r#"*stopped,reason="end-stepping-range""#),
        ("-stack-list-variables --all-values", r#"{name="product",value="24"}"#),
        ("-data-list-register-values x", "^done"),
        ("-exec-continue", "*running"),
        ("-exec-interrupt", r#"signal-name="SIGINT""#),
        ("kill", "^done"),
    ] {
        gdb.ask(command, answer);
    }
    assert_runs_and_is_free(&daemon);
}

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn gdb_gets_only_what_the_rig_file_allows() {
    let typed = Daemon::start(&rig().replace("debug_raw", "debug"));
    assert_fails(&run(typed.hilctl().words("gdb --port 0")), 1, "does not allow debug_raw on mcu");

    let protected = rig().replace("[target.mcu]", "[target.mcu]\nprotected = ['0x0..0x400']");
    let no_flash = rig().replace("flash = true\nreset = true", "");
    for (rig, refusal) in [(protected, "protect"), (no_flash, "does not allow flash")] {
        let daemon = Daemon::start(&rig);
        let server = Server::start(&mut daemon.hilctl());
        let mut page = TcpStream::connect(&server.address).unwrap();
        page.write_all(b"POST / HTTP/1.1\r\n\r\n$qSupported#37").unwrap();
        assert!(!matches!(page.read(&mut [0]), Ok(1..)));

        let commands = "load; maintenance packet M0,1:00; x/wx 0; x/wx 0x30000000; monitor reset";
        let finished = run(&mut server.gdb("buggy.elf", commands));
        assert!(finished.stdout.contains("0xffffffff"), "{finished:?}");
        assert!(finished.stderr.contains("Cannot access memory at address 0x30000000"));
        assert_eq!(finished.stderr.contains("does not allow reset"), !rig.contains("reset ="));
        wait_until("the refusal", || server.process.stderr().contains(refusal));
    }
}

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn a_test_that_fails_keeps_a_core_dump_for_those_who_may_read_all_memory() {
    let guest = "[callers.guest.permissions]\nflash = true";
    let daemon = Daemon::start(&(rig().replace("debug_raw", "debug") + guest));
    let suite = "
suite: {name: s}
tests:
  - id: wrong
    setup_timeout: 30s
    steps: [{expect: {port: console, pattern: absent, within: 10ms}}]
    teardown: [uart_write: {text: \"=later\\n?\\n\", until: later, wait: 25s}]
  - id: crashes
    steps:
      - uart_write: {port: console, text: \"=oven\\nr\\n\"}
      - expect_crash: {function: main, within: 25s}";
    fs::write(daemon.bench.path("s.yaml"), suite).unwrap();
    run(daemon.hilctl().words("flash --until ready --wait 50s").arg(firmware("buggy.elf")))
        .success();
    let finished = run(daemon.hilctl().current_dir(daemon.bench.folder()).words("run s.yaml"));
    assert!(finished.stdout.contains("mcu had a stack overflow in descend"), "{finished:?}");

    let captures = daemon.bench.path("rigd-reports/run-1/captures");
    // A core that has not crashed is dumped before the teardown, and runs on.
    assert!(!finished.stdout.contains("teardown"), "{finished:?}");
    let mut healthy = gdb("buggy.elf", "backtrace; print settings.limit; print settings.name");
    let printed = run(healthy.arg(captures.join("run1_1.wrong.core"))).success();
    assert!(printed.contains("main (") && printed.contains("$1 = 900"), "{printed}");
    assert!(!printed.contains("SIGSEGV") && !printed.contains("later"), "{printed}");

    let mut gdb = gdb("buggy.elf", "backtrace -4; frame function main; print line");
    gdb.arg(captures.join("run1_2.crashes.core"));
    assert_prints(&mut gdb, &["#0 ", "descend (", "obey (", "main (", "$1 = \"r\\000ven"]);

    let (mut guest, _relay) =
        rigd_testkit::Client::spawn_raw(daemon.hilctl().words("relay --as guest"));
    guest.initialize("2025-06-18");
    guest.fails("get_core_dump", json!({"capture": "run1_2"}), "permission_denied");
    daemon.client().fails("get_core_dump", json!({"capture": "../run1_2"}), "invalid_argument");
}
