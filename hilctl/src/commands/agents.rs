//! The commands that connect agents and scripts.

pub mod call;
pub mod mcp;
pub mod mcp_config;
pub mod skill;
