//! `hilctl capture`

mod options;

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};

use rigd_api::moment::{Bounds, Moment};
use rigd_api::stream::{Follow, Start};
use rigd_base::values::IdFilter;
use rigd_client::feed;
use rigd_export::transcript::{Format, IDLE, Transcript};
use rigd_frames::Seq;
use rigd_project::destination::Destination;
use rigd_project::interrupt::Interrupt;
use rigd_signals::catalog::Catalog;
use tokio::signal::unix::SignalKind;
use tokio::time::{sleep, timeout};

use self::options::{DecodeArgs, TriggerArgs};
pub use self::options::{USUAL_FORMAT, format_parser};
use crate::output::Sink;
use crate::output_format;
use crate::prelude::*;
use crate::source::{Events, Source, SpanArgs};

/// This is how far `--no-follow` looks back unless told.
const RECENT: Duration = Duration::from_secs(10);
/// This is how long a capture through ssh tries to reconnect unless told.
const RECONNECT: Duration = Duration::from_secs(60);
/// This is how long after a signal we go on fetching what the daemon had captured before it.
const CATCH_UP: Duration = Duration::from_secs(1);
/// This is how long after a signal the output has to take the rest.
const GRACE: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  hilctl capture can0                              Follow a bus until Ctrl-C
  hilctl capture can0 console --since 1m           A bus and a port, from a minute ago
  hilctl capture can0 --since 10s --no-follow      Only what has just happened
  hilctl capture can0 --from 14:30 --to 14:35      Five minutes of the recording
  hilctl capture --log drive.blf --since 1m        The last minute of a log
  hilctl capture can0 --id 100-1FF --count 20      Twenty frames of a range of ids
  hilctl capture can0 --decode                     With signals, by the DBCs of the rig
  hilctl capture can0 --duration 5s -o drive.log   A log that canplayer replays
  hilctl capture can0 console --trigger 'BrakeStatus.Pressure>75' --pre 5s --post 2s
                                                   The time around an event

If data may be missing, the gap is told on stderr and the exit status is 1.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Capture these buses and ports [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<Name>,

    /// Start at the cursor of an earlier result.
    #[arg(long, value_name = "N", conflicts_with_all = ["since", "from"])]
    cursor: Option<u64>,

    /// Stop at the present. With no --since or --cursor, look back 10s.
    #[arg(long)]
    no_follow: bool,

    /// Stop this long from now.
    #[arg(long, value_name = "TIME", conflicts_with_all = ["no_follow", "to", "log"])]
    duration: Option<Span>,

    /// Stop after this many frames and lines of serial text.
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,

    /// Take only frames with these ids, in hex: 123, a range 100-1FF, or an id and mask 100:700.
    #[arg(long = "id", value_name = "FILTER", value_delimiter = ',', value_parser = IdFilter::from_hex)]
    ids: Vec<IdFilter>,

    #[command(flatten)]
    decoding: DecodeArgs,

    /// Write this format. It is candump, unless --json or the file's extension asks for another.
    #[arg(long, ignore_case = true, value_parser = format_parser())]
    format: Option<Format>,

    /// Write to this file, replacing it, instead of stdout.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// If the connection breaks, try this long to go on where it broke [default: 1m with --ssh,
    /// else 0]
    #[arg(long, value_name = "TIME")]
    reconnect: Option<Span>,

    #[command(flatten)]
    span: SpanArgs,

    #[command(flatten)]
    trigger: TriggerArgs,
}

impl Args {
    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    fn format(&self, json: bool) -> Result<Format> {
        let chosen = output_format::choose(self.format, self.file(), json, Format::all())?;
        Ok(chosen.unwrap_or(USUAL_FORMAT))
    }

    fn reconnect_timeout(&self, source: &Source) -> Duration {
        let is_remote =
            matches!(source, Source::Bench(bench, _) if bench.connector().local_socket().is_none());
        self.reconnect.map_or(if is_remote { RECONNECT } else { Duration::ZERO }, |span| span.0)
    }

    async fn events<'a>(&self, source: &'a Source) -> Result<Events<'a>> {
        let mut bounds = self.span.bounds();
        bounds.from = bounds.from.or(self.cursor.map(|cursor| Moment::cursor(Seq(cursor))));
        let start =
            source.start_or(if self.no_follow { Start::Recent(RECENT) } else { Start::Now });
        let duration =
            if self.no_follow { Some(Duration::ZERO) } else { self.duration.map(|span| span.0) };
        let usual = Follow { resources: self.names.clone(), start, duration };
        source.events(bounds, usual, &self.ids, self.trigger.trigger()).await
    }
}

/// Writes all that lies within `bounds` and has happened. Returns the number of its gaps.
pub async fn copy_past(
    source: &Source,
    bounds: Bounds,
    format: Format,
    file: Option<&Path>,
) -> Result<u64> {
    let usual = Follow { resources: Vec::new(), start: Start::Now, duration: Some(Duration::ZERO) };
    let feed = source.events(bounds, usual, &[], None).await?;
    let catalog = match format {
        Format::Table(_) => source.required_catalog(feed.resources(), &[]).await?,
        Format::Log(_) => Catalog::default(),
    };
    let transcript = Transcript::new(format, catalog, Vec::new(), None);
    let mut capture =
        Capture { feed, reconnect_timeout: Duration::ZERO, transcript, sink: sink(file).await? };
    let outcome = capture.copy_until(std::future::pending()).await;
    capture.finish(file).await?;
    outcome??;
    Ok(capture.transcript.gaps())
}

async fn sink(file: Option<&Path>) -> Result<Sink> {
    match file {
        Some(path) => Sink::create(path).await,
        None => Sink::stdout(),
    }
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    if args.ids.len() > limits::ID_FILTERS {
        let (count, limit) = (args.ids.len(), limits::ID_FILTERS);
        let summary = format!("{count} id filters are more than the limit of {limit}");
        return Err(Error::input(summary, "join them into ranges or masks"));
    }
    let format = args.format(json)?;
    if format.is_binary() && args.file().is_none() && io::stdout().is_terminal() {
        let summary = "the format is binary, and standard output is a terminal";
        return Err(Error::input(summary, "name a file with -o, or use a pipe"));
    }
    if let Some((file, log)) = args.file().zip(args.span.log.as_ref()) {
        // It refuses to write over the log.
        drop(Destination::open(file, [log])?);
    }
    let source = args.span.open(&bench, &args.decoding.databases)?;
    let feed = args.events(&source).await?;
    if args.file().is_none() {
        source.hide_progress();
    }
    if let Some(condition) = args.trigger.condition.as_ref().filter(|_| args.span.log.is_none()) {
        output::note(&format!("Waiting for {}", condition.trim()));
    }
    let stop = Interrupt::on(&[SignalKind::interrupt(), SignalKind::terminate()])?;
    let stuck = async {
        stop.requested().await;
        sleep(GRACE).await;
    };
    tokio::select! {
        outcome = capture(&args, format, &source, feed, &stop) => outcome,
        () = stuck => Err(Error::Local("the output is blocked, so its last lines are lost".into())),
    }
}

async fn capture(
    args: &Args,
    format: Format,
    source: &Source,
    feed: Events<'_>,
    stop: &Interrupt,
) -> Result<()> {
    let catalog = args.decoding.catalog(format, args.file(), source, feed.resources());
    let catalog = catalog.await?;
    // Only now that the daemon has agreed may an earlier capture be replaced.
    let sink = sink(args.file()).await?;
    if let Some(path) = args.file() {
        let names: Vec<&str> = feed.resources().iter().map(|name| &**name).collect();
        output::remark(&format!(
            "Capturing {} to {}; Ctrl-C ends",
            names.join(", "),
            path.display()
        ));
    }
    let transcript = Transcript::new(format, catalog, args.ids.clone(), args.count);
    let mut capture =
        Capture { feed, reconnect_timeout: args.reconnect_timeout(source), transcript, sink };
    let outcome = match args.file() {
        Some(_) => output::with_progress(capture.copy(stop)).await,
        None => capture.copy(stop).await,
    };
    if let (Ok(Ended::Interrupted), Events::Feed(feed)) = (&outcome, &capture.feed) {
        let cursor = feed.cursor();
        output::warn(&format!("stopped short of the present; --cursor {cursor} gives the rest"));
    }
    let flushed = capture.finish(args.file()).await;
    let lines = capture.transcript.output.count;
    let gaps = capture.transcript.gaps();
    match flushed.and(outcome) {
        Ok(_) | Err(Error::ClosedPipe) if gaps > 0 => Err(Error::Local(format!(
            "the capture has {}, so data may be missing",
            counted(gaps, "gap")
        ))),
        Ok(_) if lines == 0 => {
            output::remark("Nothing was captured. `hilctl status` shows where there is traffic.");
            Ok(())
        }
        Ok(_) if args.file().is_some() => {
            output::remark(&format!("Wrote {}", counted(lines, "line")));
            Ok(())
        }
        outcome => outcome.map(drop),
    }
}

enum Ended {
    Complete,
    Interrupted,
}

struct Capture<'a> {
    feed: Events<'a>,
    /// This says how long to try to reconnect.
    reconnect_timeout: Duration,
    transcript: Transcript,
    sink: Sink,
}

impl Capture<'_> {
    async fn copy(&mut self, stop: &Interrupt) -> Result<Ended> {
        loop {
            let lost = match self.copy_until(stop.requested()).await? {
                Ok(Ended::Interrupted) => return self.catch_up().await,
                Ok(Ended::Complete) => return Ok(Ended::Complete),
                Err(lost) if self.reconnect_timeout.is_zero() || !feed::is_transient(&lost) => {
                    return Err(self.cut_short(lost).into());
                }
                Err(lost) => lost,
            };
            let Events::Feed(feed) = &mut self.feed else { return Err(lost.into()) };
            output::warn(&format!("{}; reconnecting", lost.summary));
            let reconnected = tokio::select! {
                outcome = feed.reconnect(lost.clone(), self.reconnect_timeout) => outcome,
                () = stop.requested() => Err(lost),
            };
            let cursor = feed.cursor();
            reconnected.map_err(|failure| self.cut_short(failure))?;
            output::warn(&format!("reconnected; going on from cursor {cursor}"));
        }
    }

    /// The inner failure is the feed's, and the outer one the output's.
    async fn copy_until(
        &mut self,
        interruption: impl Future<Output = ()>,
    ) -> Result<Result<Ended, Failure>> {
        tokio::pin!(interruption);
        // On a link that may stall, only a heartbeat shows that it is the port which has paused.
        let trusts_silence = self.reconnect_timeout.is_zero();
        while !self.transcript.output.is_full() {
            tokio::select! {
                biased;
                () = &mut interruption => return Ok(Ok(Ended::Interrupted)),
                events = self.feed.next() => match events {
                    Ok(Some(events)) if events.is_empty() => self.transcript.idle(),
                    Ok(Some(events)) => self.transcript.add(&events),
                    Ok(None) => break,
                    Err(failure) => return Ok(Err(failure)),
                },
                () = sleep(IDLE), if trusts_silence && self.transcript.awaits_idle() => {
                    self.transcript.idle();
                }
            }
            self.flush().await?;
        }
        Ok(Ok(Ended::Complete))
    }

    /// The stream lags the bus a little, and a script that sends a frame and then stops the capture
    /// expects to find that frame in it.
    async fn catch_up(&mut self) -> Result<Ended> {
        let Events::Feed(feed) = &mut self.feed else {
            return Err(Error::Local("stopped before the end of the log".into()));
        };
        // The daemon may have got the same Ctrl-C.
        if !matches!(timeout(CATCH_UP, feed.catch_up()).await, Ok(Ok(()))) {
            return Ok(Ended::Interrupted);
        }
        let ended = self.copy_until(sleep(CATCH_UP)).await?;
        Ok(ended.map_err(|failure| self.cut_short(failure))?)
    }

    fn cut_short(&self, failure: Failure) -> Failure {
        let Events::Feed(feed) = &self.feed else { return failure };
        failure.or_cause(format!("to go on from here, capture with --cursor {}", feed.cursor()))
    }

    async fn finish(&mut self, file: Option<&Path>) -> Result<()> {
        self.transcript.finish();
        self.flush().await?;
        self.mend_header(file)
    }

    async fn flush(&mut self) -> Result<()> {
        let written = &mut self.transcript.output;
        output::warn_each(written.warnings.drain(..));
        self.sink.write(std::mem::take(&mut written.bytes)).await?;
        let failure = written.failure.take();
        failure.map_or(Ok(()), |cause| Err(Error::io("cannot write the capture", cause)))
    }

    fn mend_header(&self, path: Option<&Path>) -> Result<()> {
        let file = path.filter(|path| path.is_file());
        let Some((path, header)) = file.zip(self.transcript.output.final_header.as_ref()) else {
            return Ok(());
        };
        let file = OpenOptions::new().write(true).open(path);
        file.and_then(|mut file| file.write_all(header))
            .map_err(|cause| Error::io(&format!("cannot write to {}", path.display()), cause))
    }
}
