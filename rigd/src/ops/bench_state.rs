//! `bench_state`.

use rigd_api::labels::Labels;
use rigd_api::ops::{BenchReport, BenchState, BusOff, GetBenchState, Health};
use rigd_api::runs::RunId;
use rigd_history::History;
use tokio::time::{Instant, sleep_until};

use super::prelude::*;
use crate::history::bus_off;

/// A lease or a run that ends is told at once. Other changes are seen within this time.
const LOOK_EVERY: Duration = Duration::from_millis(500);

impl Answer for GetBenchState {
    async fn answer(&self, call: &Call<'_>) -> Result<BenchReport, Failure> {
        let deadline = Instant::now() + self.wait.unwrap_or_default().0;
        let mut finished = call.history.finished_runs();
        let (mut of_runs, mut is_stale) = (OfRuns::default(), true);
        loop {
            let lease_changed = call.control.leases.changed();
            // The lease is read first, so the history has every health run that has given it up.
            let holder = call.control.leases.status().map(|lease| lease.who());
            if is_stale {
                of_runs = of_history(call).await;
            }
            let state = state_of(call, holder, of_runs.clone());
            if self.unlike.as_ref() != Some(&state) || Instant::now() >= deadline {
                return Ok(BenchReport { summary: state.labels.to_string(), state });
            }
            is_stale = tokio::select! {
                biased;
                () = lease_changed => true,
                _ = finished.recv() => true,
                () = sleep_until(deadline.min(Instant::now() + LOOK_EVERY)) => false,
            };
        }
    }
}

#[derive(Clone, Default)]
struct OfRuns {
    health_check: Option<RunId>,
    latest_run: Option<RunId>,
    health: Option<Health>,
}

/// A bench whose history cannot be used can take no run, so it is unhealthy.
async fn of_history(call: &Call<'_>) -> OfRuns {
    let ask = |history: &History| match history.exists() {
        true => Ok(OfRuns {
            health_check: history.health_check()?,
            latest_run: history.latest_finished()?,
            health: history.health()?,
        }),
        false => Ok(OfRuns::default()),
    };
    call.history.with(ask).await.unwrap_or_else(|why| OfRuns {
        health: Some(Health { passed: false, reason: why.summary }),
        ..OfRuns::default()
    })
}

fn state_of(call: &Call<'_>, holder: Option<String>, of_runs: OfRuns) -> BenchState {
    let OfRuns { health_check, latest_run, health } = of_runs;
    // The call may outlast a reload.
    let setup = call.hw.setup();
    let (file, targets) = (&setup.file, super::target::statuses(&setup));
    let mut labels = Labels::of(file);
    targets.iter().flat_map(|target| &target.chip).for_each(|chip| labels.add("chip", chip));
    let flashed = targets.into_iter().filter_map(|target| target.firmware);
    let firmware = flashed.max_by(|a, b| a.flashed_at.total_cmp(&b.flashed_at));
    let on_buses = setup.buses.values().map(|bus| bus.tally.get().gaps);
    let lacks_triage = |caller: &&Name| {
        file.withheld_by(std::slice::from_ref(*caller), Permission::Triage, &Name::rig()).is_some()
    };
    let outages = bus_off::recent(&call.hw.timeline).into_iter();
    let outages =
        outages.map(|((bus, from), cursor)| (bus, BusOff { since: from.as_secs_f64(), cursor }));
    BenchState {
        labels,
        // A run gives up its lease before it has its verdict, and the lab has to wait for this one.
        holder: holder.or(health_check.map(|run| format!("health run {run}"))),
        stopped: call.control.stop_latch.status().map(|stop| stop.caller),
        health,
        firmware: firmware
            .map(|image| format!("{} {:.12}", image.name, image.artifact.to_string())),
        latest_run,
        gaps: on_buses.chain(setup.ports.values().map(|port| port.tally.get().gaps)).sum(),
        bus_offs: outages.collect(),
        without_triage: file.callers.keys().filter(lacks_triage).cloned().collect(),
    }
}
