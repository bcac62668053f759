//! The process that decodes defmt. [`rigd_probe::defmt`] says why there is one.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::sys::resource::Resource;
use rigd_api::ops::Problem;
use rigd_base::text::{printable, shortened};
use rigd_probe::defmt::{self, Decoded};
use tokio::runtime::Handle;

use crate::hw::artifacts::Artifact;
use crate::hw::child::{Child, Helper};

const TIMEOUT: Duration = Duration::from_secs(10);

pub const DECODER: Helper = Helper {
    flag: "--decode-defmt",
    memory: (Resource::RLIMIT_AS, 1 << 30),
    work: |elf| Ok(defmt::serve(elf, io::stdin(), io::stdout())?),
};

pub(super) struct Decoder {
    /// The ELF, or why there is nothing to decode with.
    elf: Result<Artifact, String>,
    process: Option<(UnixStream, Child)>,
}

impl Decoder {
    pub fn new(elf: Option<Artifact>) -> Self {
        let elf = elf.ok_or_else(|| "rigd does not have the firmware's ELF".to_owned());
        Self { elf, process: None }
    }

    /// Bytes that it has no means to decode are passed on as they are.
    pub fn decode(&mut self, bytes: &[u8]) -> Decoded {
        if let (Ok(elf), None) = (&self.elf, &self.process) {
            match Self::start(elf) {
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

    fn start(elf: &Artifact) -> Result<(UnixStream, Child), String> {
        let program = DECODER.program(&elf.path);
        let spawn = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(TIMEOUT))?;
            ours.set_write_timeout(Some(TIMEOUT))?;
            let child = Child::spawn_on(&program, theirs.try_clone()?.into(), theirs.into())?;
            io::Result::Ok((ours, child))
        };
        let (mut socket, mut child) = spawn().map_err(|cause| cause.to_string())?;
        if defmt::ask(&mut socket, &[]).is_err() {
            Handle::current().block_on(child.kill());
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
