//! `hilctl audit`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rigd_api::moment::{Bounds, Moment};
use rigd_api::ops::{BusAudit, Finding, FindingKind, LogChannel};
use rigd_base::values::IdFilter;
use rigd_bus::audit::{Auditor, End, LogFeed};
use rigd_bus::log::ChannelChoice;
use rigd_client::{resources, upload};
use rigd_frames::{CanId, WallTime};
use serde::Deserialize;

use crate::log_input::{InputArgs, read_items};
use crate::prelude::*;
use crate::source::{OpenLog, Source, SpanArgs};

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
    #[arg(value_name = "BUS|LOG", required_unless_present = "log")]
    source: Option<PathBuf>,

    /// Audit a log against this DBC, with no daemon. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE", conflicts_with_all = ["bus", "duration"])]
    databases: Vec<PathBuf>,

    /// Audit a log by the rules of this bus [default: the rig's only one]
    #[arg(long, value_name = "NAME", conflicts_with = "duration")]
    bus: Option<Name>,

    /// Go on watching the bus for this long. Without it or a start, the last 10s are audited.
    #[arg(long, conflicts_with_all = ["to", "log"])]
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

    #[command(flatten)]
    span: SpanArgs,
}

fn kind_parser() -> impl TypedValueParser<Value = FindingKind> {
    PossibleValuesParser::new(FindingKind::ALL.map(FindingKind::name)).map(|name| {
        FindingKind::ALL.into_iter().find(|kind| kind.name() == name).expect("it is a kind's name")
    })
}

type Verdict = Result<Reply, Failure>;

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let mut request = BusAudit {
        bus: Name::rig(),
        since: None,
        from: None,
        to: None,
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
    let (span, mut bus) = (&args.span, args.bus);
    let mut subject = span.log.clone().or(args.source.clone()).unwrap_or_default();
    if let Some(named) = args.source.filter(|_| span.log.is_some()) {
        let name = named.to_string_lossy().parse();
        bus = Some(name.map_err(|_| {
            Error::input("there are two logs", "name one, and its bus if you like")
        })?);
    }
    let is_log = span.log.is_some()
        || bus.is_some()
        || !args.databases.is_empty()
        || (subject.is_file() && subject.extension().is_some());
    let _surveyed = match is_log && span.bounds() != Bounds::default() {
        true => {
            let log = OpenLog::open(&subject, &span.input, &bench, &[])?;
            subject.clone_from(&log.path);
            let log = Source::Log(Box::new(log));
            let located = log.locate(span.bounds()).await?;
            let at = |seconds| Moment::at(WallTime::from_secs_f64(seconds));
            (request.from, request.to) = (Some(at(located.from)), span.to.map(|_| at(located.to)));
            log.hide_progress();
            Some(log)
        }
        false => None,
    };
    let verdict = match args.databases.as_slice() {
        [] => {
            let bench = bench.open()?;
            if !is_log {
                let asked = Bounds { from: span.from, to: span.to };
                let Bounds { from, to } =
                    Source::Bench(bench.clone(), span.input.zone_of_user()).asking(asked)?;
                (request.since, request.from, request.to) = (span.since, from, to);
            }
            on_rig(&subject, bus, request, &bench).await?
        }
        databases => without_daemon(&subject, &span.input, databases, &request)?,
    };
    let findings = verdict.as_ref().err().and_then(|failure| failure.details.get("findings"));
    let findings = findings.and_then(|findings| Vec::<Finding>::deserialize(findings).ok());
    if let Some(findings) = findings.filter(|findings| !json && !findings.is_empty()) {
        // A reader that has seen enough must not turn findings into success.
        let _ = output::print(&describe(&findings));
    }
    output::print_reply(&verdict?, json)
}

fn without_daemon(
    log: &Path,
    input: &InputArgs,
    databases: &[PathBuf],
    rules: &BusAudit,
) -> Result<Verdict> {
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
    let mut feed = LogFeed::new(rules)?;
    // What could not be read reaches the verdict as gaps.
    let _ = read_items(log, input, false, |item| {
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
    Ok(output::with_progress(connection.call_untyped(&request)).await)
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
