//! Sending a local file to the daemon's store of artifacts.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use nix::fcntl::OFlag;
use rigd_api::ops::{ArtifactId, ArtifactUpload, Base64, Uploaded};
use rigd_base::text::{printable, shortened};
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure, limits};
use sha2::{Digest, Sha256};

use crate::Connection;

/// Uploads what the daemon does not have yet. The result describes the whole artifact.
pub async fn file(connection: &mut Connection, path: &Path) -> Result<Uploaded, Failure> {
    file_typed_as(connection, path, path).await
}

/// Works as [`file`] does, for a path that was resolved from the one that the user `typed`.
pub async fn file_typed_as(
    connection: &mut Connection,
    path: &Path,
    typed: &Path,
) -> Result<Uploaded, Failure> {
    let unreadable = |cause| unreadable(typed, &cause);
    let (file, size) = open(path).map_err(unreadable)?;
    let name = typed.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if size > limits::ARTIFACT_BYTES {
        return Err(Failure::new(
            ErrorType::ArtifactTooLarge,
            printable(&format!(
                "{name} has {}, and no rig takes more than {}",
                Size(size),
                Size(limits::ARTIFACT_BYTES)
            )),
            "it is not the firmware, or it is a log that `hilctl convert` to .mcap would make small",
        ));
    }
    let hashing = tokio::task::spawn_blocking(move || digest(&file, size).map(|id| (file, id)));
    let (file, id) = hashing.await.expect("hashing does not panic").map_err(unreadable)?;
    let read = |data: &mut [u8], offset| file.read_exact_at(data, offset).map_err(unreadable);
    send(connection, name, size, id, read).await
}

/// Uploads `bytes` under the file name of `path`.
pub async fn bytes(
    connection: &mut Connection,
    path: &str,
    bytes: &[u8],
) -> Result<Uploaded, Failure> {
    let name = path.rsplit('/').next().unwrap_or(path).to_owned();
    let id = ArtifactId(Sha256::digest(bytes).into());
    let read = |data: &mut [u8], offset| {
        let piece = bytes.iter().skip(offset as usize);
        data.iter_mut().zip(piece).for_each(|(slot, byte)| *slot = *byte);
        Ok(())
    };
    send(connection, name, bytes.len() as u64, id, read).await
}

/// Gives the id that the file would have once it is uploaded.
pub fn id_of(path: &Path) -> io::Result<ArtifactId> {
    let (file, size) = open(path)?;
    if size > limits::ARTIFACT_BYTES {
        return Err(io::Error::other(format!("it is over {}", Size(limits::ARTIFACT_BYTES))));
    }
    digest(&file, size)
}

async fn send(
    connection: &mut Connection,
    name: String,
    size: u64,
    id: ArtifactId,
    read: impl Fn(&mut [u8], u64) -> Result<(), Failure>,
) -> Result<Uploaded, Failure> {
    let mut piece =
        ArtifactUpload { name, data: None, offset: None, size: Some(size), sha256: Some(id) };
    loop {
        let answer = connection.call(&piece).await?;
        if answer.complete {
            return Ok(answer);
        }
        let left = size.saturating_sub(answer.received);
        let mut data = vec![0; left.min(limits::UPLOAD_PIECE_BYTES as u64) as usize];
        read(&mut data, answer.received)?;
        (piece.offset, piece.data) = (Some(answer.received), Some(Base64(data)));
    }
}

fn open(path: &Path) -> io::Result<(File, u64)> {
    // Without the flag, opening a FIFO would wait for its writer.
    let file = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?;
    let about = file.metadata()?;
    if !about.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((file, about.len()))
}

fn digest(file: &File, size: u64) -> io::Result<ArtifactId> {
    let (mut hasher, mut buffer, mut rest) = (Sha256::new(), vec![0; 64 << 10], file.take(size));
    loop {
        match rest.read(&mut buffer)? {
            0 => return Ok(ArtifactId(hasher.finalize().into())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

fn unreadable(typed: &Path, cause: &io::Error) -> Failure {
    let working = std::env::current_dir().unwrap_or_default();
    Failure::new(
        ErrorType::ArtifactNotFound,
        printable(&format!("cannot read {}: {cause}", shortened(&typed.to_string_lossy(), 256))),
        "the name is mistyped, or the file has not been built or written yet",
    )
    .or_cause(printable(&format!("a relative path starts at {}", working.display())))
}
