//! `hilctl skill-install`

use std::env;

use rigd_base::folders;
use rigd_project::files;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl skill-install --agent codex      For all of your projects
  hilctl skill-install --project          For Claude Code, in this project
  hilctl skill-install --print";

const FRONT_MATTER: &str = "\
---
name: rigd
description: Use a rigd test bench through hilctl or its MCP tools. Read and drive CAN and serial, flash firmware, and write, run and verify hardware-in-the-loop test suites.
---
";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Install the guide into this agent's folder of skills.
    #[arg(long, ignore_case = true, default_value = "claude-code")]
    agent: Agent,

    /// Install the guide in the working folder, and not in your home folder.
    #[arg(long)]
    project: bool,

    /// Write this file instead.
    #[arg(long, alias = "target", value_name = "FILE", conflicts_with = "project")]
    output: Option<PathBuf>,

    /// Replace a file that holds something else.
    #[arg(long, alias = "overwrite")]
    force: bool,

    /// Print the guide, and install nothing.
    #[arg(long, conflicts_with_all = ["project", "output", "force"])]
    print: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    Opencode,
    Cursor,
    #[value(alias = "vscode")]
    Copilot,
    Gemini,
}

impl Agent {
    fn folder_in_project(self) -> PathBuf {
        PathBuf::from(match self {
            Self::ClaudeCode => ".claude",
            Self::Codex => ".agents",
            Self::Opencode => ".opencode",
            Self::Cursor => ".cursor",
            Self::Copilot => ".github",
            Self::Gemini => ".gemini",
        })
    }

    fn folder_in_home(self) -> Option<PathBuf> {
        let home = env::home_dir()?;
        let folder = |variable, usual| {
            env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map_or(home.join(usual), PathBuf::from)
        };
        Some(match self {
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => folder("CODEX_HOME", ".codex"),
            Self::Opencode => folders::config_home()?.join("opencode"),
            Self::Copilot => folder("COPILOT_HOME", ".copilot"),
            Self::Cursor | Self::Gemini => home.join(self.folder_in_project()),
        })
    }
}

pub fn run(Args { agent, project, output: named, force, print }: Args, json: bool) -> Result<()> {
    let text = format!("{FRONT_MATTER}\n{}", rigd_mcp::INSTRUCTIONS);
    if print {
        return output::print(text.trim_end());
    }
    let folder = if project { Some(agent.folder_in_project()) } else { agent.folder_in_home() };
    let path =
        named.or(folder.map(|folder| folder.join("skills/rigd/SKILL.md"))).ok_or_else(|| {
            Error::input("there is no home folder", "set HOME, or give --project or --output")
        })?;
    let shown = printable(&path.to_string_lossy());
    let old = path.exists().then(|| files::read_text(&path)).transpose()?;
    let written = old.as_ref() != Some(&text);
    if written && old.is_some() && !force {
        let summary = format!("{shown} exists, and holds something else");
        return Err(Error::input(summary, "give --force to replace it"));
    } else if written {
        files::write_text(&path, &text, 0o666)
            .map_err(|cause| Error::io(&format!("cannot write {shown}"), cause))?;
    }
    let summary = match written {
        true => format!("installed the guide as {shown}"),
        false => format!("{shown} is up to date"),
    };
    let result = json!({"summary": summary, "path": path.to_string_lossy(), "written": written});
    output::print_reply(&Reply::success(&result), json)
}
