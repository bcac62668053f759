//! Starting, refusing to start, and ending.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use rigd_testkit::{Bench, Client, Daemon, Process, binary, column, run};
use serde_json::json;

use crate::support::{QUIET_RIG, send};

#[test]
fn a_mistake_in_the_rig_file_names_its_line_and_the_nearest_key() {
    for (rig, line, hint) in [
        ("[can.body]\ndriver = 'virtual'\nbitrat = 500000\n", "line 3", "did you mean `bitrate`"),
        ("name = 'a'\r\n\r\n[permisions]\r\n", "line 3", "did you mean `permissions`"),
        ("[permissions]\ncan_wirte = true\n", "line 2", "did you mean `can_write`"),
        ("can.body.driver = 'virtual'\npermissions.can_write = ['bdy']\n", "line 2", "`body`"),
    ] {
        let bench = Bench::new(rig);
        let ended = run(&mut bench.rigd());
        assert_eq!(ended.code, Some(2), "{ended:?}");
        for part in ["rig.toml", line, hint] {
            assert!(ended.stderr.contains(part), "no {part:?} in {ended:?}");
        }
        assert!(!bench.socket().exists());
    }
}

#[test]
fn a_missing_rig_file_is_named() {
    let bench = Bench::new("");
    fs::remove_file(bench.path("rig.toml")).unwrap();
    let ended = run(&mut bench.rigd());
    assert_eq!(ended.code, Some(2), "{ended:?}");
    assert!(ended.stderr.contains("rig.toml"), "{ended:?}");
}

#[test]
fn a_second_daemon_on_the_same_socket_or_state_is_refused() {
    let mut first = Daemon::start(QUIET_RIG);
    send(&first, [1]);
    first.wait_for_sync();
    let other = Bench::demo();
    for (socket, state) in
        [(first.bench.socket(), other.state()), (other.socket(), first.bench.state())]
    {
        let mut second = Command::new(binary("rigd"));
        second.args(["--rig", "demo", "--socket"]).arg(socket).arg("--state").arg(state);
        let ended = run(&mut second);
        assert_eq!(ended.code, Some(1), "{ended:?}");
        assert!(ended.stderr.contains("another rigd"), "{ended:?}");
    }

    // Neither took the first one's socket away, or "repaired" its open segment.
    send(&first, [2]);
    first.restart();
    assert_eq!(column(&first.history("body").frames, "id"), json!([1, 2]));
}

#[test]
fn a_file_at_the_sockets_path_is_left_alone() {
    let bench = Bench::demo();
    fs::write(bench.socket(), "notes").unwrap();
    let ended = run(&mut bench.rigd());
    assert_eq!(ended.code, Some(1), "{ended:?}");
    assert!(ended.stderr.contains("rigd.sock"), "{ended:?}");
    assert_eq!(fs::read_to_string(bench.socket()).unwrap(), "notes");
}

#[test]
fn a_signal_ends_it_cleanly_even_while_a_call_waits() {
    for end in [Process::terminate, Process::interrupt] {
        let mut daemon = Daemon::start(QUIET_RIG);
        let mut client = daemon.client();
        client.begin_call("can_read", json!({"bus": "body", "wait": "300s"}));
        client.ok("rig_status", json!({}));
        end(&mut daemon.process).success();
        assert!(!daemon.bench.socket().exists());
    }
}

#[test]
fn a_private_daemon_ends_with_its_stdin_and_leaves_nothing() {
    let (mut rigd, stdin, stdout) =
        Process::spawn_piped(Command::new(binary("rigd")).args(["--rig", "demo", "--private"]));
    let line = BufReader::new(stdout).lines().next().expect("no socket was named").unwrap();
    let socket = Path::new(&line);
    assert_eq!(Client::connect(socket).ok("rig_status", json!({}))["name"], "demo");

    drop(stdin);
    let ended = rigd.finish();
    assert_eq!((ended.code, &*ended.stderr), (Some(0), ""));
    assert!(!socket.parent().unwrap().exists());
}
