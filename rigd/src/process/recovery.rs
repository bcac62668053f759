//! Reaching the safe state after a crash.
//!
//! By then the rig file may have been edited, and no longer name what was being driven. So there
//! are copies of it while a daemon runs, which a crash leaves behind. One is in the state folder.
//! That disk may be full, read-only or stalled, so the other is in a folder that is usually in memory.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use futures::future::join_all;
use nix::unistd::geteuid;
use rigd_api::stream::OPENING;
use rigd_base::file::{AtomicFile, decode_text};
use rigd_rigfile::{DEMO, RigFile};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, oneshot};

use crate::control::safe_state;
use crate::control::stop::StopFile;
use crate::hw::{Hardware, StateFolder, off_thread};
use crate::process::cli::Options;

const COPY: &str = "rig-in-force.toml";
const STOP: &str = "stopped";
/// The daemon holds the lock of this file of the state folder.
const LEDGER: &str = "ledger";
/// A disk that has not answered by then is done without.
const DISK_TIMEOUT: Duration = Duration::from_secs(2);
/// A daemon that has not greeted us by then cannot be left to make the rig safe.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// There is nothing to fall back on after the rig file itself.
const RIG_FILE_TIMEOUT: Duration = Duration::from_secs(20);

/// Where a copy is kept.
struct Place {
    path: PathBuf,
    /// The first line of the copy. It tells whose it is, where daemons of several state folders
    /// might have left one.
    heading: String,
    /// Changes of the copy take turns by this, so that one which has stalled overwrites no later one.
    turn: &'static Mutex<()>,
}

impl Place {
    /// The places, with the one that is likelier to be up to date first.
    fn all(options: &Options, state: &Path) -> Vec<Self> {
        static TURNS: [Mutex<()>; 2] = [Mutex::const_new(()), Mutex::const_new(())];
        let in_state = Self { path: state.join(COPY), heading: String::new(), turn: &TURNS[0] };
        if options.private {
            return vec![in_state];
        }
        let path = in_memory(options, COPY);
        let state = std::path::absolute(state).unwrap_or_else(|_| state.to_owned());
        let state = PathBuf::from_iter(state.components()).display().to_string();
        let heading = format!("# In force on the state folder {}\n", state.escape_debug());
        vec![Self { path, heading, turn: &TURNS[1] }, in_state]
    }

    async fn read(self) -> Option<String> {
        let text = within(DISK_TIMEOUT, move || {
            let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
            // The copy names programs, and anybody can put a file in a folder such as /tmp.
            let is_ours = file.metadata()?.uid() == geteuid().as_raw();
            if is_ours || fs::metadata(self.path.with_file_name("."))?.mode() & 0o002 == 0 {
                file.read_to_end(&mut bytes)?;
            }
            Ok(decode_text(&bytes).text.strip_prefix(&self.heading).map(str::to_owned))
        });
        text.await.ok()?.filter(|text| !text.trim().is_empty())
    }

    /// Writes the copy, or with no `text` removes it. If that takes too long, it goes on unawaited.
    async fn replace(self, text: Option<String>) -> io::Result<()> {
        let replacing = tokio::spawn(async move {
            let _turn = self.turn.lock().await;
            within(Duration::MAX, move || {
                let written = text.map(|text| {
                    let copy = AtomicFile::create(&self.path)?.with_mode(0o640);
                    copy.file().write_all((self.heading + &text).as_bytes())?;
                    copy.commit()
                });
                // An older copy would be taken for the one in force.
                if !matches!(written, Some(Ok(()))) {
                    let _ = fs::remove_file(&self.path);
                }
                written.unwrap_or(Ok(()))
            })
            .await
        });
        tokio::time::timeout(DISK_TIMEOUT, replacing).await??
    }
}

fn in_memory(options: &Options, name: &str) -> PathBuf {
    match &options.runtime {
        Some(folder) => folder.join(name),
        None => options.socket.with_added_extension(name),
    }
}

/// A stop is kept in the same two places. That of a private rig ends with the rig.
pub fn stop_files(options: &Options, state: &Path) -> Vec<StopFile> {
    if options.private {
        return Vec::new();
    }
    vec![
        StopFile { path: in_memory(options, STOP), is_synced: false },
        StopFile { path: state.join(STOP), is_synced: true },
    ]
}

/// Locks the state folder for a daemon that is starting. If its disk holds the start up or makes it
/// fail, the outputs of `file` are made safe without it.
pub async fn lock_state_folder(path: &Path, file: &RigFile) -> anyhow::Result<StateFolder> {
    let folder = path.to_owned();
    let mut locking = std::pin::pin!(off_thread(move || StateFolder::lock(&folder)));
    let is_of_the_disk = |error: &anyhow::Error| {
        use ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        matches!(kind, Some(QuotaExceeded | ReadOnlyFilesystem | StorageFull))
    };
    let failure = match tokio::time::timeout(DISK_TIMEOUT, &mut locking).await {
        Ok(Err(error)) if is_of_the_disk(&error) => Some(error),
        Ok(locked) => return locked,
        Err(_) => {
            log::error!("the disk of {} has stalled; rigd starts once it answers", path.display());
            None
        }
    };
    if let Err(failure) = safe_state::apply_alone(std::slice::from_ref(file)).await {
        log::error!("{failure}");
    }
    match failure {
        Some(error) => Err(error),
        None => locking.await,
    }
}

/// Does `work` on a thread of its own, which is left behind if it takes longer than `limit`.
async fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (done, outcome) = oneshot::channel();
    std::thread::Builder::new().name("recovery".into()).spawn(move || drop(done.send(work())))?;
    tokio::time::timeout(limit, outcome).await?.map_err(io::Error::other)?
}

/// Puts the outputs in their safe state, unless a daemon that answers runs on the state folder. This
/// writes nothing.
pub async fn apply_safe_state(options: &Options) -> anyhow::Result<()> {
    let path = options.rig.as_deref().expect("the option requires it");
    let state = options.state_folder().ok();
    let mut text = None;
    for place in state.iter().flat_map(|state| Place::all(options, state)) {
        if text.is_none() {
            text = place.read().await;
        }
    }
    let text = match text {
        Some(text) => text,
        None if path.as_os_str() == DEMO => return Ok(()),
        None => match read_rig_file(path).await {
            Err(error) if options.rig_optional && error.kind() == ErrorKind::NotFound => {
                return Ok(());
            }
            read => read.with_context(|| {
                format!("the rig may not be safe: cannot read the rig file {}", path.display())
            })?,
        },
    };
    let (outputs, mistakes) = RigFile::parse_outputs(&text, path);
    let _lock = match &state {
        Some(state) => lock_if_possible(state, &options.socket).await?,
        None => None,
    };
    safe_state::apply_alone(&outputs).await?;
    match mistakes {
        Some(mistakes) => bail!("the rig may not be safe, since outputs were left out: {mistakes}"),
        None => Ok(()),
    }
}

/// The usual limit on a rig file's size is no reason to leave an output on.
async fn read_rig_file(path: &Path) -> io::Result<String> {
    let path = path.to_owned();
    within(RIG_FILE_TIMEOUT, move || Ok(decode_text(&fs::read(path)?).text.into())).await
}

/// A daemon that was killed keeps the lock while one of its threads is stuck on the disk. So only one
/// that also answers on `socket` counts as running.
async fn lock_if_possible(state: &Path, socket: &Path) -> anyhow::Result<Option<File>> {
    let ledger = state.join(LEDGER);
    let locking = within(DISK_TIMEOUT, move || {
        let file = File::open(ledger)?;
        Ok(file.try_lock().map(|()| file))
    });
    match locking.await {
        Ok(Err(TryLockError::WouldBlock)) if answers(socket).await => bail!(
            "another rigd is using the state folder {}; `hilctl stop` makes its rig safe",
            state.display()
        ),
        locked => Ok(locked.ok().and_then(Result::ok)),
    }
}

async fn answers(socket: &Path) -> bool {
    let asking = async {
        let mut connection = UnixStream::connect(socket).await?;
        connection.write_all(&[OPENING]).await?;
        connection.read_u8().await
    };
    matches!(tokio::time::timeout(ANSWER_TIMEOUT, asking).await, Ok(Ok(_)))
}

/// A rig that has no outputs needs no copy.
pub async fn keep_copy(options: &Options, hw: &Hardware, state: &Path) {
    let setup = hw.setup();
    let text = (!setup.devices.is_empty()).then(|| setup.file.text.0.to_string());
    let replace = |place: Place| {
        let (path, text) = (place.path.clone(), text.clone());
        async move { place.replace(text).await.map_err(|error| format!("{}: {error}", path.display())) }
    };
    let outcomes = join_all(Place::all(options, state).into_iter().map(replace)).await;
    let problems = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.clone().err()));
    if problems.len() == outcomes.len() {
        log::error!(
            "cannot keep a copy of the rig file ({}); after a crash, --safe-state goes by the \
             file as it is then",
            problems.join("; ")
        );
    }
}

pub async fn remove_copy(options: &Options, state: &Path) {
    join_all(Place::all(options, state).into_iter().map(|place| place.replace(None))).await;
}
