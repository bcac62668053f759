//! Reaching a bench or the leader of a lab, through a tunnel for each connection.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_lab::topics::ListBenches;
use rigd_lab::tunnel::{Cut, Tunnel};
use rigd_lab::{Lab, Member, Role};

use crate::lab::{ELECTION, LabClient, no_leader, no_such_bench};
use crate::{Bench, Connector, Link, Loss, Transport};

/// A bench whose node has failed is back through another within this time.
const REJOINING: Duration = Duration::from_secs(1);
const PIPE_BYTES: usize = 64 << 10;

impl LabClient {
    pub fn bench(&self, name: Name) -> Bench {
        Bench::new(LabConnector { lab: self.clone(), to: Member::bench(name), caller: None })
    }

    /// A bench believes only the leader that it acts for `user`.
    pub fn bench_as(&self, name: Name, user: Name) -> Bench {
        Bench::new(LabConnector { lab: self.clone(), to: Member::bench(name), caller: Some(user) })
    }

    /// The leader speaks the daemon's protocol, and serves the lab's runs and history.
    pub fn leader(&self) -> Bench {
        Bench::new(LabConnector { lab: self.clone(), to: Member::leader(), caller: None })
    }
}

#[derive(Clone)]
struct LabConnector {
    lab: LabClient,
    to: Member,
    caller: Option<Name>,
}

impl LabConnector {
    async fn why_absent(&self, lab: &Lab) -> Failure {
        if self.to.role != Role::Bench {
            return no_leader();
        }
        let name = &self.to.name;
        // The leader knows its benches, and asks after each that is absent all the time.
        if lab.me().role == Role::User
            && let Ok(Some(all)) = lab.ask(&Member::leader(), &ListBenches {}, Duration::ZERO).await
            && !all.contains(name)
        {
            return no_such_bench(name, &all);
        }
        Failure::new(
            ErrorType::DaemonUnreachable,
            format!("the bench {name} is not connected to the lab"),
            "it is off or cut off, or `riglab join` does not run on it",
        )
    }
}

impl Connector for LabConnector {
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        Box::pin(async {
            let lab = self.lab.connection().await?;
            let wait = match (lab.me().role, self.to.role) {
                (Role::Serve, _) => Duration::ZERO,
                (_, Role::Serve) => ELECTION,
                _ => REJOINING,
            };
            let Some(tunnel) = Tunnel::open(lab, &self.to, self.caller.clone(), wait).await? else {
                return Err(self.why_absent(lab).await);
            };
            let (near, mut far) = tokio::io::duplex(PIPE_BYTES);
            let cut = Arc::new(OnceLock::new());
            let transport = Box::new(Tunnelled { connector: self.clone(), cut: cut.clone() });
            lab.runtime().spawn(async move {
                // The reason is there before the stream ends.
                if let Err(reason) = tunnel.carry(&mut far).await {
                    let _ = cut.set(reason);
                }
            });
            Ok(Link { stream: Box::new(near), transport })
        })
    }

    fn lab(&self) -> Option<&LabClient> {
        Some(&self.lab)
    }

    fn lab_bench(&self) -> Option<Name> {
        (self.to.role == Role::Bench).then(|| self.to.name.clone())
    }
}

struct Tunnelled {
    connector: LabConnector,
    cut: Arc<OnceLock<Cut>>,
}

impl Transport for Tunnelled {
    fn explain(&mut self, loss: Loss) -> BoxFuture<'_, Failure> {
        let to = &self.connector.to;
        let failure = match self.cut.get() {
            Some(cut) => Failure::new(
                ErrorType::TunnelDropped,
                format!("the tunnel to {to} was cut: {cut}"),
                "a link or a node of the lab has failed, or a key was revoked",
            ),
            None if to.role == Role::Bench => loss.failure_of(&format!("rigd on {to}")),
            None => Failure::new(
                ErrorType::TunnelDropped,
                format!("lost the connection to {to}: {loss}"),
                "its node was stopped, or another has taken over",
            ),
        };
        Box::pin(std::future::ready(failure))
    }
}
