//! Running the programs that the rig file names. Each runs under a [`supervisor`].

mod helper;
mod mask;
pub mod supervisor;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;
use rigd_base::text::{printable, shortened};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_rigfile::Program;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::task::JoinHandle;

pub use self::helper::Helper;
use self::mask::Mask;

const TAIL_BYTES: usize = 2000;
/// Together these hold a program that floods to about 1.5 MB/s: it waits, and nothing is lost.
const READ_BYTES: usize = 16 << 10;
const READ_PAUSE: Duration = Duration::from_millis(10);
/// How long the last of a dead program's output may take to arrive.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_secs(2);
/// What systemd says to rigd, and to nobody else.
const SERVICE_VARIABLES: [&str; 6] = [
    "NOTIFY_SOCKET",
    "LISTEN_FDS",
    "LISTEN_PID",
    "LISTEN_FDNAMES",
    "WATCHDOG_USEC",
    "WATCHDOG_PID",
];

/// The command that runs `program` with no capabilities, and no longer than the daemon lives.
///
/// The process that it starts is the supervisor, which ends as the program did. Stop it with
/// SIGTERM or [`supervisor::KILL_NOW`]: SIGKILL would leave the program running.
fn command(program: &Program) -> Command {
    // This path works even after an upgrade has replaced the file.
    let mut command = Command::new("/proc/self/exe");
    command
        .arg0("rigd")
        .args([supervisor::FLAG, &std::process::id().to_string(), &program.name])
        .args(&program.arguments)
        .current_dir(&program.folder)
        .process_group(0)
        .stdin(Stdio::null());
    for variable in SERVICE_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// A tap is handed all that a program prints.
#[derive(Clone)]
pub struct Tap {
    /// This is masked, also in the tail.
    pub secret: String,
    pub take: Sink,
}

type Sink = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// A running program. Dropping it kills the program and all that it has started.
pub struct Child {
    process: tokio::process::Child,
    tail: Arc<Mutex<Vec<u8>>>,
    readers: Vec<JoinHandle<()>>,
    tap: Option<Tap>,
}

impl Child {
    /// Starts `program` with no input, and with more variables in its environment. All that it
    /// prints goes to its tail and to `tap`.
    pub fn spawn(
        program: &Program,
        environment: &[(&str, &str)],
        tap: Option<Tap>,
    ) -> io::Result<Self> {
        let mut command = command(program);
        command.envs(environment.iter().copied()).stdout(Stdio::piped());
        let mut child = Self::start(command, tap)?;
        let stdout = child.process.stdout.take().expect("it is piped");
        child.keep_tail_of(stdout);
        Ok(child)
    }

    /// Starts `program` on rigd's own streams, which takes no descriptor. It has no tail.
    fn spawn_unpiped(program: &Program, environment: &[(&str, &str)]) -> io::Result<Self> {
        let mut command = command(program);
        command.envs(environment.iter().copied()).stdin(Stdio::inherit());
        let process = tokio::process::Command::from(command).spawn()?;
        Ok(Self { process, tail: Arc::default(), readers: Vec::new(), tap: None })
    }

    /// Starts `program` to talk with it. Only its stderr goes to its tail.
    pub fn spawn_piped(program: &Program) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut command = command(program);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = Self::start(command, None)?;
        let pipes = child.process.stdin.take().zip(child.process.stdout.take());
        let (stdin, stdout) = pipes.expect("they are piped");
        Ok((child, stdin, stdout))
    }

    /// Starts `program` on these streams. Only its stderr goes to its tail.
    pub fn spawn_on(program: &Program, stdin: OwnedFd, stdout: OwnedFd) -> io::Result<Self> {
        let mut command = command(program);
        command.stdin(stdin).stdout(stdout);
        Self::start(command, None)
    }

    fn start(mut command: Command, tap: Option<Tap>) -> io::Result<Self> {
        command.stderr(Stdio::piped());
        let mut process = tokio::process::Command::from(command).spawn()?;
        let stderr = process.stderr.take().expect("it is piped");
        let mut child = Self { process, tail: Arc::default(), readers: Vec::new(), tap };
        child.keep_tail_of(stderr);
        Ok(child)
    }

    fn keep_tail_of(&mut self, mut output: impl AsyncRead + Send + Unpin + 'static) {
        let (tail, tap) = (Arc::clone(&self.tail), self.tap.clone());
        self.readers.push(tokio::spawn(async move {
            let mut buffer = vec![0; READ_BYTES];
            let mut mask = Mask::of(tap.as_ref().map_or("", |tap| tap.secret.as_str()));
            let show = |bytes: Vec<u8>| {
                tap.iter().filter(|_| !bytes.is_empty()).for_each(|tap| (tap.take)(&bytes));
                let mut tail = tail.lock();
                tail.extend(bytes);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            };
            loop {
                let read = tokio::time::timeout(mask.hold_time(), output.read(&mut buffer)).await;
                match read {
                    Ok(Ok(count @ 1..)) => show(mask.apply(&buffer[..count])),
                    Ok(_) => return show(mask.release()),
                    Err(_) => show(mask.release()),
                }
                tokio::time::sleep(READ_PAUSE).await;
            }
        }));
    }

    /// The pid of its supervisor, until that has ended.
    pub fn id(&self) -> Option<u32> {
        self.process.id()
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    /// This is safe to cancel. When it returns, the tail is complete.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.process.wait().await;
        while let Some(reader) = self.readers.last_mut() {
            let _ = tokio::time::timeout(LAST_OUTPUT_TIMEOUT, reader).await;
            self.readers.pop();
        }
        status
    }

    /// Asks it to end, and kills it if it has not within [`supervisor::GRACE`].
    pub async fn terminate(&mut self) {
        self.signal(Signal::SIGTERM);
        let _ = self.wait().await;
    }

    pub async fn kill(&mut self) {
        self.signal(supervisor::KILL_NOW);
        // A program that is stuck in a driver cannot be killed, and must not hold us up for ever.
        let _ = tokio::time::timeout(supervisor::GRACE, self.wait()).await;
    }

    fn signal(&self, signal: Signal) {
        if let Some(pid) = self.process.id() {
            let _ = kill(Pid::from_raw(pid.cast_signed()), signal);
        }
    }

    /// The end of what it has printed.
    pub fn tail(&self) -> String {
        String::from_utf8_lossy(&self.tail.lock()).into_owned()
    }

    /// Adds the tail to `failure`: its last line to the summary, and all of it as `stderr_tail`.
    pub fn explain(&self, mut failure: Failure) -> Failure {
        let tail = self.tail();
        let mut lines = tail.lines().rev().filter(|line| !line.trim().is_empty());
        // OpenOCD ends with a line or two that say only that it gives up.
        let error = lines.clone().take(3).find(|line| line.starts_with("Error: "));
        if let Some(last) = error.or_else(|| lines.next()) {
            failure.summary += &format!("; it said: {}", printable(&shortened(last.trim(), 300)));
        }
        failure.details.insert("stderr_tail".into(), tail.into());
        failure
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signal(supervisor::KILL_NOW);
    }
}

/// The likely cause when the supervisor ends with [`supervisor::CANNOT_RUN`].
pub const CHECK_THE_PATH: &str = "check its path, which is relative to the rig file, and that it \
    is executable; as a service, rigd cannot see /home and has a /tmp of its own";

pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error().map(Errno::from_raw), Some(Errno::EMFILE | Errno::ENFILE))
}

/// Runs `program` to its end, which must be one of the `expected` exit codes. Returns that code.
pub async fn run(
    program: &Program,
    environment: &[(&str, &str)],
    timeout: Span,
    expected: &[i32],
) -> Result<i32, Failure> {
    run_until(program, environment, timeout, expected, std::future::pending()).await
}

/// As [`run`], but the program is also killed once the safe state can wait no longer for it, which
/// is when `overdue` ends.
pub async fn run_until(
    program: &Program,
    environment: &[(&str, &str)],
    timeout: Span,
    expected: &[i32],
    overdue: impl Future<Output = ()>,
) -> Result<i32, Failure> {
    let name = printable(&shortened(&program.to_string(), 200));
    let failure = |what: String, cause: &str| {
        Failure::new(ErrorType::CommandFailed, format!("`{name}` {what}"), cause)
    };
    let unstarted = |error| failure(format!("cannot be run: {error}"), CHECK_THE_PATH);
    let child = match Child::spawn(program, environment, None) {
        // A rail has to go off even then.
        Err(error) if is_out_of_descriptors(&error) => Child::spawn_unpiped(program, environment),
        spawned => spawned,
    };
    let mut child = child.map_err(unstarted)?;
    let ended = tokio::select! {
        ended = tokio::time::timeout(timeout.0, child.wait()) => ended,
        () = overdue => {
            child.kill().await;
            let summary = format!("`{name}` was killed, since the safe state was waiting for it");
            let cause = "its device was slow to answer";
            return Err(child.explain(Failure::new(ErrorType::Interrupted, summary, cause)));
        }
    };
    let failure = match ended {
        Ok(Ok(status)) => match status.code() {
            Some(code) if expected.contains(&code) => return Ok(code),
            Some(supervisor::CANNOT_RUN) => failure("cannot be run".into(), CHECK_THE_PATH),
            _ => failure(
                format!("failed ({status})"),
                "its output in `stderr_tail` says why; it runs as rigd's user, with no capabilities",
            ),
        },
        Ok(Err(error)) => unstarted(error),
        Err(_) => {
            child.kill().await;
            let cause = "its device does not answer, or needs a longer `timeout` in the rig file";
            failure(format!("had not ended after {timeout}, and was killed"), cause)
        }
    };
    Err(child.explain(failure))
}
