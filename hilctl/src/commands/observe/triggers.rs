//! `hilctl triggers`

use std::time::UNIX_EPOCH;

use rigd_api::ops::{
    CaptureExport, CaptureList, CaptureState, KeptCapture, ListCaptures, RigStatus, TriggerStatus,
};
use rigd_base::values::Size;
use rigd_logfiles::Format;
use rigd_project::captures;
use rigd_project::destination::Destination;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl triggers                                     The triggers, and the captures that they kept
  hilctl triggers fetch overpressure                  The latest capture of a trigger
  hilctl triggers fetch overpressure-4711 -o a.blf    One by its id, to a file";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the triggers and their captures, newest first. This is the default.
    List {
        /// List only this trigger.
        trigger: Option<Name>,
    },
    /// Print or save a kept capture. A gap in it makes the exit status 1.
    Fetch(Fetch),
}

#[derive(Debug, clap::Args)]
struct Fetch {
    /// This is the id of a capture, or the name of a trigger for its latest capture.
    capture: String,

    /// Take only these buses and ports [default: all that it holds]
    #[arg(value_name = "NAME")]
    names: Vec<Name>,

    /// Write candump, jsonl, asc, blf, pcapng or mcap [default: by the file's extension, else
    /// candump]
    #[arg(long, value_parser = named::<Format>)]
    format: Option<Format>,

    /// Write to this file, replacing it, instead of stdout.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub const fn lists(&self) -> bool {
        !matches!(self.action, Some(Action::Fetch(_)))
    }
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    match args.action {
        None => list(None, bench, json).await,
        Some(Action::List { trigger }) => list(trigger, bench, json).await,
        Some(Action::Fetch(args)) => fetch(args, bench, json).await,
    }
}

async fn list(trigger: Option<Name>, bench: &Bench, json: bool) -> Result<()> {
    let mut connection = bench.connect().await?;
    let request = ListCaptures { trigger, cursor: None, limit: Some(limits::RESULT_ITEMS) };
    let reply = connection.call_untyped(&request).await?;
    if json {
        return output::print_json(&reply);
    }
    let CaptureList { summary, captures, .. } = reply.parse()?;
    let mut triggers = connection.call(&RigStatus {}).await?.triggers;
    triggers.retain(|status| request.trigger.as_ref().is_none_or(|name| *name == status.name));
    let headings = ["CAPTURE", "FIRED", "STATE", "SIZE", "GAPS", "ON"];
    let captures =
        if captures.is_empty() { summary } else { table(headings, captures.iter().map(row)) };
    output::print(format!("{}\n\n{captures}", overview(&triggers)).trim_start_matches('\n'))
}

/// The text is empty if there are no triggers.
pub fn overview(triggers: &[TriggerStatus]) -> String {
    let row = |trigger: &TriggerStatus| {
        [
            Cell::plain(&trigger.name),
            Cell::plain(trigger.fired),
            gaps(trigger.gaps),
            Cell::plain(trigger.captures),
            Cell::plain(format!("{} of {}", Size(trigger.bytes), Size(trigger.max_bytes))),
            Cell::plain(trigger.latest.as_deref().unwrap_or("-")),
            Cell::plain(&trigger.when),
        ]
    };
    table(["TRIGGER", "FIRED", "GAPS", "KEPT", "SIZE", "LATEST", "WHEN"], triggers.iter().map(row))
}

fn row(capture: &KeptCapture) -> [Cell; 6] {
    // Past the year 9999 there is no such date.
    let fired = Duration::try_from_secs_f64(capture.timestamp.min(2.5e11)).unwrap_or_default();
    [
        Cell::plain(&capture.id),
        Cell::plain(humantime::format_rfc3339_millis(UNIX_EPOCH + fired)),
        match capture.state {
            CaptureState::Cut => Cell::styled(word(capture.state), DOUBTFUL),
            state => Cell::plain(word(state)),
        },
        Cell::plain(Size(capture.bytes)),
        gaps(capture.gaps),
        Cell::plain(&capture.fired_on),
    ]
}

fn gaps(count: u64) -> Cell {
    if count == 0 { Cell::plain(0) } else { Cell::styled(count, DOUBTFUL) }
}

async fn fetch(args: Fetch, bench: &Bench, json: bool) -> Result<()> {
    let file = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let format = match (args.format, file) {
        (Some(format), _) => format,
        (None, Some(path)) => captures::format_of(path)?,
        (None, None) if json => Format::Jsonl,
        (None, None) => Format::Candump,
    };
    let destination = Destination::open(file.unwrap_or(Path::new("-")), [])?;
    let request = CaptureExport {
        capture: Some(args.capture),
        resources: args.names,
        format: Some(format),
        path: file.map(|path| path.display().to_string()),
        ..CaptureExport::default()
    };
    let result = captures::export(bench, &project(), &request, destination).await?;
    if !result.gaps.is_empty() {
        let gaps = counted(result.gaps.len(), "gap");
        return Err(Error::Local(format!("the capture has {gaps}, so data may be missing")));
    }
    output::remark(&format!("Wrote {}", result.summary));
    Ok(())
}
