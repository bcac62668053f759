//! `hilctl replay`

use rigd_api::ops::{CanReplay, JobId, JobStop, Replay, ReplayState};
use rigd_api::view::{ActionView, EventView};
use rigd_base::values::IdFilter;
use rigd_client::upload;
use rigd_frames::Seq;
use rigd_project::interrupt::Interrupt;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl replay can0 drive.blf                     With its own timing; Ctrl-C stops it
  hilctl replay can0 drive.log --speed 2 --loop    Twice as fast, again and again
  hilctl replay can0 drive.asc --channel 1         One bus of several
  hilctl replay can0 drive.log --exclude 100-1FF   Without what the device sends itself
  hilctl replay can0 drive.log --set Speed=Speed*2  With a signal changed";

/// This is how long Ctrl-C may take to be noticed.
const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Play the log on this bus.
    bus: Name,

    /// This is the log, in any format that `hilctl convert` reads.
    #[serde(skip)]
    log: PathBuf,

    /// Play this bus of the log [default: its only one, or the one called as BUS is]
    #[arg(long = "channel", value_name = "NAME")]
    log_channel: Option<String>,

    /// Take only frames with these ids, in hex: 123, a range 100-1FF, or an id and mask 100:700.
    #[arg(long = "id", value_name = "FILTER", value_delimiter = ',', value_parser = IdFilter::from_hex)]
    ids: Vec<IdFilter>,

    /// Leave out the frames with these ids.
    #[arg(long, value_name = "FILTER", value_delimiter = ',', value_parser = IdFilter::from_hex)]
    exclude: Vec<IdFilter>,

    /// Change a signal to a number, a label or an expression. A declared checksum is mended.
    #[arg(long = "set", value_name = "SIGNAL=VALUE", value_parser = change)]
    #[serde(skip)]
    changes: Vec<(String, String)>,

    /// Play the log this many times as fast as it was logged [default: 1]
    #[arg(long, value_name = "FACTOR", value_parser = crate::parsers::number)]
    speed: Option<f64>,

    /// Play the log this many times.
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,

    /// Play the log again and again, until Ctrl-C.
    #[arg(long = "loop", conflicts_with = "repeat")]
    #[serde(rename = "loop")]
    endless: bool,

    /// Drop a frame that is further behind than this, and fail [default: 250ms]
    #[arg(long, value_name = "DURATION")]
    max_late: Option<Span>,
}

fn change(text: &str) -> Result<(String, String), &'static str> {
    let (signal, value) = text.split_once('=').ok_or("write it as SIGNAL=VALUE")?;
    Ok((signal.trim().to_owned(), value.to_owned()))
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let mut connection = bench.connect().await?;
    let mut options = json!(args);
    for (signal, value) in &args.changes {
        options["signals"][signal] = json!(value);
    }
    options["artifact"] = json!(upload::file(&mut connection, &args.log).await?.artifact);
    let request: CanReplay = request(&options)?;
    let stop = Interrupt::on_termination()?;
    let started = connection.call(&request).await?;
    if !json {
        output::remark(&printable(&started.summary));
    }
    let mut cursor = started.cursor;
    let mut stopped = false;
    let reply = loop {
        if !stopped && stop.has_come() {
            stopped = true;
            match connection.call(&JobStop { job: Some(started.job), ..JobStop::default() }).await {
                Err(failure) if failure.error_type != ErrorType::UnknownResource => {
                    return Err(failure.into());
                }
                _ => {}
            }
        }
        if let Some(reply) = ending(&mut connection, started.job, &mut cursor).await? {
            break reply;
        }
    };
    let report: Replay = reply.clone().parse()?;
    // A loop has no other way to end.
    if report.state == ReplayState::Stopped && !(stopped && args.endless) {
        let cause = match stopped {
            true => "hilctl was told to stop",
            false => "job_stop, a lease or the safe state ended it; `timeline` shows which",
        };
        let failure = Failure::new(ErrorType::Interrupted, &report.summary, cause);
        return Err(failure.with_details(&report).into());
    }
    output::print_reply(&reply, json)
}

/// Waits a moment for the job's last report.
async fn ending(
    connection: &mut Connection,
    job: JobId,
    cursor: &mut Seq,
) -> Result<Option<Reply>> {
    #[derive(serde::Deserialize)]
    struct Read {
        events: Vec<EventView>,
        cursor: Seq,
        truncated: bool,
    }
    let running = connection
        .call(&rigd_api::ops::RigStatus {})
        .await?
        .jobs
        .iter()
        .any(|running| running.id == job);
    let arguments = json!({"cursor": cursor, "kinds": ["action"], "wait": Span(POLL)});
    let read: Read = connection.call_by_name("timeline", &arguments).await?.parse()?;
    *cursor = read.cursor;
    for event in read.events {
        if let EventView::Action(ActionView { tool, mut arguments, summary, .. }) = event
            && tool == Replay::ENDED
            && arguments["job"] == job.0
        {
            // The audit trail cuts long arguments short, and keeps a failure's summary whole.
            if let Some(summary) = summary {
                arguments["summary"] = summary.into();
            }
            return Ok(serde_json::from_value(arguments).ok());
        }
    }
    if running || read.truncated {
        return Ok(None);
    }
    let summary = format!("job {} has ended, and its report is no longer kept", job.0);
    let cause = "history was lost while hilctl was held up; `timeline` shows the gap";
    Err(Failure::new(ErrorType::Inconclusive, summary, cause).into())
}
