//! `hilctl metrics`

use rigd_api::ops::{Metric, Metrics, Period};
use serde_json::Value;

use super::measurements::Choice;
use crate::output::table::table_of;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl metrics                                   First-pass and final yield, by day
  hilctl metrics pareto --product gateway --since 30d
  hilctl metrics cpk --min-samples 30
  hilctl metrics trend --period week --include-virtual";

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Compute summary, pareto, cpk (or ppk), trend, retest or time_loss.
    #[arg(default_value = "summary", value_parser = named::<Metric>, value_name = "METRIC")]
    action: Metric,

    /// Group the runs by day, week or month, in UTC.
    #[arg(long, default_value = "day", value_parser = named::<Period>)]
    period: Period,

    /// Show at most this many rows of a Pareto [default: 10]
    #[arg(long = "top", alias = "top-n", value_name = "N")]
    top_n: Option<usize>,

    /// Compute a Cpk only from this many values on [default: 10]
    #[arg(long, value_name = "N")]
    min_samples: Option<u64>,

    /// Count runs on the simulated clock or with virtual instruments too.
    #[arg(long, alias = "virtual")]
    include_virtual: bool,

    #[command(flatten)]
    #[serde(flatten)]
    choice: Choice,
}

/// Gives the names of the fields that are shown of a metric's rows.
const fn fields_of(metric: Metric) -> &'static str {
    match metric {
        Metric::Summary => {
            "period product phase total_runs unique_serials first_pass_yield final_yield rty"
        }
        Metric::Pareto => "product step_name measurement_name fail_count total_count fail_rate",
        Metric::Cpk | Metric::Ppk => {
            "product measurement_name unit n mean sigma lsl usl cp cpk limits_vary"
        }
        Metric::Trend => "period product phase total passed yield_pct",
        Metric::Retest => {
            "period product phase total_serials retested_count retest_rate avg_retries"
        }
        Metric::TimeLoss => {
            "period product phase total_time_s pass_time_s fail_time_s error_time_s"
        }
    }
}

fn columns(rows: &[Value], fields: &str) -> String {
    let cell = |row: &Value, field: &str| match &row[field] {
        Value::String(text) => text.clone(),
        Value::Null => "-".to_owned(),
        value => match value.as_f64() {
            Some(share) if field.ends_with("yield") || field == "rty" => {
                format!("{:.1} %", share * 100.0)
            }
            Some(percent) if field.ends_with("rate") || field.ends_with("pct") => {
                format!("{percent:.1} %")
            }
            Some(number) if !value.is_u64() => {
                rigd_report::words::number(format!("{number:.5e}").parse().unwrap_or(number))
            }
            _ => value.to_string(),
        },
    };
    let headings = fields.split(' ').map(|field| field.replace('_', " ").to_uppercase());
    let headings: Vec<String> = headings.collect();
    let cells = |row| fields.split(' ').map(|field| Cell::plain(cell(row, field))).collect();
    table_of(&Vec::from_iter(headings.iter().map(String::as_str)), rows.iter().map(cells).collect())
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let metrics = bench.call(&request::<Metrics>(&args)?).await?;
    let rows: Vec<Value> = metrics.data.iter().map(|row| json!(row)).collect();
    output::print_table(&Reply::success(&metrics), &columns(&rows, fields_of(args.action)), json)
}
