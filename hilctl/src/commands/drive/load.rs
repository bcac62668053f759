//! `hilctl load`

use rigd_api::ops::{CanLoad, CanSend};
use rigd_base::text::shortened;
use rigd_base::values::{IdFilter, IdNumber, Span};
use rigd_client::Bench;
use rigd_frames::Name;
use rigd_logfiles::candump;
use rigd_project::{Error, Result};

use crate::output;
use crate::parsers::{number, percent};

const EXAMPLES: &str = "\
Examples:
  hilctl load can0 7F0#0011223344556677 --percent 60 --duration 10s
  hilctl load can0 7E0#023E00 --rate 100 --response 7E8 --max-p99 5ms";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, group(clap::ArgGroup::new("pace").required(true)))]
pub struct Args {
    /// This is the bus to load.
    bus: Name,

    /// Send this frame, written as cansend takes it: 123#DEADBEEF, 18FEF100#01 or 123##1AABB.
    frame: String,

    /// Send this many frames a second.
    #[arg(long, group = "pace", value_name = "N", value_parser = number)]
    rate: Option<f64>,

    /// Take this share of the bus's time, on top of other traffic.
    #[arg(long, group = "pace", value_name = "N", value_parser = percent)]
    percent: Option<f64>,

    /// Send for this long.
    #[arg(long, default_value = "5s")]
    duration: Span,

    /// Let the achieved rate fall short by this many percent [default: 5]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    tolerance: Option<f64>,

    /// Measure the time to an answer with this id, in hex.
    #[arg(long, value_name = "ID", value_parser = hex_id)]
    response: Option<IdNumber>,

    /// Count a request as unanswered after this long [default: 1s]
    #[arg(long, value_name = "DURATION", requires = "response")]
    timeout: Option<Span>,

    /// Let this many requests go unanswered [default: 0]
    #[arg(long, value_name = "N", requires = "response")]
    max_unanswered: Option<u64>,

    /// Fail if the median latency is longer than this.
    #[arg(long, value_name = "DURATION", requires = "response")]
    max_p50: Option<Span>,

    /// Fail if the 95th percentile of the latency is longer than this.
    #[arg(long, value_name = "DURATION", requires = "response")]
    max_p95: Option<Span>,

    /// Fail if the 99th percentile of the latency is longer than this.
    #[arg(long, value_name = "DURATION", requires = "response")]
    max_p99: Option<Span>,

    /// Fail if the slowest response takes longer than this.
    #[arg(long, value_name = "DURATION", requires = "response")]
    max_latency: Option<Span>,
}

fn hex_id(text: &str) -> std::result::Result<IdNumber, &'static str> {
    match IdFilter::from_hex(text) {
        Ok(IdFilter::Range { first, last }) if first == last => Ok(IdNumber(first)),
        _ => Err("it is not one CAN id in hex, such as 7E8"),
    }
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let refuse = |problem: &str| {
        Error::input(
            format!("cannot send {:?}: {problem}", shortened(&args.frame, 160)),
            "write a frame as cansend takes it: 123#DEADBEEF, 18FEF100#01 or 123##1AABB",
        )
    };
    let frame =
        candump::parse_frame(args.frame.trim()).map_err(|error| refuse(&error.to_string()))?;
    let CanSend { bus, data, extended, fd, brs, .. } = CanSend::of(args.bus.clone(), &frame);
    let request = CanLoad {
        bus,
        id: IdNumber(frame.id().number()),
        data,
        extended,
        fd,
        brs,
        rate: args.rate,
        percent: args.percent,
        duration: args.duration,
        tolerance: args.tolerance,
        response_id: args.response,
        timeout: args.timeout,
        max_unanswered: args.max_unanswered,
        max_p50: args.max_p50,
        max_p95: args.max_p95,
        max_p99: args.max_p99,
        max_latency: args.max_latency,
    };
    if request.frame().ok() != Some(frame) {
        return Err(refuse("a load has no remote or error frames, ESI flag or DLC above 8"));
    }
    output::print_reply(&bench.call_untyped(&request).await?, json)
}
