//! Requests to stop.

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::error::{Error, Result};

/// Once one is made, its signals no longer end the process.
#[derive(Clone)]
pub struct Stop(watch::Receiver<bool>);

impl Stop {
    pub fn on(kinds: &[SignalKind]) -> Result<Self> {
        let (request, requested) = watch::channel(false);
        for &kind in kinds {
            let mut signal =
                signal(kind).map_err(|cause| Error::io("cannot catch signals", cause))?;
            let request = request.clone();
            tokio::spawn(async move {
                signal.recv().await;
                request.send_replace(true);
            });
        }
        Ok(Self(requested))
    }

    pub fn has_come(&self) -> bool {
        *self.0.borrow()
    }

    /// Returns once one of the signals has come, and at once from then on.
    pub async fn requested(&self) {
        let _ = self.0.clone().wait_for(|&requested| requested).await;
    }
}
