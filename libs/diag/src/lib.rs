//! Diagnostics: UDS (ISO 14229) on whole messages, over a [`transport::Transport`] such as ISO-TP
//! (ISO 15765-2) or DoIP (ISO 13400-2), and the protocols of J1939.
//!
//! Nothing here reads a clock or touches a device. Each side is handed the frames that come
//! (`receive`), gives the frames that it has to send (`poll`), and says when it next has something
//! to do (`next_due`).

mod config;
mod dialogue;
pub mod doip;
pub mod isotp;
pub mod j1939;
pub mod obd;
mod on_can;
pub mod transport;
pub mod uds;
mod whole;

pub use config::{Padding, UdsConfig};
pub use dialogue::Dialogue;
pub use on_can::{Exchange, Outcome, Round, Server};
pub use whole::Whole;
