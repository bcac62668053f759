//! `hilctl expect`

use rigd_api::ops::{Expect, SpanOrImplied};
use rigd_base::values::Span;
use rigd_client::Bench;
use rigd_frames::{Name, Seq};
use rigd_project::Result;
use rigd_signals::SignalValue;

use crate::output;

const EXAMPLES: &str = "\
Examples:
  hilctl expect BrakeStatus.Pressure --min 75 --within 200ms
  hilctl expect BrakeStatus.State --equals Timeout --never 2s
  hilctl expect --message BrakeStatus --cycle-time 10ms --jitter 2ms
  hilctl expect --pattern 'ready$' --within 5s

It exits with 0 only if that was seen. For a delay between two events, use `hilctl call expect`.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// `Message.Signal`
    signal: Option<String>,
    /// A physical value, or a label
    #[arg(long, value_name = "VALUE")]
    equals: Option<String>,
    /// How far from --equals the value may be
    #[arg(long, value_name = "NUMBER")]
    tolerance: Option<f64>,
    /// The least value that is accepted
    #[arg(long, value_name = "NUMBER")]
    min: Option<f64>,
    /// The greatest value that is accepted
    #[arg(long, value_name = "NUMBER")]
    max: Option<f64>,
    /// A message, in place of a signal
    #[arg(long, value_name = "NAME")]
    message: Option<String>,
    /// The bus, if several have it; alone, any frame
    #[arg(long, value_name = "NAME")]
    bus: Option<Name>,
    /// A serial port [default: the only one]
    #[arg(long, value_name = "NAME")]
    port: Option<Name>,
    /// What the port must print
    #[arg(long, value_name = "REGEX")]
    pattern: Option<String>,
    /// The deadline [default: 1s]
    #[arg(long, value_name = "DURATION")]
    within: Option<Span>,
    /// Every frame must be so for this long
    #[arg(long, value_name = "DURATION")]
    holds: Option<Span>,
    /// It must not happen for this long
    #[arg(long, value_name = "DURATION")]
    never: Option<Span>,
    /// Nothing may come for this long
    #[arg(long, value_name = "DURATION")]
    silence: Option<Span>,
    /// The mean period, ±10% [default: the DBC's]
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_missing_value = "true")]
    cycle_time: Option<SpanOrImplied>,
    /// The most that the longest period may exceed the shortest
    #[arg(long, value_name = "DURATION")]
    jitter: Option<Span>,
    /// Count what the rig itself sent too
    #[arg(long)]
    own: bool,
    /// Judge from the cursor of a driving call
    #[arg(long, value_name = "POSITION")]
    cursor: Option<u64>,
    /// Judge from so long ago
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let Args { signal, tolerance, min, max, message, bus, port, pattern, .. } = args;
    let Args { within, holds, silence, cycle_time, jitter, since, .. } = args;
    let request = Expect {
        signal,
        equals: args.equals.map(SignalValue::Text),
        tolerance,
        min,
        max,
        message,
        bus,
        port,
        pattern,
        own: args.own.then_some(true),
        within,
        holds,
        never: args.never.map(SpanOrImplied::Span),
        silence,
        cycle_time,
        jitter,
        cursor: args.cursor.map(Seq),
        since,
        ..Expect::default()
    };
    output::print_reply(&bench.call_untyped(&request).await?, json)
}
