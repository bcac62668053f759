//! Which past a command looks at: a span of the bench's recording, or of a log.

mod events;
mod log;

use rigd_api::moment::{Bounds, Moment};
use rigd_api::ops::{LocateSpan, LocatedSpan};
use rigd_api::stream::Start;
use rigd_bench::past::Past;
use rigd_client::resources;
use rigd_frames::WallTime;
use rigd_logfiles::Zone;
use rigd_rigfile::ResourceKind;
use rigd_signals::catalog::Catalog;

pub use self::events::Events;
pub use self::log::OpenLog;
use crate::log_input::InputArgs;
use crate::prelude::*;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Time and log")]
pub struct SpanArgs {
    /// Start this long ago, such as 10s or 5m, or this long before the end of a log.
    #[arg(long, value_name = "DURATION", conflicts_with = "from")]
    pub since: Option<Span>,

    /// Start at 14:30, 'yesterday 22:00', '2026-03-01 08:00', 10m ago, a timestamp, or cursor:123.
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    pub from: Option<Moment>,

    /// Stop at this time, written as for --from.
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    pub to: Option<Moment>,

    /// Read this log, or - for stdin, in place of the bench's recording.
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,

    #[command(flatten)]
    pub input: InputArgs,
}

impl SpanArgs {
    pub fn bounds(&self) -> Bounds {
        Bounds { from: self.from.or(self.since.map(Moment::ago)), to: self.to }
    }

    /// A log is decoded by `databases`, or else by the DBCs of the rig file that `--rig` names.
    pub fn open(&self, bench: &BenchArgs, databases: &[PathBuf]) -> Result<Source> {
        Ok(match &self.log {
            Some(path) => {
                Source::Log(Box::new(OpenLog::open(path, &self.input, bench, databases)?))
            }
            None => Source::Bench(bench.open()?, self.input.zone_of_user()),
        })
    }
}

/// For a command whose tool takes DBCs only from the rig file.
pub fn refuse_dbcs_without_log(span: &SpanArgs, databases: &[PathBuf]) -> Result<()> {
    match span.log.is_some() || databases.is_empty() {
        true => Ok(()),
        false => Err(Error::input(
            "--dbc is for a log, and the bench's recording is read by the DBCs of its rig file",
            "add --log FILE, or name the DBC in the rig file",
        )),
    }
}

pub enum Source {
    /// It has the zone of the user, which need not be the bench's.
    Bench(Bench, Zone),
    Log(Box<OpenLog>),
}

impl Source {
    pub fn zone(&self) -> &Zone {
        match self {
            Self::Bench(_, zone) => zone,
            Self::Log(log) => &log.zone,
        }
    }

    /// Says where a stream starts unless the user says.
    pub fn start_or(&self, usual: Start) -> Start {
        if let Self::Bench(bench, _) = self { bench.start_or(usual) } else { usual }
    }

    /// Takes a log's progress off the terminal, before anything is printed there.
    pub fn hide_progress(&self) {
        if let Self::Log(log) = self {
            log.bar.finish_and_clear();
        }
    }

    /// Gives `bounds` as they are to be asked for. The daemon would take a time of day in its own zone.
    pub fn asking(&self, bounds: Bounds) -> Result<Bounds> {
        let Self::Bench(_, zone) = self else { return Ok(bounds) };
        if ![bounds.from, bounds.to]
            .iter()
            .any(|moment| matches!(moment, Some(Moment::Civil { .. })))
        {
            return Ok(bounds);
        }
        let (from, to) = bounds.exact(WallTime::default()..=WallTime::now(), zone)?;
        Ok(Bounds { from: from.map(Moment::Exact), to: to.map(Moment::Exact) })
    }

    pub async fn locate(&self, bounds: Bounds) -> Result<LocatedSpan> {
        let bounds @ Bounds { from, to } = self.asking(bounds)?;
        Ok(match self {
            Self::Bench(bench, _) => bench.call(&LocateSpan { from, to }).await?,
            Self::Log(log) => log.locate_span(bounds).await?,
        })
    }

    /// Gives the buses called `names`, or with no names all of them.
    pub async fn buses(&self, names: &[Name]) -> Result<Vec<Name>> {
        let log = match self {
            Self::Bench(bench, _) => {
                return Ok(resources::buses(&mut bench.connect().await?, names).await?);
            }
            Self::Log(log) => log,
        };
        for name in names {
            log.rig.named_or_only(Some(name), ResourceKind::Can)?;
        }
        Ok(log
            .rig
            .can
            .keys()
            .filter(|bus| names.is_empty() || names.contains(bus))
            .cloned()
            .collect())
    }

    /// Gives `databases` for each of `buses`, or with none what the source has for each.
    pub async fn catalog(&self, buses: &[Name], databases: &[PathBuf]) -> Result<Catalog> {
        match self {
            Self::Bench(bench, _) => dbcs::of_buses(bench, buses, databases).await,
            Self::Log(log) => Ok(log.rig.catalog.clone()),
        }
    }

    /// Works as [`Self::catalog`] does, for a command that is of no use without any DBC.
    pub async fn required_catalog(&self, buses: &[Name], databases: &[PathBuf]) -> Result<Catalog> {
        let catalog = self.catalog(buses, databases).await?;
        if catalog.is_empty() {
            let names = Vec::from_iter(buses.iter().map(|name| &**name)).join(", ");
            let owner = if matches!(self, Self::Log(_)) { "log" } else { "rig" };
            return Err(Error::input(
                format!("the {owner} has no DBC for {names}"),
                "give one with --dbc FILE, or add `dbc = [\"FILE.dbc\"]` to the bus in the rig file",
            ));
        }
        Ok(catalog)
    }
}
