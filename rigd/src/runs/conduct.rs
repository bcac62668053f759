//! The task of a run that rigd runs: from the queue, through the lease, to the safe state.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use rigd_api::ops::{LeaseAcquire, LeaseGranted, LeaseToken, Request};
use rigd_api::runs::{Clock, RunStatus};
use rigd_base::values::Span;
use rigd_suite::bench::Stop;
use rigd_suite::runner;
use rigd_suite::simulated::SimulatedBench;

use super::active::Kind;
use super::batches::Batches;
use super::live::{Live, make_safe};
use super::prepare::Work;
use super::recording::Recording;
use super::slices::Slices;
use crate::gate::Caller;
use crate::hw::off_thread;
use crate::ops;

/// The run renews it, so this only bounds how long a stalled daemon may take to do so.
const LEASE_TTL: Duration = Duration::from_secs(300);

/// It is boxed because its steps pass the gate, whose own future can start a run.
pub fn conduct(recording: Recording, caller: Caller, work: Work) -> BoxFuture<'static, ()> {
    async move {
        let Recording { rig, run } = &recording;
        let caller = caller.through_run(run.id);
        if let Some(token) = lease(&recording, &caller, work.queue).await {
            let performing =
                rig.control.leases.keeping(&token, perform(&recording, &caller, &token, work));
            match run.while_leased(&rig.control.leases, &token, performing).await {
                Ok(()) => {}
                Err(Stop::Lost(why)) => run.abort(&why),
                Err(_) => run.end(RunStatus::Aborted, "it was cut short"),
            }
        }
        // Whoever learns that the run is over finds the rig free.
        let own = run.let_go().filter(|token| rig.runs.under(token).is_empty());
        if let Some(made_safe) = own.and_then(|token| rig.control.leases.release(&token).ok()) {
            run.is_now("returning to the safe state");
            if let Ok(Err(failure)) = made_safe.await {
                run.abort(&failure.summary);
            }
        }
        recording.finish().await;
    }
    .boxed()
}

/// The borrowed lease, or one of its own. Runs queue for that among all others who want it.
async fn lease(
    Recording { rig, run }: &Recording,
    caller: &Caller,
    queue: Span,
) -> Option<LeaseToken> {
    if let Some(borrowed) = run.token() {
        return Some(borrowed);
    }
    let (holder, ttl) = (format!("run {}", run.id), Some(Span(LEASE_TTL)));
    let request = Request::LeaseAcquire(LeaseAcquire { holder, ttl, wait: Some(queue) });
    let taking = ops::call_parsed(rig, caller, &request, None);
    let reply = tokio::select! {
        biased;
        _ = run.stopped(true) => return None,
        reply = taking => reply,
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

async fn perform(
    recording: &Recording,
    caller: &Caller,
    token: &LeaseToken,
    work: Work,
) -> Result<(), Stop> {
    let Recording { rig, run } = recording;
    let _stage = tokio::select! {
        biased;
        stop = run.stopped(true) => return Err(stop),
        stage = rig.runs.stage.lock() => stage,
    };
    run.is_now("starting");
    recording.start().await?;
    match work.clock {
        Clock::Simulated => simulate(recording.clone(), work).await,
        Clock::Real => {
            rig.control.anchors.set_strict(true);
            let outcome = on_the_rig(recording, caller, token, &work).await;
            rig.control.anchors.set_strict(false);
            // A lease does this by ending, and one that has ended may be somebody else's by now.
            let mut made_safe = Ok(());
            if rig.control.leases.how_ended(token).is_none() && !run.releases_lease() {
                run.is_now("returning to the safe state");
                made_safe = make_safe(rig, &format!("run {} is over", run.id)).await;
            }
            *run.own_setup.lock() = None;
            outcome.and(made_safe)
        }
    }
}

async fn on_the_rig(
    recording: &Recording,
    caller: &Caller,
    token: &LeaseToken,
    work: &Work,
) -> Result<(), Stop> {
    let Recording { rig, run } = recording;
    if let Some(flash) = &work.firmware {
        run.is_now("flashing");
        make_safe(rig, &format!("run {} begins", run.id)).await?;
        run.stop(true).map_or(Ok(()), Err)?;
        let reply = ops::call_parsed(rig, caller, flash, Some(token)).await;
        if !reply.is_ok() {
            run.end(
                RunStatus::Aborted,
                &format!("its firmware was not flashed: {}", reply.summary()),
            );
            return Err(Stop::Cancelled);
        }
    }
    let mut firmware = None;
    recording.note_firmware(&mut firmware).await;
    if run.kind == Kind::WithPython {
        run.is_now("waiting for its Python tests to be asked for");
        super::python::await_worker(run).await?;
    }
    let mut bench = Live::new(recording, caller, token, &work.rig);
    let outcome = runner::run(&work.plan, &mut bench, &mut recording.clone()).await;
    recording.note_firmware(&mut firmware).await;
    outcome
}

/// It never waits, so it gets a thread of its own.
async fn simulate(recording: Recording, work: Work) -> Result<(), Stop> {
    let runtime = tokio::runtime::Handle::current();
    off_thread(move || {
        let (run, slices) =
            (Arc::clone(&recording.run), Slices::new(&recording.rig, recording.run.id));
        let mut bench =
            SimulatedBench::new(slices, move || run.stop(true)).mutated(work.mutation.clone());
        let mut batches = Batches::new(recording);
        let outcome = runtime.block_on(runner::run(&work.plan, &mut bench, &mut batches));
        outcome.and(runtime.block_on(batches.commit()).map(drop))
    })
    .await
}
