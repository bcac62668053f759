//! One open page: its socket, its requests, and the lease that ends with it.
//!
//! The server sends only what a page has asked for, so nothing piles up for one that is slow.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Query, State, WebSocketUpgrade};
use axum::response::Response;
use futures::future::OptionFuture;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use rigd_api::ops::{Operation, RigStop};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, Reply};
use rigd_client::lease::{KeeperOptions, USUAL_TTL};
use rigd_report::lanes::Sheet;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::task::{AbortHandle, JoinSet};

use crate::call::Call;
use crate::site::{Choice, Site, Subject};
use crate::trace::{Tracer, Window};

/// The largest request is a sheet of lanes with all their samples.
const REQUEST_BYTES: usize = 16 << 20;
const MOST_REQUESTS: usize = 64;
/// A page asks for the status each second, or each minute while it is hidden. One that has been
/// silent for this long is frozen.
const IDLE: Span = Span(Duration::from_secs(150));

#[derive(Deserialize)]
struct Numbered {
    id: u64,
    /// Without one, the request of this `id` is cancelled.
    request: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Asks what this page shows, and under which name it holds the lease.
    Session {},
    Call(Call),
    /// Fails as the call would, if the rig file forbids it. Nothing is done.
    Allows(Call),
    Trace(Window),
    Draw(Sheet),
}

struct Page {
    site: Arc<Site>,
    subject: Subject,
    holder: String,
    tracer: Tracer,
    answers: Mutex<SplitSink<WebSocket, Message>>,
}

pub async fn connect(
    State(site): State<Arc<Site>>,
    Query(choice): Query<Choice>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.max_message_size(REQUEST_BYTES).on_upgrade(|socket| serve(site, choice, socket))
}

async fn serve(site: Arc<Site>, choice: Choice, mut socket: WebSocket) {
    let mut subject = match site.subject(choice) {
        Ok(subject) => subject,
        // A page's first request has the id 0. It is read first, or closing would discard the answer.
        Err(failure) => {
            socket.next().await;
            return drop(socket.send(answer(0, &failure.into())).await);
        }
    };
    let mut closing = site.closing.subscribe();
    let holder = site.next_holder();
    let options = KeeperOptions { holder: holder.clone(), ttl: USUAL_TTL, idle: IDLE };
    let keeper = if let Subject::Bench(bench) = &mut subject {
        Some(bench.keep_lease(options))
    } else {
        None
    };
    let (answers, requests) = socket.split();
    let tracer = Tracer::new(subject.clone());
    let page = Arc::new(Page { site, subject, holder, tracer, answers: Mutex::new(answers) });
    tokio::select! {
        () = page.take_requests(requests) => {}
        Some(()) = OptionFuture::from(keeper.as_ref().map(|keeper| keeper.keep())) => {}
        () = async { drop(closing.wait_for(|&is_closing| is_closing).await) } => {}
    }
    if let Some(keeper) = keeper {
        keeper.give_back().await;
    }
}

fn answer(id: u64, reply: &Reply) -> Message {
    format!(r#"{{"id":{id},"reply":{reply}}}"#).into()
}

impl Page {
    /// Returns when the page has gone, which cancels what it has asked for.
    async fn take_requests(self: &Arc<Self>, mut requests: SplitStream<WebSocket>) {
        let mut tasks = JoinSet::new();
        let mut running = BTreeMap::<u64, AbortHandle>::new();
        while let Some(Ok(message)) = requests.next().await {
            let Message::Text(text) = message else { continue };
            let Ok(Numbered { id, request }) = serde_json::from_str(&text) else { return };
            while tasks.try_join_next().is_some() {}
            running.retain(|_, task| !task.is_finished());
            running.remove(&id).iter().for_each(AbortHandle::abort);
            let Some(request) = request else { continue };
            let (page, has_room) = (self.clone(), running.len() < MOST_REQUESTS);
            let task = tasks.spawn(async move {
                let reply = page.reply_to(request, has_room).await.unwrap_or_else(Reply::from);
                let _ = page.answers.lock().await.send(answer(id, &reply)).await;
            });
            running.insert(id, task);
        }
    }

    async fn reply_to(&self, request: Value, has_room: bool) -> Result<Reply, Failure> {
        let request = serde_json::from_value(request).map_err(|cause| {
            Failure::invalid_argument(
                format!("the request cannot be read: {cause}"),
                "reload the page",
            )
        })?;
        match (request, &self.subject) {
            // The stop waits neither for room nor for a lease that is being acquired.
            (Request::Call(call), Subject::Bench(bench)) if call.tool == RigStop::SPEC.name => {
                bench.call_untyped(&RigStop {}).await
            }
            _ if !has_room => Err(Failure::new(
                ErrorType::TooManyClients,
                format!("the page has {MOST_REQUESTS} requests under way"),
                "wait for the bench to answer those",
            )),
            (Request::Session {}, subject) => {
                let (subject, in_lab) = match subject {
                    Subject::Bench(bench) => ("bench", bench.connector().lab().is_some()),
                    Subject::Lab(_) => ("lab", true),
                    Subject::Log(_) => ("log", false),
                };
                Ok(Reply::success(
                    &json!({"holder": self.holder, "subject": subject, "in_lab": in_lab}),
                ))
            }
            (Request::Trace(window), _) => self.tracer.look(window).await,
            (Request::Draw(sheet), _) => Ok(Reply::success(&sheet.draw()?)),
            (Request::Call(call) | Request::Allows(call), Subject::Log(log)) => {
                log.call(&call.tool, call.arguments.into()).await
            }
            (Request::Call(call), Subject::Bench(bench) | Subject::Lab(bench)) => {
                let call = call.on(bench, &self.site.project);
                let Some(keeper) = &bench.lease_source().keeper else { return call.await };
                Ok(keeper.attend(async { call.await.unwrap_or_else(Reply::from) }).await)
            }
            (
                Request::Allows(Call { tool, arguments, .. }),
                Subject::Bench(bench) | Subject::Lab(bench),
            ) => {
                let refusal = bench.connect().await?.refusal_of(&tool, &arguments.into()).await?;
                refusal.map_or_else(|| Ok(Reply::success(&json!({}))), Err)
            }
        }
    }
}
