//! What a program gives the server: its tools, its prompts and its guide.

use async_trait::async_trait;
use rigd_base::Reply;
use serde_json::Value;

use crate::listing::Listing;

/// The guide for agents. Some clients cut it at 2,048 characters.
pub const INSTRUCTIONS: &str = include_str!("guide.md");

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

    /// The names that [`Self::tools`] would give now, or `None` if they never change or cannot be
    /// found out. It is asked every few seconds, so that the client can be told of a change.
    async fn tool_names(&self) -> Option<Vec<&'static str>> {
        None
    }

    /// Dropping the future cancels the call.
    async fn call(&self, tool: &str, arguments: Value) -> Reply;
}
