//! `hilctl expect`

use rigd_api::moment::{Bounds, Moment};
use rigd_api::ops::{Expect, SpanOrImplied};
use rigd_bench::past;
use rigd_frames::WallTime;

use crate::prelude::*;
use crate::source::{Source, SpanArgs, refuse_dbcs_without_log};

const EXAMPLES: &str = "\
Examples:
  hilctl expect BrakeStatus.Pressure --min 75 --within 200ms
  hilctl expect BrakeStatus.State --equals Timeout --never 2s
  hilctl expect --message BrakeStatus --cycle-time 10ms --jitter 2ms
  hilctl expect --pattern 'ready$' --within 5s

It exits with 0 only if that was seen. For a delay between two events, use `hilctl call expect`.";

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// Judge this signal, written as `Message.Signal`.
    signal: Option<String>,
    /// Judge this sampled variable of the firmware, in place of a signal.
    #[arg(long, value_name = "NAME")]
    channel: Option<Name>,
    /// Expect this physical value, or this label.
    #[arg(long, value_name = "VALUE")]
    equals: Option<String>,
    /// Let the value be this far from --equals.
    #[arg(long, value_name = "NUMBER")]
    tolerance: Option<f64>,
    /// Accept no value below this.
    #[arg(long, value_name = "NUMBER")]
    min: Option<f64>,
    /// Accept no value above this.
    #[arg(long, value_name = "NUMBER")]
    max: Option<f64>,
    /// Judge this message, in place of a signal.
    #[arg(long, value_name = "NAME")]
    message: Option<String>,
    /// Expect the message to have these bytes, such as '01 ?? a? *'.
    #[arg(long, value_name = "BYTES")]
    data: Option<String>,
    /// Look on this bus, if several have the message. Given alone, it stands for any frame.
    #[arg(long, value_name = "NAME")]
    bus: Option<Name>,
    /// Judge this serial port [default: the only one]
    #[arg(long, value_name = "NAME")]
    port: Option<Name>,
    /// Expect the port to print text that matches this.
    #[arg(long, value_name = "REGEX")]
    pattern: Option<String>,
    /// Expect it by this deadline [default: 1s]
    #[arg(long, value_name = "DURATION")]
    within: Option<Span>,
    /// Every frame must be so for this long.
    #[arg(long, value_name = "DURATION")]
    holds: Option<Span>,
    /// Expect that it does not happen for this long.
    #[arg(long, value_name = "DURATION")]
    never: Option<Span>,
    /// Nothing may come for this long.
    #[arg(long, value_name = "DURATION")]
    silence: Option<Span>,
    /// Expect this mean period, ±10% [default: the DBC's]
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_missing_value = "true")]
    cycle_time: Option<SpanOrImplied>,
    /// Let the longest period exceed the shortest by at most this.
    #[arg(long, value_name = "DURATION")]
    jitter: Option<Span>,
    /// Let it pause for this long while it is watched [default: three periods]
    #[arg(long, value_name = "DURATION")]
    max_interval: Option<Span>,
    /// Count invalid frames too, such as those with a wrong checksum.
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    invalid: bool,
    /// Count what the rig itself sent too.
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    own: bool,
    /// Judge from this cursor, which a driving call returned.
    #[arg(long, value_name = "POSITION", conflicts_with_all = ["since", "from"])]
    cursor: Option<u64>,
    /// Decode the log with this DBC. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE")]
    #[serde(skip)]
    databases: Vec<PathBuf>,
    #[command(flatten)]
    #[serde(skip)]
    span: SpanArgs,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    refuse_dbcs_without_log(&args.span, &args.databases)?;
    let mut expect: Expect = request(&args)?;
    let source = args.span.open(&bench, &args.databases)?;
    let bounds = source.asking(args.span.bounds())?;
    let bounds = Bounds { from: bounds.from.or(expect.cursor.map(Moment::cursor)), ..bounds };
    if bounds.to.is_some() {
        if args.within.or(args.holds).or(args.never).or(args.silence).or(args.jitter).is_some()
            || args.cycle_time.is_some()
        {
            return Err(Error::input(
                "--to is the deadline for something to come",
                "leave it out: the other option says how long is judged",
            ));
        }
        let span = source.locate(bounds).await?;
        expect.within =
            Some(Span(Duration::from_micros(((span.to - span.from) * 1e6).round() as u64)));
        (expect.from, expect.cursor) = (Some(Moment::at(WallTime::from_secs_f64(span.from))), None);
    } else if args.span.from.is_some() || args.span.log.is_some() {
        (expect.from, expect.cursor) = (bounds.from, None);
    } else {
        expect.since = args.span.since;
    }
    let reply = match &source {
        Source::Bench(bench, _) => output::with_progress(bench.call_untyped(&expect)).await?,
        Source::Log(log) => Reply::success(&past::expect(&expect, &log.source()).await?),
    };
    source.hide_progress();
    output::print_reply(&reply, json)
}
