//! What it takes for an operation to run on a bench.

use async_trait::async_trait;
use rigd_api::ops::Json;
use rigd_base::{Failure, Reply};
use rigd_frames::Name;
use rigd_rigfile::RigFile;

use crate::bench::Bench;

#[async_trait]
pub trait Handler: Json {
    /// Refuses what [`Self::run`] would refuse on `rig` whatever its state, so that a suite's check
    /// can tell beforehand. `resource` is what the call acts on.
    fn check_offline(&self, _rig: &RigFile, _resource: &Name) -> Result<(), Failure> {
        Ok(())
    }

    /// Dropping the future cancels the call.
    async fn run(&self, bench: &dyn Bench) -> Result<Self::Response, Failure>;
}

/// A [`Handler`] of any operation.
#[async_trait]
pub trait AnyHandler: Sync {
    fn check_offline(&self, rig: &RigFile, resource: &Name) -> Result<(), Failure>;

    async fn call(&self, bench: &dyn Bench) -> Result<Reply, Failure>;
}

#[async_trait]
impl<H: Handler> AnyHandler for H {
    fn check_offline(&self, rig: &RigFile, resource: &Name) -> Result<(), Failure> {
        Handler::check_offline(self, rig, resource)
    }

    async fn call(&self, bench: &dyn Bench) -> Result<Reply, Failure> {
        self.run(bench).await.map(|response| H::reply(&response))
    }
}
