//! A node's NATS server, which is our child or somebody else's.

use std::cell::Cell;
use std::path::PathBuf;
use std::pin::pin;
use std::process::{Command, Stdio};
use std::time::Duration;

use log::warn;
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_base::file::read_text;
use rigd_base::text::printable;
use rigd_base::{ErrorType, Failure};
use rigd_client::release_of;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr};
use tokio::time::{sleep, timeout};

use crate::folder::{Node, cannot};

const PROGRAM: &str = "nats-server";
/// Earlier ones cannot be told to sync each write.
const OLDEST_RELEASE: [u64; 2] = [2, 10];
const RESTART_PAUSE: Duration = Duration::from_secs(1);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

pub struct NatsServer<'a> {
    node: &'a Node,
    /// This names a server that is not our child.
    pid_file: Option<PathBuf>,
    child: Cell<Option<Pid>>,
    has_started: Cell<bool>,
}

impl<'a> NatsServer<'a> {
    pub fn new(node: &'a Node, pid_file: Option<PathBuf>) -> Result<Self, Failure> {
        let server = Self { node, pid_file, child: Cell::new(None), has_started: Cell::new(false) };
        match server.pid_file {
            Some(_) => server.reload()?,
            None => check_release()?,
        }
        Ok(server)
    }

    /// From now on, a server that ends is started again. Before, its end is a mistake in the setup.
    pub fn has_started(&self) {
        self.has_started.set(true);
    }

    /// A server that is not our child is left alone.
    pub fn restart(&self) {
        let _ = self.child.get().map(|pid| kill(pid, Signal::SIGTERM));
    }

    /// Has the server read its configuration again, which it does a moment later.
    pub fn reload(&self) -> Result<(), Failure> {
        let Some(path) = &self.pid_file else {
            // A child that is not there reads it when it starts.
            let _ = self.child.get().map(|pid| kill(pid, Signal::SIGHUP));
            return Ok(());
        };
        let text = read_text(path, 64).map_err(cannot("read", path))?;
        // With 0 or less, the signal would go to a group of processes.
        let pid = text.trim().parse().ok().filter(|pid| *pid > 1).ok_or("it has no process id");
        let pid = Pid::from_raw(pid.map_err(cannot("use", path))?);
        kill(pid, Signal::SIGHUP).map_err(cannot("signal the server of", path))
    }

    pub async fn run_during(
        &self,
        work: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        if self.pid_file.is_some() {
            return work.await;
        }
        let mut work = pin!(work);
        loop {
            let mut child = self.spawn()?;
            let log = child.stderr.take().expect("stderr is piped");
            let pid = child.id().and_then(|id| id.try_into().ok()).map(Pid::from_raw);
            self.child.set(pid);
            let mut relay = pin!(relay_log(log));
            let last_line = tokio::select! {
                last_line = &mut relay => last_line,
                outcome = &mut work => {
                    let _ = pid.map(|pid| kill(pid, Signal::SIGTERM));
                    let _ = timeout(STOP_TIMEOUT, relay).await;
                    let _ = child.kill().await;
                    return outcome;
                }
            };
            self.child.set(None);
            let _ = child.kill().await;
            if !self.has_started.get() {
                return Err(Failure::new(
                    ErrorType::CommandFailed,
                    format!("{PROGRAM} did not start: {last_line}"),
                    format!(
                        "free {}, or mend {}",
                        self.node.address,
                        self.configuration().display()
                    ),
                ));
            }
            warn!("{PROGRAM} has ended, and is started again");
            sleep(RESTART_PAUSE).await;
        }
    }

    fn configuration(&self) -> PathBuf {
        self.node.folder.join(Node::CONFIGURATION)
    }

    fn spawn(&self) -> Result<Child, Failure> {
        let mut command = tokio::process::Command::new(PROGRAM);
        command.arg("--config").arg(self.configuration()).current_dir(&self.node.folder);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        // Ctrl-C is for us alone, and we then stop it.
        command.process_group(0).kill_on_drop(true);
        #[expect(unsafe_code, reason = "the standard library has no safe way to ask for this")]
        // SAFETY: prctl is async-signal-safe, and the closure does nothing else. Without it, a server
        // would outlive our being killed, keep the port, and never hear of a revoked key.
        unsafe {
            command.pre_exec(|| Ok(set_pdeathsig(Signal::SIGKILL)?));
        }
        command.spawn().map_err(|cause| unusable(&format!("cannot be run: {cause}")))
    }
}

/// Passes the server's warnings and errors on, and gives its last line when it has ended.
async fn relay_log(log: ChildStderr) -> String {
    let mut lines = BufReader::new(log).split(b'\n');
    let mut last = String::new();
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = printable(&String::from_utf8_lossy(&line));
        // A line begins with the process id and the time, and then the level.
        let level = ["[INF] ", "[WRN] ", "[ERR] ", "[FTL] "].iter().find_map(|tag| line.find(tag));
        last = line[level.unwrap_or(0)..].to_owned();
        if !last.starts_with("[INF]") {
            warn!("{PROGRAM}: {last}");
        }
    }
    last
}

fn check_release() -> Result<(), Failure> {
    let output = Command::new(PROGRAM).arg("--version").output();
    let output = output.map_err(|cause| unusable(&format!("cannot be run from PATH: {cause}")))?;
    let said = String::from_utf8_lossy(&output.stdout);
    let version = said.trim().trim_start_matches(|letter: char| !letter.is_ascii_digit());
    if release_of(version)[..] < OLDEST_RELEASE[..] {
        return Err(unusable(&format!("is too old: it has the version {version:?}")));
    }
    Ok(())
}

fn unusable(problem: &str) -> Failure {
    Failure::new(
        ErrorType::CommandFailed,
        format!("{PROGRAM} {problem}"),
        "install 2.10 or later, from https://nats.io/download or Debian 13, which has it in /usr/sbin",
    )
}
