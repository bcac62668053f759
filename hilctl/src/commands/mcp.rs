//! `hilctl mcp`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use rigd_api::Reply;
use rigd_api::ops::{Side, TOOLS, Tool, Toolset};
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::roots::Roots;
use crate::target::Target;
use crate::{local_paths, output, tools};

const EXAMPLES: &str = r#"Examples:
  hilctl mcp                   Serve this bench
  hilctl --rig demo mcp        Serve a virtual rig
  hilctl --ssh pi@bench mcp    Serve a bench on another machine

In an MCP client's settings:
  {"mcpServers": {"bench": {"command": "hilctl", "args": ["mcp"]}}}"#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The toolsets to list, such as `bench` [default: those of the rig file]
    #[arg(long, value_name = "SET,...", value_delimiter = ',', value_parser = toolset)]
    tools: Vec<Toolset>,

    /// A folder whose files a tool's `path` may name; repeat it for more [default: `allowed_roots`
    /// in .hilctl.toml, then the working folder]
    #[arg(long = "root", value_name = "DIR")]
    roots: Vec<PathBuf>,
}

fn toolset(name: &str) -> std::result::Result<Toolset, String> {
    Toolset::deserialize(StrDeserializer::<value::Error>::new(&name.trim().to_lowercase()))
        .map_err(|error| error.to_string().replace("variant", "toolset"))
}

pub async fn run(args: Args, target: Target) -> Result<()> {
    if io::stdin().is_terminal() {
        output::remark("Waiting for an MCP client on stdin. `hilctl call` calls a tool by hand.");
    }
    let roots = Roots::of_project(args.roots)?;
    let bench = Bench { target: target.unattended(), toolsets: args.tools, roots };
    rigd_mcp::serve(bench, tokio::io::stdin(), tokio::io::stdout()).await;
    Ok(())
}

/// Each request gets a connection of its own. So none waits for another, closing it cancels the
/// call, and a daemon that restarts leaves no stale connection on which a call would have to be
/// tried again, perhaps driving twice.
struct Bench {
    target: Target,
    toolsets: Vec<Toolset>,
    roots: Roots,
}

impl rigd_mcp::Backend for Bench {
    async fn tools(&self) -> Vec<&'static Tool> {
        let served = async { self.target.connect().await?.tools(self.toolsets.clone()).await };
        // Clients list once, so with no daemon offer all that one might serve. A call says what is
        // wrong.
        let served = served.await.ok();
        let sets = if self.toolsets.is_empty() { Toolset::DEFAULT } else { &self.toolsets };
        let listed = |tool: &&Tool| match (&served, tool.spec.side) {
            (Some(names), Side::Daemon) => names.iter().any(|name| name == tool.spec.name),
            _ => sets.contains(&tool.spec.toolset),
        };
        TOOLS.iter().filter(listed).collect()
    }

    fn schema(&self, tool: &Tool) -> Map<String, Value> {
        local_paths::schema(tool)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        tools::call(&self.target, &self.roots, tool, arguments).await.unwrap_or_else(Reply::from)
    }
}
