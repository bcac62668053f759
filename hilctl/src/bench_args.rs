//! The global options that say which bench a command is for.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use rigd_client::ssh::{Host, Prompts};
use rigd_client::{Bench, Endpoint, environment};
use rigd_frames::Name;
use rigd_project::verify::TrialRig;
use rigd_project::{Error, Project, Result};

#[derive(Clone, Debug, clap::Args)]
pub struct BenchArgs {
    /// Talk to the rigd at this socket [default: $RIGD_SOCKET, then /run/rigd/rigd.sock]
    #[arg(long, global = true, value_name = "PATH")]
    pub socket: Option<PathBuf>,

    /// Reach rigd through ssh, at USER@HOST or by a name from `hilctl rigs`. --socket is then a
    /// path on that host.
    #[arg(long, global = true, value_name = "HOST")]
    pub ssh: Option<Host>,

    /// Start a private rigd on this rig file for the life of the command. The rig `demo` is built
    /// in.
    #[arg(long, global = true, value_name = "FILE")]
    pub rig: Option<PathBuf>,

    /// Keep the history and the recording of --rig in this folder, for later commands.
    #[arg(long, global = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
}

/// The bench that the options name.
pub enum Choice<'a> {
    Running(Endpoint),
    /// A private daemon is to be started on this rig file.
    RigFile(&'a Path),
}

impl BenchArgs {
    pub fn open(&self) -> Result<Bench> {
        self.open_with(if io::stderr().is_terminal() {
            Prompts::Allowed
        } else {
            Prompts::Forbidden
        })
    }

    pub fn open_with(&self, prompts: Prompts) -> Result<Bench> {
        let bench = match self.choice()? {
            Choice::Running(endpoint) => Bench::at(endpoint, prompts),
            Choice::RigFile(path) => Bench::private(path, self.state.as_deref())?,
        };
        Ok(bench.with_inherited_lease(environment::inherited_lease()))
    }

    /// Gives the rig to try suites on, which needs no daemon if it can be simulated.
    pub fn trial_rig(&self, project: &Project) -> Result<TrialRig> {
        Ok(match self.choice()? {
            Choice::Running(_) => TrialRig::of_bench(&self.open()?, project),
            Choice::RigFile(path) => TrialRig::of_file(project, path, self.state.as_deref())?,
        })
    }

    /// Gives `None` for a private daemon.
    pub fn endpoint(&self) -> Result<Option<Endpoint>> {
        Ok(match self.choice()? {
            Choice::Running(endpoint) => Some(endpoint),
            Choice::RigFile(_) => None,
        })
    }

    pub fn choice(&self) -> Result<Choice<'_>> {
        if self.state.is_some() && self.rig.is_none() {
            return Err(Error::input(
                "--state is for the private rigd of --rig",
                "leave it out: a rigd that is running has its own",
            ));
        }
        // clap would miss this when the command's name stands between the two.
        let conflict = |option: &str| {
            Error::input(
                format!("{option} and --rig both say which rigd to use"),
                format!("give {option} for one that is running, or --rig to start a private one"),
            )
        };
        let socket = self.socket.clone();
        match (&self.ssh, socket, &self.rig) {
            (Some(_), _, Some(_)) => Err(conflict("--ssh")),
            (None, Some(_), Some(_)) => Err(conflict("--socket")),
            (None, None, Some(path)) => Ok(Choice::RigFile(path)),
            (Some(host), socket, None) => registered_or_host(host, socket).map(Choice::Running),
            (None, socket, None) => {
                Ok(Choice::Running(Endpoint::Socket(socket.unwrap_or_else(environment::socket))))
            }
        }
    }
}

/// A registered name wins over a host of that name, and `socket` over the registered one.
fn registered_or_host(host: &Host, socket: Option<PathBuf>) -> Result<Endpoint> {
    let registered = match host.as_str().parse::<Name>() {
        Ok(name) => environment::registry().load()?.by_name.remove(&name),
        Err(_) => None,
    };
    let host = match (registered.map(|bench| bench.endpoint), &socket) {
        (Some(endpoint), None) => return Ok(endpoint),
        (Some(Endpoint::Socket(_)), Some(socket)) => return Ok(Endpoint::Socket(socket.clone())),
        (Some(Endpoint::Ssh(address)), Some(_)) => address.host,
        (None, _) => host.clone(),
    };
    Endpoint::new(Some(host), socket)
        .map_err(|problem| Error::input(problem, "with --ssh, --socket is a path on the bench"))
}
