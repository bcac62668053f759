//! Where each MCP client keeps its servers, and in what shape.

use std::env;
use std::path::PathBuf;

use rigd_base::folders;

use super::{Entry, Field};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    /// This is VS Code's own mcp.json.
    #[value(alias = "vs-code")]
    Vscode,
    /// This is the file that recent VS Code shares with Copilot CLI.
    Copilot,
    Cline,
    Codex,
    Opencode,
}

impl Client {
    /// Gives the file that holds for all of the user's projects. `None` if there is no home folder.
    pub fn file(self) -> Option<PathBuf> {
        let home = env::home_dir()?;
        let folder = |variable, usual: PathBuf| {
            env::var_os(variable).filter(|path| !path.is_empty()).map_or(usual, PathBuf::from)
        };
        let xdg = folders::config_home()?;
        let apps = match env::consts::OS {
            "macos" => home.join("Library/Application Support"),
            _ => xdg.clone(),
        };
        let or_existing = |usual: PathBuf, other: PathBuf| {
            if !usual.exists() && other.exists() { other } else { usual }
        };
        Some(match self {
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", home).join(".claude.json"),
            Self::ClaudeDesktop => apps.join("Claude/claude_desktop_config.json"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Vscode => apps.join("Code/User/mcp.json"),
            Self::Copilot => folder("COPILOT_HOME", home.join(".copilot")).join("mcp-config.json"),
            Self::Cline => {
                let settings = "settings/cline_mcp_settings.json";
                let before_version_4 = apps.join("Code/User/globalStorage/saoudrizwan.claude-dev");
                let shared = folder("CLINE_DIR", home.join(".cline")).join("data");
                or_existing(shared.join(settings), before_version_4.join(settings))
            }
            Self::Codex => folder("CODEX_HOME", home.join(".codex")).join("config.toml"),
            Self::Opencode => {
                or_existing(xdg.join("opencode/opencode.json"), xdg.join("opencode/opencode.jsonc"))
            }
        })
    }

    pub fn entry(self, name: &str, program: String, args: Vec<String>) -> Entry {
        let kind = |kind: &str| ("type", Field::Text(kind.to_owned()));
        let fields = match self {
            Self::Opencode => {
                vec![kind("local"), ("command", Field::List([vec![program], args].concat()))]
            }
            Self::ClaudeCode | Self::Cursor | Self::Vscode | Self::Copilot => {
                vec![kind("stdio"), ("command", Field::Text(program)), ("args", Field::List(args))]
            }
            Self::ClaudeDesktop | Self::Cline | Self::Codex => {
                vec![("command", Field::Text(program)), ("args", Field::List(args))]
            }
        };
        let section = match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            Self::Opencode => "mcp",
            _ => "mcpServers",
        };
        let timeout_key = match self {
            Self::Codex => Some("tool_timeout_sec"),
            Self::Cline => Some("timeout"),
            _ => None,
        };
        Entry { section, name: name.to_owned(), fields, timeout_key }
    }
}
