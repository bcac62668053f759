//! Calls to a bench, each with the lease that it needs.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use rigd_api::ops::{CaptureExport, Json, LeaseToken};
use rigd_api::stream::{Ask, Follow, Watch};
use rigd_base::{ErrorType, Failure, Reply};
use rigd_frames::Name;
use rigd_rigfile::Toolset;
use rigd_signals::DbcFile;
use rigd_signals::catalog::Catalog;
use serde_json::Value;

use crate::lease::{LeaseSource, call_with};
use crate::{EventStream, Session};

pub struct Connection {
    session: Session,
    lease: LeaseSource,
}

impl Connection {
    pub(crate) const fn new(session: Session, lease: LeaseSource) -> Self {
        Self { session, lease }
    }

    /// Gives the result of a call that succeeded, with every field that the daemon gave.
    pub fn call_by_name<'a>(
        &'a mut self,
        tool: &'a str,
        arguments: &'a Value,
    ) -> BoxFuture<'a, Result<Reply, Failure>> {
        // Unboxed, this large future would be copied into that of every caller.
        Box::pin(self.lease.call(&mut self.session, tool, arguments))
    }

    pub async fn call_untyped<T: Json>(&mut self, operation: &T) -> Result<Reply, Failure> {
        self.call_by_name(T::SPEC.name, &operation.to_arguments()).await
    }

    pub async fn call<T: Json>(&mut self, operation: &T) -> Result<T::Response, Failure> {
        let reply = self.call_untyped(operation).await?;
        reply.parse().map_err(|failure| self.session.naming_older_side(failure))
    }

    /// Makes a call with this token, or with none, in place of the bench's own lease.
    pub async fn call_with<T: Json>(
        &mut self,
        operation: &T,
        token: Option<&LeaseToken>,
    ) -> Result<T::Response, Failure> {
        call_with(&mut self.session, operation, token).await
    }

    /// Says why the call would be refused, if it would be. Nothing is done.
    pub async fn refusal_of(
        &mut self,
        tool: &str,
        arguments: &Value,
    ) -> Result<Option<Failure>, Failure> {
        self.session.refusal_of(tool, arguments).await
    }

    /// Fails if the rig file or a stop would refuse the call. Nothing is done.
    pub async fn check_allowed<T: Json>(&mut self, operation: &T) -> Result<(), Failure> {
        self.session.refusal_of(T::SPEC.name, &operation.to_arguments()).await?.map_or(Ok(()), Err)
    }

    /// Has `last_error` show a call that never reached the daemon.
    pub async fn report_refusal(&mut self, tool: &str, failure: &Failure) {
        self.session.report_refusal(tool, failure).await;
    }

    /// Gives the names of the tools that the rig can serve.
    pub async fn tools(&mut self, toolsets: Vec<Toolset>) -> Result<Vec<String>, Failure> {
        self.session.tools(toolsets).await
    }

    /// Gives the DBC files of those of `buses` that have any.
    pub async fn dbcs(&mut self, buses: &[Name]) -> Result<BTreeMap<Name, Vec<DbcFile>>, Failure> {
        self.session.dbcs(buses).await
    }

    /// Gives the DBCs of `buses`, loaded. Their warnings are left out: the bench's owner gets those
    /// from rigd and from `hilctl check`.
    pub async fn catalog(&mut self, buses: &[Name]) -> Result<Catalog, Failure> {
        let mut catalog = Catalog::default();
        for (bus, files) in self.dbcs(buses).await? {
            catalog.load(&bus, files).map_err(|error| {
                Failure::new(ErrorType::VersionMismatch, error.to_string(), "upgrade hilctl")
            })?;
        }
        Ok(catalog)
    }

    pub async fn follow(self, follow: Follow) -> Result<EventStream, Failure> {
        self.session.stream(follow.duration.is_none(), Ask::Follow(follow)).await
    }

    /// The stream's events are only gaps, and it also ends when the trigger fires.
    pub async fn watch(self, watch: Watch) -> Result<EventStream, Failure> {
        self.session.stream(watch.follow.duration.is_none(), Ask::Watch(watch)).await
    }

    /// Streams all of a `capture_export`, as events and then a result.
    pub async fn export(self, request: &CaptureExport) -> Result<EventStream, Failure> {
        let arguments = request.to_arguments().to_string();
        self.session.stream(false, Ask::Export { arguments }).await
    }
}
