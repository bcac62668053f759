//! Triggers: watching the timeline for a condition, and keeping the window around it.
//!
//! A trigger is one more reader of the timeline, so it can never hold up capture.

mod detector;
mod gap_count;
mod keeper;
mod store;
mod watcher;
mod window;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::TriggerStatus;
use rigd_api::rig::RigFile;
use rigd_frames::{Name, Seq};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use self::keeper::{Order, Progress};
pub use self::store::Store;
pub use self::watcher::Watcher;
use crate::rig::Rig;

/// The rig file whose triggers are to be in force, from this position on.
#[derive(Clone)]
struct Plan {
    file: Arc<RigFile>,
    from: Seq,
}

/// The triggers of the rig file.
pub struct Triggers {
    pub store: Arc<Store>,
    /// `None` once the timeline is final.
    plan: watch::Sender<Option<Plan>>,
    progress: Mutex<BTreeMap<Name, Arc<Mutex<Progress>>>>,
}

impl Triggers {
    pub fn open(folder: PathBuf) -> Self {
        let plan = watch::Sender::new(Some(Plan { file: Arc::default(), from: Seq::FIRST }));
        Self { store: Arc::new(Store::open(folder)), plan, progress: Mutex::default() }
    }

    /// Arms the triggers of `file` from a position on. One that is unchanged is not touched.
    pub fn configure(&self, file: &RigFile, from: Seq) {
        self.plan.send_replace(Some(Plan { file: Arc::new(file.clone()), from }));
    }

    pub fn status(&self, file: &RigFile) -> Vec<TriggerStatus> {
        let all = self.progress.lock();
        let statuses = file.trigger.iter().map(|(name, config)| {
            let Progress { fired, held_off, gaps, problem } =
                all.get(name).map(|progress| progress.lock().clone()).unwrap_or_default();
            let (captures, bytes, latest) = self.store.usage(name);
            TriggerStatus {
                name: name.clone(),
                when: config.when.clone(),
                fired,
                held_off,
                gaps,
                captures,
                bytes,
                max_bytes: config.max_size.0,
                latest,
                problem,
            }
        });
        statuses.collect()
    }
}

/// The task that gives each trigger a task of its own. With no triggers it never wakes.
pub struct Supervisor {
    rig: Arc<Rig>,
    task: JoinHandle<()>,
}

impl Supervisor {
    pub fn start(rig: &Arc<Rig>) -> Self {
        Self { rig: Arc::clone(rig), task: tokio::spawn(supervise(Arc::clone(rig))) }
    }

    /// Once the timeline is final: judges the rest of it, and closes the open windows.
    pub async fn finish(self) {
        self.rig.triggers.plan.send_replace(None);
        let _ = self.task.await;
    }
}

async fn supervise(rig: Arc<Rig>) {
    let mut plans = rig.triggers.plan.subscribe();
    let mut armed = BTreeMap::<Name, watch::Sender<Order>>::new();
    let (mut earlier, mut keepers) = (Arc::<RigFile>::default(), JoinSet::new());
    loop {
        let Some(Plan { file, from }) = plans.borrow_and_update().clone() else { break };
        while keepers.try_join_next().is_some() {}
        let changed = |name: &Name, _: &mut _| {
            file.trigger.get(name) != earlier.trigger.get(name)
                || !keeper::same_meaning(&file.trigger[name].when, &file, &earlier)
        };
        for (name, orders) in armed.extract_if(.., changed) {
            orders.send_replace(Order::RetireAt(from));
            rig.triggers.progress.lock().remove(&name);
        }
        for name in file.trigger.keys() {
            armed.entry(name.clone()).or_insert_with(|| {
                let (orders, progress) = (watch::Sender::new(Order::Watch), Arc::default());
                rig.triggers.progress.lock().insert(name.clone(), Arc::clone(&progress));
                let (rig, file, name) = (Arc::clone(&rig), Arc::clone(&file), name.clone());
                keepers.spawn(keeper::run(rig, file, name, from, orders.subscribe(), progress));
                orders
            });
        }
        earlier = file;
        let _ = plans.changed().await;
    }
    keepers.join_all().await;
}

/// Disk work, or a pattern that may be costly, must not hold up calls.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("a panic ends the process")
}
