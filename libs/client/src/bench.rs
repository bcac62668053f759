//! One bench: how it is reached, and the lease that calls to it carry.

use std::path::Path;
use std::sync::Arc;

use rigd_api::ops::{CaptureExport, Json, LeaseAcquire, LeaseToken, PickBench, capture_on_bench};
use rigd_api::stream::Start;
use rigd_base::{Failure, Reply};
use rigd_frames::Name;

use crate::connector::Introducing;
use crate::lease::{Keeper, KeeperOptions, Lease, LeaseSource};
use crate::private_rig::PrivateRig;
use crate::socket::SocketConnector;
use crate::ssh::{Prompts, SshConnector};
use crate::{Connection, Connector, Endpoint};

/// Clones share the connector, and so one ssh login or one private daemon.
#[derive(Clone)]
pub struct Bench {
    connector: Arc<dyn Connector>,
    lease: LeaseSource,
}

impl Bench {
    pub fn new(connector: impl Connector + 'static) -> Self {
        Self { connector: Arc::new(connector), lease: LeaseSource::default() }
    }

    /// Nothing is opened before the first connection.
    pub fn at(endpoint: Endpoint, prompts: Prompts) -> Self {
        match endpoint {
            Endpoint::Socket(socket) => Self::new(SocketConnector(socket)),
            Endpoint::Ssh(address) => Self::new(SshConnector::new(address, prompts)),
        }
    }

    /// Starts a daemon that ends with this bench, and keeps its history in `state` if given.
    pub fn private(rig_file: &Path, state: Option<&Path>) -> Result<Self, Failure> {
        PrivateRig::start(rig_file, state).map(Self::new)
    }

    /// Has every call carry a token that somebody else has acquired and renews.
    #[must_use]
    pub fn with_inherited_lease(mut self, token: Option<LeaseToken>) -> Self {
        self.lease.inherited = token;
        self
    }

    /// The same bench, to which every connection gives `name` as its caller's. It has no lease.
    #[must_use]
    pub fn introduced_as(&self, name: Name) -> Self {
        Self::new(Introducing { connector: self.connector.clone(), name })
    }

    /// Has the first driving call acquire the lease, unless one is inherited. The caller runs
    /// [`Keeper::keep`] for as long as it uses the bench.
    pub fn keep_lease(&mut self, options: KeeperOptions) -> Arc<Keeper> {
        let keeper = Arc::new(Keeper::new(self.connector.clone(), options));
        self.lease.keeper.insert(keeper).clone()
    }

    pub const fn lease_source(&self) -> &LeaseSource {
        &self.lease
    }

    pub fn connector(&self) -> &dyn Connector {
        &*self.connector
    }

    /// Gives the leader of the lab that this bench is in. It keeps the lease, for runs to borrow.
    pub fn leader(&self) -> Result<Self, Failure> {
        let lab = self.connector.lab().ok_or_else(|| {
            Failure::invalid_argument("this needs a lab", "give --lab FILE, or set RIGD_LAB")
        })?;
        Ok(Self { lease: self.lease.clone(), ..lab.leader() })
    }

    /// Gives whoever keeps the runs and their history: the lab, unless one bench was named.
    #[must_use]
    pub fn of_runs(&self) -> Self {
        self.connector.any_bench().and_then(|_| self.leader().ok()).unwrap_or_else(|| self.clone())
    }

    /// Gives the bench that has a capture, and the capture's id there.
    pub fn of_capture(&self, id: &str) -> (Self, String) {
        match self.connector.lab().zip(capture_on_bench(id)) {
            Some((lab, (id, bench))) => (lab.bench(bench), id.to_owned()),
            None => (self.clone(), id.to_owned()),
        }
    }

    /// Gives the bench that has the capture which `request` names, and the request as that takes it.
    pub fn with_capture(&self, request: &CaptureExport) -> (Self, CaptureExport) {
        let (bench, capture) = request.capture.as_deref().map(|id| self.of_capture(id)).unzip();
        (bench.unwrap_or_else(|| self.clone()), CaptureExport { capture, ..request.clone() })
    }

    /// Says where a stream starts unless the user says. A private rig began with its client, so all
    /// that it has recorded since then is of interest, the boot banner above all.
    pub fn start_or(&self, usual: Start) -> Start {
        match self.connector.private_rig_file() {
            Some(_) => Start::DaemonStart,
            None => usual,
        }
    }

    /// A connection carries one request at a time, so open one for each request that may wait.
    pub async fn connect(&self) -> Result<Connection, Failure> {
        Ok(Connection::new(self.connector.connect().await?, self.lease.clone()))
    }

    /// Does [`Connection::call`] on a connection of its own.
    pub async fn call<T: Json>(&self, operation: &T) -> Result<T::Response, Failure> {
        self.connect().await?.call(operation).await
    }

    /// Does [`Connection::call_untyped`] on a connection of its own.
    pub async fn call_untyped<T: Json>(&self, operation: &T) -> Result<Reply, Failure> {
        self.connect().await?.call_untyped(operation).await
    }

    /// Acquires the lease. If another client holds it and the request may wait, `on_busy` is told
    /// before the wait begins.
    pub async fn acquire_lease(
        &self,
        request: &LeaseAcquire,
        on_busy: &(dyn Fn(&Failure) + Sync),
    ) -> Result<Lease, Failure> {
        if let Some(any) = self.connector.any_bench() {
            any.pick(PickBench { wait: request.wait, ..PickBench::default() }).await?;
        }
        // A lease that is taken on an agent's behalf is not one that the agent has asked for.
        let take_over = self.lease.keeper.as_ref().map_or(request.take_over, |_| Some(false));
        Lease::acquire(&self.connector, &LeaseAcquire { take_over, ..request.clone() }, on_busy)
            .await
    }
}
