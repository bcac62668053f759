//! `hilctl export`

use rigd_api::ops::{ListRuns, QueryMeasurements, TableFormat};
use rigd_project::destination::Destination;
use rigd_project::tables::{self, write_measurements, write_runs};

use super::measurements::Choice;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl export -o all.parquet                 Every measurement, a row for each
  hilctl export --run latest -o run.csv
  hilctl export --product gateway --since 30d  CSV on stdout
  hilctl export --runs -o runs.parquet         A row for each run";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write to this file [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write csv or parquet [default: as the file's name ends, or csv on stdout]
    #[arg(long, value_parser = named::<TableFormat>)]
    format: Option<TableFormat>,

    /// Take only the measurements of this run.
    #[arg(long, value_name = "RUN")]
    run: Option<rigd_api::runs::RunRef>,

    /// Write a row for each run, with or without measurements.
    #[arg(long, conflicts_with_all = ["run", "product", "station", "phase", "serial", "since", "until"])]
    runs: bool,

    #[command(flatten)]
    choice: Choice,
}

pub async fn run(args: Args, bench: &Bench) -> Result<()> {
    let path = args.output.unwrap_or_else(|| "-".into());
    let format = match args.format {
        Some(format) => format,
        None if path.as_os_str() == "-" => TableFormat::Csv,
        None => tables::format_of(&path)?,
    };
    let destination = Destination::open(&path, [])?;
    if format == TableFormat::Parquet {
        destination.refuse_terminal("Parquet")?;
    }
    let mut connection = bench.connect().await?;
    let request = QueryMeasurements { run_id: args.run, ..request(&args.choice)? };
    let written = if args.runs {
        let project = request.project;
        let suite_name = request.suite_name;
        let request = ListRuns { project, suite_name, ..ListRuns::default() };
        counted(write_runs(&mut connection, request, format, destination).await?, "run")
    } else {
        counted(
            write_measurements(&mut connection, request, format, destination).await?,
            "measurement",
        )
    };
    output::note(&format!("Wrote {written}"));
    Ok(())
}
