//! `hilctl rigs`

use rigd_api::DEFAULT_SOCKET;
use rigd_api::ops::ListedRig;
use rigd_base::Reply;
use rigd_base::text::printable;
use rigd_frames::{Name, WallTime};
use serde_json::json;

use super::status::table::{Cell, table};
use crate::benches::{Bench, Benches, Place, probe};
use crate::cli::TargetArgs;
use crate::error::{Error, Result};
use crate::output::{self, BAD, GOOD};
use crate::ssh::Host;
use crate::target::Target;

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
    /// Register a bench; --socket gives the path of rigd's socket there
    Add {
        /// What --ssh and get_rig_config will call it
        name: Name,
        /// HOST, USER@HOST or ssh://USER@HOST:PORT
        host: Option<Host>,
    },
    /// Show the registered benches, and whether each answers
    List,
    /// Forget a bench
    Remove {
        /// As `hilctl rigs list` shows it
        name: Name,
    },
}

pub async fn run(args: Args, target: TargetArgs, json: bool) -> Result<()> {
    let summary = match args.action {
        Action::List => return list(target, json).await,
        Action::Add { name, host } => {
            let created_at = Some(WallTime::now().as_secs_f64().floor());
            Benches::add(&name, &Bench { place: place(host, target)?, created_at })?;
            format!("Added {name}. Try `hilctl --ssh {name} status`.")
        }
        Action::Remove { name } => {
            Benches::remove(&name)?;
            probe::forget_sighting(&name);
            format!("Removed {name}.")
        }
    };
    if json {
        output::print_json(&Reply::success(&json!({"summary": summary})))
    } else {
        output::print(&summary)
    }
}

fn place(host: Option<Host>, TargetArgs { socket, ssh, rig, .. }: TargetArgs) -> Result<Place> {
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
    Place::new(host, socket).map_err(refuse)
}

async fn list(target: TargetArgs, json: bool) -> Result<()> {
    let benches = Benches::load()?;
    let listing = probe::list_rigs(&benches, Target::place_of(target)?.as_ref()).await;
    if json {
        return output::print_json(&Reply::success(&listing));
    }
    if listing.rigs.is_empty() {
        return output::print(&listing.summary);
    }
    let rows = listing.rigs.iter().map(|rig| row(rig, &benches.by_name[&rig.name].place));
    let mut text = table(["NAME", "STATE", "AT", "RIGD", "BUSES AND PORTS"], rows);
    for ListedRig { name, state, .. } in &listing.rigs {
        if let Some(problem) = &state.problem {
            text += &format!("\n\n{name}: {}", printable(&problem.what));
        }
    }
    output::print(&text)
}

fn row(rig: &ListedRig, place: &Place) -> [Cell; 5] {
    let hardware = rig.extra_meta.iter();
    let resources = hardware.flat_map(|has| has.can_interfaces.iter().chain(&has.uart_ports));
    [
        Cell::plain(&rig.name),
        if rig.state.connected {
            Cell::styled("connected", GOOD)
        } else {
            Cell::styled("unreachable", BAD)
        },
        Cell::plain(match place {
            Place::Ssh(address) if address.socket == DEFAULT_SOCKET => address.host.to_string(),
            Place::Ssh(address) => format!("{} {}", address.host, address.socket),
            Place::Socket(socket) => socket.display().to_string(),
        }),
        Cell::plain(rig.state.version.as_deref().unwrap_or("-")),
        Cell::plain(resources.map(|name| &**name).collect::<Vec<_>>().join(" ")),
    ]
}
