//! `driver = "command"`: the flasher that the rig file names.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use rigd_base::progress::{Progress, Reporter};
use rigd_base::{ErrorType, Failure};
use rigd_firmware::{Image, hex};
use rigd_probe::Flashing;
use rigd_rigfile::{Commands, Program};
use tempfile::NamedTempFile;
use tokio::runtime::Handle;

use super::flashing::half_flashed;
use super::{Board, Facts};
use crate::hw::artifacts::Artifact;
use crate::hw::child;

/// How long it may take to kill a command that has run out of time.
pub const GRACE: Duration = Duration::from_secs(10);

impl Facts {
    pub fn program(&self, key: &str) -> Result<&Program, Failure> {
        let found = self.config.commands.by_key().find(|&(known, _)| known == key);
        found.map(|(_, program)| program).ok_or_else(|| {
            Failure::new(
                ErrorType::NotSupported,
                format!("the rig file names no `{key}` command for {}", self.name),
                format!("the bench's owner can add one under [target.{}.commands]", self.name),
            )
        })
    }
}

impl Board {
    /// `values` are for [`Commands::PLACEHOLDERS`], in their order.
    pub(super) fn command(&self, key: &str, values: &[String]) -> Result<(), Failure> {
        let (mut program, mut environment) = (self.facts.program(key)?.clone(), Vec::new());
        for ((placeholder, variable), value) in Commands::PLACEHOLDERS.into_iter().zip(values) {
            let places = program.arguments.iter_mut().filter(|word| *word == placeholder);
            places.for_each(|word| word.clone_from(value));
            environment.push((variable, &**value));
        }
        let running = child::run(&program, &environment, self.facts.config.timeout(), &[0]);
        Handle::current().block_on(running).map(drop).map_err(|failure| Failure {
            error_type: match key {
                "probe" => ErrorType::TargetNotDetected,
                "reset" | "reset_halt" => ErrorType::ResetFailed,
                _ => ErrorType::FlashFailed,
            },
            ..failure
        })
    }

    pub(super) fn flash_by_command(
        &self,
        artifact: &Artifact,
        image: &Image,
        how: Flashing,
        progress: &Reporter,
    ) -> Result<(), Failure> {
        let files = as_hex(image).and_then(|hex| Ok((hex, std::path::absolute(&artifact.path)?)));
        let (hex, file) = files.map_err(|cause| {
            Failure::new(
                ErrorType::FlashFailed,
                format!("nothing was flashed, as the flasher's file cannot be made: {cause}"),
                "the folder for temporary files is full or read-only",
            )
        })?;
        let shown = |path: &Path| path.display().to_string();
        let values =
            [shown(hex.path()), shown(&file), format!("{:#010x}", image.segments[0].address)];
        let stage = |stage: &str, done| {
            progress.report(Progress { stage: stage.to_owned(), done, total: None });
        };
        self.facts.carried.forget()?;
        if how.mass_erase {
            stage("erasing", 1);
            self.command("mass_erase", &[]).map_err(half_flashed)?;
        }
        stage("flashing", 2);
        self.command("flash", &values).map_err(half_flashed)
    }
}

/// Writes exactly the bytes that were checked. Given an ELF, some flashers also write its headers.
fn as_hex(image: &Image) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("rigd-").suffix(".hex").tempfile()?;
    file.write_all(hex::write_all(&image.segments).map_err(io::Error::other)?.as_bytes())?;
    Ok(file)
}
