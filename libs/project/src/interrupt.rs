//! Signals that ask the process to stop.

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::{Error, Result};

/// Once one is made, its signals no longer end the process.
#[derive(Clone)]
pub struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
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

    /// Catches the signals with which a user or a CI job ends a command.
    pub fn on_termination() -> Result<Self> {
        Self::on(&[SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])
    }

    /// Also catches SIGQUIT, which would otherwise leave a terminal in raw mode.
    pub fn on_termination_or_quit() -> Result<Self> {
        use SignalKind as Kind;
        Self::on(&[Kind::interrupt(), Kind::terminate(), Kind::hangup(), Kind::quit()])
    }

    pub fn has_come(&self) -> bool {
        *self.0.borrow()
    }

    /// Returns once one of the signals has come, and at once from then on.
    pub async fn requested(&self) {
        let _ = self.0.clone().wait_for(|&requested| requested).await;
    }
}
