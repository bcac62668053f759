//! Keeping the keys that a node's server accepts the same as the lab's members.

use std::slice;
use std::time::Duration;

use log::warn;
use rigd_base::{ErrorType, Failure};
use rigd_lab::{Lab, LabFile, Request, Role};
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};

use super::nats_server::NatsServer;
use crate::folder::{Folder, Members, Node, new_key};

/// A change that a node was not told of reaches it within this time.
const COMPARE_EVERY: Duration = Duration::from_secs(2);
const RELOAD_TIMEOUT: Duration = Duration::from_secs(8);
const PROBE_PAUSE: Duration = Duration::from_millis(25);

pub struct Access<'a> {
    folder: &'a Folder,
    node: &'a Node,
    server: &'a NatsServer<'a>,
    lab: &'a Lab,
    in_effect: watch::Sender<Members>,
    reloading: Mutex<()>,
}

impl<'a> Access<'a> {
    pub fn new(
        folder: &'a Folder,
        node: &'a Node,
        server: &'a NatsServer<'a>,
        lab: &'a Lab,
        in_effect: Members,
    ) -> Self {
        let in_effect = watch::Sender::new(in_effect);
        Self { folder, node, server, lab, in_effect, reloading: Mutex::new(()) }
    }

    pub fn members(&self) -> watch::Receiver<Members> {
        self.in_effect.subscribe()
    }

    pub async fn keep(&self) -> Result<(), Failure> {
        let mut lists = self.lab.listen::<Members>().await?;
        let answer = async {
            loop {
                let Request { from, body, reply } = lists.next().await;
                let outcome = match from.role {
                    Role::Serve => self.merge(body).await,
                    _ => Err(from.may_not("change the members")),
                };
                reply.send(outcome).await;
            }
        };
        let compare = async {
            loop {
                if let Err(failure) = self.compare().await {
                    warn!("{failure}");
                }
                sleep(COMPARE_EVERY).await;
            }
        };
        tokio::select! {
            never = answer => never,
            never = compare => never,
        }
    }

    /// Takes over what is new in the folder and on the other nodes.
    async fn compare(&self) -> Result<(), Failure> {
        let mut ours = self.merge(Members::default()).await?;
        for other in self.folder.nodes.iter().filter(|other| other.name != self.node.name) {
            if let Ok(Some(theirs)) = self.lab.ask(&other.member(), &ours, Duration::ZERO).await
                && theirs != ours
            {
                ours = self.merge(theirs).await?;
            }
        }
        Ok(())
    }

    /// Returns all the members once the server goes by them.
    async fn merge(&self, theirs: Members) -> Result<Members, Failure> {
        let _reloading = self.reloading.lock().await;
        let members = self.folder.change_members(|ours| {
            ours.merge(theirs);
            Ok(ours.clone())
        })?;
        if members != *self.in_effect.borrow() {
            self.reload(&members).await?;
            self.in_effect.send_replace(members.clone());
        }
        Ok(members)
    }

    /// A signal has no answer. So the account gets one more new key, whose acceptance shows that
    /// the server has read it.
    async fn reload(&self, members: &Members) -> Result<(), Failure> {
        let (key, public_key) = new_key();
        self.node.write_account(&self.folder.file, members, Some(&public_key))?;
        self.server.reload()?;
        let probe = LabFile { key, ..self.folder.file_through(slice::from_ref(self.node)) };
        let accepted = async {
            sleep(PROBE_PAUSE).await;
            while Lab::connect(&probe).await.is_err() {
                sleep(4 * PROBE_PAUSE).await;
            }
        };
        timeout(RELOAD_TIMEOUT, accepted).await.map_err(|_| {
            Failure::new(
                ErrorType::Timeout,
                format!("the server of {} has not taken over the new members", self.node.name),
                "its log says why it cannot reload its configuration",
            )
        })
    }
}
