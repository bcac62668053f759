//! Finding a project's suites.

use std::collections::BTreeSet;

use rigd_base::file::decode_text;
use rigd_suite::manifest::Manifest;
use walkdir::{DirEntry, WalkDir};

use crate::files::{is_yaml, read_bytes, unreadable};
use crate::prelude::*;
use crate::roots::Roots;

/// One search looks at no more files and folders than this.
const MOST_ENTRIES: usize = 500_000;
/// Tools fill these folders, and no suite of the project's is in them.
const PASSED_OVER: [&str; 2] = ["node_modules", "__pycache__"];
/// A folder with one of these is a build's or a Python environment's. Its name would not tell, since
/// tests of the device may well be in a folder called `target`.
const MARKS_OF_TOOLS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Finds the manifests that `typed` means: each file itself, and those in each folder, in the order
/// of their paths. With nothing typed, the whole project's. There is at least one.
pub fn find(project: &Project, typed: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let whole = match &project.roots {
        Roots::Within(roots) => roots.iter().filter(|root| root.is_dir()).cloned().collect(),
        Roots::Anywhere => vec![PathBuf::from(".")],
    };
    let places = if typed.is_empty() { &whole } else { typed };
    let mut found = Vec::new();
    for place in places {
        if !project.resolve(place)?.is_dir() {
            found.push(place.clone());
            continue;
        }
        let before = found.len();
        search(project, place, &mut found)?;
        if found.len() == before && !typed.is_empty() {
            return Err(none_in(&place.display().to_string()));
        }
    }
    if found.is_empty() { Err(none_in("the project")) } else { Ok(found) }
}

fn none_in(place: &str) -> Failure {
    Failure::invalid_argument(
        printable(&format!("there is no suite in {place}")),
        "a suite is a .yaml file with the keys `suite` and `tests`; docs/guides/write-suites.md describes it",
    )
}

fn is_passed_over(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || PASSED_OVER.contains(&&*name)
        || (path.is_dir() && MARKS_OF_TOOLS.iter().any(|mark| path.join(mark).exists()))
}

/// Says whether a link to a folder leads to what the search of `top` does not reach otherwise.
fn leads_on(project: &Project, top: &Path, link: &Path) -> bool {
    let Ok(real) = link.canonicalize() else { return true };
    let is_within = real.starts_with(top)
        && !real.ancestors().take_while(|path| *path != top).any(is_passed_over);
    if is_within || top.starts_with(&real) {
        return false;
    }
    let warn = |failure: &Failure| {
        project.observer.tell(Notice::Warning(&format!("not searched for suites: {failure}")))
    };
    project.resolve(link).inspect_err(warn).is_ok()
}

fn search(project: &Project, folder: &Path, found: &mut Vec<PathBuf>) -> Result<(), Failure> {
    let top = folder.canonicalize().map_err(|cause| unreadable(folder, &cause))?;
    let mut entered = BTreeSet::new();
    let is_searched = |entry: &DirEntry| {
        let path = entry.path();
        let mut is_new_folder = || {
            (!entry.path_is_symlink() || leads_on(project, &top, path))
                && entered.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
        };
        entry.depth() == 0
            || !is_passed_over(path) && (!entry.file_type().is_dir() || is_new_folder())
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for (count, entry) in walk.into_iter().filter_entry(is_searched).enumerate() {
        // A suite that is passed over in silence could not fail its run.
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                let is_top = path == folder;
                let is_dangling = path.is_symlink() && !path.exists();
                if !is_top && is_passed_over(&path) {
                    continue;
                }
                let failure = unreadable(&path, &error.into());
                if is_top || !is_dangling || is_yaml(&path) {
                    return Err(failure);
                }
                project.observer.tell(Notice::Warning(&format!(
                    "the link {} leads nowhere",
                    printable(&path.to_string_lossy())
                )));
                continue;
            }
        };
        if count == MOST_ENTRIES {
            let summary = format!("{} holds over {MOST_ENTRIES} files", folder.display());
            return Err(Failure::invalid_argument(summary, "name the folder that has the suites"));
        }
        let path = entry.path();
        let is_candidate = is_yaml(path) && project.resolve(path).is_ok_and(|real| real.is_file());
        if is_candidate && Manifest::is_meant_by(&decode_text(&read_bytes(path)?).text) {
            found.push(path.to_owned());
        }
    }
    Ok(())
}
