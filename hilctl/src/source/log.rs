//! Opening the log that `--log` names, with its progress and its warnings on stderr.

use std::fs::{self, File};
use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use indicatif::ProgressBar;
use rigd_bench::past::{Dbcs, Log, Reading};
use rigd_project::rig_file::load_trusted;
use tempfile::NamedTempFile;

use crate::log_input::{InputArgs, Warnings, progress_bar};
use crate::prelude::*;

pub struct OpenLog {
    log: Log,
    pub bar: ProgressBar,
    /// What came through a pipe, which could not be read twice.
    _copy: Option<NamedTempFile>,
}

impl OpenLog {
    pub fn open(
        path: &Path,
        args: &InputArgs,
        bench: &BenchArgs,
        databases: &[PathBuf],
    ) -> Result<Self> {
        let dbcs = match (databases, &bench.rig) {
            ([], None) => Dbcs::None,
            ([], Some(rig)) => Dbcs::Of(Box::new(load_trusted(rig)?)),
            (paths, _) => Dbcs::Files(dbcs::load(paths)?),
        };
        let copy = copy_of_pipe(path).map_err(|cause| Error::io("cannot copy the log", cause))?;
        let file = copy.as_ref().map_or(path, NamedTempFile::path);
        let bar = progress_bar(fs::metadata(file).map_or(0, |file| file.len()));
        let (shown, warnings) = (bar.clone(), Arc::new(Mutex::new(Warnings::of(path))));
        let told = Arc::clone(&warnings);
        let tell = move |reading: Reading<'_>| match (reading, warnings.lock()) {
            (Reading::Bytes(count), _) => shown.set_position(count),
            // A command tells of the recorded gaps that lie in its own span.
            (Reading::Warning(warning), Ok(mut all)) if warning.gap().is_none() => {
                shown.suspend(|| all.tell(warning))
            }
            (Reading::Warning(_), _) => {}
        };
        let mut log = Log::open(file, args.options(), dbcs, tell)?;
        told.lock().iter().for_each(|all| all.tell_the_rest());
        log.zone = if args.assumes_zone(log.format) { args.zone() } else { args.zone_of_user() };
        args.remark_on_zone(log.format);
        Ok(Self { log, bar, _copy: copy })
    }
}

fn copy_of_pipe(path: &Path) -> io::Result<Option<NamedTempFile>> {
    let is_stdin = path.as_os_str() == "-";
    if !is_stdin && fs::metadata(path).ok().is_none_or(|file| file.is_file() || file.is_dir()) {
        return Ok(None);
    }
    let mut copy = NamedTempFile::new()?;
    match is_stdin {
        true => io::copy(&mut io::stdin(), &mut copy)?,
        false => io::copy(&mut File::open(path)?, &mut copy)?,
    };
    Ok(Some(copy))
}

impl Deref for OpenLog {
    type Target = Log;

    fn deref(&self) -> &Log {
        &self.log
    }
}

impl DerefMut for OpenLog {
    fn deref_mut(&mut self) -> &mut Log {
        &mut self.log
    }
}
