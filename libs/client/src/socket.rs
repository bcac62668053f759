//! Reaching a daemon through its Unix socket.

use std::io;
use std::path::{Path, PathBuf};

use futures::future::BoxFuture;
use rigd_api::DEFAULT_SOCKET;
use rigd_base::{ErrorType, Failure};
use tokio::net::UnixStream;

use crate::{Connector, Endpoint, Link};

pub struct SocketConnector(pub PathBuf);

impl Connector for SocketConnector {
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        Box::pin(async {
            let stream = UnixStream::connect(&self.0).await;
            stream.map(Link::new).map_err(|cause| unreachable(&self.0, &cause))
        })
    }

    fn endpoint(&self) -> Option<Endpoint> {
        Some(Endpoint::Socket(self.0.clone()))
    }

    fn local_socket(&self) -> Option<&Path> {
        Some(&self.0)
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
            let mut failure = failure(format!("no rigd is running at {path}"), &start);
            if cause.kind() == io::ErrorKind::ConnectionRefused {
                failure =
                    failure.or_cause("one that is starting answers once its outputs are safe");
            }
            failure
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
