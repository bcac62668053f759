//! Which of the user's files a tool's `path` may name.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};
use serde::Deserialize;

/// Looked for in the working folder.
pub const PROJECT_FILE: &str = ".hilctl.toml";
const PROJECT_FILE_BYTES: u64 = 64 << 10;
const LONGEST_PATH: usize = 4096;

#[derive(Clone, Debug)]
pub enum Roots {
    /// A person named the file, on hilctl's own command line.
    Anywhere,
    /// An agent did.
    Within(Vec<PathBuf>),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    allowed_roots: Option<Vec<PathBuf>>,
    project: Option<String>,
}

impl Roots {
    /// The `given` folders, or else those of the project file, or else the working folder.
    pub fn of_project(given: Vec<PathBuf>) -> Result<Self, Failure> {
        if !given.is_empty() {
            return Ok(Self::Within(given));
        }
        // Some MCP clients start their servers in `/`, which is nobody's project.
        let working = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
        Ok(Self::Within(project()?.allowed_roots.unwrap_or_else(|| Vec::from_iter(working))))
    }

    /// The file to read or write for `typed`. It need not exist.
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

/// What the project file keeps the history under.
pub fn project_name() -> Result<Option<String>, Failure> {
    Ok(project()?.project)
}

fn project() -> Result<Project, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::invalid_argument(
            format!("cannot read {PROJECT_FILE}: {cause}"),
            r#"it holds lines such as allowed_roots = ["build"] and project = "door""#,
        )
    };
    let mut bytes = Vec::new();
    let file = fs::File::open(PROJECT_FILE);
    match file.and_then(|file| file.take(PROJECT_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Project::default()),
        Err(cause) => Err(refuse(&cause)),
        Ok(length) if length as u64 > PROJECT_FILE_BYTES => Err(refuse(&"it is over 64 KiB")),
        Ok(_) => {
            toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|cause| refuse(&cause))
        }
    }
}

/// With every link and `..` followed. `None` if that cannot be done: a link leads nowhere, or a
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

/// The same whether or not the file exists, so that it tells nothing about what lies outside.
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
