//! The commands that connect agents and scripts.

pub mod call;
pub mod mcp;
pub mod mcp_config;
pub mod skill;

use super::Runnable;
use crate::prelude::*;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Serve the bench's tools to an MCP client on stdin and stdout
    Mcp(mcp::Args),
    /// Print the settings that connect an MCP client to the bench, or merge them into its file
    McpConfig(mcp_config::Args),
    /// Install the guide to this bench as a skill of an AI agent
    SkillInstall(skill::Args),
    /// Call a tool and print its JSON result
    Call(call::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Mcp(args) => mcp::run(args, &bench).await,
            Self::McpConfig(args) => mcp_config::run(args, bench, json),
            Self::SkillInstall(args) => skill::run(args, json),
            Self::Call(args) => call::run(args, &bench.open()?).await,
        }
    }

    fn prints_json_result(&self, json: bool) -> bool {
        match self {
            Self::Mcp(_) => false,
            Self::McpConfig(_) | Self::SkillInstall(_) => json,
            Self::Call(_) => true,
        }
    }
}
