//! Diagnostics over CAN: ISO-TP (ISO 15765-2) and UDS (ISO 14229). Nothing here reads a clock or
//! touches a device. Each side is handed the frames of its bus (`receive`), gives the frames that
//! it has to send (`poll`), and says when it next has something to do (`next_due`).

mod config;
pub mod isotp;
pub mod uds;

pub use config::{DidConfig, DtcConfig, FixedAnswer, Padding, UdsConfig};
pub use uds::{Exchange, Outcome, Server};
