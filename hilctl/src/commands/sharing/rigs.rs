//! `hilctl rigs`

use rigd_api::DEFAULT_SOCKET;
use rigd_api::ops::ListedRig;
use rigd_client::registry::NamedBench;
use rigd_client::ssh::Host;
use rigd_client::{Endpoint, environment};
use rigd_frames::WallTime;

use crate::bench_args::Choice;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl rigs add pi pi@bench                   Then use it as `hilctl --ssh pi status`
  hilctl rigs add desk --socket /tmp/rigd.sock  A socket on this machine
  hilctl rigs list                              See which of them answer
  hilctl rigs remove pi
  hilctl --lab ann.lab rigs list                See the benches of a lab";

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
    /// Show the registered benches or those of the lab, and whether each answers.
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
        _ if bench.lab.is_some() => {
            return Err(Error::input(
                "this command changes your own list of benches, and not a lab",
                "use `riglab add` or `riglab remove` on the lab's computer",
            ));
        }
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
    let (listing, mut text) = if let Choice::Lab(_) = bench.choice()? {
        let listing = registry.list_rigs(&bench.open()?).await?;
        let headings = ["NAME", "STATE", "HEALTH", "HOLDER", "QUEUE", "FIRMWARE", "LABELS"];
        let text = table(headings, listing.rigs.iter().filter_map(lab_row));
        (listing, text)
    } else {
        let benches = registry.load()?;
        let listing = registry.list_registered(&benches, bench.endpoint()?.as_ref()).await;
        let rows = listing.rigs.iter().map(|rig| row(rig, &benches.by_name[&rig.name].endpoint));
        let text = table(["NAME", "STATE", "AT", "RIGD", "BUSES AND PORTS"], rows);
        (listing, text)
    };
    if json || listing.rigs.is_empty() {
        return output::print_reply(&Reply::success(&listing), json);
    }
    for ListedRig { name, state, .. } in &listing.rigs {
        let unavailable = state.in_lab.as_ref().and_then(|bench| bench.unavailable.as_ref());
        if let Some(why) = state.problem.as_ref().map(|problem| &problem.what).or(unavailable) {
            text += &format!("\n\n{name}: {}", printable(why));
        }
    }
    output::print(&text)
}

fn lab_row(rig: &ListedRig) -> Option<[Cell; 7]> {
    let bench = rig.state.in_lab.as_ref()?;
    let state = match (rig.state.connected, &bench.unavailable, &bench.holder) {
        (false, ..) => Cell::styled("unreachable", BAD),
        (_, Some(_), _) => Cell::styled("unavailable", DOUBTFUL),
        (.., Some(_)) => Cell::plain("busy"),
        (.., None) => Cell::styled("free", GOOD),
    };
    Some([
        Cell::plain(&rig.name),
        state,
        Cell::or_dash(bench.health.as_ref().map(|last| if last.passed { "ok" } else { "failed" })),
        Cell::or_dash(bench.holder.as_ref()),
        Cell::plain(bench.queue),
        Cell::or_dash(bench.firmware.as_ref()),
        Cell::plain(&bench.labels),
    ])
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
