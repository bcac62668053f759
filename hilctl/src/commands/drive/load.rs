//! `hilctl load`

use rigd_api::ops::{CanLoad, CanSend};
use rigd_base::values::{IdFilter, IdNumber};
use rigd_logfiles::candump;

use crate::parsers::{number, percent};
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl load can0 7F0#0011223344556677 --percent 60 --duration 10s
  hilctl load can0 7E0#023E00 --rate 100 --response 7E8 --max-p99 5ms";

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES, group(clap::ArgGroup::new("pace").required(true)))]
pub struct Args {
    /// This is the bus to load.
    bus: Name,

    /// Send this frame, written as cansend takes it: 123#DEADBEEF, 18FEF100#01 or 123##1AABB.
    #[serde(skip)]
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
    #[arg(long = "response", value_name = "ID", value_parser = hex_id)]
    response_id: Option<IdNumber>,

    /// Take only an answer with these bytes, such as '05 62 *' [default: any but a UDS refusal]
    #[arg(long, value_name = "BYTES", requires = "response_id")]
    response_data: Option<String>,

    /// Count a request as unanswered after this long [default: 1s]
    #[arg(long, value_name = "DURATION", requires = "response_id")]
    timeout: Option<Span>,

    /// Let this many requests go unanswered [default: 0]
    #[arg(long, value_name = "N", requires = "response_id")]
    max_unanswered: Option<u64>,

    /// Fail if the median latency is longer than this.
    #[arg(long, value_name = "DURATION", requires = "response_id")]
    max_p50: Option<Span>,

    /// Fail if the 95th percentile of the latency is longer than this.
    #[arg(long, value_name = "DURATION", requires = "response_id")]
    max_p95: Option<Span>,

    /// Fail if the 99th percentile of the latency is longer than this.
    #[arg(long, value_name = "DURATION", requires = "response_id")]
    max_p99: Option<Span>,

    /// Fail if the slowest response takes longer than this.
    #[arg(long, value_name = "DURATION", requires = "response_id")]
    max_latency: Option<Span>,
}

fn hex_id(text: &str) -> Result<IdNumber, &'static str> {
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
    let CanSend { data, extended, fd, brs, .. } = CanSend::of(args.bus.clone(), &frame);
    let mut options = json!(args);
    options["id"] = frame.id().number().into();
    options["extended"] = extended.into();
    let request = CanLoad { data, fd, brs, ..request(&options)? };
    if request.frame().ok() != Some(frame) {
        return Err(refuse("a load has no remote or error frames, ESI flag or DLC above 8"));
    }
    output::print_reply(&bench.call_untyped(&request).await?, json)
}
