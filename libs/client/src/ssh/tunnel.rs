//! One login: the ssh that holds it, and its folder of sockets.

use std::fs::Permissions;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rigd_base::{ErrorType, Failure};
use tokio::net::UnixStream;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::Semaphore;

use super::stderr::StderrTail;
use crate::Loss;
use crate::endpoint::{Address, SOCKET_BYTES, plain_path};

/// Runs ssh until it ends or the shell's stdin closes, which happens however hilctl ends, and then
/// cleans up. The shell's stdout closes when all that is done.
///
/// ssh stays in our process group, where it can ask for a passphrase, but ignores Ctrl-C: a capture
/// still has to fetch what came before it.
const SUPERVISOR: &str = r#"
trap '' INT QUIT
folder=$1; shift
ssh "$@" </dev/null >/dev/null &
ssh=$!
trap '' HUP TERM
exec 3<&0 2>/dev/null
{ read -r line <&3; kill "$ssh"; kill -CONT "$ssh"; } >/dev/null &
wait "$ssh"
kill -KILL $!; wait
command -p rm -rf -- "$folder"
"#;

/// The user's ssh configuration may not decide these. All else in it applies.
const OPTIONS: [&str; 13] = [
    // OpenSSH before 8.7 lacks the next two. This replaces the user's own list, so it covers all.
    "IgnoreUnknown=*",
    "ForkAfterAuthentication=no",
    "StdinNull=no",
    "ConnectTimeout=10",
    "ControlPersist=no",
    "ForwardAgent=no",
    "ForwardX11=no",
    "LogLevel=ERROR",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    // A call may wait for minutes with no traffic, so only this notices a link that has died.
    "ServerAliveInterval=3",
    "ServerAliveCountMax=4",
];

/// This is how long a login that asks nobody anything may take.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(5);
/// Past sshd's `MaxSessions` ssh logs in anew for each relay, and sshd drops logins if ten are
/// under way.
const RELAYS_STARTING: usize = 4;
/// The folder's name and its longest socket's take this much, with ssh's temporary suffix.
const NAMES_BYTES: usize = 48;
/// ssh's exit status for a failure of its own.
const SSH_FAILED: i32 = 255;

pub struct Tunnel {
    pub address: Address,
    folder: PathBuf,
    /// This is the shell that runs [`SUPERVISOR`].
    supervisor: Child,
    pub stderr: StderrTail,
    /// A retired tunnel takes no new connections. Those that it has may yet finish.
    pub retired: AtomicBool,
    pub prefers_relay: AtomicBool,
    /// A permit is held until its relay has answered.
    pub relays_starting: Semaphore,
}

impl Tunnel {
    pub async fn open(address: &Address, may_prompt: bool) -> Result<Self, Failure> {
        let tunnel = Self::start(address, may_prompt).map_err(cannot_run)?;
        let began = Instant::now();
        let mut stderr = tunnel.stderr.clone();
        // ssh makes this socket last, once it has logged in and set up the forward.
        while !tunnel.control().exists() {
            if stderr.ends_within(POLL).await {
                return Err(tunnel.refused("it ended without a word"));
            }
            if !may_prompt && began.elapsed() > LOGIN_TIMEOUT {
                return Err(tunnel.refused(&format!("no login within {LOGIN_TIMEOUT:?}")));
            }
        }
        Ok(tunnel)
    }

    fn start(address: &Address, may_prompt: bool) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("hilctl-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(socket_home())?;
        let path = folder.path().display();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SUPERVISOR, "hilctl"]).arg(folder.path());
        configure(&mut command, may_prompt)
            // A forward of the user's own may be taken by their other login.
            .args(["-N", "-o", "ControlMaster=yes", "-o", "ExitOnForwardFailure=no"])
            .args(["-S", &format!("{path}/control")])
            .args(["-L", &format!("{path}/rigd:{}", address.socket)])
            .args(["--", address.host.as_str()]);
        let mut supervisor =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipe = ChildStderr::from_std(supervisor.stderr.take().expect("stderr is piped"))?;
        let stdout = ChildStdout::from_std(supervisor.stdout.take().expect("stdout is piped"))?;
        let stderr = StderrTail::read_from(pipe, Some(stdout));
        Ok(Self {
            address: address.clone(),
            folder: folder.keep(),
            supervisor,
            stderr,
            retired: false.into(),
            prefers_relay: false.into(),
            relays_starting: Semaphore::new(RELAYS_STARTING),
        })
    }

    fn refused(&self, otherwise: &str) -> Failure {
        let host = &self.address.host;
        let said = self.stderr.text().unwrap_or(otherwise.to_owned());
        Failure::new(
            ErrorType::SshFailed,
            format!("ssh cannot log in to {host}: {said}"),
            format!("try `ssh {host}`, which can also accept the host's key"),
        )
        .or_cause("with nobody to ask, ssh needs a key without a passphrase, or one in ssh-agent")
    }

    fn control(&self) -> PathBuf {
        self.folder.join("control")
    }

    pub fn is_usable(&self) -> bool {
        !self.retired.load(Ordering::Relaxed) && !self.stderr.has_ended()
    }

    pub async fn forwarded(&self) -> Result<UnixStream, Loss> {
        Ok(UnixStream::connect(self.folder.join("rigd")).await?)
    }

    pub fn relay(&self) -> Result<(UnixStream, Relay), Failure> {
        self.start_relay().map_err(cannot_run)
    }

    fn start_relay(&self) -> io::Result<(UnixStream, Relay)> {
        let (ours, theirs) = StdUnixStream::pair()?;
        let Address { host, socket } = &self.address;
        let mut command = Command::new("ssh");
        configure(&mut command, false)
            .args(["-o", "ControlMaster=no", "-o", "ClearAllForwardings=yes", "-S"])
            .arg(self.control())
            .args(["--", host.as_str(), &format!("hilctl --socket {socket} relay --as ssh")])
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::piped());
        // Its own process group keeps Ctrl-C from it.
        let mut ssh =
            tokio::process::Command::from(command).process_group(0).kill_on_drop(true).spawn()?;
        let stderr = StderrTail::read_from(ssh.stderr.take().expect("stderr is piped"), None);
        ours.set_nonblocking(true)?;
        Ok((UnixStream::from_std(ours)?, Relay { ssh, stderr }))
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        // This closes its stdin first, and returns once ssh and the folder are gone.
        let _ = self.supervisor.wait();
    }
}

/// A session that runs `hilctl relay` on the bench.
pub struct Relay {
    ssh: tokio::process::Child,
    pub stderr: StderrTail,
}

impl Relay {
    /// Says what went wrong, if it was ssh that failed and not the command.
    pub fn ssh_failure(&mut self) -> Option<String> {
        let failed = self.ssh.try_wait().ok()??.code().is_none_or(|code| code == SSH_FAILED);
        failed.then(|| self.stderr.text().unwrap_or("ssh has ended".into()))
    }
}

fn configure(command: &mut Command, may_prompt: bool) -> &mut Command {
    if !may_prompt {
        // The ssh of a `ProxyJump` does not inherit BatchMode, but it does inherit these.
        command.env("SSH_ASKPASS", "false").env("SSH_ASKPASS_REQUIRE", "force");
        command.args(["-o", "BatchMode=yes"]);
    }
    command.args(OPTIONS.iter().flat_map(|option| ["-o", option]))
}

/// Gives the temporary folder, unless ssh could not take a socket's path in it.
fn socket_home() -> PathBuf {
    let usual = std::env::temp_dir();
    let fits = plain_path(&usual).is_some_and(|path| path.len() + NAMES_BYTES <= SOCKET_BYTES);
    if fits { usual } else { "/tmp".into() }
}

fn cannot_run(cause: io::Error) -> Failure {
    Failure::new(
        ErrorType::SshFailed,
        format!("cannot run ssh: {cause}"),
        "--ssh needs OpenSSH's client on PATH, and a temporary folder that you may write",
    )
}
