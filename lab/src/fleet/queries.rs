//! The answers that need more than the history: a run's progress, the queue, and a bench's captures.

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::ops::{
    BenchNamed, DrainBench, EventList, GetLabStatus, GetResults, GetSignalTrace, LabStatus,
    PickBench, PollEvents, ResultList, RunCancelled, RunState, SignalTrace, capture_on_bench,
};
use rigd_api::runs::{Run, RunId, RunRef, RunStatus};
use rigd_base::text::{counted, printable};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_history::now;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Fleet;
use super::job::Ending;
use super::placement::{Claim, Demand};
use super::state::{Change, Entry};

const LISTED_WAITING: usize = 20;
/// Most teardowns take less, and the caller of cancel_run is then spared another call.
const CANCEL_WAIT: Span = Span(Duration::from_secs(1));
const LOOK_FOR_EVENTS: Duration = Duration::from_millis(200);
/// A client that has queued for a bench has this long to take its lease.
const RESERVATION: Duration = Duration::from_secs(10);
/// get_signal_trace gives this many tests, as it does on a bench.
const TRACED_TESTS: usize = 5;

fn deadline(wait: Option<Span>) -> Instant {
    Instant::now() + wait.unwrap_or_default().0
}

impl Fleet {
    async fn run(&self, which: RunRef) -> Result<Run, Failure> {
        self.store.ask(move |history| history.run(which)).await
    }

    /// Returns the run's state once it is over, or at the end of `wait`.
    pub(super) async fn follow(
        &self,
        which: RunRef,
        wait: Option<Span>,
    ) -> Result<RunState, Failure> {
        let (id, deadline) = (self.run(which).await?.run_id, deadline(wait));
        while Instant::now() < deadline && self.store.job(id, |_| ()).is_some() {
            let _ = timeout_at(deadline, self.store.next_change(id)).await;
        }
        let job = self.store.job(id, |job| {
            (
                job.planned(),
                Vec::from_iter(job.assignments().map(|assignment| &*assignment.bench)).join(", "),
            )
        });
        let waiting = self.pool.read(|placement| placement.why_run_waits(id));
        let run = self.run(id.into()).await?;
        let (planned, benches) = job.unwrap_or((Some(run.totals.total), String::new()));
        let doing = if run.status == RunStatus::Queued { "starting" } else { "running" };
        let on = (!benches.is_empty()).then(|| format!("{doing} on {benches}"));
        let current = Vec::from_iter(on.into_iter().chain(waiting)).join(", and ");
        let current = if current.is_empty() { "starting".to_owned() } else { printable(&current) };
        let state = match &run.gate {
            Some(gate) if gate.passed => format!("passed: {}", gate.reason),
            Some(gate) => format!("did not pass: {}", gate.reason),
            None if run.status == RunStatus::Queued => format!("is queued, and {current}"),
            None => format!("has no verdict yet: {} done, {current}", run.totals.total),
        };
        let summary = printable(&format!("run {id} of {} {state}", run.origin.suite_name));
        Ok(RunState { summary, current: run.gate.is_none().then_some(current), run, planned })
    }

    pub(super) async fn results(&self, mut request: GetResults) -> Result<ResultList, Failure> {
        // Another run may become the latest while this call waits.
        let (id, deadline) = (self.run(request.run_id).await?.run_id, deadline(request.wait));
        request.run_id = id.into();
        loop {
            let (changed, request) = (self.store.next_change(id), request.clone());
            let list = self.store.ask(move |history| history.list_results(&request)).await?;
            if !list.results.is_empty() || list.run_status.is_over() || Instant::now() >= deadline {
                return Ok(list);
            }
            let _ = timeout_at(deadline, changed).await;
        }
    }

    pub(super) async fn events(&self, request: PollEvents) -> Result<EventList, Failure> {
        let deadline = deadline(request.wait);
        loop {
            let request = request.clone();
            let list = self.store.ask(move |history| history.poll_events(&request)).await?;
            if !list.events.is_empty() || Instant::now() >= deadline {
                return Ok(list);
            }
            let _ = timeout_at(deadline, sleep(LOOK_FOR_EVENTS)).await;
        }
    }

    /// Another user's run needs `triage`.
    pub(super) async fn cancel(&self, user: &Name, which: RunRef) -> Result<RunCancelled, Failure> {
        let run_id = self.run(which).await?.run_id;
        let summary = match self.store.job(run_id, |job| job.order.user == *user) {
            None => format!("run {run_id} is over; nothing was done"),
            Some(is_own) => {
                if !is_own {
                    self.store.state.lock().check_triage(user)?;
                }
                let problem = Some(format!("{user} cancelled it"));
                let ending = Ending { status: RunStatus::Cancelled, problem };
                self.store.change(run_id, Change::Stopped(ending)).await?;
                match self.follow(run_id.into(), Some(CANCEL_WAIT)).await?.run.status.is_over() {
                    true => format!("cancellation requested; run {run_id} is over"),
                    false => format!("cancellation requested; run {run_id} is tearing down"),
                }
            }
        };
        Ok(RunCancelled { detail: summary.clone(), summary, run_id })
    }

    /// Asks the benches, which have the captures and the DBCs.
    pub(super) async fn trace(
        &self,
        user: &Name,
        request: GetSignalTrace,
    ) -> Result<SignalTrace, Failure> {
        let (run_id, test) = (self.run(request.run_id).await?.run_id, request.test_id.clone());
        let finding = self.store.ask(move |history| {
            let mut runs = Vec::<(Name, RunId)>::new();
            history.each_attempted(run_id, test.as_deref(), |result| {
                let capture =
                    result.attempts.last().and_then(|last| last.evidence.capture.as_ref());
                let run = capture.and_then(|capture| run_of_capture(&capture.id));
                let new = run.filter(|run| !runs.contains(run));
                runs.extend(new);
                ControlFlow::Continue(())
            })?;
            Ok(runs)
        });
        let (mut tests, mut notes) = (Vec::new(), Vec::new());
        for (bench, own) in finding.await? {
            let asked = GetSignalTrace { run_id: own.into(), ..request.clone() };
            match self.lab.bench_as(bench.clone(), user.clone()).call(&asked).await {
                Ok(trace) => {
                    tests.extend(trace.tests);
                    notes.extend(trace.note.map(|note| format!("{bench}: {note}")));
                }
                Err(failure) if failure.error_type == ErrorType::UnknownResource => {
                    return Err(failure);
                }
                Err(failure) => notes.push(format!("{bench}: {failure}")),
            }
            if tests.len() >= TRACED_TESTS {
                break;
            }
        }
        tests.truncate(TRACED_TESTS);
        let signal_name = request.signal_name;
        let summary = printable(&format!(
            "{signal_name} in {} of run {run_id}",
            counted(tests.len(), "test")
        ));
        let note = (!notes.is_empty()).then(|| notes.join("; "));
        Ok(SignalTrace { summary, run_id, signal_name, found: !tests.is_empty(), tests, note })
    }

    pub(super) fn status(&self, request: &GetLabStatus) -> LabStatus {
        self.pool.read(|placement| {
            let (benches, queued) = (placement.list_benches(), placement.waiting().count());
            let in_pool =
                Vec::from_iter(benches.iter().filter(|bench| bench.unavailable.is_none()));
            let busy = in_pool.iter().filter(|bench| bench.state.holder.is_some());
            let (busy, out) = (busy.count(), benches.len() - in_pool.len());
            let summary = format!(
                "{}: {} free, {busy} busy, {out} out of the pool; {queued} waiting",
                counted(benches.len(), "bench"),
                in_pool.len() - busy,
            );
            let queue = placement.list_waiting(request.limit.unwrap_or(LISTED_WAITING), now());
            LabStatus { summary, benches, queued, queue }
        })
    }

    pub(super) async fn drain(
        &self,
        user: &Name,
        request: DrainBench,
    ) -> Result<BenchNamed, Failure> {
        let DrainBench { bench, drained, reason } = request;
        self.store.state.lock().check_triage(user)?;
        if !self.pool.read(|placement| placement.benches.contains_key(&bench)) {
            let summary = format!("the lab has no bench {bench}");
            return Err(Failure::new(
                ErrorType::UnknownResource,
                summary,
                "`hilctl rigs list` shows them",
            ));
        }
        let reason = reason.map(|reason| format!(": {}", printable(&reason))).unwrap_or_default();
        let why = drained.unwrap_or(true).then(|| format!("drained by {user}{reason}"));
        // The pool must follow the journal even if the caller leaves.
        let (fleet, name, noted) = (self.clone(), bench.clone(), why.clone());
        let draining = async move {
            fleet.store.commit(Entry::Drained { bench: name.clone(), why: noted.clone() }).await?;
            fleet.pool.change(|placement| placement.bench(&name).drained = noted);
            Ok(())
        };
        self.finish(draining).await?;
        let summary = format!("{bench} is {}", why.as_deref().unwrap_or("no longer drained"));
        Ok(BenchNamed { summary, bench })
    }

    pub(super) async fn pick(
        &self,
        user: &Name,
        request: PickBench,
    ) -> Result<BenchNamed, Failure> {
        let demand = Demand { selector: request.on.unwrap_or_default(), ..Demand::default() };
        self.check_possible(&demand.selector)?;
        let named = |bench: Name| BenchNamed { summary: format!("{bench} matches"), bench };
        let Some(wait) = request.wait else {
            let best = self.pool.read(|placement| {
                let best = placement.connected(&demand).into_iter().next();
                best.filter(|_| placement.in_pool(&demand).next().is_some())
            });
            let bench = best.ok_or_else(|| self.none_connected(&demand))?;
            self.pool.change(|placement| _ = placement.note_use(&bench));
            return Ok(named(bench));
        };
        let (user, priority, suite_name) =
            (user.clone(), request.priority.unwrap_or_default(), String::new());
        let claim = Claim { user, demand, priority, since: now(), run: None, suite_name };
        let mut place = self.pool.claim(claim, None);
        let Ok(bench) = timeout(wait.0, place.bench()).await else {
            let summary =
                printable(&format!("no bench was free within {wait}, {}", place.why_waiting()));
            return Err(Failure::new(
                ErrorType::RigLeased,
                summary,
                "wait longer, or allow more benches",
            ));
        };
        self.spawn(async move {
            sleep(RESERVATION).await;
            drop(place);
        });
        Ok(named(bench))
    }
}

/// The bench and its run, from the id of a capture such as `run12_3@bench-2`.
fn run_of_capture(id: &str) -> Option<(Name, RunId)> {
    let (own, bench) = capture_on_bench(id)?;
    Some((bench, own.strip_prefix("run")?.split('_').next()?.parse().ok()?))
}
