//! Reaching benches: connections over any byte stream, leases, feeds of the timeline, and uploads.
//!
//! A [`Bench`] is a [`Connector`] together with the lease that its calls carry. It shares nothing
//! with another, so one process can use many at once. Nothing here prints, and only the functions
//! of [`environment`] read what the user's environment says.

mod any_bench;
mod bench;
mod connection;
mod connector;
mod endpoint;
pub mod environment;
pub mod feed;
pub mod lab;
mod lab_connector;
pub mod lease;
mod local_socket;
mod private_rig;
mod protocol;
pub mod registry;
pub mod resources;
mod socket;
pub mod ssh;
pub mod traffic;
pub mod upload;

pub use self::any_bench::AnyBench;
pub use self::bench::Bench;
pub use self::connection::Connection;
pub use self::connector::Connector;
pub use self::endpoint::Endpoint;
pub use self::local_socket::LocalSocket;
pub use self::private_rig::rigd_program;
pub use self::protocol::{
    ByteStream, EventStream, Link, Loss, Session, Transport, release_of, too_long,
};
