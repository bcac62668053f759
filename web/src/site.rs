//! What all the pages of one server share.

use std::sync::atomic::{AtomicU64, Ordering};

use rigd_base::{ErrorType, Failure};
use rigd_client::ssh::Prompts;
use rigd_client::{Bench, environment};
use rigd_frames::Name;
use rigd_project::Project;
use serde::Deserialize;
use tokio::sync::watch;

use crate::log::LogFile;

/// What a page shows.
#[derive(Clone)]
pub enum Subject {
    Bench(Bench),
    /// A lab's leader, which has its benches, its queue and its runs.
    Lab(Bench),
    Log(LogFile),
}

pub struct Site {
    pub(crate) project: Project,
    /// A page shows this unless it names a bench.
    subject: Subject,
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
    pub fn new(project: Project, subject: Subject) -> Self {
        Self { project, subject, pages: AtomicU64::new(0), closing: watch::Sender::new(false) }
    }

    /// A page can name a bench of the lab, or else one that the user has registered, and never a host.
    pub(crate) fn subject(&self, choice: Choice) -> Result<Subject, Failure> {
        let Some(name) = choice.bench else { return Ok(self.subject.clone()) };
        if let Subject::Bench(bench) | Subject::Lab(bench) = &self.subject
            && let Some(lab) = bench.connector().lab()
        {
            return Ok(Subject::Bench(lab.bench(name)));
        }
        let registered =
            environment::registry().load()?.by_name.remove(&name).ok_or_else(|| {
                let summary = format!("no bench is registered as `{name}`");
                Failure::new(
                    ErrorType::UnknownResource,
                    summary,
                    "`hilctl rigs list` shows the names",
                )
            })?;
        Ok(Subject::Bench(Bench::at(registered.endpoint, Prompts::Forbidden)))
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
