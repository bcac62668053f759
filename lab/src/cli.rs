//! The command line.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use log::LevelFilter;
use rigd_base::text::printable;
use rigd_base::{ErrorType, Failure};
use rigd_client::environment::{LAB_VARIABLE, SOCKET_VARIABLE};
use rigd_client::ssh::Prompts;
use rigd_client::{Bench, Endpoint};
use rigd_frames::Name;
use rigd_lab::{LabFile, Member, Role};
use tokio::signal::unix::{SignalKind, signal};

use crate::folder::{Address, Folder, cannot};
use crate::{demo, join, keys, serve};

const EXAMPLES: &str = "\
Examples:
  riglab demo                                  Try a lab of three virtual benches
  riglab init lab --listen labhost:4222        Make a lab
  riglab add lab bench bench-1 -o bench-1.lab  Issue a file for each bench
  riglab add lab user ann -o ann.lab           And one for each user
  riglab serve lab                             Run the lab
  riglab join --lab bench-1.lab                Run this on the bench
  hilctl --lab ann.lab rigs list               Use the lab from anywhere";

/// Set up, serve and join a lab of test benches
#[derive(Parser)]
#[command(name = "riglab", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a new lab's keys, certificates and NATS configuration
    Init {
        /// This folder is made for the lab, and must otherwise be empty.
        dir: PathBuf,
        /// Listen here. Give it three times for a lab of three nodes, which also talk to each
        /// other on the port that is 2000 higher.
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:4222")]
        listen: Vec<Address>,
    },
    /// Issue the lab file of a bench or a user, which works at once
    Add {
        #[command(flatten)]
        member: MemberArgs,
        /// Write the file here. It holds the key, of which the lab keeps no copy.
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Let this user manage the lab's benches, as with `register_rig`.
        #[arg(long)]
        admin: bool,
    },
    /// Revoke the key of a bench or a user, and cut off whoever uses it
    Remove(MemberArgs),
    /// Show the benches and users that have keys
    List {
        /// This is the lab's folder.
        dir: PathBuf,
    },
    /// Run a node of the lab
    Serve {
        /// This is the lab's folder.
        dir: PathBuf,
        #[command(flatten)]
        options: serve::Options,
    },
    /// Connect this bench to a lab, by dialling out
    Join {
        /// This is the bench's lab file.
        #[arg(long, value_name = "FILE", env = LAB_VARIABLE)]
        lab: PathBuf,
        /// Talk to the rigd at this socket.
        #[arg(long, value_name = "PATH", env = SOCKET_VARIABLE, default_value = rigd_api::DEFAULT_SOCKET)]
        socket: PathBuf,
    },
    /// Run a lab of three virtual benches, until Ctrl-C
    Demo {
        /// Listen here. With the port 0, any that is free is taken.
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
        listen: Address,
        /// Write the user's lab file here [default: in the demo's temporary folder]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct MemberArgs {
    /// This is the lab's folder.
    dir: PathBuf,
    /// This says what the key is for.
    #[arg(ignore_case = true)]
    role: IssuedRole,
    /// A bench has this name in `--bench`, and a user in each bench's `[callers]` and audit trail.
    name: Name,
}

#[derive(Clone, Copy, ValueEnum)]
enum IssuedRole {
    Bench,
    User,
}

impl MemberArgs {
    fn open(self) -> Result<(Folder, Member), Failure> {
        let role = match self.role {
            IssuedRole::Bench => Role::Bench,
            IssuedRole::User => Role::User,
        };
        Ok((Folder::open(&self.dir)?, Member { role, name: self.name }))
    }
}

/// Carries out the command in this process's arguments, and reports how it ended.
pub fn run() -> ExitCode {
    let Cli { command } = Cli::parse();
    env_logger::Builder::new()
        .filter_level(LevelFilter::Off)
        .filter_module("rig", LevelFilter::Info)
        .format_target(false)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("a runtime needs only a few descriptors");
    let outcome = runtime.block_on(command.run());
    runtime.shutdown_background();
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    eprintln!("riglab: {}", printable(&failure.summary));
    failure.likely_causes.iter().for_each(|cause| eprintln!("  {}", printable(cause)));
    ExitCode::from(if failure.error_type == ErrorType::InvalidArgument { 2 } else { 1 })
}

impl Command {
    async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Init { dir, listen } => {
                let servers = Folder::init(&dir, listen)?.file.servers.join(", ");
                let dir = dir.display();
                print(&format!(
                    "Made a lab at {servers}. Issue files with `riglab add {dir} bench|user NAME -o \
                     FILE`, and run `riglab serve {dir}`."
                ))
            }
            Self::Add { member, output, admin } => {
                let (folder, member) = member.open()?;
                keys::issue_to_file(&folder, member.clone(), admin, &output)?;
                announce(&folder).await?;
                print(&format!("Added {member}. Keep {} secret.", output.display()))
            }
            Self::Remove(member) => {
                let (folder, member) = member.open()?;
                folder.change_members(|members| members.revoke(&member))?;
                announce(&folder).await?;
                print(&format!("Revoked the key of {member}."))
            }
            Self::List { dir } => {
                let members = Folder::open(&dir)?.members()?;
                let mut keys: Vec<_> = members.valid().map(|(_, key)| key).collect();
                keys.sort_by_key(|key| &key.member);
                keys.into_iter().try_for_each(|key| {
                    let admin = if key.is_admin { "  admin" } else { "" };
                    print(&format!("{:5}  {}{admin}", key.member.role, key.member.name))
                })
            }
            Self::Serve { dir, options } => {
                serve::serve(&Folder::open(&dir)?, &options, termination()).await
            }
            Self::Join { lab, socket } => {
                let file = LabFile::load(&lab)?;
                let bench = Bench::at(Endpoint::Socket(socket), Prompts::Forbidden);
                tokio::select! {
                    joined = join(&file, bench) => joined,
                    () = termination() => Ok(()),
                }
            }
            Self::Demo { listen, output } => demo::run(listen, output, termination()).await,
        }
    }
}

/// Has the nodes that run put a change of the members into effect.
async fn announce(folder: &Folder) -> Result<(), Failure> {
    let file = folder.file_through(&folder.nodes);
    let late = match rigd_lab::Lab::connect(&file).await {
        Ok(lab) => keys::announce(folder, &lab).await?,
        // A lone node reads the folder when it starts.
        Err(_) if folder.nodes.len() == 1 => Vec::new(),
        Err(_) => {
            eprintln!("riglab: no node answers, so this counts once one runs on this folder");
            Vec::new()
        }
    };
    for node in late {
        eprintln!("riglab: {node} has not confirmed the change, and takes it over when it is back");
    }
    Ok(())
}

fn print(line: &str) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{line}") {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(cannot("write to", "stdout".as_ref())),
    }
}

/// Listens for SIGINT and SIGTERM from the moment that it is called.
fn termination() -> impl Future<Output = ()> {
    let listen = |kind| signal(kind).expect("the runtime handles signals");
    let mut interrupt = listen(SignalKind::interrupt());
    let mut terminate = listen(SignalKind::terminate());
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
