//! A rig file that an argument names. It may hold only in-process virtual drivers, and name only
//! files of the project.

use std::io::Write;
use std::path::Path;

use rigd_api::rig::{DEMO, RigFile};
use rigd_api::text::printable;
use rigd_api::{ErrorType, Failure};
use rigd_sim::simulation::check_fitness;
use tempfile::NamedTempFile;
use toml::{Table, Value};

use super::failure_of;
use crate::commands::check::refusal;
use crate::commands::import::crucihil;
use crate::roots::Roots;
use crate::suites::read_text;

fn has_rig_table(text: &str) -> bool {
    text.parse::<Table>().is_ok_and(|table| table.get("rig").is_some_and(Value::is_table))
}

pub fn is_crucihils(path: &Path) -> bool {
    read_text(path).is_ok_and(|text| has_rig_table(&text))
}

/// The values of `key` in the tables of `section`.
fn values<'a>(rig: &'a mut Table, section: &str, key: &str) -> Vec<&'a mut Value> {
    let tables = rig.get_mut(section).and_then(Value::as_table_mut).into_iter().flatten();
    let given = tables.filter_map(|(_, table)| table.get_mut(key));
    let each = |value: &'a mut Value| match value {
        Value::Array(all) => Vec::from_iter(all),
        one => vec![one],
    };
    given.flat_map(each).collect()
}

/// Makes the paths in `rig` absolute. None is read before it is known to be in the roots.
fn confine(rig: &mut Table, folder: &Path, roots: &Roots) -> Result<(), Failure> {
    for (section, key) in [("can", "dbc"), ("instrument", "profile")] {
        for value in values(rig, section, key) {
            let Some(path) = value.as_str().map(|typed| folder.join(typed)) else { continue };
            let path = roots.resolve(&path)?;
            // A profile may be the name of one that is built in.
            if path.exists() {
                *value = path.to_string_lossy().into_owned().into();
            }
        }
    }
    Ok(())
}

/// The rig, and a copy of its file for a private rigd: the original could change after the check.
pub fn load(roots: &Roots, typed: &Path) -> Result<(RigFile, Option<NamedTempFile>), Failure> {
    if typed.as_os_str() == DEMO {
        return Ok((RigFile::load(typed).map_err(refusal)?, None));
    }
    let path = roots.resolve(typed)?;
    let path = std::path::absolute(&path).unwrap_or(path);
    let mut text = read_text(&path)?;
    if has_rig_table(&text) {
        text = crucihil::convert(&text, &path, Some(&path)).map_err(failure_of)?.text;
    }
    // The parser of rig files explains what is not TOML, and reads nothing for it.
    let mut table = text.parse::<Table>().unwrap_or_default();
    confine(&mut table, path.parent().unwrap_or(&path), roots)?;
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
    table.insert("name".into(), rig.name.clone().into());
    let copy = NamedTempFile::with_suffix(".toml").and_then(|mut copy| {
        copy.write_all(table.to_string().as_bytes())?;
        Ok(copy)
    });
    let copy = copy.map_err(|cause| {
        Failure::invalid_argument(format!("cannot use $TMPDIR: {cause}"), "name a writable folder")
    })?;
    Ok((rig, Some(copy)))
}
