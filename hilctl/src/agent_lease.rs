//! The lease that a command holds for the agent that it serves.

use std::sync::Arc;

use rigd_client::environment;
use rigd_client::lease::{self, Keeper, KeeperOptions};
use rigd_project::interrupt::Interrupt;

use crate::prelude::*;

#[derive(Debug, clap::Args)]
pub struct AgentLease {
    /// Give the lease back after this long with no call.
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    lease_idle: Span,

    /// Let the lease last this long after hilctl is killed or cut off.
    #[arg(long, value_name = "DURATION", default_value_t = lease::USUAL_TTL)]
    lease_ttl: Span,
}

impl AgentLease {
    /// Runs what `serve` makes, with a bench whose driving calls take the lease. The lease is given
    /// back when that ends, or at a signal. `activity` tells others who holds it.
    pub async fn during<Serving: Future<Output = ()>>(
        &self,
        mut bench: Bench,
        activity: &str,
        serve: impl FnOnce(Bench, Arc<Keeper>) -> Serving,
    ) -> Result<()> {
        let interrupt = Interrupt::on_termination()?;
        let holder = environment::lease_holder(activity);
        let keeper =
            bench.keep_lease(KeeperOptions { holder, ttl: self.lease_ttl, idle: self.lease_idle });
        tokio::select! {
            () = serve(bench, keeper.clone()) => {}
            () = keeper.keep() => {}
            () = interrupt.requested() => {}
        }
        keeper.give_back().await;
        Ok(())
    }
}
