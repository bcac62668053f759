//! Finding and reading the specifications of a project.

pub mod tools;

use std::sync::Arc;

use rigd_base::suggest;
use rigd_measure::Product;
use rigd_suite::manifest::product::{self, FOLDERS, Specification};
use walkdir::WalkDir;

use crate::prelude::*;
use crate::suites::Gathered;

/// Lists the YAML files in `products/` and `parts/`, in the order of their paths.
pub fn all_files(project: &Project) -> Result<Vec<PathBuf>, Failure> {
    files_in(project, &FOLDERS.map(PathBuf::from))
}

/// Lists the YAML files among these files and folders.
pub fn files_in(project: &Project, places: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let entries = places.iter().flat_map(|place| WalkDir::new(place).sort_by_file_name()).flatten();
    let is_readable = |path: &PathBuf| project.resolve(path).is_ok_and(|real| real.is_file());
    let paths = entries.map(walkdir::DirEntry::into_path).filter(|path| files::is_yaml(path));
    let found = Vec::from_iter(paths.filter(is_readable).take(limits::RESULT_ITEMS + 1));
    if found.len() > limits::RESULT_ITEMS {
        let summary = format!("the project has over {} specifications", limits::RESULT_ITEMS);
        return Err(Failure::invalid_argument(summary, "name one by its path"));
    }
    Ok(found)
}

/// Gives the file of the product that `typed` means, which is an id or a path.
pub fn find(project: &Project, typed: &str) -> Result<PathBuf, Failure> {
    let id = typed.trim();
    if product::is_path(id) {
        return Ok(id.into());
    }
    let all = all_files(project)?;
    let is_called = |path: &&PathBuf| path.file_stem().is_some_and(|stem| stem == id);
    let has_id = |path: &&PathBuf| read(project, path).is_ok_and(|product| product.id.0 == id);
    all.iter().find(is_called).or_else(|| all.iter().find(has_id)).cloned().ok_or_else(|| {
        let guess =
            suggest::did_you_mean(id, all.iter().filter_map(|path| path.file_stem()?.to_str()));
        Failure::invalid_argument(
            printable(&format!("there is no specification `{}`{guess}", shortened(id, 64))),
            "an id is looked for in products/ and parts/ of the working folder; or give a path",
        )
    })
}

/// Gives the product that `typed` means, with all that it takes from its bases.
pub fn load(project: &Project, typed: &str) -> Result<Arc<Product>, Failure> {
    read(project, &find(project, typed)?)
}

pub fn read(project: &Project, path: &Path) -> Result<Arc<Product>, Failure> {
    let bytes = files::read_bytes(&project.resolve(path)?)?;
    parse(project, &files::name_in_project(path), bytes)?.into_product()
}

/// The file `name` holds `bytes`, whatever is on the disk. Its bases are read from there.
pub fn parse(project: &Project, name: &str, bytes: Vec<u8>) -> Result<Specification, Failure> {
    let mut gathered = Gathered::default();
    gathered.insert(name, bytes);
    loop {
        let specification = Specification::read(name, &gathered.files);
        match specification.bases.last() {
            Some(base) if gathered.fetch(project, base)? => {}
            _ => return Ok(specification),
        }
    }
}

/// Puts the specification in place of its id or path, in the arguments of a `measure`.
pub fn fill_in(project: &Project, arguments: &mut Value) -> Result<(), Failure> {
    for key in ["product", "part"] {
        if let Some(typed) = arguments.get(key).and_then(Value::as_str) {
            arguments[key] = json!(load(project, typed)?);
        }
    }
    Ok(())
}
