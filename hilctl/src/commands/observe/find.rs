//! `hilctl find`

use std::fs;

use rigd_api::moment::Bounds;
use rigd_api::ops::{Find, HeldSpan, Matches};
use rigd_bench::past;
use rigd_export::transcript::Format;
use rigd_frames::WallTime;
use rigd_rigfile::TriggerConfig;

use super::capture;
use crate::prelude::*;
use crate::source::{Source, SpanArgs, refuse_dbcs_without_log};

const EXAMPLES: &str = "\
Examples:
  hilctl find 'Speed > 100 and Brake == On for 2s'           In all of the recording
  hilctl find 'console ~ HardFault' --from 22:00 --to 06:00  Last night
  hilctl find 'not id 0x100 for 500ms' --since 8h            A message that stayed away
  hilctl find '0x1a0[2].7 == 1' --log drive.blf              One bit, in a log
  hilctl find error_frame --pre 1s --post 1s -o errors       Save the time around each

The exit status is 1 if there is a gap, or if nothing was found and some time is unknown.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Find 'Signal > 75', '0x123[2] & 0x0f == 3', 'id 0x123', '123#01??*', 'PORT ~ PATTERN' or
    /// 'error_frame', joined by and, or and not, and with 'for 2s' at the end.
    #[arg(required = true)]
    condition: Vec<String>,

    /// List at most this many matches. All are counted [default: 100]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    /// Decode the log with this DBC. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE")]
    databases: Vec<PathBuf>,

    /// Capture each match from this long before it [default: 5s]
    #[arg(long, value_name = "TIME")]
    pre: Option<Span>,

    /// Capture each match until this long after it [default: 2s]
    #[arg(long, value_name = "TIME")]
    post: Option<Span>,

    /// Save each capture as a file in this folder, in place of printing it.
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Write the captures in this format [default: candump]
    #[arg(long, ignore_case = true, value_parser = capture::format_parser())]
    format: Option<Format>,

    #[command(flatten)]
    span: SpanArgs,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    refuse_dbcs_without_log(&args.span, &args.databases)?;
    let prints_captures = args.output.is_none() && (args.pre.is_some() || args.post.is_some());
    if args.output.is_none() && (args.format.is_some() || (json && prints_captures)) {
        return Err(Error::input(
            "these captures cannot be printed with the matches",
            "name a folder for them with -o",
        ));
    }
    let source = args.span.open(&bench, &args.databases)?;
    let Bounds { from, to } = source.asking(args.span.bounds())?;
    let condition = args.condition.join(" ");
    let request: Find = request(&Find { condition, from, to, around: None, limit: args.limit })?;
    let found = match &source {
        Source::Bench(bench, _) => output::with_progress(bench.call(&request)).await?,
        Source::Log(log) => past::find(&request, &log.source()).await?,
    };
    source.hide_progress();
    let mut is_whole = found.gaps.is_empty() && (found.count > 0 || found.unknown.is_empty());
    if prints_captures || args.output.is_some() {
        is_whole &= capture_each(&args, &source, &found).await?;
    }
    tell_doubts(&source, &found);
    let listed = if prints_captures { &[][..] } else { &found.matches[..] };
    let table =
        table(["TIME", "DURATION", "CURSOR", "ON"], listed.iter().map(|held| row(&source, held)));
    let printed = output::print_table(&Reply::success(&found), &table, json);
    if let Some(next) = found.next.filter(|_| !json) {
        output::note(&format!("--from {next} lists the next ones."));
    }
    if is_whole { printed } else { Err(Error::Exit(output::FAILED)) }
}

fn time_of(source: &Source, seconds: f64) -> String {
    source.zone().in_words(WallTime::from_secs_f64(seconds), "%F %T%.6f")
}

fn duration_of(held: &HeldSpan) -> String {
    match held.duration {
        0.0 => "-".to_owned(),
        seconds if held.begins_unseen || held.ends_unseen => format!("≥ {seconds:.3} s"),
        seconds => format!("{seconds:.3} s"),
    }
}

fn row(source: &Source, held: &HeldSpan) -> [Cell; 4] {
    [time_of(source, held.from), duration_of(held), held.cursor.to_string(), held.on.clone()]
        .map(Cell::plain)
}

fn tell_doubts(source: &Source, found: &Matches) {
    const SHOWN: usize = 10;
    output::warn_each(found.gaps.iter().take(SHOWN).map(ToString::to_string));
    output::warn_each(found.unknown.iter().take(SHOWN).map(|span| {
        let (from, length) = (time_of(source, span.from), span.to - span.from);
        format!("unknown for {length:.3} s from {from}: {}", span.why)
    }));
}

/// Returns whether no capture has a gap.
async fn capture_each(args: &Args, source: &Source, found: &Matches) -> Result<bool> {
    let pre = args.pre.unwrap_or(TriggerConfig::DEFAULT_PRE).0;
    let post = args.post.unwrap_or(TriggerConfig::DEFAULT_POST).0;
    let format = args.format.unwrap_or(capture::USUAL_FORMAT);
    if let Some(folder) = &args.output {
        fs::create_dir_all(folder)
            .map_err(|cause| Error::io(&format!("cannot make {}", folder.display()), cause))?;
    }
    let mut gaps = 0;
    for (held, number) in found.matches.iter().zip(1..) {
        let name = format!("match-{number:03}.{}", format.name().replace("candump", "log"));
        let file = args.output.as_ref().map(|folder| folder.join(name));
        if file.is_none() {
            let time = time_of(source, held.from);
            output::print_lines([format!(
                "# match {number} at {time}, cursor {}: {}",
                held.cursor, held.on
            )])?;
        }
        gaps +=
            capture::copy_past(source, held.widened(pre, post), format, file.as_deref()).await?;
    }
    Ok(gaps == 0)
}
