//! Taking a link down and up, which empties the kernel's queue and the controller's mailboxes.

use std::thread::{self, JoinHandle};

use rigd_rigfile::CanConfig;
use rt_core::{Clock, SharedTime};
use socketcan::CanInterface;

use super::link::{allows_reset, may_set_links};
use super::settings::explain;

/// It runs on a thread of its own, because a USB adapter can take a second to answer.
pub struct LinkReset(JoinHandle<Result<(), String>>);

/// Why a link has not been reset.
#[derive(Clone, Debug)]
pub enum NotReset {
    /// The rig file forbids it.
    Forbidden,
    Failed(String),
}

impl LinkReset {
    /// `discarded` is told the time at which the link is down.
    pub fn begin(
        index: u32,
        config: &CanConfig,
        discarded: SharedTime,
        clock: Clock,
    ) -> Result<Self, NotReset> {
        if !allows_reset(config) {
            return Err(NotReset::Forbidden);
        } else if !may_set_links() {
            return Err(NotReset::Failed("that needs CAP_NET_ADMIN".to_owned()));
        }
        let reset = move || {
            let interface = CanInterface::open_iface(index);
            interface.bring_down().map_err(explain)?;
            discarded.raise(clock.now());
            // If it stays down, the frames are gone all the same, and the status shows the problem.
            let _ = interface.bring_up();
            Ok(())
        };
        let thread = thread::Builder::new().name("link-reset".into()).spawn(reset);
        thread.map(Self).map_err(|error| NotReset::Failed(error.to_string()))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// Waits for its end.
    pub fn finish(self) -> Result<(), NotReset> {
        self.0
            .join()
            .unwrap_or_else(|_| Err("its thread failed".to_owned()))
            .map_err(NotReset::Failed)
    }
}
