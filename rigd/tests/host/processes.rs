//! Helper processes.

use std::fs;

use rigd_testkit::{Bench, Daemon, column, items, run, text, wait_until};
use serde_json::json;

use crate::support::{events, lease};

/// Each notes its start and its end in the file `order`.
const STACK: &str = r#"
permissions.process = true
[process.base]
command = ["sh", "-c", "trap 'echo base ends >> order; exit' TERM; sleep 0.3; echo base >> order; echo listening >&2; sleep 1000 & echo $! > pid; wait"]
ready = "^listening$"
[process.top]
command = ["sh", "-c", "trap 'sleep 0.3; echo top ends >> order; exit' TERM; echo $NAME >> order; touch up; sleep 1000 & wait"]
env = { NAME = "top" }
after = ["base"]
ready_command = ["test", "-e", "up"]
"#;

fn file(daemon: &Daemon, name: &str) -> String {
    fs::read_to_string(daemon.bench.path(name)).unwrap_or_default()
}

#[test]
fn a_stack_starts_in_order_and_stops_whole_in_the_reverse_one() {
    let daemon = Daemon::start(STACK);
    let started = daemon.ok("process_start", json!({"process": "top"}));
    assert_eq!(started["started"], json!(["base", "top"]));
    let output = daemon.ok("uart_read", json!({"port": "base", "cursor": started["cursor"]}));
    assert_eq!(output["text"], "listening\n");
    assert_eq!(
        run(daemon.hilctl().args(["process", "start", "top"])).success(),
        "top was running already\n"
    );
    assert_eq!(column(items(&daemon.status()["jobs"]), "name"), json!(["base", "top"]));

    wait_until("its child", || file(&daemon, "pid").ends_with('\n'));
    assert_eq!(
        run(daemon.hilctl().args(["process", "stop", "base"])).success(),
        "stopped base, top\n"
    );
    assert_eq!(file(&daemon, "order"), "base\ntop\ntop ends\nbase ends\n");
    assert!(!fs::exists(format!("/proc/{}", file(&daemon, "pid").trim())).unwrap());
    assert_eq!(daemon.status()["jobs"], json!([]));
}

#[test]
fn processes_end_with_their_lease() {
    let daemon = Daemon::start(STACK);
    let token = lease(&daemon, "ci", "10m");
    daemon.ok("process_start", json!({"process": "top", "lease": token}));
    daemon.ok("lease_release", json!({"lease": token}));
    assert_eq!(file(&daemon, "order"), "base\ntop\ntop ends\nbase ends\n");
}

#[test]
fn one_that_never_gets_ready_fails_the_call_and_takes_down_what_that_started() {
    let daemon = Daemon::start(&format!(
        "{STACK}
        [process.crashes]
        command = ['sh', '-c', 'echo port in use; exit 2']
        after = ['base']
        ready = 'never'
        [process.mute]
        command = ['sleep', '1000']
        ready = 'never'
        timeout = '100ms'
        [process.absent]
        command = ['./absent']
        ready = 'never'"
    ));
    for (process, said) in
        [("crashes", "port in use"), ("mute", "not ready"), ("absent", "No such")]
    {
        let failure =
            daemon.client().fails("process_start", json!({"process": process}), "command_failed");
        assert!(text(&failure["summary"]).contains(said), "{failure}");
        assert_eq!(daemon.status()["jobs"], json!([]));
    }
}

#[test]
fn one_that_crashes_is_started_again_and_that_is_on_record() {
    let daemon = Daemon::start(
        "permissions.process = true
        process.flaky.command = ['sh', '-c', 'echo up; until rm crash 2> /dev/null; do sleep 0.05; done; exit 3']
        process.flaky.ready = 'up'",
    );
    daemon.ok("process_start", json!({}));
    fs::write(daemon.bench.path("crash"), "").unwrap();
    daemon.ok("uart_read", json!({"port": "flaky", "cursor": 0, "until": "up\nup", "wait": "60s"}));
    let restart = events(&daemon, "action").pop().unwrap();
    assert_eq!(restart["tool"], "process_restart");
    assert!(text(&restart["summary"]).contains("exit status: 3"), "{restart}");
}

#[test]
fn what_a_process_needs_must_be_allowed_too() {
    let daemon = Daemon::start(&STACK.replace("process = true", "process = ['top']"));
    daemon.client().fails("process_start", json!({"process": "top"}), "permission_denied");
    assert_eq!(file(&daemon, "order"), "");
}

#[test]
fn mistakes_in_the_rig_file_are_named() {
    for (keys, said) in
        [("after = ['a']", "circle"), ("after = ['b']", "no process b"), ("ready = '('", "regular")]
    {
        let bench = Bench::new(&format!("[process.a]\ncommand = ['true']\n{keys}"));
        let refused = run(bench.rigd().arg("--check"));
        assert!(refused.stderr.contains(said) && refused.stderr.contains("line 3"), "{refused:?}");
    }
}
