//! The ways to get a byte stream to a daemon.

use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use rigd_api::ops::PickBench;
use rigd_api::stream::introduction;
use rigd_base::Failure;
use rigd_frames::Name;
use tokio::io::AsyncWriteExt;

use crate::lab::LabClient;
use crate::{AnyBench, Endpoint, Link, Session};

/// Opens streams to one daemon. Only [`Self::open`] has to be implemented.
pub trait Connector: Send + Sync {
    /// Opens a stream on which nothing has been said yet.
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>>;

    /// Opens a stream and greets the daemon. A connector that has several routes can try each.
    fn connect(&self) -> BoxFuture<'_, Result<Session, Failure>> {
        Box::pin(async { Session::open(self.open().await?).await })
    }

    /// Says where the daemon listens, if a bench could be registered there.
    fn endpoint(&self) -> Option<Endpoint> {
        None
    }

    /// Gives the lab through which the daemon is reached.
    fn lab(&self) -> Option<&LabClient> {
        None
    }

    /// Gives the name that the daemon's bench has in that lab.
    fn lab_bench(&self) -> Option<Name> {
        None
    }

    /// Gives the connector itself, if a lab picks its bench.
    fn any_bench(&self) -> Option<&AnyBench> {
        None
    }

    /// Gives the socket through which another program on this machine can reach the daemon.
    fn local_socket(&self) -> Option<&Path> {
        None
    }

    /// Gives the daemon's rig file, if the daemon was started for this connector and ends with it.
    fn private_rig_file(&self) -> Option<&Path> {
        None
    }
}

/// Begins each stream of another connector with a caller's name.
pub(crate) struct Introducing {
    pub connector: Arc<dyn Connector>,
    pub name: Name,
}

impl Connector for Introducing {
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        Box::pin(async {
            let mut link = self.connector.open().await?;
            // If this fails, so does whatever is said next.
            let _ = link.stream.write_all(&introduction(&self.name)).await;
            Ok(link)
        })
    }
}

impl Connector for AnyBench {
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        Box::pin(async {
            let bench = self.lab.bench(self.pick(PickBench::default()).await?.clone());
            bench.connector().open().await
        })
    }

    fn lab(&self) -> Option<&LabClient> {
        Some(&self.lab)
    }

    fn lab_bench(&self) -> Option<Name> {
        self.picked.get().cloned()
    }

    fn any_bench(&self) -> Option<&AnyBench> {
        Some(self)
    }
}
