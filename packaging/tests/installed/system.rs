//! The guest, as its administrator and its users see it.

use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{env, fs, thread};

use rigd_testkit::{Client, Finished, Process, count, run, wait_until};
use serde_json::{Value, json};

pub const RIG_FILE: &str = "/etc/rigd/rig.toml";
pub const SOCKET: &str = "/run/rigd/rigd.sock";
pub const WRITABLE_RIG: &str = "[can.vcan0]\n[permissions]\ncan_write = true\n";

/// Leaves dpkg knowing only what rigd depends on. Here it takes up to a minute to read all the host's.
const SHORTEN_PACKAGE_DATABASE: &str = r#"
    installed=$(dpkg-query --status libc6:amd64 procps systemd)
    mount -t tmpfs tmpfs /var/lib/dpkg
    cd /var/lib/dpkg
    mkdir info updates
    printf '%s\n' "$installed" >status
    echo 1 >info/format
    touch info/libc6:amd64.list info/procps.list info/systemd.list"#;

#[derive(Clone, Copy)]
pub struct User {
    pub name: &'static str,
    pub uid: u32,
}

pub const MEMBER: User = User { name: "member", uid: 4001 };
pub const STRANGER: User = User { name: "stranger", uid: 4002 };

impl User {
    /// With the groups that a new login would have.
    pub fn command(self, line: &str) -> Command {
        let mut command = Command::new("setpriv");
        command.args(["--reuid", self.name, "--regid", "users", "--init-groups", "--reset-env"]);
        command.args(["sh", "-c", &format!("exec {line}")]).current_dir("/");
        command
    }

    #[track_caller]
    pub fn run(self, line: &str) -> Finished {
        run(&mut self.command(line))
    }
}

/// Shows rigd's journal if the test has failed.
pub struct Turn {
    _others_wait: MutexGuard<'static, ()>,
}

impl Drop for Turn {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- the journal\n{}", attempt("journalctl -u 'rig*' -n 40").stdout);
        }
    }
}

pub fn take_turn() -> Turn {
    static TURN: Mutex<()> = Mutex::new(());
    static PREPARED: Once = Once::new();
    assert!(
        Path::new("/run/in-guest").is_dir() && Path::new("/run/systemd/system").is_dir(),
        "this test runs only in the guest with systemd: use tools/test"
    );
    let turn = Turn { _others_wait: TURN.lock().unwrap_or_else(PoisonError::into_inner) };
    PREPARED.call_once(|| {
        // The guest has the host's files, and a container image forbids packages to start services.
        sh("rm -f /usr/sbin/policy-rc.d");
        sh(SHORTEN_PACKAGE_DATABASE);
        for User { name, uid } in [MEMBER, STRANGER] {
            sh(&format!("useradd --uid {uid} --gid users {name}"));
        }
    });
    turn
}

#[track_caller]
pub fn attempt(line: &str) -> Finished {
    // An installation can outlast the patience of `run`, and the guest has a time limit of its own.
    let output = Command::new("sh").args(["-ec", line]).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Finished { code: output.status.code(), stdout, stderr }
}

/// Runs a shell line as root, and returns its trimmed output. It must succeed.
#[track_caller]
pub fn sh(line: &str) -> String {
    attempt(line).success().trim().to_owned()
}

/// The folder with the .deb and the tarball.
pub fn packages() -> String {
    env::var("RIGD_PACKAGES").expect("tools/test-runner makes the packages")
}

/// Returns what the package has to say.
pub fn install() -> String {
    sh(&format!("dpkg --install {}/rigd_*_amd64.deb", packages()))
}

/// Leaves a system that has never seen rigd.
pub fn forget_rigd() {
    sh("dpkg --purge rigd; rm -rf /etc/rigd /var/lib/rigd");
    sh("if id rigd; then userdel rigd; fi; if getent group rigd; then groupdel rigd; fi");
}

pub fn join_group() {
    sh(&format!("usermod -aG rigd {}", MEMBER.name));
}

/// The installed service, just started with no history.
pub fn start_service(rig_file: Option<&str>) {
    if !Path::new("/usr/bin/rigd").exists() {
        install();
    }
    join_group();
    sh(&format!("systemctl stop rigd.socket rigd.service; rm -rf {RIG_FILE} /var/lib/rigd"));
    if let Some(text) = rig_file {
        fs::write(RIG_FILE, text).unwrap();
    }
    sh("systemctl reset-failed; systemctl start rigd");
}

pub fn unit_property(name: &str) -> String {
    sh(&format!("systemctl show --value --property {name} rigd.service"))
}

#[track_caller]
pub fn call(tool: &str, arguments: Value) -> Value {
    Client::connect(Path::new(SOCKET)).ok(tool, arguments)
}

pub fn status() -> Value {
    call("rig_status", json!({}))
}

/// All that is kept of vcan0.
pub fn history() -> Value {
    call("can_read", json!({"bus": "vcan0", "cursor": 0}))
}

/// Puts a frame on vcan0, and waits until it is on disk.
pub fn record(frame: &str) {
    let before = status()["cursor"].clone();
    sh(&format!("cansend vcan0 {frame}"));
    let read = call("can_read", json!({"bus": "vcan0", "cursor": before, "wait": "30s"}));
    assert!(read["frames"][0].is_object(), "{read}");
    wait_until("the recorder to sync", || {
        status()["recorder"]["synced"].as_u64() >= Some(count(&read["cursor"]))
    });
}

#[track_caller]
pub fn assert_member_captures() {
    let _traffic = Process::spawn(Command::new("cangen").args(["vcan0", "-g20", "-I7AB", "-L1"]));
    let captured = MEMBER.run("hilctl capture vcan0 --count 3").success();
    assert_eq!(captured.matches(" vcan0 7AB#").count(), 3, "{captured}");
}

pub fn wait_for_bus_name() {
    wait_until("rigd to be on the system bus", || {
        attempt("busctl status org.rigd.Rig1").code == Some(0)
    });
}
