//! Triggers: watching the timeline for a condition, and keeping the window around it.
//!
//! A trigger is one more reader of the timeline, so it can never hold up capture.

mod keeper;
mod store;
mod watcher;
mod window;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::TriggerStatus;
use rigd_frames::{Name, Seq};
use rigd_rigfile::RigFile;
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use self::keeper::{Order, Progress};
pub use self::store::Store;
pub use self::watcher::Watcher;
use super::audit::ErrorSlot;
use crate::hw::Hardware;

/// The rig file whose triggers are to be in force, from this position on.
#[derive(Clone)]
struct Plan {
    file: Arc<RigFile>,
    from: Seq,
}

/// The triggers of the rig file.
pub struct Triggers {
    hw: Arc<Hardware>,
    store: Arc<Store>,
    last_error: ErrorSlot,
    /// This is `None` once the timeline is final.
    plan: watch::Sender<Option<Plan>>,
    progress: Mutex<BTreeMap<Name, Arc<Mutex<Progress>>>>,
    supervisor: Mutex<Option<JoinHandle<()>>>,
}

impl Triggers {
    pub(super) fn open(folder: PathBuf, hw: Arc<Hardware>, last_error: ErrorSlot) -> Arc<Self> {
        Arc::new(Self {
            store: Arc::new(Store::open(folder, Arc::clone(&hw.timeline.disk))),
            hw,
            last_error,
            plan: watch::Sender::new(Some(Plan { file: Arc::default(), from: Seq::FIRST })),
            progress: Mutex::default(),
            supervisor: Mutex::default(),
        })
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// Arms the triggers of `file` from the timeline's end on. One that is unchanged is not touched.
    pub(super) fn configure(&self, file: &RigFile) {
        let plan = Plan { file: Arc::new(file.clone()), from: self.hw.timeline.end() };
        self.plan.send_replace(Some(plan));
    }

    pub(super) fn start(self: &Arc<Self>) {
        *self.supervisor.lock() = Some(tokio::spawn(supervise(Arc::clone(self))));
    }

    /// Judges the rest of the timeline, which must be final, and closes the open windows.
    pub(super) async fn finish(&self) {
        self.plan.send_replace(None);
        let supervisor = self.supervisor.lock().take();
        futures::future::OptionFuture::from(supervisor).await;
    }

    pub fn status(&self, file: &RigFile) -> Vec<TriggerStatus> {
        let all = self.progress.lock();
        let statuses = file.trigger.iter().map(|(name, config)| {
            let Progress { fired, held_off, gaps, problem } =
                all.get(name).map(|progress| progress.lock().clone()).unwrap_or_default();
            let (captures, bytes, latest) = self.store().usage(name);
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

/// Gives each trigger a task of its own. With no triggers, this task never wakes.
async fn supervise(triggers: Arc<Triggers>) {
    let mut plans = triggers.plan.subscribe();
    let mut armed = BTreeMap::<Name, watch::Sender<Order>>::new();
    let mut earlier = Arc::<RigFile>::default();
    let mut keepers = JoinSet::new();
    loop {
        let Some(plan) = plans.borrow_and_update().clone() else { break };
        let file = &plan.file;
        while keepers.try_join_next().is_some() {}
        let has_changed = |name: &Name, _: &mut _| {
            file.trigger.get(name) != earlier.trigger.get(name)
                || !keeper::same_meaning(&file.trigger[name].when, file, &earlier)
        };
        for (name, orders) in armed.extract_if(.., has_changed) {
            orders.send_replace(Order::RetireAt(plan.from));
            triggers.progress.lock().remove(&name);
        }
        for name in file.trigger.keys() {
            if armed.contains_key(name) {
                continue;
            }
            let (sender, orders) = watch::channel(Order::Watch);
            let progress = Arc::default();
            armed.insert(name.clone(), sender);
            triggers.progress.lock().insert(name.clone(), Arc::clone(&progress));
            let triggers = Arc::clone(&triggers);
            keepers.spawn(keeper::run(triggers, plan.clone(), name.clone(), orders, progress));
        }
        earlier = plan.file;
        let _ = plans.changed().await;
    }
    keepers.join_all().await;
}
