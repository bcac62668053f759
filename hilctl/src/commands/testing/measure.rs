//! `hilctl measure`

use rigd_api::ops::Measure;
use rigd_measure::{Comparator, Limit};
use rigd_project::products;
use serde_json::Value;

use crate::prelude::*;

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
    /// Read this channel, such as dmm.voltage.
    channel: Option<Name>,
    /// Read this signal, in place of a channel.
    #[arg(long, value_name = "MESSAGE.SIGNAL")]
    signal: Option<String>,
    /// Judge this value, in place of a channel.
    #[arg(long, value_name = "NUMBER")]
    value: Option<f64>,
    /// Read the signal on this bus, if several have it.
    #[arg(long, value_name = "NAME")]
    bus: Option<Name>,
    /// Take a frame that the rig itself sent too.
    #[arg(long)]
    own: bool,
    /// Take an invalid frame too, such as one with a wrong checksum.
    #[arg(long)]
    invalid: bool,
    /// Wait this long for the signal's frame [default: 1s]
    #[arg(long, value_name = "DURATION")]
    within: Option<Span>,
    /// Give the measurement this name [default: the characteristic, signal or channel]
    #[arg(long)]
    name: Option<String>,
    /// This is the lower bound.
    #[arg(long, alias = "min", value_name = "NUMBER")]
    low: Option<f64>,
    /// This is the upper bound.
    #[arg(long, alias = "max", value_name = "NUMBER")]
    high: Option<f64>,
    /// A tolerance lies around this value, and EQ and NE compare with it.
    #[arg(long, value_name = "NUMBER")]
    nominal: Option<f64>,
    /// Allow this many percent to each side. It replaces a band's accuracy.
    #[arg(long, value_name = "PERCENT")]
    tolerance_pct: Option<f64>,
    /// Allow this amount to each side.
    #[arg(long, value_name = "NUMBER")]
    tolerance_abs: Option<f64>,
    /// Compare by GELE, GELT, GTLE, GTLT, GE, GT, LE, LT, EQ or NE [default: GELE]
    #[arg(long, value_name = "NAME", value_parser = comparator)]
    comparator: Option<Comparator>,
    /// This is the limit's unit, which must be that of the value.
    #[arg(long, alias = "units")]
    unit: Option<String>,
    /// Narrow the limit by this share.
    #[arg(long, alias = "guardband-pct", value_name = "PERCENT")]
    guardband: Option<f64>,
    /// Judge by the specification with this id in products/ or parts/, or in this file.
    #[arg(long, alias = "part", value_name = "ID")]
    product: Option<String>,
    /// Take the limit from this characteristic of the product.
    #[arg(long, value_name = "ID")]
    characteristic: Option<String>,
    /// Record a condition of the measurement, which chooses the band. Give the option once for
    /// each.
    #[arg(long = "condition", value_name = "NAME=VALUE", value_parser = condition)]
    conditions: Vec<(String, Value)>,
    /// Read the value without judging it.
    #[arg(long)]
    record_only: bool,
}

fn comparator(typed: &str) -> Result<Comparator, String> {
    serde_json::from_value(typed.to_uppercase().into()).map_err(|error| error.to_string())
}

fn condition(typed: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = typed.split_once('=').ok_or("write it as in load=0.5")?;
    let value = value.trim();
    let as_json = value.parse().ok().filter(|json: &Value| json.is_number() || json.is_boolean());
    let as_number =
        || value.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::from);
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
        invalid: args.invalid.then_some(true),
        within,
        name,
        limit: (limit != Limit::default()).then(|| limit.into()),
        characteristic,
        product: args.product.map(|typed| products::load(&project(), &typed)).transpose()?,
        conditions: args.conditions.into_iter().collect(),
        guardband_pct: args.guardband,
        record_only,
        ..Measure::default()
    };
    output::print_reply(&bench.call_untyped(&request).await?, json)
}
