//! What outlasts a member's connection must end with its key.

use rigd_api::runs::RunStatus;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_lab::Role;

use super::Fleet;
use super::job::Ending;
use super::state::{Change, Entry};

fn revoked(user: &Name) -> String {
    format!("the key of {user} was revoked")
}

impl Fleet {
    /// Cancels the runs of revoked users and forgets revoked benches, also after an outage.
    pub(super) async fn follow_revocations(&self) -> Result<(), Failure> {
        let mut members = self.members.clone();
        loop {
            let [users, benches] =
                [Role::User, Role::Bench].map(|role| members.borrow_and_update().revoked(role));
            for bench in benches {
                self.pool.change(|placement| drop(placement.benches.remove(&bench)));
                if self.store.state.lock().benches.contains_key(&bench) {
                    self.store.commit(Entry::Removed { bench }).await?;
                }
            }
            let mut runs = Vec::from_iter(
                self.store
                    .state
                    .lock()
                    .jobs
                    .iter()
                    .map(|(&run, job)| (run, job.order.user.clone())),
            );
            runs.retain(|(_, user)| users.contains(user));
            for (run, user) in runs {
                let ending = Ending { status: RunStatus::Cancelled, problem: Some(revoked(&user)) };
                self.store.change(run, Change::Stopped(ending)).await?;
            }
            if members.changed().await.is_err() {
                return Ok(());
            }
        }
    }

    /// A schedule goes on asking for runs in its author's name.
    pub(super) fn check_not_revoked(&self, user: &Name) -> Result<(), Failure> {
        if self.members.borrow().revoked(Role::User).contains(user) {
            return Err(Failure::new(
                ErrorType::PermissionDenied,
                revoked(user),
                "ask for a new one",
            ));
        }
        Ok(())
    }
}
