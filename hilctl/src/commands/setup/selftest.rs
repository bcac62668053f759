//! `hilctl selftest`

use rigd_api::ops::LeaseAcquire;
use rigd_client::lease::USUAL_TTL;
use rigd_project::destination::Destination;
use rigd_project::interrupt::Interrupt;
use rigd_project::selftest::{self, Delivery, Plan, Report, Spread};

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl selftest can0 can1        # the two are wired together, and terminated
  hilctl selftest console          # its TX is joined to its RX
  hilctl selftest --duration 30s -o bench.json

Disconnect the device first. The test takes the lease, so the safe state follows it.
Exit status: 1 if anything was lost or out of order, or if nothing could be measured.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Test these buses and ports [default: all that may be driven and have no traffic]
    #[arg(value_name = "BUS_OR_PORT")]
    resources: Vec<Name>,

    /// Let each part of the test take about this long.
    #[arg(long, default_value = "2s")]
    duration: Span,

    /// Write the report to this file.
    #[arg(short, long, value_name = "FILE", default_value = "rigd-selftest.json")]
    output: PathBuf,
}

pub async fn run(args: Args, bench: Bench, json: bool) -> Result<()> {
    if args.duration.0 > selftest::LONGEST {
        let summary = format!("--duration may be at most {}", Span(selftest::LONGEST));
        return Err(Error::input(summary, "run it several times for a longer test"));
    }
    let plan = Plan::of(&bench, &args.resources).await?;
    let mut file = Destination::open(&args.output, [])?;
    let report = measure(plan, bench, args.duration.0).await?;
    let reply = match report.failure() {
        Some(failure) => failure.with_details(&report).into(),
        None => Reply::success(&report),
    };
    file.write(format!("{:#}\n", json!(reply)).as_bytes())?;
    file.finish(None)?;
    if json {
        output::print_json(&reply)?;
    } else {
        output::print(&describe(&report, &args.output))?;
    }
    match report.failure() {
        Some(failure) if !json => Err(failure.into()),
        Some(failure) => Err(Error::Local(failure.summary)),
        None => Ok(()),
    }
}

/// Under a lease nobody else sends meanwhile, and the restbus stops even if this process is killed.
async fn measure(plan: Plan, bench: Bench, duration: Duration) -> Result<Report> {
    let on_start = |name: &Name| output::note(&format!("testing {name}"));
    if plan.drives_nothing() || bench.lease_source().token().is_some() {
        return Ok(plan.run(&bench, duration, &on_start).await?);
    }
    let request =
        LeaseAcquire { ttl: Some(USUAL_TTL), ..LeaseAcquire::by("hilctl selftest".to_owned()) };
    let lease = bench.acquire_lease(&request, &|_| {}).await?;
    let bench = bench.with_inherited_lease(Some(lease.token.clone()));
    let interrupt = Interrupt::on_termination()?;
    let outcome = tokio::select! {
        report = plan.run(&bench, duration, &on_start) => report.map_err(Error::from),
        lost = lease.keep() => Err(lost.into()),
        () = interrupt.requested() => Err(Error::Local("the test was interrupted".to_owned())),
    };
    // The report is of most use when something is wrong.
    if let Err(failure) = lease.release().await {
        output::warn(&failure.summary);
    }
    outcome
}

fn describe(report: &Report, file: &Path) -> String {
    let mut sections = Vec::new();
    for wire in &report.wires {
        let period = Span(Duration::from_secs_f64(wire.restbus_period));
        let times = [
            ("latency of a send", wire.latency),
            ("timestamp offset", wire.timestamp_offset),
            ("timestamp jitter", wire.timestamp_jitter),
            (&format!("restbus error at {period}"), wire.restbus_error),
        ];
        sections.push(section(
            &format!("{} to {}", wire.from, wire.to),
            "frame",
            &wire.delivery,
            &times,
        ));
    }
    for looped in &report.loopbacks {
        let times =
            [("latency of 8 bytes", looped.latency), ("timestamp jitter", looped.timestamp_jitter)];
        sections.push(section(&looped.port, "record", &looped.delivery, &times));
    }
    let skipped = report.skipped.iter();
    let skipped = skipped.map(|skipped| {
        format!("No test from {}: {}", skipped.resource, printable(&skipped.reason))
    });
    let passed = report.failure().is_none().then(|| format!("{GOOD}{}{GOOD:#}", report.summary));
    let saved = format!("The report is in {}.", printable(&file.to_string_lossy()));
    sections.push(Vec::from_iter(skipped.chain([saved]).chain(passed)).join("\n"));
    sections.join("\n\n")
}

fn section(
    path: &str,
    item: &str,
    delivery: &Delivery,
    times: &[(&str, Option<Spread>)],
) -> String {
    let Delivery { sent, lost, extra, out_of_order, gaps } = *delivery;
    let row = |&(what, spread): &(&str, Option<Spread>)| {
        let micros = |pick: fn(Spread) -> f64| {
            Cell::or_dash(spread.map(|spread| format!("{:.0}", pick(spread) * 1e6)))
        };
        [
            Cell::plain(what),
            micros(|times| times.min),
            micros(|times| times.p50),
            micros(|times| times.p99),
            micros(|times| times.max),
        ]
    };
    format!(
        "{path}: {}, {lost} lost, {extra} doubled or damaged, {out_of_order} out of order, {}\n{}",
        counted(sent, item),
        counted(gaps, "gap"),
        table(["MICROSECONDS", "MIN", "MEDIAN", "P99", "MAX"], times.iter().map(row)),
    )
}
