//! Making a file whole whose writer did not close it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;

use super::read::Recording;
use super::records;

/// Whether the file ends as a whole MCAP file does.
pub fn is_finished(path: &Path) -> io::Result<bool> {
    let (file, length) = (File::open(path)?, mcap::MAGIC.len() as u64);
    let size = file.metadata()?.len();
    Ok(size > 2 * length && records::read(&file, size - length..size)? == mcap::MAGIC)
}

/// Makes a torn file whole: cuts it after its last sound events and adds a footer, with no index.
/// What is cut off is first saved as `remains`, if that is given. Returns false, and changes
/// nothing, if there is no sound chunk.
pub fn repair(path: &Path, remains: Option<&Path>) -> io::Result<bool> {
    let recording = match Recording::open(path) {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => return Ok(false),
        opened => opened?,
    };
    let mut ends = (0..recording.chunks()).rev().map(|chunk| recording.sound_end(chunk));
    let is_damage = |error: &io::Error| error.kind() == io::ErrorKind::InvalidData;
    let Some(end) = ends.find(|end| !end.as_ref().is_err_and(is_damage)).transpose()? else {
        return Ok(false);
    };
    let mut file = fs::OpenOptions::new().read(true).write(true).open(path)?;
    // A cleanly cut file has no more than its last chunk's index, or room that was not used.
    let is_clean =
        end == recording.end_of(recording.chunks() - 1) && is_unused(&file, recording.scanned())?;
    if let Some(remains) = remains.filter(|_| !is_clean) {
        file.seek(SeekFrom::Start(end))?;
        io::copy(&mut file, &mut File::create(remains)?)?;
    }
    file.set_len(end)?;
    file.seek(SeekFrom::Start(end))?;
    file.write_all(&records::ending())?;
    file.sync_all()?;
    Ok(true)
}

/// Whether the file has only zeros from `start` on.
pub fn is_unused(file: &File, start: u64) -> io::Result<bool> {
    let mut reader = BufReader::new(file);
    reader.seek(SeekFrom::Start(start))?;
    loop {
        let bytes = reader.fill_buf()?;
        if bytes.is_empty() || bytes.iter().any(|&byte| byte != 0) {
            return Ok(bytes.is_empty());
        }
        let length = bytes.len();
        reader.consume(length);
    }
}
