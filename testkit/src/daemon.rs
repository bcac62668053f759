use std::ffi::OsString;
use std::fs;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Client, Process, binary, hilctl, wait_for, wait_until};

/// A temporary folder with a rig file, a socket and a state folder, and how to run rigd on them.
pub struct Bench {
    folder: TempDir,
    rig: Option<PathBuf>,
    /// The program and the arguments that come before rigd's own.
    launcher: Vec<OsString>,
}

impl Bench {
    /// With a rig file that holds `text`.
    pub fn new(text: &str) -> Self {
        let mut bench = Self::without_rig();
        let rig = bench.path("rig.toml");
        fs::write(&rig, text).unwrap();
        bench.rig = Some(rig);
        bench
    }

    pub fn demo() -> Self {
        Self { rig: Some("demo".into()), ..Self::without_rig() }
    }

    pub fn without_rig() -> Self {
        let folder = TempDir::with_prefix("rigd-test-").unwrap();
        Self { folder, rig: None, launcher: vec![binary("rigd").into()] }
    }

    /// Runs `launcher`, which must end in a path of rigd and `exec` it, in place of plain rigd.
    #[must_use]
    pub fn launched_by(self, launcher: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { launcher: launcher.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn socket(&self) -> PathBuf {
        self.path("rigd.sock")
    }

    pub fn state(&self) -> PathBuf {
        self.path("state")
    }

    /// The segments of the recording, by name.
    pub fn recordings(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.state().join("recordings")).into_iter().flatten();
        let mut segments: Vec<PathBuf> = entries
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "mcap"))
            .collect();
        segments.sort();
        segments
    }

    /// The command that [`Self::start`] runs.
    pub fn rigd(&self) -> Command {
        let mut command = Command::new(&self.launcher[0]);
        command.args(&self.launcher[1..]);
        if let Some(rig) = &self.rig {
            command.arg("--rig").arg(rig);
        }
        command.arg("--socket").arg(self.socket()).arg("--state").arg(self.state());
        command
    }

    /// Starts rigd, and waits until it accepts connections.
    #[track_caller]
    pub fn start(self) -> Daemon {
        Daemon { process: self.spawn(), bench: self }
    }

    #[track_caller]
    fn spawn(&self) -> Process {
        let mut process = Process::spawn(&mut self.rigd());
        wait_until("rigd to accept connections", || {
            assert!(process.is_running(), "rigd ended at its start");
            UnixStream::connect(self.socket()).is_ok()
        });
        process
    }
}

/// A running rigd. It is killed when dropped, and its log is shown if the test has failed.
pub struct Daemon {
    // First, so that it is gone before its folder is removed.
    pub process: Process,
    pub bench: Bench,
}

impl Daemon {
    /// On a rig file that holds `text`.
    #[track_caller]
    pub fn start(text: &str) -> Self {
        Bench::new(text).start()
    }

    #[track_caller]
    pub fn demo() -> Self {
        Bench::demo().start()
    }

    /// Starts it again on the same socket and state. If it still runs, it is first ended cleanly.
    #[track_caller]
    pub fn restart(&mut self) {
        if self.process.is_running() {
            self.process.terminate().success();
        }
        self.process = self.bench.spawn();
    }

    /// A new MCP connection.
    pub fn client(&self) -> Client {
        Client::connect(&self.bench.socket())
    }

    /// `hilctl --socket SOCKET`.
    pub fn hilctl(&self) -> Command {
        let mut command = hilctl();
        command.arg("--socket").arg(self.bench.socket());
        command
    }

    /// The result of a call that must succeed, on a connection of its own.
    #[track_caller]
    pub fn ok(&self, tool: &str, arguments: Value) -> Value {
        self.client().ok(tool, arguments)
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.ok("rig_status", json!({}))
    }

    /// The first `rig_status` that meets `condition`.
    #[track_caller]
    pub fn wait_for_status(&self, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
        /// Shows the latest status if the wait ends in a panic.
        struct Latest(Value);

        impl Drop for Latest {
            fn drop(&mut self) {
                if std::thread::panicking() {
                    eprintln!("--- the latest status\n{}", self.0);
                }
            }
        }

        let mut client = self.client();
        let mut latest = Latest(Value::Null);
        wait_for(what, || {
            latest.0 = client.ok("rig_status", json!({}));
            condition(&latest.0).then(|| latest.0.take())
        })
    }
}
