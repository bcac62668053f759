//! `riglab serve`: one node of a lab.

mod access;
mod election;
mod leading;
mod nats_server;
mod presence;

use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::slice;
use std::time::Duration;

use log::{info, warn};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_lab::{Lab, LabFile};
use tokio::time::{Instant, sleep};

use self::access::Access;
use self::leading::Candidate;
use self::nats_server::NatsServer;
use crate::folder::{Folder, Node, cannot};

/// A server that takes longer than this to let us in is worth a warning.
const USUAL_START: Duration = Duration::from_secs(5);

#[derive(Default, clap::Args)]
pub struct Options {
    /// Run this node of three [default: the first with an address of this computer that does not
    /// run yet]
    #[arg(long, value_name = "1|2|3")]
    node: Option<usize>,

    /// Start no nats-server, and use the one whose process id is in this file. Its configuration
    /// must include the node's account.conf.
    #[arg(long, value_name = "FILE")]
    nats_pid: Option<PathBuf>,

    /// While this node leads, serve Prometheus metrics at http://ADDRESS/metrics, with no key.
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,

    /// Keep firmware that no queued run, schedule or stored suite needs for this long [default: 24h]
    #[arg(long, value_name = "DURATION")]
    keep_files: Option<Span>,
}

pub async fn serve(
    folder: &Folder,
    options: &Options,
    stop: impl Future<Output = ()>,
) -> Result<(), Failure> {
    let (node, _lock) = claim_node(folder, options.node)?;
    let file = folder.file_through(slice::from_ref(node));
    let members = folder.members()?;
    node.write_account(&file, &members, None)?;
    let server = NatsServer::new(node, options.nats_pid.clone())?;
    let work = async {
        let lab = connect(&file).await.speaking_as(node.member());
        server.has_started();
        info!("{} serves the lab at {}", node.name, node.address);
        let access = Access::new(folder, node, &server, &lab, members);
        let candidate = Candidate {
            folder,
            node,
            server: &server,
            lab: &lab,
            members: access.members(),
            options,
        };
        tokio::select! {
            failed = access.keep() => failed,
            failed = candidate.stand() => failed,
        }
    };
    server
        .run_during(async {
            tokio::select! {
                failed = work => failed,
                () = stop => Ok(()),
            }
        })
        .await
}

/// The node is ours for as long as the file is open.
fn claim_node(folder: &Folder, wanted: Option<usize>) -> Result<(&Node, File), Failure> {
    let is_meant = |(number, node): &(usize, &Node)| match wanted {
        Some(wanted) => wanted == *number,
        None => folder.nodes.len() == 1 || node.address.is_of_this_computer(),
    };
    let mut running = None;
    for (_, node) in (1..).zip(&folder.nodes).filter(is_meant) {
        let lock = File::open(&node.folder).map_err(cannot("open", &node.folder))?;
        if lock.try_lock().is_ok() {
            return Ok((node, lock));
        }
        running = Some(node);
    }
    Err(match running {
        Some(node) => Failure::new(
            ErrorType::CommandFailed,
            format!("{} runs already", node.name),
            "stop the other `riglab serve` first",
        ),
        None => {
            let all = folder.nodes.iter().map(|node| format!("{} at {}", node.name, node.address));
            Failure::invalid_argument(
                format!("no node fits; the lab has {}", all.collect::<Vec<_>>().join(", ")),
                "give the number of this computer's node with --node",
            )
        }
    })
}

async fn connect(file: &LabFile) -> Lab {
    let mut warn_at = Some(Instant::now() + USUAL_START);
    loop {
        match Lab::connect(file).await {
            Ok(lab) => return lab,
            Err(failure) if warn_at.is_some_and(|time| time < Instant::now()) => {
                warn!("{failure}; trying on");
                warn_at = None;
            }
            Err(_) => {}
        }
        sleep(Duration::from_millis(50)).await;
    }
}
