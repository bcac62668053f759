//! CAN logs in the store. They are only ever read as streams.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rigd_api::ops::ArtifactId;
use rigd_base::text::printable;
use rigd_base::work::checkpoint;
use rigd_base::{ErrorType, Failure};
use rigd_bus::log::unreadable;
use rigd_logfiles::{Format, Item, ReadOptions, Reader};
use sha2::{Digest, Sha256};

use super::{Log, store_failed};

/// This much is enough to tell an ELF or Intel HEX.
const HEAD_BYTES: u64 = 64 << 10;

impl Log {
    /// Checks it against its SHA-256. This blocks.
    pub fn verify(&self) -> Result<(), Failure> {
        self.check(id_of_file(&self.path)?)
    }

    /// Each step of the iterator blocks.
    pub fn items(&self) -> Result<impl Iterator<Item = Result<Item, Failure>>, Failure> {
        let options = ReadOptions { format: Some(self.format), ..ReadOptions::default() };
        let failed = |cause| unreadable(&self.name, &cause);
        let items = Reader::open(&self.path, options).map_err(failed)?;
        Ok(items.inspect(|_| checkpoint()).map(move |item| item.map_err(failed)))
    }
}

pub(super) fn id_of_file(path: &Path) -> Result<ArtifactId, Failure> {
    let mut file = File::open(path).map_err(store_failed)?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    loop {
        checkpoint();
        match file.read(&mut buffer).map_err(store_failed)? {
            0 => return Ok(ArtifactId(hasher.finalize().into())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// Whether neither its first bytes nor its name say that a file is firmware.
pub(super) fn is_no_firmware(name: &str, path: &Path) -> io::Result<bool> {
    use rigd_firmware::Format as Firmware;
    let mut head = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(Firmware::of(&head) == Firmware::Bin && Firmware::named(name).is_none())
}

/// The format of a log in which there is a frame.
pub(super) fn format_of(name: &str, path: &Path) -> Result<Format, Failure> {
    let first_frame = || {
        let mut reader = Reader::open(path, ReadOptions::default())?;
        let found = reader.find(|item| !matches!(item, Ok(Item::Warning(_)))).transpose()?;
        found.and(reader.format()).ok_or(rigd_logfiles::Error::Invalid("it holds no frame".into()))
    };
    first_frame().map_err(|cause| {
        unknown_format(name, &format!(", nor a CAN log: {cause}"))
            .or_cause("if it is a log, `hilctl convert` tells which of its lines cannot be read")
    })
}

/// `ending` completes the summary.
pub(super) fn unknown_format(name: &str, ending: &str) -> Failure {
    Failure::new(
        ErrorType::ArtifactInvalid,
        printable(&format!("{name} is neither an ELF nor Intel HEX{ending}")),
        "S-records, UF2 and DFU files are not read; give the ELF they were made from",
    )
    .or_cause("if it is a raw binary, give it a name that ends in .bin")
}
