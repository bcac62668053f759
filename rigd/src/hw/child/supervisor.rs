//! The process between the daemon and each program that it runs: rigd itself, started again.
//!
//! It gives up every capability, and kills the program's whole tree when the program ends, when it
//! is told to, or when the daemon is gone. The kernel's own signal for a parent's death would reach
//! only the program, and not what that has started.

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::Context;
use caps::CapSet;
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgrp, getpid, getppid};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until};

/// The first argument of a supervisor. The daemon's pid and the program follow.
pub const FLAG: &str = "--supervise";
pub const KILL_NOW: Signal = Signal::SIGUSR2;
/// The time between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(5);
/// The exit code if the program cannot be started, as in a shell.
pub const CANNOT_RUN: i32 = 127;
const PARENT_CHANGED: Signal = Signal::SIGUSR1;

/// Supervises, if that is what this process was started for.
pub fn run_if_asked() -> Option<ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [flag, daemon, program, arguments @ ..] = arguments.as_slice() else { return None };
    if flag != FLAG {
        return None;
    }
    let daemon = Pid::from_raw(daemon.to_str()?.parse().ok()?);
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(anyhow::Error::from)
        .and_then(|runtime| runtime.block_on(supervise(daemon, program, arguments)));
    let code = outcome.unwrap_or_else(|error| {
        eprintln!("{error:#}");
        CANNOT_RUN
    });
    kill_descendants();
    Some(ExitCode::from(code as u8))
}

/// With no new privileges, even root's programs get no capability back.
fn drop_capabilities() -> anyhow::Result<()> {
    prctl::set_no_new_privs()?;
    // Ambient capabilities go with the permitted ones.
    for set in [CapSet::Inheritable, CapSet::Effective, CapSet::Permitted] {
        caps::clear(None, set)?;
    }
    Ok(())
}

/// Returns the exit code to end with.
async fn supervise(daemon: Pid, program: &OsString, arguments: &[OsString]) -> anyhow::Result<i32> {
    let catch = |caught: Signal| signal(SignalKind::from_raw(caught as i32));
    let (mut terminate, mut kill_now) = (catch(Signal::SIGTERM)?, catch(KILL_NOW)?);
    let (mut parent_changed, mut child_ended) = (catch(PARENT_CHANGED)?, catch(Signal::SIGCHLD)?);
    drop_capabilities().context("cannot give up capabilities")?;
    prctl::set_child_subreaper(true)?;
    // It also comes when only the thread that started us has ended.
    prctl::set_pdeathsig(PARENT_CHANGED)?;
    let child = Command::new(program)
        .args(arguments)
        .spawn()
        .with_context(|| format!("cannot run {}", program.display()))?;
    let child = Pid::from_raw(child.id().cast_signed());
    let mut deadline = None;
    while getppid() == daemon {
        tokio::select! {
            _ = child_ended.recv() => {
                if let Some(code) = reap(child) {
                    return Ok(code);
                }
            }
            _ = terminate.recv(), if deadline.is_none() => {
                deadline = Some(Instant::now() + GRACE);
                let _ = killpg(getpgrp(), Signal::SIGTERM);
            }
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break,
            _ = kill_now.recv() => break,
            _ = parent_changed.recv() => {}
        }
    }
    Ok(code_of(Signal::SIGKILL))
}

const fn code_of(fatal: Signal) -> i32 {
    128 + fatal as i32
}

/// Collects the children that have ended, orphans included. Returns the code of `program` if it has.
fn reap(program: Pid) -> Option<i32> {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, code)) if pid == program => return Some(code),
            Ok(WaitStatus::Signaled(pid, fatal, _)) if pid == program => {
                return Some(code_of(fatal));
            }
            Ok(WaitStatus::StillAlive) | Err(_) => return None,
            Ok(_) => {}
        }
    }
}

/// The children of each that dies become ours, even those that have left the process group.
fn kill_descendants() {
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok() {
        for child in children() {
            let _ = kill(child, Signal::SIGKILL);
        }
        let _ = waitpid(None, None);
    }
}

/// Not every kernel has `/proc/self/task/*/children`.
fn children() -> impl Iterator<Item = Pid> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        (Pid::from_raw(parent) == getpid()).then_some(pid)
    })
}
