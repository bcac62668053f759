//! `hilctl mcp`

use std::io::{self, IsTerminal};
use std::sync::Arc;

use rigd_api::ops::{Operation, RegisterRig, TOOLS, Tool};
use rigd_base::values::Address;
use rigd_client::lease::Keeper;
use rigd_client::ssh::Prompts;
use rigd_mcp::{Deferring, Listing, Prompt};
use rigd_peers::hardci;
use rigd_project::Project;
use rigd_project::roots::Roots;
use rigd_project::tools::{self, local_files};
use rigd_rigfile::Toolset;
use serde_json::Value;

use crate::agent_lease::AgentLease;
use crate::prelude::*;

const EXAMPLES: &str = r#"Examples:
  hilctl mcp                   Serve this bench
  hilctl --rig demo mcp        Serve a virtual rig
  hilctl --ssh pi@bench mcp    Serve a bench on another machine
  hilctl mcp --dialect hardci  Serve HardCI's tools in place of rigd's

In an MCP client's settings:
  {"mcpServers": {"bench": {"command": "hilctl", "args": ["mcp"]}}}"#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// List these toolsets, such as `bench` [default: those of the rig file]
    #[arg(long, value_name = "SET,...", value_delimiter = ',', value_parser = toolset)]
    tools: Vec<Toolset>,

    /// Let a tool's `path` name the files in this folder. Give the option once for each folder
    /// [default: `allowed_roots` in .hilctl.toml, then the working folder]
    #[arg(long = "root", value_name = "DIR")]
    roots: Vec<PathBuf>,

    /// Serve another server's tools, with their arguments and results, in place of rigd's own.
    #[arg(long, ignore_case = true, conflicts_with = "tools")]
    dialect: Option<Dialect>,

    /// Place a raw binary at this address, for a dialect whose tools cannot give one.
    #[arg(long, value_name = "ADDRESS", requires = "dialect")]
    flash_address: Option<Address>,

    #[command(flatten)]
    lease: AgentLease,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Dialect {
    Hardci,
}

fn toolset(name: &str) -> Result<Toolset, String> {
    named(name).map_err(|problem| problem.replace("value", "toolset"))
}

pub async fn run(args: Args, bench: &BenchArgs) -> Result<()> {
    let bench = bench.open_with(Prompts::Forbidden)?;
    if io::stdin().is_terminal() {
        output::remark("Waiting for an MCP client on stdin. `hilctl call` calls a tool by hand.");
    }
    let project = Project { roots: Roots::of_project(args.roots)?, ..project() };
    let serve = |bench, keeper| async move {
        let input = tokio::io::stdin();
        let output = tokio::io::stdout();
        match args.dialect {
            None => {
                let server = Server { bench, keeper, toolsets: args.tools, project };
                rigd_mcp::serve(Deferring::new(server), input, output).await;
            }
            Some(Dialect::Hardci) => {
                let dialect = hardci::Dialect::new(bench, keeper, project, args.flash_address);
                rigd_mcp::serve(Deferring::new(dialect), input, output).await;
            }
        }
    };
    args.lease.during(bench, "hilctl mcp", serve).await
}

/// Each request gets a connection of its own. So none waits for another, closing it cancels the
/// call, and a daemon that restarts leaves no stale connection on which a call would have to be
/// tried again, perhaps driving twice.
struct Server {
    bench: Bench,
    keeper: Arc<Keeper>,
    toolsets: Vec<Toolset>,
    project: Project,
}

impl Server {
    /// The names of the tools that the daemon lists, or `None` if it does not answer.
    async fn served(&self) -> Option<Vec<String>> {
        self.bench.of_runs().connect().await.ok()?.tools(self.toolsets.clone()).await.ok()
    }

    /// Some clients list only once, so with no daemon this is all that one might serve. A call then
    /// says what is wrong.
    fn listed(&self, served: Option<&[String]>) -> Vec<&'static Tool> {
        let sets = if self.toolsets.is_empty() { Toolset::DEFAULT } else { &self.toolsets };
        let is_listed = |Tool { spec, .. }: &&Tool| match served {
            _ if spec.name == RegisterRig::SPEC.name => {
                self.bench.connector().lab().is_some() && sets.contains(&spec.toolset)
            }
            Some(names) => names.iter().any(|name| name == spec.name),
            None => spec.listed && sets.contains(&spec.toolset),
        };
        TOOLS.iter().filter(is_listed).collect()
    }
}

#[rigd_mcp::async_trait]
impl rigd_mcp::Backend for Server {
    fn prompts(&self) -> &'static [Prompt] {
        &[Prompt {
            name: "datasheet-to-test",
            description: "Go from a datasheet to a specification and a passing test on this bench.",
            text: include_str!("datasheet-to-test.md"),
        }]
    }

    fn meet(&self, client: &str) {
        self.keeper.meet(client);
    }

    async fn tools(&self) -> Vec<Listing> {
        Listing::abridge(&self.listed(self.served().await.as_deref()), local_files::offered)
    }

    async fn tool_names(&self) -> Option<Vec<&'static str>> {
        let served = self.served().await?;
        Some(self.listed(Some(&served)).iter().map(|tool| tool.spec.name).collect())
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        let call = tools::call(&self.bench, &self.project, tool, arguments);
        self.keeper.attend(async { call.await.unwrap_or_else(Reply::from) }).await
    }
}
