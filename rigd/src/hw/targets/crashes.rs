//! The crashes of a target: on the timeline, in its status, and as a test answers for them.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::{Crash, FaultKind, Problem};
use rigd_frames::{Body, Name, TargetEvent, TargetEventKind};
use rigd_suite::executor::Crashed;
use rigd_timeline::Notes;
use tokio::sync::{mpsc, oneshot};

use crate::hw::artifacts::Artifact;
use crate::hw::debug::{CoreDump, Halt, explain};
use crate::hw::problem::problem;

/// Firmware that crashes at each start does so faster than its ELF can be read. Its later crashes
/// are left out while this many findings wait.
const WAITING: usize = 16;
const KEPT: usize = 64;

pub enum Finding {
    Crash {
        kind: FaultKind,
        /// The core's registers and stacks, if they could be read.
        halt: Option<Box<Halt>>,
        firmware: Option<Artifact>,
    },
    Reset,
    /// This is answered once all earlier findings are on the timeline.
    Flush(oneshot::Sender<()>),
}

#[derive(Default)]
struct Log {
    /// The latest crashes that no test has expected.
    unexpected: VecDeque<Numbered>,
    latest: Option<Numbered>,
    /// Whether the core was still in its latest crash when it was last seen.
    is_crashed: bool,
    /// During a test, the number that its first crash gets.
    test: Option<u64>,
    /// Whether the test that is under way is to keep a core dump.
    keeps_dumps: bool,
    /// The dump of the latest crash, if one was taken.
    dump: Option<Arc<CoreDump>>,
}

#[derive(Clone)]
struct Numbered {
    number: u64,
    crash: Crash,
}

impl Log {
    fn next_number(&self) -> u64 {
        self.latest.as_ref().map_or(0, |latest| latest.number + 1)
    }

    fn add(&mut self, crash: Crash) {
        let numbered = Numbered { number: self.next_number(), crash };
        if self.unexpected.len() == KEPT {
            self.unexpected.pop_front();
        }
        self.unexpected.push_back(numbered.clone());
        self.latest = Some(numbered);
    }

    /// The crashes from number `first` on, or else the one that the core is still in.
    fn counted_from(&self, first: u64) -> impl Iterator<Item = &Numbered> {
        let standing = self.latest.as_ref().filter(|_| self.is_crashed);
        let first = standing.map_or(first, |standing| first.min(standing.number));
        self.unexpected.iter().filter(move |numbered| numbered.number >= first)
    }
}

pub struct Crashes {
    log: Arc<Mutex<Log>>,
    findings: mpsc::Sender<Finding>,
}

impl Crashes {
    /// Reading an ELF takes long, so a task does that and not the target's thread.
    pub(super) fn start(target: Name, notes: Notes) -> Self {
        let (log, (findings, found)) = (Arc::default(), mpsc::channel(WAITING));
        tokio::spawn(record(target, notes, Arc::clone(&log), found));
        Self { log, findings }
    }

    pub(super) fn report(&self, finding: Finding) {
        self.log.lock().is_crashed = matches!(finding, Finding::Crash { .. });
        let _ = self.findings.try_send(finding);
    }

    pub(super) async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        let _ = self.findings.send(Finding::Flush(done)).await;
        let _ = flushed.await;
    }

    pub(super) fn is_crashed(&self) -> bool {
        self.log.lock().is_crashed
    }

    pub(super) fn set_recovered(&self) {
        self.log.lock().is_crashed = false;
    }

    pub fn problem(&self) -> Option<Problem> {
        let log = self.log.lock();
        let latest = log.latest.as_ref().filter(|_| log.is_crashed)?;
        // Firmware that has done its work and left is no problem of the bench's.
        if latest.crash.exit_code() == Some(0) {
            return None;
        }
        Some(problem(
            &latest.crash.summary,
            "debug_start shows its backtrace; then reset or flash it",
        ))
    }

    pub fn is_in_test(&self) -> bool {
        self.log.lock().test.is_some()
    }

    /// A crash that the last test expected is a surprise to this one, if the core is still in it.
    pub(super) fn begin_test(&self, keeps_dumps: bool) {
        let log = &mut *self.log.lock();
        log.keeps_dumps = keeps_dumps;
        log.unexpected = log.latest.iter().cloned().collect();
        log.test = Some(log.next_number());
    }

    pub(super) fn end_test(&self) {
        let log = &mut *self.log.lock();
        (log.test, log.keeps_dumps) = (None, false);
        log.dump.take_if(|_| !log.is_crashed);
    }

    pub(super) fn keeps_dumps(&self) -> bool {
        self.log.lock().keeps_dumps
    }

    /// Whether to dump a core that is in a crash, which `is_news` or has been seen before.
    pub(super) fn wants_dump(&self, is_news: bool) -> bool {
        let log = self.log.lock();
        log.keeps_dumps && (is_news || log.dump.is_none())
    }

    pub(super) fn keep_dump(&self, dump: Option<CoreDump>) {
        self.log.lock().dump = dump.map(Arc::new);
    }

    /// The dump of the latest crash, if a crash fails the test that is under way.
    pub(super) fn dump(&self) -> Option<Arc<CoreDump>> {
        let log = self.log.lock();
        log.counted_from(log.test?).next().and(log.dump.clone()).filter(|_| log.keeps_dumps)
    }

    /// The number from which crashes count for a call that begins now.
    pub fn first_to_count(&self) -> u64 {
        let log = self.log.lock();
        log.test.unwrap_or_else(|| log.next_number())
    }

    /// The oldest crash that counts. If the test `expects` it, it will not fail that test.
    pub fn oldest(&self, first: u64, expects: impl FnOnce(&Crash) -> bool) -> Option<Crash> {
        let mut log = self.log.lock();
        let Numbered { number, crash } = log.counted_from(first).next()?.clone();
        if log.test.is_some() && expects(&crash) {
            log.unexpected.retain(|other| other.number != number);
        }
        Some(crash)
    }

    pub(super) fn unexpected(&self) -> Vec<Crashed> {
        let log = self.log.lock();
        let Some(first) = log.test else { return Vec::new() };
        let unexpected = |Numbered { number, crash }: &Numbered| {
            let is_inherited = *number < first;
            let when =
                if is_inherited { ", before this test, and has not been reset since" } else { "" };
            Crashed { summary: format!("{}{when}", crash.summary), is_inherited, never_ran: false }
        };
        log.counted_from(first).map(unexpected).collect()
    }
}

async fn record(
    target: Name,
    notes: Notes,
    log: Arc<Mutex<Log>>,
    mut findings: mpsc::Receiver<Finding>,
) {
    while let Some(finding) = findings.recv().await {
        let (kind, summary) = match finding {
            Finding::Flush(done) => {
                let _ = done.send(());
                continue;
            }
            Finding::Reset => (
                TargetEventKind::Reset,
                format!(
                    "{target} was reset, and not through its probe: by its firmware, a watchdog, \
                     its reset pin or its supply"
                ),
            ),
            Finding::Crash { kind, halt, firmware } => {
                let crash = explain::crash(&target, kind, halt.as_deref(), firmware.as_ref()).await;
                let summary = crash.summary.clone();
                log.lock().add(crash);
                (TargetEventKind::Crash, summary)
            }
        };
        log::warn!(resource = &*target; "{summary}");
        notes.note(target.clone(), Body::Target(Box::new(TargetEvent { kind, summary }))).await;
    }
}
