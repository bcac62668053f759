//! The commands that read results.

pub mod export;
pub mod measurements;
pub mod metrics;
pub mod runs;
pub mod triage;

use super::Runnable;
use crate::prelude::*;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the runs of the bench, or cancel one
    Runs(runs::RunsArgs),
    /// Show the results of a run, or write its reports
    Report(runs::ReportArgs),
    /// Compare the verdicts and timings of two runs, or of two firmwares
    Compare(triage::CompareArgs),
    /// List the tests whose verdict flips on the same firmware
    Flakes(triage::FlakesArgs),
    /// Keep a test from failing its runs, or list those that are kept so
    Quarantine(triage::QuarantineArgs),
    /// Record the failures of a run as those that a ratchet excuses
    Baseline(triage::BaselineArgs),
    /// List the tests of a run with their outcomes, or roll them up
    Steps(measurements::StepsArgs),
    /// List stored measurements with their limits and conditions
    Measurements(measurements::Args),
    /// Show a channel's values over time, from the recording and from measurements
    History(measurements::HistoryArgs),
    /// Compute yield, a Pareto of failures, Cpk, the trend, retests or time lost
    Metrics(metrics::Args),
    /// Write measurements or runs as Parquet or CSV
    Export(export::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Runs(args) => runs::list(args, &bench.open()?.of_runs(), json).await,
            Self::Report(args) => runs::report(args, &bench.open()?.of_runs(), json).await,
            Self::Compare(args) => triage::compare(args, &bench.open()?.of_runs(), json).await,
            Self::Flakes(args) => triage::flakes(args, &bench.open()?.of_runs(), json).await,
            Self::Quarantine(args) => {
                triage::quarantine(args, &bench.open()?.of_runs(), json).await
            }
            Self::Baseline(args) => triage::baseline(args, &bench.open()?.of_runs(), json).await,
            Self::Steps(args) => measurements::steps(args, &bench.open()?.of_runs(), json).await,
            Self::Measurements(args) => {
                measurements::list(args, &bench.open()?.of_runs(), json).await
            }
            Self::History(args) => measurements::history(args, bench, json).await,
            Self::Metrics(args) => metrics::run(args, &bench.open()?.of_runs(), json).await,
            Self::Export(args) => export::run(args, &bench.open()?.of_runs()).await,
        }
    }

    fn prints_json_result(&self, json: bool) -> bool {
        json && !matches!(self, Self::Export(_))
    }
}
