//! `hilctl measurements`, `hilctl steps` and `hilctl history`

use rigd_api::moment::{Bounds, Day, Moment};
use rigd_api::ops::{
    ChannelHistory, ChannelPoint, QueryMeasurements, QuerySteps, StepsAction, StoredMeasurement,
    SuiteNode, TestStep,
};
use rigd_api::runs::RunRef;
use rigd_bench::past::{self, Past};
use rigd_frames::WallTime;
use rigd_logfiles::Zone;
use rigd_measure::{Outcome, conditions_in_words};
use rigd_report::words;

use crate::prelude::*;
use crate::source::{Source, SpanArgs};

const EXAMPLES: &str = "\
Examples:
  hilctl measurements latest --outcome failed
  hilctl measurements --serial SN001 --name vout";

const STEPS_EXAMPLES: &str = "\
Examples:
  hilctl steps                        The tests of the latest run, with their outcomes
  hilctl steps 12 --tree              Each sweep as one line";

const HISTORY_EXAMPLES: &str = "\
Examples:
  hilctl history psu.current --since 10m
  hilctl history dmm.voltage --run latest --last 20";

#[derive(Debug, clap::Args, Serialize)]
#[command(next_help_heading = "Which runs")]
pub struct Choice {
    /// Take only the runs of this project.
    #[arg(long, value_name = "NAME")]
    project: Option<String>,

    /// Take only the runs of this suite.
    #[arg(long = "suite", value_name = "NAME")]
    suite_name: Option<String>,

    /// Take only the runs of this product.
    #[arg(long, alias = "part", value_name = "ID")]
    product: Option<String>,

    /// Take only the runs from when the rig had this name.
    #[arg(long, value_name = "NAME")]
    station: Option<String>,

    /// Take only the runs of this phase, or with `all` those of every phase.
    #[arg(long, value_name = "NAME")]
    phase: Option<String>,

    /// Take only the runs of the unit with this serial number.
    #[arg(long, aliases = ["dut-serial", "uut-serial"], value_name = "TEXT")]
    serial: Option<String>,

    /// Take only the runs that began since 2026-03-01, 2026-03-01T08:00:00Z, or 7d ago.
    #[arg(long, visible_alias = "from", value_name = "WHEN", value_parser = with_day)]
    since: Option<String>,

    /// Take only the runs that began by then. A date includes its day, in UTC.
    #[arg(long, visible_alias = "to", value_name = "WHEN", value_parser = with_day)]
    until: Option<String>,
}

/// The history knows no time of day, so that becomes the timestamp of its latest coming here.
fn with_day(typed: &str) -> Result<String, Failure> {
    let from = typed.parse().ok().filter(
        |it| matches!(it, Moment::Civil { day, time: Some(_) } if !matches!(day, Day::Date(_))),
    );
    let (exact, _) =
        Bounds { from, to: None }.exact(WallTime::default()..=WallTime::now(), &Zone::local())?;
    Ok(exact.map_or_else(|| typed.to_owned(), |exact| Moment::Exact(exact).to_string()))
}

#[derive(Debug, clap::Args, Serialize)]
pub struct ListArgs {
    /// List only this test. The plain id of a sweep takes all its points.
    #[arg(long = "test", value_name = "ID")]
    test_id: Option<String>,

    /// List only what has this outcome, such as failed.
    #[arg(long, value_parser = named::<Outcome>)]
    outcome: Option<Outcome>,

    /// List at most this many [default: 100]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    /// Go on where an earlier list ended.
    #[arg(long, value_name = "N")]
    cursor: Option<u64>,
}

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is a run's id, or `latest` [default: all runs]
    #[arg(value_name = "RUN")]
    run_id: Option<RunRef>,

    /// List only the measurements with this name.
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    #[serde(flatten)]
    list: ListArgs,

    #[command(flatten)]
    #[serde(flatten)]
    choice: Choice,
}

#[derive(Debug, clap::Args)]
#[command(after_help = STEPS_EXAMPLES)]
pub struct StepsArgs {
    /// This is the run's id, or `latest`.
    #[arg(default_value = "latest")]
    run: RunRef,

    /// Roll the results up into suites and sweeps.
    #[arg(long)]
    tree: bool,

    #[command(flatten)]
    list: ListArgs,
}

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = HISTORY_EXAMPLES)]
pub struct HistoryArgs {
    /// This is the channel's name, such as psu.current.
    channel: Name,

    /// Show only what this run measured.
    #[arg(long = "run", value_name = "RUN", conflicts_with = "log")]
    run_id: Option<RunRef>,

    /// Show only this many of the latest values.
    #[arg(long = "last", alias = "last-n", value_name = "N")]
    last_n: Option<usize>,

    /// Thin the values to this many, and keep the extremes [default: 200]
    #[arg(long, value_name = "N")]
    max_points: Option<usize>,

    /// Start at the cursor of an earlier result.
    #[arg(long, value_name = "N", conflicts_with_all = ["since", "from", "log"])]
    cursor: Option<u64>,

    #[command(flatten)]
    #[serde(skip)]
    span: SpanArgs,
}

fn outcome_cell(outcome: Outcome) -> Cell {
    let style = match outcome {
        Outcome::Passed => GOOD,
        Outcome::Skipped | Outcome::Done => DOUBTFUL,
        _ => BAD,
    };
    Cell::styled(outcome, style)
}

fn print_page(reply: &Reply, table: &str, cursor: Option<u64>, json: bool) -> Result<()> {
    output::print_table(reply, table, json)?;
    if let Some(cursor) = cursor.filter(|_| !json) {
        output::note(&format!("--cursor {cursor} lists the next ones."));
    }
    Ok(())
}

pub async fn list(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let list = bench.call(&request::<QueryMeasurements>(&args)?).await?;
    let row = |stored: &StoredMeasurement| {
        let mark = if stored.is_virtual { " (virtual)" } else { "" };
        let measured = &stored.measurement;
        [
            Cell::plain(format!("{}{mark}", stored.run_id)),
            Cell::or_dash(stored.serial.as_ref()),
            Cell::plain(&stored.step_name),
            Cell::plain(&measured.name),
            outcome_cell(measured.outcome),
            Cell::or_dash(measured.value.map(words::number)),
            Cell::or_dash(measured.limit_low.map(words::number)),
            Cell::or_dash(measured.limit_high.map(words::number)),
            Cell::or_dash(measured.unit.as_ref()),
            Cell::plain(conditions_in_words(&measured.conditions)),
        ]
    };
    let headings =
        ["RUN", "SERIAL", "TEST", "NAME", "OUTCOME", "VALUE", "LOW", "HIGH", "UNIT", "CONDITIONS"];
    let table = table(headings, list.measurements.iter().map(row));
    print_page(&Reply::success(&list), &table, list.cursor, json)
}

pub async fn steps(args: StepsArgs, bench: &Bench, json: bool) -> Result<()> {
    let ListArgs { test_id, outcome, limit, cursor } = args.list;
    let action = if args.tree { StepsAction::Tree } else { StepsAction::List };
    let request = QuerySteps { run_id: args.run, action, test_id, outcome, limit, cursor };
    let list = bench.call(&request).await?;
    let row = |step: &TestStep| {
        let time = Cell::plain(words::duration(step.duration_s));
        let count = Cell::plain(step.measurement_count);
        [outcome_cell(step.outcome), time, count, Cell::plain(&step.step_path)]
    };
    let table = match &list.tree {
        Some(tree) => table(["OUTCOME", "TIME", "RESULTS", "NAME"], tree.iter().flat_map(branch)),
        None => {
            table(["OUTCOME", "TIME", "MEASURED", "TEST"], list.steps.iter().flatten().map(row))
        }
    };
    print_page(&Reply::success(&list), &table, list.cursor, json)
}

fn branch(suite: &SuiteNode) -> impl Iterator<Item = [Cell; 4]> {
    let tests = suite.children.iter().map(|test| {
        let time = Cell::plain(words::duration(test.duration_s));
        let name = Cell::plain(format!("  {}", test.name));
        [outcome_cell(test.outcome), time, Cell::plain(test.results), name]
    });
    let own =
        [outcome_cell(suite.outcome), Cell::plain(""), Cell::plain(""), Cell::plain(&suite.name)];
    [own].into_iter().chain(tests)
}

pub async fn history(args: HistoryArgs, bench: BenchArgs, json: bool) -> Result<()> {
    let source = args.span.open(&bench, &[])?;
    let bounds = source.asking(args.span.bounds())?;
    let request = ChannelHistory { from: bounds.from, to: bounds.to, ..request(&args)? };
    let points = match &source {
        Source::Bench(bench, _) => output::with_progress(bench.call(&request)).await?,
        Source::Log(log) => {
            let stretch = log.locate(bounds, None, &[]).await?;
            past::channel_history(&request, log.source().past, Some(stretch), Vec::new()).await?
        }
    };
    source.hide_progress();
    let row = |point: &ChannelPoint| {
        [
            Cell::plain(words::date(point.timestamp)),
            Cell::or_dash(point.value.map(words::number)),
            Cell::or_dash(point.unit.as_ref()),
            Cell::or_dash(point.run_id),
            point.outcome.map_or_else(|| Cell::plain("-"), outcome_cell),
        ]
    };
    let table = table(["TIME", "VALUE", "UNIT", "RUN", "OUTCOME"], points.data.iter().map(row));
    print_page(&Reply::success(&points), &table, points.cursor.map(|cursor| cursor.0), json)
}
