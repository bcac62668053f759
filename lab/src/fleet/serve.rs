//! The lab's side of the stream protocol. To a client, the leader is a daemon that has only runs.

use std::io;

use rigd_api::ops::{ClientRequest, LeaseToken, Operation, QuarantineCase, Request, Side, Tool};
use rigd_api::stream::{Answer, Ask, Hello, OPENING, PROTOCOL, Receiver, Sender};
use rigd_base::{ErrorType, Failure, Reply, limits};
use rigd_client::ByteStream;
use rigd_frames::Name;
use rigd_history::History;
use rigd_rigfile::Permission;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::files::Upload;
use super::state::Entry;
use super::{Fleet, random_token};

fn needs_a_bench() -> Failure {
    let summary = "the lab itself has only runs and their history, and this needs a bench";
    Failure::new(ErrorType::UnknownTool, summary, "name one with --bench")
}

/// One user's connection.
struct Client {
    fleet: Fleet,
    user: Name,
    upload: Upload,
}

pub async fn serve(fleet: Fleet, user: Name, mut stream: Box<dyn ByteStream>) -> io::Result<()> {
    if stream.read_u8().await? != OPENING {
        return Ok(());
    }
    let (reader, writer) = tokio::io::split(stream);
    let (mut asks, mut answers) =
        (Receiver::new(reader, limits::REQUEST_BYTES), Sender::new(writer));
    answers.send(&Hello::ours()).await?;
    if asks.receive::<Hello>().await?.is_none_or(|hello| hello.protocol != PROTOCOL) {
        return Ok(());
    }
    let mut client = Client { fleet, user, upload: Upload::default() };
    while let Some(ask) = asks.receive().await? {
        let answer = tokio::select! {
            answer = client.answer(ask) => answer,
            // The client has closed, or has spoken out of turn.
            _ = asks.receive::<Ask>() => break,
        };
        answers.send(&answer).await?;
    }
    Ok(())
}

impl Client {
    async fn answer(&mut self, ask: Ask) -> Answer {
        let outcome = match ask {
            Ask::Call { tool, arguments } | Ask::WatchedCall { tool, arguments } => {
                self.call(&tool, &arguments).await
            }
            // The bench that gets a run decides what it allows.
            Ask::Allows { .. } | Ask::Refused { .. } => return Answer::End,
            _ => Err(needs_a_bench()),
        };
        Answer::Reply(
            outcome.map_or_else(Reply::from, |result| Reply::success(&result)).to_string(),
        )
    }

    async fn call(&mut self, tool: &str, arguments: &str) -> Result<Value, Failure> {
        let Self { fleet, user, upload } = self;
        let (fleet, user) = (&*fleet, &*user);
        let mut arguments: Value = serde_json::from_str(arguments).map_err(|error| {
            Failure::invalid_argument(
                format!("the arguments are no JSON: {error}"),
                "send an object",
            )
        })?;
        let lease = LeaseToken::take_from(&mut arguments)?;
        let spec = &Tool::named(tool)?.spec;
        if spec.side == Side::Client {
            return Ok(match ClientRequest::parse(tool, arguments)? {
                ClientRequest::GetLabStatus(asked) => json!(fleet.status(&asked)),
                ClientRequest::DrainBench(asked) => json!(fleet.drain(user, asked).await?),
                ClientRequest::PickBench(asked) => json!(fleet.pick(user, asked).await?),
                _ => return Err(needs_a_bench()),
            });
        }
        if spec.permission == Some(Permission::Triage) {
            fleet.store.state.lock().check_triage(user)?;
        }
        Ok(match Request::parse(tool, arguments.clone())? {
            Request::ArtifactUpload(piece) => json!(fleet.files.upload(upload, piece).await?),
            _ if !spec.of_lab => return Err(needs_a_bench()),
            Request::RunTestSuite(asked) => json!(fleet.submit(user, asked, lease, None).await?),
            Request::TriggerRun(asked) => json!(fleet.trigger(user, asked, lease, None).await?),
            Request::GetRunSummary(asked) => json!(fleet.follow(asked.run_id, asked.wait).await?),
            Request::GetResults(asked) => json!(fleet.results(asked).await?),
            Request::CancelRun(asked) => json!(fleet.cancel(user, asked.run_id).await?),
            Request::GetSignalTrace(asked) => json!(fleet.trace(user, asked).await?),
            Request::PollEvents(asked) => json!(fleet.events(asked).await?),
            Request::CreateSuite(asked) => json!(fleet.store_suite(user, asked).await?),
            Request::CreateSchedule(asked) => fleet.store_schedule(user, asked).await?,
            Request::ListRuns(asked) => ask(fleet, asked, History::list_runs).await?,
            Request::DescribeFailure(asked) => ask(fleet, asked, History::describe_failure).await?,
            Request::GetRunReport(asked) => ask(fleet, asked, History::report).await?,
            Request::QuerySteps(asked) => ask(fleet, asked, History::query_steps).await?,
            Request::QueryMeasurements(asked) => {
                ask(fleet, asked, History::query_measurements).await?
            }
            Request::Metrics(asked) => ask(fleet, asked, History::metrics).await?,
            Request::ListProjects(asked) => ask(fleet, asked, History::list_projects).await?,
            Request::ListBlocks(asked) => ask(fleet, asked, History::list_blocks).await?,
            Request::GetBlock(asked) => ask(fleet, asked, History::block).await?,
            Request::ListSuites(asked) => ask(fleet, asked, History::list_suites).await?,
            Request::ListSchedules(asked) => ask(fleet, asked, History::list_schedules).await?,
            Request::ListQuarantine(asked) => ask(fleet, asked, History::list_quarantine).await?,
            Request::GetFlakeStats(asked) => ask(fleet, asked, History::flake_stats).await?,
            Request::CompareRuns(asked) => ask(fleet, asked, History::compare).await?,
            Request::SearchHistory(asked) => ask(fleet, asked, History::search).await?,
            _ => {
                let (user, tool, own) = (user.clone(), spec.name.to_owned(), fleet.clone());
                let entry = Entry::Called { user, tool, arguments, token: random_token() };
                let calling = fleet.finish(async move {
                    let result = own.store.commit(entry).await?;
                    if spec.name == QuarantineCase::SPEC.name {
                        own.quarantine_changes.send_modify(|version| *version += 1);
                    }
                    Ok(result)
                });
                calling.await?
            }
        })
    }
}

async fn ask<Asked: Send + 'static, Found: Serialize + Send + 'static>(
    fleet: &Fleet,
    request: Asked,
    query: fn(&History, &Asked) -> Result<Found, Failure>,
) -> Result<Value, Failure> {
    Ok(json!(fleet.store.ask(move |history| query(history, &request)).await?))
}
