//! What the leader does: it queues runs, gives them benches, and keeps the lab's one history.
//!
//! `placement`, `shards`, `job` and `state` are logic without I/O. Every change goes through the
//! journal before anything is done about it, so any node can take over at any moment.

mod assignment;
mod benches;
mod files;
mod intake;
mod job;
mod journal;
mod metrics;
mod placement;
mod pool;
mod queries;
mod retention;
mod revocations;
mod running;
mod schedules;
mod serve;
mod shards;
mod state;
mod store;
mod suites;

use std::sync::Arc;

use futures::TryFutureExt;
use rigd_base::Failure;
use rigd_client::lab::LabClient;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::files::Files;
use self::journal::Journal;
use self::pool::Pool;
use self::store::Store;
use crate::folder::Members;
use crate::leader::Leader;

#[derive(Clone)]
struct Fleet {
    lab: LabClient,
    store: Arc<Store>,
    files: Files,
    pool: Pool,
    /// This counts the changes of the quarantine, which the benches follow.
    quarantine_changes: watch::Sender<u64>,
    members: watch::Receiver<Members>,
    /// Every task ends with this node's leadership.
    leading: CancellationToken,
}

/// Runs until it is dropped, or until the journal fails and has to be read again.
pub async fn lead(leader: Leader) -> Result<(), Failure> {
    let Leader {
        jetstream,
        replicas,
        folder,
        metrics,
        keep_files,
        lab,
        members,
        presence,
        mut users,
    } = leader;
    let files = Files::open(&jetstream, replicas).await?;
    let journal = Journal::open(jetstream, replicas, files.clone()).await?;
    let (store, writer) = Store::open(journal, files.clone(), folder.join("view")).await?;
    let fleet = Fleet {
        lab,
        store,
        files,
        pool: Pool::default(),
        quarantine_changes: watch::Sender::default(),
        members,
        leading: CancellationToken::new(),
    };
    let _ends_the_tasks = fleet.leading.clone().drop_guard();
    fleet.resume();
    fleet.spawn(fleet.clone().delete_artifacts_after(keep_files));
    if let Some(address) = metrics {
        let warn = move |cause| log::warn!("cannot serve the metrics on {address}: {cause}");
        fleet.spawn(metrics::serve(fleet.clone(), address).unwrap_or_else(warn));
    }
    let accepting = async {
        while let Some((user, stream)) = users.recv().await {
            fleet.spawn(serve::serve(fleet.clone(), user.name, stream));
        }
    };
    tokio::select! {
        outcome = writer.run() => outcome,
        outcome = fleet.follow_schedules() => outcome,
        () = fleet.follow_benches(presence) => Ok(()),
        outcome = fleet.follow_revocations() => outcome,
        () = accepting => Ok(()),
    }
}

fn random_token() -> String {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).expect("the lab's keys need random numbers too");
    hex::encode(bytes)
}

impl Fleet {
    /// Takes up the benches and the jobs that the journal has.
    fn resume(&self) {
        let (benches, runs) = {
            let state = self.store.state.lock();
            (state.benches.clone(), Vec::from_iter(state.jobs.keys().copied()))
        };
        self.pool.change(|placement| {
            for (name, member) in benches {
                let bench = placement.bench(&name);
                (bench.labels, bench.drained) = (member.labels.on_bench(&name), member.drained);
            }
        });
        runs.into_iter().for_each(|run| self.carry_out(run));
    }

    fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        tokio::spawn(self.leading.clone().run_until_cancelled_owned(task))
    }

    /// Does all of `work` even if its caller leaves, as what follows a commit needs.
    async fn finish<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let outcome = self.spawn(work).await.ok().flatten();
        outcome.unwrap_or_else(|| Err(files::unavailable("this node no longer leads")))
    }
}
