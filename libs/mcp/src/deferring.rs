//! Long calls for a client that gives a call up after a minute, and has no setting for that.
//!
//! Such a client would take a flash that goes on for one that failed, and could never finish a
//! verification. So the call goes on as a task, and the client is told how to fetch its result.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rigd_api::ops::{Operation, RigStop};
use rigd_base::limits::CALLS_PER_CONNECTION;
use rigd_base::{ErrorType, Failure, Reply};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::backend::{Backend, Prompt};
use crate::listing::Listing;

/// This is the name by which Claude Desktop introduces itself.
const HURRIED_CLIENT: &str = "claude-ai";
const ANSWER_WITHIN: Duration = Duration::from_secs(45);
const WAIT_TOOL: &str = "call_wait";

/// Serves `backend` as it is, but to that client.
pub struct Deferring<B> {
    backend: Arc<B>,
    answer_within: Duration,
    is_hurried: AtomicBool,
    deferred: Mutex<Deferred>,
}

#[derive(Default)]
struct Deferred {
    calls: BTreeMap<u64, Call>,
    latest: u64,
}

/// A call that is under way or has its result. Dropping it cancels the call.
struct Call {
    tool: String,
    task: JoinSet<Reply>,
}

impl<B: Backend> Deferring<B> {
    pub fn new(backend: B) -> Self {
        Self {
            backend: Arc::new(backend),
            answer_within: ANSWER_WITHIN,
            is_hurried: AtomicBool::new(false),
            deferred: Mutex::default(),
        }
    }

    fn start(&self, tool: &str, arguments: Value) -> Result<(u64, Call), Failure> {
        let mut deferred = self.deferred.lock();
        if tool == RigStop::SPEC.name {
            deferred.calls.clear();
        }
        if deferred.calls.len() >= CALLS_PER_CONNECTION {
            let summary = format!("{} calls wait for {WAIT_TOOL}", deferred.calls.len());
            let remedy = "fetch their results, or cancel them all with rig_stop";
            return Err(Failure::new(ErrorType::TooManyJobs, summary, remedy));
        }
        let (backend, name) = (Arc::clone(&self.backend), tool.to_owned());
        let mut task = JoinSet::new();
        task.spawn(async move { backend.call(&name, arguments).await });
        deferred.latest += 1;
        Ok((deferred.latest, Call { tool: tool.to_owned(), task }))
    }

    fn resume(&self, arguments: &Value) -> Result<(u64, Call), Failure> {
        let number = arguments["call"].as_u64();
        let found = number.and_then(|number| self.deferred.lock().calls.remove_entry(&number));
        found.ok_or_else(|| {
            Failure::invalid_argument(
                "no call with this number is waiting; it has given its result, or was stopped",
                "give the `call` of the latest `still_running` error",
            )
        })
    }

    async fn wait_for(&self, number: u64, mut call: Call) -> Reply {
        if let Ok(ended) = timeout(self.answer_within, call.task.join_next()).await {
            return ended.and_then(Result::ok).unwrap_or_else(|| {
                let summary = format!("{} met a bug of hilctl's", call.tool);
                Failure::new(ErrorType::InternalError, summary, "its log has the details").into()
            });
        }
        let failure = Failure::new(
            ErrorType::StillRunning,
            format!("{} goes on, and has no result yet", call.tool),
            format!(r#"do not repeat it: {WAIT_TOOL} {{"call": {number}}} waits for its result"#),
        );
        self.deferred.lock().calls.insert(number, call);
        failure.with_details(&json!({"call": number})).into()
    }
}

#[async_trait]
impl<B: Backend> Backend for Deferring<B> {
    fn instructions(&self) -> &'static str {
        self.backend.instructions()
    }

    fn prompts(&self) -> &'static [Prompt] {
        self.backend.prompts()
    }

    fn meet(&self, client: &str) {
        self.is_hurried.store(client == HURRIED_CLIENT, Ordering::Relaxed);
        self.backend.meet(client);
    }

    async fn tools(&self) -> Vec<Listing> {
        let mut tools = self.backend.tools().await;
        tools.extend(self.is_hurried.load(Ordering::Relaxed).then(wait_listing));
        tools
    }

    async fn tool_names(&self) -> Option<Vec<&'static str>> {
        let mut names = self.backend.tool_names().await?;
        names.extend(self.is_hurried.load(Ordering::Relaxed).then_some(WAIT_TOOL));
        Some(names)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        if !self.is_hurried.load(Ordering::Relaxed) {
            return self.backend.call(tool, arguments).await;
        }
        let call =
            if tool == WAIT_TOOL { self.resume(&arguments) } else { self.start(tool, arguments) };
        match call {
            Ok((number, call)) => self.wait_for(number, call).await,
            Err(failure) => failure.into(),
        }
    }
}

fn wait_listing() -> Listing {
    let arguments = [
        ("type", json!("object")),
        ("properties", json!({"call": {"type": "integer"}})),
        ("required", json!(["call"])),
    ];
    Listing {
        name: WAIT_TOOL,
        description: "Wait for the result of a call that answered `still_running`.".to_owned(),
        arguments: arguments.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        drives: false,
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::Semaphore;

    use super::*;

    /// Its tool `slow` ends once for each permit that it is given.
    struct Gated(Arc<Semaphore>);

    #[async_trait]
    impl Backend for Gated {
        async fn tools(&self) -> Vec<Listing> {
            Vec::new()
        }

        async fn call(&self, tool: &str, _: Value) -> Reply {
            if tool == "slow" {
                self.0.acquire().await.unwrap().forget();
            }
            Reply::success(&json!({"summary": tool}))
        }
    }

    fn server(client: &str) -> (Deferring<Gated>, Arc<Semaphore>) {
        let gate = Arc::new(Semaphore::new(0));
        let answer_within = Duration::from_millis(5);
        let server = Deferring { answer_within, ..Deferring::new(Gated(Arc::clone(&gate))) };
        server.meet(client);
        (server, gate)
    }

    #[tokio::test]
    async fn a_long_call_goes_on_and_gives_its_result_once() {
        let (server, gate) = server(HURRIED_CLIENT);
        assert_eq!(server.tools().await[0].name, WAIT_TOOL);
        let deferred = server.call("slow", json!({})).await.into_json();
        assert_eq!(deferred["error_type"], "still_running");
        let wait = || server.call(WAIT_TOOL, json!({"call": deferred["call"]}));
        assert_eq!(wait().await.into_json(), deferred);
        gate.add_permits(1);
        assert_eq!(wait().await.summary(), "slow");
        assert_eq!(wait().await.into_json()["error_type"], "invalid_argument");
    }

    #[tokio::test]
    async fn the_emergency_stop_cancels_what_was_deferred() {
        let (server, _gate) = server(HURRIED_CLIENT);
        let deferred = server.call("slow", json!({})).await.into_json();
        assert!(server.call("rig_stop", json!({})).await.is_ok());
        let waited = server.call(WAIT_TOOL, json!({"call": deferred["call"]})).await;
        assert_eq!(waited.into_json()["error_type"], "invalid_argument");
    }

    #[tokio::test]
    async fn other_clients_wait_as_long_as_a_call_takes() {
        let (server, _gate) = server("codex");
        assert!(server.tools().await.is_empty());
        assert!(timeout(Duration::from_millis(50), server.call("slow", json!({}))).await.is_err());
    }
}
