//! How far a long call has come.
//!
//! A front end that can show progress wraps the call in [`watched`], and whatever does the work
//! takes [`Reporter::current`]. Nothing in between needs to know.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// What is being done, such as "erasing".
    pub stage: String,
    /// Units of work, over all stages.
    pub done: u64,
    pub total: Option<u64>,
}

tokio::task_local! {
    static REPORTER: Reporter;
}

/// It can be used on any thread, and never waits: a slow watcher gets only the latest report.
#[derive(Clone, Debug, Default)]
pub struct Reporter(Option<watch::Sender<Progress>>);

impl Reporter {
    /// The progress of the call that this task is running.
    pub fn current() -> Self {
        REPORTER.try_with(Clone::clone).unwrap_or_default()
    }

    /// Makes this the reporter of `work`, which is a part of the call that runs on another thread.
    pub(crate) fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        REPORTER.scope(self, work)
    }

    pub const fn is_watched(&self) -> bool {
        self.0.is_some()
    }

    pub fn report(&self, progress: Progress) {
        if let Some(sender) = &self.0 {
            sender.send_replace(progress);
        }
    }
}

/// Runs `call`, and has `show` pass its reports on, ten a second at most.
pub async fn watched<T, Shown: Future<Output = ()>>(
    call: impl Future<Output = T>,
    mut show: impl FnMut(Progress) -> Shown,
) -> T {
    let (sender, mut reports) = watch::channel(Progress::default());
    let showing = async {
        while reports.changed().await.is_ok() {
            let latest = reports.borrow_and_update().clone();
            show(latest).await;
            tokio::time::sleep(PAUSE).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        never = showing => never,
        outcome = REPORTER.scope(Reporter(Some(sender)), call) => outcome,
    }
}
