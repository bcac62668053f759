//! Where the output of a command or a tool goes. A file has no name until it is whole, so however
//! the program ends, it leaves no part behind.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use rigd_base::file::AtomicFile;

use crate::files::WRITABLE;
use crate::prelude::*;

enum Output {
    /// Standard output, a pipe or a device is written in place.
    Stream(File),
    Replacing(AtomicFile),
    New(AtomicFile),
}

pub struct Destination {
    output: Output,
    /// Every error begins with these words.
    failed: String,
}

impl Destination {
    /// Opens what a person has named, unless that is one of `inputs`. `-` is a standard stream.
    pub fn open<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let is_stdout = path.as_os_str() == "-";
        let name =
            if is_stdout { "standard output".to_owned() } else { path.display().to_string() };
        let failed = format!("cannot write to {name}");
        let old = metadata(path, io::stdout());
        let mut inputs = inputs.into_iter().filter_map(|input| metadata(input, io::stdin()));
        if let Some(old) = old.as_ref().filter(|old| old.is_file())
            && inputs.any(|input| (old.dev(), old.ino()) == (input.dev(), input.ino()))
        {
            return Err(Error::input(format!("{failed}: it is the input"), "name another file"));
        }
        let opened = if is_stdout {
            duplicate(io::stdout()).map(Output::Stream)
        } else if old.is_some_and(|old| !old.is_file()) {
            File::create(path).map(Output::Stream)
        } else {
            AtomicFile::create(path).map(Output::Replacing)
        };
        let output =
            opened.map_err(|cause| Error::input(format!("{failed}: {cause}"), WRITABLE))?;
        Ok(Self { output, failed })
    }

    /// Opens the `path` of a tool, and gives its absolute name. An agent may choose that path, so
    /// it can name only a new file.
    pub fn create_new(project: &Project, typed: &str) -> Result<(Self, PathBuf), Failure> {
        const NEW: &str = "name a new file in a folder that exists";
        let path = Path::new(typed);
        let allowed = project.resolve(path)?;
        let failed = printable(&format!("cannot write to {}", shortened(typed, 200)));
        let refuse = |cause: &dyn Display, remedy| {
            Failure::invalid_argument(format!("{failed}: {cause}"), remedy)
        };
        let name =
            path.file_name().filter(|name| typed.as_bytes().ends_with(name.as_encoded_bytes()));
        let name = name.ok_or_else(|| refuse(&"it names no file", NEW))?;
        // A link counts, even one to nothing.
        if fs::symlink_metadata(path).is_ok() {
            return Err(refuse(&"it exists, and a tool replaces no file", NEW));
        }
        let folder = fs::canonicalize(Path::new(".").join(allowed.parent().unwrap_or(&allowed)))
            .map_err(|cause| refuse(&format_args!("its folder: {cause}"), NEW))?;
        let path = folder.join(name);
        let file = AtomicFile::create(&path).map_err(|cause| refuse(&cause, WRITABLE))?;
        Ok((Self { output: Output::New(file), failed }, path))
    }

    const fn file(&self) -> &File {
        match &self.output {
            Output::Stream(file) => file,
            Output::Replacing(file) | Output::New(file) => file.file(),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.file().is_terminal()
    }

    /// Call this if `format` is binary.
    pub fn refuse_terminal(&self, format: impl Display) -> Result<()> {
        if self.is_terminal() {
            let summary = format!("{format} is binary, and the output is a terminal");
            return Err(Error::input(summary, "name a file, or use a pipe"));
        }
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file().write_all(bytes).map_err(|cause| Error::io(&self.failed, cause))
    }

    /// Gives a regular file its name, after writing `header` over its start.
    pub fn finish(self, header: Option<&[u8]>) -> Result<()> {
        let (file, commit): (_, fn(AtomicFile) -> io::Result<()>) = match self.output {
            Output::Stream(_) => return Ok(()),
            Output::Replacing(file) => (file, AtomicFile::commit),
            Output::New(file) => (file, AtomicFile::commit_new),
        };
        let written = file.file().write_all_at(header.unwrap_or_default(), 0);
        written.and_then(|()| commit(file)).map_err(|cause| Error::io(&self.failed, cause))
    }
}

fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// Describes the file at `path`, or `stream` if the path is `-`.
fn metadata(path: &Path, stream: impl AsFd) -> Option<Metadata> {
    if path.as_os_str() == "-" {
        return duplicate(stream).ok()?.metadata().ok();
    }
    fs::metadata(path).ok()
}
