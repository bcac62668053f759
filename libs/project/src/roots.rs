//! Which of the user's files a tool's `path` may name.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use rigd_base::file::read_text;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};
use serde::Deserialize;

/// This file is looked for in the working folder.
pub const PROJECT_FILE: &str = ".hilctl.toml";
const PROJECT_FILE_BYTES: u64 = 64 << 10;
const LONGEST_PATH: usize = 4096;

#[derive(Clone, Debug)]
pub enum Roots {
    /// A person named the file, as on hilctl's own command line.
    Anywhere,
    /// An agent named it, and is kept to these folders.
    Within(Vec<PathBuf>),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectFile {
    allowed_roots: Option<Vec<PathBuf>>,
    project: Option<String>,
}

impl Roots {
    /// Gives the `given` folders, or else those of the project file, or else the working folder.
    pub fn of_project(given: Vec<PathBuf>) -> Result<Self, Failure> {
        if !given.is_empty() {
            return Ok(Self::Within(given));
        }
        // Some MCP clients start their servers in `/`, which is nobody's project.
        let working = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
        Ok(Self::Within(project_file()?.allowed_roots.unwrap_or_else(|| Vec::from_iter(working))))
    }

    /// Gives the file to read or write for `typed`. It need not exist.
    pub fn resolve(&self, typed: &Path) -> Result<PathBuf, Failure> {
        let length = typed.as_os_str().len();
        if length == 0 || length > LONGEST_PATH {
            return Err(Failure::invalid_argument(
                format!("`path` has {length} bytes, and must have 1 to {LONGEST_PATH}"),
                "name a file, such as \"build/app.elf\"",
            ));
        }
        let Self::Within(roots) = self else { return Ok(typed.to_owned()) };
        // A root such as `build` may be made, or made anew, while we run.
        let roots: Vec<PathBuf> = roots.iter().filter_map(|root| real_path(root)).collect();
        let allowed = |path: &PathBuf| {
            roots.iter().any(|root| path.starts_with(root))
                && path.file_name() != Some(OsStr::new(PROJECT_FILE))
        };
        real_path(typed).filter(allowed).ok_or_else(|| refusal(typed, &roots))
    }
}

/// Gives the name under which the project file says to keep the history.
pub fn project_name() -> Result<Option<String>, Failure> {
    Ok(project_file()?.project)
}

fn project_file() -> Result<ProjectFile, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::invalid_argument(
            format!("cannot read {PROJECT_FILE}: {cause}"),
            r#"it holds lines such as allowed_roots = ["build"] and project = "door""#,
        )
    };
    match read_text(Path::new(PROJECT_FILE), PROJECT_FILE_BYTES) {
        Ok(text) => toml::from_str(&text).map_err(|cause| refuse(&cause)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(ProjectFile::default()),
        Err(cause) => Err(refuse(&cause)),
    }
}

/// Follows every link and `..`. Gives `None` if that cannot be done: a link leads nowhere, or a
/// `..` comes after a folder that does not exist.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let mut real = existing.canonicalize().ok()?;
    for part in path.strip_prefix(existing).ok()?.components() {
        let Component::Normal(name) = part else { return None };
        real.push(name);
    }
    Some(real)
}

/// This is the same whether or not the file exists, so that it tells nothing about what lies
/// outside.
fn refusal(typed: &Path, roots: &[PathBuf]) -> Failure {
    let roots: Vec<String> = roots.iter().map(|root| root.display().to_string()).collect();
    let roots = if roots.is_empty() { "there are none".to_owned() } else { roots.join(", ") };
    let typed = shortened(&typed.to_string_lossy(), 256);
    Failure::new(
        ErrorType::PathNotAllowed,
        printable(&format!("{typed} does not lead to a file under the allowed roots ({roots})")),
        "it lies elsewhere, or a `..` or a symbolic link leads out or nowhere",
    )
    .or_cause(format!(
        "the user can set the roots with `hilctl mcp --root DIR`, or `allowed_roots` in {PROJECT_FILE}"
    ))
}
