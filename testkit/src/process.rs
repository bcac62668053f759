use std::fs;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::{wait_for, wait_until};

/// The unit of the times in `/proc/PID/stat`, which Linux fixes at 100 Hz for user space.
const TICK: Duration = Duration::from_millis(10);

/// A child that is killed when dropped, and whose stderr is shown if the test has failed.
pub struct Process {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// How a program ended, and what it wrote.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Its stdout, if it exited with 0.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "stderr: {}\nstdout: {:.2000}", self.stderr, self.stdout);
        self.stdout
    }
}

/// Runs `command` to its end, with nothing on stdin.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    Process::spawn(command).finish()
}

impl Process {
    /// Starts `command` with nothing on stdin, and its output kept in files.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with(command, |_| {})
    }

    /// Starts `command` with pipes for stdin and stdout.
    #[track_caller]
    pub fn spawn_piped(command: &mut Command) -> (Self, ChildStdin, ChildStdout) {
        let mut process = Self::spawn_with(command, |command| {
            command.stdin(Stdio::piped()).stdout(Stdio::piped());
        });
        let stdin = process.child.stdin.take().unwrap();
        let stdout = process.child.stdout.take().unwrap();
        (process, stdin, stdout)
    }

    /// As [`Self::spawn`], after `redirect` has replaced the streams that it wants for itself.
    #[track_caller]
    pub fn spawn_with(command: &mut Command, redirect: impl FnOnce(&mut Command)) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::null());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        redirect(command);
        let child = match command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {command:?}: {error}"),
        };
        Self { child, command: format!("{command:?}"), stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has written so far.
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned()
    }

    /// What it has written so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for it to end by itself.
    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        let what = format!("the end of {}", self.command);
        let status = wait_for(&what, || self.child.try_wait().unwrap());
        Finished { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(&mut self) -> Finished {
        self.signal(Signal::SIGTERM);
        self.finish()
    }

    /// Sends SIGINT, as Ctrl-C does, and waits for the end.
    #[track_caller]
    pub fn interrupt(&mut self) -> Finished {
        self.signal(Signal::SIGINT);
        self.finish()
    }

    /// `kill -9`, and waits for the end.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Sends SIGSTOP, and waits until every thread has stopped.
    pub fn pause(&mut self) {
        self.signal(Signal::SIGSTOP);
        wait_until("the process to stop", || {
            self.thread_ids().iter().all(|thread| {
                stat(&format!("/proc/{}/task/{thread}", self.id()))
                    .is_none_or(|fields| fields[0] == "T")
            })
        });
    }

    /// Sends SIGHUP.
    pub fn hang_up(&mut self) {
        self.signal(Signal::SIGHUP);
    }

    /// Sends SIGCONT.
    pub fn resume(&mut self) {
        self.signal(Signal::SIGCONT);
    }

    #[track_caller]
    fn signal(&mut self, signal: Signal) {
        // Once it has been waited for, its id may belong to another process.
        assert!(self.is_running(), "{} has ended already", self.command);
        kill(Pid::from_raw(self.id().try_into().unwrap()), signal).unwrap();
    }

    pub fn thread_ids(&self) -> Vec<u32> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.id())).unwrap();
        threads.map(|entry| entry.unwrap().file_name().to_str().unwrap().parse().unwrap()).collect()
    }

    /// User and system time of all its threads.
    pub fn cpu_time(&self) -> Duration {
        let fields = stat(&format!("/proc/{}", self.id())).expect("the process is gone");
        fields[11..13].iter().map(|ticks| TICK * ticks.parse().unwrap()).sum()
    }

    pub fn resident_bytes(&self) -> u64 {
        self.bytes_in_status("VmRSS:")
    }

    pub fn peak_resident_bytes(&self) -> u64 {
        self.bytes_in_status("VmHWM:")
    }

    fn bytes_in_status(&self, key: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let size = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        size.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1024
    }
}

/// The fields of a `stat` file from the state on; the name before it may hold spaces.
fn stat(folder: &str) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("{folder}/stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let stderr = self.stderr();
            if !stderr.is_empty() {
                eprintln!("--- stderr of {}\n{stderr:.20000}", self.command);
            }
        }
    }
}
