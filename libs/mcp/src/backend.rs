//! What a program gives the server: its tools, its prompts and its guide.

use async_trait::async_trait;
use rigd_api::ops::Tool;
use rigd_base::Reply;
use serde_json::{Map, Value};

/// The guide for agents. Some clients cut it at 2,048 characters.
pub const INSTRUCTIONS: &str = include_str!("guide.md");

/// A tool as a client sees it.
pub struct Listing {
    pub name: &'static str,
    pub description: &'static str,
    /// The JSON Schema of the tool's arguments.
    pub arguments: Map<String, Value>,
    pub drives: bool,
}

impl From<&Tool> for Listing {
    fn from(Tool { spec, request_schema, .. }: &Tool) -> Self {
        let (name, description) = (spec.name, spec.description);
        Self { name, description, arguments: request_schema(), drives: !spec.only_reads() }
    }
}

/// A prompt that takes no arguments.
pub struct Prompt {
    pub name: &'static str,
    pub description: &'static str,
    pub text: &'static str,
}

/// Carries the calls out.
#[async_trait]
pub trait Backend: Send + Sync + 'static {
    fn instructions(&self) -> &'static str {
        INSTRUCTIONS
    }

    fn prompts(&self) -> &'static [Prompt] {
        &[]
    }

    /// Is told the name by which the client has introduced itself.
    fn meet(&self, _client: &str) {}

    /// The tools to list. Others can still be called by name.
    async fn tools(&self) -> Vec<Listing>;

    /// Dropping the future cancels the call.
    async fn call(&self, tool: &str, arguments: Value) -> Reply;
}
