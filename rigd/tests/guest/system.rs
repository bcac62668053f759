//! The guest as a whole.

use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rigd_testkit::{Daemon, run, wait_until};

pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    assert!(
        Path::new("/run/in-guest").is_dir(),
        "this test runs only in the guest: use tools/test"
    );
    // On a busy host the kernel would drop frames of a burst before they reach any socket.
    std::fs::write("/proc/sys/net/core/netdev_max_backlog", "100000").unwrap();
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A command from words with spaces between them.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Runs a command that must succeed, and returns its output.
#[track_caller]
pub fn exec(line: &str) -> String {
    run(&mut command(line)).success()
}

/// A command that runs when this is dropped, so that a failed test does not fail the next one.
pub struct Undo(pub String);

impl Drop for Undo {
    fn drop(&mut self) {
        let _ = command(&self.0).output();
    }
}

/// Words that run what follows as `nobody`, with only these capabilities. It can still reach every
/// file, since the build may lie in a home folder that is closed to others.
pub fn as_nobody(capabilities: &[&str]) -> String {
    let set: String = capabilities.iter().map(|name| format!(",+{name}")).collect();
    format!(
        "setpriv --reuid=65534 --regid=65534 --clear-groups \
         --inh-caps=+dac_override{set} --ambient-caps=+dac_override{set}"
    )
}

/// A thread that spins has a CPU to itself here, so it never shows a window as quiet as this.
#[track_caller]
pub fn assert_not_spinning(daemon: &Daemon) {
    const WINDOW: Duration = Duration::from_millis(400);
    wait_until("rigd to be idle", || {
        let before = daemon.process.cpu_time();
        thread::sleep(WINDOW);
        daemon.process.cpu_time() - before < WINDOW / 4
    });
}
