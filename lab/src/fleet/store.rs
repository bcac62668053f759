//! The lab's state, kept in step with the journal. A change counts once the journal has it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::runs::RunId;
use rigd_base::{ErrorType, Failure};
use rigd_history::{History, as_of, now};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use super::files::{Files, unavailable};
use super::job::Job;
use super::journal::{Journal, snapshot_name};
use super::state::{Change, Entry, State};

/// The entries that are waiting share one record, and so one sync of the disks.
const ENTRIES_IN_RECORD: usize = 64;
/// The history is pruned at this size, as a bench's is by default.
const HISTORY_BYTES: u64 = 1 << 30;
/// A snapshot is taken once the journal is as long as the last one, and at least this long. So
/// snapshots cost a fixed share of the writing, and a new leader reads at most twice the state.
const LEAST_JOURNAL_BYTES: u64 = 64 << 10;

#[derive(Serialize, Deserialize)]
struct Record {
    /// The leader's time, in seconds since the Unix epoch.
    at: f64,
    entries: Vec<Entry>,
}

type Commit = (Entry, oneshot::Sender<Result<Value, Failure>>);

pub struct Store {
    pub state: Mutex<State>,
    /// It is a view, which each leader makes anew.
    history: Arc<History>,
    folder: TempDir,
    commits: mpsc::UnboundedSender<Commit>,
    watchers: Mutex<HashMap<RunId, watch::Sender<()>>>,
}

pub struct Writer {
    store: Arc<Store>,
    journal: Journal,
    files: Files,
    commits: mpsc::UnboundedReceiver<Commit>,
    /// The bytes that the latest snapshot has, and the records since then.
    snapshot_bytes: u64,
    journal_bytes: u64,
}

fn damaged(cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        ErrorType::HistoryFailed,
        format!("cannot rebuild the lab's history: {cause}"),
        "this node's disk is full or failing, or a later riglab wrote the journal",
    )
}

/// A run has flattened parts with floats, which only a `Value` can be read into.
fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(json).and_then(serde_json::from_value).map_err(damaged)
}

/// A snapshot is the state as a line of JSON, and then the database. This writes the database to
/// `path`, and returns the state and the snapshot's size.
async fn restore(files: &Files, position: u64, path: &Path) -> Result<(State, u64), Failure> {
    let mut snapshot = files.reader(&snapshot_name(position)).await?;
    let mut line = Vec::new();
    snapshot.read_until(b'\n', &mut line).await.map_err(unavailable)?;
    let mut file = tokio::fs::File::create(path).await.map_err(damaged)?;
    let bytes = tokio::io::copy(&mut snapshot, &mut file).await.map_err(damaged)?;
    file.sync_all().await.map_err(damaged)?;
    Ok((parse(&line)?, bytes + line.len() as u64))
}

impl Store {
    /// Rebuilds the state under `folder`, and takes the journal from any earlier leader.
    pub async fn open(
        journal: Journal,
        files: Files,
        folder: PathBuf,
    ) -> Result<(Arc<Self>, Writer), Failure> {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).map_err(damaged)?;
        let folder = tempfile::tempdir_in(folder).map_err(damaged)?;
        let path = folder.path().join("history.db");
        let (state, snapshot_bytes) = match journal.position {
            0 => Default::default(),
            position => restore(&files, position, &path).await?,
        };
        let history = Arc::new(History::at(path, |_| {}));
        history.number_runs_from(RunId(1));
        history.set_max_bytes(HISTORY_BYTES);
        let (sender, commits) = mpsc::unbounded_channel();
        let (state, watchers) = (Mutex::new(state), Mutex::default());
        let store = Arc::new(Self { state, history, folder, commits: sender, watchers });
        let mut writer = Writer {
            store: store.clone(),
            journal,
            files,
            commits,
            snapshot_bytes,
            journal_bytes: 0,
        };
        let replay = writer.journal.replay(|json| {
            writer.journal_bytes += json.len() as u64;
            store.apply(parse(json)?).map(drop)
        });
        replay.await?;
        writer.write(Vec::new()).await?;
        Ok((store, writer))
    }

    /// Gives what each entry has come to. It fails if this node's view could not be written, since
    /// that would no longer be the journal's.
    fn apply(
        &self,
        Record { at, entries }: Record,
    ) -> Result<Vec<Result<Value, Failure>>, Failure> {
        let apply = |entry| {
            let run = if let Entry::Changed { run, .. } = &entry { Some(*run) } else { None };
            let outcome = as_of(at, || self.state.lock().apply(&self.history, entry));
            // Dropping the sender wakes those who watch.
            drop(run.map(|run| self.watchers.lock().remove(&run)));
            match outcome {
                Err(failure) if failure.error_type == ErrorType::HistoryFailed => Err(failure),
                outcome => Ok(outcome),
            }
        };
        entries.into_iter().map(apply).collect()
    }

    /// The entry is committed even if this future is dropped.
    pub async fn commit(&self, entry: Entry) -> Result<Value, Failure> {
        let (sender, outcome) = oneshot::channel();
        let _ = self.commits.send((entry, sender));
        outcome.await.map_err(|_| unavailable("this node no longer leads"))?
    }

    pub async fn change(&self, run: RunId, change: Change) -> Result<(), Failure> {
        self.commit(Entry::Changed { run, change: Box::new(change) }).await.map(drop)
    }

    /// Gives `None` once the run is over.
    pub fn job<T>(&self, run: RunId, look: impl FnOnce(&Job) -> T) -> Option<T> {
        self.state.lock().jobs.get(&run).map(look)
    }

    /// Ends at the first change of a job after this call, or at once if its run is over.
    pub fn next_change(&self, run: RunId) -> impl Future<Output = ()> + Send + use<> {
        let watched = self.job(run, |_| ());
        let watcher = watched.map(|()| self.watchers.lock().entry(run).or_default().subscribe());
        async move {
            if let Some(mut watcher) = watcher {
                let _ = watcher.changed().await;
            }
        }
    }

    /// Asks the history on a thread of its own, so that a long search holds up no placement.
    pub async fn ask<T: Send + 'static>(
        &self,
        query: impl FnOnce(&History) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let history = self.history.clone();
        tokio::task::spawn_blocking(move || query(&history)).await.map_err(damaged)?
    }
}

impl Writer {
    /// Commits entries until the journal fails, or another leader has written to it.
    pub async fn run(mut self) -> Result<(), Failure> {
        let (mut commits, mut uploads) = (Vec::new(), JoinSet::new());
        while self.commits.recv_many(&mut commits, ENTRIES_IN_RECORD).await > 0 {
            let (entries, senders): (_, Vec<_>) = commits.drain(..).unzip();
            for (outcome, sender) in self.write(entries).await?.into_iter().zip(senders) {
                let _ = sender.send(outcome);
            }
            if let Some(Ok(Err(failure))) = uploads.try_join_next() {
                log::warn!("the journal was not shortened: {failure}");
            }
            if self.journal_bytes > self.snapshot_bytes.max(LEAST_JOURNAL_BYTES)
                && uploads.is_empty()
            {
                uploads.spawn(self.snapshot().await?);
            }
        }
        Ok(())
    }

    async fn write(&mut self, entries: Vec<Entry>) -> Result<Vec<Result<Value, Failure>>, Failure> {
        let record = Record { at: now(), entries };
        let json = serde_json::to_vec(&record).expect("entries have only string keys");
        self.journal_bytes += json.len() as u64;
        self.journal.append(json).await?;
        self.store.apply(record)
    }

    /// Copies the state, and returns the work of putting that in place of the journal so far.
    async fn snapshot(
        &mut self,
    ) -> Result<impl Future<Output = Result<(), Failure>> + Send + use<>, Failure> {
        let path = self.store.folder.path().join("snapshot.db");
        let mut line =
            serde_json::to_vec(&*self.store.state.lock()).expect("it has only string keys");
        line.push(b'\n');
        let copy = path.clone();
        self.store.ask(move |history| history.copy_to(&copy)).await?;
        let database = tokio::fs::File::open(&path).await.map_err(damaged)?;
        let size = database.metadata().await.map_err(damaged)?.len();
        fs::remove_file(&path).map_err(damaged)?;
        (self.snapshot_bytes, self.journal_bytes) = (size + line.len() as u64, 0);
        let (files, shortening) = (self.files.clone(), self.journal.shortening());
        let position = self.journal.position;
        Ok(async move {
            files.write(&snapshot_name(position), None, line.as_slice().chain(database)).await?;
            shortening.await?;
            log::info!("a snapshot has replaced the journal up to record {position}");
            Ok(())
        })
    }
}
