//! `hilctl export`

use std::io::Write;
use std::path::PathBuf;

use rigd_api::ops::{ListRuns, QueryMeasurements, TableFormat};
use rigd_base::limits;
use rigd_base::text::counted;
use serde_json::json;

use super::measurements::Choice;
use super::run::named;
use crate::connection::Connection;
use crate::destination::Destination;
use crate::error::{Error, Result};
use crate::output;
use crate::tables::{self, Column, Kind};
use crate::target::Target;

const EXAMPLES: &str = "\
Examples:
  hilctl export -o all.parquet                 Every measurement, a row for each
  hilctl export --run latest -o run.csv
  hilctl export --product gateway --since 30d  CSV on stdout
  hilctl export --runs -o runs.parquet         A row for each run";

const FAILED: &str = "cannot write the table";

macro_rules! columns {
    ($($kind:ident $name:literal $(at $place:literal)?),* $(,)?) => {
        &[$(Column { name: $name, kind: Kind::$kind, place: [$($place,)? concat!("/", $name)][0] }),*]
    };
}

const OF_MEASUREMENTS: &[Column] = columns![
    Text "run_id", Text "project", Text "station", Text "product" at "/run_product", Text "serial",
    Text "phase", Text "operator", Flag "virtual", Text "run_outcome", Time "run_started_at",
    Number "run_duration_s", Text "suite_name", Text "test_id", Text "step_name", Text "step_path",
    Count "iteration", Time "timestamp", Text "name", Number "value", Text "unit",
    Number "limit_low", Number "limit_high", Number "limit_nominal", Text "limit_comparator",
    Text "outcome", Text "conditions", Text "specification" at "/product",
    Text "characteristic_id", Text "spec_ref", Text "dut_pin", Text "source",
    Text "instrument_name" at "/instrument/name",
    Text "instrument_identity" at "/instrument/identity",
    Text "instrument_calibrated" at "/instrument/calibrated",
    Flag "instrument_virtual" at "/instrument/virtual", Flag "own",
];

const OF_RUNS: &[Column] = columns![
    Text "run_id", Text "project", Text "station" at "/rig_id", Text "product", Text "serial",
    Text "phase", Text "operator", Flag "virtual", Text "run_outcome" at "/outcome",
    Time "run_started_at" at "/started_at", Number "run_duration_s" at "/duration_s",
    Text "suite_name", Text "status", Text "firmware", Text "git_revision", Count "total",
    Count "passed", Count "failed", Count "blocked", Count "errored", Count "skipped",
];

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// csv or parquet [default: as the file's name ends, or csv on stdout]
    #[arg(long, value_parser = named::<TableFormat>)]
    format: Option<TableFormat>,

    /// Only this run's measurements
    #[arg(long, value_name = "RUN")]
    run: Option<rigd_api::runs::RunRef>,

    /// A row for each run, with or without measurements
    #[arg(long, conflicts_with_all = ["run", "product", "station", "phase", "serial", "since", "until"])]
    runs: bool,

    #[command(flatten)]
    choice: Choice,
}

pub async fn run(args: Args, target: &Target) -> Result<()> {
    let path = args.output.unwrap_or_else(|| "-".into());
    let format = match args.format {
        Some(format) => format,
        None if path.as_os_str() == "-" => TableFormat::Csv,
        None => tables::format_of(&path, "--format")?,
    };
    let destination = Destination::open(&path, [])?;
    if format == TableFormat::Parquet {
        destination.refuse_terminal("Parquet")?;
    }
    let (mut connection, out) = (target.connect().await?, destination.file());
    let request = QueryMeasurements { run_id: args.run, ..args.choice.runs().into() };
    let written = if args.runs {
        let (project, suite_name) = (request.project, request.suite_name);
        let request = ListRuns { project, suite_name, ..ListRuns::default() };
        counted(write_runs(&mut connection, request, format, out).await?, "run")
    } else {
        counted(write_measurements(&mut connection, request, format, out).await?, "measurement")
    };
    destination.finish(None)?;
    output::note(&format!("Wrote {written}"));
    Ok(())
}

fn failed(cause: std::io::Error) -> Error {
    Error::io(FAILED, cause)
}

/// Returns how many.
pub async fn write_measurements(
    connection: &mut Connection,
    mut request: QueryMeasurements,
    format: TableFormat,
    out: impl Write + Send,
) -> Result<u64> {
    request.limit = Some(limits::RESULT_ITEMS);
    // A request that is refused leaves no heading behind.
    let mut page = connection.call(&request).await?;
    let (mut table, mut rows) = (tables::create(format, OF_MEASUREMENTS, out).map_err(failed)?, 0);
    loop {
        page.measurements.iter().try_for_each(|it| table.add(&json!(it))).map_err(failed)?;
        rows += page.measurements.len() as u64;
        let Some(last) = page.measurements.last().filter(|_| page.truncated) else {
            return table.finish().map(|()| rows).map_err(failed);
        };
        // Another run may become the latest meanwhile.
        request.run_id = request.run_id.map(|_| last.run_id.into());
        request.cursor = page.cursor;
        page = connection.call(&request).await?;
    }
}

async fn write_runs(
    connection: &mut Connection,
    mut request: ListRuns,
    format: TableFormat,
    out: impl Write + Send,
) -> Result<u64> {
    request.limit = Some(limits::LISTED);
    let (mut table, mut rows) = (tables::create(format, OF_RUNS, out).map_err(failed)?, 0);
    loop {
        let page = connection.call(&request).await?;
        page.runs.iter().try_for_each(|run| table.add(&json!(run))).map_err(failed)?;
        rows += page.runs.len() as u64;
        request.cursor = page.cursor;
        if !page.truncated {
            return table.finish().map(|()| rows).map_err(failed);
        }
    }
}
