//! `hilctl audit`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rigd_api::ops::{BusAudit, Finding, FindingKind, LogChannel};
use rigd_base::values::IdFilter;
use rigd_bus::audit::{Auditor, End, LogFeed};
use rigd_bus::log::ChannelChoice;
use rigd_client::{resources, upload};
use rigd_frames::CanId;
use serde::Deserialize;

use crate::log_input::{InputArgs, read_items};
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl audit can0                          The last ten seconds, against the rig's DBC
  hilctl audit can0 --duration 1m            The next minute
  hilctl audit drive.blf --dbc body.dbc      A log, with no daemon
  hilctl audit drive.blf --bus can0          A log, with the rig's DBC, counters and checksums
  hilctl audit can0 --ignore unknown_id      With a DBC that covers only a part of the bus

Exit status: 0 only if there were frames, no gaps and no findings.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is a bus, or a log in any format that `hilctl convert` reads.
    #[arg(value_name = "BUS|LOG")]
    source: PathBuf,

    /// Audit a log against this DBC, with no daemon. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE", conflicts_with_all = ["bus", "since", "duration"])]
    databases: Vec<PathBuf>,

    /// Audit a log by the rules of this bus [default: the rig's only one]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["since", "duration"])]
    bus: Option<Name>,

    /// Look back this far [default: 10s, or not at all with --duration]
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,

    /// Go on watching the bus for this long.
    #[arg(long)]
    duration: Option<Span>,

    /// Audit this bus of the log, if it has several.
    #[arg(long = "channel", id = "log_channel", value_name = "NAME")]
    channel: Option<String>,

    /// Take only frames with these ids, in hex: 123, a range 100-1FF, or an id and mask 100:700.
    #[arg(long = "id", value_name = "FILTER", value_delimiter = ',', value_parser = IdFilter::from_hex)]
    ids: Vec<IdFilter>,

    /// Require these nodes of the DBC to be there. Another node that sends nothing is only listed.
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',')]
    nodes: Vec<String>,

    /// Do not look for these kinds of finding.
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind_parser())]
    ignore: Vec<FindingKind>,

    /// Let a message be late by this many percent of its cycle time [default: 50]
    #[arg(long, value_name = "PERCENT", value_parser = crate::parsers::percent)]
    tolerance: Option<f64>,

    /// Audit the frames that the rig itself sent on the bus too, such as those of a replay.
    #[arg(long, conflicts_with_all = ["databases", "bus"])]
    own: bool,
}

fn kind_parser() -> impl TypedValueParser<Value = FindingKind> {
    PossibleValuesParser::new(FindingKind::ALL.map(FindingKind::name)).map(|name| {
        FindingKind::ALL.into_iter().find(|kind| kind.name() == name).expect("it is a kind's name")
    })
}

type Verdict = Result<Reply, Failure>;

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let request = BusAudit {
        bus: Name::rig(),
        since: args.since,
        cursor: None,
        duration: args.duration,
        artifact: None,
        log_channel: args.channel.map(LogChannel::Name),
        ids: args.ids,
        nodes: args.nodes,
        ignore: args.ignore,
        tolerance: args.tolerance,
        own: args.own,
    };
    request.check_rules()?;
    let verdict = match args.databases.as_slice() {
        [] => on_rig(&args.source, args.bus, request, &bench.open()?).await?,
        databases => without_daemon(&args.source, databases, &request)?,
    };
    let findings = verdict.as_ref().err().and_then(|failure| failure.details.get("findings"));
    let findings = findings.and_then(|findings| Vec::<Finding>::deserialize(findings).ok());
    if let Some(findings) = findings.filter(|findings| !json && !findings.is_empty()) {
        // A reader that has seen enough must not turn findings into success.
        let _ = output::print(&describe(&findings));
    }
    output::print_reply(&verdict?, json)
}

fn without_daemon(log: &Path, databases: &[PathBuf], rules: &BusAudit) -> Result<Verdict> {
    let shown = log.to_string_lossy();
    if shown != "-" && !log.exists() {
        return Err(Error::input(
            format!("there is no log {shown}"),
            "--dbc is for a log; a bus is audited against the DBC that the rig file gives it",
        ));
    }
    let database = dbcs::load(databases)?;
    let mut auditor = Auditor::new(&database, rules, |_| Default::default())?;
    let mut choice = ChannelChoice::new(rules.log_channel.as_ref());
    let mut feed = LogFeed::default();
    // What could not be read reaches the verdict as gaps.
    let _ = read_items(log, &InputArgs::default(), false, |item| {
        feed.show(&mut auditor, &mut choice, item);
        Ok(())
    })?;
    choice.check()?;
    let name = if shown == "-" { "standard input" } else { &shown };
    Ok(auditor.finish(name, End::default()).map(|audited| Reply::success(&audited)))
}

async fn on_rig(
    source: &Path,
    bus: Option<Name>,
    mut request: BusAudit,
    bench: &Bench,
) -> Result<Verdict> {
    let is_file = source.is_file();
    let mut connection = bench.connect().await.map_err(|failure| match is_file {
        true => failure.or_cause("with --dbc FILE, a log is audited with no daemon"),
        false => failure,
    })?;
    let buses = resources::buses(&mut connection, bus.as_slice()).await?;
    let name = source.to_str().and_then(|name| name.parse::<Name>().ok());
    let is_bus =
        |name: &Name| bus.is_none() && (buses.contains(name) || !is_file && !name.contains('.'));
    match (name.filter(is_bus), buses.as_slice()) {
        (Some(name), _) => request.bus = name,
        (None, [only]) => {
            request.bus = only.clone();
            request.artifact = Some(upload::file(&mut connection, source).await?.artifact);
        }
        (None, _) => {
            return Err(Error::input(
                "the rig has several buses, whose rules differ",
                "say which the log is of with --bus NAME, or give its DBC with --dbc FILE",
            ));
        }
    }
    Ok(connection.call_untyped(&request).await)
}

fn describe(findings: &[Finding]) -> String {
    let rows = findings.iter().map(|finding| {
        let id = finding.id.map(|id| CanId::as_logged(id, finding.extended).to_string());
        let others = if finding.kind == FindingKind::ErrorFrame { "" } else { "others" };
        let names = finding.message.iter().chain(&finding.signal).map(String::as_str);
        let first = finding.examples.first();
        [
            finding.kind.name().to_owned(),
            id.unwrap_or_else(|| others.to_owned()),
            Vec::from_iter(names).join("."),
            finding.count.to_string(),
            first
                .map(|example| format!("{:.6}  {}", example.timestamp, example.what))
                .unwrap_or_default(),
        ]
        .map(Cell::plain)
    });
    table(["FINDING", "ID", "MESSAGE", "COUNT", "FIRST"], rows)
}
