//! What the members of a lab share: keys, subjects, messages and the tunnel.
//!
//! Members talk through NATS. Every subject names its sender, and the server lets a key publish
//! only under its own name. So whoever gets a message knows who sent it.

mod connection;
mod file;
mod member;
pub mod topics;
pub mod tunnel;

pub use self::connection::{Inbox, Lab, Reply, Request};
pub use self::file::LabFile;
pub use self::member::{Member, Role};
