//! The thread that tells of a stalled disk and of lost history. The recorder's own thread cannot,
//! since it is the one that is stuck.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use parking_lot::Mutex;
use rigd_base::{ErrorType, Failure};

use super::Shared;
use crate::disk::{Disk, STALL_CAUSE};
use crate::memory::Memory;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A disk that keeps a small write waiting this long is stalled.
const STALL: Duration = Duration::from_secs(2);

pub(super) struct Monitor {
    pub shared: Arc<Shared>,
    pub disk: Arc<Disk>,
    pub memory: Arc<Mutex<Memory>>,
}

impl Monitor {
    /// Runs until the sender of `alive` is dropped.
    pub fn run(&self, alive: &Receiver<()>) {
        let mut told = 0;
        while alive.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
            self.look_for_stall();
            let (losses, latest) = self.memory.lock().losses();
            if let Some(resource) = latest.filter(|_| losses > told) {
                told = losses;
                self.report_loss(if resource.is_rig() { "every bus and port" } else { &resource });
            }
        }
    }

    fn look_for_stall(&self) {
        let is_stalled = self.disk.silence() >= STALL;
        if is_stalled == self.shared.progress.lock().stall.is_some() {
            return;
        }
        let stall = is_stalled.then(|| {
            let what = format!("the disk of {} has stalled", self.disk.folder.display());
            Failure::new(ErrorType::RecorderFailed, what, STALL_CAUSE)
        });
        match &stall {
            Some(failure) => self.disk.report(failure),
            None => log::info!("the disk answers again"),
        }
        self.shared.progress.lock().stall = stall;
    }

    fn report_loss(&self, of: &str) {
        let progress = self.shared.progress.lock().clone();
        let (why, remedy) = match progress.stall.or(progress.failure) {
            Some(trouble) => (trouble.summary, trouble.likely_causes.join("; or ")),
            None => (
                "it comes faster than the disk takes it".to_owned(),
                "record less, or use a faster disk".to_owned(),
            ),
        };
        let what = format!("history of {of} has left memory without being recorded: {why}");
        let failure = Failure::new(ErrorType::RecorderFailed, what, remedy)
            .or_cause("a larger `memory` under [timeline] outlasts a longer delay");
        self.disk.report(&failure);
    }
}
