//! `hilctl channel` and `hilctl power`

use rigd_api::ops::{
    ChannelRead, ChannelReading, ChannelSet, Operation, RigStatus, RigStop, SAFE_STATE, Timeline,
};
use rigd_api::view::{EventKind, EventView};
use rigd_base::suggest;
use rigd_frames::{ChannelValue, Seq};
use rigd_rigfile::RAIL_CHANNEL;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl channel ntc.resistance          Measure it
  hilctl channel ntc.temperature -12.5   Set it
  hilctl channel boot on                 Set a GPIO line

`hilctl status` lists the channels.";

const POWER_EXAMPLES: &str = "\
Examples:
  hilctl power on                        Switch the rig's only rail
  hilctl power cycle ecu --off-for 3s
  hilctl --rig demo power cycle";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the channel's name, as `hilctl status` lists it.
    channel: Name,

    /// Set the channel to this number, or to `on` or `off`. Without a value the channel is read.
    #[arg(allow_negative_numbers = true)]
    value: Option<ChannelValue>,
}

#[derive(Debug, clap::Args)]
#[command(after_help = POWER_EXAMPLES)]
pub struct PowerArgs {
    /// This says how to switch the rail.
    #[arg(ignore_case = true)]
    action: Action,

    /// Switch this rail [default: the only one]
    rail: Option<Name>,

    /// Have `cycle` leave the rail off for this long.
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    off_for: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Action {
    On,
    Off,
    Cycle,
}

pub async fn run(Args { channel, value }: Args, bench: &Bench, json: bool) -> Result<()> {
    let mut connection = bench.connect().await?;
    let reply = match value {
        Some(value) => connection.call_untyped(&ChannelSet { channel, value, unit: None }).await,
        None => connection.call_untyped(&ChannelRead { channel }).await,
    };
    output::print_reply(&reply?, json)
}

pub async fn power(args: PowerArgs, bench: &Bench, json: bool) -> Result<()> {
    let mut connection = bench.connect().await?;
    let channel = rail(&mut connection, args.rail.as_ref()).await?;
    let switch =
        |on| ChannelSet { channel: channel.clone(), value: ChannelValue::Switch(on), unit: None };
    if args.action == Action::Cycle {
        let off = connection.call_untyped(&switch(false)).await?;
        if !json {
            output::print_reply(&off, json)?;
        }
        tokio::time::sleep(args.off_for.0).await;
        check_not_made_safe(&mut connection, off.parse::<ChannelReading>()?.cursor).await?;
    }
    output::print_reply(&connection.call_untyped(&switch(args.action != Action::Off)).await?, json)
}

/// A rail that was to stay off must not come on again because a cycle was under way.
async fn check_not_made_safe(connection: &mut Connection, cursor: Seq) -> Result<()> {
    let resources = vec![Name::rig()];
    let kinds = vec![EventKind::Action];
    let limit = Some(limits::RESULT_ITEMS);
    let request = Timeline { cursor: Some(cursor), resources, kinds, limit, ..Timeline::default() };
    for event in connection.call(&request).await?.events {
        if let EventView::Action(action) = event
            && [RigStop::SPEC.name, SAFE_STATE].contains(&action.tool.as_str())
        {
            let summary =
                format!("the rail stays off, because {} applied the safe state", action.caller);
            return Err(
                Failure::new(ErrorType::Interrupted, summary, "`timeline` shows why").into()
            );
        }
    }
    Ok(())
}

/// Gives the channel of the rail that is `named`, as `ecu` or as `ecu.on`.
async fn rail(connection: &mut Connection, named: Option<&Name>) -> Result<Name> {
    let channels = connection.call(&RigStatus {}).await?.channels;
    let rails: Vec<Name> =
        channels.into_iter().filter(|channel| channel.rail).map(|channel| channel.name).collect();
    let suffix = format!(".{RAIL_CHANNEL}");
    let short: Vec<&str> = rails.iter().filter_map(|rail| rail.strip_suffix(&suffix)).collect();
    let listed = format!("it has: {}", short.join(", "));
    let unknown = |summary: String, remedy: &str| {
        Error::from(Failure::new(ErrorType::UnknownResource, summary, remedy))
    };
    match (named, rails.as_slice()) {
        (_, []) => Err(unknown(
            "the rig has no power rail".into(),
            "the bench's owner can add one to the rig file, as [power.NAME]",
        )),
        (None, [only]) => Ok(only.clone()),
        (None, _) => Err(Error::input("the rig has several rails, so name one", listed)),
        (Some(name), _) => {
            let found =
                rails.iter().find(|rail| *rail == name || ***rail == format!("{name}{suffix}"));
            let guess = suggest::did_you_mean(name, short.iter().copied());
            found
                .cloned()
                .ok_or_else(|| unknown(format!("the rig has no rail `{name}`{guess}"), &listed))
        }
    }
}
