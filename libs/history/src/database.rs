//! Opening the database, and bringing its schema up to date.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rigd_api::runs::{Run, RunId};
use rigd_base::{ErrorType, Failure};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::columns::{DbResult, Error, signed};
use crate::ending;

/// The schema's version is the number of these that have been applied. None is ever edited.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
/// Only a program other than rigd can keep the database busy.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// This locks other programs out, and so need not map a file into memory. A write to such a mapping
/// on a stalled disk holds a lock of the whole process, which stops every thread that maps or forks.
const VFS: &str = "unix-excl";
const IDLE_READERS: usize = 2;
/// SQLite takes a file that is shorter than its header for a new database, and deletes its log.
const HEADER_BYTES: u64 = 100;
const DAMAGED: &str = "it is damaged: stop rigd, then restore it from a backup, or move it and its -wal \
                       file away to begin an empty history. Capture does not depend on it";

/// What has just been committed.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    Change,
    Finished(&'a Run),
}

pub struct History {
    path: PathBuf,
    writer: Mutex<Option<Connection>>,
    /// The inode of the file, once the writer has opened it.
    opened: OnceLock<u64>,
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
            opened: OnceLock::new(),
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

    /// Makes this a scratch database, before its first use. Its ids begin at `first`, so that its runs
    /// can be told from those of another, and it need not outlast a loss of power. If it is a copy,
    /// its runs that are not over go on.
    pub fn number_runs_from(&self, first: RunId) {
        let _ = self.first_run.set(first);
    }

    pub(crate) fn max_bytes(&self) -> u64 {
        self.max_bytes.load(Ordering::Relaxed)
    }

    pub(crate) fn announce(&self, news: News<'_>) {
        (self.listener)(news);
    }

    /// Lets other programs at the file until its next use, unless a run is not over.
    pub fn release(&self) {
        let mut writer = self.writer.lock();
        writer.take_if(|db| ending::are_all_over(db).unwrap_or(false));
        drop(std::mem::take(&mut *self.readers.lock()));
    }

    /// Writes the database as it is now to a new file.
    pub fn copy_to(&self, path: &Path) -> Result<(), Failure> {
        let copy = || -> DbResult<usize> {
            Ok(self.writer()?.execute("VACUUM INTO ?", [path.to_string_lossy()])?)
        };
        copy().map(drop).map_err(|error| self.explain(error))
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
        if self.opened.get().is_none() {
            drop(self.writer().map_err(|error| self.explain(error))?);
        }
        self.check_file()?;
        let idle = self.readers.lock().pop();
        idle.map_or_else(|| self.connect(), Ok).map_err(|error| self.explain(error))
    }

    fn put_back(&self, reader: Connection) {
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(reader);
        }
    }

    /// All of `change` is committed, or none of it. What is committed outlasts a loss of power.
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

    fn writer(&self) -> DbResult<MappedMutexGuard<'_, Connection>> {
        let mut slot = self.writer.lock();
        if slot.is_some() {
            self.check_file()?;
        }
        let connection = slot.take().map_or_else(|| self.open(), Ok)?;
        Ok(MutexGuard::map(slot, |slot| slot.insert(connection)))
    }

    /// Returns the file's inode. SQLite would go on writing to a file that is gone, and would begin an
    /// empty history in one that was emptied.
    fn check_file(&self) -> Result<u64, Failure> {
        let damage = match fs::metadata(&self.path) {
            Ok(file) if file.len() < HEADER_BYTES => "it has been emptied",
            Ok(file) if self.opened.get().is_none_or(|&inode| inode == file.ino()) => {
                return Ok(file.ino());
            }
            Ok(_) => "it was replaced while rigd was running",
            Err(error) if error.kind() == ErrorKind::NotFound => "it has been deleted",
            Err(error) => return Err(self.failure(&error, "check the disk and the folder's owner")),
        };
        Err(self.failure(&damage, DAMAGED))
    }

    /// The file gets its name only once it has its schema, so one without it is known to be damaged.
    fn create(&self) -> DbResult<()> {
        let draft = self.path.with_added_extension("new");
        let _ = fs::remove_file(&draft);
        let mut connection = Connection::open(&draft)?;
        connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL")?;
        migrate(&mut connection, MIGRATIONS)?;
        if let Some(RunId(first)) = self.first_run.get() {
            connection.execute("INSERT INTO sqlite_sequence VALUES ('runs', ? - 1)", [first])?;
        }
        drop(connection);
        let name_it = || -> io::Result<()> {
            fs::rename(&draft, &self.path)?;
            self.path.parent().map_or(Ok(()), |folder| File::open(folder.join("."))?.sync_all())
        };
        Ok(name_it().map_err(|error| self.failure(&error, "the disk is full or failing"))?)
    }

    fn connect(&self) -> DbResult<Connection> {
        let connection = Connection::open_with_flags_and_vfs(
            &self.path,
            OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE,
            VFS,
        )?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA cache_size = -1024;
             PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608",
        )?;
        let synchronous = if self.first_run.get().is_some() { "OFF" } else { "FULL" };
        connection.pragma_update(None, "synchronous", synchronous)?;
        Ok(connection)
    }

    fn open(&self) -> DbResult<Connection> {
        // A log without its database is what is left of a history, and no place to begin one.
        let log = fs::metadata(format!("{}-wal", self.path.display()));
        if matches!(self.path.try_exists(), Ok(false)) && !log.is_ok_and(|log| log.len() > 0) {
            self.create()?;
        }
        let inode = self.check_file()?;
        let mut connection = self.connect()?;
        if version_of(&connection)? == 0 {
            return Err(self.failure(&"it has been emptied", DAMAGED).into());
        }
        migrate(&mut connection, MIGRATIONS)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        if self.opened.get().is_some() {
            return Ok(connection);
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let is_scratch = self.first_run.get().is_some();
        let interrupted =
            if is_scratch { Vec::new() } else { ending::interrupt_all(&transaction)? };
        transaction.commit()?;
        let _ = self.opened.set(inode);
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
            Some(ErrorCode::DatabaseBusy) => "another program has it open; close that one",
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
                "rigd may not write to it or to the state folder; check their owner"
            }
            Some(ErrorCode::SystemIoFailure) => "the disk is full or failing; see the kernel's log",
            _ => DAMAGED,
        };
        self.failure(&error, cause)
    }

    fn failure(&self, problem: &dyn Display, cause: &str) -> Failure {
        let summary = format!("cannot use the history {}: {problem}", self.path.display());
        Failure::new(ErrorType::HistoryFailed, summary, cause)
    }
}

fn version_of(connection: &Connection) -> DbResult<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

fn migrate(connection: &mut Connection, migrations: &[&str]) -> DbResult<()> {
    let version = version_of(connection)?;
    let Some(due) = migrations.get(version as usize..) else {
        let known = migrations.len();
        return Err(Failure::new(
            ErrorType::HistoryFailed,
            format!("the history has schema version {version}, and this rigd knows up to {known}"),
            "a later rigd wrote it, and it was left as it is: upgrade rigd, or use another --state",
        )
        .into());
    };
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
