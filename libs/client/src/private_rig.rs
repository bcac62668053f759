//! A daemon that is started for one client, and ends with it.

use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use futures::future::BoxFuture;
use rigd_base::{ErrorType, Failure};
use tokio::net::UnixStream;

use crate::{Connector, Link};

/// rigd's exit status for a bad rig file.
const WRONG_INPUT: i32 = 2;

/// The daemon ends when its stdin closes, so it does not outlive us even if we are killed.
pub struct PrivateRig {
    rigd: Child,
    socket: PathBuf,
    file: PathBuf,
}

impl PrivateRig {
    /// Returns once the daemon is capturing. What it has to say goes straight to our stderr.
    pub fn start(rig: &Path, state: Option<&Path>) -> Result<Self, Failure> {
        let program = rigd_program();
        let mut rigd = Command::new(&program)
            .args(["--private".as_ref(), "--rig".as_ref(), rig])
            .args(state.into_iter().flat_map(|state| ["--state".as_ref(), state]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Ctrl-C is for us alone: we still have to fetch what was captured up to then.
            .process_group(0)
            .spawn()
            .map_err(|cause| cannot_run(&program, &cause))?;
        let mut line = String::new();
        let stdout = rigd.stdout.take().expect("stdout is piped");
        let _ = BufReader::new(stdout).read_line(&mut line);
        if let Some(socket) = line.strip_suffix('\n') {
            return Ok(Self { rigd, socket: socket.into(), file: rig.to_owned() });
        }
        let status = rigd.wait().map_err(|cause| cannot_run(&program, &cause))?;
        let summary = format!("rigd did not start on {} ({status})", rig.display());
        Err(match status.code() {
            Some(WRONG_INPUT) => {
                Failure::invalid_argument(summary, "mend the rig file as rigd's message says")
            }
            _ => Failure::new(ErrorType::DaemonUnreachable, summary, "rigd's message says why"),
        })
    }
}

impl Connector for PrivateRig {
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        Box::pin(async {
            UnixStream::connect(&self.socket).await.map(Link::new).map_err(|cause| {
                Failure::new(
                    ErrorType::DaemonUnreachable,
                    format!("the private rigd has ended: {cause}"),
                    "it was killed, or has said why on stderr; start hilctl again",
                )
            })
        })
    }

    fn local_socket(&self) -> Option<&Path> {
        Some(&self.socket)
    }

    fn private_rig_file(&self) -> Option<&Path> {
        Some(&self.file)
    }
}

impl Drop for PrivateRig {
    fn drop(&mut self) {
        // This closes its stdin first. Waiting means that the next command finds the hardware free.
        let _ = self.rigd.wait();
    }
}

/// Gives the rigd that was installed with us, else the one on `PATH`.
pub fn rigd_program() -> PathBuf {
    let beside = std::env::current_exe().map(|hilctl| hilctl.with_file_name("rigd"));
    beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| "rigd".into())
}

fn cannot_run(program: &Path, cause: &io::Error) -> Failure {
    Failure::new(
        ErrorType::DaemonUnreachable,
        format!("cannot run {} for --rig: {cause}", program.display()),
        "install rigd beside hilctl or on PATH; in a checkout, run `cargo build --workspace`",
    )
}
