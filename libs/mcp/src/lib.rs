//! The MCP front end, shared by rigd's socket and `hilctl mcp`.
//!
//! rmcp speaks the protocol. The transport is our own, because rmcp's ignores what it cannot parse,
//! sets no limit on requests in flight, and gives up on running calls soon after input ends.

mod handler;
mod incoming;
mod ledger;
mod transport;

use rigd_api::ops::Tool;
use rigd_base::Reply;
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use crate::handler::Handler;
pub use crate::handler::INSTRUCTIONS;
use crate::ledger::Ledger;
use crate::transport::ServiceEnd;

/// A tool as a client sees it.
pub struct Listing {
    pub name: &'static str,
    pub description: &'static str,
    /// Their JSON Schema.
    pub arguments: Map<String, Value>,
    pub drives: bool,
}

impl From<&Tool> for Listing {
    fn from(Tool { spec, request_schema, .. }: &Tool) -> Self {
        let (name, description) = (spec.name, spec.description);
        Self { name, description, arguments: request_schema(), drives: !spec.only_reads() }
    }
}

/// One that takes no arguments.
pub struct Prompt {
    pub name: &'static str,
    pub description: &'static str,
    pub text: &'static str,
}

/// What carries the calls out.
pub trait Backend: Send + Sync + 'static {
    const INSTRUCTIONS: &str = handler::INSTRUCTIONS;
    const PROMPTS: &[Prompt] = &[];

    /// The tools to list. Others can still be called by name.
    fn tools(&self) -> impl Future<Output = Vec<Listing>> + Send;

    /// Dropping the future cancels the call.
    fn call(&self, tool: &str, arguments: Value) -> impl Future<Output = Reply> + Send;
}

/// Serves one client until its input has ended and all of it is answered, or until reading or
/// writing fails. Returning, or dropping the future, cancels the calls that still run.
pub async fn serve(
    backend: impl Backend,
    reader: impl AsyncRead + Send + Unpin + 'static,
    mut writer: impl AsyncWrite + Send + Unpin + 'static,
) {
    let (ledger, answers) = Ledger::new();
    let (to_service, messages) = mpsc::channel(1);
    let service = async {
        let end = ServiceEnd { messages, ledger: ledger.clone() };
        if let Ok(running) = rmcp::serve_server(Handler::new(backend, ledger.clone()), end).await {
            let _ = running.waiting().await;
        }
    };
    let requests = async {
        if transport::read_requests(reader, &ledger, &to_service).await.is_ok() {
            ledger.settled().await;
        }
    };
    tokio::select! {
        () = service => {}
        () = requests => {}
        _ = transport::write_answers(answers, &mut writer) => return,
    }
    let _ = writer.shutdown().await;
}
