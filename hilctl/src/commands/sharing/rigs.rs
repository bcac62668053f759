//! `hilctl rigs`

use rigd_api::DEFAULT_SOCKET;
use rigd_api::ops::ListedRig;
use rigd_client::registry::NamedBench;
use rigd_client::ssh::Host;
use rigd_client::{Endpoint, environment};
use rigd_frames::WallTime;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl rigs add lab pi@bench                  Then use it as `hilctl --ssh lab status`
  hilctl rigs add desk --socket /tmp/rigd.sock  A socket on this machine
  hilctl rigs list                              See which of them answer
  hilctl rigs remove lab";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Register a bench. --socket gives the path of rigd's socket there.
    Add {
        /// This is the name by which --ssh and agents will know the bench.
        name: Name,
        /// Reach the bench at HOST, USER@HOST or ssh://USER@HOST:PORT.
        host: Option<Host>,
    },
    /// Show the registered benches, and whether each answers.
    List,
    /// Forget a bench.
    Remove {
        /// This is the bench's name, as `hilctl rigs list` shows it.
        name: Name,
    },
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let summary = match args.action {
        Action::List => return list(bench, json).await,
        Action::Add { name, host } => {
            let created_at = Some(WallTime::now().as_secs_f64().floor());
            environment::registry()
                .add(&name, &NamedBench { endpoint: endpoint(host, bench)?, created_at })?;
            format!("Added {name}. Try `hilctl --ssh {name} status`.")
        }
        Action::Remove { name } => {
            environment::registry().remove(&name)?;
            format!("Removed {name}.")
        }
    };
    output::print_reply(&Reply::success(&json!({"summary": summary})), json)
}

fn endpoint(host: Option<Host>, BenchArgs { socket, ssh, rig, .. }: BenchArgs) -> Result<Endpoint> {
    let refuse = |problem: String| {
        Error::input(problem, "write `hilctl rigs add NAME HOST`, or `… add NAME --socket PATH`")
    };
    if rig.is_some() || (host.is_some() && ssh.is_some()) {
        return Err(refuse("a bench has one host, and no --rig".into()));
    }
    let host = host.or(ssh);
    let socket = match host {
        Some(_) => socket,
        None => socket.and_then(|path| std::path::absolute(path).ok()),
    };
    Endpoint::new(host, socket).map_err(refuse)
}

async fn list(bench: BenchArgs, json: bool) -> Result<()> {
    let registry = environment::registry();
    let benches = registry.load()?;
    let listing = registry.list_rigs(&benches, bench.endpoint()?.as_ref()).await;
    if json || listing.rigs.is_empty() {
        return output::print_reply(&Reply::success(&listing), json);
    }
    let rows = listing.rigs.iter().map(|rig| row(rig, &benches.by_name[&rig.name].endpoint));
    let mut text = table(["NAME", "STATE", "AT", "RIGD", "BUSES AND PORTS"], rows);
    for ListedRig { name, state, .. } in &listing.rigs {
        if let Some(problem) = &state.problem {
            text += &format!("\n\n{name}: {}", printable(&problem.what));
        }
    }
    output::print(&text)
}

fn row(rig: &ListedRig, endpoint: &Endpoint) -> [Cell; 5] {
    let (state, style) =
        if rig.state.connected { ("connected", GOOD) } else { ("unreachable", BAD) };
    let hardware = rig.extra_meta.iter();
    let resources = hardware.flat_map(|has| has.can_interfaces.iter().chain(&has.uart_ports));
    [
        Cell::plain(&rig.name),
        Cell::styled(state, style),
        Cell::plain(match endpoint {
            Endpoint::Ssh(address) if address.socket == DEFAULT_SOCKET => address.host.to_string(),
            Endpoint::Ssh(address) => format!("{} {}", address.host, address.socket),
            Endpoint::Socket(socket) => socket.display().to_string(),
        }),
        Cell::or_dash(rig.state.version.as_ref()),
        Cell::plain(resources.map(|name| &**name).collect::<Vec<_>>().join(" ")),
    ]
}
