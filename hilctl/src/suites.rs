//! Finding a project's suites, and gathering the files that they name. The project's root is the
//! working folder.

pub mod check;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;
use rigd_api::runs::SuiteFile;
use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, limits};
use rigd_suite::manifest::{Files, Manifest, Needed, Problems, Role};
use walkdir::{DirEntry, WalkDir};

use crate::connection::Connection;
use crate::output;
use crate::roots::{Roots, real_path};
use crate::upload::{self, upload};

/// Files and folders that one search looks at.
const MOST_ENTRIES: usize = 500_000;
/// What tools fill, and no suite of the project's is in.
const PASSED_OVER: [&str; 4] = ["node_modules", "target", "venv", "__pycache__"];
/// Of the files that go in the request itself, as JSON. The others are uploaded.
const TEXT_BYTES: usize = limits::REQUEST_BYTES / 4;

/// Manifests with every file that they name.
#[derive(Default)]
pub struct Gathered {
    /// They may have mistakes: see [`Self::problems`].
    pub manifests: Vec<Manifest>,
    pub files: Files,
    roles: BTreeMap<String, Role>,
}

pub fn is_yaml(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    extension == "yaml" || extension == "yml"
}

/// The manifests that `typed` means: each file itself, and those in each folder, in the order of
/// their paths. With nothing typed, the whole project's. There is at least one.
pub fn find(roots: &Roots, typed: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let whole = match roots {
        Roots::Within(roots) => roots.iter().filter(|root| root.is_dir()).cloned().collect(),
        Roots::Anywhere => vec![PathBuf::from(".")],
    };
    let (places, mut found) = (if typed.is_empty() { &whole } else { typed }, Vec::new());
    for place in places {
        if !roots.resolve(place)?.is_dir() {
            found.push(place.clone());
            continue;
        }
        let before = found.len();
        search(roots, place, &mut found)?;
        if found.len() == before && !typed.is_empty() {
            return Err(none_in(&place.display().to_string()));
        }
    }
    if found.is_empty() { Err(none_in("the project")) } else { Ok(found) }
}

fn none_in(place: &str) -> Failure {
    Failure::invalid_argument(
        printable(&format!("there is no suite in {place}")),
        "a suite is a .yaml file with the keys `suite` and `tests`; docs/suites.md describes it",
    )
}

fn is_passed_over(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') || PASSED_OVER.contains(&&*name)
}

/// Whether a link to a folder leads to what the search of `top` does not reach otherwise.
fn leads_on(roots: &Roots, top: &Path, link: &Path) -> bool {
    let Ok(real) = link.canonicalize() else { return true };
    let is_within = real.strip_prefix(top).is_ok_and(|rest| !rest.iter().any(is_passed_over));
    if is_within || top.starts_with(&real) {
        return false;
    }
    let warn = |failure: &Failure| output::warn(&format!("not searched for suites: {failure}"));
    roots.resolve(link).inspect_err(warn).is_ok()
}

fn search(roots: &Roots, folder: &Path, found: &mut Vec<PathBuf>) -> Result<(), Failure> {
    let top = folder.canonicalize().map_err(|cause| unreadable(folder, &cause))?;
    let mut entered = BTreeSet::new();
    let is_searched = |entry: &DirEntry| {
        let path = entry.path();
        let mut is_new_folder = || {
            (!entry.path_is_symlink() || leads_on(roots, &top, path))
                && entered.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
        };
        entry.depth() == 0
            || !is_passed_over(entry.file_name())
                && (!entry.file_type().is_dir() || is_new_folder())
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for (count, entry) in walk.into_iter().filter_entry(is_searched).enumerate() {
        // A suite that is passed over in silence could not fail its run.
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                let (is_top, is_dangling) = (path == folder, path.is_symlink() && !path.exists());
                if !is_top && path.file_name().is_some_and(is_passed_over) {
                    continue;
                }
                let failure = unreadable(&path, &error.into());
                if is_top || !is_dangling || is_yaml(&path) {
                    return Err(failure);
                }
                output::warn(&format!(
                    "the link {} leads nowhere",
                    printable(&path.to_string_lossy())
                ));
                continue;
            }
        };
        if count == MOST_ENTRIES {
            let summary = format!("{} holds over {MOST_ENTRIES} files", folder.display());
            return Err(Failure::invalid_argument(summary, "name the folder that has the suites"));
        }
        let path = entry.path();
        let is_candidate = is_yaml(path) && roots.resolve(path).is_ok_and(|real| real.is_file());
        if is_candidate && Manifest::is_meant_by(&read_text(path)?) {
            found.push(path.to_owned());
        }
    }
    Ok(())
}

/// What `path` is called in a run: from the project's root, if it is within that.
pub fn name_in_project(path: &Path) -> String {
    let root = std::env::current_dir().ok().filter(|root| root.parent().is_some());
    let within = |path: &Path| Some(path.strip_prefix(root.as_ref()?).ok()?.to_owned());
    let has_parent = path.components().any(|part| part == std::path::Component::ParentDir);
    let real = real_path(path).filter(|_| has_parent || path.is_absolute());
    let path = real.map(|real| within(&real).unwrap_or(real)).unwrap_or_else(|| path.to_owned());
    Files::name_of(&path.to_string_lossy())
}

/// As [`find`], and reads them with all that they name.
pub fn gather(roots: &Roots, typed: &[PathBuf]) -> Result<Gathered, Failure> {
    let mut gathered = Gathered::default();
    for path in find(roots, typed)? {
        let bytes = read(&roots.resolve(&path)?, Role::Yaml);
        let bytes = bytes.map_err(|cause| unreadable(&path, &cause))?;
        gathered.add(roots, &name_in_project(&path), bytes)?;
    }
    Ok(gathered)
}

impl Gathered {
    /// Adds the manifest `name`, which holds `bytes` whatever is on the disk.
    pub fn add(&mut self, roots: &Roots, name: &str, bytes: Vec<u8>) -> Result<(), Failure> {
        if self.manifests.iter().any(|manifest| manifest.path == name) {
            return Ok(());
        }
        self.insert(name, bytes);
        loop {
            let manifest = Manifest::parse_either(name, &self.files);
            let mut has_more_blocks = false;
            for needed in manifest.files_needed() {
                has_more_blocks |= self.fetch(roots, &needed)? && needed.role == Role::Yaml;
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

    /// Whether it has read a new file. One that does not exist is for the check to report.
    pub fn fetch(&mut self, roots: &Roots, needed: &Needed) -> Result<bool, Failure> {
        let mut refusal = None;
        for name in &needed.paths {
            if self.roles.contains_key(name) {
                return Ok(false);
            }
            let path = match roots.resolve(Path::new(name)) {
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
                role => self.files.insert(name, read(&path, role).map_err(unreadable)?),
            }
            self.roles.insert(name.clone(), needed.role);
            return Ok(true);
        }
        refusal.flatten().map_or(Ok(false), Err)
    }

    /// Of the manifests, for `suites` of run_test_suite.
    pub fn paths(&self) -> Vec<String> {
        self.manifests.iter().map(|manifest| manifest.path.clone()).collect()
    }

    /// The mistakes that reading them has shown. The daemon finds these too, and the others.
    pub fn problems(&self) -> Problems {
        let mut all = Problems::default();
        self.manifests.iter().for_each(|manifest| all.append(&manifest.problems));
        all
    }

    /// For `files` of run_test_suite. Firmware, logs and long texts are uploaded.
    pub async fn send(
        &self,
        connection: &mut Connection,
        roots: &Roots,
    ) -> Result<Vec<SuiteFile>, Failure> {
        let (mut sent, mut room) = (Vec::new(), TEXT_BYTES);
        for name in self.roles.keys() {
            let text = self.files.bytes(name).and_then(|bytes| str::from_utf8(bytes).ok());
            let text = text.filter(|text| text.len() <= room && !text.contains('\0'));
            room -= text.map_or(0, str::len);
            let artifact = match (text, self.files.bytes(name)) {
                (Some(_), _) => None,
                (None, Some(bytes)) => Some(upload::upload_bytes(connection, name, bytes).await?),
                (None, None) => Some(upload(connection, roots, Path::new(name)).await?.artifact),
            };
            sent.push(SuiteFile { path: name.clone(), text: text.map(str::to_owned), artifact });
        }
        Ok(sent)
    }
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Failure> {
    read(path, Role::Yaml).map_err(|cause| unreadable(path, &cause))
}

pub fn read_text(path: &Path) -> Result<String, Failure> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path)?).0.into_owned())
}

/// One byte more than the limit for its `role` at most, which its reader then refuses.
fn read(path: &Path, role: Role) -> io::Result<Vec<u8>> {
    let most = match role {
        Role::Dbc => rigd_signals::limits::FILE_BYTES,
        _ => limits::SUITE_BYTES as u64,
    };
    // Or opening a FIFO would wait for its writer.
    let file = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    file.take(most + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(path: &Path, cause: &io::Error) -> Failure {
    let working = std::env::current_dir().unwrap_or_default();
    Failure::invalid_argument(
        printable(&format!("cannot read {}: {cause}", shortened(&path.to_string_lossy(), 256))),
        printable(&format!(
            "name a file or a folder that exists; a relative path starts at {}",
            working.display()
        )),
    )
}
