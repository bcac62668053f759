//! How soon a free bench has its next run, as a lab and its queue grow tenfold.
//!
//! The lab, its NATS server, the keys and the tunnels are real. Only the daemons are simulated.

mod daemon;

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::{StreamExt, TryStreamExt, stream};
use rigd_api::ops::{GetLabStatus, RunTestSuite};
use rigd_client::Bench;
use rigd_client::lab::{LabClient, LabFile};
use rigd_testkit::Lab;
use serde_json::json;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::sleep;

use self::daemon::{Daemon, RUN_TIME};
use crate::figure::{Figure, Target, Unit};

const BENCHES: usize = 500;
const RUNS_PER_BENCH: usize = 20;
/// Each bench is given this many runs, so most of the queue is still there at the end.
const ROUNDS: usize = 4;
const USERS: usize = 10;
const BOARDS: usize = 10;
const PATIENCE: Duration = Duration::from_secs(120);

struct Measured {
    /// The milliseconds for which each free bench waited, in ascending order.
    waits: Vec<f64>,
    /// The leader's CPU time for each run that it queued or placed, in microseconds.
    cost: f64,
    queueing: Duration,
}

async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) -> anyhow::Result<()> {
    let started = Instant::now();
    while !condition().await {
        ensure!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(200)).await;
    }
    Ok(())
}

async fn measure_lab(benches: usize) -> anyhow::Result<Measured> {
    let lab = Lab::init(1);
    let files = Vec::from_iter((0..benches).map(|n| lab.add("bench", &format!("b{n}"))));
    let users = (0..USERS).map(|n| LabFile::load(&lab.user(&format!("u{n}"))).map(LabClient::new));
    let users = users.collect::<Result<Vec<_>, _>>()?;
    let lab = lab.serve();
    let daemons = Vec::from_iter((0..benches).map(|n| Daemon::leased(n % BOARDS)));
    for (file, daemon) in files.iter().zip(&daemons) {
        let (file, bench) = (LabFile::load(file)?, Bench::new(daemon.clone()));
        spawn_local(async move { riglab::join(&file, bench).await });
    }
    let status = async || users[0].leader().call(&GetLabStatus { limit: Some(1) }).await.ok();
    let have_joined = async || {
        status().await.is_some_and(|lab| {
            lab.benches.iter().filter(|bench| bench.connected).count() == benches
        })
    };
    until("the benches", have_joined).await?;

    let (runs, spent, started) =
        (benches * RUNS_PER_BENCH, lab.nodes[0].cpu_time(), Instant::now());
    let submit = |n: usize| {
        let on = format!("board={}", n / USERS % BOARDS).parse().ok();
        let steps = Some(vec![json!({"expect": {"message": "Status"}})]);
        let leader = users[n % USERS].leader();
        async move {
            leader.call(&RunTestSuite { on, steps, ..RunTestSuite::default() }).await.map(drop)
        }
    };
    stream::iter(0..runs).map(submit).buffer_unordered(2 * USERS).try_collect::<()>().await?;
    let queueing = started.elapsed();
    ensure!(status().await.is_some_and(|lab| lab.queued == runs), "not all runs are queued");

    // The benches come free one after another, and so go on.
    let releases = tokio::time::Instant::now();
    for (n, daemon) in daemons.iter().enumerate() {
        tokio::time::sleep_until(releases + RUN_TIME.mul_f64(n as f64 / benches as f64)).await;
        daemon.release();
    }
    until("the runs", async || daemons.iter().all(|daemon| daemon.waits().len() >= ROUNDS)).await?;
    let mut waits = Vec::from_iter(daemons.iter().flat_map(Daemon::waits));
    waits.sort_by(f64::total_cmp);
    let cost = (lab.nodes[0].cpu_time() - spent).as_secs_f64() * 1e6 / (runs + waits.len()) as f64;
    Ok(Measured { waits, cost, queueing })
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let measure = |benches| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        LocalSet::new().block_on(&runtime, measure_lab(benches))
    };
    let (small, large) = (measure(BENCHES / 10)?, measure(BENCHES)?);
    let percentile = |lab: &Measured, share: usize| lab.waits[lab.waits.len() * share / 100];
    let (runs, peer) = (BENCHES * RUNS_PER_BENCH, "with a tenth of both");
    let what = format!(
        "From a bench's being free to its next run, at the 99th percentile, with {BENCHES} benches and {runs} queued runs"
    );
    let wait = Figure::new(
        what,
        Unit::Milliseconds,
        percentile(&large, 99),
        (peer, percentile(&small, 99)),
    );
    let note = format!("the median of {} is {:.1} ms", large.waits.len(), percentile(&large, 50));
    let what = "The leader's CPU time for each run that it queues or places";
    let cost = Figure::new(what, Unit::Microseconds, large.cost, (peer, small.cost));
    let queueing = format!("queueing all took {:.1} s", large.queueing.as_secs_f64());
    Ok(vec![
        wait.note(note).target(Target::AtMost(100.0)),
        cost.note(queueing).target(Target::WithinPercent(25.0)),
    ])
}
