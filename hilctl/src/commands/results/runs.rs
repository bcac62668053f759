//! `hilctl runs` and `hilctl report`

use rigd_api::ops::{CancelRun, GetRunSummary, ListRuns, ReportFormat, RunList};
use rigd_api::runs::{Run, RunRef, RunStatus};
use rigd_base::text::inert_json;
use rigd_project::destination::Destination;
use rigd_project::reports;
use rigd_project::run::follow::OnSignal;
use rigd_report::words;

use crate::browser;
use crate::commands::testing::run::{ReportFileArgs, follower, project_for_run};
use crate::output::runs;
use crate::prelude::*;

const RUNS_EXAMPLES: &str = "\
Examples:
  hilctl runs
  hilctl runs --project door -n 100
  hilctl runs cancel 12";

const REPORT_EXAMPLES: &str = "\
Examples:
  hilctl report                          The results of the latest run
  hilctl report 12 --html run.html
  hilctl report --open                   Its page, in your browser
  hilctl report 12 --format junit        On stdout
  hilctl report 12 --wait                Follow it, and exit as `hilctl run` would";

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = RUNS_EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct RunsArgs {
    #[command(subcommand)]
    #[serde(skip)]
    action: Option<Action>,

    /// List only the runs of this project.
    #[arg(long, value_name = "NAME")]
    project: Option<String>,

    /// List only the runs of this suite.
    #[arg(long = "suite", value_name = "NAME")]
    suite_name: Option<String>,

    /// List only the runs that are queued, running, completed, cancelled, aborted or interrupted.
    #[arg(long, value_parser = named::<RunStatus>)]
    status: Option<RunStatus>,

    /// List at most this many runs [default: 20]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Cancel a run that is queued or running. The test under way still tears down.
    Cancel {
        /// This is the run's id, or `latest`.
        run: RunRef,
    },
}

#[derive(Debug, clap::Args)]
#[command(after_help = REPORT_EXAMPLES)]
pub struct ReportArgs {
    /// This is the run's id, or `latest`.
    #[arg(default_value = "latest")]
    run: RunRef,

    /// Follow the run to its end, and exit with 0 only if it passed.
    #[arg(long)]
    wait: bool,

    /// Print this report in place of the results: junit, ctrf, json or html.
    #[arg(long, value_parser = named::<ReportFormat>, conflicts_with = "wait")]
    format: Option<ReportFormat>,

    /// Show the run's page in $BROWSER, or else in the system's browser.
    #[arg(long, conflicts_with = "format")]
    open: bool,

    #[command(flatten)]
    reports: ReportFileArgs,
}

pub async fn list(args: RunsArgs, bench: &Bench, json: bool) -> Result<()> {
    if let Some(Action::Cancel { run }) = args.action {
        return output::print_reply(&bench.call_untyped(&CancelRun { run_id: run }).await?, json);
    }
    let reply = bench.call_untyped(&request::<ListRuns>(&args)?).await?;
    let RunList { runs, truncated, .. } = reply.clone().parse()?;
    if json || runs.is_empty() {
        return output::print_reply(&reply, json);
    }
    let headings =
        ["RUN", "QUEUED", "VERDICT", "PROJECT", "SUITE", "FIRMWARE", "REVISION", "RESULTS"];
    output::print(&table(headings, runs.iter().map(row)))?;
    if truncated {
        output::remark("There are earlier runs; -n lists more.");
    }
    Ok(())
}

fn row(run: &Run) -> [Cell; 8] {
    let origin = &run.origin;
    let verdict = match (&run.gate, run.status) {
        (Some(gate), _) if gate.passed => Cell::styled("passed", GOOD),
        (_, RunStatus::Completed) => Cell::styled("failed", BAD),
        (_, status) => Cell::styled(
            rigd_base::json::word(&status),
            if status.is_over() { BAD } else { DOUBTFUL },
        ),
    };
    // This keeps as many digits as `hilctl compare` takes.
    let start = |hash: Option<String>| {
        let hash = hash.unwrap_or_else(|| "-".to_owned());
        let dirty = if hash.ends_with("-dirty") { "+" } else { "" };
        Cell::plain(hash.chars().take(12).collect::<String>() + dirty)
    };
    [
        Cell::plain(run.run_id),
        Cell::plain(words::date(run.queued_at)),
        verdict,
        Cell::plain(shortened(&origin.project, 24)),
        Cell::plain(shortened(&origin.suite_name, 32)),
        start(origin.firmware.map(|firmware| firmware.to_string())),
        start(origin.git_revision.clone()),
        Cell::plain(words::totals(&run.totals)),
    ]
}

async fn open(report: &rigd_report::Report) -> Result<()> {
    let name = format!("rigd-run-{}-", report.run.run_id);
    browser::show(&name, &report.render(ReportFormat::Html)).await
}

pub async fn report(args: ReportArgs, bench: &Bench, json: bool) -> Result<()> {
    let files = args.reports.paths().open(&[])?;
    let project = project_for_run(json);
    let mut connection = bench.connect().await?;
    if args.wait {
        let id = connection.call(&GetRunSummary { run_id: args.run, wait: None }).await?.run.run_id;
        let report = follower(bench, &project, OnSignal::Leave, json)?.follow(id).await?;
        let written = files.write(&report, bench, &project).await;
        // The exit status is the verdict's.
        if args.open
            && let Err(error) = open(&report).await
        {
            output::warn(&error.to_string());
        }
        return runs::conclude(&report, &[id], written, json);
    }
    let report = reports::fetch(&mut connection, args.run).await?;
    files.write(&report, bench, &project).await?;
    if args.open {
        open(&report).await?;
    }
    if let Some(format) = args.format {
        let text = inert_json(&report.render(format));
        return Destination::open("-".as_ref(), [])?.write(text.as_bytes());
    }
    if json {
        let text = report.render(ReportFormat::Json);
        let mut whole: serde_json::Value = serde_json::from_str(&text).expect("it is our own JSON");
        whole["summary"] = words::verdict(&report.run).into();
        return output::print_json(&Reply::success(&whole));
    }
    let run = &report.run;
    let origin = &run.origin;
    let queued = words::date(run.queued_at);
    let heading =
        format!("{} on {}, {queued}, by {}", origin.suite_name, origin.rig_id, origin.triggered_by);
    let results = report.results.as_slice().iter().filter_map(runs::result);
    let lines = [printable(&heading)].into_iter().chain(results);
    let lines: Vec<String> = lines.chain([runs::closing_lines(run, &[run.run_id])]).collect();
    output::print(&lines.join("\n"))
}
