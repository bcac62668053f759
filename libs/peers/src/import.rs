//! Turning HardCI's config, CruciHiL's rig or Litmus's station into a rig file.

pub(crate) mod crucihil;
mod draft;
mod hardci;
mod litmus;
mod mistakes;

use std::path::Path;

use rigd_base::{Failure, file, limits};
use rigd_rigfile::{RigFile, RigFileError};

pub use self::draft::Draft;
pub use self::litmus::Station;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Whether every instrument of a station becomes a virtual one.
    pub all_virtual: bool,
    /// Whether the channels of HardCI's adapters can be set with no bounds, as in HardCI.
    pub unbounded: bool,
}

/// Converts the file `source`, whichever tool's it is, for a rig file at `destination`.
pub fn convert(
    source: &Path,
    destination: Option<&Path>,
    Options { all_virtual, unbounded }: Options,
) -> Result<Draft, Failure> {
    let text = read(source)?;
    let draft = if litmus::is_meant_by(&text) {
        litmus::convert(&text, source, destination, all_virtual)?
    } else if all_virtual {
        let summary = format!("{} is not a station file of Litmus's", source.display());
        return Err(Failure::invalid_argument(summary, "leave out --virtual"));
    } else if crucihil::is_meant_by(&text, source) {
        crucihil::convert(&text, source, destination)?
    } else {
        hardci::convert(&text, source, destination, unbounded)?
    };
    check(&draft.text, source, destination)?;
    Ok(draft)
}

/// Fails as the import of this station file would.
pub fn check_station(source: &Path) -> Result<(), Failure> {
    check(&litmus::convert(&read(source)?, source, None, false)?.text, source, None)
}

fn read(source: &Path) -> Result<String, Failure> {
    file::read_text(source, limits::RIG_FILE_BYTES).map_err(|cause| {
        Failure::invalid_argument(
            format!("cannot read {}: {cause}", source.display()),
            "name the config, such as .hardci/config.yaml",
        )
    })
}

/// A value can be valid where it came from, and past a limit of ours.
fn check(text: &str, source: &Path, rig: Option<&Path>) -> Result<(), Failure> {
    let refuse = |problems: &[String]| {
        let line = |problem| format!("{} gives no valid rig file: {problem}", source.display());
        let summary = Vec::from_iter(problems.iter().map(line)).join("\n");
        Err(Failure::invalid_argument(summary, "change that in the config, and import it again"))
    };
    if text.len() as u64 > limits::RIG_FILE_BYTES {
        return refuse(&["it would be too large".to_owned()]);
    }
    match RigFile::parse(text, rig.unwrap_or(Path::new("rig.toml"))) {
        Ok(_) => Ok(()),
        Err(RigFileError::Mistakes { mistakes, .. }) => {
            refuse(&Vec::from_iter(mistakes.into_iter().map(|mistake| mistake.message)))
        }
        Err(other) => refuse(&[other.to_string()]),
    }
}
