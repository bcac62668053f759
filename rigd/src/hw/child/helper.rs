//! rigd, started again to read an ELF in a process of its own, which a damaged file may end.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use nix::sys::resource::{Resource, setrlimit};
use rigd_rigfile::Program;

pub struct Helper {
    /// The first argument of its process. The path of the ELF follows.
    pub flag: &'static str,
    /// The kind of memory that is limited, and the limit in bytes.
    pub memory: (Resource, u32),
    /// What its process does with the ELF's bytes.
    pub work: fn(&[u8]) -> anyhow::Result<()>,
}

impl Helper {
    pub fn program(&self, elf: &Path) -> Program {
        Program {
            name: "/proc/self/exe".to_owned(),
            arguments: vec![self.flag.to_owned(), elf.display().to_string()],
            folder: ".".into(),
        }
    }

    /// Does the work, if that is what this process was started for.
    pub fn run_if_asked(&self) -> Option<ExitCode> {
        let mut arguments = std::env::args_os().skip(1);
        arguments.next().filter(|flag| flag == self.flag)?;
        let elf = PathBuf::from(arguments.next()?);
        let (resource, bytes) = self.memory;
        let _ = setrlimit(resource, bytes.into(), bytes.into());
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        match std::fs::read(elf).map_err(Into::into).and_then(|elf| (self.work)(&elf)) {
            Ok(()) => Some(ExitCode::SUCCESS),
            Err(error) => {
                eprintln!("{error}");
                Some(ExitCode::FAILURE)
            }
        }
    }
}
