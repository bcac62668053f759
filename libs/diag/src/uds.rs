//! UDS (ISO 14229): its vocabulary, the tester's side of a request, and a virtual ECU's.

mod client;
pub mod dtc;
mod identifiers;
mod nrc;
pub mod sequence;
mod server;
pub mod service;

pub use client::{Exchange, Outcome, Timeouts};
pub use identifiers::{Did, Dtc, DtcPattern, ResetKind, Session};
pub use nrc::Nrc;
pub use server::{
    DidConfig, DtcConfig, FixedAnswer, FlashConfig, Programming, SESSION_TIMEOUT, SecurityConfig,
    Server, Services,
};
