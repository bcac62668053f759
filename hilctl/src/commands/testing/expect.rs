//! `hilctl expect`

use rigd_api::ops::{Expect, SpanOrImplied};

use crate::prelude::*;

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
    #[arg(long, value_name = "POSITION")]
    cursor: Option<u64>,
    /// Judge from this long ago.
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    output::print_reply(&bench.call_untyped(&request::<Expect>(&args)?).await?, json)
}
