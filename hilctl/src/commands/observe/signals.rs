//! `hilctl signals`

use rigd_api::ops::{ListSignals, Operation, SignalInfo, SignalList};
use rigd_signals::Value;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl signals                         Every signal in the DBCs of the bench
  hilctl signals brake bar               Those whose name, id, unit or comment has both words
  hilctl signals --message Lamp          Those of one message
  hilctl signals --dbc body.dbc door     Search a file, with no daemon";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Search for these words, in any letter case.
    words: Vec<String>,

    /// List only the signals of this message.
    #[arg(long, value_name = "NAME")]
    message: Option<String>,

    /// List only the signals of this bus.
    #[arg(long, value_name = "NAME", conflicts_with = "dbc")]
    bus: Option<Name>,

    /// Read this DBC instead of asking rigd. Give the option once for each file.
    #[arg(long, value_name = "FILE")]
    dbc: Vec<PathBuf>,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let Args { words, message, bus, dbc } = args;
    let search = Some(words.join(" "));
    let limit = Some(limits::RESULT_ITEMS);
    let request = ListSignals { search, message, bus, cursor: None, limit };
    request.check()?;
    let list = if dbc.is_empty() {
        let bench = bench.open()?;
        let mut connection = bench.connect().await?;
        all_pages(request, async |request| connection.call(request).await).await?
    } else {
        let catalog = dbcs::catalog_of(&dbc)?;
        all_pages(request, async |request| request.page_of(&catalog)).await?
    };
    if json || list.signals.is_empty() {
        return output::print_reply(&Reply::success(&list), json);
    }
    let rows = list.signals.iter().map(row);
    output::print(&if dbc.is_empty() {
        table(["SIGNAL", "BUS", "ID", "BITS", "STEP", "RANGE", "UNIT", "VALUES"], rows)
    } else {
        let rows = rows.map(|[signal, _, id, bits, step, range, unit, values]| {
            [signal, id, bits, step, range, unit, values]
        });
        table(["SIGNAL", "ID", "BITS", "STEP", "RANGE", "UNIT", "VALUES"], rows)
    })?;
    output::remark(&list.summary);
    Ok(())
}

async fn all_pages(
    mut request: ListSignals,
    mut page: impl AsyncFnMut(&ListSignals) -> Result<SignalList, Failure>,
) -> Result<SignalList> {
    let mut list = page(&request).await?;
    while list.truncated {
        request.cursor = Some(list.cursor);
        let next = page(&request).await?;
        list.signals.extend(next.signals);
        let summary = format!(
            "{} in {}",
            counted(next.signal_count, "signal"),
            counted(next.message_count, "message")
        );
        list = SignalList { summary, signals: list.signals, ..next };
    }
    Ok(list)
}

fn row(info: &SignalInfo) -> [Cell; 8] {
    let range = info.min_val.zip(info.max_val);
    let range = range.map(|(min, max)| format!("{} to {}", Value::Float(min), Value::Float(max)));
    let choices = info.choices.iter().flatten();
    let choices: Vec<String> = choices
        .map(|(raw, label)| format!("{raw}={}", label.as_str().unwrap_or_default()))
        .collect();
    [
        format!("{}.{}", info.message_name, info.signal_name),
        info.bus.to_string(),
        info.message_id.clone(),
        info.bit_length.to_string(),
        Value::Float(info.factor).to_string(),
        range.unwrap_or_default(),
        shortened(&info.unit, 16),
        shortened(&choices.join(", "), 60),
    ]
    .map(Cell::plain)
}
