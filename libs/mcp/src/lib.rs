//! The MCP server, shared by rigd's socket and `hilctl mcp`: JSON-RPC lines, with tools and prompts.
//!
//! It uses no SDK, because it needs seven methods, and what it needs most the SDK lacks: an answer
//! to every line that cannot be parsed, a limit on requests in flight, and calls that stop when
//! they are cancelled but go on when input ends.

mod backend;
mod connection;
mod deferring;
mod incoming;
mod listing;
mod methods;
mod outgoing;
mod revision;
mod rpc;

pub use async_trait::async_trait;
pub use backend::{Backend, INSTRUCTIONS, Prompt};
pub use connection::serve;
pub use deferring::Deferring;
pub use listing::Listing;
