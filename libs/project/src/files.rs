//! Reading, naming and writing a project's files.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path};

use rigd_base::file::{self, AtomicFile};
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, limits};
use rigd_suite::manifest::Files;
use serde::de::DeserializeOwned;

use crate::roots::real_path;

const YAML_BYTES: u64 = limits::SUITE_BYTES as u64;
const JSON_BYTES: u64 = 64 << 20;
pub(crate) const WRITABLE: &str = "name a file in a folder that you may write";

pub fn is_yaml(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    extension == "yaml" || extension == "yml"
}

/// An argument that is blank counts as left out.
pub(crate) fn given(text: Option<&String>) -> Option<&str> {
    text.map(|text| text.trim()).filter(|text| !text.is_empty())
}

/// Gives what `path` is called in a run: from the project's root, if it is within that.
pub fn name_in_project(path: &Path) -> String {
    let root = std::env::current_dir().ok().filter(|root| root.parent().is_some());
    let within = |path: &Path| Some(path.strip_prefix(root.as_ref()?).ok()?.to_owned());
    let has_parent = path.components().any(|part| part == Component::ParentDir);
    let real = real_path(path).filter(|_| has_parent || path.is_absolute());
    let path = real.map(|real| within(&real).unwrap_or(real)).unwrap_or_else(|| path.to_owned());
    Files::name_of(&path.to_string_lossy())
}

/// Refuses all but a regular file. Opening a FIFO would wait for its writer, which may never come.
pub fn regular(path: &Path) -> io::Result<&Path> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(path)
}

/// Reads a regular file that is no larger than a suite may be.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    regular(path)
        .and_then(|path| file::read_text(path, YAML_BYTES))
        .map_err(|cause| unreadable(path, &cause))
}

/// Reads a JSON file of this `kind`, which the tool `maker` writes.
pub(crate) fn read_json<T: DeserializeOwned>(
    path: &Path,
    kind: &str,
    maker: &str,
) -> Result<T, Failure> {
    let read = || -> io::Result<T> {
        let text = file::read_text(regular(path)?, JSON_BYTES)?;
        Ok(serde_json::from_value(serde_json::from_str(&text)?)?)
    };
    read().map_err(|cause| {
        let summary = format!("cannot read the {kind} {}: {cause}", path.display());
        let remedy = format!("name a file that {maker} has written");
        Failure::invalid_argument(printable(&shortened(&summary, 600)), remedy)
    })
}

/// Reads a YAML file for its parser, which refuses one that is too long as one of its mistakes.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Failure> {
    read_start(path, YAML_BYTES).map_err(|cause| unreadable(path, &cause))
}

/// Reads at most one byte more than `limit`.
pub(crate) fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(regular(path)?)?.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Failure {
    let working = std::env::current_dir().unwrap_or_default();
    Failure::invalid_argument(
        printable(&format!("cannot read {}: {cause}", shortened(&path.to_string_lossy(), 256))),
        printable(&format!(
            "name a file or a folder that exists; a relative path starts at {}",
            working.display()
        )),
    )
}

/// Writes all of `text` or nothing, and makes the folder if need be. A new file gets `new_mode`,
/// less the umask.
pub fn write_text(path: &Path, text: &str, new_mode: u32) -> io::Result<()> {
    if let Some(folder) = file::behind_links(path)?.parent() {
        // The system would only say "File exists", which seems to be about `path`.
        if folder.exists() && !folder.is_dir() {
            return Err(io::Error::other(format!("{} is not a folder", folder.display())));
        }
        fs::create_dir_all(folder)?;
    }
    let file = AtomicFile::create(path)?.with_mode(new_mode);
    file.file().write_all(text.as_bytes())?;
    file.commit()
}

/// Works as [`write_text`] does, for a path that the user has chosen and can mend by `remedy`.
pub fn write_chosen(path: &Path, text: &str, new_mode: u32, remedy: &str) -> Result<(), Failure> {
    write_text(path, text, new_mode).map_err(|cause| unwritable(path.display(), &cause, remedy))
}

/// Works as [`write_text`] does, for a tool. The failure calls the file `shown`.
pub(crate) fn save(path: &Path, shown: &str, text: &str) -> Result<(), Failure> {
    write_text(path, text, 0o666).map_err(|cause| unwritable(shown, &cause, WRITABLE))
}

/// Removes the report of an earlier run. A link to it stays, and so does a file that is read-only or
/// no regular one, which writing then refuses or fills in place.
pub(crate) fn remove_stale(path: &Path) -> Result<(), Failure> {
    if !path.metadata().is_ok_and(|old| old.is_file() && !old.permissions().readonly()) {
        return Ok(());
    }
    let removed = file::behind_links(path).and_then(fs::remove_file);
    removed.map_err(|cause| unwritable(path.display(), &cause, WRITABLE))
}

fn unwritable(shown: impl Display, cause: &io::Error, remedy: &str) -> Failure {
    Failure::invalid_argument(printable(&format!("cannot write {shown}: {cause}")), remedy)
}

/// Returns whether `content` would replace something else. That can only be one of its `kind`,
/// since a pipeline's or a tool's settings are YAML too.
pub(crate) fn check_yaml_destination(
    path: &Path,
    shown: &str,
    content: &str,
    overwrite: bool,
    (kind, is_of_kind): (&str, &dyn Fn(&str) -> bool),
) -> Result<bool, Failure> {
    if !is_yaml(path) {
        let summary = format!("{shown} is not a .yaml or .yml file");
        return Err(Failure::invalid_argument(summary, "name one, such as \"brake.yaml\""));
    }
    if path.symlink_metadata().is_err() {
        return Ok(false);
    }
    let old = read_text(path)?;
    if old == content {
        Ok(false)
    } else if !old.trim().is_empty() && !is_of_kind(&old) {
        let summary = format!("{shown} exists, and is not a {kind}");
        Err(Failure::new(ErrorType::PathNotAllowed, summary, "name another file"))
    } else if overwrite {
        Ok(true)
    } else {
        let summary = format!("{shown} exists already");
        Err(Failure::invalid_argument(summary, "name another file, or give `overwrite: true`"))
    }
}
