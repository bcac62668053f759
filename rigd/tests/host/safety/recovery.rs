//! `rigd --safe-state` after a crash, whatever has become of the disk and of the rig file.

use std::fs;
use std::process::Command;

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use rigd_testkit::{Bench, Daemon, Finished, run};

use super::{on, rail_rig, reload};
use crate::support::{FILE_RAIL, rail};

const COPY: &str = "rig-in-force.toml";

fn crash(mut daemon: Daemon) -> Daemon {
    daemon.ok("channel_set", on());
    daemon.process.kill();
    assert_eq!(rail(&daemon), "on");
    daemon
}

fn safe_state(bench: &Bench) -> Finished {
    run(bench.rigd().arg("--safe-state"))
}

/// Runs `--safe-state` from a shell, after `script`.
fn safe_state_after(bench: &Bench, launcher: &[&str], script: &str) -> Finished {
    let rigd = bench.rigd();
    let mut command = Command::new(launcher[0]);
    command.args(&launcher[1..]).arg(format!("{script} && exec \"$0\" \"$@\" --safe-state"));
    run(command.arg(rigd.get_program()).args(rigd.get_args()).current_dir(bench.folder()))
}

fn forget_the_rail(daemon: &Daemon) {
    fs::write(daemon.bench.path("rig.toml"), "").unwrap();
}

#[test]
fn it_goes_by_the_file_in_force_although_the_state_folder_took_no_copy() {
    let bench = Bench::new("");
    fs::create_dir_all(bench.state().join(COPY)).unwrap();
    let mut daemon = bench.start();
    daemon.status();
    reload(&mut daemon, &rail_rig());
    let daemon = crash(daemon);
    forget_the_rail(&daemon);
    safe_state(&daemon.bench).success();
    assert_eq!(rail(&daemon), "off");
}

#[test]
fn a_copy_that_a_full_disk_left_empty_is_not_taken_for_a_rig_without_outputs() {
    let daemon = crash(Daemon::start(&rail_rig()));
    fs::remove_file(daemon.bench.socket().with_added_extension(COPY)).unwrap();
    fs::write(daemon.bench.state().join(COPY), "").unwrap();
    safe_state(&daemon.bench).success();
    assert_eq!(rail(&daemon), "off");
}

#[test]
fn it_does_not_wait_for_a_state_folder_that_has_stalled() {
    let daemon = crash(Daemon::start(&rail_rig()));
    forget_the_rail(&daemon);
    // Opening a pipe that nobody writes to never ends.
    for file in [COPY, "ledger"].map(|name| daemon.bench.state().join(name)) {
        fs::remove_file(&file).unwrap();
        mkfifo(&file, Mode::S_IRWXU).unwrap();
    }
    safe_state(&daemon.bench).success();
    assert_eq!(rail(&daemon), "off");
}

#[test]
fn a_daemon_that_is_stuck_with_the_state_folders_lock_does_not_keep_an_output_on() {
    let mut daemon = Daemon::start(&rail_rig());
    daemon.ok("channel_set", on());
    daemon.process.pause();
    safe_state(&daemon.bench).success();
    assert_eq!(rail(&daemon), "off");
}

#[test]
#[ignore = "needs unshare and user namespaces"]
fn it_needs_no_room_and_no_right_to_write_in_the_state_folder() {
    for mount in [
        "mount --bind state state && mount -o remount,bind,ro state",
        "mount -t tmpfs -o size=4k,nr_inodes=1 none state",
    ] {
        let daemon = crash(Daemon::start(&rail_rig()));
        forget_the_rail(&daemon);
        safe_state_after(&daemon.bench, &["unshare", "-rm", "sh", "-c"], mount).success();
        assert_eq!(rail(&daemon), "off");
    }
}

#[test]
fn with_few_descriptors_it_succeeds_or_says_that_it_has_not() {
    let daemon = crash(Daemon::start(&rail_rig()));
    for (limit, must_succeed) in [("-S -n 8", true), ("-n 12", true), ("-n 6", false)] {
        fs::write(daemon.bench.path("rail"), "on").unwrap();
        let ended = safe_state_after(&daemon.bench, &["sh", "-c"], &format!("ulimit {limit}"));
        let is_safe = rail(&daemon) == "off";
        assert!(is_safe == (ended.code == Some(0)) && (is_safe || !must_succeed), "{ended:?}");
    }
}

#[test]
fn it_reads_a_rig_file_that_was_saved_as_utf_16() {
    let bench = Bench::new("");
    let units = "\u{feff}".encode_utf16().chain(rail_rig().encode_utf16()).collect::<Vec<_>>();
    fs::write(bench.path("rig.toml"), Vec::from_iter(units.into_iter().flat_map(u16::to_le_bytes)))
        .unwrap();
    let mut daemon = crash(bench.start());
    safe_state(&daemon.bench).success();
    assert_eq!(rail(&daemon), "off");

    // A daemon that ends in good order leaves no copy, so the file itself is read.
    daemon.restart();
    daemon.status();
    daemon.process.terminate().success();
    fs::write(daemon.bench.path("rail"), "on").unwrap();
    safe_state(&daemon.bench).success();
    assert_eq!(rail(&daemon), "off");
}

#[test]
fn a_mistake_in_one_output_costs_no_other_and_is_said() {
    let bench = Bench::new(&format!("{FILE_RAIL}power.aux.drivr = 'command'"));
    let ended = safe_state(&bench);
    assert!(ended.code == Some(1) && ended.stderr.contains("drivr"), "{ended:?}");
    assert_eq!(fs::read_to_string(bench.path("rail")).unwrap(), "off\n");
}

#[test]
fn a_daemon_that_cannot_leave_the_rig_safe_fails() {
    let stuck =
        "power.aux = { driver = 'command', on = ['true'], off = ['test', '!', '-e', 'stuck'] }";
    let mut daemon = Daemon::start(stuck);
    daemon.status();
    fs::write(daemon.bench.path("stuck"), "").unwrap();
    for ended in [daemon.process.terminate(), safe_state(&daemon.bench)] {
        assert!(ended.code == Some(1) && ended.stderr.contains("may not be safe"), "{ended:?}");
    }
}

#[test]
#[ignore = "needs unshare and user namespaces"]
fn a_daemon_that_its_disk_keeps_from_starting_makes_the_rig_safe() {
    let daemon = crash(Daemon::start(&rail_rig()));
    let script = r#"mount --bind state state && mount -o remount,bind,ro state && exec "$0" "$@""#;
    let rigd = daemon.bench.rigd();
    let mut command = Command::new("unshare");
    command.args(["-rm", "sh", "-c", script]).arg(rigd.get_program()).args(rigd.get_args());
    let ended = run(command.current_dir(daemon.bench.folder()));
    assert!(ended.code == Some(1) && rail(&daemon) == "off", "{ended:?}");
}
