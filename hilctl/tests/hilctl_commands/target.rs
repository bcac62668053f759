use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Process, binary, hilctl, run, wait_until};

use crate::{QUIET_RIG, Words, assert_fails, json, on_demo};

#[test]
fn with_no_daemon_every_command_says_how_to_start_one() {
    let bench = Bench::without_rig();
    for line in ["status", "capture can0", "send can0 1#", "console tty", "call rig_status"] {
        let finished = run(hilctl().arg("--socket").arg(bench.socket()).words(line));
        assert_fails(&finished, 3, "rigd --rig FILE");
        assert_fails(&finished, 3, "--rig demo");
    }
    let finished = run(hilctl().env("RIGD_SOCKET", bench.socket()).words("--json status"));
    assert_eq!(json(&finished.stdout)["error_type"], "daemon_unreachable");
}

#[test]
fn a_socket_that_may_not_be_used_says_which_group_to_join() {
    const NOBODY: u32 = 65534;
    let bench = Bench::without_rig();
    let _listener = UnixListener::bind(bench.socket()).unwrap();
    fs::set_permissions(bench.socket(), Permissions::from_mode(0o000)).unwrap();
    // Root may use any socket, and another user may not be able to reach the build folder.
    fs::set_permissions(bench.folder(), Permissions::from_mode(0o755)).unwrap();
    run(Command::new("cp").arg(binary("hilctl")).arg(bench.folder())).success();
    let mut status = Command::new(bench.path("hilctl"));
    if nix::unistd::geteuid().is_root() {
        status.uid(NOBODY);
    }
    assert_fails(&run(status.arg("--socket").arg(bench.socket()).arg("status")), 3, "`rigd` group");
}

#[test]
fn the_command_line_wins_over_the_environment() {
    let daemon = Daemon::start(QUIET_RIG);
    let name =
        |command: &mut Command| json(&run(command.words("status --json")).success())["name"].take();
    assert_eq!(name(hilctl().env("RIGD_SOCKET", daemon.bench.socket())), "quiet");
    assert_eq!(name(daemon.hilctl().env("RIGD_SOCKET", daemon.bench.path("other"))), "quiet");
    assert_eq!(name(on_demo("").env("RIGD_SOCKET", daemon.bench.socket())), "demo");
    assert_fails(&run(daemon.hilctl().words("status --rig demo")), 2, "both say");
}

#[test]
fn a_private_rig_passes_on_the_mistakes_in_its_file() {
    let bench = Bench::new("[can.can0]\nbitrat = 500000");
    let finished = run(hilctl().arg("--rig").arg(bench.path("rig.toml")).arg("status"));
    assert_fails(&finished, 2, "line 2: unknown key `bitrat`; did you mean `bitrate`?");
}

#[test]
fn a_private_rig_leaves_nothing_behind_even_if_hilctl_is_killed() {
    let temporary = tempfile::tempdir().unwrap();
    let entries = || fs::read_dir(&temporary).unwrap().count();
    let on_demo = |line| {
        let mut command = on_demo(line);
        command.env("TMPDIR", temporary.path()).env_remove("XDG_RUNTIME_DIR");
        command
    };
    run(&mut on_demo("status")).success();
    assert_eq!(entries(), 0);
    let mut capture = Process::spawn(&mut on_demo("capture can0"));
    wait_until("a frame", || !capture.stdout().is_empty());
    assert_eq!(entries(), 1);
    capture.kill();
    wait_until("the private rigd to clean up", || entries() == 0);
}

#[test]
fn rigd_is_looked_for_on_the_path_when_it_is_not_beside_hilctl() {
    let built = binary("hilctl");
    let folder = tempfile::tempdir_in(built.parent().unwrap()).unwrap();
    let alone = folder.path().join("hilctl");
    fs::hard_link(&built, &alone).unwrap();
    let status = |path| run(Command::new(&alone).env("PATH", path).words("--rig demo status"));
    assert_fails(&status(folder.path()), 3, "install rigd beside hilctl or on PATH");
    status(built.parent().unwrap()).success();
}

#[test]
fn a_daemon_of_a_later_protocol_is_named_as_such() {
    let bench = Bench::without_rig();
    let listener = UnixListener::bind(bench.socket()).unwrap();
    let mut status = Process::spawn(hilctl().arg("--socket").arg(bench.socket()).arg("status"));
    // The length, protocol 99, and the version "9.0".
    listener.accept().unwrap().0.write_all(b"\x05\0\0\0\x63\x039.0").unwrap();
    assert_fails(&status.finish(), 1, "rigd 9.0; upgrade this hilctl");
}
