//! hilctl through a real ssh and sshd.

mod resume;
pub mod sshd;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use rigd_testkit::{Client, Daemon, Process, Pty, column, hilctl, items, run, text, wait_until};
use serde_json::{Value, json};

use self::sshd::{LOGINS, Remote};
use crate::mcp::serve;
use crate::{QUIET_RIG, Words, assert_fails, json};

fn callers(daemon: &Daemon) -> Vec<String> {
    let audit = daemon.ok("timeline", json!({"since": "1h", "kinds": ["action"]}));
    items(&audit["events"]).iter().map(|event| text(&event["caller"]).to_owned()).collect()
}

/// Nobody reads the port `tty`, so a long write to it stays under way.
fn begin_endless_write(client: &mut Client, remote: &Remote) -> u64 {
    let write = json!({"port": "tty", "text": "x".repeat(64 << 10), "timeout": "5m"});
    let id = client.begin_call("uart_write", write);
    wait_until("the write to begin", || !callers(&remote.daemon).is_empty());
    id
}

fn waiting_for(word: &str) -> Value {
    json!({"port": "echo", "since": "1h", "until": word, "wait": "5m"})
}

#[test]
fn a_host_cannot_be_an_option_nor_a_socket_a_second_forward() {
    // With no ssh to be found, nothing that slipped through would go anywhere.
    let refused = |line, message| {
        assert_fails(&run(hilctl().env("PATH", "/nonexistent").words(line)), 2, message);
    };
    refused("--ssh=-V status", "is not a host");
    refused("--ssh pi@-V status", "is not a host");
    refused("--ssh pi@bench --socket other:22 status", "cannot be a socket on the bench");
    refused("--ssh pi@bench status --rig demo", "both say");
    let without_ssh = run(hilctl().env("PATH", "/nonexistent").words("--ssh pi@bench status"));
    assert_fails(&without_ssh, 3, "not found");
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn commands_work_with_either_key_and_leave_nothing_behind() {
    let remote = Remote::start(QUIET_RIG);
    for (login, frame) in LOGINS.into_iter().zip(["001#AA", "002#BB"]) {
        run(remote.hilctl(login).args(["send", "can0", frame])).success();
        let log = run(remote.hilctl(login).words("capture can0 --since 1h --no-follow")).success();
        assert!(log.ends_with(&format!(" can0 {frame}\n")), "{log}");
        assert!(remote.is_clean());
    }
    let callers = callers(&remote.daemon);
    assert!(callers[0].starts_with("uid ") && callers[1].starts_with("robot via "), "{callers:?}");
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn the_dbcs_of_the_bench_reach_the_laptop() {
    let remote = Remote::with_settings(crate::capture_decode::daemon(), "");
    for login in LOGINS {
        let log = run(remote.hilctl(login).words("capture rear --since 1h --no-follow --decode"));
        assert!(log.success().ends_with(":: Horn(Tone: 2 Hz)\n"));
    }
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_server_that_forwards_nothing_is_reached_by_a_relay() {
    let remote = Remote::with_settings(Daemon::start(QUIET_RIG), "DisableForwarding yes");
    run(remote.hilctl("owner").words("send can0 001#")).success();
    assert!(callers(&remote.daemon)[0].starts_with("ssh via "));
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn ctrl_c_spares_the_tunnel_and_kill_9_does_not() {
    let remote = Remote::start(QUIET_RIG);
    for login in LOGINS {
        let file = remote.home().join(format!("{login}.log"));
        let start = || {
            let mut capture = remote.hilctl(login);
            let capture =
                Process::spawn(capture.words("capture can0 -o").arg(&file).process_group(0));
            wait_until("the capture to start", || file.exists());
            capture
        };
        let (mut capture, logins) = (start(), remote.tunnels().len());
        remote.daemon.ok("can_send", json!({"bus": "can0", "id": 1, "count": 100}));
        killpg(Pid::from_raw(capture.id().try_into().unwrap()), Signal::SIGINT).unwrap();
        capture.finish().success();
        assert_eq!(fs::read_to_string(&file).unwrap().lines().count(), 100);
        assert!(remote.is_clean() && remote.tunnels().len() == logins);

        fs::remove_file(&file).unwrap();
        let mut capture = start();
        assert!(!remote.is_clean());
        capture.kill();
        wait_until("ssh and its folder to be gone", || remote.is_clean());
    }
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn each_failure_says_whose_it_is() {
    let mut remote = Remote::start(QUIET_RIG);
    let fails = |command: &mut Command, error_type: &str, message: &str| {
        let finished = run(command.words("call rig_status"));
        assert_fails(&finished, 3, message);
        assert_eq!(json(&finished.stdout)["error_type"], error_type);
    };
    remote.daemon.process.terminate();
    for login in LOGINS {
        fails(&mut remote.hilctl(login), "daemon_unreachable", "not rigd: no rigd is running at");
    }
    remote.refuse_logins();
    fails(&mut remote.hilctl("owner"), "ssh_failed", "Permission denied (publickey)");
    fs::write(remote.home().join("known_hosts"), "").unwrap();
    fails(&mut remote.hilctl("owner"), "ssh_failed", "Host key verification failed");
    assert!(remote.is_clean());
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_version_mismatch_names_the_side_to_upgrade() {
    let remote = Remote::start(QUIET_RIG);
    let socket = remote.home().join("other.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let unknown = r#"{"ok":false,"summary":"?","error_type":"unknown_tool","likely_causes":[]}"#;
    let framed = |body: &[u8]| [&u32::try_from(body.len()).unwrap().to_le_bytes(), body].concat();
    let reply = framed(&[&[0, unknown.len().try_into().unwrap()], unknown.as_bytes()].concat());
    // A greeting is the protocol and the version.
    for (greeting, advice) in [
        (b"\x00\x030.0", "rigd 0.0; upgrade rigd on the bench"),
        (b"\x63\x039.0", "rigd 9.0; upgrade this hilctl"),
        (b"\x01\x030.0", "; upgrade rigd on the bench"),
    ] {
        let mut status = remote.laptop();
        let mut status = Process::spawn(status.words("--ssh owner status --socket").arg(&socket));
        let (mut connection, _) = listener.accept().unwrap();
        connection.write_all(&[framed(greeting), reply.clone()].concat()).unwrap();
        let finished = status.finish();
        assert!(finished.code != Some(0) && finished.stderr.contains(advice), "{finished:?}");
    }
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_person_may_be_asked_but_an_mcp_client_never_waits_for_one() {
    let remote = Remote::start(QUIET_RIG);
    fs::write(remote.home().join("known_hosts"), "").unwrap();
    let person = remote.home().join("bin/person");
    fs::copy(remote.home().join("bin/ssh"), &person).unwrap();
    fs::write(&person, "#!/bin/sh\necho yes\n").unwrap();
    let terminal = Pty::open();
    let on_terminal = |line: &str, input: &str| {
        fs::write(remote.home().join("input"), input).unwrap();
        let mut command = remote.hilctl("owner");
        command.words(line).env("SSH_ASKPASS", &person).env("SSH_ASKPASS_REQUIRE", "force");
        let mut process = Process::spawn_with(&mut command, |command| {
            command.stdin(File::open(remote.home().join("input")).unwrap());
            command.stderr(File::options().write(true).open(terminal.path()).unwrap());
        });
        process.finish().success()
    };
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let session = format!(
        "{}\n{}\n",
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "rig_status"}}),
    );
    let answers = on_terminal("mcp", &session);
    assert!(answers.contains("ssh_failed") && answers.contains("Host key"), "{answers}");
    assert!(on_terminal("status", "").starts_with("quiet"));
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn more_calls_run_at_once_than_sshd_allows_sessions() {
    let remote = Remote::with_settings(Daemon::start(QUIET_RIG), "MaxSessions 3");
    for login in LOGINS {
        let (mut client, _server) = serve(remote.hilctl(login).arg("mcp"));
        for _ in 0..8 {
            client.begin_call("uart_read", waiting_for(login));
        }
        client.begin_call("uart_write", json!({"port": "echo", "text": login}));
        for _ in 0..9 {
            let answer = client.receive().unwrap();
            assert_eq!(answer["result"]["structuredContent"]["ok"], true, "{answer}");
        }
        client.ok("lease_release", json!({}));
    }
    assert_eq!(remote.tunnels().len(), LOGINS.len());
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn mcp_outlasts_its_tunnel_and_repeats_no_call() {
    for login in LOGINS {
        let device = Pty::open();
        let remote = Remote::start(&crate::rig_on(&device));
        let (mut client, _server) = serve(remote.hilctl(login).arg("mcp"));
        let cut = begin_endless_write(&mut client, &remote);
        remote.signal_tunnel(Signal::SIGKILL);
        let cut = client.finish_call(cut);
        assert_eq!(cut["error_type"], "tunnel_dropped", "{cut}");
        assert!(cut["likely_causes"].to_string().contains("was not repeated"), "{cut}");

        // The lease, the write, and that the write was cancelled.
        wait_until("the write to end", || callers(&remote.daemon).len() == 3);
        client.ok("rig_status", json!({}));
        remote.signal_tunnel(Signal::SIGKILL);
        client.ok("rig_status", json!({}));
        assert_eq!(callers(&remote.daemon).len(), 3);
    }
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_call_that_waits_notices_a_link_that_has_died() {
    let device = Pty::open();
    let remote = Remote::start(&crate::rig_on(&device));
    let (mut client, _server) = serve(remote.hilctl("far").arg("mcp"));
    let cut = begin_endless_write(&mut client, &remote);
    let link = remote.link();
    kill(link, Signal::SIGSTOP).unwrap();
    let cut = client.finish_call(cut);
    let next = client.call("rig_status", json!({}));
    let _ = kill(link, Signal::SIGKILL);
    assert_eq!(cut["error_type"], "tunnel_dropped", "{cut}");
    assert_eq!((&next["ok"], remote.tunnels().len()), (&json!(true), 2), "{next}");
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_forced_key_gets_no_shell_and_no_forward() {
    let remote = Remote::start(QUIET_RIG);
    for (login, allowed) in [("agent", false), ("owner", true)] {
        let (marker, script) = (remote.home().join("marker"), remote.home().join("script"));
        let touch = format!("touch {}\n", marker.display());
        run(remote.ssh().args([login, &touch]));
        assert_eq!(fs::remove_file(&marker).is_ok(), allowed, "a command as {login}");
        fs::write(&script, &touch).unwrap();
        Process::spawn_with(remote.ssh().args(["-T", login]), |ssh| {
            ssh.stdin(File::open(&script).unwrap());
        })
        .finish();
        assert_eq!(fs::remove_file(&marker).is_ok(), allowed, "a shell as {login}");

        let (_ssh, socket) = resume::forward(&remote, login);
        let status = run(hilctl().arg("--socket").arg(socket).arg("status"));
        assert_eq!(status.code == Some(0), allowed, "a forward as {login}");
    }
    assert_fails(&run(remote.ssh().words("-tt agent")), 255, "PTY allocation request failed");
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn plain_ssh_with_a_forced_key_is_an_mcp_server_under_the_keys_name() {
    let remote = Remote::start(QUIET_RIG);
    let (mut client, _ssh) = Client::spawn_raw(remote.ssh().words("agent hilctl relay --as boss"));
    client.stream().write_all(b"\x01boss\n").unwrap();
    assert!(client.receive().unwrap()["error"].is_object());
    client.initialize("2025-06-18");
    client.ok("can_send", json!({"bus": "can0", "id": 1}));
    let callers = callers(&remote.daemon);
    assert!(
        callers.len() == 2 && callers.iter().all(|caller| caller.starts_with("robot via ")),
        "{callers:?}"
    );
    assert!(remote.daemon.status()["lease"].is_object());
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn registered_benches_are_reached_by_name() {
    let remote = Remote::start(QUIET_RIG);
    for bench in ["lab agent", "locked --ssh stranger"] {
        let mut add = remote.laptop();
        run(add.words("rigs add --socket").arg(remote.daemon.bench.socket()).words(bench))
            .success();
    }
    let (mut client, _server) = serve(remote.laptop().words("--ssh lab mcp"));
    assert_eq!(client.ok("rig_status", json!({}))["name"], "quiet");
    let listing = client.ok("list_rigs", json!({}));
    let rigs = items(&listing["rigs"]);
    assert_eq!(column(rigs, "connected"), json!([true, false]), "{listing}");
    assert_eq!(column(rigs, "current"), json!([true, false]));
    assert_eq!(rigs[1]["problem"]["error_type"], "ssh_failed");

    let logins = remote.tunnels().len();
    client.fails("get_rig_config", json!({"rig_name": "owner"}), "invalid_argument");
    assert_eq!(remote.tunnels().len(), logins, "a host that is not registered was tried");
}

#[test]
#[ignore = "needs sshd and Python: run tools/test"]
fn python_tests_on_the_laptop_reach_the_bench_with_either_key() {
    use crate::run::python::{CHECKS, MANIFEST, with_package};

    let remote = Remote::with_settings(Daemon::demo(), "");
    fs::write(remote.home().join("own.yaml"), MANIFEST).unwrap();
    fs::write(remote.home().join("checks.py"), CHECKS).unwrap();
    for login in LOGINS {
        let mut hilctl = remote.hilctl(login);
        let shown = run(with_package(hilctl.current_dir(remote.home()).words("run own.yaml")));
        assert!(shown.success().contains("1 passed"));
    }
}
