//! `hilctl measure`

use rigd_api::measure::{Comparator, Limit};
use rigd_api::ops::Measure;
use rigd_base::values::Span;
use rigd_client::Bench;
use rigd_frames::Name;
use rigd_project::{Result, products};
use serde_json::Value;

use crate::output;
use crate::project::project;

const EXAMPLES: &str = "\
Examples:
  hilctl measure ecu.voltage --nominal 12 --tolerance-pct 5 --unit V
  hilctl measure --signal BrakeStatus.Pressure --low 0 --high 100
  hilctl measure dmm.voltage --product regulator --characteristic vout --condition load=0.5
  hilctl measure dmm.voltage --record-only

It exits with 0 only if the value is within its limit, or was read for --record-only.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(group(clap::ArgGroup::new("source").required(true).args(["channel", "signal", "value"])))]
pub struct Args {
    /// The channel to read, such as dmm.voltage
    channel: Option<Name>,
    /// A signal to read, in place of a channel
    #[arg(long, value_name = "MESSAGE.SIGNAL")]
    signal: Option<String>,
    /// A value to judge, in place of a channel
    #[arg(long, value_name = "NUMBER")]
    value: Option<f64>,
    /// The signal's bus, if several have it
    #[arg(long, value_name = "NAME")]
    bus: Option<Name>,
    /// Take a frame that the rig itself sent too
    #[arg(long)]
    own: bool,
    /// How long the signal's frame may take to come [default: 1s]
    #[arg(long, value_name = "DURATION")]
    within: Option<Span>,
    /// What it is called [default: the characteristic, signal or channel]
    #[arg(long)]
    name: Option<String>,
    /// The lower bound
    #[arg(long, alias = "min", value_name = "NUMBER")]
    low: Option<f64>,
    /// The upper bound
    #[arg(long, alias = "max", value_name = "NUMBER")]
    high: Option<f64>,
    /// What a tolerance is around, and what EQ and NE compare with
    #[arg(long, value_name = "NUMBER")]
    nominal: Option<f64>,
    /// Percent to each side; it replaces a band's accuracy
    #[arg(long, value_name = "PERCENT")]
    tolerance_pct: Option<f64>,
    /// The same as an amount
    #[arg(long, value_name = "NUMBER")]
    tolerance_abs: Option<f64>,
    /// GELE, GELT, GTLE, GTLT, GE, GT, LE, LT, EQ or NE [default: GELE]
    #[arg(long, value_name = "NAME", value_parser = comparator)]
    comparator: Option<Comparator>,
    /// The limit's unit, which must be that of the value
    #[arg(long, alias = "units")]
    unit: Option<String>,
    /// Narrow the limit by this share
    #[arg(long, alias = "guardband-pct", value_name = "PERCENT")]
    guardband: Option<f64>,
    /// A specification: its id in products/ or parts/, or its file
    #[arg(long, alias = "part", value_name = "ID")]
    product: Option<String>,
    /// The product's characteristic that gives the limit
    #[arg(long, value_name = "ID")]
    characteristic: Option<String>,
    /// What it is taken under, which chooses the band; may be repeated
    #[arg(long = "condition", value_name = "NAME=VALUE", value_parser = condition)]
    conditions: Vec<(String, Value)>,
    /// Read the value without judging it
    #[arg(long)]
    record_only: bool,
}

fn comparator(typed: &str) -> std::result::Result<Comparator, String> {
    serde_json::from_value(typed.to_uppercase().into()).map_err(|error| error.to_string())
}

fn condition(typed: &str) -> std::result::Result<(String, Value), &'static str> {
    let (name, value) = typed.split_once('=').ok_or("write it as in load=0.5")?;
    let value = value.trim();
    let as_json = value.parse().ok().filter(|it: &Value| it.is_number() || it.is_boolean());
    let as_number = || value.parse().ok().filter(|it: &f64| it.is_finite()).map(Value::from);
    Ok((name.trim().to_owned(), as_json.or_else(as_number).unwrap_or_else(|| value.into())))
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let Args { low, high, nominal, tolerance_pct, tolerance_abs, comparator, .. } = args;
    let Args { channel, signal, value, bus, within, name, characteristic, record_only, .. } = args;
    let limit = Limit {
        low,
        high,
        nominal,
        tolerance_pct,
        tolerance_abs,
        comparator,
        unit: args.unit.clone().filter(|_| value.is_none()),
        ..Limit::default()
    };
    let request = Measure {
        channel,
        signal,
        value,
        unit: args.unit.filter(|_| value.is_some()),
        bus,
        own: args.own.then_some(true),
        within,
        name,
        limit: (limit != Limit::default()).then(|| limit.into()),
        characteristic,
        product: args.product.map(|it| products::load(&project(), &it)).transpose()?,
        conditions: args.conditions.into_iter().collect(),
        guardband_pct: args.guardband,
        record_only,
        ..Measure::default()
    };
    output::print_reply(&bench.call_untyped(&request).await?, json)
}
