//! What a node does while it leads.

use std::time::Duration;

use async_nats::jetstream;
use log::{info, warn};
use rigd_base::Failure;
use rigd_client::ByteStream;
use rigd_client::lab::LabClient;
use rigd_frames::Name;
use rigd_lab::topics::{ListBenches, Open, Register};
use rigd_lab::tunnel::Tunnel;
use rigd_lab::{Lab, Member, Request, Role};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::time::sleep;

use super::election::Election;
use super::nats_server::NatsServer;
use super::{Options, presence};
use crate::folder::{Folder, Members, Node};
use crate::leader::{Leader, User};
use crate::quota::Quota;
use crate::{fleet, keys};

const RESTART_PAUSE: Duration = Duration::from_secs(1);
const RESTART_TURN: Duration = Duration::from_secs(3);
const KEEP_FILES: Duration = Duration::from_secs(24 * 3600);
const PIPE_BYTES: usize = 64 << 10;

pub struct Candidate<'a> {
    pub folder: &'a Folder,
    pub node: &'a Node,
    pub server: &'a NatsServer<'a>,
    pub lab: &'a Lab,
    pub members: watch::Receiver<Members>,
    pub options: &'a Options,
}

impl Candidate<'_> {
    /// Leads whenever this node is elected. A lone node always leads.
    pub async fn stand(&self) -> Result<(), Failure> {
        let mut election = match self.folder.nodes.len() {
            1 => None,
            _ => Some(self.open_election().await),
        };
        loop {
            let term = match &mut election {
                Some(election) => Some((election.win().await, election)),
                None => None,
            };
            let hold = async {
                match term {
                    Some((since, election)) => election.hold(since).await,
                    None => std::future::pending().await,
                }
            };
            info!("{} leads the lab", self.node.name);
            let why = tokio::select! {
                () = hold => "it could not renew its term".to_owned(),
                ended = self.lead() => ended.err().map_or("its work ended".into(), |why| why.summary),
            };
            warn!("{} has stepped down: {why}", self.node.name);
            sleep(RESTART_PAUSE).await;
        }
    }

    /// When three new servers of 2.10 start at once, about one time in thirty two of them form
    /// JetStream's group and never hear the third. A restart of the right one mends that, so each
    /// has one turn.
    async fn open_election(&self) -> Election {
        let nodes = &self.folder.nodes;
        let turn = nodes.iter().filter(|node| node.name <= self.node.name).count();
        let mut restart_after = Some(RESTART_TURN * turn as u32);
        let on_too_few = |waited| {
            if restart_after.take_if(|after| *after < waited).is_some() {
                warn!("a new lab has no leader until JetStream has seen all three of its nodes");
                self.server.restart();
            }
        };
        Election::open(self.lab, nodes.len(), on_too_few).await
    }

    async fn lead(&self) -> Result<(), Failure> {
        let lab = self.lab.speaking_as(Member::leader());
        let client = LabClient::connected(self.folder.file.clone(), lab.clone());
        let (reports, presence) = unbounded_channel();
        let (arrivals, users) = unbounded_channel();
        let leader = Leader {
            jetstream: jetstream::new(lab.nats().clone()),
            replicas: self.folder.nodes.len(),
            folder: self.node.folder.clone(),
            metrics: self.options.metrics,
            keep_files: self.options.keep_files.map_or(KEEP_FILES, |span| span.0),
            lab: client.clone(),
            members: self.members.clone(),
            presence,
            users,
        };
        tokio::select! {
            biased;
            () = presence::follow_all(client, self.members.clone(), reports) => Ok(()),
            failed = self.admit_users(&lab, arrivals) => failed,
            failed = self.register_benches(&lab) => failed,
            ended = fleet::lead(leader) => ended,
        }
    }

    async fn admit_users(
        &self,
        lab: &Lab,
        arrivals: UnboundedSender<(User, Box<dyn ByteStream>)>,
    ) -> Result<(), Failure> {
        let mut opens = lab.listen::<Open>().await?;
        let mut quota = Quota::default();
        loop {
            let request = opens.next().await;
            let user = self.user(&request.from, "use the lab");
            match user.and_then(|user| Ok((quota.admit(&user.name)?, user))) {
                Ok((place, user)) => {
                    let tunnel = Tunnel::accept(lab, request).await?;
                    let (near, far) = tokio::io::duplex(PIPE_BYTES);
                    let _ = arrivals.send((user, Box::new(near)));
                    tokio::spawn(async move { (tunnel.carry(far).await, drop(place)) });
                }
                Err(refusal) => request.reply.send(Err(refusal)).await,
            }
        }
    }

    async fn register_benches(&self, lab: &Lab) -> Result<(), Failure> {
        let mut lists = lab.listen::<ListBenches>().await?;
        let mut registrations = lab.listen::<Register>().await?;
        loop {
            tokio::select! {
                Request { from, reply, .. } = lists.next() => {
                    let names = |_| self.members.borrow().names(Role::Bench).into_iter().collect();
                    reply.send(self.user(&from, "list the benches").map(names)).await;
                }
                Request { from, body, reply } = registrations.next() => {
                    reply.send(self.register(&from, body.bench).await).await;
                }
            }
        }
    }

    async fn register(&self, from: &Member, name: Name) -> Result<String, Failure> {
        const ACTION: &str = "register a bench, as only a user with --admin may";
        if !self.user(from, ACTION)?.is_admin {
            return Err(from.may_not(ACTION));
        }
        let (folder, bench) = (self.folder, Member::bench(name));
        let text = folder.change_members(|all| keys::issue(folder, all, bench.clone(), false))?;
        info!("{from} has registered {bench}");
        // The key is given only now or never, so a node that is slow must not hold up the answer.
        let _ =
            tokio::time::timeout(Duration::from_secs(5), keys::announce(folder, self.lab)).await;
        Ok(text)
    }

    fn user(&self, member: &Member, action: &str) -> Result<User, Failure> {
        let members = self.members.borrow();
        let key = members.key_of(member).filter(|_| member.role == Role::User);
        let key = key.ok_or_else(|| member.may_not(action))?;
        Ok(User { name: member.name.clone(), is_admin: key.is_admin })
    }
}
