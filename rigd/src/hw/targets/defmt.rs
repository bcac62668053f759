//! The process that decodes defmt. [`rigd_probe::defmt`] says why there is one.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;

use nix::sys::resource::{Resource, setrlimit};
use rigd_api::ops::Problem;
use rigd_api::rig::Program;
use rigd_base::text::{printable, shortened};
use rigd_probe::defmt::{self, Decoded};
use tokio::runtime::Handle;

use crate::hw::artifacts::Artifact;
use crate::hw::child::Child;

/// The first argument of the process. The path of the ELF follows.
const FLAG: &str = "--decode-defmt";
const MEMORY_BYTES: u64 = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(10);

/// Decodes, if that is what this process was started for.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let elf = arguments.next().filter(|flag| flag == FLAG).and(arguments.next())?;
    let _ = setrlimit(Resource::RLIMIT_AS, MEMORY_BYTES, MEMORY_BYTES);
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let served = std::fs::read(elf).and_then(|elf| defmt::serve(&elf, io::stdin(), io::stdout()));
    Some(
        served
            .inspect_err(|error| eprintln!("{error}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}

pub(super) struct Decoder {
    /// Or why there is nothing to decode with.
    elf: Result<Artifact, String>,
    process: Option<(UnixStream, Child)>,
    runtime: Handle,
}

impl Decoder {
    pub fn new(elf: Option<Artifact>, runtime: Handle) -> Self {
        let elf = elf.ok_or_else(|| "rigd does not have the firmware's ELF".to_owned());
        Self { elf, process: None, runtime }
    }

    /// Bytes that it has no means to decode are passed on as they are.
    pub fn decode(&mut self, bytes: &[u8]) -> Decoded {
        if let (Ok(elf), None) = (&self.elf, &self.process) {
            match self.start(elf) {
                Ok(process) => self.process = Some(process),
                Err(cause) => self.elf = Err(printable(&shortened(cause.trim(), 300))),
            }
        }
        let Some((socket, _)) = &mut self.process else {
            return Decoded { text: bytes.to_vec(), damaged: false };
        };
        defmt::ask(socket, bytes).unwrap_or_else(|_| {
            self.process = None;
            Decoded { text: Vec::new(), damaged: true }
        })
    }

    fn start(&self, elf: &Artifact) -> Result<(UnixStream, Child), String> {
        let program = Program {
            name: "/proc/self/exe".to_owned(),
            arguments: vec![FLAG.to_owned(), elf.path.display().to_string()],
            folder: ".".into(),
        };
        let spawn = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(PATIENCE))?;
            ours.set_write_timeout(Some(PATIENCE))?;
            let _entered = self.runtime.enter();
            let child = Child::spawn_on(&program, theirs.try_clone()?.into(), theirs.into())?;
            io::Result::Ok((ours, child))
        };
        let (mut socket, mut child) = spawn().map_err(|cause| cause.to_string())?;
        if defmt::ask(&mut socket, &[]).is_err() {
            self.runtime.block_on(child.kill());
            return Err(child.tail());
        }
        Ok((socket, child))
    }

    pub fn problem(&self) -> Option<Problem> {
        self.elf.as_ref().err().map(|cause| Problem {
            what: format!("defmt is recorded as raw bytes: {cause}"),
            remedy: "flash the ELF through rigd, with its symbols".to_owned(),
        })
    }
}
