//! Queues, use and gaps in Prometheus's text format.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;

use axum::Router;
use axum::routing::get;
use rigd_api::ops::LabBench;
use rigd_history::now;
use tokio::net::TcpListener;

use super::Fleet;
use super::placement::Placement;
use super::state::State;

pub async fn serve(fleet: Fleet, address: SocketAddr) -> io::Result<()> {
    let page = move || {
        let of_pool = fleet.pool.read(|placement| of_pool(placement, now()));
        std::future::ready(of_pool + &of_runs(&fleet.store.state.lock()))
    };
    axum::serve(TcpListener::bind(address).await?, Router::new().route("/metrics", get(page))).await
}

/// Each sample has the value of `label`, which is a name and so needs no escaping. By Prometheus's
/// convention, a counter's name ends in `_total`.
fn family<'a>(
    name: &str,
    help: &str,
    label: &str,
    samples: impl IntoIterator<Item = (&'a str, f64)>,
) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let mut text = format!("# HELP riglab_{name} {help}\n# TYPE riglab_{name} {kind}\n");
    for (of, value) in samples {
        let labels = if label.is_empty() { String::new() } else { format!("{{{label}=\"{of}\"}}") };
        text += &format!("riglab_{name}{labels} {value}\n");
    }
    text
}

fn of_pool(placement: &Placement, now: f64) -> String {
    let (mut by_user, mut longest) = (BTreeMap::<&str, f64>::new(), 0.0_f64);
    for (_, claim) in placement.waiting() {
        *by_user.entry(&claim.user).or_default() += 1.0;
        longest = longest.max(now - claim.since);
    }
    let benches = placement.list_benches();
    let of_benches = |name, help, value: &dyn Fn(&LabBench) -> Option<f64>| {
        family(
            name,
            help,
            "bench",
            benches.iter().filter_map(|bench| Some((&*bench.name, value(bench)?))),
        )
    };
    let flag = |is_so: bool| Some(f64::from(u8::from(is_so)));
    [
        family(
            "queue_length",
            "Runs, shards and clients that wait for a bench.",
            "",
            [("", placement.waiting().count() as f64)],
        ),
        family("user_queue_length", "The same for each user who waits.", "user", by_user),
        family("queue_oldest_seconds", "The longest wait in the queue.", "", [("", longest)]),
        of_benches("bench_connected", "Whether the bench is connected.", &|bench| {
            flag(bench.connected)
        }),
        of_benches("bench_available", "Whether the bench is in the pool.", &|bench| {
            flag(bench.unavailable.is_none())
        }),
        of_benches("bench_busy", "Whether the bench is leased.", &|bench| {
            flag(bench.state.holder.is_some())
        }),
        of_benches("bench_busy_seconds_total", "How long the bench has been leased.", &|bench| {
            Some(placement.benches[&bench.name].busy_seconds(now))
        }),
        of_benches("bench_queue_length", "Those who wait and could use the bench.", &|bench| {
            Some(bench.queued as f64)
        }),
        of_benches("bench_gaps_total", "The gaps of the bench's buses and ports.", &|bench| {
            bench.connected.then_some(bench.state.gaps as f64)
        }),
    ]
    .concat()
}

fn of_runs(state: &State) -> String {
    let count = |verdict: &'static str| {
        (verdict, state.verdicts.get(verdict).map_or(0.0, |&count| count as f64))
    };
    let runs = family(
        "runs_total",
        "The runs that have ended.",
        "verdict",
        ["passed", "failed", "none"].map(count),
    );
    let help = "How often tests had to be given to a bench again.";
    runs + &family("moves_total", help, "", [("", state.moves as f64)])
}
