//! `hilctl metrics`

use rigd_api::ops::{Metric, Metrics, Period};
use rigd_base::Reply;
use rigd_client::Bench;
use rigd_project::Result;
use serde_json::{Value, json};

use super::measurements::Choice;
use crate::output::print_table;
use crate::output::table::{Cell, table};
use crate::parsers::named;

const EXAMPLES: &str = "\
Examples:
  hilctl metrics                                   First-pass and final yield, by day
  hilctl metrics pareto --product gateway --since 30d
  hilctl metrics cpk --min-samples 30
  hilctl metrics trend --period week --include-virtual";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Compute summary, pareto, cpk (or ppk), trend, retest or time_loss.
    #[arg(default_value = "summary", value_parser = named::<Metric>)]
    metric: Metric,

    /// Group the runs by day, week or month, in UTC.
    #[arg(long, default_value = "day", value_parser = named::<Period>)]
    period: Period,

    /// Show at most this many rows of a Pareto [default: 10]
    #[arg(long, alias = "top-n", value_name = "N")]
    top: Option<usize>,

    /// Compute a Cpk only from this many values on [default: 10]
    #[arg(long, value_name = "N")]
    min_samples: Option<u64>,

    /// Count runs on the simulated clock or with virtual instruments too.
    #[arg(long, alias = "virtual")]
    include_virtual: bool,

    #[command(flatten)]
    choice: Choice,
}

/// Gives the fields of these names, under their names.
fn columns<const N: usize>(rows: &[Value], fields: [&str; N]) -> String {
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
    let headings = fields.map(|field| field.replace('_', " ").to_uppercase());
    let rows = rows.iter().map(|row| fields.map(|field| Cell::plain(cell(row, field))));
    table(headings.each_ref().map(String::as_str), rows)
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let Args { metric: action, period, top: top_n, min_samples, include_virtual, choice } = args;
    let request =
        Metrics { action, period, top_n, min_samples, include_virtual, ..choice.runs().into() };
    let metrics = bench.call(&request).await?;
    let rows = &Vec::from_iter(metrics.data.iter().map(|row| json!(row)));
    let table = match action {
        Metric::Summary => columns(
            rows,
            [
                "period",
                "product",
                "phase",
                "total_runs",
                "unique_serials",
                "first_pass_yield",
                "final_yield",
                "rty",
            ],
        ),
        Metric::Pareto => columns(
            rows,
            ["product", "step_name", "measurement_name", "fail_count", "total_count", "fail_rate"],
        ),
        Metric::Cpk | Metric::Ppk => columns(
            rows,
            [
                "product",
                "measurement_name",
                "unit",
                "n",
                "mean",
                "sigma",
                "lsl",
                "usl",
                "cp",
                "cpk",
                "limits_vary",
            ],
        ),
        Metric::Trend => {
            columns(rows, ["period", "product", "phase", "total", "passed", "yield_pct"])
        }
        Metric::Retest => columns(
            rows,
            [
                "period",
                "product",
                "phase",
                "total_serials",
                "retested_count",
                "retest_rate",
                "avg_retries",
            ],
        ),
        Metric::TimeLoss => columns(
            rows,
            [
                "period",
                "product",
                "phase",
                "total_time_s",
                "pass_time_s",
                "fail_time_s",
                "error_time_s",
            ],
        ),
    };
    print_table(&Reply::success(&metrics), &table, json)
}
