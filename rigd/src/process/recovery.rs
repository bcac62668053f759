//! Reaching the safe state after a crash.
//!
//! By then the rig file may have been edited, and no longer name what was being driven. So the
//! state folder holds a copy of it while a daemon runs, which a crash leaves behind.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use rigd_base::file::{decode_text, write_atomically};
use rigd_rigfile::RigFile;

use crate::control::safe_state;
use crate::hw::{Hardware, StateFolder};
use crate::process::cli::Options;

const COPY: &str = "rig-in-force.toml";

/// Puts the outputs in their safe state, unless a daemon is running on the state folder.
pub async fn apply_safe_state(options: &Options) -> anyhow::Result<()> {
    let folder = options.state_folder()?;
    let _lock = StateFolder::lock(&folder)?;
    let path = options.rig.as_deref().expect("the option requires it");
    // The usual limit on a rig file's size is no reason to leave an output on.
    let bytes = match fs::read(folder.join(COPY)).or_else(|_| fs::read(path)) {
        Err(error) if options.rig_optional && error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read.with_context(|| format!("cannot read the rig file {}", path.display()))?,
    };
    let outputs = RigFile::parse_outputs(&decode_text(&bytes).text, path)?;
    Ok(safe_state::apply_alone(&outputs).await?)
}

/// A rig that has no outputs needs no copy.
pub fn keep_copy(options: &Options, hw: &Hardware, state: &Path) {
    let original = options.rig.as_ref().filter(|_| !hw.setup().devices.is_empty());
    let Some(Ok(bytes)) = original.map(fs::read) else { return remove_copy(state) };
    let copy = state.join(COPY);
    if let Err(error) = write_atomically(&copy, &bytes) {
        log::warn!("cannot write {}: {error}", copy.display());
    }
}

pub fn remove_copy(state: &Path) {
    let _ = fs::remove_file(state.join(COPY));
}
