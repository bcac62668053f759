//! The files of suites in the store. What is in them is checked by the run that uses them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rigd_api::ops::{ArtifactId, Uploaded};
use rigd_base::Failure;

use super::{Artifacts, Found, damaged, extensions, id_of, not_found, store_failed};

pub(super) const DOCUMENT: &str = "text";

/// A stored file of any kind. It is not evicted while this lives.
pub struct Stored(ArtifactId, Found<&'static str>);

impl Artifacts {
    pub fn any(&self, id: ArtifactId) -> Result<Stored, Failure> {
        let found = self.find(id, &Vec::from_iter(extensions()), |extension| extension);
        found.map(|found| Stored(id, found)).ok_or_else(|| not_found(id, None))
    }

    pub(super) fn has_document(&self, id: ArtifactId) -> Option<u64> {
        let found = Stored(id, self.find(id, &[DOCUMENT], |extension| extension)?);
        found.read().ok().map(|bytes| bytes.len() as u64)
    }
}

impl Stored {
    pub const fn size(&self) -> u64 {
        self.1.size
    }

    /// Whether it is a manifest, a file of blocks or a DBC, and not firmware or a log.
    pub fn is_document(&self) -> bool {
        self.1.format == DOCUMENT
    }

    /// Its bytes, checked against its SHA-256. This blocks.
    pub fn read(&self) -> Result<Arc<[u8]>, Failure> {
        let Self(id, Found { path, name, .. }) = self;
        let bytes = fs::read(path).map_err(store_failed)?;
        if id_of(&bytes) == *id { Ok(bytes.into()) } else { Err(damaged(path, name)) }
    }
}

pub(super) fn is_named_as_one(name: &str) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    ["yaml", "yml", "dbc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub(super) fn uploaded(artifact: ArtifactId, name: String, size: u64) -> Uploaded {
    Uploaded {
        summary: format!("stored {name}, for the `files` of run_test_suite"),
        artifact,
        complete: true,
        received: size,
        name,
        format: Some(DOCUMENT.to_owned()),
        architecture: None,
        load_size: None,
        segments: Vec::new(),
    }
}
