//! `hilctl lease`, `hilctl stop` and `hilctl resume`

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_api::ops::{LeaseAcquire, LeaseBreak, RigResume, RigStatus, RigStop};
use rigd_client::{environment, lease};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use crate::prelude::*;

const EXAMPLES: &str = r#"Examples:
  hilctl lease                              See who holds the bench
  hilctl lease -- pytest tests/             Keep others from driving while a command runs
  hilctl lease --wait 30m -- ./nightly.sh   Queue for it first
  hilctl lease -- $SHELL                    Hold it until you leave the shell
  hilctl lease break --reason "job hangs"   End somebody else's lease, if the rig file allows

The command gets the token as $RIGD_LEASE, which hilctl passes with each call. When it ends, the
rig goes to its safe state, and hilctl exits with its status."#;

pub const STOP_EXAMPLES: &str = "\
Examples:
  hilctl stop
  hilctl --ssh pi@bench stop

Clients cannot drive again until `hilctl resume`, a new lease, or a driving command in this shell.";

pub const RESUME_EXAMPLES: &str = "\
Examples:
  hilctl resume
  hilctl --ssh pi@bench resume";

/// This is how long a command has to clean up once the lease is lost.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Hold the lease under this name, which others see [default: user, host and command]
    #[arg(long, value_name = "NAME", requires = "command")]
    holder: Option<String>,

    /// Queue for this long if the bench is leased.
    #[arg(long, value_name = "DURATION", requires = "command")]
    wait: Option<Span>,

    /// Let the lease last this long after hilctl is killed or cut off.
    #[arg(long, value_name = "DURATION", default_value_t = lease::USUAL_TTL)]
    ttl: Span,

    /// Run this command under the lease.
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// End the lease, whoever holds it, and apply the safe state.
    Break {
        /// Give this reason to the audit trail and to the holder.
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

impl Args {
    pub const fn breaks(&self) -> bool {
        matches!(self.action, Some(Action::Break { .. }))
    }

    pub const fn runs_command(&self) -> bool {
        !self.command.is_empty()
    }
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    if args.runs_command() {
        return hold(&args, bench).await;
    }
    let mut connection = bench.connect().await?;
    if let Some(Action::Break { reason }) = args.action {
        return output::print_reply(&connection.call_untyped(&LeaseBreak { reason }).await?, json);
    }
    let lease = connection.call(&RigStatus {}).await?.lease;
    let summary = lease.as_ref().map_or("nobody holds the lease".to_owned(), ToString::to_string);
    output::print_result(&json!({"summary": summary, "lease": lease}), [summary], json)
}

pub async fn stop(bench: &Bench, json: bool) -> Result<()> {
    // A stop that showed the lease's token would not hold against the lease's other users.
    let bench = bench.clone().with_inherited_lease(None);
    output::print_reply(&bench.call_untyped(&RigStop {}).await?, json)
}

pub async fn resume(bench: &Bench, json: bool) -> Result<()> {
    output::print_reply(&bench.call_untyped(&RigResume {}).await?, json)
}

/// Has the command reach the same bench as we do.
fn hand_down(bench: &Bench, command: &mut Command) {
    let connector = bench.connector();
    if let Some(socket) = connector.local_socket() {
        let socket = std::path::absolute(socket).unwrap_or_else(|_| socket.into());
        command.env(environment::SOCKET_VARIABLE, socket);
    } else if let Some((lab, name)) = connector.lab().zip(connector.lab_bench()) {
        command.env_remove(environment::SOCKET_VARIABLE);
        command.env(environment::LAB_VARIABLE, &lab.file().path);
        command.env(environment::BENCH_VARIABLE, &*name);
    }
}

async fn hold(args: &Args, bench: &Bench) -> Result<()> {
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    let usual_holder = || environment::lease_holder(&args.command[0].to_string_lossy());
    let holder = args.holder.clone().unwrap_or_else(usual_holder);
    if bench.lease_source().inherited.is_some() {
        // The lease stays with whoever acquired it. This call only checks that it still holds.
        bench.call(&LeaseAcquire::by(holder)).await?;
        hand_down(bench, &mut command);
        return exit_as(Running::start(command)?.end().await?);
    }
    let request = LeaseAcquire { ttl: Some(args.ttl), wait: args.wait, ..LeaseAcquire::by(holder) };
    let on_busy = |busy: &Failure| output::remark(&format!("Waiting: {busy}"));
    let lease = bench.acquire_lease(&request, &on_busy).await?;
    lease.problem.iter().for_each(|problem| output::warn(problem));
    if let Some(stop) = &lease.took_over {
        output::warn(&format!("this lease takes over the rig, which was {stop}"));
    }
    hand_down(bench, &mut command);
    command.env(environment::LEASE_VARIABLE, &lease.token.0);
    let ended = match Running::start(command) {
        Ok(mut running) => tokio::select! {
            ended = running.end() => ended,
            loss = lease.keep() => {
                running.stop().await;
                return Err(loss.into());
            }
        },
        Err(error) => Err(error),
    };
    // A command that passed under a lease which was lost meanwhile has not had the rig to itself.
    let released = lease.release().await;
    match (ended.and_then(exit_as), released) {
        (Err(error), Err(failure)) => {
            output::error(&failure.summary, &failure.likely_causes);
            Err(error)
        }
        (ended, released) => ended.and(Ok(released?)),
    }
}

fn exit_as(status: ExitStatus) -> Result<()> {
    match status.code().or(status.signal().map(|signal| 128 + signal)) {
        Some(0) => Ok(()),
        code => Err(Error::Exit(code.unwrap_or(1) as u8)),
    }
}

/// The user's command, to which the signals that we get are passed on.
struct Running {
    child: Child,
    signals: [tokio::signal::unix::Signal; 3],
}

impl Running {
    fn start(mut command: Command) -> Result<Self> {
        let catch = |kind| signal(kind).map_err(|cause| Error::io("cannot catch signals", cause));
        let signals = [
            catch(SignalKind::interrupt())?,
            catch(SignalKind::terminate())?,
            catch(SignalKind::hangup())?,
        ];
        let child = command.spawn().map_err(|cause| {
            let program = command.as_std().get_program().display();
            Error::input(format!("cannot run {program}: {cause}"), "check the command after `--`")
        })?;
        Ok(Self { child, signals })
    }

    /// It is safe to cancel.
    async fn end(&mut self) -> Result<ExitStatus> {
        loop {
            let [interrupt, terminate, hang_up] = &mut self.signals;
            let signal = tokio::select! {
                status = self.child.wait() => {
                    return status.map_err(|cause| Error::io("cannot wait for the command", cause));
                }
                // A terminal sends its Ctrl-C to the command too.
                _ = interrupt.recv(), if !io::stdin().is_terminal() => Signal::SIGINT,
                _ = terminate.recv() => Signal::SIGTERM,
                _ = hang_up.recv() => Signal::SIGHUP,
            };
            self.signal(signal);
        }
    }

    async fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        if tokio::time::timeout(GRACE, self.child.wait()).await.is_err() {
            let _ = self.child.kill().await;
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(pid) = self.child.id() {
            let _ = kill(Pid::from_raw(pid.cast_signed()), signal);
        }
    }
}
