//! `hilctl plot`

mod thinned;

use rigd_api::ops::RigStatus;
use rigd_api::stream::{Follow, Start};
use rigd_api::view::GapView;
use rigd_base::values::IdFilter;
use rigd_frames::{Body, CanId, j1939};
use rigd_logfiles::{Record, RecordedGap};
use rigd_project::destination::Destination;
use rigd_report::plot::{Plot, Traces, Wanted, html, svg};
use rigd_signals::catalog::Catalog;
use rigd_signals::{Message, Signal};

use self::thinned::wall_time;
use crate::prelude::*;
use crate::source::{Events, Source, SpanArgs};

const MOST_SIGNALS: usize = 32;
/// How far a plot of the recording looks back unless told.
const RECENT: Duration = Duration::from_secs(60);

const EXAMPLES: &str = "\
Examples:
  hilctl plot Pressure Speed --since 5m -o stop.svg                 From the recording
  hilctl plot Pressure --log drive.blf --dbc body.dbc -o stop.html  From a log, with no daemon
  hilctl --rig demo plot Pressure RPM --duration 5s -o demo.svg     The next five seconds

If data may be missing, the plot shows where, and the exit status is 1.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Message.Signal, or just Signal if only one message has it, or a channel such as mcu.setpoint
    #[arg(value_name = "SIGNAL", required = true, value_delimiter = ',')]
    signals: Vec<String>,

    /// The .svg or .html file to write or replace, or - for SVG on stdout
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// Decode with this DBC instead of the rig's; give the option once for each
    #[arg(long = "dbc", value_name = "FILE")]
    databases: Vec<PathBuf>,

    /// Only this bus, or this channel of the log
    #[arg(long, value_name = "NAME")]
    bus: Option<String>,

    /// Go on for this long from now. Without it or a start, the last minute is drawn
    #[arg(long, value_name = "TIME", conflicts_with_all = ["to", "log"])]
    duration: Option<Span>,

    #[command(flatten)]
    span: SpanArgs,
}

type Render = fn(&Plot<'_>) -> String;

fn renderer(path: &Path) -> Result<Render> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        _ if path.as_os_str() == "-" => Ok(svg::render),
        Some("svg") => Ok(svg::render),
        Some("html" | "htm") => Ok(html::render),
        _ => Err(Error::input(
            format!("the name {} asks for no format that can be drawn", path.display()),
            "end it in .svg or .html",
        )),
    }
}

impl Args {
    fn traces<'a>(
        &self,
        signals: &[String],
        catalog: &'a Catalog,
        bus: Option<&'a Name>,
    ) -> Result<Traces<'a>> {
        let of_the_rig = self.databases.is_empty();
        let find = |typed: &String| match catalog.received_signal(bus.filter(|_| of_the_rig), typed)
        {
            Ok(found) => Ok(Wanted { found, bus: of_the_rig.then_some(found.owner.bus) }),
            Err(failure) => Err(failure.into()),
        };
        signals.iter().map(find).collect::<Result<_>>().map(Traces::new)
    }

    fn check(&self) -> Result<()> {
        if self.signals.len() > MOST_SIGNALS {
            return Err(Error::input(
                format!("{} signals are more than the limit of {MOST_SIGNALS}", self.signals.len()),
                "make several plots",
            ));
        }
        let is_log = |typed: &&String| {
            let path = Path::new(typed);
            rigd_logfiles::Format::of_extension(path).is_some() && path.is_file()
        };
        self.signals.iter().find(is_log).map_or(Ok(()), |log| {
            Err(Error::input(format!("{log} is a file, not a signal"), "put --log before it"))
        })
    }
}

pub async fn run(args: &Args, bench: BenchArgs) -> Result<()> {
    args.check()?;
    let render = renderer(&args.output)?;
    let out = Destination::open(&args.output, args.databases.iter().chain(&args.span.log))?;
    let past = args.span.open(&bench, &args.databases)?;
    // A log's channel 0 is its bus can0.
    let numbered = |typed: &String| {
        if args.span.log.is_some() && typed.parse::<u16>().is_ok() {
            format!("can{typed}")
        } else {
            typed.clone()
        }
    };
    let bus = args.bus.as_ref().map(|typed| numbered(typed).parse::<Name>()).transpose().map_err(
        |error| Error::input(format!("--bus: {error}"), "`hilctl status` lists the buses"),
    )?;
    let mut channels = match &past {
        Source::Bench(bench, _) => bench.call(&RigStatus {}).await?.channels,
        Source::Log(_) => Vec::new(),
    };
    channels.retain(|channel| args.signals.iter().any(|typed| *typed == *channel.name));
    let mut signals = args.signals.clone();
    signals.retain(|typed| channels.iter().all(|channel| *typed != *channel.name));
    let described =
        channels.iter().map(|channel| Signal::of_channel(&channel.name, channel.unit.as_deref()));
    let described = Vec::from_iter(described);
    let mut buses = match signals.is_empty() {
        true => Vec::new(),
        false => past.buses(bus.as_slice()).await?,
    };
    let catalog = match args.databases.as_slice() {
        _ if signals.is_empty() => Catalog::default(),
        [] => past.required_catalog(&buses, &[]).await?,
        paths => dbcs::catalog_of(paths)?,
    };
    let mut traces = args.traces(&signals, &catalog, bus.as_ref())?;
    buses.retain(|bus| traces.may_be_on(bus));
    for (channel, signal) in channels.into_iter().zip(&described) {
        buses.push(channel.name.clone());
        traces.want_channel(channel.name, signal);
    }
    let names: Vec<&str> = buses.iter().map(|bus| &**bus).collect();
    let source = match args.span.log.as_deref().and_then(Path::file_name) {
        Some(name) if name == "-" => "standard input".to_owned(),
        Some(name) => name.display().to_string(),
        None => names.join(", "),
    };
    let start =
        past.start_or(if args.duration.is_some() { Start::Now } else { Start::Recent(RECENT) });
    let duration = Some(args.duration.map_or(Duration::ZERO, |span| span.0));
    let (mut ids, mut gaps) = (Vec::new(), Vec::new());
    if let (Source::Bench(bench, _), None) = (&past, args.duration)
        && let Some(span) = past.locate_past(args.span.bounds()).await?
    {
        [span.from, span.to].into_iter().for_each(|end| traces.pass(wall_time(end)));
        if args.databases.is_empty() {
            gaps = thinned::read(bench, &span, &mut traces).await?;
            buses.retain(|name| catalog.of(name).is_none() || traces.may_be_on(name));
        }
        ids.extend(
            traces.unread().into_iter().flat_map(|(_, found)| filters_of(found.owner.message)),
        );
    }
    for GapView { resource, from, to, .. } in &gaps {
        let (from, to) = (wall_time(*from), to.map(wall_time));
        traces.gaps.add(&RecordedGap { resource: resource.clone(), from, to });
    }
    gaps.iter().for_each(|gap| output::warn(&gap.to_string()));
    if !buses.is_empty() {
        let follow = Follow { resources: buses, start, duration };
        let events = past.events(args.span.bounds(), follow, &ids, None).await?;
        output::with_progress(draw(events, &mut traces, &mut gaps)).await?;
    }
    past.hide_progress();
    write(&traces.finish(source), render, out)?;
    if !gaps.is_empty() {
        return Err(Error::Local("there are gaps, so values may be missing".into()));
    }
    Ok(())
}

/// Selects at least the frames of `message`. A J1939 message has many ids, but one PDU format, and
/// may come in the frames of the transport protocol.
fn filters_of(message: &Message) -> Vec<IdFilter> {
    let id = message.id.number();
    if !message.j1939 {
        return vec![IdFilter::Masked { id, mask: CanId::MAX_EXTENDED }];
    }
    let ids = [id, j1939::CONTROL << 8, j1939::PACKET << 8];
    ids.map(|id| IdFilter::Masked { id, mask: 0x03ff_0000 }).into()
}

/// Adds all the events of `stream` to `traces`, and tells of the gaps that are not among `gaps` yet.
async fn draw(
    mut stream: Events<'_>,
    traces: &mut Traces<'_>,
    gaps: &mut Vec<GapView>,
) -> Result<()> {
    // One offset for all, so that a step of the wall clock does not tear the time axis.
    let mut first_offset = None;
    while let Some(events) = stream.next().await? {
        for event in &events {
            let offset = *first_offset.get_or_insert(event.wall_offset);
            match &event.body {
                Body::Can { frame, origin } => {
                    let time = offset.to_wall(event.time);
                    traces.add(&Record { time, ..Record::of_event(event, *frame, *origin) })?;
                }
                Body::Channel(change) => {
                    traces.add_value(&event.resource, offset.to_wall(event.time), change.value);
                }
                Body::Gap(gap) => {
                    let view = GapView::new(event, gap);
                    if !gaps.contains(&view) {
                        output::warn(&view.to_string());
                        gaps.push(view);
                    }
                    traces.gaps.add(&RecordedGap {
                        resource: event.resource.clone(),
                        from: offset.to_wall(gap.from),
                        to: gap.to.map(|to| offset.to_wall(to)),
                    });
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn write(plot: &Plot<'_>, render: Render, mut destination: Destination) -> Result<()> {
    for line in &plot.lines {
        if line.not_finite > 0 {
            let values = counted(line.not_finite, "value");
            output::warn(&format!("{}: left out as NaN or infinite: {values}", line.name));
        } else if line.count == 0 {
            output::warn(&format!("{} has no value in {}", line.name, plot.source));
        }
    }
    let count: u64 = plot.lines.iter().map(|line| line.count).sum();
    if count == 0 {
        let hint = "is it the right bus and time, and the DBC for that bus?";
        return Err(Error::Local(format!("there is nothing to draw; {hint}")));
    }
    destination.write(render(plot).as_bytes())?;
    destination.finish(None)?;
    output::remark(&format!("Drew {}", counted(count, "value")));
    Ok(())
}
