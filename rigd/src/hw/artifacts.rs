//! Uploaded firmware, CAN logs and files of suites, kept in the state folder under its SHA-256.
//!
//! `ID.FORMAT`, such as `ID.elf` or `ID.blf`, is a file that has passed its checks, `ID.name` is what
//! it was called, and `ID.part` is the start of one that is still coming.

mod logs;
mod receiving;
mod room;

use std::collections::HashMap;
use std::convert::identity;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::SystemTime;
use std::{fs, io};

use parking_lot::Mutex;
use rigd_api::ops::ArtifactId;
use rigd_base::text::printable;
use rigd_base::work::{checkpoint_before, stoppable};
use rigd_base::{ErrorType, Failure};
use rigd_firmware::{Format, Image, Problem};
use rigd_logfiles::Format as LogFormat;
use rigd_timeline::Disk;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

const NAME: &str = "name";
const PART: &str = "part";
/// The extension of a file of a suite. What is in it is checked by the run that uses it.
const DOCUMENT: &str = "text";

/// Finding a file notes the time of its use, and so writes to the disk.
static LOOKUPS: Semaphore = Semaphore::const_new(2);

pub struct Artifacts {
    folder: PathBuf,
    disk: Arc<Disk>,
    /// This is held while a file is found or evicted, so that none goes between being found and pinned.
    pins: Mutex<HashMap<ArtifactId, Weak<()>>>,
}

/// A stored file. It is not evicted while this or a clone of it lives.
#[derive(Clone, Debug)]
pub struct Stored<F = &'static str> {
    pub id: ArtifactId,
    /// The name under which it was last uploaded, made safe to show.
    pub name: String,
    pub format: F,
    pub size: u64,
    /// The path ends in the format's usual extension, by which flashers go.
    pub path: PathBuf,
    _pin: Arc<()>,
}

pub type Artifact = Stored<Format>;
pub type Log = Stored<LogFormat>;

impl Artifacts {
    /// The folder is made by the first upload.
    pub fn in_folder(folder: PathBuf, disk: Arc<Disk>) -> Arc<Self> {
        Arc::new(Self { folder, disk, pins: Mutex::default() })
    }

    /// The firmware with this id.
    pub async fn get(self: &Arc<Self>, id: ArtifactId) -> Result<Artifact, Failure> {
        let store = Arc::clone(self);
        self.disk.run(&LOOKUPS, move || store.find_firmware(id)).await
    }

    pub async fn log(self: &Arc<Self>, id: ArtifactId) -> Result<Log, Failure> {
        let store = Arc::clone(self);
        self.disk.run(&LOOKUPS, move || store.find_log(id)).await
    }

    /// Does as [`Self::get`], and blocks.
    pub fn find_firmware(&self, id: ArtifactId) -> Result<Artifact, Failure> {
        self.find(id, &Format::ALL, Format::extension)
            .ok_or_else(|| self.not_found(id, Some(("a CAN log", "firmware"))))
    }

    fn find_log(&self, id: ArtifactId) -> Result<Log, Failure> {
        self.find(id, &LogFormat::READ, LogFormat::name)
            .ok_or_else(|| self.not_found(id, Some(("firmware", "a CAN log"))))
    }

    /// Finds a file of any kind. Its format is its extension. This blocks.
    pub fn any(&self, id: ArtifactId) -> Result<Stored, Failure> {
        self.find(id, &Vec::from_iter(extensions()), identity)
            .ok_or_else(|| self.not_found(id, None))
    }

    /// `kinds` are what the artifact is if the store has it after all, and what it should be.
    fn not_found(&self, id: ArtifactId, kinds: Option<(&str, &str)>) -> Failure {
        let binary = Vec::from_iter(extensions().filter(|&extension| extension != DOCUMENT));
        if let Some(((actual, wanted), found)) = kinds.zip(self.find(id, &binary, identity)) {
            let summary = format!("{} is {actual}, not {wanted}", found.name);
            return Failure::new(ErrorType::ArtifactInvalid, summary, "it is the wrong file");
        }
        Failure::new(
            ErrorType::ArtifactNotFound,
            format!("the rig has no artifact {id}"),
            "it was not uploaded to its end, or has made room for later ones; upload it again",
        )
    }

    fn find<F: Copy>(
        &self,
        id: ArtifactId,
        formats: &[F],
        extension: fn(F) -> &'static str,
    ) -> Option<Stored<F>> {
        let mut pins = self.pins.lock();
        let (format, path, size) = formats.iter().find_map(|&format| {
            let path = self.path(id, extension(format));
            let file = fs::File::open(&path).ok()?;
            // Eviction goes by the time of the last use.
            let _ = file.set_modified(SystemTime::now());
            Some((format, path, file.metadata().ok()?.len()))
        })?;
        pins.retain(|_, pin| pin.strong_count() > 0);
        let pin = pins.get(&id).and_then(Weak::upgrade).unwrap_or_default();
        pins.insert(id, Arc::downgrade(&pin));
        let name = fs::read_to_string(self.path(id, NAME)).ok().filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("artifact.{}", extension(format)));
        Some(Stored { id, format, name: printable(&name), size, path, _pin: pin })
    }

    fn path(&self, id: ArtifactId, extension: &str) -> PathBuf {
        self.folder.join(format!("{id}.{extension}"))
    }
}

impl<F> Stored<F> {
    /// Its bytes, checked against its SHA-256. This blocks.
    pub fn read(&self) -> Result<Vec<u8>, Failure> {
        checkpoint_before(self.size);
        let bytes = fs::read(&self.path).map_err(store_failed)?;
        self.check(id_of(&bytes)).map(|()| bytes)
    }

    /// Removes the file unless the SHA-256 that was `found` for it is its own.
    fn check(&self, found: ArtifactId) -> Result<(), Failure> {
        if found == self.id {
            return Ok(());
        }
        let _ = fs::remove_file(&self.path);
        Err(Failure::new(
            ErrorType::ArtifactNotFound,
            format!("the rig's copy of {} was damaged, and has been removed", self.name),
            "the bench lost power or its disk is failing; upload the file again",
        ))
    }
}

impl Stored {
    /// Whether it is a manifest, a file of blocks or a DBC, and not firmware or a log.
    pub fn is_document(&self) -> bool {
        self.format == DOCUMENT
    }
}

impl Artifact {
    /// What it loads. `bin_address` is where a raw binary begins.
    pub async fn image(&self, bin_address: Option<u64>) -> Result<Image, Failure> {
        let artifact = self.clone();
        stoppable("the firmware", move || {
            Image::parse(&artifact.read()?, artifact.format, bin_address)
                .map_err(|problem| artifact.refusal(&problem))
        })
        .await
    }

    pub fn refusal(&self, problem: &Problem) -> Failure {
        refusal(&self.name, problem)
    }
}

/// The extensions of the files that have passed their checks.
fn extensions() -> impl Iterator<Item = &'static str> {
    let firmware = Format::ALL.map(Format::extension).into_iter();
    firmware.chain(LogFormat::READ.map(LogFormat::name)).chain([DOCUMENT])
}

fn refusal(name: &str, problem: &Problem) -> Failure {
    let error_type = match problem {
        Problem::NoAddress | Problem::NeedlessAddress(_) => ErrorType::InvalidArgument,
        Problem::WrongArchitecture { .. } => ErrorType::WrongArchitecture,
        Problem::OutsideFlash { .. } => ErrorType::OutsideFlash,
        Problem::Protected { .. } => ErrorType::ProtectedRange,
        _ => ErrorType::ArtifactInvalid,
    };
    Failure::new(error_type, printable(&format!("{name}: {problem}")), problem.remedy())
}

fn id_of(bytes: &[u8]) -> ArtifactId {
    ArtifactId(Sha256::digest(bytes).into())
}

fn store_failed(cause: io::Error) -> Failure {
    Failure::new(
        ErrorType::ArtifactStoreFailed,
        format!("the rig's store of artifacts cannot be used: {cause}"),
        "the disk of rigd's state folder is full, read-only or failing",
    )
}
