//! Which firmware a target carries, kept in the state folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rigd_api::ops::Firmware;
use rigd_base::file::write_atomically;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, WallTime};
use rigd_rigfile::{TargetConfig, TargetDriver};
use serde::{Deserialize, Serialize};

use crate::hw::artifacts::{Artifact, Artifacts};

/// A record does not hold for another board that takes over the target's name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    is_virtual: bool,
    chip: Option<String>,
    probe: Option<String>,
    ecu: Option<Name>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    board: Identity,
    firmware: Firmware,
}

pub struct Carried {
    record: PathBuf,
    /// Where a virtual MCU's flash is kept.
    pub flash_file: PathBuf,
    board: Identity,
    /// Holding the artifact keeps it in the store.
    current: Mutex<Option<(Firmware, Option<Artifact>)>>,
}

impl Carried {
    pub(super) fn load(
        folder: &Path,
        name: &Name,
        config: &TargetConfig,
        artifacts: &Artifacts,
    ) -> Self {
        let is_virtual = config.driver == TargetDriver::Virtual;
        let board = Identity {
            is_virtual,
            chip: config.chip.clone(),
            probe: config.probe.clone(),
            ecu: config.ecu.clone(),
        };
        let record = folder.join(format!("{name}.json"));
        let stored = fs::read(&record).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let current = stored.filter(|stored: &Record| stored.board == board).map(|stored| {
            let artifact = artifacts.find_firmware(stored.firmware.artifact).ok();
            (stored.firmware, artifact)
        });
        let flash_file = folder.join(format!("{name}.flash"));
        Self { record, flash_file, board, current: current.into() }
    }

    pub fn firmware(&self) -> Option<Firmware> {
        self.current.lock().as_ref().map(|(firmware, _)| firmware.clone())
    }

    pub fn artifact(&self) -> Option<Artifact> {
        self.current.lock().as_ref()?.1.clone()
    }

    /// This is called before the first erase, so that no crash can leave a record that is untrue.
    pub fn forget(&self) -> Result<(), Failure> {
        let removed = fs::remove_file(&self.record).and_then(|()| sync_folder_of(&self.record));
        if let Some(cause) = removed.err().filter(|cause| cause.kind() != ErrorKind::NotFound) {
            return Err(Failure::new(
                ErrorType::FlashFailed,
                format!(
                    "nothing was flashed, as the record of the firmware cannot be changed: {cause}"
                ),
                "the disk of rigd's state folder is read-only or failing",
            ));
        }
        *self.current.lock() = None;
        Ok(())
    }

    /// This is called once `artifact` has been flashed.
    pub fn remember(&self, artifact: Artifact) -> Firmware {
        let flashed_at = WallTime::now().as_secs_f64();
        let firmware = Firmware { artifact: artifact.id, name: artifact.name.clone(), flashed_at };
        *self.current.lock() = Some((firmware.clone(), Some(artifact)));
        let record = Record { board: self.board.clone(), firmware };
        let json = serde_json::to_vec(&record).expect("it has only string keys");
        if let Err(cause) = replace(&self.record, &json) {
            log::warn!("cannot write {}: {cause}", self.record.display());
        }
        record.firmware
    }
}

/// Writes a file of a target atomically. The first such file makes the targets' folder.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_atomically(path, contents)
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
