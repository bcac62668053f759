//! Opening the database, and bringing its schema up to date.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rigd_api::runs::{Run, RunId};
use rigd_base::{ErrorType, Failure};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::columns::{DbResult, Error, signed};
use crate::ending;

/// The schema's version is the number of these that have been applied. None is ever edited.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
/// Only a program other than rigd can keep the database busy.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const IDLE_READERS: usize = 2;

/// What has just been committed.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    Change,
    Finished(&'a Run),
}

pub struct History {
    path: PathBuf,
    writer: Mutex<Option<Connection>>,
    is_open: AtomicBool,
    /// Readers have connections of their own, so that a long search holds up no run.
    readers: Mutex<Vec<Connection>>,
    max_bytes: AtomicU64,
    first_run: OnceLock<RunId>,
    listener: Box<dyn Fn(News<'_>) + Send + Sync>,
}

impl History {
    /// Nothing is opened before the first use. That marks the runs that were not over as
    /// interrupted, so a file must have only one `History` at a time.
    pub fn at(path: PathBuf, listener: impl Fn(News<'_>) + Send + Sync + 'static) -> Self {
        Self {
            path,
            writer: Mutex::new(None),
            is_open: AtomicBool::new(false),
            readers: Mutex::new(Vec::new()),
            max_bytes: AtomicU64::new(u64::MAX),
            first_run: OnceLock::new(),
            listener: Box::new(listener),
        }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn set_max_bytes(&self, bytes: u64) {
        self.max_bytes.store(bytes, Ordering::Relaxed);
    }

    /// Sets the first id of a new database, before its first use, so that its runs can be told
    /// from those of another.
    pub fn number_runs_from(&self, first: RunId) {
        let _ = self.first_run.set(first);
    }

    pub(crate) fn max_bytes(&self) -> u64 {
        self.max_bytes.load(Ordering::Relaxed)
    }

    pub(crate) fn announce(&self, news: News<'_>) {
        (self.listener)(news);
    }

    /// `look` sees the database as it was at one moment.
    pub(crate) fn read<T>(
        &self,
        look: impl FnOnce(&Connection) -> DbResult<T>,
    ) -> Result<T, Failure> {
        let mut connection = self.reader()?;
        let outcome = connection.transaction().map_err(Error::from).and_then(|db| look(&db));
        self.put_back(connection);
        outcome.map_err(|error| self.explain(error))
    }

    fn reader(&self) -> Result<Connection, Failure> {
        if !self.is_open.load(Ordering::Acquire) {
            drop(self.writer().map_err(|error| self.explain(error))?);
        }
        let idle = self.readers.lock().pop();
        idle.map_or_else(|| self.connect(), Ok).map_err(|error| self.explain(error))
    }

    fn put_back(&self, reader: Connection) {
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(reader);
        }
    }

    /// All of `change` is committed, or none of it.
    pub(crate) fn write<T>(
        &self,
        change: impl FnOnce(&Connection) -> DbResult<T>,
    ) -> Result<T, Failure> {
        let attempt = || {
            let mut connection = self.writer()?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = change(&transaction)?;
            transaction.commit()?;
            Ok(value)
        };
        let value = attempt().map_err(|error| self.explain(error))?;
        self.announce(News::Change);
        Ok(value)
    }

    /// Writes as [`Self::write`] does, so that this change and all before it outlast a loss of power.
    pub(crate) fn write_synced<T>(
        &self,
        change: impl FnOnce(&Connection) -> DbResult<T>,
    ) -> Result<T, Failure> {
        let value = self.write(change)?;
        if let Ok(connection) = self.writer() {
            // It is committed either way, and SQLite tries again by itself.
            let _ = connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
        }
        Ok(value)
    }

    fn writer(&self) -> DbResult<MappedMutexGuard<'_, Connection>> {
        let mut slot = self.writer.lock();
        let connection = slot.take().map_or_else(|| self.open(), Ok)?;
        self.is_open.store(true, Ordering::Release);
        Ok(MutexGuard::map(slot, |slot| slot.insert(connection)))
    }

    fn connect(&self) -> DbResult<Connection> {
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1024;
             PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608",
        )?;
        Ok(connection)
    }

    fn open(&self) -> DbResult<Connection> {
        let mut connection = self.connect()?;
        migrate(&mut connection, MIGRATIONS)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some(RunId(first)) = self.first_run.get() {
            transaction.execute("INSERT INTO sqlite_sequence VALUES ('runs', ? - 1)", [first])?;
        }
        let interrupted = ending::interrupt_all(&transaction)?;
        transaction.commit()?;
        interrupted.iter().for_each(|run| self.announce(News::Finished(run)));
        Ok(connection)
    }

    fn explain(&self, error: Error) -> Failure {
        let error = match error {
            Error::Refused(failure) => return failure,
            Error::Database(error) => error,
        };
        let cause = match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => "the disk that holds the state folder is full",
            Some(ErrorCode::DatabaseBusy) => "another program is writing to it; close that one",
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
                "rigd may not write to it or to the state folder; check their owner"
            }
            Some(ErrorCode::SystemIoFailure) => "the disk is full or failing; see the kernel's log",
            _ => {
                "it is damaged: stop rigd, then restore it from a backup, or move it and its -wal \
                 file away to begin an empty history. Capture does not depend on it"
            }
        };
        let summary = format!("cannot use the history {}: {error}", self.path.display());
        Failure::new(ErrorType::HistoryFailed, summary, cause)
    }
}

fn migrate(connection: &mut Connection, migrations: &[&str]) -> DbResult<()> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(due) = migrations.get(version as usize..) else {
        let known = migrations.len();
        return Err(Failure::new(
            ErrorType::HistoryFailed,
            format!("the history has schema version {version}, and this rigd knows up to {known}"),
            "a later rigd wrote it, and it was left as it is: upgrade rigd, or use another --state",
        )
        .into());
    };
    connection.pragma_update(None, "journal_mode", "WAL")?;
    if !due.is_empty() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        due.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", signed(migrations.len()))?;
        transaction.commit()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migrations_are_applied_once_and_all_or_none() {
        let mut connection = Connection::open_in_memory().unwrap();
        let [first, second] =
            ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "UPDATE t SET a = a + 1"];
        let mut after = |migrations: &[&str]| {
            let is_ok = migrate(&mut connection, migrations).is_ok();
            (is_ok, connection.query_row("SELECT a FROM t", [], |row| row.get(0)).unwrap())
        };
        assert_eq!(after(&[first]), (true, 1));
        assert_eq!(after(&[first, second, "nonsense"]), (false, 1));
        assert_eq!(after(&[first, second]), (true, 2));
        assert_eq!(after(&[first, second]), (true, 2));
        assert_eq!(after(&[first]), (false, 2));
    }
}
