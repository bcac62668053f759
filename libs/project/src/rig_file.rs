//! Rig files that are read on this side. One that a tool's argument names may hold only in-process
//! virtual drivers, and name only files of the project.

mod draft;

use std::io::Write;

use rigd_rigfile::{DEMO, RigFile, RigFileError};
use rigd_sim::simulation::check_fitness;
use tempfile::NamedTempFile;
use toml_edit::{DocumentMut, Item, Value};

pub use self::draft::for_hardware;
use crate::files::read_text;

use crate::prelude::*;

/// Loads a rig file that the user trusts with hardware.
pub fn load_trusted(path: &Path) -> Result<RigFile, Failure> {
    RigFile::load(path).map_err(refusal)
}

fn refusal(error: RigFileError) -> Failure {
    let failure = Failure::invalid_argument(
        error.to_string(),
        "docs/reference/rig-file.md describes the rig file",
    );
    let RigFileError::Mistakes { mistakes, .. } = error else { return failure };
    let mistakes: Vec<_> = mistakes
        .into_iter()
        .map(|mistake| json!({"line": mistake.line, "message": mistake.message}))
        .collect();
    failure.with_details(&json!({"mistakes": mistakes}))
}

fn has_rig_table(text: &str) -> bool {
    text.parse::<DocumentMut>()
        .is_ok_and(|document| document.get("rig").is_some_and(Item::is_table_like))
}

pub fn is_crucihils(path: &Path) -> bool {
    read_text(path).is_ok_and(|text| has_rig_table(&text))
}

/// Gives the values of `key` in the tables of `section`.
fn values<'a>(rig: &'a mut DocumentMut, section: &str, key: &str) -> Vec<&'a mut Value> {
    let tables = rig.as_table_mut().get_mut(section).and_then(Item::as_table_like_mut);
    let tables = tables.into_iter().flat_map(|tables| tables.iter_mut());
    let given =
        tables.filter_map(|(_, table)| table.as_table_like_mut()?.get_mut(key)?.as_value_mut());
    let each = |value: &'a mut Value| match value {
        Value::Array(all) => Vec::from_iter(all.iter_mut()),
        one => vec![one],
    };
    given.flat_map(each).collect()
}

/// Makes the paths in `rig` absolute. None is read before it is known to be in the roots.
fn confine(rig: &mut DocumentMut, folder: &Path, project: &Project) -> Result<(), Failure> {
    for (section, key) in [("can", "dbc"), ("instrument", "profile")] {
        for value in values(rig, section, key) {
            let Some(path) = value.as_str().map(|typed| folder.join(typed)) else { continue };
            let path = project.resolve(&path)?;
            // A profile may be the name of one that is built in.
            if path.exists() {
                *value = path.to_string_lossy().into_owned().into();
            }
        }
    }
    Ok(())
}

/// Gives the rig, and a copy of its file for a private rigd, since the original could change after
/// the check.
pub fn load_virtual(
    project: &Project,
    typed: &Path,
) -> Result<(RigFile, Option<NamedTempFile>), Failure> {
    if typed.as_os_str() == DEMO {
        return Ok((load_trusted(typed)?, None));
    }
    let path = project.resolve(typed)?;
    let path = std::path::absolute(&path).unwrap_or(path);
    let mut text = read_text(&path)?;
    if has_rig_table(&text) {
        text = project.peers.translate_rig(&text, &path)?;
    }
    let mut table = text.parse::<DocumentMut>().map_err(|error| {
        let summary = format!("{} is not TOML: {error}", typed.display());
        Failure::invalid_argument(
            summary.lines().map(printable).collect::<Vec<_>>().join("\n"),
            "docs/reference/rig-file.md describes the rig file",
        )
    })?;
    confine(&mut table, path.parent().unwrap_or(&path), project)?;
    let rig = RigFile::parse(&text, &path).map_err(refusal)?;
    check_fitness(&rig).map_err(|unfit| {
        let summary = format!(
            "{} may hold only in-process virtual drivers: {}",
            typed.display(),
            unfit.summary
        );
        Failure::new(
            ErrorType::PermissionDenied,
            printable(&summary),
            "hardware and programs come only from the rig that hilctl was started with: give it \
             rigd's own rig file with --rig, and leave out `rig_toml_path`",
        )
    })?;
    table.insert("name", rig.name.as_str().into());
    let copy = NamedTempFile::with_suffix(".toml").and_then(|mut copy| {
        copy.write_all(table.to_string().as_bytes())?;
        Ok(copy)
    });
    let copy = copy.map_err(|cause| {
        Failure::invalid_argument(format!("cannot use $TMPDIR: {cause}"), "name a writable folder")
    })?;
    Ok((rig, Some(copy)))
}
