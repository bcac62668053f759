//! A daemon that has only what a lab asks of one. Each run has one test, which passes.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use rigd_api::ops::{BenchState, Request};
use rigd_api::runs::{RunId, RunOrigin, Totals};
use rigd_api::stream::{Answer, Ask, Hello, OPENING, Receiver, Sender};
use rigd_base::{Failure, Reply, limits};
use rigd_client::{Connector, Link};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, DuplexStream};
use tokio::sync::watch;

pub const RUN_TIME: Duration = Duration::from_secs(4);

struct Rig {
    state: BenchState,
    /// The lab's id for each of its runs.
    runs: Vec<String>,
    free_since: Instant,
    waits: Vec<f64>,
}

#[derive(Clone)]
pub struct Daemon(Arc<watch::Sender<Rig>>);

impl Connector for Daemon {
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        let (near, far) = tokio::io::duplex(16 << 10);
        tokio::spawn(self.clone().serve(far));
        Box::pin(std::future::ready(Ok(Link::new(near))))
    }
}

impl Rig {
    fn run(&self, id: usize) -> Value {
        let is_over = self.state.latest_run >= Some(RunId(id as u32));
        let origin =
            RunOrigin { assignment: Some(self.runs[id - 1].clone()), ..RunOrigin::default() };
        let status = if is_over { "completed" } else { "running" };
        let own =
            json!({"summary": "", "run_id": id, "status": status, "queued_at": 0, "started_at": 0});
        let parts = [own, json!(origin), json!(Totals::default())];
        Value::Object(parts.iter().flat_map(|part| part.as_object().cloned()).flatten().collect())
    }
}

impl Daemon {
    pub fn leased(board: usize) -> Self {
        let mut state = BenchState { holder: Some("a person".into()), ..BenchState::default() };
        state.labels.add("board", &board.to_string());
        let rig = Rig { state, runs: Vec::new(), free_since: Instant::now(), waits: Vec::new() };
        Self(Arc::new(watch::Sender::new(rig)))
    }

    pub fn release(&self) {
        self.0.send_modify(|rig| {
            (rig.state.holder, rig.free_since) = (None, Instant::now());
            rig.state.latest_run = (!rig.runs.is_empty()).then_some(RunId(rig.runs.len() as u32));
        });
    }

    /// The milliseconds for which it was free before each of its runs.
    pub fn waits(&self) -> Vec<f64> {
        self.0.borrow().waits.clone()
    }

    async fn serve(self, mut stream: DuplexStream) -> io::Result<()> {
        // The caller's name comes first.
        while stream.read_u8().await? != OPENING {}
        let (reader, writer) = tokio::io::split(stream);
        let (mut asks, mut answers) =
            (Receiver::new(reader, limits::REQUEST_BYTES), Sender::new(writer));
        answers.send(&Hello::ours()).await?;
        asks.receive::<Hello>().await?;
        while let Some(Ask::Call { tool, arguments }) = asks.receive().await? {
            let request = Request::parse(&tool, serde_json::from_str(&arguments)?);
            let mut result = self.answer(request.map_err(io::Error::other)?).await;
            result["summary"] = "".into();
            answers.send(&Answer::Reply(Reply::success(&result).to_string())).await?;
        }
        Ok(())
    }

    async fn wait_until(&self, limit: Duration, condition: impl FnMut(&Rig) -> bool + Send) {
        let mut changes = self.0.subscribe();
        let _ = tokio::time::timeout(limit, changes.wait_for(condition)).await;
    }

    async fn answer(&self, request: Request) -> Value {
        let latest = self.0.borrow().runs.len();
        let number = |run: rigd_api::runs::RunRef| run.to_string().parse().unwrap_or(latest);
        match request {
            Request::GetBenchState(asked) => {
                let has_changed = |rig: &Rig| asked.unlike.as_ref() != Some(&rig.state);
                self.wait_until(asked.wait.unwrap_or_default().0, has_changed).await;
                json!({"state": self.0.borrow().state})
            }
            Request::RunTestSuite(asked) if asked.dry_run => {
                let test = json!({"suite_name": "inline", "test_id": "steps", "runs": true, "gates": true, "times": 1});
                json!({"clock": "real", "gate_mode": "strict", "tests": [test]})
            }
            Request::RunTestSuite(asked) => {
                self.0.send_modify(|rig| {
                    assert!(
                        rig.state.holder.replace("a run".into()).is_none(),
                        "it has two holders"
                    );
                    rig.waits.push(rig.free_since.elapsed().as_secs_f64() * 1e3);
                    rig.runs.extend(asked.assigned.map(|part| part.id));
                });
                let daemon = self.clone();
                tokio::spawn(async move {
                    tokio::time::sleep(RUN_TIME).await;
                    daemon.release();
                });
                self.0.borrow().run(latest + 1)
            }
            Request::GetResults(asked) => {
                let id = number(asked.run_id);
                self.wait_until(Duration::MAX, |rig| {
                    rig.state.latest_run >= Some(RunId(id as u32))
                })
                .await;
                let mut row = json!({
                    "run_id": id, "test_id": "steps", "suite_name": "inline", "iteration": 1, "about": {},
                    "status": "pass", "flaky": false, "attempts": [], "duration": 4, "started_at": 0, "completed_at": 4,
                });
                (row["details"], row["attempts"]) = (row.clone(), 0.into());
                json!({"run_id": id, "run_status": "completed", "results": [row], "truncated": false, "cursor": 1})
            }
            Request::GetRunSummary(asked) => self.0.borrow().run(number(asked.run_id)),
            Request::ListRuns(_) => {
                let rig = self.0.borrow();
                let runs = Vec::from_iter((1..=latest).rev().map(|id| rig.run(id)));
                json!({"runs": runs, "truncated": false})
            }
            Request::ListQuarantine(_) => json!({"tests": []}),
            other => panic!("a lab does not call {}", other.spec().name),
        }
    }
}
