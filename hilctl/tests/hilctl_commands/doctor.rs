use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use rigd_testkit::{Bench, Daemon, Finished, Process, hilctl, items, run, text};
use serde_json::Value;

use crate::{QUIET_RIG, Words, json};

/// The first finding of this check.
#[track_caller]
fn finding(finished: &Finished, check: &str) -> Value {
    let result = json(&finished.stdout);
    let found = items(&result["checks"]).iter().find(|finding| finding["check"] == check);
    found.unwrap_or_else(|| panic!("no {check} in {result}")).clone()
}

#[test]
fn a_sound_bench_passes_and_says_what_may_be_driven() {
    let daemon = Daemon::start(QUIET_RIG);
    let said = run(daemon.hilctl().arg("doctor")).success();
    assert!(said.contains("clients may write to can0, echo\n"), "{said}");
    assert!(said.ends_with("0 faults and 0 warnings\n"), "{said}");
    let result = json(&run(daemon.hilctl().words("doctor --json")).success());
    assert_eq!(result["ok"], true);
    assert!(items(&result["checks"]).iter().all(|finding| finding["level"] == "ok"), "{result}");
}

#[test]
fn each_way_that_a_socket_is_dead_is_told_apart() {
    let mut daemon = Daemon::start(QUIET_RIG);
    daemon.process.kill();
    for (name, what, remedy) in [
        ("rigd.sock", "refuses connections", "`rigd --rig FILE --socket /"),
        ("no such", "there is no socket", "/no such'`"),
        ("rig.toml", "is not a socket", "RIGD_SOCKET"),
    ] {
        let finished = run(hilctl().words("--json doctor --socket").arg(daemon.bench.path(name)));
        assert_eq!(finished.code, Some(3));
        assert_eq!(json(&finished.stdout)["error_type"], "daemon_unreachable");
        let socket = finding(&finished, "socket");
        assert!(text(&socket["what"]).contains(what), "{socket}");
        assert!(text(&socket["remedy"]).contains(remedy), "{socket}");
    }
}

#[test]
fn another_protocol_is_a_fault_of_the_version() {
    let bench = Bench::without_rig();
    let listener = UnixListener::bind(bench.socket()).unwrap();
    let mut doctor = Process::spawn(hilctl().words("--json doctor --socket").arg(bench.socket()));
    listener.accept().unwrap().0.write_all(b"\x05\0\0\0\x63\x039.0").unwrap();
    let version = finding(&doctor.finish(), "version");
    assert!(version["level"] == "fault" && text(&version["what"]).contains("upgrade this hilctl"));
}

#[test]
fn missing_hardware_is_a_fault_with_its_remedy() {
    let daemon = Daemon::start("can.body.interface = 'nowhere0'\nuart.console.device = 'gone'");
    let finished = run(daemon.hilctl().words("doctor --json"));
    assert_eq!(finished.code, Some(1));
    assert_eq!(json(&finished.stdout)["summary"], "2 faults and 0 warnings");
    assert_eq!(finding(&finished, "interface")["what"], "body: there is no interface nowhere0");
    assert!(text(&finding(&finished, "port")["remedy"]).contains("`ls /dev/serial/by-id`"));

    let empty = run(Daemon::start("").hilctl().arg("doctor"));
    assert!(empty.code == Some(1) && empty.stdout.contains("`hilctl init`"), "{empty:?}");
}

#[test]
fn warnings_leave_the_exit_status_alone() {
    let device = rigd_testkit::Pty::open();
    let bench = Bench::new(&format!("{}\nrealtime.cpus = [1023]", crate::rig_on(&device)));
    let file = bench.path("rig.toml");
    fs::set_permissions(&file, Permissions::from_mode(0o666)).unwrap();
    let said = run(hilctl().arg("--rig").arg(&file).arg("doctor")).success();
    assert!(said.contains(&format!("Remedy: `chmod o-w {}`", file.display())), "{said}");
    assert!(said.contains("tty: the receive thread is not pinned to CPU 1023"), "{said}");
}

#[test]
fn a_caller_with_fewer_rights_is_not_told_to_reload() {
    let uid = run(std::process::Command::new("id").arg("-u")).success();
    let narrowed =
        format!("callers.me = {{ user = {}, permissions.uart_write = true }}", uid.trim());
    let bench = Bench::new(&format!("{QUIET_RIG}{narrowed}"));
    let said = run(hilctl().arg("--rig").arg(bench.path("rig.toml")).arg("doctor")).success();
    assert!(said.contains("may write to echo\n"), "{said}");
    assert!(said.contains("rig.toml is valid") && !said.contains("is not running"), "{said}");
}
