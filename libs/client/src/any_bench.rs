//! Any bench of a lab that matches a selector.

use rigd_api::labels::{BENCH, Selector};
use rigd_api::ops::PickBench;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use tokio::sync::OnceCell;

use crate::lab::LabClient;

/// The lab picks the bench when one is first needed, and it stays that one.
pub struct AnyBench {
    pub(crate) lab: LabClient,
    on: Selector,
    pub(crate) picked: OnceCell<Name>,
}

impl AnyBench {
    pub fn new(lab: LabClient, on: Selector) -> Self {
        Self { lab, on, picked: OnceCell::new() }
    }

    /// Asks the lab for a bench, unless it has picked one. The request's `on` is ours by default.
    pub async fn pick(&self, mut request: PickBench) -> Result<&Name, Failure> {
        request.on.get_or_insert_with(|| self.on.clone());
        let ask = || async {
            loop {
                match self.lab.leader().call(&request).await {
                    // Only runs outlast a change of leader, so this has to queue again.
                    Err(cut) if cut.error_type == ErrorType::TunnelDropped => {}
                    outcome => return outcome.map(|picked| picked.bench),
                }
            }
        };
        self.picked.get_or_try_init(ask).await
    }

    /// Says where a run is to go. Whoever has used a bench means that one, and what is flashed on it.
    pub fn selector(&self) -> Selector {
        self.picked.get().map_or_else(|| self.on.clone(), |name| self.on.clone().and(BENCH, name))
    }

    pub const fn on(&self) -> &Selector {
        &self.on
    }
}
