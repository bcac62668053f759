//! Which daemon a command talks to, and how to reach it.

use std::io;
use std::path::{Path, PathBuf};

use rigd_api::stream::Start;
use rigd_api::{DEFAULT_SOCKET, ErrorType, Failure};
use rigd_frames::Seq;
use tokio::net::UnixStream;

use crate::cli::TargetArgs;
use crate::connection::Connection;
use crate::error::{self, Error};
use crate::private_rig::PrivateRig;

pub enum Target {
    Socket(PathBuf),
    Private(PrivateRig),
}

impl Target {
    pub fn open(args: TargetArgs) -> error::Result<Self> {
        match (args.socket, args.rig) {
            // clap would miss this when the command's name stands between the two.
            (Some(_), Some(_)) => Err(Error::input(
                "--socket and --rig both say which rigd to use",
                "give --socket for one that is running, or --rig to start a private one",
            )),
            (Some(socket), None) => Ok(Self::Socket(socket)),
            (None, Some(rig)) => Ok(Self::Private(PrivateRig::start(&rig)?)),
            (None, None) => {
                let named = std::env::var_os("RIGD_SOCKET").filter(|path| !path.is_empty());
                Ok(Self::Socket(named.map_or(DEFAULT_SOCKET.into(), PathBuf::from)))
            }
        }
    }

    /// Where a stream starts unless the user says. A private rig began with this command, so all
    /// of its history is of interest, the boot banner above all.
    pub const fn start_or(&self, usual: Start) -> Start {
        match self {
            Self::Socket(_) => usual,
            Self::Private(_) => Start::Cursor(Seq::FIRST),
        }
    }

    /// A connection carries one request at a time, so open one for each that may wait.
    pub async fn connect(&self) -> Result<Connection, Failure> {
        let stream = match self {
            Self::Socket(socket) => {
                UnixStream::connect(socket).await.map_err(|cause| unreachable(socket, &cause))?
            }
            Self::Private(rig) => UnixStream::connect(rig.socket()).await.map_err(|cause| {
                Failure::new(
                    ErrorType::DaemonUnreachable,
                    format!("the private rigd has ended: {cause}"),
                    "it was killed, or has said why on stderr; start hilctl again",
                )
            })?,
        };
        Connection::open(stream).await
    }
}

fn unreachable(socket: &Path, cause: &io::Error) -> Failure {
    let path = socket.display();
    let failure =
        |summary: String, remedy: &str| Failure::new(ErrorType::DaemonUnreachable, summary, remedy);
    match cause.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
            let start = if socket == Path::new(DEFAULT_SOCKET) {
                "start it with `sudo systemctl start rigd`, or `rigd --rig FILE`".to_owned()
            } else {
                format!("start it with `rigd --rig FILE --socket {path} --state DIR`")
            };
            failure(format!("no rigd is running at {path}"), &start)
                .or_cause("if it listens elsewhere, give --socket PATH or set RIGD_SOCKET")
                .or_cause("to try hilctl with no daemon or hardware, add `--rig demo`")
        }
        io::ErrorKind::PermissionDenied => failure(
            format!("you may not use rigd's socket {path}"),
            "join the `rigd` group with `sudo usermod -aG rigd $USER`, then log in again",
        ),
        _ => failure(
            format!("cannot reach rigd at {path}: {cause}"),
            "check the path that --socket or RIGD_SOCKET gives, and that rigd is not stopped",
        ),
    }
}
