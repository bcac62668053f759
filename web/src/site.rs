//! What all the pages of one server share.

use std::sync::atomic::{AtomicU64, Ordering};

use rigd_base::Failure;
use rigd_client::{Bench, environment};
use rigd_frames::Name;
use rigd_project::Project;
use serde::Deserialize;
use tokio::sync::watch;

type Benches = dyn Fn(Option<Name>) -> Result<Bench, Failure> + Send + Sync;

pub struct Site {
    pub(crate) project: Project,
    benches: Box<Benches>,
    pages: AtomicU64,
    /// Each page holds a receiver until it has given its lease back.
    pub(crate) closing: watch::Sender<bool>,
}

/// The query of a request, which may name a bench.
#[derive(Deserialize)]
pub struct Choice {
    bench: Option<Name>,
}

impl Site {
    /// `benches` gives the bench of a name from `list_rigs`, or with none the command's own.
    pub fn new(project: Project, benches: Box<Benches>) -> Self {
        Self { project, benches, pages: AtomicU64::new(0), closing: watch::Sender::new(false) }
    }

    pub(crate) fn bench(&self, choice: Choice) -> Result<Bench, Failure> {
        (self.benches)(choice.bench)
    }

    /// Gives a name by which one page can tell its own lease from another page's.
    pub(crate) fn next_holder(&self) -> String {
        let number = self.pages.fetch_add(1, Ordering::Relaxed) + 1;
        environment::lease_holder(&format!("hilctl ui, page {number}"))
    }

    pub(crate) async fn close(&self) {
        self.closing.send_replace(true);
        self.closing.closed().await;
    }
}
