//! Diagnostics: UDS (ISO 14229) on whole messages, over a [`transport::Transport`] such as ISO-TP
//! (ISO 15765-2).
//!
//! Nothing here reads a clock or touches a device. Each side is handed the frames that come
//! (`receive`), gives the frames that it has to send (`poll`), and says when it next has something
//! to do (`next_due`).

mod config;
pub mod isotp;
mod on_can;
pub mod transport;
pub mod uds;

pub use config::{Padding, UdsConfig};
pub use on_can::{Exchange, Outcome, Server};
