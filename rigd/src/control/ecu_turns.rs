//! Requests to one ECU take turns.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_frames::Name;

/// An ECU works on one request at a time, and its answers do not say whose they are.
#[derive(Default)]
pub struct EcuTurns(Mutex<BTreeMap<Name, Arc<tokio::sync::Mutex<()>>>>);

impl EcuTurns {
    pub fn take(
        &self,
        ecu: &Name,
    ) -> impl Future<Output = tokio::sync::OwnedMutexGuard<()>> + use<> {
        Arc::clone(self.0.lock().entry(ecu.clone()).or_default()).lock_owned()
    }
}
