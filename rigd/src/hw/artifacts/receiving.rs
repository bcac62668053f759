//! `artifact_upload`: from pieces to a checked file.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rigd_api::ops::{ArtifactId, ArtifactUpload, LoadedSegment, Uploaded};
use rigd_base::text::{counted, printable};
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::{Format, Image, Problem};
use rigd_rigfile::ArtifactsConfig;
use tokio::sync::Semaphore;

use super::{Artifacts, DOCUMENT, Log, NAME, PART, id_of, logs, refusal, store_failed};

const SHOWN_SEGMENTS: usize = 64;
/// Pieces are taken one at a time. That keeps the budget exact, and only one whole file in memory.
static RECEIVING: Semaphore = Semaphore::const_new(1);

impl Artifacts {
    pub async fn upload(
        self: &Arc<Self>,
        config: &ArtifactsConfig,
        request: &ArtifactUpload,
    ) -> Result<Uploaded, Failure> {
        let (store, config, request) = (Arc::clone(self), config.clone(), request.clone());
        self.disk.run(&RECEIVING, move || store.receive(&config, &request)).await
    }

    fn receive(
        &self,
        config: &ArtifactsConfig,
        request: &ArtifactUpload,
    ) -> Result<Uploaded, Failure> {
        let data = request.data.as_ref().map_or(&[][..], |data| &data.0);
        let size = request.size.unwrap_or(data.len() as u64);
        let id = request.sha256.unwrap_or_else(|| id_of(data));
        let name = printable(request.name.rsplit(['/', '\\']).next().unwrap_or_default());
        if size == 0 {
            return Err(refusal(&name, &Problem::Empty));
        }
        if size > config.max_size.0 {
            return Err(Failure::new(
                ErrorType::ArtifactTooLarge,
                format!("{name} has {}, and the limit is {}", Size(size), config.max_size),
                "the bench's owner can raise `max_size` under [artifacts]",
            )
            .or_cause("to flash without debugging, `objcopy --strip-debug` makes an ELF small")
            .or_cause("`hilctl convert` to .mcap makes a log small"));
        }
        // A whole file is checked against its `sha256` even if the store has that one.
        if data.len() as u64 == size {
            check_sum(id, &name, id_of(data))?;
        }
        if is_document_name(&name)
            && let Some(known) = self.find(id, &[DOCUMENT], |extension| extension)
            && known.read().is_ok()
        {
            return Ok(stored_document(id, name, known.size));
        }
        let log = self
            .find_log(id)
            .ok()
            .filter(|log| Format::named(&name).is_none() && log.verify().is_ok());
        if let Some(log) = log {
            fs::write(self.path(id, NAME), &name).map_err(store_failed)?;
            return Ok(stored_log(&log, name));
        }
        if let Ok(bytes) = self.find_firmware(id).and_then(|known| known.read()) {
            let image = parse(&name, &bytes)?;
            fs::write(self.path(id, NAME), &name).map_err(store_failed)?;
            return Ok(stored_firmware(id, name, bytes.len() as u64, &image));
        }
        let offset = request.offset.unwrap_or(0);
        let part = self.path(id, PART);
        let mut received = fs::metadata(&part).map_or(0, |about| about.len());
        if offset > received {
            return Err(Failure::invalid_argument(
                format!(
                    "this piece of {name} begins at {offset}, and the rig has {received} bytes"
                ),
                "send the pieces in order, each from the last result's `received`",
            )
            .with_details(&incomplete(id, name, received, size)));
        }
        if !data.is_empty() {
            fs::create_dir_all(&self.folder).map_err(store_failed)?;
            self.make_room(id, size, config.max_total)?;
            let file = File::options().write(true).create(true).truncate(false).open(&part);
            file.and_then(|file| file.write_all_at(data, offset)).map_err(store_failed)?;
            received = received.max(offset + data.len() as u64);
        }
        if received < size {
            return Ok(incomplete(id, name, received, size));
        }
        self.admit(id, name, size).inspect_err(|_| drop(fs::remove_file(&part)))
    }

    /// Turns the pieces into an artifact, if they are what they claim to be.
    fn admit(&self, id: ArtifactId, name: String, size: u64) -> Result<Uploaded, Failure> {
        let part = self.path(id, PART);
        let file = File::options().write(true).open(&part).map_err(store_failed)?;
        file.set_len(size).map_err(store_failed)?;
        check_sum(id, &name, logs::id_of_file(&part)?)?;
        let keep = |extension| {
            file.sync_data()
                .and_then(|()| fs::rename(&part, self.path(id, extension)))
                .and_then(|()| fs::write(self.path(id, NAME), &name))
                .and_then(|()| File::open(&self.folder)?.sync_all())
                .map_err(store_failed)
        };
        if is_document_name(&name) {
            keep(DOCUMENT)?;
            return Ok(stored_document(id, name, size));
        } else if logs::is_no_firmware(&name, &part).map_err(store_failed)? {
            keep(logs::format_of(&name, &part)?.name())?;
            return Ok(stored_log(&self.find_log(id)?, name));
        }
        rigd_base::work::checkpoint_before(size);
        let image = parse(&name, &fs::read(&part).map_err(store_failed)?)?;
        keep(image.format.extension())?;
        Ok(stored_firmware(id, name, size, &image))
    }
}

fn check_sum(id: ArtifactId, name: &str, found: ArtifactId) -> Result<(), Failure> {
    if found == id {
        return Ok(());
    }
    Err(Failure::new(
        ErrorType::ArtifactInvalid,
        format!("what arrived of {name} has the SHA-256 {found}, not {id}"),
        "the file changed while it was sent, or `size` or an `offset` was wrong; send it again",
    ))
}

/// The content decides the format. Only the name can vouch for a raw binary, or any file at all
/// would pass as one.
fn parse(name: &str, bytes: &[u8]) -> Result<Image, Failure> {
    let format = match Format::of(bytes) {
        Format::Bin => Format::named(name).ok_or_else(|| logs::unknown_format(name, ""))?,
        known => known,
    };
    Image::parse(bytes, format, (format == Format::Bin).then_some(0))
        .map_err(|problem| refusal(name, &problem))
}

fn is_document_name(name: &str) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    ["yaml", "yml", "dbc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// An upload has a `format` once it is complete.
fn uploaded(
    id: ArtifactId,
    name: String,
    received: u64,
    format: Option<&str>,
    summary: String,
) -> Uploaded {
    Uploaded {
        summary,
        artifact: id,
        complete: format.is_some(),
        received,
        name,
        format: format.map(str::to_owned),
        architecture: None,
        load_size: None,
        segments: Vec::new(),
    }
}

fn incomplete(id: ArtifactId, name: String, received: u64, size: u64) -> Uploaded {
    let summary = format!("the rig has {received} of the {size} bytes of {name}; send the rest");
    uploaded(id, name, received, None, summary)
}

fn stored_document(id: ArtifactId, name: String, size: u64) -> Uploaded {
    let summary = format!("stored {name}, for the `files` of run_test_suite");
    uploaded(id, name, size, Some(DOCUMENT), summary)
}

fn stored_log(log: &Log, name: String) -> Uploaded {
    let summary = format!("stored {name}: a CAN log in the format {}", log.format);
    uploaded(log.id, name, log.size, Some(log.format.name()), summary)
}

fn stored_firmware(id: ArtifactId, name: String, size: u64, image: &Image) -> Uploaded {
    let placed = image.segments.iter().filter(|_| image.format != Format::Bin);
    let segments = placed.take(SHOWN_SEGMENTS).map(|segment| LoadedSegment {
        address: format!("{:#010x}", segment.address),
        size: segment.data.len() as u64,
    });
    let summary =
        format!("stored {name}: {}, {} to load", image.format, counted(image.size(), "byte"));
    Uploaded {
        architecture: image.architecture.map(|architecture| architecture.to_string()),
        load_size: Some(image.size()),
        segments: segments.collect(),
        ..uploaded(id, name, size, Some(image.format.extension()), summary)
    }
}
