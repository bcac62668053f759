//! HardCI's paths start at the project's folder, and a rig file's at its own.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use rigd_base::Failure;
use rigd_project::roots::real_path;

use crate::import::draft::Draft;

pub struct Paths {
    pub folder: PathBuf,
    /// Whether the config lies in `.hardci`, and so tells the folder.
    pub is_certain: bool,
    /// The way there from the rig file's folder; empty if they are the same.
    from_rig: PathBuf,
}

impl Paths {
    /// A rig file with no path is taken to go into the project's folder.
    pub fn of(config: &Path, rig: Option<&Path>) -> Result<Self, Failure> {
        let real = |path: &Path| {
            real_path(&Path::new(".").join(path)).ok_or_else(|| {
                let summary = format!("cannot find the folder {}", path.display());
                Failure::invalid_argument(summary, "name it without a broken link or `..`")
            })
        };
        let folder_of = |file: &Path| std::path::absolute(file).ok()?.parent().map(Path::to_owned);
        let holder = folder_of(config).filter(|holder| holder.ends_with(".hardci"));
        let folder = real(holder.as_deref().and_then(Path::parent).unwrap_or(Path::new(".")))?;
        let rig_folder =
            rig.and_then(folder_of).map_or(Ok(folder.clone()), |folder| real(&folder))?;
        let from_rig = match rig_folder.strip_prefix(&folder) {
            Ok(below) => below.components().map(|_| "..").collect(),
            Err(_) => folder.clone(),
        };
        Ok(Self { folder, is_certain: holder.is_some(), from_rig })
    }

    /// `path` as the rig file has to spell it.
    pub fn path(&self, path: &str) -> String {
        self.from_rig.join(path).to_string_lossy().into_owned()
    }

    /// The words that run a file of the project, which need not be executable if it is Python.
    pub fn program(&self, draft: &mut Draft, field: impl Display, file: &str) -> Vec<String> {
        let mut file = file.to_owned();
        if !self.folder.join(&file).is_file() {
            // A config that was written on Windows.
            file = file.replace('\\', "/");
        }
        let path = self.folder.join(&file);
        if !path.is_file() {
            draft.note(field, format_args!("there is no file {}", path.display()));
        }
        if !file.contains('/') || file.starts_with('-') {
            file.insert_str(0, "./");
        }
        let is_python = file.to_lowercase().ends_with(".py");
        self.within(is_python.then(|| "python3".to_owned()).into_iter().chain([file]))
    }

    /// Has `words` run in the project's folder, since any argument may be a path.
    pub fn within(&self, words: impl IntoIterator<Item = String>) -> Vec<String> {
        let folder = self.from_rig.to_string_lossy();
        let change = (!folder.is_empty()).then(|| ["env", "-C", &folder].map(String::from));
        change.into_iter().flatten().chain(words).collect()
    }
}
