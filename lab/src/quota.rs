//! The limit on the tunnels that one user has open.

use std::collections::BTreeMap;
use std::sync::Arc;

use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::Name;

/// So one user cannot take all of a daemon's connections.
const TUNNELS: usize = limits::CONNECTIONS / 2;

#[derive(Default)]
pub struct Quota(BTreeMap<Name, Arc<()>>);

impl Quota {
    /// The tunnel counts until what this gives is dropped.
    pub fn admit(&mut self, user: &Name) -> Result<Arc<()>, Failure> {
        let open = self.0.entry(user.clone()).or_default();
        if Arc::strong_count(open) > TUNNELS {
            return Err(Failure::new(
                ErrorType::TooManyClients,
                format!("{user} has {TUNNELS} connections open already"),
                "end some of the programs that use this key",
            ));
        }
        Ok(open.clone())
    }
}
