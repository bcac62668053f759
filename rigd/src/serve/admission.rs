//! Which connections are served in full, and keeping room for one that comes to stop the rig.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit};
use rigd_base::{ErrorType, Failure, limits};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;

use crate::hw::child::is_out_of_descriptors;

/// Connections past the limit that are kept at once.
const SPARE_CONNECTIONS: usize = 16;
/// Descriptors that are held only to be given up for such a connection.
const RESERVED_DESCRIPTORS: usize = 4;
/// Connections leave this many descriptors to the devices, the recording and the history.
const OTHER_DESCRIPTORS: u64 = 128;
/// A connection may take a second descriptor, to learn when its client hangs up.
const DESCRIPTORS_EACH: u64 = 2;
const FEWEST_PLACES: usize = 16;
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// The right of a connection to be served in full.
pub struct Place(OwnedSemaphorePermit);

impl Place {
    /// Ends when no other place is free, which is looked at every `period`.
    pub async fn wanted_by_others(&self, period: Duration) {
        tokio::time::sleep(period).await;
        while self.0.semaphore().available_permits() > 0 {
            tokio::time::sleep(period).await;
        }
    }
}

pub struct Admission {
    listener: UnixListener,
    limit: usize,
    places: Arc<Semaphore>,
    reserve: Vec<OwnedFd>,
    /// The tasks of the connections past the limit, oldest first, each with its client's pid.
    spare: Vec<(Option<i32>, AbortHandle)>,
}

impl Admission {
    pub fn new(listener: UnixListener) -> Self {
        let descriptors = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        let fitting = descriptors.saturating_sub(OTHER_DESCRIPTORS) / DESCRIPTORS_EACH;
        let fitting = usize::try_from(fitting).unwrap_or(usize::MAX);
        let limit = fitting.clamp(FEWEST_PLACES, limits::CONNECTIONS);
        let places = Arc::new(Semaphore::new(limit));
        let mut admission =
            Self { listener, limit, places, reserve: Vec::new(), spare: Vec::new() };
        admission.fill_reserve();
        admission
    }

    /// Returns the next connection with its place, or with the reason why it gets none.
    pub async fn accept(&mut self) -> (UnixStream, Result<Place, Failure>) {
        let connection = loop {
            match self.listener.accept().await {
                Ok((connection, _)) => break connection,
                Err(error) if is_out_of_descriptors(&error) && self.free_descriptor().await => {}
                Err(error) => {
                    // The client waits in the backlog.
                    log::debug!("cannot accept a connection: {error}");
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            }
        };
        let refusal = |summary: String| {
            let cause = "some client opens connections and does not close them; `ss -xp` shows \
                         whose they are";
            Failure::new(ErrorType::TooManyClients, summary, cause)
        };
        if !self.fill_reserve() {
            let summary = "rigd has no descriptor left for another connection".to_owned();
            return (connection, Err(refusal(summary).or_cause("its limit of open files is low")));
        }
        let place = Arc::clone(&self.places).try_acquire_owned().map(Place).map_err(|_| {
            refusal(format!("rigd has {} connections, which is its limit", self.limit))
        });
        (connection, place)
    }

    /// Notes the task of a connection that has no place. It may push another such one out.
    pub async fn keep_spare(&mut self, pid: Option<i32>, task: AbortHandle) {
        self.spare.retain(|(_, task)| !task.is_finished());
        self.spare.push((pid, task));
        if self.spare.len() > SPARE_CONNECTIONS {
            self.close_one_spare().await;
        }
    }

    /// Returns whether the reserve is full.
    fn fill_reserve(&mut self) -> bool {
        let missing = self.reserve.len()..RESERVED_DESCRIPTORS;
        let socket = self.listener.as_fd();
        self.reserve.extend(missing.map_while(|_| socket.try_clone_to_owned().ok()));
        self.reserve.len() == RESERVED_DESCRIPTORS
    }

    /// Returns false if there is none to free.
    async fn free_descriptor(&mut self) -> bool {
        self.spare.retain(|(_, task)| !task.is_finished());
        self.reserve.pop().is_some() || self.close_one_spare().await
    }

    /// Closes the oldest connection of the client that has most, so that a flood displaces itself.
    async fn close_one_spare(&mut self) -> bool {
        let count = |pid| self.spare.iter().filter(|(other, _)| *other == pid).count();
        let newest_first = (0..self.spare.len()).rev();
        let Some(index) = newest_first.max_by_key(|&index| count(self.spare[index].0)) else {
            return false;
        };
        self.spare.remove(index).1.abort();
        // The task lets go of its descriptor when it is next run.
        tokio::task::yield_now().await;
        true
    }
}
