//! `hilctl stats`

use rigd_api::moment::{Bounds, Moment};
use rigd_api::ops::{BusStats, Difference, IdStats, SignalStats, Statistics, Stats};
use rigd_base::values::IdFilter;
use rigd_bench::past;
use rigd_frames::CanId;
use rigd_report::words::number;

use crate::prelude::*;
use crate::source::{OpenLog, Source, SpanArgs, refuse_dbcs_without_log};

const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

const EXAMPLES: &str = "\
Examples:
  hilctl stats                                       The last minute of every bus
  hilctl stats can0 --from 22:00 --to 06:00 --id 1A0 One id, with the changes of each bit
  hilctl stats --log drive.blf --dbc body.dbc        A log
  hilctl stats --since 10s --against-from 30s --against-to 20s
                                                     What differs from an earlier span
  hilctl stats --log door-open.log --against door-shut.log

If data may be missing, the gap is told on stderr and the exit status is 1.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Count these buses [default: all]
    #[arg(value_name = "BUS")]
    buses: Vec<Name>,

    /// Take only frames with these ids, in hex: 123, a range 100-1FF, or an id and mask 100:700.
    #[arg(long = "id", value_name = "FILTER", value_delimiter = ',', value_parser = IdFilter::from_hex)]
    ids: Vec<IdFilter>,

    /// Show at most this many ids, signals or differences [default: 10000]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    /// Decode the log with this DBC. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE")]
    databases: Vec<PathBuf>,

    /// Work out the load of the log for this many bits per second.
    #[arg(long, value_name = "N", requires = "log", value_parser = clap::value_parser!(u32).range(1..))]
    bitrate: Option<u32>,

    /// Take this rate for the data phase of FD frames [default: --bitrate]
    #[arg(long, value_name = "N", requires = "bitrate", value_parser = clap::value_parser!(u32).range(1..))]
    data_bitrate: Option<u32>,

    /// Show what differs from this other log.
    #[arg(long, alias = "against-log", value_name = "FILE", requires = "log")]
    against: Option<PathBuf>,

    /// Show what differs from the span that begins at this time.
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    against_from: Option<Moment>,

    /// Show what differs from the span that ends at this time.
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    against_to: Option<Moment>,

    #[command(flatten)]
    span: SpanArgs,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    refuse_dbcs_without_log(&args.span, &args.databases)?;
    let mut source = args.span.open(&bench, &args.databases)?;
    let Bounds { from, to } = source.asking(args.span.bounds())?;
    let against = source.asking(Bounds { from: args.against_from, to: args.against_to })?;
    let against = (args.against.is_some() || against != Bounds::default()).then_some(against);
    let limit = args.limit.or(Some(limits::RESULT_ITEMS));
    let request: Stats =
        request(&Stats { from, to, buses: args.buses, ids: args.ids, against, limit })?;
    let counted = match &mut source {
        Source::Bench(bench, _) => output::with_progress(bench.call(&request)).await?,
        Source::Log(log) => {
            for bus in log.rig.can.values_mut().filter(|_| args.bitrate.is_some()) {
                (bus.bitrate, bus.data_bitrate) = (args.bitrate, args.data_bitrate);
            }
            let open = |path| OpenLog::open(path, &args.span.input, &bench, &args.databases);
            let other = args.against.as_deref().map(open).transpose()?;
            past::stats(&request, &log.source(), &other.as_ref().unwrap_or(log).source()).await?
        }
    };
    source.hide_progress();
    output::warn_each(counted.gaps.iter().take(10).map(ToString::to_string));
    let printed = output::print_table(&Reply::success(&counted), &tables(&counted), json);
    if counted.gaps.is_empty() { printed } else { Err(Error::Exit(output::FAILED)) }
}

fn tables(Statistics { buses, ids, signals, differences, .. }: &Statistics) -> String {
    let id_headings = ["BUS", "ID", "COUNT", "PERIOD", "JITTER", "BYTES", "CHANGING", "MESSAGE"];
    let mut tables = vec![
        table(["BUS", "FRAMES", "ERRORS", "LOAD", "PEAK", "OVER TIME"], buses.iter().map(bus_row)),
        table(id_headings, ids.iter().map(id_row)),
        table(["BUS", "ID", "BYTE", "CHANGES OF BITS 7 TO 0"], ids.iter().flat_map(flip_rows)),
        table(
            ["BUS", "SIGNAL", "COUNT", "MIN", "MAX", "MEAN", "UNIT"],
            signals.iter().map(signal_row),
        ),
        table(
            ["BUS", "ID", "WHAT", "HERE", "THERE", "SIGNAL"],
            differences.iter().map(difference_row),
        ),
    ];
    tables.retain(|table| !table.is_empty());
    tables.join("\n\n")
}

fn bus_row(stats: &BusStats) -> [Cell; 6] {
    let percent = |load: Option<f64>| Cell::or_dash(load.map(|load| format!("{load:.1}%")));
    let most = stats.load.iter().map(|step| step.frames).max().unwrap_or(0).max(1);
    let bars = stats.load.iter().map(|step| match step.gap {
        true => '?',
        false => LEVELS[(8 * step.frames).div_ceil(most) as usize],
    });
    [
        Cell::plain(&stats.bus),
        Cell::plain(stats.frames),
        Cell::plain(stats.error_frames),
        percent(stats.load_percent),
        percent(stats.peak_percent),
        Cell::plain(String::from_iter(bars)),
    ]
}

fn id_row(stats: &IdStats) -> [Cell; 8] {
    let millis =
        |time: Option<f64>| Cell::or_dash(time.map(|time| format!("{:.3} ms", time * 1e3)));
    let changing = stats.changing.as_bytes().chunks(2).map(|pair| match pair {
        b"00" => "..".to_owned(),
        _ => String::from_utf8_lossy(pair).to_uppercase(),
    });
    [
        Cell::plain(&stats.bus),
        Cell::plain(CanId::as_logged(stats.id, stats.extended)),
        Cell::plain(stats.count),
        millis(stats.period),
        millis(stats.jitter),
        match stats.lengths {
            [least, most] if least == most => Cell::plain(most),
            [least, most] => Cell::plain(format!("{least}-{most}")),
        },
        Cell::plain(Vec::from_iter(changing).join(" ")),
        Cell::or_dash(stats.message.as_ref()),
    ]
}

fn flip_rows(stats: &IdStats) -> impl Iterator<Item = [Cell; 4]> {
    let changed =
        stats.flips.chunks(8).enumerate().filter(|(_, flips)| flips.iter().any(|&it| it > 0));
    changed.map(|(byte, flips)| {
        let counts = String::from_iter(flips.iter().rev().map(|count| format!("{count:<7} ")));
        let id = CanId::as_logged(stats.id, stats.extended);
        [stats.bus.to_string(), id.to_string(), byte.to_string(), counts.trim_end().to_owned()]
            .map(Cell::plain)
    })
}

fn signal_row(stats: &SignalStats) -> [Cell; 7] {
    let shown = |value: &Option<serde_json::Number>| {
        Cell::or_dash(value.as_ref().map(|value| match value.as_f64().filter(|_| value.is_f64()) {
            Some(float) => number(float),
            None => value.to_string(),
        }))
    };
    [
        Cell::plain(&stats.bus),
        Cell::plain(&stats.name),
        match stats.invalid {
            0 => Cell::plain(stats.count),
            invalid => Cell::styled(format!("{} ({invalid} invalid)", stats.count), DOUBTFUL),
        },
        shown(&stats.min),
        shown(&stats.max),
        Cell::or_dash(stats.mean.and_then(|mean| format!("{mean:.5e}").parse().ok()).map(number)),
        Cell::plain(&stats.unit),
    ]
}

fn difference_row(difference: &Difference) -> [Cell; 6] {
    let Difference { kind, bus, id, extended, byte, bit, signal, here, there } = difference;
    let what =
        byte.zip(*bit).map_or_else(|| word(kind), |(byte, bit)| format!("byte {byte} bit {bit}"));
    [
        Cell::plain(bus),
        Cell::plain(CanId::as_logged(*id, *extended)),
        Cell::plain(what),
        Cell::plain(here),
        Cell::plain(there),
        Cell::or_dash(signal.as_ref()),
    ]
}
