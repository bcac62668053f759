//! The methods of MCP that the server answers.

use std::future::{Ready, ready};
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{Operation, RigStop, Tool};
use rigd_base::progress::{Progress, watched};
use rigd_base::work::{self, Account};
use rigd_base::{Backoff, Reply};
use serde_json::{Value, json};
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};

use crate::backend::{Backend, Prompt};
use crate::listing::Listing;
use crate::outgoing::Outbox;
use crate::revision::{REVISIONS, Revision, STATELESS};
use crate::rpc::{Error, INVALID_PARAMS, METHOD_NOT_FOUND, take};

/// How long a call runs before the connection's next one starts beside it.
const HEAD_START: Duration = Duration::from_millis(10);
/// A call gets this many head starts if it has not had its first turn yet.
const MOST_HEAD_STARTS: u32 = 200;
/// How often the list of tools is checked for a change. A check that fails may have cost a login, so
/// the next comes later, up to the longest pause.
const LIST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_LIST_PAUSE: Duration = Duration::from_secs(60);
/// The stateless revision wants these results to say how long a client may keep them.
const CACHEABLE: [&str; 3] = ["server/discover", "tools/list", "prompts/list"];

pub struct Methods {
    backend: Box<dyn Backend>,
    outbox: Outbox,
    starting: Mutex<()>,
    /// Each call that changes something holds a clone until it has started.
    changes_to_come: Arc<()>,
    /// The names of the tools that the client was last given, until it is told that they changed.
    listed: watch::Sender<Option<Vec<&'static str>>>,
}

impl Methods {
    pub fn new(backend: Box<dyn Backend>, outbox: Outbox) -> Self {
        Self {
            backend,
            outbox,
            starting: Mutex::default(),
            changes_to_come: Arc::default(),
            listed: watch::Sender::new(None),
        }
    }

    /// Tells the client when the list that it was given is out of date. Never returns.
    pub async fn watch_tools(&self) {
        let mut pauses = Backoff::new(LIST_PAUSE, LONGEST_LIST_PAUSE);
        let mut listed = self.listed.subscribe();
        while listed.wait_for(Option::is_some).await.is_ok() {
            sleep(pauses.next_delay()).await;
            let Some(names) = self.backend.tool_names().await else { continue };
            pauses.reset();
            if self.listed.send_if_modified(|old| old.take_if(|old| *old != names).is_some()) {
                self.outbox.notify("notifications/tools/list_changed", &json!({}));
            }
        }
    }

    pub async fn answer(
        &self,
        revision: Revision,
        method: &str,
        params: Value,
    ) -> Result<Value, Error> {
        let client =
            [&params["clientInfo"], &params["_meta"]["io.modelcontextprotocol/clientInfo"]];
        if let Some(name) = client.iter().find_map(|client| client["name"].as_str()) {
            self.backend.meet(name);
        }
        let server = || json!({"name": "rigd", "version": rigd_base::VERSION});
        let mut result = match method {
            "initialize" => json!({
                "protocolVersion": revision,
                "capabilities": self.capabilities(json!({"listChanged": true})),
                "serverInfo": server(),
                "instructions": self.backend.instructions(),
            }),
            "server/discover" => json!({
                "supportedVersions": REVISIONS,
                "capabilities": self.capabilities(json!({})),
                "instructions": self.backend.instructions(),
                "_meta": {"io.modelcontextprotocol/serverInfo": server()},
            }),
            "ping" if revision != STATELESS => json!({}),
            "tools/list" => {
                let tools = self.backend.tools().await;
                // A stateless client is told to keep no list, and takes no notification unasked.
                if revision != STATELESS {
                    self.listed.send_replace(Some(tools.iter().map(|tool| tool.name).collect()));
                }
                json!({"tools": Value::from_iter(tools.iter().map(Listing::to_json))})
            }
            "tools/call" => self.call_tool(params).await?,
            "prompts/list" => {
                let prompts = self.backend.prompts();
                json!({"prompts": Value::from_iter(prompts.iter().map(describe_prompt))})
            }
            "prompts/get" => self.get_prompt(&params)?,
            _ => return Err(Error::new(METHOD_NOT_FOUND, method)),
        };
        if revision == STATELESS || method == "server/discover" {
            result["resultType"] = "complete".into();
            if CACHEABLE.contains(&method) {
                result["ttlMs"] = 0.into();
                result["cacheScope"] = "private".into();
            }
        }
        Ok(result)
    }

    fn capabilities(&self, tools: Value) -> Value {
        match self.backend.prompts() {
            [] => json!({"tools": tools}),
            _ => json!({"prompts": {}, "tools": tools}),
        }
    }

    fn get_prompt(&self, params: &Value) -> Result<Value, Error> {
        let prompt = self.backend.prompts().iter().find(|prompt| params["name"] == prompt.name);
        let prompt = prompt.ok_or_else(|| {
            Error::new(INVALID_PARAMS, "there is no such prompt; prompts/list has them")
        })?;
        Ok(json!({"messages": [{"role": "user", "content": text_content(prompt.text.into())}]}))
    }

    async fn call_tool(&self, mut params: Value) -> Result<Value, Error> {
        // Some clients write absent arguments as null.
        let arguments = match take(&mut params, "arguments") {
            Value::Null => json!({}),
            arguments => arguments,
        };
        let Some(tool) = params["name"].as_str().filter(|_| arguments.is_object()) else {
            let problem = r#"tools/call takes params such as {"name":"rig_status","arguments":{}}"#;
            return Err(Error::new(INVALID_PARAMS, problem));
        };
        let call = self.call_in_turn(tool, arguments);
        let reply = match &params["_meta"]["progressToken"] {
            token @ (Value::Number(_) | Value::String(_)) => {
                watched(call, self.notifier(token)).await
            }
            _ => call.await,
        };
        Ok(work::aside(move || tool_result(reply)).await)
    }

    /// Calls that need not wait run one after another, so that a client which sends many and
    /// reads nothing is found out before all their results have been made.
    async fn call_in_turn(&self, tool: &str, arguments: Value) -> Reply {
        // The stop passes calls that only read. It must not pass one that it is meant to undo.
        if tool == RigStop::SPEC.name && Arc::strong_count(&self.changes_to_come) == 1 {
            return self.backend.call(tool, arguments).await;
        }
        let changes = Tool::named(tool).is_ok_and(|tool| !tool.spec.only_reads());
        let to_come = changes.then(|| Arc::clone(&self.changes_to_come));
        let turn = self.starting.lock().await;
        self.outbox.caught_up().await;
        let mut call = self.backend.call(tool, arguments);
        for _ in 0..MOST_HEAD_STARTS {
            match timeout(HEAD_START, &mut call).await {
                Ok(reply) => return reply,
                // A call that waits for what the next one causes must be waiting by then.
                Err(_) if Account::is_starting() => {}
                Err(_) => break,
            }
        }
        drop((turn, to_come));
        call.await
    }

    fn notifier(&self, token: &Value) -> impl FnMut(Progress) -> Ready<()> {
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
                self.outbox.notify("notifications/progress", &params);
            }
            ready(())
        }
    }
}

fn tool_result(reply: Reply) -> Value {
    let is_error = !reply.is_ok();
    let reply = reply.into_json();
    // A reply can be large, and `json!` would copy it.
    Value::from_iter([
        ("content", Value::Array(vec![text_content(reply.to_string())])),
        ("structuredContent", reply),
        ("isError", is_error.into()),
    ])
}

fn text_content(text: String) -> Value {
    Value::from_iter([("type", "text".to_owned()), ("text", text)])
}

fn describe_prompt(prompt: &Prompt) -> Value {
    json!({"name": prompt.name, "description": prompt.description})
}
