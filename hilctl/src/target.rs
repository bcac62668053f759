//! Which daemon a command talks to, and how to reach it.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use rigd_api::DEFAULT_SOCKET;
use rigd_api::stream::Start;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, Seq};
use tokio::net::UnixStream;

use crate::benches::{Benches, Place};
use crate::cli::TargetArgs;
use crate::connection::Connection;
use crate::error::{self, Error};
use crate::private_rig::PrivateRig;
use crate::ssh::{Host, Remote};

pub enum Target {
    Socket(PathBuf),
    Private(PrivateRig),
    Ssh(Box<Remote>),
}

impl Target {
    pub fn open(args: TargetArgs) -> error::Result<Self> {
        let (rig, state) = (args.rig.clone(), args.state.clone());
        Ok(match Self::place_of(args)? {
            Some(place) => Self::at(place),
            None => {
                let rig = rig.expect("only --rig has no place");
                Self::Private(PrivateRig::start(&rig, state.as_deref())?)
            }
        })
    }

    /// Where the arguments say that rigd is, or `None` if they ask for a private one.
    pub fn place_of(
        TargetArgs { socket, ssh, rig, state }: TargetArgs,
    ) -> error::Result<Option<Place>> {
        if state.is_some() && rig.is_none() {
            return Err(Error::input(
                "--state is for the private rigd of --rig",
                "leave it out: a rigd that is running has its own",
            ));
        }
        // clap would miss this when the command's name stands between the two.
        let conflict = |option: &str| {
            Error::input(
                format!("{option} and --rig both say which rigd to use"),
                format!("give {option} for one that is running, or --rig to start a private one"),
            )
        };
        match (ssh, socket, rig) {
            (Some(_), _, Some(_)) => Err(conflict("--ssh")),
            (None, Some(_), Some(_)) => Err(conflict("--socket")),
            (None, None, Some(_)) => Ok(None),
            (Some(host), socket, None) => registered_or_host(host, socket).map(Some),
            (None, socket, None) => {
                let named = std::env::var_os("RIGD_SOCKET").filter(|path| !path.is_empty());
                let socket = socket.or(named.map(PathBuf::from));
                Ok(Some(Place::Socket(socket.unwrap_or(DEFAULT_SOCKET.into()))))
            }
        }
    }

    pub fn at(place: Place) -> Self {
        match place {
            Place::Socket(socket) => Self::Socket(socket),
            Place::Ssh(address) => {
                Self::Ssh(Box::new(Remote::new(address, io::stderr().is_terminal())))
            }
        }
    }

    /// Never asks for a password, even if there is a terminal to ask on.
    pub fn unattended(mut self) -> Self {
        if let Self::Ssh(remote) = &mut self {
            remote.forbid_prompts();
        }
        self
    }

    pub fn place(&self) -> Option<Place> {
        match self {
            Self::Socket(socket) => Some(Place::Socket(socket.clone())),
            Self::Private(_) => None,
            Self::Ssh(remote) => Some(Place::Ssh(remote.address().clone())),
        }
    }

    pub fn local_socket(&self) -> Option<&Path> {
        match self {
            Self::Socket(socket) => Some(socket),
            Self::Private(rig) => Some(rig.socket()),
            Self::Ssh(_) => None,
        }
    }

    /// Where a stream starts unless the user says. A private rig began with this command, so all
    /// of its history is of interest, the boot banner above all.
    pub const fn start_or(&self, usual: Start) -> Start {
        match self {
            Self::Socket(_) | Self::Ssh(_) => usual,
            Self::Private(_) => Start::Cursor(Seq::FIRST),
        }
    }

    /// A connection carries one request at a time, so open one for each that may wait.
    pub async fn connect(&self) -> Result<Connection, Failure> {
        match self {
            Self::Ssh(remote) => remote.connect().await,
            _ => Connection::open(self.local_stream().await?).await,
        }
    }

    /// A connection to a rigd on this machine, on which nothing has been said.
    pub async fn local_stream(&self) -> Result<UnixStream, Failure> {
        match self {
            Self::Socket(socket) => {
                UnixStream::connect(socket).await.map_err(|cause| unreachable(socket, &cause))
            }
            Self::Private(rig) => UnixStream::connect(rig.socket()).await.map_err(|cause| {
                Failure::new(
                    ErrorType::DaemonUnreachable,
                    format!("the private rigd has ended: {cause}"),
                    "it was killed, or has said why on stderr; start hilctl again",
                )
            }),
            Self::Ssh(_) => Err(Failure::invalid_argument(
                "this command does not work through --ssh",
                "run it on the bench",
            )),
        }
    }
}

/// A registered name wins over a host of that name, and `socket` over the registered one.
fn registered_or_host(host: Host, socket: Option<PathBuf>) -> error::Result<Place> {
    let registered = match host.as_str().parse::<Name>() {
        Ok(name) => Benches::load()?.by_name.remove(&name).map(|bench| bench.place),
        Err(_) => None,
    };
    let host = match (registered, &socket) {
        (Some(place), None) => return Ok(place),
        (Some(Place::Socket(_)), Some(socket)) => return Ok(Place::Socket(socket.clone())),
        (Some(Place::Ssh(address)), Some(_)) => address.host,
        (None, _) => host,
    };
    Place::new(Some(host), socket)
        .map_err(|problem| Error::input(problem, "with --ssh, --socket is a path on the bench"))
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
