//! Captures across a tunnel that drops.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rigd_testkit::{Daemon, Process, hilctl, run, wait_until};
use serde_json::json;

use super::sshd::{LOGINS, Remote};
use crate::capture::{Running, frames, send};
use crate::{QUIET_RIG, Words, assert_fails};

/// A plain `ssh -L`, and its socket.
pub fn forward(remote: &Remote, login: &str) -> (Process, PathBuf) {
    let socket = remote.home().join(format!("{login}.sock"));
    let _ = fs::remove_file(&socket);
    let spec = format!("{}:{}", socket.display(), remote.daemon.bench.socket().display());
    let ssh = Process::spawn(remote.ssh().args(["-N", "-L", &spec, login]));
    wait_until("the forward", || socket.exists());
    (ssh, socket)
}

fn start(remote: &Remote, mut hilctl: Command, options: &str) -> Running {
    Running::of(hilctl.arg("capture").words(options), remote.home().join("log"))
}

/// Ends the tunnel, and lets no new one in.
fn cut_off(remote: &Remote, capture: &Running, signal: Signal) {
    remote.refuse_logins();
    remote.signal_tunnel(signal);
    wait_until("the drop to be told", || capture.process.stderr().contains("reconnecting"));
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_busy_capture_across_killed_tunnels_equals_the_recording() {
    for login in LOGINS {
        let remote = Remote::with_settings(Daemon::demo(), "");
        let mut capture = start(&remote, remote.hilctl(login), "--cursor 0 --format jsonl");
        for drops in 1..=3 {
            remote.signal_tunnel(Signal::SIGKILL);
            send(&remote.daemon, drops, 3000);
            wait_until("the capture to go on", || {
                capture.process.stderr().matches("reconnected").count() == drops as usize
            });
        }
        let last = "\"id\":2047";
        send(&remote.daemon, 0x7ff, 1);
        wait_until("the last frame", || capture.text().contains(last));
        capture.process.interrupt().success();
        let mut all = remote.daemon.hilctl();
        let all = run(all.words("capture --cursor 0 --no-follow --format jsonl")).success();
        assert!(all.starts_with(&capture.text()), "the capture differs from the recording");
        assert!(remote.is_clean());
    }
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_daemon_that_restarts_is_a_gap_and_not_a_dropped_tunnel() {
    for login in LOGINS {
        let mut remote = Remote::start(QUIET_RIG);
        let mut capture = start(&remote, remote.hilctl(login), "can0 --count 2");
        send(&remote.daemon, 1, 1);
        remote.daemon.restart();
        send(&remote.daemon, 2, 1);
        let finished = capture.process.finish();
        assert_fails(&finished, 1, "daemon_down");
        assert_fails(&finished, 1, "lost the connection to rigd");
        assert_eq!(frames(&capture.text()), ["001#", "002#"]);
        assert_eq!(remote.tunnels().len(), 1);
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_capture_does_not_resume_on_another_history() {
    let mut remote = Remote::start(QUIET_RIG);
    let mut capture = start(&remote, remote.hilctl("owner"), "can0");
    remote.daemon.process.terminate().success();
    // The new history has to be past the capture's cursor before the capture finds it.
    let mut other = rigd_testkit::Daemon::start(QUIET_RIG);
    send(&other, 1, 100);
    other.process.terminate().success();
    std::fs::remove_dir_all(remote.daemon.bench.state()).unwrap();
    std::fs::rename(other.bench.state(), remote.daemon.bench.state()).unwrap();
    remote.daemon.restart();
    assert_fails(&capture.process.finish(), 1, "another history");
}

/// A line is half received when the tunnel drops, and an outage is open all along.
fn resumes_after(signal: Signal, told: &str) {
    let remote = Remote::start(&format!("{QUIET_RIG}uart.gone.device = \"absent\""));
    let write = |text| remote.daemon.ok("uart_write", json!({"port": "echo", "text": text}));
    let mut capture = start(&remote, remote.hilctl("owner"), "--count 5");
    write("hel");
    remote.daemon.ok("uart_read", json!({"port": "echo", "since": "1h", "until": "hel"}));
    send(&remote.daemon, 1, 1);
    wait_until("the first frame", || capture.text().contains("001#"));
    cut_off(&remote, &capture, signal);
    write("lo\n");
    send(&remote.daemon, 2, 5);
    remote.allow_logins();

    let finished = capture.process.finish();
    assert_fails(&finished, 1, "has 1 gap,");
    assert!(finished.stderr.contains(told), "{finished:?}");
    assert_eq!(finished.stderr.matches("gap on gone").count(), 1, "{finished:?}");
    let log = capture.text();
    // A pause shows the start of a line, as it would with no tunnel.
    let received: String =
        log.lines().filter_map(|line| Some(line.split_once(") echo ")?.1)).collect();
    assert_eq!(
        (log.lines().count(), &*received, log.matches("001#").count()),
        (5, "hello", 1),
        "{log}"
    );
    assert!(remote.is_clean());
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_count_a_half_line_and_an_outage_carry_over_a_killed_tunnel() {
    resumes_after(Signal::SIGKILL, "the ssh tunnel to owner dropped");
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_tunnel_that_falls_silent_is_replaced() {
    resumes_after(Signal::SIGSTOP, "dropped: it did not answer");
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_duration_that_ends_during_an_outage_ends_where_it_should() {
    let remote = Remote::start(QUIET_RIG);
    let mut capture = start(&remote, remote.hilctl("owner"), "can0 --duration 5s");
    let began = Instant::now();
    cut_off(&remote, &capture, Signal::SIGKILL);
    send(&remote.daemon, 1, 1);
    wait_until("the duration to be well over", || began.elapsed() > Duration::from_secs(7));
    send(&remote.daemon, 2, 1);
    remote.allow_logins();
    capture.process.finish().success();
    assert_eq!(frames(&capture.text()), ["001#"]);
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_bench_that_stays_away_fails_the_capture_and_leaves_a_cursor() {
    for (options, end) in
        [("can0 --reconnect 1s", Process::finish as fn(&mut _) -> _), ("can0", Process::interrupt)]
    {
        let remote = Remote::start(QUIET_RIG);
        let mut capture = start(&remote, remote.hilctl("owner"), options);
        send(&remote.daemon, 1, 1);
        wait_until("the frame", || !capture.text().is_empty());
        cut_off(&remote, &capture, Signal::SIGKILL);
        send(&remote.daemon, 2, 1);
        let finished = end(&mut capture.process);
        assert_fails(&finished, 3, "error: the ssh tunnel to owner dropped");
        let cursor = finished.stderr.split_whitespace().last().unwrap();
        let rest = run(remote.daemon.hilctl().words("capture --no-follow --cursor").arg(cursor));
        assert_eq!(frames(&(capture.text() + &rest.success())), ["001#", "002#"]);
        assert!(remote.is_clean());
    }
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_plain_forward_works_and_can_be_resumed_too() {
    let remote = Remote::start(QUIET_RIG);
    let (mut ssh, socket) = forward(&remote, "owner");
    let mut local = hilctl();
    local.arg("--socket").arg(socket);
    let mut capture = start(&remote, local, "can0 --count 2 --reconnect 1m");
    send(&remote.daemon, 1, 1);
    ssh.kill();
    send(&remote.daemon, 2, 1);
    let _again = forward(&remote, "owner");
    capture.process.finish().success();
    assert_eq!(frames(&capture.text()), ["001#", "002#"]);
}

#[test]
#[ignore = "needs sshd: run tools/test"]
fn a_trigger_that_fires_while_the_tunnel_is_down_is_not_missed() {
    let remote = Remote::with_settings(Daemon::demo(), "");
    let mut hilctl = remote.hilctl(LOGINS[0]);
    hilctl.words("capture can0 --id 400 --pre 1h --post 0 --trigger Lamp.Mode==Blink");
    let mut capture = Running::of(&mut hilctl, remote.home().join("log"));
    cut_off(&remote, &capture, Signal::SIGKILL);
    for mode in [1, 2, 0] {
        remote.daemon.ok("can_send", json!({"bus": "can0", "id": 0x400, "data": [mode, 0]}));
    }
    remote.allow_logins();
    capture.process.finish().success();
    assert_eq!(frames(&capture.text()), ["400#0100", "400#0200"]);
}
