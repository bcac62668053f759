//! The task of a run that rigd runs: from the queue, through the lease, to the safe state.

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{LeaseAcquire, LeaseGranted, LeaseToken, Request};
use rigd_api::runs::{Clock, RunStatus, is_fault_of_image};
use rigd_base::Reply;
use rigd_base::values::Span;
use rigd_suite::executor::Stop;
use rigd_suite::runner;
use rigd_suite::simulated::SimulatedExecutor;

use super::active::Kind;
use super::batches::Batches;
use super::live::{Live, make_safe};
use super::prepare::Work;
use super::queued::Queued;
use super::slices::Slices;
use super::writer::RunWriter;
use super::{Dispatch, python};
use crate::control::safe_state;
use crate::gate::Caller;
use crate::hw::off_thread;

/// The run renews its lease, so this only bounds how long a stalled daemon may take to do so.
const LEASE_TTL: Duration = Duration::from_secs(300);

pub struct Task {
    pub writer: RunWriter,
    pub dispatcher: Arc<dyn Dispatch>,
    /// The run's name in the audit trail.
    pub caller: Caller,
}

impl Task {
    pub async fn run(self, queued: Queued) {
        let RunWriter { runs, run } = &self.writer;
        let leases = &runs.control.leases;
        if let Some(token) = self.lease(queued.work.queue, queued.work.clock).await {
            let running = leases.keeping(&token, Box::pin(self.take_turn(&token, queued)));
            match run.while_leased(leases, &token, running).await {
                Ok(()) => {}
                Err(Stop::Lost(why)) => run.abort(&why),
                Err(_) => run.end(RunStatus::Aborted, "it was cut short"),
            }
        }
        // Whoever learns that the run is over finds the rig free.
        let own = run.let_go().filter(|token| runs.under(token).is_empty());
        if let Some(made_safe) = own.and_then(|token| leases.release(&token).ok()) {
            run.set_current("returning to the safe state");
            if let Ok(Err(failure)) = made_safe.await {
                run.abort(&failure.summary);
            }
        }
        self.writer.finish().await;
    }

    async fn call(&self, request: &Request, token: Option<&LeaseToken>) -> Reply {
        Arc::clone(&self.dispatcher).dispatch(&self.caller, request, token).await
    }

    /// Returns the borrowed lease, or queues for one among all others who want it.
    async fn lease(&self, queue: Span, clock: Clock) -> Option<LeaseToken> {
        let run = &self.writer.run;
        if let Some(borrowed) = run.token() {
            return Some(borrowed);
        }
        let request = Request::LeaseAcquire(LeaseAcquire {
            ttl: Some(Span(LEASE_TTL)),
            wait: Some(queue),
            take_over: Some(clock == Clock::Real),
            ..LeaseAcquire::by(format!("run {}", run.id))
        });
        let reply = tokio::select! {
            biased;
            _ = run.stopped(true) => return None,
            reply = self.call(&request, None) => reply,
        };
        match reply.parse::<LeaseGranted>() {
            Ok(granted) => {
                run.own_lease(granted.lease.clone());
                Some(granted.lease)
            }
            Err(failure) => {
                run.abort(&format!("it did not get the rig within {queue}: {}", failure.summary));
                None
            }
        }
    }

    /// Waits for the runs that have borrowed the same lease earlier, and then runs the tests.
    async fn take_turn(&self, token: &LeaseToken, queued: Queued) -> Result<(), Stop> {
        let RunWriter { runs, run } = &self.writer;
        let _turn = tokio::select! {
            biased;
            stop = run.stopped(true) => return Err(stop),
            turn = runs.turn.lock() => turn,
        };
        run.set_current("starting");
        let work = tokio::select! {
            biased;
            stop = run.stopped(true) => return Err(stop),
            work = queued.into_work(&runs.control.hw.artifacts) => work,
        };
        let work = work.map_err(|failure| Stop::Lost(failure.summary))?;
        self.writer.start().await?;
        if work.clock == Clock::Simulated {
            return simulate(self.writer.clone(), work).await;
        }
        let control = &runs.control;
        // What the lease was used for earlier is no stimulus of this run's first test.
        control.anchors_of(token).end_test();
        let outcome = self.run_live(token, &work).await;
        // A lease makes the rig safe by ending, and after that the rig may be somebody else's.
        let mut made_safe = Ok(());
        if control.leases.how_ended(token).is_none() && !run.releases_lease() {
            run.set_current("returning to the safe state");
            made_safe = make_safe(control, &format!("run {} is over", run.id)).await;
        }
        *run.own_setup.lock() = None;
        off_thread(move || drop(work)).await;
        outcome.and(made_safe)
    }

    async fn run_live(&self, token: &LeaseToken, work: &Work) -> Result<(), Stop> {
        let RunWriter { runs, run } = &self.writer;
        let going_on = safe_state::go_on(&runs.control, &self.caller, Some(token));
        going_on.map_err(|stopped| Stop::Lost(stopped.summary))?;
        if let Some(flash) = &work.firmware {
            run.set_current("flashing");
            make_safe(&runs.control, &format!("run {} begins", run.id)).await?;
            run.stop(true).map_or(Ok(()), Err)?;
            let reply = self.call(flash, Some(token)).await;
            if !reply.is_ok() {
                let why = format!("its firmware was not flashed: {}", reply.summary());
                run.end(RunStatus::Aborted, &why);
                let failure = reply.parse::<serde_json::Value>().err();
                if failure.is_some_and(|failure| is_fault_of_image(failure.error_type)) {
                    let id = run.id;
                    let amend = move |history: &rigd_history::History| {
                        history.amend_run(id, |origin| origin.firmware_refused = true)
                    };
                    let amended = runs.history_of(id).with(amend).await;
                    amended.map_err(|failure| Stop::Lost(failure.summary))?;
                }
                return Err(Stop::Cancelled);
            }
        }
        let mut firmware = None;
        self.writer.note_firmware(&mut firmware).await;
        if run.kind == Kind::WithPython {
            run.set_current("waiting for its Python tests to be asked for");
            python::await_worker(run).await?;
        }
        let mut bench = Live::new(&self.writer, &self.dispatcher, &self.caller, token, &work.rig);
        let outcome = runner::run(&work.plan, &mut bench, &mut self.writer.clone()).await;
        self.writer.note_firmware(&mut firmware).await;
        outcome
    }
}

/// A simulated run never waits, so it gets a thread of its own.
async fn simulate(writer: RunWriter, work: Work) -> Result<(), Stop> {
    let runtime = tokio::runtime::Handle::current();
    off_thread(move || {
        let run = Arc::clone(&writer.run);
        let slices = Slices::new(&writer.runs, run.id);
        let mut bench = SimulatedExecutor::new(Some(Box::new(slices)), move || run.stop(true))
            .mutated(work.mutation.clone());
        let mut batches = Batches::new(writer);
        let outcome = runtime.block_on(runner::run(&work.plan, &mut bench, &mut batches));
        outcome.and(runtime.block_on(batches.commit()).map(drop))
    })
    .await
}
