//! Checking the files of a project that measures, which needs no rig.

use rigd_peers::import;
use rigd_peers::litmus::{Fixture, ProjectFile, Sidecar};
use rigd_project::{files, products, suites};
use rigd_suite::manifest::{Manifest, Problems, has_top_key, product};

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Product,
    Fixture,
    Station,
    Sidecar,
    Project,
}

impl Kind {
    /// Says what the file or folder holds, unless that is suites or cannot be told.
    pub fn of(path: &Path) -> Option<Self> {
        if path.is_dir() {
            return Self::of_folder(path)
                .filter(|_| suites::find(&project(), &[path.to_owned()]).is_err());
        }
        let text = files::read_text(path).ok()?;
        let has = |key| has_top_key(&text, key);
        let is_called = |stem: &&str| path.file_stem().is_some_and(|own| own == *stem);
        if Manifest::is_meant_by(&text) {
            None
        } else if product::is_meant_by(&text) && !path.with_extension("py").exists() {
            Some(Self::Product)
        } else if ProjectFile::FILE_STEMS.iter().any(is_called) {
            Some(Self::Project)
        } else if has("id") && has("instruments") {
            Some(Self::Station)
        } else if has("id") && has("connections") {
            Some(Self::Fixture)
        } else {
            let is_beside_tests = path.with_extension("py").is_file();
            Self::of_folder(path.parent()?).or(is_beside_tests.then_some(Self::Sidecar))
        }
    }

    fn of_folder(folder: &Path) -> Option<Self> {
        match folder.file_name()?.to_str()? {
            name if product::FOLDERS.contains(&name) => Some(Self::Product),
            "fixtures" => Some(Self::Fixture),
            "stations" => Some(Self::Station),
            _ => None,
        }
    }

    const fn noun(self) -> &'static str {
        match self {
            Self::Product => "specification",
            Self::Fixture => "fixture file",
            Self::Station => "station file",
            Self::Sidecar => "sidecar",
            Self::Project => "project file",
        }
    }

    /// Returns what to say of these files and folders, if none has a mistake.
    pub fn check(self, typed: &[PathBuf]) -> Result<String> {
        let files = products::files_in(&project(), typed)?;
        let mut problems = Problems::default();
        for file in &files {
            match self {
                Self::Product => {
                    let name = files::name_in_project(file);
                    let bytes = files::read_bytes(file)?;
                    problems.append(&products::parse(&project(), &name, bytes)?.problems);
                }
                Self::Fixture => drop(Fixture::load(&project(), &file.to_string_lossy())?),
                Self::Station => import::check_station(file)?,
                Self::Sidecar => drop(Sidecar::load(&project(), file)?),
                Self::Project => drop(ProjectFile::load(&project(), file)?),
            }
        }
        if !problems.is_empty() {
            return Err(product::refusal(&problems).into());
        }
        let noun = self.noun();
        match files.as_slice() {
            [] => Err(Error::input(
                format!("there is no {noun} in {}", typed[0].display()),
                format!(
                    "a {noun} is a .yaml file; docs/reference/limits-and-specifications.md and docs/reference/python-api.md have them"
                ),
            )),
            [only] => Ok(format!("{} is a valid {noun}", only.display())),
            all => Ok(format!("{} are valid", counted(all.len(), noun))),
        }
    }
}
