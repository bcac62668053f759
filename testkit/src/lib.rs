//! Starts the real `rigd` and `hilctl` for tests, and talks to them as an outsider would.
//!
//! It shares no code with them, so a mistake in their types cannot cancel itself out here.
//! Whatever goes wrong panics, with what a reader of the failed test needs to know.

mod client;
mod daemon;
mod history;
mod lab;
mod paths;
mod process;
mod provider;
mod proxy;
mod pty;
mod wait;

pub use client::Client;
pub use daemon::{Bench, Daemon};
pub use history::{History, column, count, float, items, text};
pub use lab::{Joined, Lab, riglab};
pub use paths::{binary, hilctl, workspace};
pub use process::{Finished, Process, run};
pub use provider::{Asked, MockProvider};
pub use proxy::Proxy;
pub use pty::Pty;
pub use wait::{PATIENCE, wait_for, wait_until};
