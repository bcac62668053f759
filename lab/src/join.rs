//! `riglab join`: the bench's end of the tunnels.

use std::sync::Arc;
use std::time::Duration;

use log::{info, warn};
use rigd_base::{Backoff, ErrorType, Failure};
use rigd_client::Bench;
use rigd_frames::Name;
use rigd_lab::topics::{Open, Topic};
use rigd_lab::tunnel::Tunnel;
use rigd_lab::{Lab, LabFile, Request, Role};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use crate::quota::Quota;

/// The server may still hold the connection that this bench had before it lost power.
const TWIN_TIMEOUT: Duration = Duration::from_secs(2);

/// A bench sends this to its own name. Any answer comes from another computer with the same key.
#[derive(Serialize, Deserialize)]
struct FindTwin {}

impl Topic for FindTwin {
    const NAME: &str = "twin";
    type Answer = ();
}

/// Serves `bench` to the lab, through any outage of either, until the lab refuses its key.
pub async fn join(file: &LabFile, bench: Bench) -> Result<(), Failure> {
    file.require_role(Role::Bench)?;
    let lab = connect(file).await?;
    let twin = timeout(TWIN_TIMEOUT, lab.ask(lab.me(), &FindTwin {}, Duration::ZERO)).await;
    if matches!(twin, Ok(Ok(Some(())))) {
        return Err(Failure::new(
            ErrorType::PermissionDenied,
            format!("{} has joined the lab already", lab.me()),
            "calls would go to either of the two, so give each bench a file of its own",
        ));
    }
    let mut twins = lab.listen::<FindTwin>().await?;
    let mut opens = lab.listen::<Open>().await?;
    info!("{} has joined the lab", lab.me());
    let mut quota = Quota::default();
    loop {
        tokio::select! {
            request = opens.next() => {
                let admitted = caller_of(&request)
                    .and_then(|caller| Ok((quota.admit(&caller)?, bench.introduced_as(caller))));
                match admitted {
                    Ok((place, bench)) => drop(tokio::spawn(carry(lab.clone(), request, bench, place))),
                    Err(refusal) => request.reply.send(Err(refusal)).await,
                }
            }
            request = twins.next() => request.reply.send(Ok(())).await,
            refusal = lab.refused() => return Err(refusal),
        }
    }
}

async fn connect(file: &LabFile) -> Result<Lab, Failure> {
    let mut backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(2));
    let mut told = None;
    loop {
        match Lab::connect(file).await {
            Err(failure) if failure.error_type == ErrorType::DaemonUnreachable => {
                if told.as_ref() != Some(&failure) {
                    warn!("{failure}; trying on");
                }
                told = Some(failure);
            }
            outcome => return outcome,
        }
        sleep(backoff.next_delay()).await;
    }
}

/// Gives the name that the daemon is told, for its rights, leases and audit trail.
fn caller_of(Request { from, body, .. }: &Request<Open>) -> Result<Name, Failure> {
    match from.role {
        Role::User => Ok(from.name.clone()),
        Role::Serve => Ok(body.caller.as_ref().unwrap_or(&from.name).clone()),
        Role::Bench => Err(from.may_not("use a bench")),
    }
}

async fn carry(lab: Lab, request: Request<Open>, bench: Bench, _place: Arc<()>) {
    match bench.connector().open().await {
        Ok(mut link) => {
            if let Ok(tunnel) = Tunnel::accept(&lab, request).await {
                // The other end tells its user of a cut. Closing the socket cancels the call.
                let _ = tunnel.carry(&mut link.stream).await;
            }
        }
        Err(cause) => {
            let failure = Failure::new(
                ErrorType::DaemonUnreachable,
                format!("{} has joined the lab, but its rigd does not answer: {cause}", lab.me()),
                "start rigd on that bench, or give `riglab join` its socket and its group",
            );
            request.reply.send(Err(failure)).await;
        }
    }
}
