//! The global options that say which bench a command is for.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use rigd_api::labels::Selector;
use rigd_client::environment::{BENCH_VARIABLE, LAB_VARIABLE, SOCKET_VARIABLE, variable};
use rigd_client::lab::{LabClient, LabFile, Role};
use rigd_client::ssh::{Host, Prompts};
use rigd_client::{AnyBench, Bench, Endpoint, environment};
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

    /// Go through the lab of this file, which `riglab add` has issued to you [default: $RIGD_LAB,
    /// unless $RIGD_SOCKET is set]
    #[arg(long, global = true, value_name = "FILE")]
    pub lab: Option<PathBuf>,

    /// Use this bench of the lab [default: $RIGD_BENCH]
    #[arg(long, global = true, value_name = "NAME")]
    pub bench: Option<Name>,

    /// Use any bench of the lab that has these labels, such as 'chip=nRF52*,board=b' [default:
    /// any, unless one is named]
    #[arg(long, global = true, value_name = "SELECTOR")]
    pub on: Option<Selector>,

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
    /// This is the user's lab file.
    Lab(PathBuf),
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
            Choice::Lab(path) => self.in_lab(&path)?,
            Choice::RigFile(path) => Bench::private(path, self.state.as_deref())?,
        };
        Ok(bench.with_inherited_lease(environment::inherited_lease()))
    }

    /// Opens the bench for a command that would do harm on another than the one that is meant.
    pub fn open_named(&self) -> Result<Bench> {
        let bench = self.open()?;
        if bench.connector().any_bench().is_some() {
            let remedy = "give --bench NAME; `hilctl rigs list` shows the names";
            return Err(Error::input("in a lab, this command needs a bench's name", remedy));
        }
        Ok(bench)
    }

    fn in_lab(&self, path: &Path) -> Result<Bench> {
        let file = LabFile::load(path)?;
        file.require_role(Role::User)?;
        let lab = LabClient::new(file);
        Ok(match self.lab_bench()? {
            Some(name) => lab.bench(name),
            None => Bench::new(AnyBench::new(lab, self.on.clone().unwrap_or_default())),
        })
    }

    /// Gives the bench that is named for a lab.
    pub fn lab_bench(&self) -> Result<Option<Name>> {
        match (&self.bench, &self.on) {
            (None, None) => {}
            (Some(_), Some(_)) => {
                let summary = "--bench and --on both say which bench to use";
                return Err(Error::input(summary, "leave out one of them"));
            }
            (named, _) => return Ok(named.clone()),
        }
        variable(BENCH_VARIABLE).map(|name| name.parse::<Name>()).transpose().map_err(|problem| {
            Error::input(
                format!("${BENCH_VARIABLE}: {problem}"),
                "`hilctl rigs list` shows the names",
            )
        })
    }

    /// Gives the rig to try suites on, which needs no daemon if it can be simulated.
    pub fn trial_rig(&self, project: &Project) -> Result<TrialRig> {
        Ok(match self.choice()? {
            Choice::Running(_) | Choice::Lab(_) => TrialRig::of_bench(&self.open()?, project),
            Choice::RigFile(path) => TrialRig::of_file(project, path, self.state.as_deref())?,
        })
    }

    /// Gives `None` for a private daemon, and for a lab.
    pub fn endpoint(&self) -> Result<Option<Endpoint>> {
        Ok(match self.choice()? {
            Choice::Running(endpoint) => Some(endpoint),
            Choice::Lab(_) | Choice::RigFile(_) => None,
        })
    }

    /// Options win over the environment. There a socket wins, because that is how hilctl and rigd
    /// hand a bench to the programs that they start.
    fn lab_file(&self) -> Result<Option<PathBuf>> {
        let is_other_named = self.socket.is_some() || self.ssh.is_some() || self.rig.is_some();
        let inherited = variable(LAB_VARIABLE).map(PathBuf::from);
        if self.lab.is_none() && self.bench.is_none() && self.on.is_none() {
            return Ok(inherited.filter(|_| !is_other_named && variable(SOCKET_VARIABLE).is_none()));
        }
        if is_other_named {
            return Err(Error::input(
                "--lab, --bench and --on cannot go with --socket, --ssh or --rig",
                "leave out one of them: each says which rigd to use",
            ));
        }
        self.lab.clone().or(inherited).map(Some).ok_or_else(|| {
            Error::input(
                "a bench of a lab is asked for, and no lab is named",
                "give --lab FILE or set RIGD_LAB; a name from `hilctl rigs add` goes with --ssh",
            )
        })
    }

    pub fn choice(&self) -> Result<Choice<'_>> {
        if self.state.is_some() && self.rig.is_none() {
            return Err(Error::input(
                "--state is for the private rigd of --rig",
                "leave it out: a rigd that is running has its own",
            ));
        }
        if let Some(path) = self.lab_file()? {
            return Ok(Choice::Lab(path));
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
