//! The table of operations as MCP tools.

use std::future::{Ready, ready};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rigd_base::Reply;
use rigd_base::progress::{Progress, watched};
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListToolsResult,
    PaginatedRequestParams, ProgressToken, PromptMessage, Role, ServerCapabilities, ServerConfig,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::ledger::Ledger;
use crate::{Backend, Listing, Prompt};

/// The guide for agents. Some clients cut it at 2,048 characters.
pub const INSTRUCTIONS: &str = include_str!("guide.md");

/// How long a call runs before the connection's next one starts beside it.
const HEAD_START: Duration = Duration::from_millis(10);

pub struct Handler<B> {
    backend: B,
    ledger: Arc<Ledger>,
    starting: Mutex<()>,
}

impl<B: Backend> Handler<B> {
    pub fn new(backend: B, ledger: Arc<Ledger>) -> Self {
        Self { backend, ledger, starting: Mutex::default() }
    }

    /// Calls that need not wait run one after another, so that a client which sends many and
    /// reads nothing is found out before all their results have been made.
    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        let turn = self.starting.lock().await;
        self.ledger.caught_up().await;
        let mut call = pin!(self.backend.call(tool, arguments));
        if let Ok(reply) = timeout(HEAD_START, &mut call).await {
            return reply;
        }
        drop(turn);
        call.await
    }

    fn notifier(&self, token: ProgressToken) -> impl FnMut(Progress) -> Ready<()> {
        let mut shown = None;
        move |Progress { stage, done, total }| {
            // MCP wants each notification to be further on than the last.
            if shown < Some(done) {
                shown = Some(done);
                let mut params =
                    json!({"progressToken": token, "progress": done, "message": stage});
                if let Some(total) = total {
                    params["total"] = total.into();
                }
                self.ledger.notify("notifications/progress", &params);
            }
            ready(())
        }
    }
}

impl<B: Backend> ServerHandler for Handler<B> {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let capabilities =
            if B::PROMPTS.is_empty() { tools.build() } else { tools.enable_prompts().build() };
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("rigd", rigd_base::VERSION))
            .with_instructions(B::INSTRUCTIONS)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let describe = |it: &Prompt| model::Prompt::new(it.name, Some(it.description), None);
        Ok(ListPromptsResult::with_all_items(B::PROMPTS.iter().map(describe).collect()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let prompt = B::PROMPTS.iter().find(|prompt| prompt.name == request.name);
        let prompt = prompt.ok_or_else(|| {
            ErrorData::invalid_params("there is no such prompt; prompts/list has them", None)
        })?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, prompt.text)]).into())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = supervised(&context, self.backend.tools()).await?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default().into();
        let call = self.call(&request.name, arguments);
        let reply = match context.meta.get_progress_token() {
            Some(token) => supervised(&context, watched(call, self.notifier(token))).await?,
            None => supervised(&context, call).await?,
        };
        let result = if reply.is_ok() {
            CallToolResult::structured(reply.into_json())
        } else {
            CallToolResult::structured_error(reply.into_json())
        };
        Ok(result.into())
    }
}

/// rmcp neither stops a cancelled handler nor answers for one that panics, and a request without
/// an answer would hold its slot and its connection for ever.
async fn supervised<T>(
    context: &RequestContext<RoleServer>,
    work: impl Future<Output = T>,
) -> Result<T, ErrorData> {
    let problem = match context.ct.run_until_cancelled(AssertUnwindSafe(work).catch_unwind()).await
    {
        Some(Ok(result)) => return Ok(result),
        Some(Err(_)) => "the server met a bug of its own; its log has the details",
        None => "the request was cancelled",
    };
    Err(ErrorData::internal_error(problem, None))
}

fn describe(Listing { name, description, arguments, drives }: Listing) -> model::Tool {
    // What a frame or a command does to the device is beyond our knowledge, so assume the worst.
    let hints = ToolAnnotations::new()
        .read_only(!drives)
        .destructive(drives)
        .idempotent(!drives)
        .open_world(false);
    model::Tool::new(name, description, arguments).with_annotations(hints)
}
