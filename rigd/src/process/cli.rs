//! rigd's command line.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::Context;
use clap::Parser;
use rigd_base::text::printable;
use rigd_base::values::Span;
use rigd_logfiles::Format;
use rigd_rigfile::{RigFile, RigFileError};

const EXAMPLES: &str = "\
Examples:
  rigd                                      Record every CAN interface that is up, read-only
  rigd --rig bench.toml                     Record and serve what the rig file names
  rigd --rig demo --socket /tmp/rigd.sock   A virtual rig; needs no root
  rigd --rig demo --simulate 1h -o a.mcap   An hour of it, on a simulated clock

SIGHUP reloads the rig file. RIGD_LOG sets the level of the log: error, warn, info or debug.";

/// Records CAN and UART on one clock, and serves them to hilctl and MCP clients.
#[derive(Clone, Debug, Parser)]
#[command(name = "rigd", version, after_help = EXAMPLES)]
pub struct Options {
    /// The rig file, or `demo` for the built-in virtual rig
    #[arg(long, value_name = "FILE")]
    pub rig: Option<PathBuf>,

    /// If the rig file does not exist, go on as if none had been named
    #[arg(long, requires = "rig")]
    pub rig_optional: bool,

    /// Only check the rig file and its DBCs: exit with 0 if they are valid, and with 2 if not
    #[arg(long, requires = "rig")]
    pub check: bool,

    /// Only put the rig file's outputs in their safe state, as is needed after a crash
    #[arg(long, requires = "rig", conflicts_with_all = ["check", "private"])]
    pub safe_state: bool,

    /// Only run a virtual rig for this long on a simulated clock, as fast as possible
    #[arg(long, value_name = "DURATION", value_parser = simulated_time, requires_all = ["rig", "output"])]
    #[arg(conflicts_with_all = ["check", "safe_state", "private", "rig_optional"])]
    pub simulate: Option<Span>,

    /// The recording that --simulate writes, ending in .mcap
    #[arg(short, long, value_name = "FILE", value_parser = recording_path, requires = "simulate")]
    pub output: Option<PathBuf>,

    /// Only print this computer's CAN interfaces, serial ports and debug probes, as JSON
    #[arg(long, conflicts_with = "rig")]
    pub discover: bool,

    /// Only print probe-rs's name of this chip, or exit with 1, as `hilctl import` needs
    #[arg(long, hide = true, value_name = "NAME", conflicts_with = "rig")]
    pub find_chip: Option<String>,

    /// Where to listen, unless systemd passes a socket
    #[arg(long, value_name = "PATH", env = "RIGD_SOCKET", default_value = rigd_api::DEFAULT_SOCKET)]
    pub socket: PathBuf,

    /// The folder for recordings [default: /var/lib/rigd for root, else ~/.local/state/rigd]
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,

    /// A folder in memory, for the copy of the rig file that --safe-state goes by [default: the
    /// socket's folder]
    #[arg(long, value_name = "DIR")]
    pub runtime: Option<PathBuf>,

    /// Serve the process that started us, as `hilctl --rig` needs: print the path of a temporary
    /// socket when ready, and leave nothing but --state behind once standard input closes
    #[arg(long, hide = true)]
    pub private: bool,
}

fn simulated_time(typed: &str) -> Result<Span, String> {
    let span = typed.parse::<Span>().map_err(|error| error.to_string())?;
    let most = Span(crate::process::simulate::LONGEST);
    if span <= most { Ok(span) } else { Err(format!("a simulation lasts at most {most}")) }
}

fn recording_path(typed: &str) -> Result<PathBuf, &'static str> {
    let is_recording = Format::of_extension(typed.as_ref()) == Some(Format::Mcap);
    let refusal = "name a file that ends in .mcap; `hilctl convert` makes other formats of it";
    is_recording.then(|| typed.into()).ok_or(refusal)
}

impl Options {
    pub fn state_folder(&self) -> anyhow::Result<PathBuf> {
        match &self.state {
            Some(folder) => Ok(folder.clone()),
            None if nix::unistd::geteuid().is_root() => Ok("/var/lib/rigd".into()),
            None => rigd_base::folders::state()
                .context("there is no home folder; name a state folder with --state"),
        }
    }

    pub fn load_rig(&self) -> Result<Option<RigFile>, RigFileError> {
        match self.rig.as_deref().map(RigFile::load).transpose() {
            Err(RigFileError::Unreadable { cause, .. })
                if self.rig_optional && cause.kind() == ErrorKind::NotFound =>
            {
                Ok(None)
            }
            Ok(Some(file)) => {
                for warning in &file.warnings {
                    log::warn!("{}", printable(&warning.to_string()));
                }
                Ok(Some(file))
            }
            loaded => loaded,
        }
    }
}
