//! `hilctl quarantine`, `hilctl baseline`, `hilctl flakes` and `hilctl compare`

use rigd_api::ops::{
    BaselineTest, Change, CompareRuns, ComparedTest, Flake, GetFlakeStats, ListQuarantine,
    Outcomes, QuarantineCase, Quarantined, RecordBaseline,
};
use rigd_api::runs::{RunRef, RunsRef};
use rigd_report::words;

use crate::output::runs;
use crate::prelude::*;

const QUARANTINE_EXAMPLES: &str = r#"Examples:
  hilctl quarantine                                  List the tests in quarantine
  hilctl quarantine pressure_rises --reason "the sensor is loose"
  hilctl quarantine pressure_rises --lift"#;

const BASELINE_EXAMPLES: &str = "\
Examples:
  hilctl baseline 12               A ratchet excuses the failures of run 12, until each has passed
  hilctl baseline 12 --clear       Empty the baseline of that run's project
  hilctl run --dry-run             See which tests the baseline excuses";

const FLAKES_EXAMPLES: &str = "\
Examples:
  hilctl flakes
  hilctl flakes --project door --window 200";

const COMPARE_EXAMPLES: &str = "\
Examples:
  hilctl compare 11 12                       Two runs
  hilctl compare 11                          That run and the latest
  hilctl compare 3f1c09a2b7d4 90be41c7aa02   All runs of two firmwares, as `hilctl runs` shows them";

#[derive(Debug, clap::Args)]
#[command(after_help = QUARANTINE_EXAMPLES)]
pub struct QuarantineArgs {
    /// The test with this id goes on running, and no longer fails its run.
    test: Option<String>,

    /// Record this reason, such as a ticket.
    #[arg(long, value_name = "TEXT", requires = "test")]
    reason: Option<String>,

    /// End the test's quarantine.
    #[arg(long, requires = "test")]
    lift: bool,

    /// Mean the test of this suite, if several have such a test.
    #[arg(long, value_name = "NAME", requires = "test")]
    suite: Option<String>,

    /// Mean the test of this project, if several have such a test.
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

#[derive(Debug, clap::Args)]
#[command(after_help = BASELINE_EXAMPLES)]
pub struct BaselineArgs {
    /// This is the run's id, or `latest`.
    run: RunRef,

    /// Empty the baseline of the run's project, and record nothing.
    #[arg(long)]
    clear: bool,
}

#[derive(Debug, clap::Args)]
#[command(after_help = FLAKES_EXAMPLES)]
pub struct FlakesArgs {
    /// List only the tests of this project.
    #[arg(long, value_name = "NAME")]
    project: Option<String>,

    /// List only the tests of this suite.
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,

    /// Count this many of each test's latest results [default: 50]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
}

#[derive(Debug, clap::Args)]
#[command(after_help = COMPARE_EXAMPLES)]
pub struct CompareArgs {
    /// This is the earlier side: a run's id, or 12 or more digits of a firmware's SHA-256.
    base: RunsRef,

    /// This is the later side [default: latest]
    head: Option<RunsRef>,

    /// For a firmware, take only the runs of this project.
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

pub async fn quarantine(args: QuarantineArgs, bench: &Bench, json: bool) -> Result<()> {
    let QuarantineArgs { test, reason, lift, suite: suite_name, project } = args;
    let mut connection = bench.connect().await?;
    if let Some(test_id) = test {
        let request =
            QuarantineCase { test_id, suite_name, project, quarantined: Some(!lift), reason };
        return output::print_reply(&connection.call_untyped(&request).await?, json);
    }
    let request = ListQuarantine { project, limit: Some(limits::LISTED), cursor: None };
    let list = connection.call(&request).await?;
    let row = |test: &Quarantined| {
        let since = words::date(test.since);
        let reason = test.reason.clone().unwrap_or_default();
        [&test.project, &test.suite_name, &test.test_id, &since, &test.by, &reason].map(Cell::plain)
    };
    let headings = ["PROJECT", "SUITE", "TEST", "SINCE", "BY", "REASON"];
    output::print_table(&Reply::success(&list), &table(headings, list.tests.iter().map(row)), json)
}

pub async fn baseline(args: BaselineArgs, bench: &Bench, json: bool) -> Result<()> {
    let baseline = bench.call(&RecordBaseline { run_id: args.run, clear: args.clear }).await?;
    let row = |test: &BaselineTest| {
        [Cell::plain(&test.suite_name), Cell::plain(&test.test_id), Cell::plain(test.run_id)]
    };
    let tests = table(["SUITE", "TEST", "FAILED IN RUN"], baseline.tests.iter().map(row));
    output::print_table(&Reply::success(&baseline), &tests, json)
}

pub async fn flakes(args: FlakesArgs, bench: &Bench, json: bool) -> Result<()> {
    let FlakesArgs { project, suite: suite_name, window } = args;
    let request = GetFlakeStats { project, suite_name, window, limit: Some(limits::LISTED) };
    let stats = bench.call(&request).await?;
    let row = |test: &Flake| {
        let mut name = test.test_id.clone() + if test.quarantined { " (quarantined)" } else { "" };
        if !test.bad_benches.is_empty() {
            name += &format!(" (fails only on {})", test.bad_benches.join(", "));
        }
        [
            format!("{:.2}", test.score),
            format!("{} of {}", test.flips, test.chances),
            test.project.clone(),
            test.suite_name.clone(),
            name,
        ]
        .map(Cell::plain)
    };
    let headings = ["SCORE", "FLIPS", "PROJECT", "SUITE", "TEST"];
    output::print_table(
        &Reply::success(&stats),
        &table(headings, stats.tests.iter().map(row)),
        json,
    )
}

pub async fn compare(args: CompareArgs, bench: &Bench, json: bool) -> Result<()> {
    let CompareArgs { base, head, project } = args;
    let request = CompareRuns { base, head, project, limit: Some(limits::LISTED), cursor: None };
    let comparison = bench.call(&request).await?;
    let headings = ["CHANGE", "SUITE", "TEST", "BEFORE", "AFTER", "GREATEST CHANGE OF A TIMING"];
    let table = table(headings, comparison.tests.iter().map(compared));
    output::print_table(&Reply::success(&comparison), &table, json)
}

fn compared(test: &ComparedTest) -> [Cell; 6] {
    let change = word(test.change).replace('_', " ");
    let side = |outcomes: &Option<Outcomes>| match outcomes {
        Some(outcomes) => Cell::styled(outcomes.status, runs::style(outcomes.status)),
        None => Cell::plain("-"),
    };
    let timings = test.timings.iter().filter_map(|timing| Some((timing.delta?, &timing.expected)));
    let greatest = timings.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    [
        match test.change {
            Change::Regressed => Cell::styled(change, BAD),
            Change::Fixed => Cell::styled(change, GOOD),
            _ => Cell::plain(change),
        },
        Cell::plain(&test.suite_name),
        Cell::plain(&test.test_id),
        side(&test.base),
        side(&test.head),
        Cell::or_dash(greatest.map(|(by, what)| format!("{:+.1} ms: {what}", by * 1e3))),
    ]
}
