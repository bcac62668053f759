//! What the work of a leader is handed, for as long as its node leads.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::jetstream::Context;
use rigd_api::ops::BenchState;
use rigd_client::ByteStream;
use rigd_client::lab::LabClient;
use rigd_frames::Name;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::watch;

use crate::folder::Members;

pub struct Leader {
    pub jetstream: Context,
    /// This is the number of nodes.
    pub replicas: usize,
    /// This is the node's own folder.
    pub folder: PathBuf,
    pub metrics: Option<SocketAddr>,
    /// An artifact that nothing needs is kept for this long.
    pub keep_files: Duration,
    /// This reaches any bench, as the lab itself or as any user.
    pub lab: LabClient,
    pub members: watch::Receiver<Members>,
    /// Each bench that has a key is first reported offline, and then at each change.
    pub presence: UnboundedReceiver<(Name, Presence)>,
    /// These are the tunnels that users open to the leader.
    pub users: UnboundedReceiver<(User, Box<dyn ByteStream>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    Online(Box<BenchState>),
    /// This says why.
    Offline(String),
    /// Its key was revoked.
    Removed,
}

#[derive(Clone, Debug)]
pub struct User {
    pub name: Name,
    pub is_admin: bool,
}
