//! What a program gives the server: its tools, its prompts and its guide.

use futures::future::BoxFuture;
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
pub trait Backend: Send + Sync + 'static {
    const INSTRUCTIONS: &str = INSTRUCTIONS;
    const PROMPTS: &[Prompt] = &[];

    /// The tools to list. Others can still be called by name.
    fn tools(&self) -> impl Future<Output = Vec<Listing>> + Send;

    /// Dropping the future cancels the call.
    fn call(&self, tool: &str, arguments: Value) -> impl Future<Output = Reply> + Send;
}

/// A [`Backend`] as a trait object, so that the server is compiled once for all of them.
pub(crate) trait DynBackend: Send + Sync {
    fn instructions(&self) -> &'static str;
    fn prompts(&self) -> &'static [Prompt];
    fn tools(&self) -> BoxFuture<'_, Vec<Listing>>;
    fn call<'a>(&'a self, tool: &'a str, arguments: Value) -> BoxFuture<'a, Reply>;
}

impl<B: Backend> DynBackend for B {
    fn instructions(&self) -> &'static str {
        B::INSTRUCTIONS
    }

    fn prompts(&self) -> &'static [Prompt] {
        B::PROMPTS
    }

    fn tools(&self) -> BoxFuture<'_, Vec<Listing>> {
        Box::pin(Backend::tools(self))
    }

    fn call<'a>(&'a self, tool: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(Backend::call(self, tool, arguments))
    }
}
