//! Gathering a project's suites with the files that they name.

pub mod check;
mod search;
pub mod tools;

use std::collections::BTreeMap;

use rigd_api::runs::SuiteFile;
use rigd_client::upload;
use rigd_suite::manifest::{Files, Manifest, Needed, Problems, Role};

pub use self::search::find;
use crate::files::{name_in_project, read_start, unreadable};

use crate::prelude::*;

/// This much of the files goes in the request itself, as JSON. The others are uploaded.
const TEXT_BYTES: usize = limits::REQUEST_BYTES / 4;

/// Manifests with every file that they name.
#[derive(Default)]
pub struct Gathered {
    /// They may have mistakes: see [`Self::problems`].
    pub manifests: Vec<Manifest>,
    pub files: Files,
    roles: BTreeMap<String, Role>,
}

/// Finds manifests as [`find`] does, and reads them with all that they name.
pub fn gather(project: &Project, typed: &[PathBuf]) -> Result<Gathered, Failure> {
    let mut gathered = Gathered::default();
    for path in find(project, typed)? {
        let bytes = files::read_bytes(&project.resolve(&path)?)?;
        gathered.add(project, &name_in_project(&path), bytes)?;
    }
    Ok(gathered)
}

impl Gathered {
    /// Adds the manifest `name`, which holds `bytes` whatever is on the disk.
    pub fn add(&mut self, project: &Project, name: &str, bytes: Vec<u8>) -> Result<(), Failure> {
        if self.manifests.iter().any(|manifest| manifest.path == name) {
            return Ok(());
        }
        self.insert(name, bytes);
        loop {
            let manifest = Manifest::parse_either(name, &self.files);
            let mut has_more_blocks = false;
            for needed in manifest.files_needed() {
                has_more_blocks |= self.fetch(project, &needed)? && needed.role == Role::Yaml;
            }
            if !has_more_blocks {
                self.manifests.push(manifest);
                return Ok(());
            }
        }
    }

    pub fn insert(&mut self, name: &str, yaml: Vec<u8>) {
        self.files.insert(name, yaml);
        self.roles.insert(name.to_owned(), Role::Yaml);
    }

    /// Says whether it has read a new file. One that does not exist is for the check to report.
    pub fn fetch(&mut self, project: &Project, needed: &Needed) -> Result<bool, Failure> {
        let mut refusal = None;
        for name in &needed.paths {
            if self.roles.contains_key(name) {
                return Ok(false);
            }
            let path = match project.resolve(Path::new(name)) {
                Ok(path) if path.is_file() => path,
                Ok(_) => {
                    refusal.get_or_insert(None);
                    continue;
                }
                Err(failure) => {
                    refusal.get_or_insert(Some(failure));
                    continue;
                }
            };
            if self.roles.len() >= limits::SUITE_FILES {
                let summary = format!("the suites name over {} files", limits::SUITE_FILES);
                return Err(Failure::invalid_argument(summary, "run fewer of them at a time"));
            }
            let unreadable = |cause| unreadable(Path::new(name), &cause);
            match needed.role {
                Role::Artifact => {
                    self.files.insert_artifact(name, upload::id_of(&path).map_err(unreadable)?);
                }
                role => {
                    let limit = match role {
                        Role::Dbc => rigd_signals::limits::FILE_BYTES,
                        _ => limits::SUITE_BYTES as u64,
                    };
                    self.files.insert(name, read_start(&path, limit).map_err(unreadable)?);
                }
            }
            self.roles.insert(name.clone(), needed.role);
            return Ok(true);
        }
        refusal.flatten().map_or(Ok(false), Err)
    }

    /// Gives the manifests' paths, for `suites` of run_test_suite.
    pub fn paths(&self) -> Vec<String> {
        self.manifests.iter().map(|manifest| manifest.path.clone()).collect()
    }

    /// Gives the mistakes that reading them has shown. The daemon finds these too, and the others.
    pub fn problems(&self) -> Problems {
        let mut all = Problems::default();
        self.manifests.iter().for_each(|manifest| all.append(&manifest.problems));
        all
    }

    /// Gives the `files` of run_test_suite. Firmware, logs and long texts are uploaded.
    pub async fn send(
        &self,
        connection: &mut Connection,
        project: &Project,
    ) -> Result<Vec<SuiteFile>, Failure> {
        let mut sent = Vec::new();
        let mut room = TEXT_BYTES;
        for name in self.roles.keys() {
            let text = self.files.bytes(name).and_then(|bytes| str::from_utf8(bytes).ok());
            let text = text.filter(|text| text.len() <= room && !text.contains('\0'));
            room -= text.map_or(0, str::len);
            let artifact = match (text, self.files.bytes(name)) {
                (Some(_), _) => None,
                (None, Some(bytes)) => Some(upload::bytes(connection, name, bytes).await?.artifact),
                (None, None) => Some(project.upload(connection, Path::new(name)).await?.artifact),
            };
            sent.push(SuiteFile { path: name.clone(), text: text.map(str::to_owned), artifact });
        }
        Ok(sent)
    }
}
